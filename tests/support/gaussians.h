/* Random GMMs, sampling from them, and reference log densities. */
#ifndef TEST_GAUSSIANS_H
#define TEST_GAUSSIANS_H

#include "acoustic/gmm/gmm_set.h"
#include "base/random.h"

/* Returns GMMs of 1 to `max_component_count` components, with variances near 1 and means of
 * standard deviation `mean_deviation`. Release with sn_gmm_set_free. */
static inline sn_gmm_set create_random_gmm_set(sn_random *random, uint32_t dim,
                                               uint32_t mixture_count, uint32_t max_component_count,
                                               double mean_deviation)
{
    sn_gmm_set gmm_set;
    uint32_t *component_counts = calloc((size_t)mixture_count + 1, sizeof *component_counts);
    for (uint32_t m = 0; component_counts && m < mixture_count; m++)
        component_counts[m] = max_component_count - m % max_component_count;
    if (!component_counts
        || !sn_gmm_set_create(&gmm_set, dim, mixture_count, component_counts, nullptr))
        abort();
    free(component_counts);
    for (uint32_t m = 0; m < mixture_count; m++) {
        float total = 0;
        for (uint32_t k = gmm_set.first_component[m]; k < gmm_set.first_component[m + 1]; k++)
            total += gmm_set.weights[k] = (float)(0.5 + sn_random_uniform(random));
        for (uint32_t k = gmm_set.first_component[m]; k < gmm_set.first_component[m + 1]; k++)
            gmm_set.weights[k] /= total;
    }
    for (size_t i = 0; i < (size_t)sn_gmm_set_get_component_count(&gmm_set) * dim; i++) {
        gmm_set.means[i] = (float)(mean_deviation * sn_random_normal(random));
        gmm_set.variances[i] = (float)(0.5 + sn_random_uniform(random));
    }
    sn_gmm_set_prepare(&gmm_set);
    return gmm_set;
}

static inline void sample_frame(sn_random *random, const sn_gmm_set *gmm_set, uint32_t mixture,
                                float *frame)
{
    size_t k = gmm_set->first_component[mixture];
    for (double remaining_mass = sn_random_uniform(random);
         k + 1 < gmm_set->first_component[mixture + 1] && remaining_mass >= gmm_set->weights[k];
         k++)
        remaining_mass -= gmm_set->weights[k];
    for (size_t d = 0, index = k * gmm_set->dim; d < gmm_set->dim; d++, index++)
        frame[d] = gmm_set->means[index]
                   + sqrtf(gmm_set->variances[index]) * (float)sn_random_normal(random);
}

/* Returns the log density of component `k` at `frame`, including its weight. */
static inline double compute_component_log_density(const sn_gmm_set *gmm_set, size_t k,
                                                   const float *frame)
{
    double sum = log((double)gmm_set->weights[k]);
    for (size_t d = 0, index = k * gmm_set->dim; d < gmm_set->dim; d++, index++) {
        const double offset = (double)frame[d] - gmm_set->means[index],
                     variance = gmm_set->variances[index];
        sum -= (offset * offset / variance + log(2 * M_PI * variance)) / 2;
    }
    return sum;
}

static inline double compute_mixture_log_density(const sn_gmm_set *gmm_set, uint32_t mixture,
                                                 const float *frame)
{
    double sum = -INFINITY;
    for (size_t k = gmm_set->first_component[mixture]; k < gmm_set->first_component[mixture + 1];
         k++) {
        const double term = compute_component_log_density(gmm_set, k, frame);
        sum = fmax(sum, term) + log1p(exp(-fabs(sum - term)));
    }
    return sum;
}

#endif
