#include "generic_hmm/model.h"

#include "base/random.h"

/* Samples an index of `row`. Never returns one of zero probability, even with rounding error. */
static uint32_t sample_categorical(const double *row, uint32_t count, sn_random *random)
{
    double remaining_mass = sn_random_uniform(random);
    uint32_t chosen = 0;
    for (uint32_t i = 0; i < count && remaining_mass >= 0; i++) {
        chosen = row[i] > 0 ? i : chosen;
        remaining_mass -= row[i];
    }
    return chosen;
}

static void sample_vector(const sn_gmm_set *gmm_set, uint32_t state, sn_random *random,
                          float *vector)
{
    const uint32_t first = gmm_set->first_component[state],
                   count = gmm_set->first_component[state + 1] - first;
    double weights[SN_MAX_COMPONENTS];
    for (uint32_t i = 0; i < count; i++)
        weights[i] = gmm_set->weights[first + i];
    const size_t offset =
        (size_t)(first + sample_categorical(weights, count, random)) * gmm_set->dim;
    for (size_t d = 0; d < gmm_set->dim; d++)
        vector[d] = (float)(gmm_set->means[offset + d]
                            + sqrtf(gmm_set->variances[offset + d]) * sn_random_normal(random));
}

bool sn_hmm_sample(const senone_hmm *hmm, uint64_t *seed, senone_hmm_sample_buffer *buffer,
                   senone_error *error)
{
    if (!sn_hmm_check_trained(hmm, error))
        return false;
    if (hmm->dimension ? !buffer->values : !buffer->symbols)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "buffer->%s is NULL; this model's output is written there",
                       hmm->dimension ? "values" : "symbols");
    const sn_hmm_tables *tables = &hmm->parameters.tables;
    const uint32_t final_state = hmm->states.count;
    sn_random random = {.state = *seed};
    size_t t = 0;
    for (uint32_t state = sample_categorical(tables->initial, final_state, &random);
         t < buffer->capacity && state != final_state; t++) {
        if (buffer->states)
            buffer->states[t] = state;
        if (hmm->dimension)
            sample_vector(&hmm->parameters.gmm_set, state, &random,
                          buffer->values + t * hmm->dimension);
        else
            buffer->symbols[t] = sample_categorical(sn_hmm_get_emissions(hmm, tables, state),
                                                    hmm->symbols.count, &random);
        state = sample_categorical(sn_hmm_get_transitions(hmm, tables, state), final_state + 1,
                                   &random);
    }
    buffer->length = t;
    *seed = random.state;
    return true;
}
