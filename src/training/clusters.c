#include "training/clusters.h"

#include <math.h>

double sn_gaussian_stats_compute_log_likelihood(const sn_gaussian_stats *stats,
                                                const sn_clustering_config *config)
{
    const float occupancy = stats->sum[SN_OCCUPANCY_INDEX];
    if (occupancy < 1e-3f)
        return 0;
    float variance[SN_FEATURE_STRIDE];
    for (uint32_t d = 0; d < config->dim; d++) {
        const float mean = stats->sum[d] * (1 / occupancy);
        variance[d] = SN_MAX(stats->sum_of_squares[d] * (1 / occupancy) - mean * mean,
                             config->variance_floor[d]);
    }
    double determinant[4] = {1, 1, 1, 1};
    for (uint32_t d = 0; d < config->dim; d++)
        determinant[d % 4] *= variance[d];
    return -0.5 * occupancy
           * log(determinant[0] * determinant[1] * determinant[2] * determinant[3]);
}

static double compute_merge_loss(const sn_gaussian_stats *a, const sn_gaussian_stats *b,
                                 uint32_t width, const sn_clustering_config *config)
{
    double loss = 0;
    for (uint32_t i = 0; i < width; i++) {
        sn_gaussian_stats merged = a[i];
        sn_gaussian_stats_add(&merged, &b[i], 1);
        loss += sn_gaussian_stats_compute_log_likelihood(&a[i], config)
                + sn_gaussian_stats_compute_log_likelihood(&b[i], config)
                - sn_gaussian_stats_compute_log_likelihood(&merged, config);
    }
    return loss;
}

uint32_t sn_cluster_bottom_up(sn_gaussian_stats *items, uint32_t item_count, uint32_t width,
                              const sn_clustering_config *config, double max_loss,
                              sn_cluster_merge *merges)
{
    /* losses[high][low]; infinite once either item has been merged into another. */
    double *losses = calloc((size_t)item_count * item_count + 1, sizeof *losses);
    if (!losses)
        return SN_NONE;
    for (size_t high = 0; high < item_count; high++)
        for (size_t low = 0; low < high; low++)
            losses[high * item_count + low] =
                compute_merge_loss(items + high * width, items + low * width, width, config);
    uint32_t merge_count = 0;
    for (; merge_count + 1 < item_count; merge_count++) {
        double min_loss = max_loss;
        for (uint32_t high = 0; high < item_count; high++) {
            for (uint32_t low = 0; low < high; low++) {
                if (losses[(size_t)high * item_count + low] < min_loss) {
                    min_loss = losses[(size_t)high * item_count + low];
                    merges[merge_count] = (sn_cluster_merge){.target = low, .source = high};
                }
            }
        }
        if (!(min_loss < max_loss))
            break;
        const size_t target = merges[merge_count].target, source = merges[merge_count].source;
        for (size_t i = 0; i < width; i++)
            sn_gaussian_stats_add(&items[target * width + i], &items[source * width + i], 1);
        for (size_t other = 0; other < item_count; other++) {
            losses[SN_MAX(other, source) * item_count + SN_MIN(other, source)] = INFINITY;
            double *loss = &losses[SN_MAX(other, target) * item_count + SN_MIN(other, target)];
            if (other != target && isfinite(*loss))
                *loss = compute_merge_loss(items + target * width, items + other * width, width,
                                           config);
        }
    }
    free(losses);
    return merge_count;
}
