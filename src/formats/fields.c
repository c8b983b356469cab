#include "formats/fields.h"

#include "base/path.h"

#include <math.h>

size_t sn_count_leading_bytes(sn_span span, const char *accepted)
{
    size_t length = 0;
    while (length < span.length && span.text[length] && strchr(accepted, span.text[length]))
        length++;
    return length;
}

bool sn_consume_until(sn_span *remaining, char separator, sn_span *part)
{
    if (remaining->length == 0)
        return false;
    const char *end = memchr(remaining->text, separator, remaining->length);
    *part = (sn_span){remaining->text, end ? (size_t)(end - remaining->text) : remaining->length};
    *remaining = sn_skip_bytes(*remaining, part->length + (end != nullptr));
    return true;
}

bool sn_read_nonblank_line(sn_line_cursor *cursor, sn_span *line)
{
    while (sn_consume_until(&cursor->remaining, '\n', line)) {
        cursor->line_number++;
        if ((*line = sn_span_trim(*line)).length > 0)
            return true;
    }
    return false;
}

size_t sn_read_fields(sn_span *remaining, sn_span *fields, size_t max_field_count)
{
    size_t field_count = 0;
    while (field_count < max_field_count && sn_read_field(remaining, &fields[field_count]))
        field_count++;
    return field_count;
}

bool sn_are_spans_equal(sn_span first, sn_span second)
{
    return first.length == second.length
           && (first.length == 0 || memcmp(first.text, second.text, first.length) == 0);
}

bool sn_matches_keyword(sn_span field, const char *keyword)
{
    bool is_equal = field.length == strlen(keyword);
    for (size_t i = 0; is_equal && i < field.length; i++)
        is_equal = sn_to_ascii_lower(field.text[i]) == sn_to_ascii_lower(keyword[i]);
    return is_equal;
}

bool sn_contains_keyword(sn_span name, const char *keywords)
{
    char run[24];
    size_t length = 0;
    for (size_t i = 0; i <= name.length; i++) {
        const char character = sn_to_ascii_lower((char)(i < name.length ? name.text[i] : ' '));
        if ((character >= 'a' && character <= 'z') || (uint8_t)character >= 0x80) {
            if (length < sizeof run)
                run[length++] = character;
            continue;
        }
        for (sn_span remaining = sn_span_from_string(keywords), keyword;
             length && sn_consume_until(&remaining, ' ', &keyword);)
            if ((length == keyword.length
                 || (length == keyword.length + 1 && run[keyword.length] == 's'))
                && memcmp(run, keyword.text, keyword.length) == 0)
                return true;
        length = 0;
    }
    return false;
}

bool sn_parse_timestamp(sn_span text, double *seconds)
{
    char copy[SN_NUMBER_SIZE];
    if (text.length == 0 || text.length > sizeof copy)
        return false;
    /* Some subtitle editors write a third colon in place of the decimal separator. */
    for (size_t i = 0, colon_count = 0; i < text.length; i++) {
        const bool is_separator =
            text.text[i] == ',' || (text.text[i] == ':' && ++colon_count == 3);
        copy[i] = (char)(is_separator ? '.' : text.text[i]);
    }
    *seconds = 0;
    for (sn_span remaining = {copy, text.length}, part; sn_consume_until(&remaining, ':', &part);) {
        double value;
        if (!sn_parse_number(part, &value) || value < 0)
            return false;
        *seconds = 60 * *seconds + fabs(value);
    }
    return *seconds < 1e9;
}

static bool consume_timestamp(sn_span *remaining, double *seconds)
{
    *remaining = sn_skip_bytes(*remaining, sn_count_leading_bytes(*remaining, " \t"));
    const sn_span timestamp = {remaining->text,
                               sn_count_leading_bytes(*remaining, "0123456789:.,")};
    *remaining = sn_skip_bytes(*remaining, timestamp.length);
    sn_consume_prefix(remaining, "s");
    *remaining = sn_skip_bytes(*remaining, sn_count_leading_bytes(*remaining, " \t"));
    return sn_parse_timestamp(timestamp, seconds);
}

bool sn_consume_time_range(sn_span *remaining, double *start, double *end)
{
    sn_span text = *remaining;
    /* Word processors replace the two hyphens of the arrow with a dash. */
    if (!consume_timestamp(&text, start)
        || !(sn_consume_prefix(&text, "-->") || sn_consume_prefix(&text, "->")
             || sn_consume_prefix(&text, "–>") || sn_consume_prefix(&text, "—>"))
        || !consume_timestamp(&text, end))
        return false;
    *remaining = text;
    return true;
}
