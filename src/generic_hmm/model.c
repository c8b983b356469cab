#include "generic_hmm/model.h"

#include "text/text.h"

#include <string.h>

bool sn_hmm_tables_create(sn_hmm_tables *tables, const senone_hmm *hmm, senone_error *error)
{
    const size_t state_count = hmm->states.count,
                 value_count = state_count * (state_count + 2 + hmm->symbols.count);
    double *values = calloc(value_count, sizeof *values);
    if (!values)
        return sn_fail_memory(error);
    *tables = (sn_hmm_tables){.initial = values,
                              .transitions = values + state_count,
                              .emissions = values + state_count * (state_count + 2),
                              .value_count = value_count};
    return true;
}

double sn_hmm_normalize_row(double *row, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += row[i];
    for (size_t i = 0; i < count && sum > 0; i++)
        row[i] /= sum;
    return sum;
}

bool sn_hmm_parameters_copy(sn_hmm_parameters *copy, const senone_hmm *hmm, senone_error *error)
{
    const sn_hmm_parameters *source = &hmm->parameters;
    *copy = (sn_hmm_parameters){};
    if (!sn_hmm_tables_create(&copy->tables, hmm, error))
        return false;
    memcpy(copy->tables.initial, source->tables.initial,
           source->tables.value_count * sizeof(double));
    return !hmm->dimension || sn_gmm_set_copy(&copy->gmm_set, &source->gmm_set, error);
}

void sn_hmm_parameters_free(sn_hmm_parameters *parameters)
{
    free(parameters->tables.initial);
    sn_gmm_set_free(&parameters->gmm_set);
    *parameters = (sn_hmm_parameters){};
}

void sn_hmm_free(senone_hmm *hmm)
{
    if (!hmm)
        return;
    sn_symbol_table_free(&hmm->states);
    sn_symbol_table_free(&hmm->symbols);
    sn_hmm_parameters_free(&hmm->parameters);
    free(hmm);
}

bool sn_hmm_check_trained(const senone_hmm *hmm, senone_error *error)
{
    return !hmm->is_untrained
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "the model has no \"%s\"; specify them, or train it first",
                      hmm->dimension ? "mixtures" : "emissions");
}

/* Uses branch-free loops, which vectorize; report_invalid_sequence locates the error. */
static bool is_valid_sequence(const senone_hmm *hmm, const senone_hmm_sequence *sequence)
{
    if (sequence->length > 0 && (hmm->dimension ? !sequence->values : !sequence->symbols))
        return false;
    uint32_t violations = 0;
    const size_t symbol_count = hmm->dimension ? 0 : sequence->length;
    for (size_t i = 0; i < symbol_count; i++)
        violations |= sequence->symbols[i] >= hmm->symbols.count;
    for (size_t i = 0; i < sequence->length * hmm->dimension; i++)
        violations |= !(fabsf(sequence->values[i]) <= (float)SN_HMM_MAX_VALUE);
    return !violations;
}

/* Sets `error` to the first invalid observation of `sequence`, and returns false. `sequence_number`
 * counts from 1. */
static bool report_invalid_sequence(const senone_hmm *hmm, const senone_hmm_sequence *sequence,
                                    size_t sequence_number, senone_error *error)
{
    if (hmm->dimension ? !sequence->values : !sequence->symbols)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "sequence %zu has length %zu, but its `%s` is NULL", sequence_number,
                       sequence->length, hmm->dimension ? "values" : "symbols");
    size_t index = 0;
    if (!hmm->dimension) {
        while (sequence->symbols[index] < hmm->symbols.count)
            index++;
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "sequence %zu: symbols[%zu] is %u; expected less than %u", sequence_number,
                       index, sequence->symbols[index], hmm->symbols.count);
    }
    while (fabsf(sequence->values[index]) <= (float)SN_HMM_MAX_VALUE)
        index++;
    char value_text[SN_NUMBER_SIZE];
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "sequence %zu: values[%zu] is %s; expected -1e12 to 1e12", sequence_number,
                   index, sn_format_number(value_text, sequence->values[index], 0));
}

bool sn_hmm_check_sequences(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                            size_t sequence_count, senone_error *error)
{
    for (size_t i = 0; i < sequence_count; i++)
        if (!is_valid_sequence(hmm, &sequences[i]))
            return report_invalid_sequence(hmm, &sequences[i], i + 1, error);
    return true;
}
