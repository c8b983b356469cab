/* Unicode normalization of words, and properties of scripts. */
#ifndef SN_TEXT_UNICODE_H
#define SN_TEXT_UNICODE_H

#include "text/span.h"

/* Replaces `folded` by `word` in lowercase and NFC, with ASCII apostrophes, null-terminated.
 * `language` selects the case mapping and may be nullptr. Returns false if allocation fails. */
[[nodiscard]] bool sn_fold_case(sn_span word, const char *language, sn_chars *folded);
/* Like sn_fold_case, and also folds typographic variants (width, ligatures, presentation forms and
 * invisible characters). This is the form in which words are compared. It is empty only if `word`
 * is. */
[[nodiscard]] bool sn_normalize_word(sn_span word, const char *language, sn_chars *normalized);

/* Returns whether `character` affects only layout: a default-ignorable code point or tatweel. */
bool sn_is_layout_character(int32_t character);
/* Returns whether `character` is a letter or mark of a script that has no spaces between words:
 * Han, Hiragana, Katakana, Thai, Lao, Khmer or Myanmar. */
bool sn_is_unspaced_script(int32_t character);
/* Returns whether running text has a space between the written words `left` and `right`. */
bool sn_needs_space_between(sn_span left, sn_span right);

#endif
