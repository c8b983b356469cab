/* The backward pass: Viterbi backtrace, or posteriors and arc counts. */
#include "trellis/pass.h"

#include <string.h>

/* Smaller posteriors and arc weights are pruned, which limits the work to a few states and avoids
 * subnormal numbers. */
constexpr float MIN_POSTERIOR = 1e-20f;
constexpr float MIN_LOG_ARC_WEIGHT = -35.0f;

static uint32_t find_best_final_state(const sn_trellis_pass *pass, const sn_trellis_row *row,
                                      double *best)
{
    uint32_t state = row->first_state;
    *best = -INFINITY;
    for (uint32_t i = 0; i < row->value_count; i++) {
        const double score = (double)row->values[i] + pass->graph->final[row->first_state + i];
        if (score > *best) {
            *best = score;
            state = row->first_state + i;
        }
    }
    return state;
}

double sn_viterbi_finalize(sn_trellis_pass *pass, const sn_trellis_row *row)
{
    double best;
    pass->path[pass->emitter->frame_count - 1] = find_best_final_state(pass, row, &best);
    return best;
}

static inline uint32_t find_best_source(const sn_hmm_graph *graph, const sn_trellis_row *row,
                                        uint32_t state, float *best_score)
{
    uint32_t source = row->first_state;
    float best = -INFINITY;
    for (uint32_t arc = graph->first_arc[state]; arc < graph->first_arc[state + 1]; arc++) {
        const float score =
            sn_trellis_row_get_score(row, graph->source[arc]) + graph->log_prob[arc];
        source = score > best ? graph->source[arc] : source;
        best = score > best ? score : best;
    }
    *best_score = best;
    return source;
}

void sn_viterbi_backward_step(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row)
{
    float best;
    pass->path[frame] = find_best_source(pass->graph, row, pass->path[frame + 1], &best);
}

/* Normalizes `pass->posterior_buffer` to the posteriors of `frame`, and passes them to the sink. */
static void emit_posteriors(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row)
{
    float *weights = pass->posterior_buffer, sum = 0;
    uint32_t low = 0, high = row->value_count;
    while (high > 1 && weights[high - 1] < MIN_POSTERIOR)
        high--;
    while (low + 1 < high && weights[low] < MIN_POSTERIOR)
        low++;
    for (uint32_t i = low; i < high; i++)
        sum += weights[i];
    const float scale = 1 / sum;
    float *posteriors = pass->posteriors.values;
    for (uint32_t i = low; i < high; i++)
        posteriors[i - low] = weights[i] < MIN_POSTERIOR ? 0 : weights[i] * scale;
    pass->posteriors = (sn_trellis_row){
        .values = posteriors, .first_state = row->first_state + low, .value_count = high - low};
    pass->sink->accept_frame(pass->sink->context, frame, row->first_state + low, posteriors,
                             high - low);
}

double sn_posteriors_finalize(sn_trellis_pass *pass, const sn_trellis_row *row)
{
    double best, sum = 0;
    find_best_final_state(pass, row, &best);
    if (best == -INFINITY)
        return best;
    for (uint32_t i = 0; i < row->value_count; i++) {
        const double weight = exp(row->values[i] - best + pass->graph->final[row->first_state + i]);
        pass->posterior_buffer[i] = (float)weight;
        sum += weight;
    }
    if (pass->sink)
        emit_posteriors(pass, pass->emitter->frame_count - 1, row);
    return best + log(sum);
}

/* Fills `pass->arc_weights` for the arcs into `state`, relative to the `best`. Returns their sum.
 */
static float compute_arc_weights(const sn_trellis_pass *pass, const sn_trellis_row *row,
                                 uint32_t state, float *best)
{
    const sn_hmm_graph *graph = pass->graph;
    const uint32_t first_arc = graph->first_arc[state], end_arc = graph->first_arc[state + 1];
    float sum = 0;
    find_best_source(graph, row, state, best);
    for (uint32_t arc = first_arc; arc < end_arc; arc++) {
        const float difference =
            sn_trellis_row_get_score(row, graph->source[arc]) + graph->log_prob[arc] - *best;
        const float weight = difference == 0                   ? 1
                             : difference > MIN_LOG_ARC_WEIGHT ? expf(difference)
                                                               : 0;
        pass->arc_weights[arc - first_arc] = weight;
        sum += weight;
    }
    return sum;
}

float sn_compute_log_prediction(const sn_trellis_pass *pass, const sn_trellis_row *row,
                                uint32_t state)
{
    float best;
    const float sum = compute_arc_weights(pass, row, state, &best);
    return sum > 1 ? best + logf(sum) : best;
}

void sn_propagate_posterior(sn_trellis_pass *pass, const sn_trellis_row *row, uint32_t state,
                            float posterior)
{
    const sn_hmm_graph *graph = pass->graph;
    const uint32_t first_arc = graph->first_arc[state], end_arc = graph->first_arc[state + 1];
    float best;
    const float sum = compute_arc_weights(pass, row, state, &best),
                *arc_weights = pass->arc_weights;
    for (uint32_t arc = first_arc; arc < end_arc; arc++) {
        if (arc_weights[arc - first_arc] == 0)
            continue;
        const float arc_posterior = arc_weights[arc - first_arc] * (posterior / sum);
        pass->posterior_buffer[graph->source[arc] - row->first_state] += arc_posterior;
        if (pass->sink->arc_counts)
            pass->sink->arc_counts[arc] += arc_posterior;
    }
}

void sn_posteriors_backward_step(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row)
{
    const sn_trellis_row *next_row = &pass->posteriors;
    memset(pass->posterior_buffer, 0, row->value_count * sizeof(float));
    for (uint32_t i = 0; i < next_row->value_count; i++)
        if (next_row->values[i] > 0)
            sn_propagate_posterior(pass, row, next_row->first_state + i, next_row->values[i]);
    emit_posteriors(pass, frame, row);
}
