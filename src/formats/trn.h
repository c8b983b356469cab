/* NIST's TRN format: one `words (id)` line per utterance. Output spans point into the input line.
 */
#ifndef SN_FORMATS_TRN_H
#define SN_FORMATS_TRN_H

#include "text/text.h"

/* Splits `line` into the `text` before its final pair of parentheses and the trimmed `label` in
 * that pair, which may contain others. Returns false, setting neither, if there is no such pair. */
[[nodiscard]] bool sn_trn_split_line(sn_span line, sn_span *text, sn_span *label);

/* As sn_trn_split_line, but the label must be a single-field `id`, optionally followed by a numeric
 * score. Also removes the sentence boundary tokens of Sphinx's `<s> words </s> (id score)`. */
[[nodiscard]] bool sn_trn_parse_line(sn_span line, sn_span *text, sn_span *id);

/* Returns true for nonempty fields such as utt1, a_b, 0042 and 19-198-0001, but not 1984, 3rd or
 * $5. */
bool sn_is_id_like(sn_span field);

#endif
