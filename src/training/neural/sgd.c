#include "training/neural/sgd.h"

#include "base/parallel.h"
#include "base/random.h"

enum { SHARD_ROWS = SN_CHUNK_FRAMES * SN_SHARD_CHUNKS, REDUCTION_VALUES = 1 << 18 };

static constexpr float cross_entropy_regularization = 0.15f;
/* Each hidden unit is scaled, for a whole chunk, by a factor within this of 1. */
static constexpr double max_dropout_range = 0.5;

static size_t get_state_stride(const sn_network_layout *layout)
{
    return layout->layers[layout->layer_count - 1].output_dim;
}

static uint32_t get_thread_limit(const sn_sgd *sgd, uint64_t memory_limit)
{
    const sn_network_shape *shape = &sgd->layout.shape;
    const uint64_t shared_bytes =
        ((uint64_t)150 << 20) + (sgd->shard_count + 4) * sgd->layout.weight_count * sizeof(float);
    const uint64_t row_floats =
        (uint64_t)(shape->block_count + 2) * 2 * (shape->hidden_dim + shape->bottleneck_dim)
        + 3 * get_state_stride(&sgd->layout) + sgd->sampler->graph->units.count;
    const uint64_t available_bytes = memory_limit - SN_MIN(memory_limit, shared_bytes);
    return (uint32_t)SN_CLAMP(available_bytes / (row_floats * SHARD_ROWS * sizeof(float)), 1,
                              sgd->shard_count);
}

bool sn_sgd_init(sn_sgd *sgd, const sn_neural_plan *plan, const sn_sampler *sampler,
                 uint32_t max_thread_count, uint64_t memory_limit, senone_error *error)
{
    const uint32_t rank_count = SN_MAX(sampler->training_set->communicator.size, 1);
    *sgd = (sn_sgd){.plan = *plan,
                    .layout = sn_network_compute_layout(&plan->shape),
                    .sampler = sampler,
                    .shard_count = (plan->shard_count + rank_count - 1) / rank_count};
    sgd->thread_count = SN_MIN(max_thread_count, get_thread_limit(sgd, memory_limit));
    sgd->workers = SN_NEW(&sgd->arena, sn_sgd_worker, sgd->thread_count);
    sgd->shard_values = SN_NEW(&sgd->arena, sn_objective_values, sgd->shard_count);
    if (rank_count > 1)
        sgd->reduction_buffer = SN_NEW(&sgd->arena, double, REDUCTION_VALUES);
    bool ok =
        sn_optimizer_init(&sgd->optimizer, &sgd->layout, &sgd->blas, sgd->thread_count, &sgd->arena)
        && (sgd->gradients =
                SN_NEW(&sgd->arena, float, sgd->shard_count * sgd->optimizer.parameter_count));
    for (uint32_t w = 0; ok && w < sgd->thread_count; w++)
        ok = sn_activations_init(&sgd->workers[w].activations, &sgd->layout, &sgd->blas,
                                 SN_CHUNK_FRAMES, &sgd->arena)
             && sn_objective_init(&sgd->workers[w].objective, sampler->graph, SN_CHUNK_FRAMES,
                                  get_state_stride(&sgd->layout), &sgd->arena);
    return (ok || sn_fail_memory(error)) && sn_blas_open(&sgd->blas, sgd->thread_count, error);
}

void sn_sgd_free(sn_sgd *sgd)
{
    for (uint32_t w = 0; sgd->workers && w < sgd->thread_count; w++)
        SN_FREE_ARRAYS(&sgd->workers[w].cepstra);
    sn_arena_free(&sgd->arena);
}

static double get_completed_fraction(const sn_sgd *sgd)
{
    return (sgd->step + 0.5) / sgd->plan.step_count;
}

/* Dropout is strongest halfway through, as in Kaldi's recipes. */
static void sample_dropout(const sn_sgd *sgd, uint64_t shard_index, sn_activations *activations)
{
    const sn_network_shape *shape = &sgd->layout.shape;
    const double range = max_dropout_range * (1 - fabs(2 * get_completed_fraction(sgd) - 1));
    sn_random random = {.state = ~(shard_index << 16)};
    for (size_t i = 0; i < (size_t)(shape->block_count + 1) * SN_SHARD_CHUNKS * shape->hidden_dim;
         i++)
        activations->dropout_scales[i] = (float)(1 + range * (2 * sn_random_uniform(&random) - 1));
}

static bool compute_shard_gradient(void *context, size_t shard, uint32_t worker_index,
                                   senone_error *error)
{
    const sn_sgd *sgd = context;
    sn_sgd_worker *worker = &sgd->workers[worker_index];
    float *gradient = sgd->gradients + shard * sgd->optimizer.parameter_count;
    if (sgd->sampler->ring.count == 0) { /* a process without speech */
        memset(gradient, 0, sgd->optimizer.parameter_count * sizeof *gradient);
        sgd->shard_values[shard] = (sn_objective_values){};
        return true;
    }
    const uint64_t shard_index = (uint64_t)sgd->step * sgd->shard_count + shard;
    sn_supervision supervisions[SN_SHARD_CHUNKS];
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++)
        if (!sn_sampler_make_chunk(sgd->sampler, shard_index * SN_SHARD_CHUNKS + chunk,
                                   &worker->cepstra,
                                   worker->activations.inputs + chunk * SN_NETWORK_INPUT_DIM,
                                   &supervisions[chunk], error))
            return false;
    const sn_objective_config config =
        sgd->step < sgd->plan.cross_entropy_steps
            ? (sn_objective_config){.cross_entropy_weight = 1}
            : (sn_objective_config){.mmi_weight = 1,
                                    .cross_entropy_weight = cross_entropy_regularization,
                                    .tolerance = SN_MAX_TOLERANCE};
    sample_dropout(sgd, shard_index, &worker->activations);
    sn_propagate_forward(&worker->activations, sgd->optimizer.parameters);
    sgd->shard_values[shard] = sn_objective_evaluate(&worker->objective, &config, supervisions,
                                                     worker->activations.outputs);
    sn_propagate_backward(&worker->activations, sgd->optimizer.parameters, gradient);
    return true;
}

/* Leaves the sum over all shards of all processes in the first gradient. */
static bool all_reduce_gradients(const sn_sgd *sgd, senone_error *error)
{
    const size_t parameter_count = sgd->optimizer.parameter_count;
    double *sums = sgd->reduction_buffer;
    for (size_t first = 0; first < parameter_count; first += REDUCTION_VALUES) {
        const size_t value_count = SN_MIN(parameter_count - first, (size_t)REDUCTION_VALUES);
        memset(sums, 0, value_count * sizeof *sums);
        for (size_t shard = 0; shard < sgd->shard_count; shard++)
            for (size_t i = 0; i < value_count; i++)
                sums[i] += sgd->gradients[shard * parameter_count + first + i];
        if (!sn_communicator_all_reduce(&sgd->sampler->training_set->communicator, sums,
                                        value_count, error))
            return false;
        for (size_t i = 0; i < value_count; i++)
            sgd->gradients[first + i] = (float)sums[i];
    }
    return true;
}

bool sn_sgd_take_step(sn_sgd *sgd, sn_objective_values *values, senone_error *error)
{
    if (!sn_parallel_for(sgd->shard_count, sgd->thread_count, compute_shard_gradient, sgd, error))
        return false;
    double sums[3] = {0, 0, sgd->sampler->ring.count ? (double)sgd->shard_count * SHARD_ROWS : 0};
    for (size_t shard = 0; shard < sgd->shard_count; shard++) {
        sums[0] += sgd->shard_values[shard].mmi;
        sums[1] += sgd->shard_values[shard].cross_entropy;
    }
    if (!SN_COMMUNICATOR_ALL_REDUCE(&sgd->sampler->training_set->communicator, sums, error)
        || (sgd->reduction_buffer && !all_reduce_gradients(sgd, error)))
        return false;
    *values = (sn_objective_values){.mmi = sums[0] / sums[2], .cross_entropy = sums[1] / sums[2]};
    if (!isfinite(values->mmi + values->cross_entropy))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the network's objective is not finite at step %u; train without --neural",
                       sgd->step);
    /* A short warm-up, then a linear decay to zero. */
    const double rate_scale = sgd->plan.learning_rate_scale * fmin((sgd->step + 1) / 20.0, 1)
                              * (1 - get_completed_fraction(sgd));
    return sn_optimizer_update(&sgd->optimizer, sgd->gradients,
                               sgd->reduction_buffer ? 1 : sgd->shard_count, sgd->step++,
                               (float)rate_scale, error);
}
