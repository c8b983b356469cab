/* Minibatch training of a network. A batch is a fixed number of shards whose gradients are summed
 * in order, so the thread count does not change the result. */
#ifndef SN_TRAINING_NEURAL_SGD_H
#define SN_TRAINING_NEURAL_SGD_H

#include "training/neural/backpropagation.h"
#include "training/neural/optimizer.h"
#include "training/neural/plan.h"
#include "training/neural/sampler.h"

typedef struct {
    sn_activations activations;
    sn_objective objective;
    sn_floats cepstra;
} sn_sgd_worker;

/* Zero-initialize before use. Contains pointers to itself, so it must not be moved. */
typedef struct {
    sn_neural_plan plan;
    sn_network_layout layout;
    sn_blas blas;
    sn_optimizer optimizer;
    const sn_sampler *sampler;
    uint32_t step;                      /* completed steps */
    uint32_t shard_count, thread_count; /* of this process */
    sn_sgd_worker *workers;
    float *gradients; /* by shard */
    sn_objective_values *shard_values;
    double *reduction_buffer; /* null for a single process */
    sn_arena arena;
} sn_sgd;

/* Prepares `plan` with random parameters, on as many of `max_thread_count` threads as fit in
 * `memory_limit` bytes. `sampler` must outlive `sgd`. Call sn_sgd_free even on failure. */
[[nodiscard]] bool sn_sgd_init(sn_sgd *sgd, const sn_neural_plan *plan, const sn_sampler *sampler,
                               uint32_t max_thread_count, uint64_t memory_limit,
                               senone_error *error);
/* Takes the next step, on every process together, and sets `values` to its objectives per frame. */
[[nodiscard]] bool sn_sgd_take_step(sn_sgd *sgd, sn_objective_values *values, senone_error *error);
/* Releases everything that `sgd` owns. */
void sn_sgd_free(sn_sgd *sgd);

#endif
