/* Parameter updates: orthogonalized momentum (Muon; Jordan et al., 2024) for the hidden weights,
 * and Adam for the output layer and the biases. */
#ifndef SN_TRAINING_NEURAL_OPTIMIZER_H
#define SN_TRAINING_NEURAL_OPTIMIZER_H

#include "acoustic/neural/network.h"
#include "training/neural/sgemm.h"

/* The arrays are ordered as for sn_network_quantize. */
typedef struct {
    const sn_network_layout *layout;
    const sn_blas *blas;
    size_t parameter_count;
    float *parameters, *momentum, *second_moments;
    float *scratch; /* by worker */
    uint32_t thread_count;
} sn_optimizer;

/* Allocates `optimizer` from `arena`, with random initial parameters. `layout` and `blas` must
 * outlive it. Returns false when memory runs out. */
[[nodiscard]] bool sn_optimizer_init(sn_optimizer *optimizer, const sn_network_layout *layout,
                                     const sn_blas *blas, uint32_t thread_count, sn_arena *arena);
/* Takes step number `step`, from 0, up the sum of `gradient_count` consecutive gradients.
 * `rate_scale` multiplies the learning rates. The result does not depend on the thread count. */
[[nodiscard]] bool sn_optimizer_update(sn_optimizer *optimizer, const float *gradients,
                                       size_t gradient_count, uint32_t step, float rate_scale,
                                       senone_error *error);

#endif
