/* Scanning of lines, fields and timestamps in a span of text. */
#ifndef SN_FORMATS_FIELDS_H
#define SN_FORMATS_FIELDS_H

#include "text/text.h"

/* The unread lines of a text. Initialize `remaining` only. */
typedef struct {
    sn_span remaining;
    size_t line_number; /* of the last line read, from 1 */
} sn_line_cursor;

static inline bool sn_is_ascii_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Returns `span` without its first `byte_count` bytes. */
static inline sn_span sn_skip_bytes(sn_span span, size_t byte_count)
{
    assert(byte_count <= span.length);
    return (sn_span){span.text + byte_count, span.length - byte_count};
}

static inline bool sn_has_prefix(sn_span span, const char *prefix)
{
    return span.length >= strlen(prefix) && memcmp(span.text, prefix, strlen(prefix)) == 0;
}

/* Removes `prefix` from `remaining` and returns true, if `remaining` starts with it. */
static inline bool sn_consume_prefix(sn_span *remaining, const char *prefix)
{
    if (!sn_has_prefix(*remaining, prefix))
        return false;
    *remaining = sn_skip_bytes(*remaining, strlen(prefix));
    return true;
}

/* Returns the first occurrence of `substring` in `span`, or nullptr. */
static inline const char *sn_find_substring(sn_span span, const char *substring)
{
    return span.length ? memmem(span.text, span.length, substring, strlen(substring)) : nullptr;
}

/* Returns the length of the longest prefix of `span` that consists of bytes in `accepted`. */
size_t sn_count_leading_bytes(sn_span span, const char *accepted);
/* Moves the text before the first `separator` from `remaining` to `part`, and skips the separator.
 * Returns false if `remaining` is empty. */
bool sn_consume_until(sn_span *remaining, char separator, sn_span *part);
/* Sets `line` to the next nonblank line, trimmed. Returns false if there is none. */
[[nodiscard]] bool sn_read_nonblank_line(sn_line_cursor *cursor, sn_span *line);
/* Moves up to `max_field_count` fields from `remaining` to `fields`, and returns their number. */
size_t sn_read_fields(sn_span *remaining, sn_span *fields, size_t max_field_count);

bool sn_are_spans_equal(sn_span first, sn_span second);
/* Returns true if `field` equals `keyword`, ignoring ASCII case. strncasecmp would not match I and
 * i in a Turkish locale. */
bool sn_matches_keyword(sn_span field, const char *keyword);
/* Returns true if a run of letters in `name` is one of the space-separated, lower-case `keywords`
 * or its plural, ignoring ASCII case. */
bool sn_contains_keyword(sn_span name, const char *keywords);

/* Parses `text`, such as "12.5", "12,5" or "0:00:12.5", into `seconds`. Returns false unless it is
 * a nonnegative time below 1e9. */
[[nodiscard]] bool sn_parse_timestamp(sn_span text, double *seconds);
/* Moves a range such as "00:01:02,500 --> 00:01:04,000" or "1.5s -> 2.0s" from `remaining` to
 * `start` and `end`. Returns false, leaving `remaining` unchanged, if it starts with none. */
[[nodiscard]] bool sn_consume_time_range(sn_span *remaining, double *start, double *end);

#endif
