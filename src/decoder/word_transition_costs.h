/* Pronunciation, silence and insertion costs of a word. The search, the lattice and the aligner
 * must compute identical integer values for them. */
#ifndef SN_DECODER_WORD_TRANSITION_COSTS_H
#define SN_DECODER_WORD_TRANSITION_COSTS_H

#include "acoustic/gmm/kernels.h"
#include "lexicon/lexicon.h"

#include <math.h>

/* Weighting of the LM relative to the acoustic model. Stored in models. */
typedef struct {
    float lm_weight;
    float word_penalty; /* word insertion penalty, in LM nats */
} sn_lm_weights;

static_assert(sizeof(sn_lm_weights) == 8);
static_assert(offsetof(sn_lm_weights, lm_weight) == 0);
static_assert(offsetof(sn_lm_weights, word_penalty) == 4);

constexpr int SN_MAX_LM_WEIGHT = 40;
constexpr int SN_MAX_WORD_PENALTY = 20;

/* Returns true if both weights are in their supported ranges. */
static inline bool sn_is_valid_lm_weights(sn_lm_weights weights)
{
    return weights.lm_weight >= 0.1f && weights.lm_weight <= SN_MAX_LM_WEIGHT
           && fabsf(weights.word_penalty) <= SN_MAX_WORD_PENALTY;
}

/* Cost of repeating the silence HMM to cover long or non-stationary noise, in lexicon cost units.
 */
constexpr int SN_SILENCE_REPEAT_COST = 8;

typedef struct {
    int32_t lexicon_scale; /* converts lexicon costs to acoustic costs; 8 fractional bits */
    int32_t word_penalty;
} sn_word_transition_costs;

typedef struct {
    int32_t silence_cost, no_silence_cost;
} sn_silence_costs;

/* Converts `weights` to acoustic cost units. */
static inline sn_word_transition_costs sn_compute_word_transition_costs(sn_lm_weights weights)
{
    const float cost_per_nat = weights.lm_weight * SN_COST_SCALE;
    return (sn_word_transition_costs){
        .lexicon_scale = (int32_t)lrintf(256 * cost_per_nat / SN_LEXICON_COST_SCALE),
        .word_penalty = (int32_t)lrintf(weights.word_penalty * cost_per_nat)};
}

/* Returns the cost of `pronunciation` plus the word insertion penalty. */
static inline int32_t sn_compute_word_cost(const sn_word_transition_costs *costs,
                                           const sn_pronunciation *pronunciation)
{
    return (pronunciation->cost * costs->lexicon_scale >> 8) + costs->word_penalty;
}

/* Returns the costs of silence and of no silence after `pronunciation`, which is nullptr if the
 * predecessor is itself silence. The end of the utterance counts as silence. */
static inline sn_silence_costs sn_compute_silence_costs(const sn_word_transition_costs *costs,
                                                        const sn_pronunciation *pronunciation)
{
    if (!pronunciation)
        return (sn_silence_costs){.silence_cost =
                                      SN_SILENCE_REPEAT_COST * costs->lexicon_scale >> 8};
    return (sn_silence_costs){
        .silence_cost = pronunciation->silence_cost * costs->lexicon_scale >> 8,
        .no_silence_cost = pronunciation->no_silence_cost * costs->lexicon_scale >> 8};
}

#endif
