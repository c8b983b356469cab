/* The inputs and outputs of the trellis algorithms: an HMM graph, an emitter and a sink. */
#ifndef SN_TRELLIS_HMM_GRAPH_H
#define SN_TRELLIS_HMM_GRAPH_H

#include <stddef.h>
#include <stdint.h>

/* An HMM in which every state emits. Scores are natural logs, -INFINITY for zero probability. */
typedef struct {
    uint32_t state_count;
    const uint32_t *first_arc;    /* by state, plus a sentinel entry: its incoming arcs */
    const uint32_t *source;       /* by arc, including self-loops; ascending within a state */
    const float *log_prob;        /* by arc */
    const float *initial, *final; /* by state */
    const uint32_t *output;       /* by state: the id that is passed to the emitter */
} sn_hmm_graph;

/* An emitter may write, and a sink may read, `count` floats rounded up to a multiple of this. */
enum { SN_EMITTER_PADDING = 16 };

typedef struct {
    /* Writes the `log_likelihoods` of `outputs`, a slice of the graph's, at `frame`. Frames are
     * requested mostly in ascending order; a repeated request must give the same scores. */
    void (*score)(void *context, size_t frame, const uint32_t *outputs, size_t count,
                  float *log_likelihoods);
    void *context;
    size_t frame_count;
} sn_emitter;

/* Returns the exclusive upper bound on the active states at `frame`, given the lowest reachable
 * state `min_state`. It receives the emitter's context, and must be deterministic. */
typedef uint32_t sn_state_limit_callback(void *context, size_t frame, uint32_t min_state);

/* With a state limit, the beam for states beyond the best one is divided by this. */
enum { SN_BEAM_AHEAD_DIVISOR = 4 };

typedef struct {
    /* Called once per frame, in reverse order, with the posteriors of `count` states from
     * `first_state`; all others are zero. Never called if no path survives. */
    void (*accept_frame)(void *context, size_t frame, uint32_t first_state, const float *posteriors,
                         size_t count);
    void *context;
    double *arc_counts; /* by arc: expected counts are added here, unless it is nullptr */
} sn_posterior_sink;

#endif
