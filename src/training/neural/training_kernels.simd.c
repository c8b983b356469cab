#include "training/neural/training_kernels.h"

#include "base/vector.h"

#include <math.h>
#include <string.h>

static void backpropagate_activation(const float *gradient, const float *dropout_scales,
                                     sn_row_normalization normalization, uint32_t dim,
                                     float *rectified, float *bias_gradient)
{
    const sn_vf *gradients = (const sn_vf *)gradient, *scales = (const sn_vf *)dropout_scales;
    sn_vf *values = (sn_vf *)rectified, sum = {}, weighted_sum = {};
    for (uint32_t v = 0; v < dim / SN_LANES; v++) {
        sum += gradients[v] * scales[v];
        weighted_sum += gradients[v] * scales[v] * (values[v] - normalization.mean);
    }
    const float inverse = normalization.inverse_deviation;
    const float mean = sn_vf_sum(sum) / (float)dim;
    const float slope = sn_vf_sum(weighted_sum) / (float)dim * inverse * inverse;
    for (uint32_t v = 0; v < dim / SN_LANES; v++) {
        const sn_vf result =
            (gradients[v] * scales[v] - mean - (values[v] - normalization.mean) * slope) * inverse;
        values[v] = (sn_vf)((sn_vi)result & (values[v] > 0.0f));
        ((sn_vf *)bias_gradient)[v] += values[v];
    }
}

static float exponentiate(float *scores, uint32_t dim)
{
    sn_vf *vectors = (sn_vf *)scores, lane_max = vectors[0];
    for (uint32_t v = 1; v < dim / SN_LANES; v++)
        lane_max = sn_vf_max(lane_max, vectors[v]);
    float max_score = lane_max[0];
    for (int lane = 1; lane < SN_LANES; lane++)
        max_score = SN_MAX(max_score, lane_max[lane]);
    for (uint32_t v = 0; v < dim / SN_LANES; v++)
        vectors[v] = sn_vf_exp(sn_vf_max(vectors[v] - max_score, sn_vf_splat(-30)));
    return max_score;
}

static float compute_dot_product(const float *left, const float *right, size_t dim)
{
    sn_vf sum = {};
    for (size_t v = 0; v < dim / SN_LANES; v++)
        sum += ((const sn_vf *)left)[v] * ((const sn_vf *)right)[v];
    return sn_vf_sum(sum);
}

/* Row t + 1 of `forward` sums to 1 / scales[t]. A path that is in a unit before frame t either
 * stays there, or takes an arc and spends the frame in the next unit's entry state. */
static double run_forward(const sn_denominator_pass *pass)
{
    const sn_unit *units = pass->graph->units.items;
    const sn_unit_arc *arcs = pass->graph->arcs.items;
    const size_t unit_count = pass->graph->units.count;
    sn_chunk_vector *current = pass->current, scale = {};
    double log_likelihood = 0;
    memset(pass->forward, 0, unit_count * sizeof *pass->forward);
    for (size_t t = 0; t < pass->frame_count; t++) {
        const sn_chunk_vector *likelihoods = pass->likelihoods + t * pass->state_stride;
        const sn_chunk_vector *previous = pass->forward + t * unit_count;
        sn_chunk_vector *row = pass->forward + (t + 1) * unit_count, total = {};
        const float leak = t ? SN_LEAK_PROBABILITY : 1;
        for (size_t u = 0; u < unit_count; u++)
            current[u] = previous[u] * scale + leak * units[u].initial_probability;
        for (size_t u = 0, a = 0; u < unit_count; u++) {
            sn_chunk_vector entering = {};
            for (; a < units[u].end_arc; a++)
                entering += current[arcs[a].source] * arcs[a].probability;
            total += row[u] = entering * likelihoods[units[u].entry_state]
                              + current[u] * likelihoods[units[u].loop_state];
        }
        scale = pass->scales[t] = 1 / total;
        double product = 1;
        for (int chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++)
            product *= total[chunk];
        log_likelihood += log(product);
    }
    return log_likelihood;
}

static double run_denominator(const sn_denominator_pass *pass)
{
    const double log_likelihood = run_forward(pass);
    const sn_unit *units = pass->graph->units.items;
    const sn_unit_arc *arcs = pass->graph->arcs.items;
    const size_t unit_count = pass->graph->units.count;
    sn_chunk_vector *later = pass->next, *earlier = pass->current, leaked = 1 + (sn_chunk_vector){};
    memset(later, 0, unit_count * sizeof *later);
    for (size_t t = pass->frame_count; t-- > 0;) {
        const sn_chunk_vector *likelihoods = pass->likelihoods + t * pass->state_stride;
        const sn_chunk_vector *previous = pass->forward + t * unit_count,
                              *row = previous + unit_count;
        const sn_chunk_vector previous_scale = t ? pass->scales[t - 1] : (sn_chunk_vector){};
        sn_chunk_vector *posteriors = pass->posteriors + t * pass->state_stride;
        const float leak = t ? SN_LEAK_PROBABILITY : 1;
        memset(posteriors, 0, pass->state_stride * sizeof *posteriors);
        memset(earlier, 0, unit_count * sizeof *earlier);
        for (size_t u = 0, a = 0; u < unit_count; u++) {
            const sn_unit unit = units[u];
            const sn_chunk_vector backward = (later[u] + leaked) * pass->scales[t];
            const sn_chunk_vector looping = backward * likelihoods[unit.loop_state];
            const sn_chunk_vector entering = backward * likelihoods[unit.entry_state];
            const sn_chunk_vector loop_posterior =
                (previous[u] * previous_scale + leak * unit.initial_probability) * looping;
            posteriors[unit.loop_state] += loop_posterior;
            posteriors[unit.entry_state] += row[u] * backward - loop_posterior;
            earlier[u] += looping;
            for (; a < unit.end_arc; a++)
                earlier[arcs[a].source] += entering * arcs[a].probability;
        }
        leaked = (sn_chunk_vector){};
        for (size_t u = 0; u < unit_count; u++)
            leaked += earlier[u] * (SN_LEAK_PROBABILITY * units[u].initial_probability);
        sn_chunk_vector *const swapped = later;
        later = earlier;
        earlier = swapped;
    }
    return log_likelihood;
}

const sn_training_kernels SN_SIMD_NAME(sn_training_kernels) = {
    .backpropagate_activation = backpropagate_activation,
    .exponentiate = exponentiate,
    .compute_dot_product = compute_dot_product,
    .run_denominator = run_denominator};
