/* Maximum-likelihood affine feature transforms: fMLLR for a speaker, and MLLT for a model. */
#ifndef SN_ACOUSTIC_TRANSFORM_H
#define SN_ACOUSTIC_TRANSFORM_H

#include "acoustic/gmm/gmm_set.h"
#include "frontend/projection.h"

enum {
    SN_TRANSFORM_BATCH_FRAMES = 64,
    SN_MAX_PRODUCTS = SN_ROUND_UP(SN_FEATURE_STRIDE * (SN_FEATURE_STRIDE + 1) / 2, SN_ROW_ALIGNMENT)
};

/* With the features extended by a 1, the log likelihood of a transform W is, up to a constant,
 *     occupancy * log|det W| + sum over rows i of (W[i] . linear[i] - W[i] quadratic[i] W[i] / 2).
 */
typedef struct {
    double occupancy;
    double linear[SN_MAX_FEATURES][SN_FEATURE_STRIDE];
    double quadratic[SN_MAX_FEATURES][SN_MAX_PRODUCTS]; /* packed lower triangles */
} sn_transform_sufficient_stats;

/* Accumulates batches of frames in floats, and flushes them to `stats`. Too large for the stack. */
typedef struct {
    sn_transform_sufficient_stats stats; /* complete after a flush */
    uint32_t dim, pending_frame_count, unflushed_frame_count;
    const sn_acoustic_kernel_table *kernels;
    float frames[SN_TRANSFORM_BATCH_FRAMES][SN_FEATURE_STRIDE];
    float targets[SN_TRANSFORM_BATCH_FRAMES][SN_FEATURE_STRIDE];
    float precisions[SN_TRANSFORM_BATCH_FRAMES][SN_FEATURE_STRIDE];
    float products[SN_TRANSFORM_BATCH_FRAMES * SN_MAX_PRODUCTS + SN_ROW_ALIGNMENT];
    float linear[SN_MAX_FEATURES][SN_FEATURE_STRIDE];
    float quadratic[SN_MAX_FEATURES * SN_MAX_PRODUCTS];
} sn_transform_accumulator;

/* Clears `accumulator` for features of dimension `dim`. Call before first use. */
void sn_transform_accumulator_reset(sn_transform_accumulator *accumulator, uint32_t dim,
                                    const sn_acoustic_kernel_table *kernels);
/* Accumulates fMLLR statistics of the untransformed `frame`, scaled by `weight`. `gmm_posteriors`
 * are those of `mixture`, and may have been computed from the transformed frame. */
void sn_transform_accumulate_fmllr(sn_transform_accumulator *accumulator, const float *frame,
                                   const sn_gmm_set *gmm_set, uint32_t mixture,
                                   const sn_gmm_posteriors *gmm_posteriors, float weight);
/* Accumulates MLLT statistics of `frame` minus the mean of its most probable component, since MLLT
 * transforms the means along with the features. */
void sn_transform_accumulate_mllt(sn_transform_accumulator *accumulator, const float *frame,
                                  const sn_gmm_set *gmm_set,
                                  const sn_gmm_posteriors *gmm_posteriors);
/* Adds all buffered frames to `accumulator->stats`. */
void sn_transform_accumulator_flush(sn_transform_accumulator *accumulator);
/* Flushes `accumulator`, adds its statistics to `total`, and resets it. */
void sn_transform_accumulator_drain(sn_transform_accumulator *accumulator,
                                    sn_transform_sufficient_stats *total);

/* Returns the log likelihood of `transform`, and writes its `gradient` unless that is nullptr. */
double sn_transform_compute_objective(const sn_transform_sufficient_stats *stats, uint32_t dim,
                                      const sn_affine *transform, sn_affine *gradient);
/* Runs `iteration_count` row-by-row updates of `transform`, with a prior of `prior_count` frames on
 * its initial value. Leaves it unchanged if the statistics are singular or the result is out of
 * bounds. Returns false only if allocation fails. */
[[nodiscard]] bool sn_transform_optimize_rows(const sn_transform_sufficient_stats *stats,
                                              uint32_t dim, double prior_count,
                                              uint32_t iteration_count, sn_affine *transform,
                                              senone_error *error);

/* Basis fMLLR: the principal directions of variation between speakers' transforms, for adapting on
 * a few seconds of speech. They are scaled so that one frame has unit curvature along each. */
typedef struct {
    uint32_t matrix_count;
    const float *basis_matrices; /* [matrix_count][dim][dim + 1], each padded to SN_ROW_ALIGNMENT */
    const float *prior_counts;   /* by matrix: weight, in frames, of a zero-mean prior */
} sn_fmllr_basis;

enum { SN_MAX_BASIS_MATRICES = 512 };

/* Returns the distance, in floats, between consecutive basis matrices. */
static inline size_t sn_fmllr_basis_get_stride(uint32_t dim)
{
    return SN_ROUND_UP((size_t)dim * (dim + 1), SN_ROW_ALIGNMENT);
}

/* Estimates a speaker's fMLLR `transform` from a flushed `accumulator`: within `basis` for few
 * frames, then as a full matrix with a decaying prior. Returns false only if allocation fails. */
[[nodiscard]] bool sn_estimate_fmllr(const sn_transform_accumulator *accumulator,
                                     const sn_fmllr_basis *basis, sn_affine *transform,
                                     senone_error *error);

#endif
