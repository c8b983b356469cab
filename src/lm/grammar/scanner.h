/* JSGF tokenizer. Skips comments and tags. */
#ifndef SN_LM_GRAMMAR_SCANNER_H
#define SN_LM_GRAMMAR_SCANNER_H

#include "text/text.h"

/* Any other kind is the character of an operator. */
enum { SN_SCAN_END = 256, SN_SCAN_TOKEN, SN_SCAN_RULE, SN_SCAN_WEIGHT };

typedef struct {
    const char *cursor;
    uint32_t line; /* on which the current token starts */
    int kind;
    sn_span text; /* without its quotes, angle brackets or slashes */
    uint32_t token_newline_count;
} sn_scanner;

/* Positions `scanner` before the first token of the NUL-terminated `text`, which must outlive it.
 * Replaces Unicode whitespace in `text` by ASCII spaces. */
void sn_scanner_init(sn_scanner *scanner, char *text);
/* Advances `scanner` to the next token. On failure the caller adds the source location to
 * `error`. */
[[nodiscard]] bool sn_scanner_next(sn_scanner *scanner, senone_error *error);

#endif
