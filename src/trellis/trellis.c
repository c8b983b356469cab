/* Converts a graph to banded or dense form, selects the kernel, and runs the pass. */
#include "trellis/trellis.h"

#include "trellis/pass.h"

#include <string.h>

struct sn_trellis {
    sn_simd_level simd_level;
    sn_row_store row_store;
    sn_floats floats, dense;
    sn_indices indices;
    SN_ARRAY(sn_off_diagonal_arc) off_diagonal_arcs;
};

sn_trellis *sn_trellis_open(size_t memory_limit, senone_error *error)
{
    sn_trellis *trellis = calloc(1, sizeof *trellis);
    if (!trellis) {
        (void)sn_fail_memory(error);
        return nullptr;
    }
    trellis->simd_level = sn_simd_get_best_level();
    trellis->row_store.memory_limit = memory_limit;
    return trellis;
}

void sn_trellis_close(sn_trellis *trellis)
{
    if (!trellis)
        return;
    SN_FREE_ARRAYS(&trellis->row_store.rows, &trellis->row_store.values, &trellis->floats,
                   &trellis->dense, &trellis->indices, &trellis->off_diagonal_arcs);
    free(trellis);
}

static bool reserve_buffers(sn_trellis *trellis, sn_trellis_pass *pass)
{
    const size_t state_count = pass->graph->state_count,
                 arc_count = pass->graph->first_arc[state_count];
    float **state_buffers[] = {&pass->band.self_loop_log_probs,
                               &pass->band.forward_log_probs,
                               &pass->predicted,
                               &pass->emitted,
                               &pass->posterior_buffer,
                               &pass->posteriors.values};
    const size_t buffer_size =
        SN_ROUND_UP(state_count, SN_TRELLIS_ROW_PADDING) + SN_TRELLIS_ROW_PADDING;
    if (!SN_RESERVE(trellis->floats, SN_COUNT(state_buffers) * buffer_size + arc_count)
        || !SN_RESERVE(trellis->indices, 3 * state_count + 1)
        || !SN_RESERVE(trellis->off_diagonal_arcs, arc_count + 1))
        return false;
    /* Padding lanes are ignored, but subnormal values in them would be slow. */
    memset(trellis->floats.items, 0, SN_COUNT(state_buffers) * buffer_size * sizeof(float));
    for (size_t i = 0; i < SN_COUNT(state_buffers); i++)
        *state_buffers[i] = trellis->floats.items + i * buffer_size;
    pass->arc_weights = trellis->floats.items + SN_COUNT(state_buffers) * buffer_size;
    pass->band.min_reachable_state = trellis->indices.items;
    pass->band.max_reachable_state = pass->band.min_reachable_state + state_count;
    pass->band.first_off_diagonal_arc = pass->band.max_reachable_state + state_count;
    pass->band.off_diagonal_arcs = trellis->off_diagonal_arcs.items;
    return true;
}

static void build_banded_graph(const sn_banded_graph *band, const sn_hmm_graph *graph)
{
    const uint32_t state_count = graph->state_count;
    uint32_t off_diagonal_count = 0;
    for (uint32_t state = 0; state < state_count; state++) {
        band->self_loop_log_probs[state] = band->forward_log_probs[state] = -INFINITY;
        band->min_reachable_state[state] = band->max_reachable_state[state] = state;
    }
    for (uint32_t state = 0; state < state_count; state++) {
        band->first_off_diagonal_arc[state] = off_diagonal_count;
        for (uint32_t arc = graph->first_arc[state]; arc < graph->first_arc[state + 1]; arc++) {
            const uint32_t source = graph->source[arc];
            assert(source < state_count);
            if (source == state && band->self_loop_log_probs[state] == -INFINITY)
                band->self_loop_log_probs[state] = graph->log_prob[arc];
            else if (source + 1 == state && band->forward_log_probs[state] == -INFINITY)
                band->forward_log_probs[state] = graph->log_prob[arc];
            else
                band->off_diagonal_arcs[off_diagonal_count++] = (sn_off_diagonal_arc){
                    .source = source, .target = state, .log_prob = graph->log_prob[arc]};
            band->min_reachable_state[source] = SN_MIN(band->min_reachable_state[source], state);
            band->max_reachable_state[source] = SN_MAX(band->max_reachable_state[source], state);
        }
    }
    band->first_off_diagonal_arc[state_count] = off_diagonal_count;
    for (uint32_t up = 1, down = state_count - 1; up < state_count; up++, down--) {
        band->max_reachable_state[up] =
            SN_MAX(band->max_reachable_state[up], band->max_reachable_state[up - 1]);
        band->min_reachable_state[down - 1] =
            SN_MIN(band->min_reachable_state[down - 1], band->min_reachable_state[down]);
    }
}

/* The dense kernel is faster once off-diagonal arcs, which the banded kernel processes one at a
 * time, fill 1/32 of the matrix. It does not support pruning. */
static bool is_dense(const sn_trellis_pass *pass)
{
    const uint64_t state_count = pass->graph->state_count,
                   off_diagonal_count = pass->band.first_off_diagonal_arc[state_count];
    return pass->beam == INFINITY && !pass->get_state_limit && 2 * off_diagonal_count >= state_count
           && 32 * off_diagonal_count >= state_count * state_count;
}

static bool reserve_dense(sn_trellis *trellis, sn_dense_graph *dense, const sn_hmm_graph *graph)
{
    const size_t state_count = graph->state_count,
                 stride = SN_ROUND_UP(state_count, SN_TRELLIS_ROW_PADDING);
    const size_t matrix_size = stride * stride, block_size = SN_DENSE_BLOCK_FRAMES * stride;
    const size_t arc_count = (size_t)graph->first_arc[state_count] + SN_TRELLIS_ROW_PADDING;
    if (!SN_RESERVE(trellis->dense, SN_TRELLIS_ROW_PADDING + 2 * matrix_size + 4 * block_size
                                        + SN_DENSE_BLOCK_FRAMES + arc_count))
        return false;
    const size_t misalignment =
        (uintptr_t)trellis->dense.items / sizeof(float) % SN_TRELLIS_ROW_PADDING;
    dense->stride = stride;
    dense->matrix = trellis->dense.items + SN_TRELLIS_ROW_PADDING - misalignment;
    dense->transposed = dense->matrix + matrix_size;
    dense->log_emissions = dense->transposed + matrix_size;
    dense->emissions = dense->log_emissions + block_size;
    dense->forward = dense->emissions + block_size;
    dense->ratios = dense->forward + block_size;
    dense->max_log_emissions = dense->ratios + block_size;
    dense->probabilities = dense->max_log_emissions + SN_DENSE_BLOCK_FRAMES;
    return true;
}

/* Selects the narrowest vectors that hold all states, since wide shuffles are slow. */
static const sn_trellis_kernel *select_dense_kernel(const sn_trellis *trellis, uint32_t state_count)
{
    const sn_simd_level max_useful_level = state_count <= 4   ? SN_SIMD_BASELINE
                                           : state_count <= 8 ? SN_SIMD_AVX2
                                                              : SN_SIMD_AVX512;
    const sn_simd_level simd_level = SN_MIN(max_useful_level, trellis->simd_level);
    return SN_SIMD_SELECT(sn_dense_kernel, simd_level);
}

static bool run_pass(sn_trellis *trellis, sn_trellis_pass *pass, bool use_sum, double *score,
                     senone_error *error)
{
    *score = -INFINITY;
    if (!(pass->beam >= 0))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "beam is %.0f; expected at least 0",
                       (double)pass->beam);
    if (pass->emitter->frame_count == 0 || pass->graph->state_count == 0)
        return true;
    if (!reserve_buffers(trellis, pass))
        return sn_fail_memory(error);
    build_banded_graph(&pass->band, pass->graph);
    if (!is_dense(pass))
        SN_SIMD_SELECT(sn_banded_kernel, trellis->simd_level)->prepare(pass, use_sum);
    else if (reserve_dense(trellis, &pass->dense, pass->graph))
        select_dense_kernel(trellis, pass->graph->state_count)->prepare(pass, use_sum);
    else
        return sn_fail_memory(error);
    if (!sn_trellis_pass_run(pass, &trellis->row_store, !use_sum || pass->sink))
        return sn_fail_memory(error);
    *score = pass->score;
    return true;
}

bool sn_viterbi(sn_trellis *trellis, const sn_hmm_graph *graph, const sn_emitter *emitter,
                float beam, uint32_t *path, double *score, senone_error *error)
{
    return sn_viterbi_with_state_limit(trellis, graph, emitter, nullptr, beam, path, score, error);
}

bool sn_viterbi_with_state_limit(sn_trellis *trellis, const sn_hmm_graph *graph,
                                 const sn_emitter *emitter,
                                 sn_state_limit_callback *get_state_limit, float beam,
                                 uint32_t *path, double *score, senone_error *error)
{
    sn_trellis_pass pass = {
        .graph = graph, .emitter = emitter, .get_state_limit = get_state_limit, .beam = beam};
    pass.path = path;
    return run_pass(trellis, &pass, false, score, error);
}

bool sn_forward_backward(sn_trellis *trellis, const sn_hmm_graph *graph, const sn_emitter *emitter,
                         float beam, const sn_posterior_sink *sink, double *log_likelihood,
                         senone_error *error)
{
    sn_trellis_pass pass = {.graph = graph, .emitter = emitter, .beam = beam, .sink = sink};
    return run_pass(trellis, &pass, true, log_likelihood, error);
}
