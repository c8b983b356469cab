/* Sufficient statistics of single Gaussians, and their agglomerative clustering. */
#ifndef SN_TRAINING_CLUSTERS_H
#define SN_TRAINING_CLUSTERS_H

#include "frontend/projection.h"

typedef struct {
    float sum[SN_FEATURE_STRIDE], sum_of_squares[SN_FEATURE_STRIDE];
} sn_gaussian_stats;

enum { SN_OCCUPANCY_INDEX = SN_FEATURE_STRIDE - 1 }; /* index in `sum` of the frame count */

typedef struct {
    uint32_t dim;
    const float *variance_floor;
} sn_clustering_config;

/* Adds `source`, scaled by `weight`, to `target`. */
static inline void sn_gaussian_stats_add(sn_gaussian_stats *restrict target,
                                         const sn_gaussian_stats *restrict source, float weight)
{
    for (size_t d = 0; d < SN_FEATURE_STRIDE; d++) {
        target->sum[d] += weight * source->sum[d];
        target->sum_of_squares[d] += weight * source->sum_of_squares[d];
    }
}

/* Returns the log likelihood of the frames under their maximum-likelihood diagonal Gaussian,
 * omitting a term that depends only on the occupancy. */
double sn_gaussian_stats_compute_log_likelihood(const sn_gaussian_stats *stats,
                                                const sn_clustering_config *config);

/* Item `source` is merged into item `target`, which has the lower index. */
typedef struct {
    uint32_t target, source;
} sn_cluster_merge;

/* Repeatedly merges, in place, the pair of `items` with the smallest log-likelihood loss, while
 * that loss is below `max_loss`. Each item is `width` statistics, which are merged element by
 * element. Records up to `item_count - 1` `merges`, and returns their number, or SN_NONE if out of
 * memory. */
uint32_t sn_cluster_bottom_up(sn_gaussian_stats *items, uint32_t item_count, uint32_t width,
                              const sn_clustering_config *config, double max_loss,
                              sn_cluster_merge *merges);

#endif
