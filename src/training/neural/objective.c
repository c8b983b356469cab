#include "training/neural/objective.h"

#include <math.h>

/* A unit's window is its aligned frames and the tolerance on both sides. */
enum { MAX_CELLS = SN_CHUNK_FRAMES + (SN_CHUNK_FRAMES + 1) * 2 * SN_MAX_TOLERANCE };

bool sn_objective_init(sn_objective *objective, const sn_unit_graph *graph, size_t frame_count,
                       size_t state_stride, sn_arena *arena)
{
    assert(frame_count <= SN_CHUNK_FRAMES);
    const size_t unit_count = graph->units.count;
    sn_chunk_vector *likelihoods = SN_NEW(arena, sn_chunk_vector, frame_count * state_stride);
    *objective = (sn_objective){
        .denominator = {.graph = graph,
                        .frame_count = frame_count,
                        .state_stride = state_stride,
                        .likelihoods = likelihoods,
                        .posteriors = SN_NEW(arena, sn_chunk_vector, frame_count * state_stride),
                        .forward = SN_NEW(arena, sn_chunk_vector, (frame_count + 1) * unit_count),
                        .scales = SN_NEW(arena, sn_chunk_vector, frame_count),
                        .current = SN_NEW(arena, sn_chunk_vector, unit_count),
                        .next = SN_NEW(arena, sn_chunk_vector, unit_count)},
        .likelihoods = likelihoods,
        .numerator =
            SN_NEW(arena, sn_numerator_posterior, (size_t)2 * MAX_CELLS * SN_SHARD_CHUNKS)};
    return !arena->failed;
}

/* The frames [first_frame, end_frame) that a unit may occupy, and its cells of the trellis. */
typedef struct {
    int32_t first_frame, end_frame, first_cell;
} unit_window;

typedef struct {
    double entering, looping; /* forward log probabilities, with this frame's likelihood */
    double forward, backward;
    double entry_score, loop_score;
} trellis_cell;

static double add_logs(double left, double right)
{
    const double larger = fmax(left, right);
    return larger == -INFINITY ? larger : larger + log1p(exp(-fabs(left - right)));
}

static trellis_cell *find_cell(trellis_cell *cells, const unit_window *window, int32_t frame)
{
    return frame >= window->first_frame && frame < window->end_frame
               ? &cells[window->first_cell + frame - window->first_frame]
               : nullptr;
}

/* Before frame 0, a path may be in any unit whose window reaches back that far. */
static double get_forward(trellis_cell *cells, const unit_window *window, int32_t frame,
                          bool may_precede_chunk)
{
    const trellis_cell *cell = find_cell(cells, window, frame);
    return cell ? cell->forward : frame < 0 && may_precede_chunk ? 0 : -INFINITY;
}

/* Forward-backward over the chunk's units in order. Appends the posteriors, and returns the log
 * likelihood with the graph's probabilities of the arcs. */
static double run_numerator(sn_objective *objective, const sn_supervision *supervision,
                            int32_t tolerance, size_t chunk, const float *likelihoods)
{
    const sn_denominator_pass *pass = &objective->denominator;
    const int32_t frame_count = (int32_t)pass->frame_count, *starts = supervision->first_frames;
    const uint32_t unit_count = supervision->unit_count;
    unit_window windows[SN_CHUNK_FRAMES + 1];
    trellis_cell cells[MAX_CELLS];
    double total = -INFINITY, arc_log_prob = 0;
    for (int32_t i = 0, cell_count = 0; i < (int32_t)unit_count; i++) {
        const sn_unit *unit = &pass->graph->units.items[supervision->units[i]];
        const int32_t end = i + 1 < (int32_t)unit_count ? starts[i + 1] + tolerance : frame_count;
        windows[i] = (unit_window){.first_frame = SN_MAX(starts[i] - tolerance, 0),
                                   .end_frame = SN_MIN(end, frame_count),
                                   .first_cell = cell_count};
        if (i > 0)
            arc_log_prob += sn_unit_graph_score_arc(pass->graph, supervision->units[i - 1],
                                                    supervision->units[i]);
        for (int32_t t = windows[i].first_frame; t < windows[i].end_frame; t++) {
            const float *row =
                likelihoods + ((size_t)t * SN_SHARD_CHUNKS + chunk) * pass->state_stride;
            trellis_cell *cell = &cells[cell_count++];
            cell->entry_score = logf(row[unit->entry_state]);
            cell->loop_score = logf(row[unit->loop_state]);
            cell->entering =
                cell->entry_score
                + (i > 0 ? get_forward(cells, &windows[i - 1], t - 1, starts[i - 1] < tolerance)
                   : t == 0 && starts[0] + tolerance >= 0 ? 0
                                                          : -INFINITY);
            cell->looping =
                cell->loop_score + get_forward(cells, &windows[i], t - 1, starts[i] < tolerance);
            cell->forward = add_logs(cell->entering, cell->looping);
            if (t == frame_count - 1)
                total = add_logs(total, cell->forward);
        }
    }
    assert(total > -INFINITY); /* the alignment itself is a path */
    for (uint32_t i = unit_count; i-- > 0;) {
        const sn_unit *unit = &pass->graph->units.items[supervision->units[i]];
        for (int32_t t = windows[i].end_frame; t-- > windows[i].first_frame;) {
            trellis_cell *cell = find_cell(cells, &windows[i], t);
            const trellis_cell *same = find_cell(cells, &windows[i], t + 1);
            const trellis_cell *next =
                i + 1 < unit_count ? find_cell(cells, &windows[i + 1], t + 1) : nullptr;
            cell->backward = t == frame_count - 1
                                 ? 0
                                 : add_logs(same ? same->backward + same->loop_score : -INFINITY,
                                            next ? next->backward + next->entry_score : -INFINITY);
            for (int is_loop = 0; is_loop < 2; is_loop++) {
                const double log_posterior =
                    (is_loop ? cell->looping : cell->entering) + cell->backward - total;
                if (log_posterior > -16)
                    objective->numerator[objective->numerator_count++] = (sn_numerator_posterior){
                        .row = (uint32_t)((size_t)t * SN_SHARD_CHUNKS + chunk),
                        .state = is_loop ? unit->loop_state : unit->entry_state,
                        .posterior = expf((float)log_posterior)};
            }
        }
    }
    return total + arc_log_prob;
}

static double run_denominator(sn_objective *objective, const float *restrict likelihoods)
{
    const sn_denominator_pass *pass = &objective->denominator;
    const size_t stride = pass->state_stride;
    float *restrict by_chunk = (float *)objective->likelihoods;
    for (size_t t = 0; t < pass->frame_count; t++)
        for (size_t state = 0; state < stride; state++)
            for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++)
                by_chunk[(t * stride + state) * SN_SHARD_CHUNKS + chunk] =
                    likelihoods[(t * SN_SHARD_CHUNKS + chunk) * stride + state];
    return sn_get_training_kernels()->run_denominator(pass);
}

sn_objective_values sn_objective_evaluate(sn_objective *objective,
                                          const sn_objective_config *config,
                                          const sn_supervision supervisions[SN_SHARD_CHUNKS],
                                          float *outputs)
{
    assert(config->tolerance <= SN_MAX_TOLERANCE);
    const sn_training_kernels *kernels = sn_get_training_kernels();
    const sn_denominator_pass *pass = &objective->denominator;
    const size_t stride = pass->state_stride, row_count = pass->frame_count * SN_SHARD_CHUNKS;
    const float *priors = pass->graph->state_priors.items;
    float inverse_totals[SN_CHUNK_FRAMES * SN_SHARD_CHUNKS];
    sn_objective_values values = {};
    for (size_t row = 0; row < row_count; row++) {
        /* The row's maximum cancels in both objectives. The kernel's floor would hide NaN scores.
         */
        if (!isfinite(kernels->exponentiate(outputs + row * stride, (uint32_t)stride)))
            return (sn_objective_values){.mmi = NAN, .cross_entropy = NAN};
        inverse_totals[row] =
            1 / kernels->compute_dot_product(outputs + row * stride, priors, stride);
    }
    objective->numerator_count = 0;
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++)
        values.mmi +=
            run_numerator(objective, &supervisions[chunk], config->tolerance, chunk, outputs);
    values.mmi = config->mmi_weight > 0 ? values.mmi - run_denominator(objective, outputs) : 0;
    const sn_numerator_posterior *const end = objective->numerator + objective->numerator_count;
    for (const sn_numerator_posterior *target = objective->numerator; target < end; target++)
        values.cross_entropy += target->posterior
                                * logf(outputs[target->row * stride + target->state]
                                       * priors[target->state] * inverse_totals[target->row]);
    for (size_t row = 0; row < row_count; row++) {
        float *restrict gradient = outputs + row * stride;
        const float *restrict posteriors =
            (const float *)(pass->posteriors + row / SN_SHARD_CHUNKS * stride)
            + row % SN_SHARD_CHUNKS;
        const float softmax_scale = -config->cross_entropy_weight * inverse_totals[row];
        for (size_t state = 0; state < stride; state++)
            gradient[state] = gradient[state] * priors[state] * softmax_scale
                              - config->mmi_weight * posteriors[state * SN_SHARD_CHUNKS];
    }
    for (const sn_numerator_posterior *target = objective->numerator; target < end; target++)
        outputs[target->row * stride + target->state] +=
            (config->mmi_weight + config->cross_entropy_weight) * target->posterior;
    return values;
}
