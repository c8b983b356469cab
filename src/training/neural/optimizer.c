#include "training/neural/optimizer.h"

#include "base/parallel.h"
#include "base/random.h"
#include "training/neural/training_kernels.h"

#include <string.h>

enum { NEWTON_SCHULZ_STEPS = 4, ADAM_TASKS = 4, SCRATCH_MATRICES = 4 };

static constexpr float muon_rate = 0.02f;
static constexpr float muon_momentum = 0.92f;
static constexpr float weight_decay = 0.06f;
static constexpr float adam_rate = 0.002f;
static constexpr float adam_momentum = 0.9f;
static constexpr float adam_second_momentum = 0.99f;

/* Returns the number of floats in one scratch matrix. */
static size_t get_scratch_size(const sn_network_layout *layout)
{
    const sn_network_shape *shape = &layout->shape;
    return (size_t)shape->hidden_dim
           * SN_MAX(SN_MAX(shape->bottleneck_dim, shape->embedding_dim), SN_NETWORK_INPUT_DIM / 3u);
}

bool sn_optimizer_init(sn_optimizer *optimizer, const sn_network_layout *layout,
                       const sn_blas *blas, uint32_t thread_count, sn_arena *arena)
{
    const size_t parameter_count = layout->weight_count + layout->output_count;
    *optimizer = (sn_optimizer){
        .layout = layout,
        .blas = blas,
        .parameter_count = parameter_count,
        .parameters = SN_NEW(arena, float, parameter_count),
        .momentum = SN_NEW(arena, float, parameter_count),
        .second_moments = SN_NEW(arena, float, parameter_count),
        .scratch = SN_NEW(arena, float, get_scratch_size(layout) * SCRATCH_MATRICES * thread_count),
        .thread_count = thread_count};
    sn_random random = {};
    for (uint32_t i = 0; !arena->failed && i + 1 < layout->layer_count; i++) {
        const sn_layer *layer = &layout->layers[i];
        for (size_t w = layer->first_weight; w < layer[1].first_weight; w++)
            optimizer->parameters[w] = (float)(sn_random_normal(&random) / sqrt(layer->input_dim));
    }
    return !arena->failed;
}

typedef struct {
    sn_optimizer *optimizer;
    const float *gradients;
    size_t gradient_count;
    uint32_t step;
    float rate_scale;
} update_job;

static void sum_gradients(const update_job *job, size_t first, size_t value_count,
                          float *restrict sums)
{
    memcpy(sums, job->gradients + first, value_count * sizeof *sums);
    for (size_t g = 1; g < job->gradient_count; g++) {
        const float *restrict gradient =
            job->gradients + g * job->optimizer->parameter_count + first;
        for (size_t i = 0; i < value_count; i++)
            sums[i] += gradient[i];
    }
}

/* Brings the singular values of `matrix` close to 1 with a quintic Newton-Schulz iteration, and
 * returns the result, which is either `matrix` or one of the three matrices at `scratch`. */
static float *orthogonalize(const sn_optimizer *optimizer, float *matrix, size_t row_count,
                            size_t column_count, float *scratch)
{
    const sn_blas *blas = optimizer->blas;
    const size_t size = row_count * column_count, rank = SN_MIN(row_count, column_count);
    const size_t scratch_size = get_scratch_size(optimizer->layout);
    float *result = scratch, *gram = result + scratch_size, *polynomial = gram + scratch_size;
    const float scale =
        1 / (sqrtf(sn_get_training_kernels()->compute_dot_product(matrix, matrix, size)) + 1e-12f);
    for (size_t i = 0; i < size; i++)
        matrix[i] *= scale;
    for (int step = 0; step < NEWTON_SCHULZ_STEPS; step++) {
        const sn_operand plain = sn_as_matrix(matrix, column_count);
        const sn_operand transposed = sn_as_transpose(matrix, column_count);
        const sn_operand factor = sn_as_matrix(polynomial, rank);
        const bool is_wide = rank == row_count;
        sn_blas_multiply(blas, is_wide ? plain : transposed, is_wide ? transposed : plain, rank,
                         rank, SN_MAX(row_count, column_count), 0, gram);
        sn_blas_multiply(blas, sn_as_matrix(gram, rank), sn_as_matrix(gram, rank), rank, rank, rank,
                         0, polynomial);
        for (size_t i = 0; i < rank * rank; i++)
            polynomial[i] = 2.0315f * polynomial[i] - 4.775f * gram[i];
        for (size_t i = 0; i < rank; i++)
            polynomial[i * rank + i] += 3.4445f;
        sn_blas_multiply(blas, is_wide ? factor : plain, is_wide ? plain : factor, row_count,
                         column_count, rank, 0, result);
        float *const previous = matrix;
        matrix = result;
        result = previous;
    }
    return matrix;
}

/* Updates the submatrix that starts at parameter `first`, whose rows are `stride` apart. */
static void update_by_muon(const update_job *job, size_t first, size_t row_count,
                           size_t column_count, size_t stride, float *scratch)
{
    sn_optimizer *optimizer = job->optimizer;
    for (size_t row = 0; row < row_count; row++) {
        float *restrict direction = scratch + row * column_count;
        float *restrict momentum = optimizer->momentum + first + row * stride;
        sum_gradients(job, first + row * stride, column_count, direction);
        for (size_t i = 0; i < column_count; i++) {
            momentum[i] = muon_momentum * momentum[i] + direction[i];
            direction[i] += muon_momentum * momentum[i];
        }
    }
    const float *direction = orthogonalize(optimizer, scratch, row_count, column_count,
                                           scratch + get_scratch_size(optimizer->layout));
    const float rate = muon_rate * job->rate_scale, retained = 1 - rate * weight_decay;
    const float step = rate * sqrtf(fmaxf(1, (float)row_count / (float)column_count));
    for (size_t row = 0; row < row_count; row++) {
        float *restrict weights = optimizer->parameters + first + row * stride;
        for (size_t i = 0; i < column_count; i++)
            weights[i] = retained * weights[i] + step * direction[row * column_count + i];
    }
}

static void update_by_adam(const update_job *job, size_t first, size_t end)
{
    sn_optimizer *optimizer = job->optimizer;
    const float step_count = (float)job->step + 1;
    const float rate = adam_rate * job->rate_scale
                       * sqrtf(1 - powf(adam_second_momentum, step_count))
                       / (1 - powf(adam_momentum, step_count));
    const float retained = 1 - rate * weight_decay;
    float gradient[1024];
    for (; first < end; first += SN_COUNT(gradient)) {
        const size_t value_count = SN_MIN(end - first, SN_COUNT(gradient));
        float *restrict momentum = optimizer->momentum + first;
        float *restrict second_moments = optimizer->second_moments + first;
        float *restrict parameters = optimizer->parameters + first;
        sum_gradients(job, first, value_count, gradient);
        for (size_t i = 0; i < value_count; i++) {
            momentum[i] += (1 - adam_momentum) * (gradient[i] - momentum[i]);
            second_moments[i] += (1 - adam_second_momentum)
                                 * (gradient[i] * gradient[i] + 1e-8f - second_moments[i]);
            parameters[i] =
                retained * parameters[i] + rate * momentum[i] / sqrtf(second_moments[i]);
        }
    }
}

/* Each tap of a convolution is orthogonalized on its own, which costs half as much. */
static bool run_update_task(void *context, size_t index, uint32_t worker_index, senone_error *)
{
    const update_job *job = context;
    const sn_network_layout *layout = job->optimizer->layout;
    const size_t last_index = layout->layer_count - 1;
    const sn_layer *layer = &layout->layers[SN_MIN(index, last_index)];
    if (index >= last_index) {
        const size_t value_count = job->optimizer->parameter_count - layer->first_weight;
        update_by_adam(job, layer->first_weight + value_count * (index - last_index) / ADAM_TASKS,
                       layer->first_weight + value_count * (index - last_index + 1) / ADAM_TASKS);
        return true;
    }
    float *scratch =
        job->optimizer->scratch + get_scratch_size(layout) * SCRATCH_MATRICES * worker_index;
    const size_t tap_count = index == 0 ? 3 : index + 1 == last_index ? 1 : 2;
    const bool are_taps_rows = index % 2 == 1;
    const size_t row_count = layer->output_dim / (are_taps_rows ? tap_count : 1);
    const size_t column_count = layer->input_dim / (are_taps_rows ? 1 : tap_count);
    for (size_t tap = 0; tap < tap_count; tap++)
        update_by_muon(job,
                       layer->first_weight + tap * column_count * (are_taps_rows ? row_count : 1),
                       row_count, column_count, layer->input_dim, scratch);
    return true;
}

bool sn_optimizer_update(sn_optimizer *optimizer, const float *gradients, size_t gradient_count,
                         uint32_t step, float rate_scale, senone_error *error)
{
    update_job job = {.optimizer = optimizer,
                      .gradients = gradients,
                      .gradient_count = gradient_count,
                      .step = step,
                      .rate_scale = rate_scale};
    return sn_parallel_for(optimizer->layout->layer_count - 1 + ADAM_TASKS, optimizer->thread_count,
                           run_update_task, &job, error);
}
