/* The training objectives of a network: frame cross-entropy, and lattice-free MMI (Povey et al.,
 * 2016). The outputs are pseudo log likelihoods for both, so cross-entropy adds the log priors. */
#ifndef SN_TRAINING_NEURAL_OBJECTIVE_H
#define SN_TRAINING_NEURAL_OBJECTIVE_H

#include "training/neural/training_kernels.h"

enum { SN_CHUNK_FRAMES = 96, SN_MAX_TOLERANCE = 2 }; /* output frames */

/* The aligned units of one chunk. Their first frames rise strictly, and only the first unit may
 * start before frame 0. */
typedef struct {
    uint32_t unit_count;
    uint32_t units[SN_CHUNK_FRAMES + 1];
    int32_t first_frames[SN_CHUNK_FRAMES + 1];
} sn_supervision;

typedef struct {
    float mmi_weight, cross_entropy_weight;
    int32_t tolerance; /* frames by which the numerator may move a boundary of the alignment */
} sn_objective_config;

/* Log probabilities, summed over the frames. */
typedef struct {
    double mmi, cross_entropy;
} sn_objective_values;

typedef struct {
    uint32_t row, state;
    float posterior;
} sn_numerator_posterior;

/* Working memory for one thread. */
typedef struct {
    sn_denominator_pass denominator;
    sn_chunk_vector *likelihoods;
    sn_numerator_posterior *numerator;
    size_t numerator_count;
} sn_objective;

/* Allocates `objective` from `arena` for chunks of `frame_count` frames, at most SN_CHUNK_FRAMES,
 * whose rows have `state_stride` outputs. Returns false when memory runs out. */
[[nodiscard]] bool sn_objective_init(sn_objective *objective, const sn_unit_graph *graph,
                                     size_t frame_count, size_t state_stride, sn_arena *arena);
/* Replaces a shard's `outputs` by the gradient of the weighted objectives, which are to be
 * maximized, and returns their values. The targets of cross-entropy are the numerator's posteriors,
 * which are treated as constants. */
sn_objective_values sn_objective_evaluate(sn_objective *objective,
                                          const sn_objective_config *config,
                                          const sn_supervision supervisions[SN_SHARD_CHUNKS],
                                          float *outputs);

#endif
