#include "generic_hmm/densities.h"

#include "trellis/trellis.h"

#include <math.h>
#include <string.h>

static void write_component_column(float *column, size_t stride, const sn_gmm_set *gmm_set,
                                   size_t k)
{
    double constant = log((double)gmm_set->weights[k]);
    for (size_t d = 0; d < gmm_set->dim; d++) {
        const double variance = gmm_set->variances[k * gmm_set->dim + d];
        column[(1 + 2 * d) * stride] = gmm_set->means[k * gmm_set->dim + d];
        column[(2 + 2 * d) * stride] = (float)sqrt(0.5 / variance);
        constant -= log(2 * M_PI * variance) / 2;
    }
    column[0] = (float)constant;
}

bool sn_hmm_densities_build(sn_hmm_densities *densities, const sn_gmm_set *gmm_set, sn_arena *arena)
{
    uint32_t component_count = 0;
    for (uint32_t state = 0; state < gmm_set->mixture_count; state++)
        component_count = SN_MAX(component_count, gmm_set->first_component[state + 1]
                                                      - gmm_set->first_component[state]);
    const size_t stride =
        SN_ROUND_UP(gmm_set->mixture_count, SN_EMITTER_PADDING) + SN_EMITTER_PADDING;
    const size_t component_size = (1 + 2 * gmm_set->dim) * stride;
    float *rows = SN_NEW(arena, float, (component_count * component_size));
    for (uint32_t state = 0; rows && state < gmm_set->mixture_count; state++)
        for (uint32_t i = 0; i < component_count; i++) {
            if (gmm_set->first_component[state] + i < gmm_set->first_component[state + 1])
                write_component_column(rows + i * component_size + state, stride, gmm_set,
                                       gmm_set->first_component[state] + i);
            else
                rows[i * component_size + state] = -INFINITY;
        }
    const sn_simd_level simd_level = sn_simd_get_best_level();
    *densities = (sn_hmm_densities){.rows = rows,
                                    .stride = stride,
                                    .component_size = component_size,
                                    .component_count = component_count,
                                    .dimension = gmm_set->dim,
                                    .kernels = SN_SIMD_SELECT(sn_density, simd_level)};
    return rows != nullptr;
}

void sn_hmm_densities_flush_stats(const sn_hmm_densities *densities, float *batch_stats,
                                  const sn_gmm_set *gmm_set, const sn_gmm_stats *stats)
{
    const size_t dim = gmm_set->dim, stride = densities->stride;
    for (size_t state = 0; state < gmm_set->mixture_count; state++)
        for (size_t k = gmm_set->first_component[state]; k < gmm_set->first_component[state + 1];
             k++) {
            const float *column =
                batch_stats + (k - gmm_set->first_component[state]) * densities->component_size
                + state;
            double *moments = stats->moments + k * gmm_set->stride;
            stats->occupancy[k] += column[0];
            for (size_t d = 0; d < dim; d++) { /* `stats` are relative to the mixture mean */
                const double shift =
                    (double)gmm_set->means[k * dim + d] - gmm_set->mixture_means[state * dim + d];
                const double sum = column[(1 + 2 * d) * stride];
                moments[d] += sum + shift * column[0];
                moments[dim + d] +=
                    column[(2 + 2 * d) * stride] + shift * (2 * sum + shift * column[0]);
            }
        }
    memset(batch_stats, 0,
           densities->component_count * densities->component_size * sizeof *batch_stats);
}
