#include "generic_hmm/densities.h"

#include "trellis/lanes.h"

/* Smaller posteriors are pruned, to avoid subnormal numbers in the statistics. */
constexpr float MIN_POSTERIOR = 1e-12f;

INLINE sn_vf score_component(const sn_hmm_densities *densities, const float *rows, const float *x)
{
    sn_vf score = load_vector(rows);
    for (size_t d = 0; d < densities->dimension; d++) {
        const float *mean = rows + (1 + 2 * d) * densities->stride;
        const sn_vf distance = (x[d] - load_vector(mean)) * load_vector(mean + densities->stride);
        score -= distance * distance;
    }
    return score;
}

INLINE sn_vf score_mixture(const sn_hmm_densities *densities, const float *rows, const float *x)
{
    sn_vf best = score_component(densities, rows, x), sum = sn_vf_splat(1);
    if (densities->component_count == 1)
        return best;
    for (size_t k = 1; k < densities->component_count; k++) {
        const sn_vf score = score_component(densities, rows + k * densities->component_size, x);
        const sn_vf ratio = sn_vf_exp(sn_vf_min(score, best) - sn_vf_max(score, best));
        sum = select_lanes(score > best, sum * ratio + 1.0f, sum + ratio);
        best = sn_vf_max(score, best);
    }
    return best + sn_vf_log(sum);
}

static void score_states(const sn_hmm_densities *densities, const float *observation,
                         size_t first_state, size_t state_count, float *log_densities)
{
    for (size_t i = 0; i < state_count; i += SN_LANES)
        store_vector(log_densities + i,
                     score_mixture(densities, densities->rows + first_state + i, observation));
}

INLINE void add_moments(const sn_hmm_densities *densities, size_t offset, const float *x,
                        sn_vf weight, float *batch_stats)
{
    const size_t stride = densities->stride, dimension = densities->dimension;
    const float *rows = densities->rows;
    store_vector(batch_stats + offset, load_vector(batch_stats + offset) + weight);
    for (size_t d = 0, row = offset + stride; d < dimension; d++, row += 2 * stride) {
        const sn_vf distance = x[d] - load_vector(rows + row), weighted = weight * distance;
        store_vector(batch_stats + row, load_vector(batch_stats + row) + weighted);
        store_vector(batch_stats + row + stride,
                     load_vector(batch_stats + row + stride) + weighted * distance);
    }
}

static void accumulate_stats(const sn_hmm_densities *densities, const float *observation,
                             size_t first_state, size_t state_count, const float *posteriors,
                             float *batch_stats)
{
    for (size_t i = 0; i < state_count; i += SN_LANES) {
        const sn_vi has_posterior = make_lane_mask((uint32_t)(state_count - i))
                                    & (load_vector(posteriors + i) > MIN_POSTERIOR);
        if (!get_mask_bits(has_posterior))
            continue;
        const sn_vf state_posterior =
            select_lanes(has_posterior, load_vector(posteriors + i), (sn_vf){});
        if (densities->component_count == 1) {
            add_moments(densities, first_state + i, observation, state_posterior, batch_stats);
            continue;
        }
        const sn_vf total =
            score_mixture(densities, densities->rows + first_state + i, observation);
        for (size_t k = 0; k < densities->component_count; k++) {
            const size_t offset = k * densities->component_size + first_state + i;
            const sn_vf component_posterior = sn_vf_exp(
                score_component(densities, densities->rows + offset, observation) - total);
            add_moments(densities, offset, observation,
                        state_posterior
                            * select_lanes(component_posterior > MIN_POSTERIOR, component_posterior,
                                           (sn_vf){}),
                        batch_stats);
        }
    }
}

const sn_density_kernels SN_SIMD_NAME(sn_density) = {.score = score_states,
                                                     .accumulate_stats = accumulate_stats};
