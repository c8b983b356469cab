/* The forward step on a band of states. Scores stay in the log domain: on speech, the only state
 * that can reach the end may be hundreds of nats below the best, where a probability underflows. */
#include "trellis/lanes.h"
#include "trellis/pass.h"

#include <float.h>
#include <string.h>

INLINE sn_vf combine_score_vectors(sn_vf a, sn_vf b, bool use_sum)
{
    const sn_vf high = sn_vf_max(a, b);
    if (!use_sum)
        return high;
    return high + sn_vf_log(1.0f + sn_vf_exp(sn_vf_min(a, b) - high));
}

INLINE float combine_scores(float a, float b, bool use_sum)
{
    const float high = SN_MAX(a, b), difference = SN_MIN(a, b) - high;
    return use_sum && difference > -18 ? high + logf(1 + expf(difference)) : high;
}

INLINE uint32_t apply_state_limit(const sn_trellis_pass *pass, size_t frame, uint32_t low,
                                  uint32_t high)
{
    const uint32_t state_limit =
        pass->get_state_limit ? pass->get_state_limit(pass->emitter->context, frame, low) : high;
    return SN_CLAMP(state_limit, low, high);
}

/* Fills `pass->predicted` for the states [*low, *high) with the scores before emission. */
INLINE void predict_scores(const sn_trellis_pass *pass, size_t frame,
                           const sn_trellis_row *previous, bool use_sum, uint32_t *low,
                           uint32_t *high)
{
    const sn_banded_graph *band = &pass->band;
    const uint32_t first = previous->first_state, count = previous->value_count,
                   last = first + count - 1;
    const float *previous_scores = previous->values;
    float *predicted = pass->predicted;
    *low = band->min_reachable_state[first];
    *high = apply_state_limit(pass, frame, *low, band->max_reachable_state[last] + 1);

    for (uint32_t state = *low; state < first; state++)
        predicted[state] = -INFINITY;
    predicted[first] = previous_scores[0] + band->self_loop_log_probs[first];
    uint32_t state = first + 1;
    for (uint32_t i = 0; i < count; i += SN_LANES, state += SN_LANES) {
        const sn_vf self_loop_scores = mask_log_scores(
            load_vector(previous_scores + i + 1) + load_vector(band->self_loop_log_probs + state),
            count - i - 1);
        const sn_vf forward_scores = mask_log_scores(
            load_vector(previous_scores + i) + load_vector(band->forward_log_probs + state),
            count - i);
        store_vector(predicted + state,
                     combine_score_vectors(self_loop_scores, forward_scores, use_sum));
    }
    for (; state < *high; state += SN_LANES)
        store_vector(predicted + state, sn_vf_splat(-INFINITY));

    const sn_off_diagonal_arc *end = band->off_diagonal_arcs + band->first_off_diagonal_arc[*high];
    for (const sn_off_diagonal_arc *arc =
             band->off_diagonal_arcs + band->first_off_diagonal_arc[*low];
         arc < end; arc++)
        predicted[arc->target] = combine_scores(
            predicted[arc->target], sn_trellis_row_get_score(previous, arc->source) + arc->log_prob,
            use_sum);
}

/* Long arcs leave most of a band far outside the beam. Prunes those states, and scores the rest. */
static void score_states_within_beam(const sn_trellis_pass *pass, size_t frame,
                                     const sn_trellis_row *previous, uint32_t low, uint32_t high)
{
    uint32_t best_state = previous->first_state;
    while (best_state + 1 < previous->first_state + previous->value_count
           && previous->values[best_state - previous->first_state] < 0)
        best_state++;
    float *predicted = pass->predicted;
    const float threshold_behind = -pass->beam,
                threshold_ahead = threshold_behind / SN_BEAM_AHEAD_DIVISOR;
    for (uint32_t state = low; state < high; state++)
        predicted[state] =
            predicted[state] >= (state > best_state ? threshold_ahead : threshold_behind)
                ? predicted[state]
                : -INFINITY;
    for (uint32_t first = low, end = low; end < high; first = end) {
        const bool is_within_beam = predicted[first] > -INFINITY;
        while (end < high && (predicted[end] > -INFINITY) == is_within_beam)
            end++;
        if (is_within_beam)
            pass->emitter->score(pass->emitter->context, frame, pass->graph->output + first,
                                 end - first, pass->emitted + first - low);
    }
}

/* Adds `predicted` to `emitted`, and returns the maximum. A NaN is treated as -INFINITY. */
INLINE float add_predictions(float *emitted, const float *predicted, uint32_t count)
{
    const sn_vf log_zero = sn_vf_splat(-INFINITY);
    sn_vf best = log_zero;
    for (uint32_t i = 0; i < count; i += SN_LANES) {
        const sn_vf score =
            mask_log_scores(load_vector(emitted + i) + load_vector(predicted + i), count - i);
        best = sn_vf_max(score, best);
        store_vector(emitted + i, sn_vf_max(score, log_zero));
    }
    return broadcast_max(best)[0];
}

INLINE sn_trellis_row forward_step(sn_trellis_pass *pass, size_t frame, sn_trellis_row previous,
                                   float *values, bool use_sum)
{
    const sn_hmm_graph *graph = pass->graph;
    const float *predicted = pass->predicted;
    uint32_t low = 0, high = graph->state_count;
    if (previous.value_count) {
        predict_scores(pass, frame, &previous, use_sum, &low, &high);
    } else {
        high = apply_state_limit(pass, frame, low, high);
        memcpy(pass->predicted, graph->initial, high * sizeof(float));
    }
    while (low < high && predicted[high - 1] == -INFINITY)
        high--;
    while (low < high && predicted[low] == -INFINITY)
        low++;
    if (low == high)
        return (sn_trellis_row){};

    float *scores = pass->emitted;
    uint32_t begin = 0, end = high - low;
    if (pass->get_state_limit)
        score_states_within_beam(pass, frame, &previous, low, high);
    else
        pass->emitter->score(pass->emitter->context, frame, graph->output + low, end, scores);
    const float best = add_predictions(scores, predicted + low, end);
    if (!isfinite(best))
        return (sn_trellis_row){};

    const float threshold = SN_MAX(best - pass->beam, -FLT_MAX);
    while (scores[begin] < threshold)
        begin++;
    while (scores[end - 1] < threshold)
        end--;
    for (uint32_t i = begin; i < end; i += SN_LANES)
        store_vector(values + i - begin, load_vector(scores + i) - best);
    pass->score += best;
    return (sn_trellis_row){
        .values = values, .first_state = low + begin, .value_count = end - begin};
}

static sn_trellis_row forward_step_viterbi(sn_trellis_pass *pass, size_t frame,
                                           sn_trellis_row previous, float *values)
{
    return forward_step(pass, frame, previous, values, false);
}

static sn_trellis_row forward_step_sum(sn_trellis_pass *pass, size_t frame, sn_trellis_row previous,
                                       float *values)
{
    return forward_step(pass, frame, previous, values, true);
}

static void prepare_pass(sn_trellis_pass *pass, bool use_sum)
{
    pass->operations = (sn_trellis_operations){
        .forward_step = use_sum ? forward_step_sum : forward_step_viterbi,
        .finalize = use_sum ? sn_posteriors_finalize : sn_viterbi_finalize,
        .backward_step = use_sum ? sn_posteriors_backward_step : sn_viterbi_backward_step,
        .frames_per_row = 1};
}

const sn_trellis_kernel SN_SIMD_NAME(sn_banded_kernel) = {.prepare = prepare_pass};
