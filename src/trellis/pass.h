/* Internal state of one Viterbi or forward-backward run.
 *
 * A pass computes rows of scores forward, then visits the rows in reverse order. The backward pass
 * needs no emissions and no backpointers: a row and the arcs determine the predecessor of the next
 * frame's state, or the sources of its posterior. */
#ifndef SN_TRELLIS_PASS_H
#define SN_TRELLIS_PASS_H

#include "base/memory.h"
#include "base/simd.h"
#include "trellis/hmm_graph.h"

#include <math.h>

/* Floats that the kernels may read or write past the end of any array. */
enum { SN_TRELLIS_ROW_PADDING = SN_EMITTER_PADDING };

/* Log scores of `value_count` states from `first_state`, relative to the frame's best. On a dense
 * graph a row is instead a block of frames with all states, and `value_count` is its total size. */
typedef struct {
    float *values;
    uint32_t first_state, value_count;
} sn_trellis_row;

typedef struct {
    uint32_t source, target;
    float log_prob;
} sn_off_diagonal_arc;

/* A graph in banded form: two vectorized diagonals, and a list of the remaining arcs. */
typedef struct {
    float *self_loop_log_probs;             /* by state */
    float *forward_log_probs;               /* by state: the arc from state - 1 */
    sn_off_diagonal_arc *off_diagonal_arcs; /* sorted by target */
    uint32_t *first_off_diagonal_arc;       /* by target, plus a sentinel entry */
    uint32_t *min_reachable_state; /* by state: lowest target of this state or any later one */
    uint32_t *max_reachable_state; /* by state: highest target of this state or any earlier one */
} sn_banded_graph;

enum { SN_DENSE_BLOCK_FRAMES = 64 };

/* A graph as a transition matrix, and scratch for a block of frames. Rows are `stride` apart. */
typedef struct {
    size_t stride;
    float *matrix, *transposed; /* [source][target] and [target][source], with `stride` rows */
    float *probabilities;       /* by arc */
    float *log_emissions, *max_log_emissions; /* [frame][state] and [frame] */
    float *emissions;                         /* linear, relative to each frame's maximum */
    float *forward, *ratios; /* backward pass; a ratio is the next frame's posterior / prior */
} sn_dense_graph;

typedef struct sn_trellis_pass sn_trellis_pass;

typedef struct {
    /* Computes row `index` in `values`, and adds its normalizer to `pass->score`. Returns an empty
     * row if no state is active. `previous` is empty for the first row. */
    sn_trellis_row (*forward_step)(sn_trellis_pass *pass, size_t index, sn_trellis_row previous,
                                   float *values);
    /* Applies the final scores and outputs the last row's path or posteriors. Returns the amount to
     * add to `pass->score`. */
    double (*finalize)(sn_trellis_pass *pass, const sn_trellis_row *row);
    /* Outputs the path or posteriors of row `index`, given those of the following row. */
    void (*backward_step)(sn_trellis_pass *pass, size_t index, const sn_trellis_row *row);
    size_t frames_per_row;
} sn_trellis_operations;

struct sn_trellis_pass {
    const sn_hmm_graph *graph;
    const sn_emitter *emitter;
    sn_state_limit_callback *get_state_limit; /* may be nullptr */
    float beam;
    sn_trellis_operations operations;
    sn_banded_graph band;
    sn_dense_graph dense;
    float *predicted, *emitted; /* scratch, by state */
    double score;

    uint32_t *path;
    const sn_posterior_sink *sink;
    sn_trellis_row posteriors; /* linear, of the frame most recently output */
    float *posterior_buffer;   /* scratch for the posteriors of the frame before that */
    float *arc_weights;        /* scratch, by arc into one state */
};

typedef struct {
    /* Sets `pass->operations`, for forward-backward if `use_sum` and otherwise for Viterbi. */
    void (*prepare)(sn_trellis_pass *pass, bool use_sum);
} sn_trellis_kernel;
SN_SIMD_DECLARE(const sn_trellis_kernel, sn_banded_kernel);
SN_SIMD_DECLARE(const sn_trellis_kernel, sn_dense_kernel);

/* The finalize and backward_step operations for rows of one frame of log scores. */
double sn_viterbi_finalize(sn_trellis_pass *pass, const sn_trellis_row *row);
void sn_viterbi_backward_step(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row);
double sn_posteriors_finalize(sn_trellis_pass *pass, const sn_trellis_row *row);
void sn_posteriors_backward_step(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row);
/* Returns the log of the total probability of reaching `state` from `row`. */
float sn_compute_log_prediction(const sn_trellis_pass *pass, const sn_trellis_row *row,
                                uint32_t state);
/* Distributes the `posterior` of `state` over its sources in `pass->posterior_buffer`, in
 * proportion to their terms in that total, and adds to the sink's arc counts. */
void sn_propagate_posterior(sn_trellis_pass *pass, const sn_trellis_row *row, uint32_t state,
                            float posterior);

typedef struct {
    size_t index, offset;
    uint32_t first_state, value_count;
} sn_stored_row;

/* A stack of rows. Zero-initialize before use. */
typedef struct {
    SN_ARRAY(sn_stored_row) rows;
    sn_floats values;
    size_t memory_limit;
} sn_row_store;

/* Runs the forward pass and, if `run_backward`, the backward pass, with checkpoints in `row_store`.
 * Returns false if allocation fails. */
[[nodiscard]] bool sn_trellis_pass_run(sn_trellis_pass *pass, sn_row_store *row_store,
                                       bool run_backward);

/* Returns the log score of `state`, or -INFINITY if it is outside `row`. */
static inline float sn_trellis_row_get_score(const sn_trellis_row *row, uint32_t state)
{
    return state - row->first_state < row->value_count ? row->values[state - row->first_state]
                                                       : -INFINITY;
}

#endif
