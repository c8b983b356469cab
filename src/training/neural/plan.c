#include "training/neural/plan.h"

#include "acoustic/tying.h"
#include "training/neural/objective.h"

#include <math.h>

enum { REFERENCE_CORES = 2, MIN_STEPS = 20, MIN_HIDDEN_DIM = 128, CHECKPOINT_SECONDS = 40 };

/* The cost model of an AVX2 core: its rate of multiply-adds in the forward and backward passes, and
 * the work on each frame that does not follow the network's size. */
static constexpr double multiply_add_rate = 40e9;
static constexpr double fixed_frame_seconds = 18e-6;
static constexpr double frames_per_hour = 3600 * 100.0 / SN_SUBSAMPLING;

static sn_network_shape choose_shape(uint32_t hidden_dim, uint32_t state_count)
{
    return (sn_network_shape){.hidden_dim = hidden_dim,
                              .bottleneck_dim = SN_ROUND_UP(hidden_dim / 4, SN_OUTPUT_GROUP),
                              .embedding_dim = SN_ROUND_UP(hidden_dim / 3, SN_OUTPUT_GROUP),
                              .block_count = 9,
                              .state_count = state_count,
                              .left_dilation = {1, 1, 1, 2, 2, 2, 3, 3, 3},
                              .right_dilation = {1, 1, 1, 1, 1, 1, 2, 1, 2}};
}

static double count_batch_frames(const sn_neural_plan *plan)
{
    return (double)plan->shard_count * SN_SHARD_CHUNKS * SN_CHUNK_FRAMES;
}

static double estimate_step_seconds(const sn_neural_plan *plan)
{
    const double weight_count = (double)sn_network_compute_layout(&plan->shape).weight_count;
    return count_batch_frames(plan) * (3 * weight_count / multiply_add_rate + fixed_frame_seconds);
}

double sn_plan_estimate_seconds(const sn_neural_plan *plan)
{
    return plan->step_count * estimate_step_seconds(plan);
}

double sn_plan_estimate_gmm_seconds(double hours)
{
    return 34 * hours;
}

static void set_step_count(sn_neural_plan *plan, double step_count)
{
    plan->step_count = (uint32_t)SN_CLAMP(step_count, MIN_STEPS, 1e7);
    plan->checkpoint_interval =
        1
        + SN_MIN((uint32_t)(CHECKPOINT_SECONDS / estimate_step_seconds(plan)),
                 plan->step_count / 4);
}

sn_neural_plan sn_plan_training(double hours, uint32_t phone_count, double time_limit)
{
    const double size = hours / 5, frame_count = hours * frames_per_hour;
    const uint32_t state_count =
        phone_count * SN_HMM_STATES + (uint32_t)fmin(1100 * sqrt(size), 5000);
    uint32_t hidden_dim = 64 * (uint32_t)SN_CLAMP(lround(6 * pow(size, 0.22)), 2, 12);
    sn_neural_plan plan = {.shape = choose_shape(hidden_dim, state_count),
                           .shard_count = hours < 1.5  ? 2
                                          : hours < 20 ? 4
                                                       : 8,
                           .learning_rate_scale = 1};
    const double epoch_steps = frame_count / count_batch_frames(&plan);
    const double default_epochs = fmin(26 * pow(size, -0.35), 60);
    double step_count = default_epochs * epoch_steps;
    if (time_limit > 0) {
        /* In a short time, a narrower network that sees the speech more often does better. */
        const double seconds =
            60 * time_limit * REFERENCE_CORES - sn_plan_estimate_gmm_seconds(hours);
        while (hidden_dim > MIN_HIDDEN_DIM
               && seconds < 0.4 * step_count * estimate_step_seconds(&plan))
            plan.shape = choose_shape(hidden_dim -= 64, state_count);
        step_count = fmin(seconds / estimate_step_seconds(&plan), 4 * step_count);
    }
    set_step_count(&plan, step_count);
    plan.cross_entropy_steps = plan.step_count / 10;
    return plan;
}

sn_neural_plan sn_plan_fine_tuning(const sn_network_shape *shape, double hours)
{
    sn_neural_plan plan = {.shape = *shape, .shard_count = 2, .learning_rate_scale = 0.12f};
    set_step_count(&plan, 5 * hours * frames_per_hour / count_batch_frames(&plan));
    /* A denominator graph of a little speech would hold few sentences but the transcripts. */
    plan.cross_entropy_steps = hours < 1 ? plan.step_count : 0;
    return plan;
}
