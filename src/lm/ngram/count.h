/* Counting the n-grams of a text. */
#ifndef SN_LM_NGRAM_COUNT_H
#define SN_LM_NGRAM_COUNT_H

#include "lm/ngram/model.h"

/* Word ids, with SN_NONE after each sentence. Any other id outside the vocabulary means <unk>. */
typedef struct {
    const uint32_t *items;
    size_t count;
} sn_tokens;

/* Returns the id of the word or special token that `token` represents. */
static inline uint32_t sn_get_token_word_id(uint32_t token, uint32_t word_count)
{
    return token == SN_NONE ? word_count + SN_SENTENCE_END
                            : SN_MIN(token, word_count + SN_UNKNOWN_WORD);
}

/* Initializes `lm` with the counts, but no scores, of the n-grams up to `order` in `tokens` (ids in
 * `words`). Free `lm` even on failure. */
[[nodiscard]] bool sn_ngram_model_count_text(sn_ngram_model *lm, const sn_symbol_table *words,
                                             sn_tokens tokens, uint32_t order, senone_error *error);

/* Like sn_ngram_model_count_text, for `rows` of values below `value_count`, each terminated by
 * SN_NONE. Adds no sentence boundaries, and the model's words have no names. */
[[nodiscard]] bool sn_ngram_model_count_rows(sn_ngram_model *lm, uint32_t value_count,
                                             sn_tokens rows, uint32_t order, senone_error *error);

/* Returns the word ids of the counted model `lm` by descending count. The array belongs to `arena`.
 * Returns nullptr on allocation failure. */
[[nodiscard]] uint32_t *sn_ngram_model_sort_words_by_frequency(const sn_ngram_model *lm,
                                                               sn_arena *arena);

#endif
