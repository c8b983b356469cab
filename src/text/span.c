#include "text/span.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <unicode/uchar.h>

static bool is_ascii_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Advances `*offset` past one character, and returns whether it is whitespace. */
static inline bool consume_character_is_space(sn_span span, size_t *offset)
{
    const uint8_t *bytes = (const uint8_t *)span.text + *offset;
    if (bytes[0] < 0x80) {
        ++*offset;
        return is_ascii_space((char)bytes[0]);
    }
    const int32_t available_size = (int32_t)SN_MIN(span.length - *offset, (size_t)U8_MAX_LENGTH);
    int32_t character_size = 0;
    UChar32 character;
    U8_NEXT(bytes, character_size, available_size, character);
    *offset += (size_t)character_size;
    /* Concatenated files have byte-order marks in the middle. */
    return character == 0xfeff || (character > 0 && u_isUWhiteSpace(character));
}

bool sn_read_field(sn_span *remaining, sn_span *field)
{
    const sn_span span = *remaining;
    size_t start = 0, offset = 0;
    while (offset < span.length && consume_character_is_space(span, &offset))
        start = offset;
    size_t end = offset;
    while (offset < span.length && !consume_character_is_space(span, &offset))
        end = offset;
    *field = (sn_span){span.text + start, end - start};
    *remaining = (sn_span){span.text + end, span.length - end};
    return end > start;
}

bool sn_read_ascii_field(sn_span *remaining, sn_span *field)
{
    const sn_span span = *remaining;
    size_t start = 0;
    while (start < span.length && is_ascii_space(span.text[start]))
        start++;
    size_t end = start;
    while (end < span.length && !is_ascii_space(span.text[end]))
        end++;
    *field = sn_span_slice(span, start, end);
    *remaining = sn_span_slice(span, end, span.length);
    return end > start;
}

sn_span sn_span_trim(sn_span span)
{
    size_t start = 0, end = span.length;
    for (size_t offset = 0; offset < end && consume_character_is_space(span, &offset);)
        start = offset;
    while (end > start) {
        size_t last_start = end - 1;
        while (last_start > start && end - last_start < U8_MAX_LENGTH
               && U8_IS_TRAIL(span.text[last_start]))
            last_start--;
        size_t offset = last_start;
        if (!consume_character_is_space(span, &offset) || offset != end)
            break;
        end = last_start;
    }
    return sn_span_slice(span, start, end);
}

/* Fast path for up to 15 digits and a decimal point, which one division converts exactly. An ARPA
 * file has millions of such numbers, and strtod would dominate its load time. */
static bool parse_short_decimal(sn_span span, double *value)
{
    const bool is_negative = span.text[0] == '-';
    uint64_t digits = 0, divisor = 1;
    size_t digit_count = 0;
    bool is_after_point = false;
    for (size_t i = is_negative; i < span.length; i++) {
        const char character = span.text[i];
        if (character >= '0' && character <= '9' && ++digit_count <= 15) {
            digits = 10 * digits + (uint64_t)(character - '0');
            divisor *= is_after_point ? 10 : 1;
        } else if (character == '.' && !is_after_point) {
            is_after_point = true;
        } else {
            return false;
        }
    }
    *value = (is_negative ? -1.0 : 1.0) * (double)digits / (double)divisor;
    return digit_count > 0;
}

bool sn_parse_number(sn_span span, double *value)
{
    char text[128], *end;
    if (span.length == 0 || span.length >= sizeof text)
        return false;
    if (parse_short_decimal(span, value))
        return true;
    memcpy(text, span.text, span.length);
    text[span.length] = '\0';
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return false;
    *value = strtod_l(text, &end, c_locale);
    freelocale(c_locale);
    return *end == '\0' && !isnan(*value);
}

char *sn_format_number(char buffer[SN_NUMBER_SIZE], double value, int decimal_count)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    assert(decimal_count >= 0 && (size_t)decimal_count < SN_COUNT(scales));
    const double scaled = rint(fabs(value) * scales[decimal_count]);
    if (!(scaled < 1e19)) { /* these formats print no decimal point, so are locale-independent */
        snprintf(buffer, SN_NUMBER_SIZE, fabs(value) < 1e30 ? "%.0f" : "%.0e", value);
        return buffer;
    }
    char reversed[SN_NUMBER_SIZE], *output = buffer;
    int digit_count = 0;
    for (uint64_t remaining = (uint64_t)scaled; remaining || digit_count <= decimal_count;
         remaining /= 10)
        reversed[digit_count++] = (char)('0' + remaining % 10);
    if (value < 0 && scaled > 0)
        *output++ = '-';
    while (digit_count > 0) {
        if (digit_count == decimal_count)
            *output++ = '.';
        *output++ = reversed[--digit_count];
    }
    *output = '\0';
    return buffer;
}
