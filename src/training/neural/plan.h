/* The size of a network and the length of its training, from the amount of speech and a time limit.
 * Time is estimated from the arithmetic, never measured, so a run is reproducible. */
#ifndef SN_TRAINING_NEURAL_PLAN_H
#define SN_TRAINING_NEURAL_PLAN_H

#include "acoustic/neural/network.h"

typedef struct {
    sn_network_shape shape; /* its state count is an upper bound until the trees are built */
    uint32_t shard_count;   /* in one batch, over all processes */
    uint32_t step_count;
    uint32_t cross_entropy_steps; /* the first steps, before the sequence objective */
    uint32_t checkpoint_interval; /* in steps */
    float learning_rate_scale;
} sn_neural_plan;

/* Returns the plan for `hours` of speech over `phone_count` phones. `time_limit` is in minutes on
 * two cores for the whole run, the GMM included, or 0 for the default. */
sn_neural_plan sn_plan_training(double hours, uint32_t phone_count, double time_limit);
/* Returns the plan for fine-tuning a trained network of `shape` on `hours` of speech. */
sn_neural_plan sn_plan_fine_tuning(const sn_network_shape *shape, double hours);
/* Returns the estimated CPU seconds of all the steps of `plan`. */
double sn_plan_estimate_seconds(const sn_neural_plan *plan);
/* Returns the estimated CPU seconds of training the GMM on `hours` of speech. */
double sn_plan_estimate_gmm_seconds(double hours);

#endif
