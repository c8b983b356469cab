/* Scoring text with an n-gram model, and sampling sentences from it. */
#ifndef SN_LM_EVALUATE_H
#define SN_LM_EVALUATE_H

#include "base/random.h"
#include "lm/ngram/count.h"

constexpr int SN_MAX_SAMPLED_WORDS = 1000;

/* Returns the id in `target_words` of each word and special token of `source_words`; an OOV word
 * maps to <unk>. The array belongs to `arena`. Returns nullptr on allocation failure. */
[[nodiscard]] uint32_t *sn_map_word_ids(const sn_symbol_table *source_words,
                                        const sn_symbol_table *target_words, sn_arena *arena);

/* A token's log probability. An OOV word has that of <unk>, and `is_known` is false. */
typedef struct {
    float log_prob;
    bool is_known;
} sn_token_score;

/* Returns the score of each of `tokens`, which are ids in `words`. The array belongs to `arena`.
 * Returns nullptr on allocation failure. */
[[nodiscard]] sn_token_score *sn_ngram_model_score_tokens(const sn_ngram_model *lm,
                                                          const sn_symbol_table *words,
                                                          sn_tokens tokens, sn_arena *arena);

/* Samples a sentence without special tokens into `words`, and returns its length. */
uint32_t sn_ngram_model_sample_sentence(const sn_ngram_model *lm, sn_random *random,
                                        uint32_t words[SN_MAX_SAMPLED_WORDS]);

#endif
