/* Escaped output of untrusted text. Callers detect write errors with ferror. */
#ifndef SN_TEXT_ESCAPE_H
#define SN_TEXT_ESCAPE_H

#include "text/text.h"

#include <stdio.h>

/* The replacement string of each ASCII character; nullptr leaves the character unchanged. */
typedef const char *sn_escape_table[128];

/* Writes `text` to `stream` as valid UTF-8. Invalid bytes become U+FFFD. Line terminators and other
 * control characters become spaces before `escapes`, which may be nullptr, is applied. */
void sn_write_escaped_span(FILE *stream, sn_span text, const sn_escape_table escapes);
/* As sn_write_escaped_span, for a NUL-terminated `text`. Writes nothing if `text` is nullptr. */
void sn_write_escaped_text(FILE *stream, const char *text, const sn_escape_table escapes);
/* As sn_write_escaped_text, escaped for HTML element content and quoted attribute values. */
void sn_write_html_text(FILE *stream, const char *text);

#endif
