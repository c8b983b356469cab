#include "acoustic/gmm/gmm_set.h"

#include <math.h>
#include <string.h>

/* Most posteriors are below this, and have a negligible effect on the estimates. */
constexpr float min_posterior = 1e-4f;
constexpr double min_update_occupancy = 1e-6;

bool sn_gmm_set_create(sn_gmm_set *gmm_set, uint32_t dim, uint32_t mixture_count,
                       const uint32_t *component_counts, senone_error *error)
{
    assert(dim <= SN_MAX_MIXTURE_DIM);
    *gmm_set = (sn_gmm_set){.dim = dim,
                            .mixture_count = mixture_count,
                            .stride = SN_ROUND_UP(2 * dim, SN_ROW_ALIGNMENT),
                            .kernels = sn_get_acoustic_kernels()};
    gmm_set->first_component = SN_NEW(&gmm_set->arena, uint32_t, (size_t)mixture_count + 1);
    if (!gmm_set->first_component)
        return sn_fail_memory(error);
    for (uint32_t m = 0; m < mixture_count; m++)
        gmm_set->first_component[m + 1] =
            gmm_set->first_component[m] + (component_counts ? component_counts[m] : 1);
    const size_t component_count = gmm_set->first_component[mixture_count];
    gmm_set->weights = SN_NEW(&gmm_set->arena, float, component_count);
    gmm_set->means = SN_NEW(&gmm_set->arena, float, component_count *dim);
    gmm_set->variances = SN_NEW(&gmm_set->arena, float, component_count *dim);
    gmm_set->mixture_means = SN_NEW(&gmm_set->arena, float, (size_t)mixture_count *dim);
    gmm_set->natural_parameters = SN_NEW(&gmm_set->arena, float, component_count * gmm_set->stride);
    gmm_set->gconsts = SN_NEW(&gmm_set->arena, float, component_count);
    if (!gmm_set->arena.failed)
        return true;
    sn_gmm_set_free(gmm_set);
    return sn_fail_memory(error);
}

bool sn_gmm_set_create_like(sn_gmm_set *gmm_set, uint32_t dim, uint32_t mixture_count,
                            const uint32_t *first_component, senone_error *error)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    uint32_t *component_counts = SN_NEW(&scratch, uint32_t, mixture_count);
    if (!component_counts)
        return sn_fail_memory(error);
    for (uint32_t m = 0; m < mixture_count; m++)
        component_counts[m] = first_component[m + 1] - first_component[m];
    return sn_gmm_set_create(gmm_set, dim, mixture_count, component_counts, error);
}

bool sn_gmm_set_copy(sn_gmm_set *copy, const sn_gmm_set *source, senone_error *error)
{
    if (!sn_gmm_set_create_like(copy, source->dim, source->mixture_count, source->first_component,
                                error))
        return false;
    const size_t byte_count = sn_gmm_set_get_component_count(source) * sizeof(float);
    memcpy(copy->weights, source->weights, byte_count);
    memcpy(copy->means, source->means, byte_count * source->dim);
    memcpy(copy->variances, source->variances, byte_count * source->dim);
    sn_gmm_set_prepare(copy);
    return true;
}

void sn_gmm_set_free(sn_gmm_set *gmm_set)
{
    sn_arena_free(&gmm_set->arena);
    *gmm_set = (sn_gmm_set){};
}

static void prepare_component(sn_gmm_set *gmm_set, size_t k, const float *mixture_mean)
{
    const uint32_t dim = gmm_set->dim;
    float *natural_parameters = gmm_set->natural_parameters + k * gmm_set->stride;
    double distance = 0, log_volume = 0, volume = 1;
    for (uint32_t d = 0; d < dim; d++) {
        const float offset = gmm_set->means[k * dim + d] - mixture_mean[d];
        const float variance = gmm_set->variances[k * dim + d];
        natural_parameters[d] = offset / variance;
        natural_parameters[dim + d] = -0.5f / variance;
        distance += offset * natural_parameters[d];
        volume *= 2 * M_PI * variance;
        if (volume > 1e200 || volume < 1e-200) { /* call log only to avoid overflow or underflow */
            log_volume += log(volume);
            volume = 1;
        }
    }
    gmm_set->gconsts[k] =
        (float)(logf(gmm_set->weights[k]) - 0.5 * (distance + log_volume + log(volume)));
}

void sn_gmm_set_prepare(sn_gmm_set *gmm_set)
{
    for (size_t m = 0; m < gmm_set->mixture_count; m++) {
        float *mixture_mean = gmm_set->mixture_means + m * gmm_set->dim;
        memset(mixture_mean, 0, gmm_set->dim * sizeof *mixture_mean);
        for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
            for (uint32_t d = 0; d < gmm_set->dim; d++)
                mixture_mean[d] += gmm_set->weights[k] * gmm_set->means[k * gmm_set->dim + d];
        for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
            prepare_component(gmm_set, k, mixture_mean);
    }
}

float sn_gmm_compute_posteriors(const sn_gmm_set *gmm_set, uint32_t mixture, const float *frame,
                                sn_gmm_posteriors *gmm_posteriors)
{
    const size_t dim = gmm_set->dim, first_component = gmm_set->first_component[mixture];
    const float *mixture_mean = gmm_set->mixture_means + mixture * dim;
    float *restrict moments = gmm_posteriors->moments;
    memset(moments + gmm_set->stride - SN_ROW_ALIGNMENT, 0, SN_ROW_ALIGNMENT * sizeof *moments);
    for (size_t d = 0; d < dim; d++) {
        const float offset = frame[d] - mixture_mean[d];
        moments[d] = offset;
        moments[dim + d] = offset * offset;
    }
    gmm_posteriors->first_component = (uint32_t)first_component;
    gmm_posteriors->component_count =
        gmm_set->first_component[mixture + 1] - gmm_posteriors->first_component;
    return gmm_set->kernels->compute_posteriors(
        gmm_set->natural_parameters + first_component * gmm_set->stride,
        gmm_set->gconsts + first_component, gmm_posteriors->component_count, gmm_set->stride,
        moments, gmm_posteriors->posteriors);
}

void sn_gmm_add_weighted_parameters(const sn_gmm_set *gmm_set,
                                    const sn_gmm_posteriors *gmm_posteriors, float weight,
                                    float *natural_parameters)
{
    for (size_t i = 0; i < gmm_posteriors->component_count; i++)
        if (gmm_posteriors->posteriors[i] > 1e-3f)
            gmm_set->kernels->add_row(natural_parameters,
                                      gmm_set->natural_parameters
                                          + (gmm_posteriors->first_component + i) * gmm_set->stride,
                                      weight * gmm_posteriors->posteriors[i], gmm_set->stride);
}

sn_gmm_batch_stats sn_gmm_batch_stats_create(const sn_gmm_set *gmm_set, sn_arena *arena)
{
    const size_t component_count = sn_gmm_set_get_component_count(gmm_set);
    return (sn_gmm_batch_stats){.occupancy = SN_NEW(arena, float, component_count),
                                .moments = SN_NEW(arena, float, component_count * gmm_set->stride)};
}

sn_gmm_stats sn_gmm_stats_create(const sn_gmm_set *gmm_set, sn_arena *arena)
{
    const size_t component_count = sn_gmm_set_get_component_count(gmm_set),
                 value_count = component_count * (gmm_set->stride + 1);
    double *values = SN_NEW(arena, double, value_count);
    return (sn_gmm_stats){.occupancy = values,
                          .moments = values ? values + component_count : nullptr,
                          .value_count = value_count};
}

void sn_gmm_batch_stats_accumulate(sn_gmm_batch_stats *batch, const sn_gmm_set *gmm_set,
                                   const sn_gmm_posteriors *gmm_posteriors, float weight)
{
    for (uint32_t i = 0; i < gmm_posteriors->component_count; i++) {
        if (gmm_posteriors->posteriors[i] < min_posterior)
            continue;
        const size_t k = gmm_posteriors->first_component + i;
        const float weighted_posterior = weight * gmm_posteriors->posteriors[i];
        batch->occupancy[k] += weighted_posterior;
        gmm_set->kernels->add_row(batch->moments + k * gmm_set->stride, gmm_posteriors->moments,
                                  weighted_posterior, gmm_set->stride);
    }
}

void sn_gmm_batch_stats_flush(sn_gmm_batch_stats *batch, const sn_gmm_set *gmm_set,
                              sn_gmm_stats *stats)
{
    const size_t stride = gmm_set->stride;
    for (size_t k = 0; k < sn_gmm_set_get_component_count(gmm_set); k++) {
        if (batch->occupancy[k] == 0)
            continue;
        stats->occupancy[k] += batch->occupancy[k];
        batch->occupancy[k] = 0;
        for (size_t i = k * stride; i < (k + 1) * stride; i++) {
            stats->moments[i] += batch->moments[i];
            batch->moments[i] = 0;
        }
    }
}

double sn_gmm_get_occupancy(const sn_gmm_set *gmm_set, const sn_gmm_stats *stats, uint32_t mixture)
{
    double sum = 0;
    for (uint32_t k = gmm_set->first_component[mixture]; k < gmm_set->first_component[mixture + 1];
         k++)
        sum += stats->occupancy[k];
    return sum;
}

static void estimate_component(sn_gmm_set *gmm_set, size_t k, const float *mixture_mean,
                               const sn_gmm_stats *stats, double map_tau)
{
    const size_t dim = gmm_set->dim;
    const double *moments = stats->moments + k * gmm_set->stride;
    const double inverse_occupancy = 1 / (stats->occupancy[k] + map_tau);
    float *mean = gmm_set->means + k * dim, *variance = gmm_set->variances + k * dim;
    for (size_t d = 0; d < dim; d++) {
        const double old_offset = mean[d] - mixture_mean[d];
        const double offset = (moments[d] + map_tau * old_offset) * inverse_occupancy;
        const double square = (moments[dim + d] + map_tau * (variance[d] + old_offset * old_offset))
                              * inverse_occupancy;
        mean[d] = (float)(mixture_mean[d] + offset);
        variance[d] = (float)(square - offset * offset);
    }
}

static void update_mixture(sn_gmm_set *gmm_set, uint32_t m, const sn_gmm_stats *stats,
                           const sn_gmm_update_options *options)
{
    const size_t dim = gmm_set->dim, first_component = gmm_set->first_component[m],
                 end_component = gmm_set->first_component[m + 1];
    const double total_occupancy = sn_gmm_get_occupancy(gmm_set, stats, m);
    const double weight_map_tau =
        (double)options->map_tau * (double)(end_component - first_component);
    if (total_occupancy < min_update_occupancy)
        return;
    float average_variance[SN_MAX_MIXTURE_DIM] = {};
    for (size_t k = first_component; k < end_component; k++) {
        if (stats->occupancy[k] >= min_update_occupancy)
            estimate_component(gmm_set, k, gmm_set->mixture_means + m * dim, stats,
                               options->map_tau);
        gmm_set->weights[k] = (float)((stats->occupancy[k] + weight_map_tau * gmm_set->weights[k])
                                      / (total_occupancy + weight_map_tau));
        for (size_t d = 0; d < dim; d++)
            average_variance[d] += gmm_set->weights[k] * gmm_set->variances[k * dim + d];
    }
    for (size_t k = first_component; k < end_component; k++) {
        const float smoothing_weight =
            options->variance_smoothing
            / (float)(options->variance_smoothing + stats->occupancy[k] + 1e-30);
        float *variance = gmm_set->variances + k * dim;
        for (size_t d = 0; d < dim; d++) {
            const float smoothed =
                variance[d] + smoothing_weight * (average_variance[d] - variance[d]);
            variance[d] = SN_MAX(smoothed, options->variance_floor[d]);
        }
    }
}

void sn_gmm_set_update(sn_gmm_set *gmm_set, const sn_gmm_stats *stats,
                       const sn_gmm_update_options *options)
{
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        update_mixture(gmm_set, m, stats, options);
    sn_gmm_set_prepare(gmm_set);
}
