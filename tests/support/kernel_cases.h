/* Runs each acoustic and look-ahead kernel on random input, and compares it with a scalar
 * double-precision reference. Shared by the tests and the benchmark. */
#ifndef TEST_KERNEL_CASES_H
#define TEST_KERNEL_CASES_H

#include "decoder/acoustic_lookahead.h"
#include "gaussians.h"

#include <string.h>

enum { PRODUCT_DEPTH = 117 };

constexpr int32_t PHONE_SWITCH_COST = 14 * SN_COST_SCALE;

typedef struct {
    uint32_t dim, phone_count, state_count,
        max_component_count; /* `state_count` is at least SN_HMM_STATES * `phone_count` */
} kernel_workload_size;

typedef struct {
    kernel_workload_size size;
    const sn_acoustic_kernel_table *acoustic;
    const sn_acoustic_lookahead_kernels *lookahead;
    sn_gmm_set gmm_set;
    sn_gmm_scorer scorer;
    sn_acoustic_lookahead_layout layout;
    sn_frame_block block;
    sn_gmm_posteriors gmm_posteriors;
    sn_matrix_view left;
    const float *noise, *frames;
    float *output;
    int16_t *costs, *next_costs, *rows, next_best_cost, best_cost;
    sn_arena arena;
} kernel_workload;

/* Returns the column of a look-ahead row that holds the minimum cost of `tree`. */
static inline size_t get_tree_column(const kernel_workload *workload, uint32_t tree)
{
    return workload->size.state_count + tree % SN_HMM_STATES * workload->size.phone_count
           + tree / SN_HMM_STATES;
}

static inline void fill_lookahead_input(kernel_workload *workload, sn_random *random,
                                        uint32_t *first_state)
{
    const uint32_t tree_count = workload->size.phone_count * SN_HMM_STATES,
                   state_count = workload->size.state_count;
    for (uint32_t s = tree_count; s < state_count;
         s++) { /* non-uniform, so that trees end in every lane */
        const double point = sn_random_uniform(random);
        first_state[1 + (uint32_t)(point * point * tree_count)]++;
    }
    for (uint32_t tree = 0; tree < tree_count; tree++)
        first_state[tree + 1] += first_state[tree] + 1;
    for (size_t i = 0; i < (size_t)workload->layout.stride * SN_BLOCK_FRAMES; i++)
        workload->costs[i] =
            (int16_t)((int32_t)sn_random_below(random, 2 * SN_MAX_FRAME_COST) - SN_MAX_FRAME_COST);
    workload->next_best_cost = INT16_MAX;
    for (uint32_t tree = 0; tree < tree_count; tree++) {
        int16_t min_cost = INT16_MAX;
        for (uint32_t s = first_state[tree]; s < first_state[tree + 1]; s++) {
            workload->next_costs[s] = (int16_t)sn_random_below(random, 3 * SN_MAX_FRAME_COST);
            min_cost = SN_MIN(min_cost, workload->next_costs[s]);
        }
        workload->next_costs[get_tree_column(workload, tree)] = min_cost;
        workload->next_best_cost = SN_MIN(workload->next_best_cost, min_cost);
    }
}

static inline void workload_init(kernel_workload *workload, kernel_workload_size size,
                                 sn_simd_level simd_level)
{
    sn_random random = {size.state_count};
    const uint32_t tree_count = size.phone_count * SN_HMM_STATES;
    const uint32_t stride =
        SN_ROUND_UP(size.state_count + tree_count + SN_LOOKAHEAD_PADDING, SN_LOOKAHEAD_PADDING);
    const size_t float_count = (size_t)(size.state_count + SN_FEATURE_STRIDE) * PRODUCT_DEPTH;
    *workload =
        (kernel_workload){.size = size,
                          .acoustic = SN_SIMD_SELECT(sn_acoustic_kernels, simd_level),
                          .lookahead = SN_SIMD_SELECT(sn_acoustic_lookahead_kernels, simd_level),
                          .gmm_set = create_random_gmm_set(&random, size.dim, size.state_count,
                                                           size.max_component_count, 0.5)};
    workload->gmm_set.kernels = workload->acoustic;
    uint32_t *first_state = SN_NEW(&workload->arena, uint32_t, tree_count + 1);
    float *noise = SN_NEW(&workload->arena, float, float_count);
    float *frames = SN_NEW(&workload->arena, float, (size_t)SN_BLOCK_FRAMES *SN_FEATURE_STRIDE);
    workload->output = SN_NEW(&workload->arena, float, float_count);
    workload->costs = SN_NEW(&workload->arena, int16_t, (size_t)stride *SN_BLOCK_FRAMES);
    workload->rows = SN_NEW(&workload->arena, int16_t, (size_t)stride *SN_BLOCK_FRAMES);
    workload->next_costs = SN_NEW(&workload->arena, int16_t, stride);
    if (workload->arena.failed
        || !sn_gmm_scorer_quantize(&workload->scorer, &workload->gmm_set, nullptr, nullptr))
        abort();
    for (size_t i = 0; i < float_count; i++)
        noise[i] = (float)sn_random_normal(&random);
    for (uint32_t t = 0; t < SN_BLOCK_FRAMES; t++)
        sample_frame(&random, &workload->gmm_set, t % size.state_count,
                     frames + t * SN_FEATURE_STRIDE);
    workload->noise = noise;
    workload->frames = frames;
    workload->left = size.dim % 2 ? (sn_matrix_view){noise, 1, size.state_count} /* transposed */
                                  : (sn_matrix_view){noise, 13, 1}; /* overlapping rows */
    sn_gmm_scorer_quantize_frames(&workload->scorer, frames, SN_BLOCK_FRAMES, &workload->block);
    workload->layout = (sn_acoustic_lookahead_layout){.first_state = first_state,
                                                      .phone_switch_cost = PHONE_SWITCH_COST,
                                                      .phone_count = size.phone_count,
                                                      .state_count = size.state_count,
                                                      .stride = stride};
    fill_lookahead_input(workload, &random, first_state);
}

static inline void workload_free(kernel_workload *workload)
{
    sn_gmm_set_free(&workload->gmm_set);
    sn_gmm_scorer_free(&workload->scorer);
    sn_arena_free(&workload->arena);
}

/* Returns the larger of `error` and |actual - expected|; INFINITY if `actual` is NaN. */
static inline double update_max_error(double error, double actual, double expected)
{
    return isnan(actual) ? INFINITY : fmax(error, fabs(actual - expected));
}

static inline size_t run_multiply_add(kernel_workload *workload)
{
    workload->acoustic->matrix->multiply_add(workload->left, workload->noise, workload->output,
                                             workload->size.state_count, PRODUCT_DEPTH,
                                             workload->size.dim);
    return workload->size.state_count;
}

static inline double check_multiply_add(kernel_workload *workload)
{
    const size_t stride = SN_ROUND_UP(workload->size.dim, SN_ROW_ALIGNMENT);
    memcpy(workload->output, workload->noise,
           workload->size.state_count * stride * sizeof *workload->output);
    run_multiply_add(workload);
    double error = 0;
    for (size_t row = 0; row < workload->size.state_count; row++) {
        for (size_t column = 0; column < workload->size.dim; column++) {
            double sum = workload->noise[row * stride + column];
            for (size_t k = 0; k < PRODUCT_DEPTH; k++)
                sum +=
                    (double)workload->left
                        .values[row * workload->left.row_stride + k * workload->left.column_stride]
                    * workload->noise[k * stride + column];
            error = update_max_error(error, workload->output[row * stride + column], sum);
        }
    }
    return error;
}

static inline size_t run_posteriors(kernel_workload *workload)
{
    for (uint32_t m = 0; m < workload->gmm_set.mixture_count; m++)
        sn_gmm_compute_posteriors(&workload->gmm_set, m, workload->frames,
                                  &workload->gmm_posteriors);
    return sn_gmm_set_get_component_count(&workload->gmm_set);
}

static inline double check_posteriors(kernel_workload *workload)
{
    double error = 0;
    for (uint32_t m = 0; m < workload->gmm_set.mixture_count; m++) {
        const double total = compute_mixture_log_density(&workload->gmm_set, m, workload->frames);
        error = update_max_error(error,
                                 sn_gmm_compute_posteriors(&workload->gmm_set, m, workload->frames,
                                                           &workload->gmm_posteriors),
                                 total);
        for (uint32_t k = workload->gmm_set.first_component[m];
             k < workload->gmm_set.first_component[m + 1]; k++)
            error = update_max_error(
                error,
                workload->gmm_posteriors.posteriors[k - workload->gmm_set.first_component[m]],
                exp(compute_component_log_density(&workload->gmm_set, k, workload->frames)
                    - total));
    }
    return error;
}

static inline size_t run_dot(kernel_workload *workload)
{
    for (size_t row = 0; row < workload->size.state_count; row++)
        workload->output[row] = workload->acoustic->compute_dot_product(
            workload->noise + row * workload->gmm_set.stride, workload->frames,
            workload->gmm_set.stride);
    return workload->size.state_count;
}

static inline double check_dot(kernel_workload *workload)
{
    double error = 0;
    for (size_t row = run_dot(workload); row-- > 0;) {
        double sum = 0;
        for (size_t i = 0; i < workload->gmm_set.stride; i++)
            sum +=
                (double)workload->noise[row * workload->gmm_set.stride + i] * workload->frames[i];
        error = update_max_error(error, workload->output[row], sum);
    }
    return error;
}

static inline size_t run_add_row(kernel_workload *workload)
{
    for (size_t row = 0; row < workload->size.state_count; row++)
        workload->acoustic->add_row(workload->output + row * workload->gmm_set.stride,
                                    workload->frames, workload->noise[row],
                                    workload->gmm_set.stride);
    return workload->size.state_count;
}

static inline double check_add_row(kernel_workload *workload)
{
    const size_t stride = workload->gmm_set.stride;
    memcpy(workload->output, workload->noise,
           workload->size.state_count * stride * sizeof *workload->output);
    double error = 0;
    for (size_t i = run_add_row(workload) * stride; i-- > 0;)
        error = update_max_error(error, workload->output[i],
                                 workload->noise[i]
                                     + (double)workload->noise[i / stride]
                                           * workload->frames[i % stride]);
    return error;
}

static inline size_t run_outer_product(kernel_workload *workload)
{
    workload->acoustic->compute_outer_product(workload->noise, workload->size.dim + 1,
                                              workload->output);
    return 1;
}

static inline double check_outer_product(kernel_workload *workload)
{
    run_outer_product(workload);
    double error = 0;
    for (size_t i = 0, index = 0; i <= workload->size.dim; i++)
        for (size_t j = 0; j <= i; j++)
            error = update_max_error(error, workload->output[index++],
                                     (double)workload->noise[i] * workload->noise[j]);
    return error;
}

static inline size_t run_quantize_frames(kernel_workload *workload)
{
    sn_gmm_scorer_quantize_frames(&workload->scorer, workload->frames, SN_BLOCK_FRAMES,
                                  &workload->block);
    return SN_BLOCK_FRAMES;
}

static inline double check_quantize_frames(kernel_workload *workload)
{
    const sn_feature_normalization *normalization = workload->scorer.normalization;
    double error = 0;
    for (size_t t = run_quantize_frames(workload); t-- > 0;) {
        for (size_t d = 0; d < workload->size.dim; d++) {
            const uint32_t lane = workload->block.lanes[d * SN_BLOCK_FRAMES + t];
            const double x =
                ((double)workload->frames[t * SN_FEATURE_STRIDE + d] - normalization->mean[d])
                * normalization->scale[d];
            error = update_max_error(error, (int16_t)lane, x * SN_LINEAR_SCALE);
            error = update_max_error(error, (int16_t)(lane >> 16), x * x * SN_SQUARE_SCALE);
        }
    }
    return error;
}

static inline size_t run_score_block(kernel_workload *workload)
{
    sn_gmm_scorer_score_block(&workload->scorer, &workload->block, 0, workload->size.state_count,
                              workload->rows);
    return (size_t)sn_gmm_set_get_component_count(&workload->gmm_set) * SN_BLOCK_FRAMES;
}

/* Compares with the dequantized Gaussians. Each log-add is approximate, so the error, in nats, is
 * divided by 1 + log2(component count). */
static inline double check_score_block(kernel_workload *workload)
{
    sn_gmm_set dequantized;
    if (!sn_gmm_scorer_dequantize(&workload->scorer, &dequantized, nullptr))
        abort();
    run_score_block(workload);
    double error = 0;
    for (uint32_t m = 0; m < workload->size.state_count; m++) {
        const double levels =
            1 + log2(dequantized.first_component[m + 1] - dequantized.first_component[m]);
        for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
            error = update_max_error(
                error, -(double)workload->rows[m * SN_BLOCK_FRAMES + t] / SN_COST_SCALE / levels,
                compute_mixture_log_density(&dequantized, m,
                                            workload->frames + t * SN_FEATURE_STRIDE)
                    / levels);
    }
    sn_gmm_set_free(&dequantized);
    return error;
}

static inline size_t run_transpose(kernel_workload *workload)
{
    workload->lookahead->transpose_block(workload->costs, workload->size.state_count,
                                         workload->rows, workload->layout.stride);
    return (size_t)workload->size.state_count * SN_BLOCK_FRAMES;
}

static inline double check_transpose(kernel_workload *workload)
{
    double error = 0;
    run_transpose(workload);
    for (size_t s = 0; s < workload->size.state_count; s++)
        for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
            error = update_max_error(error, workload->rows[t * workload->layout.stride + s],
                                     workload->costs[s * SN_BLOCK_FRAMES + t]);
    return error;
}

static inline size_t run_backward_step(kernel_workload *workload)
{
    workload->best_cost =
        workload->lookahead->backward_step(&workload->layout, workload->costs, workload->next_costs,
                                           workload->next_best_cost, workload->rows);
    return workload->size.state_count;
}

/* Returns the minimum next-frame look-ahead cost over the trees that may follow `tree`. */
static inline double find_best_successor_cost(const kernel_workload *workload, uint32_t tree)
{
    const bool is_last_state = tree % SN_HMM_STATES == SN_HMM_STATES - 1;
    double best_cost = INFINITY;
    for (uint32_t next = 0; next < workload->size.phone_count * SN_HMM_STATES; next++)
        if (is_last_state ? next % SN_HMM_STATES == 0 : next == tree + 1)
            for (uint32_t s = workload->layout.first_state[next];
                 s < workload->layout.first_state[next + 1]; s++)
                best_cost = fmin(best_cost, workload->next_costs[s]);
    return best_cost + (is_last_state ? PHONE_SWITCH_COST : 0);
}

static inline double check_backward_step(kernel_workload *workload)
{
    run_backward_step(workload);
    double error = 0, best_cost = INFINITY;
    for (uint32_t tree = 0; tree < workload->size.phone_count * SN_HMM_STATES; tree++) {
        const double successor_cost = find_best_successor_cost(workload, tree);
        double min_cost = INFINITY;
        for (uint32_t s = workload->layout.first_state[tree];
             s < workload->layout.first_state[tree + 1]; s++) {
            const double future_cost =
                fmin(fmin(workload->next_costs[s], successor_cost) - workload->next_best_cost,
                     SN_MAX_FRAME_COST);
            const double lookahead_cost =
                workload->costs[s] + SN_MAX_FRAME_COST
                + ceil(future_cost * (1 - exp2(-SN_LOOKAHEAD_DECAY_SHIFT)));
            error = update_max_error(error, workload->rows[s], lookahead_cost);
            min_cost = fmin(min_cost, lookahead_cost);
        }
        error = update_max_error(error, workload->rows[get_tree_column(workload, tree)], min_cost);
        best_cost = fmin(best_cost, min_cost);
    }
    return update_max_error(error, workload->best_cost, best_cost);
}

static const struct {
    const char *name, *unit;
    size_t (*run)(kernel_workload *);   /* returns the number of units processed */
    double (*check)(kernel_workload *); /* returns the largest error */
    double tolerance;
} kernel_cases[] = {
    {"multiply_add", "row", run_multiply_add, check_multiply_add, 2e-4},
    {"posteriors", "Gaussian", run_posteriors, check_posteriors, 1e-4},
    {"dot", "row", run_dot, check_dot, 2e-5},
    {"add_row", "row", run_add_row, check_add_row, 2e-6},
    {"outer_product", "frame", run_outer_product, check_outer_product, 2e-6},
    {"quantize_frames", "frame", run_quantize_frames, check_quantize_frames, 0.505},
    {"score_block", "Gaussian and frame", run_score_block, check_score_block, 1.0 / SN_COST_SCALE},
    {"transpose", "state and frame", run_transpose, check_transpose, 0},
    {"backward_step", "state", run_backward_step, check_backward_step, 0},
};

#endif
