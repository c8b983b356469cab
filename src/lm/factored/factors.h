/* Word factors, either explicit in the text or induced from it. */
#ifndef SN_LM_FACTORED_FACTORS_H
#define SN_LM_FACTORED_FACTORS_H

#include "lm/text.h"

/* A value for each word id. The special tokens' values follow the ordinary values. */
typedef struct {
    uint32_t value_count;
    uint32_t *values;
} sn_factor;

/* Converts `text` from exact tokens word|a|b to plain words, normalized by sn_normalize_word unless
 * `format->is_exact`. Unless `factors` is nullptr, fills its `factor_count` entries from each
 * word's most frequent bundle. Their arrays belong to `arena`, and have capacity for the special
 * tokens. */
[[nodiscard]] bool sn_factors_extract_explicit(sn_lm_text *text, const sn_text_format *format,
                                               uint32_t factor_count, sn_factor *factors,
                                               sn_arena *arena, senone_error *error);

/* Splits each of `words`, where possible, into another word and a frequent suffix. `stems` and
 * `suffixes` have caller-allocated values; either may be nullptr. */
[[nodiscard]] bool sn_factors_split_words(const sn_symbol_table *words, sn_factor *stems,
                                          sn_factor *suffixes, senone_error *error);

/* Exchange clustering: moves each word to the class that maximizes the class bigram likelihood of
 * `tokens`. The caller sets `classes->value_count` and allocates the values, including those of the
 * special tokens. If `resume` is true, starts from the current values. */
[[nodiscard]] bool sn_factors_cluster_words(const sn_symbol_table *words, sn_tokens tokens,
                                            bool resume, sn_factor *classes, senone_error *error);

#endif
