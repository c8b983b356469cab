/* Pruning of a counted model: mark n-grams, smooth again without them, then remove them. */
#ifndef SN_LM_NGRAM_PRUNE_H
#define SN_LM_NGRAM_PRUNE_H

#include "lm/ngram/smooth.h"

/* A member that is zero or nullptr imposes no limit. */
typedef struct {
    const sn_symbol_table *vocabulary; /* allowed words */
    uint32_t max_word_count;           /* retains the most frequent words */
    uint32_t min_count;                /* for bigrams and longer */
    double threshold;       /* prunes n-grams whose removal adds less entropy than this, in nats */
    size_t max_ngram_count; /* raises `threshold` to meet this limit; never prunes unigrams */
} sn_pruning_options;

/* Computes the scores of the counted model `lm` with `smoothing`, and prunes it within `pruning`.
 * Its `counts` may be nullptr afterwards. */
[[nodiscard]] bool sn_ngram_model_smooth_and_prune(sn_ngram_model *lm,
                                                   const sn_smoothing_config *smoothing,
                                                   const sn_pruning_options *pruning,
                                                   senone_error *error);

#endif
