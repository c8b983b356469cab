/* The log densities and E-step statistics of all states' GMMs for one observation.
 *
 * Speech has tens of dimensions and needs few states per frame. Generic HMMs are the opposite, so
 * the vector lanes hold states. Distances are relative to each component's own mean, because a
 * user's variances may be too small for an expanded quadratic in single precision. */
#ifndef SN_GENERIC_HMM_DENSITIES_H
#define SN_GENERIC_HMM_DENSITIES_H

#include "acoustic/gmm/gmm_set.h"

typedef struct sn_hmm_densities sn_hmm_densities;

/* Both process `state_count` states from `first_state`, and access up to one vector past them. */
typedef struct {
    void (*score)(const sn_hmm_densities *densities, const float *observation, size_t first_state,
                  size_t state_count, float *log_densities);
    /* `batch_stats` has the layout of `rows`: occupancy, then sums of distances and of their
     * squares. */
    void (*accumulate_stats)(const sn_hmm_densities *densities, const float *observation,
                             size_t first_state, size_t state_count, const float *posteriors,
                             float *batch_stats);
} sn_density_kernels;
SN_SIMD_DECLARE(const sn_density_kernels, sn_density);

/* For each component: a row of log constants, then for each dimension a row of means and a row of
 * 1 / sqrt(2 variance). Each row has one float per state. */
struct sn_hmm_densities {
    const float *rows;
    size_t stride, component_size, component_count, dimension;
    const sn_density_kernels *kernels;
};

/* Builds `densities` from `gmm_set`, with rows that `arena` owns. Returns false if allocation
 * fails. */
[[nodiscard]] bool sn_hmm_densities_build(sn_hmm_densities *densities, const sn_gmm_set *gmm_set,
                                          sn_arena *arena);
/* Adds `batch_stats` to `stats`, in the form that sn_gmm_set_update takes, and zeroes it. */
void sn_hmm_densities_flush_stats(const sn_hmm_densities *densities, float *batch_stats,
                                  const sn_gmm_set *gmm_set, const sn_gmm_stats *stats);

#endif
