#include "text/escape.h"

#include <unicode/utf8.h>

void sn_write_escaped_span(FILE *stream, sn_span text, const sn_escape_table escapes)
{
    for (size_t offset = 0; offset < text.length;) {
        const uint8_t *bytes = (const uint8_t *)text.text + offset;
        const int32_t available = (int32_t)SN_MIN(text.length - offset, (size_t)U8_MAX_LENGTH);
        int32_t size = 0;
        UChar32 code_point;
        U8_NEXT(bytes, size, available, code_point);
        offset += (size_t)size;
        if ((code_point >= 0 && code_point < ' ') || (code_point >= 0x7f && code_point < 0xa0)
            || code_point == 0x2028 || code_point == 0x2029)
            code_point = ' ';
        if (code_point < 0)
            fputs("\ufffd", stream);
        else if (code_point >= 0x80)
            fwrite(bytes, 1, (size_t)size, stream);
        else if (escapes && escapes[code_point])
            fputs(escapes[code_point], stream);
        else
            putc(code_point, stream);
    }
}

void sn_write_escaped_text(FILE *stream, const char *text, const sn_escape_table escapes)
{
    sn_write_escaped_span(stream, sn_span_from_string(text ? text : ""), escapes);
}

void sn_write_html_text(FILE *stream, const char *text)
{
    static const sn_escape_table html_escapes = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;"};
    sn_write_escaped_text(stream, text, html_escapes);
}
