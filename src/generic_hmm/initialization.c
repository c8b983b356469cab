#include "generic_hmm/initialization.h"

constexpr int CANDIDATE_COUNT = 32; /* observations sampled as candidates for each state's mean */

void sn_hmm_compute_global_variance(const senone_hmm *hmm, const sn_hmm_workload *workload,
                                    float *variance)
{
    const size_t dim = hmm->dimension;
    double sum[SN_MAX_MIXTURE_DIM] = {}, squares[SN_MAX_MIXTURE_DIM] = {};
    const float *origin = nullptr; /* offsets from one observation preserve precision */
    for (const senone_hmm_sequence *sequence = workload->sequences;
         sequence < workload->sequences + workload->sequence_count; sequence++)
        for (size_t t = 0; t < sequence->length && dim; t++) {
            origin = origin ? origin : sequence->values;
            for (size_t d = 0; d < dim; d++) {
                const double offset = (double)sequence->values[t * dim + d] - origin[d];
                sum[d] += offset;
                squares[d] += offset * offset;
            }
        }
    for (size_t d = 0; d < dim; d++) {
        const double mean = sum[d] / (double)workload->step_count;
        const double sample_variance = squares[d] / (double)workload->step_count - mean * mean;
        variance[d] = sample_variance > SN_HMM_MIN_VARIANCE ? (float)sample_variance : 1;
    }
}

/* Returns a random weight of at least 0.1, since EM converges slowly from values near zero. */
static double sample_weight(sn_random *random)
{
    return 0.1 - log(1 - sn_random_uniform(random));
}

static void randomize_row(double *row, size_t count, sn_random *random)
{
    for (size_t i = 0; i < count; i++)
        row[i] = row[i] > 0 ? sample_weight(random) : 0;
    sn_hmm_normalize_row(row, count);
}

void sn_hmm_randomize_transitions(const senone_hmm *hmm, sn_hmm_tables *tables, sn_random *random)
{
    const uint32_t state_count = hmm->states.count;
    /* State durations vary between data sets, so restarts also vary the self-loop probability. */
    const double self_loop_boost = 4 * pow(sn_random_uniform(random), 2);
    randomize_row(tables->initial, state_count, random);
    for (uint32_t state = 0; state < state_count; state++) {
        double *row = sn_hmm_get_transitions(hmm, tables, state);
        randomize_row(row, state_count + 1, random);
        row[state] += row[state] > 0 ? self_loop_boost : 0;
        sn_hmm_normalize_row(row, state_count + 1);
    }
}

/* Sets each emission probability to the symbol's frequency times a random weight. */
static bool randomize_emissions(const senone_hmm *hmm, const sn_hmm_workload *workload,
                                const sn_hmm_tables *tables, sn_random *random, senone_error *error)
{
    const uint32_t symbol_count = hmm->symbols.count;
    SN_AUTO_ARENA sn_arena arena = {};
    size_t *counts = SN_NEW(&arena, size_t, symbol_count);
    if (!counts)
        return sn_fail_memory(error);
    for (size_t i = 0; i < workload->sequence_count; i++)
        for (size_t t = 0; t < workload->sequences[i].length; t++)
            counts[workload->sequences[i].symbols[t]]++;
    for (uint32_t state = 0; state < hmm->states.count; state++) {
        double *row = sn_hmm_get_emissions(hmm, tables, state);
        for (uint32_t i = 0; i < symbol_count; i++)
            if (hmm->is_untrained || row[i] > 0)
                row[i] = (double)(counts[i] + 1) * sample_weight(random);
        sn_hmm_normalize_row(row, symbol_count);
    }
    return true;
}

static bool is_left_to_right(const senone_hmm *hmm, const sn_hmm_tables *tables)
{
    for (uint32_t from = 0; from < hmm->states.count; from++)
        for (uint32_t to = 0; to < from; to++)
            if (sn_hmm_get_transitions(hmm, tables, from)[to] > 0)
                return false;
    return true;
}

/* Samples an observation from segment `part` of `part_count` equal segments of a random sequence.
 */
static const float *sample_observation(const sn_hmm_workload *workload, size_t dim, uint32_t part,
                                       uint32_t part_count, sn_random *random)
{
    size_t i = sn_random_next(random) % workload->sequence_count;
    while (workload->sequences[i].length == 0)
        i = (i + 1) % workload->sequence_count;
    const size_t length = workload->sequences[i].length;
    const double position = (part + sn_random_uniform(random)) / part_count * (double)length;
    return workload->sequences[i].values + SN_MIN((size_t)position, length - 1) * dim;
}

static double compute_min_distance(const sn_gmm_set *gmm_set, uint32_t state_count,
                                   const float *variance, const float *x)
{
    double min_distance = state_count ? INFINITY : 0;
    for (uint32_t state = 0; state < state_count; state++) {
        const float *mean = gmm_set->means + (size_t)gmm_set->first_component[state] * gmm_set->dim;
        double distance = 0;
        for (size_t d = 0; d < gmm_set->dim; d++)
            distance += (double)(x[d] - mean[d]) * (x[d] - mean[d]) / variance[d];
        min_distance = SN_MIN(min_distance, distance);
    }
    return min_distance;
}

/* As in k-means++, samples in proportion to the squared distance from the initialized states. */
static const float *sample_distant_observation(const sn_hmm_workload *workload,
                                               const sn_gmm_set *gmm_set,
                                               uint32_t initialized_count, const float *variance,
                                               sn_random *random)
{
    const float *chosen = sample_observation(workload, gmm_set->dim, 0, 1, random);
    double total = 0;
    for (int i = 0; i < CANDIDATE_COUNT; i++) {
        const float *x = sample_observation(workload, gmm_set->dim, 0, 1, random);
        const double weight = compute_min_distance(gmm_set, initialized_count, variance, x);
        total += weight;
        if (sn_random_uniform(random) * total < weight)
            chosen = x;
    }
    return chosen;
}

static void randomize_mixtures(const sn_hmm_workload *workload, const float *variance,
                               bool is_left_to_right_topology, sn_gmm_set *gmm_set,
                               sn_random *random)
{
    for (uint32_t state = 0; state < gmm_set->mixture_count; state++) {
        const float *x =
            is_left_to_right_topology
                ? sample_observation(workload, gmm_set->dim, state, gmm_set->mixture_count, random)
                : sample_distant_observation(workload, gmm_set, state, variance, random);
        const size_t first = gmm_set->first_component[state],
                     end = gmm_set->first_component[state + 1];
        for (size_t k = first; k < end; k++) {
            gmm_set->weights[k] = 1.0f / (float)(end - first);
            for (size_t d = 0; d < gmm_set->dim; d++) {
                const double shift = k > first ? sn_random_normal(random) / 2 : 0;
                gmm_set->means[k * gmm_set->dim + d] = (float)(x[d] + shift * sqrtf(variance[d]));
                gmm_set->variances[k * gmm_set->dim + d] = variance[d];
            }
        }
    }
    sn_gmm_set_prepare(gmm_set);
}

bool sn_hmm_randomize_output(const senone_hmm *hmm, const sn_hmm_workload *workload,
                             const float *variance, sn_hmm_parameters *parameters,
                             sn_random *random, senone_error *error)
{
    if (!hmm->dimension)
        return randomize_emissions(hmm, workload, &parameters->tables, random, error);
    randomize_mixtures(workload, variance, is_left_to_right(hmm, &parameters->tables),
                       &parameters->gmm_set, random);
    return true;
}
