/* Smoothing: probabilities from counts.
 *
 * Every method is interpolated: each n-gram's relative frequency is discounted, and the discounted
 * mass weights the lower-order distribution. The methods differ in the discount. */
#ifndef SN_LM_NGRAM_SMOOTH_H
#define SN_LM_NGRAM_SMOOTH_H

#include "lm/ngram/count.h"

constexpr int SN_COUNT_BUCKETS = 64;

typedef enum { SN_KNESER_NEY, SN_JELINEK_MERCER, SN_SINGLETON_DISCOUNTING } sn_smoothing_method;

typedef struct {
    sn_smoothing_method method;
    /* SN_JELINEK_MERCER: weight of the lower order, by n-gram order and history count bucket. */
    float interpolation_weights[SN_MAX_ORDER + 1][SN_COUNT_BUCKETS];
    /* For Kneser-Ney on rows; otherwise 0. Only values below `predicted_value_count` are predicted,
     * and back-off never removes the last `fixed_parent_count` values of a history. */
    uint32_t predicted_value_count, fixed_parent_count;
} sn_smoothing_config;

/* The n-grams to prune, by level and index. Pruning an n-gram also prunes those that have it as a
 * prefix or suffix. Zero-initialize before use. */
typedef struct {
    bool *is_pruned[SN_MAX_ORDER + 1];
    sn_arena arena;
} sn_prune_mask;

/* Returns the logarithmic bucket of `count`, with two buckets per octave. */
static inline uint32_t sn_get_count_bucket(uint32_t count)
{
    if (count < 2)
        return count;
    const uint32_t octave = 31 - (uint32_t)__builtin_clz(count);
    return 2 * octave + (count >> (octave - 1) & 1);
}

/* Computes the scores of the counted model `lm`. The n-grams in `prune_mask`, which may be nullptr,
 * are discounted to zero. */
[[nodiscard]] bool sn_ngram_model_smooth(sn_ngram_model *lm, const sn_smoothing_config *smoothing,
                                         const sn_prune_mask *prune_mask, senone_error *error);

/* Fits `smoothing->interpolation_weights` by EM, overwriting the scores of the counted model `lm`.
 * Its counts must exclude `held_out`. */
[[nodiscard]] bool sn_fit_jelinek_mercer_weights(sn_smoothing_config *smoothing, sn_ngram_model *lm,
                                                 sn_tokens held_out, senone_error *error);

#endif
