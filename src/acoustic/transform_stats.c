/* Accumulation of the sufficient statistics for fMLLR and MLLT. */
#include "acoustic/transform.h"

#include <string.h>

constexpr uint32_t FLUSH_FRAMES = 2048; /* frames summed in single precision between flushes */

static size_t get_product_count(uint32_t dim)
{
    return (size_t)(dim + 1) * (dim + 2) / 2;
}

static size_t get_product_stride(uint32_t dim)
{
    return SN_ROUND_UP(get_product_count(dim), SN_ROW_ALIGNMENT);
}

void sn_transform_accumulator_reset(sn_transform_accumulator *accumulator, uint32_t dim,
                                    const sn_acoustic_kernel_table *kernels)
{
    assert(dim <= SN_MAX_FEATURES);
    memset(&accumulator->stats, 0, sizeof accumulator->stats);
    memset(accumulator->linear, 0, sizeof accumulator->linear);
    memset(accumulator->quadratic, 0, dim * get_product_stride(dim) * sizeof(float));
    accumulator->dim = dim;
    accumulator->pending_frame_count = accumulator->unflushed_frame_count = 0;
    accumulator->kernels = kernels;
}

static void accumulate_pending_frames(sn_transform_accumulator *accumulator)
{
    const uint32_t dim = accumulator->dim;
    const sn_acoustic_kernel_table *kernels = accumulator->kernels;
    for (uint32_t t = 0; t < accumulator->pending_frame_count; t++)
        kernels->compute_outer_product(accumulator->frames[t], dim + 1,
                                       accumulator->products + t * get_product_stride(dim));
    kernels->matrix->multiply_add(
        (sn_matrix_view){(const float *)accumulator->precisions, 1, SN_FEATURE_STRIDE},
        accumulator->products, accumulator->quadratic, dim, accumulator->pending_frame_count,
        get_product_count(dim));
    kernels->matrix->multiply_add(
        (sn_matrix_view){(const float *)accumulator->targets, 1, SN_FEATURE_STRIDE},
        (const float *)accumulator->frames, (float *)accumulator->linear, dim,
        accumulator->pending_frame_count, dim + 1);
    accumulator->unflushed_frame_count += accumulator->pending_frame_count;
    accumulator->pending_frame_count = 0;
}

void sn_transform_accumulator_flush(sn_transform_accumulator *accumulator)
{
    accumulate_pending_frames(accumulator);
    const size_t dim = accumulator->dim, stride = get_product_stride(accumulator->dim);
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j <= dim; j++)
            accumulator->stats.linear[i][j] += accumulator->linear[i][j];
        for (size_t j = 0; j < get_product_count(accumulator->dim); j++)
            accumulator->stats.quadratic[i][j] += accumulator->quadratic[i * stride + j];
    }
    memset(accumulator->linear, 0, sizeof accumulator->linear);
    memset(accumulator->quadratic, 0, dim * stride * sizeof(float));
    accumulator->unflushed_frame_count = 0;
}

void sn_transform_accumulator_drain(sn_transform_accumulator *accumulator,
                                    sn_transform_sufficient_stats *total)
{
    sn_transform_accumulator_flush(accumulator);
    total->occupancy += accumulator->stats.occupancy;
    for (size_t i = 0; i < accumulator->dim; i++) {
        for (size_t j = 0; j <= accumulator->dim; j++)
            total->linear[i][j] += accumulator->stats.linear[i][j];
        for (size_t j = 0; j < get_product_count(accumulator->dim); j++)
            total->quadratic[i][j] += accumulator->stats.quadratic[i][j];
    }
    sn_transform_accumulator_reset(accumulator, accumulator->dim, accumulator->kernels);
}

static void commit_frame(sn_transform_accumulator *accumulator, float weight)
{
    float *frame = accumulator->frames[accumulator->pending_frame_count];
    memset(frame + accumulator->dim, 0, (SN_FEATURE_STRIDE - accumulator->dim) * sizeof *frame);
    frame[accumulator->dim] = 1;
    accumulator->stats.occupancy += weight;
    if (++accumulator->pending_frame_count < SN_TRANSFORM_BATCH_FRAMES)
        return;
    accumulate_pending_frames(accumulator);
    if (accumulator->unflushed_frame_count >= FLUSH_FRAMES)
        sn_transform_accumulator_flush(accumulator);
}

void sn_transform_accumulate_fmllr(sn_transform_accumulator *accumulator, const float *frame,
                                   const sn_gmm_set *gmm_set, uint32_t mixture,
                                   const sn_gmm_posteriors *gmm_posteriors, float weight)
{
    const size_t dim = accumulator->dim;
    float natural_parameters[2 * SN_FEATURE_STRIDE] = {};
    sn_gmm_add_weighted_parameters(gmm_set, gmm_posteriors, weight, natural_parameters);
    const float *mixture_mean = gmm_set->mixture_means + mixture * dim;
    float *precision = accumulator->precisions[accumulator->pending_frame_count],
          *target = accumulator->targets[accumulator->pending_frame_count];
    for (size_t d = 0; d < dim; d++) {
        precision[d] = -2 * natural_parameters[dim + d];
        target[d] = natural_parameters[d] + precision[d] * mixture_mean[d];
    }
    memcpy(accumulator->frames[accumulator->pending_frame_count], frame, dim * sizeof *frame);
    commit_frame(accumulator, weight);
}

void sn_transform_accumulate_mllt(sn_transform_accumulator *accumulator, const float *frame,
                                  const sn_gmm_set *gmm_set,
                                  const sn_gmm_posteriors *gmm_posteriors)
{
    size_t best_component = 0; /* one component has nearly all of a frame's posterior */
    for (size_t i = 1; i < gmm_posteriors->component_count; i++)
        best_component = gmm_posteriors->posteriors[i] > gmm_posteriors->posteriors[best_component]
                             ? i
                             : best_component;
    const size_t dim = accumulator->dim,
                 offset = (gmm_posteriors->first_component + best_component) * dim;
    for (size_t d = 0; d < dim; d++) {
        accumulator->frames[accumulator->pending_frame_count][d] =
            frame[d] - gmm_set->means[offset + d];
        accumulator->precisions[accumulator->pending_frame_count][d] =
            1 / gmm_set->variances[offset + d];
        accumulator->targets[accumulator->pending_frame_count][d] = 0;
    }
    commit_frame(accumulator, 1);
}
