#include "acoustic/gmm/residual_scorer.h"

#include "base/vector.h"

#include <math.h>

enum { VECTORS = SN_BLOCK_FRAMES / SN_LANES };

static inline void add_link(sn_vf *sum, sn_dependency_link link, const float *regressors)
{
    const sn_vf *regressor = (const sn_vf *)(regressors + (size_t)link.regressor * SN_BLOCK_FRAMES);
    for (int v = 0; v < VECTORS; v++)
        sum[v] += link.weight * regressor[v];
}

static void compute_residuals(const sn_dependency_link *links, const uint32_t *first_link,
                              uint32_t dim, const float *regressors, float *residuals)
{
    sn_vf *rows = (sn_vf *)residuals, squared_norms[VECTORS] = {};
    for (size_t d = 0; d < dim; d++) {
        sn_vf even[VECTORS] = {}, odd[VECTORS] = {}; /* two accumulators hide the add latency */
        const sn_dependency_link *link = links + first_link[d], *end = links + first_link[d + 1];
        for (; end - link >= 2; link += 2) {
            add_link(even, link[0], regressors);
            add_link(odd, link[1], regressors);
        }
        if (link < end)
            add_link(even, *link, regressors);
        for (int v = 0; v < VECTORS; v++) {
            const sn_vf sum = rows[d * VECTORS + v] = even[v] + odd[v];
            squared_norms[v] += sum * sum;
        }
    }
    for (size_t t = 0; t < SN_BLOCK_FRAMES; t++) {
        const float squared_norm = squared_norms[t / SN_LANES][t % SN_LANES];
        for (size_t d = 0; squared_norm > SN_MAX_FEATURE_NORM * SN_MAX_FEATURE_NORM && d < dim; d++)
            residuals[d * SN_BLOCK_FRAMES + t] *= SN_MAX_FEATURE_NORM / sqrtf(squared_norm);
    }
}

const sn_link_kernels SN_SIMD_NAME(sn_link_kernels) = {.compute_residuals = compute_residuals};
