/* Sets of diagonal-covariance GMMs, and their training by EM with splitting and pruning. */
#ifndef SN_ACOUSTIC_GMM_GMM_SET_H
#define SN_ACOUSTIC_GMM_GMM_SET_H

#include "acoustic/gmm/kernels.h"
#include "base/error.h"
#include "base/memory.h"

enum { SN_MAX_MIXTURE_DIM = 256 };

typedef struct {
    uint32_t dim, mixture_count;
    uint32_t *first_component; /* by mixture, plus a sentinel entry */
    float *weights;            /* [component] */
    float *means, *variances;  /* [component][dim] */

    /* Set by sn_gmm_set_prepare. A frame's moments are x and x squared, where x is relative to the
     * mixture mean to preserve float precision. A log likelihood is linear in the moments. */
    uint32_t stride;           /* padded length of the moments */
    float *mixture_means;      /* [mixture][dim] */
    float *natural_parameters; /* [component][stride] */
    float *gconsts;            /* [component] */
    const sn_acoustic_kernel_table *kernels;
    sn_arena arena;
} sn_gmm_set;

/* Allocates `mixture_count` GMMs of the given `component_counts`, or of one component each if that
 * is nullptr. The caller sets the weights, means and variances, then calls sn_gmm_set_prepare. On
 * success, release with sn_gmm_set_free. */
[[nodiscard]] bool sn_gmm_set_create(sn_gmm_set *gmm_set, uint32_t dim, uint32_t mixture_count,
                                     const uint32_t *component_counts, senone_error *error);
/* Like sn_gmm_set_create, with the component counts given by another set's `first_component`. */
[[nodiscard]] bool sn_gmm_set_create_like(sn_gmm_set *gmm_set, uint32_t dim, uint32_t mixture_count,
                                          const uint32_t *first_component, senone_error *error);
/* Creates a prepared deep `copy` of `source`. On success, release with sn_gmm_set_free. */
[[nodiscard]] bool sn_gmm_set_copy(sn_gmm_set *copy, const sn_gmm_set *source, senone_error *error);
/* Recomputes the derived members from the weights, means and variances. */
void sn_gmm_set_prepare(sn_gmm_set *gmm_set);
/* Releases the arrays and zeroes `gmm_set`. */
void sn_gmm_set_free(sn_gmm_set *gmm_set);

/* Returns the total number of components in all mixtures. */
static inline uint32_t sn_gmm_set_get_component_count(const sn_gmm_set *gmm_set)
{
    return gmm_set->first_component[gmm_set->mixture_count];
}

/* The moments and the component posteriors of one frame under one mixture. */
typedef struct {
    uint32_t first_component, component_count; /* the mixture's components */
    alignas(64) float moments[2 * SN_MAX_MIXTURE_DIM];
    float posteriors[SN_MAX_COMPONENTS];
} sn_gmm_posteriors;

/* Writes the `gmm_posteriors` of `frame` under `mixture`. Returns the log likelihood. */
float sn_gmm_compute_posteriors(const sn_gmm_set *gmm_set, uint32_t mixture, const float *frame,
                                sn_gmm_posteriors *gmm_posteriors);

/* Adds the components' natural parameters, scaled by their posteriors and by `weight`, to the
 * `stride` floats of `natural_parameters`. */
void sn_gmm_add_weighted_parameters(const sn_gmm_set *gmm_set,
                                    const sn_gmm_posteriors *gmm_posteriors, float weight,
                                    float *natural_parameters);

/* E-step statistics, valid until the set is prepared again. A batch accumulates in floats for
 * speed; flush it to an sn_gmm_stats about every 100,000 frames. */
typedef struct {
    float *occupancy, *moments;
} sn_gmm_batch_stats;

typedef struct {
    double *occupancy, *moments; /* contiguous: [component], then [component][stride] */
    size_t value_count;          /* total length of both arrays */
} sn_gmm_stats;

/* These return zeroed statistics that `arena` owns. An allocation failure sets `arena->failed`. */
sn_gmm_batch_stats sn_gmm_batch_stats_create(const sn_gmm_set *gmm_set, sn_arena *arena);
sn_gmm_stats sn_gmm_stats_create(const sn_gmm_set *gmm_set, sn_arena *arena);
/* Adds the frame in `gmm_posteriors`, scaled by `weight`, to `batch`. */
void sn_gmm_batch_stats_accumulate(sn_gmm_batch_stats *batch, const sn_gmm_set *gmm_set,
                                   const sn_gmm_posteriors *gmm_posteriors, float weight);
/* Adds `batch` to `stats`, and zeroes it. */
void sn_gmm_batch_stats_flush(sn_gmm_batch_stats *batch, const sn_gmm_set *gmm_set,
                              sn_gmm_stats *stats);
/* Returns the total occupancy, in frames, of the components of `mixture`. */
double sn_gmm_get_occupancy(const sn_gmm_set *gmm_set, const sn_gmm_stats *stats, uint32_t mixture);

typedef struct {
    const float *variance_floor; /* [dim], positive */
    /* Prior count, in frames, for smoothing a variance toward its mixture's average; 0 is plain EM.
     */
    float variance_smoothing;
    /* Prior count, in frames, for MAP estimation from the previous weights, means and variances. */
    float map_tau;
} sn_gmm_update_options;

/* Runs the M step on `stats`, and prepares the set. A component with no occupancy keeps its mean
 * and variance. */
void sn_gmm_set_update(sn_gmm_set *gmm_set, const sn_gmm_stats *stats,
                       const sn_gmm_update_options *options);

/* In a mixture of K components, one is pruned if its weight is below 1 / (K * prune_ratio), and
 * split if its weight is at least split_ratio / K. */
typedef struct {
    float split_ratio, prune_ratio;
    float min_occupancy; /* in frames, for a retained component and for each half of a split */
    uint32_t max_gaussian_count; /* splitting stops at this many components in the whole set */
} sn_mixup_options;

typedef struct {
    uint32_t split_count, pruned_count;
} sn_mixup_result;

/* Splits and prunes components, given the `stats` of the last update, and writes the counts to
 * `result`. Reallocates and prepares the set; on failure it is unchanged. */
[[nodiscard]] bool sn_gmm_set_mix_up(sn_gmm_set *gmm_set, const sn_gmm_stats *stats,
                                     const sn_mixup_options *options, sn_mixup_result *result,
                                     senone_error *error);

#endif
