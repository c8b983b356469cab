/* Non-owning UTF-8 string views: slicing, field splitting, and locale-independent numbers. */
#ifndef SN_TEXT_SPAN_H
#define SN_TEXT_SPAN_H

#include "base/memory.h"

#include <string.h>

/* `length` bytes of borrowed text, not necessarily null-terminated. */
typedef struct {
    const char *text;
    size_t length;
} sn_span;

/* The arguments for "%.*s" in a message, truncated to 80 bytes so that the remedy still fits. */
#define SN_QUOTE(span) (int)SN_MIN((span).length, (size_t)80), (span).text

/* Returns a span over the null-terminated `text`. */
static inline sn_span sn_span_from_string(const char *text)
{
    return (sn_span){text, strlen(text)};
}

/* Returns whether `span` has the same bytes as the null-terminated `text`. */
static inline bool sn_span_equals(sn_span span, const char *text)
{
    return span.length == strlen(text) && memcmp(span.text, text, span.length) == 0;
}

/* Returns the bytes [start, end) of `span`. */
static inline sn_span sn_span_slice(sn_span span, size_t start, size_t end)
{
    return (sn_span){span.text + start, end - start};
}

/* Returns `span` without leading and trailing Unicode whitespace. */
sn_span sn_span_trim(sn_span span);
/* Sets `field` to the next field delimited by Unicode whitespace, and advances `remaining` past it.
 * Returns false if there is none. */
bool sn_read_field(sn_span *remaining, sn_span *field);
/* Like sn_read_field, delimited by ASCII whitespace only. */
[[nodiscard]] bool sn_read_ascii_field(sn_span *remaining, sn_span *field);

/* Parses all of `span` as a number. Returns false if it is not one; accepts "inf" but not "nan". */
[[nodiscard]] bool sn_parse_number(sn_span span, double *value);

enum { SN_NUMBER_SIZE = 40 };

/* Formats `value` with `decimal_count` (0 to 9) digits after the point. Returns `buffer`. */
char *sn_format_number(char buffer[SN_NUMBER_SIZE], double value, int decimal_count);

#endif
