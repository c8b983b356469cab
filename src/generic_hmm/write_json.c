/* Writes a model as JSON, one table row per line so that it is easy to read and edit. */
#include "generic_hmm/model.h"

#include <jansson.h>

typedef struct {
    const senone_hmm *hmm;
    FILE *stream;
    bool failed; /* an allocation failed */
} json_writer;

/* Writes `value` and releases its reference. */
static void write_value(json_writer *writer, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    if (text)
        fputs(text, writer->stream);
    writer->failed |= !text;
    free(text);
    json_decref(value);
}

static void write_key(json_writer *writer, const char *key)
{
    fprintf(writer->stream, ",\n  \"%s\": ", key);
}

static void append_item(json_writer *writer, json_t *list, json_t *item)
{
    writer->failed |= json_array_append_new(list, item) != 0;
}

static json_t *build_name_list(json_writer *writer, const sn_symbol_table *names, bool is_numbered)
{
    json_t *list = is_numbered ? json_integer(names->count) : json_array();
    for (uint32_t i = 0; !is_numbered && i < names->count; i++)
        append_item(writer, list, json_string(sn_symbol_table_get_name(names, i)));
    return list;
}

static json_t *build_row(json_writer *writer, const sn_symbol_table *names, bool is_numbered,
                         const double *values, size_t stride)
{
    json_t *table = is_numbered ? json_array() : json_object();
    for (uint32_t i = 0; i < names->count; i++) {
        const double value = values[i * stride];
        if (is_numbered)
            append_item(writer, table, json_real(value));
        else if (value > 0
                 && json_object_set_new(table, sn_symbol_table_get_name(names, i),
                                        json_real(value)))
            writer->failed = true;
    }
    return table;
}

static json_t *build_state_row(json_writer *writer, const double *values, size_t stride)
{
    return build_row(writer, &writer->hmm->states, writer->hmm->has_numbered_states, values,
                     stride);
}

static json_t *build_transitions(json_writer *writer, uint32_t state)
{
    return build_state_row(
        writer, sn_hmm_get_transitions(writer->hmm, &writer->hmm->parameters.tables, state), 1);
}

static json_t *build_emissions(json_writer *writer, uint32_t state)
{
    return build_row(writer, &writer->hmm->symbols, writer->hmm->has_numbered_symbols,
                     sn_hmm_get_emissions(writer->hmm, &writer->hmm->parameters.tables, state), 1);
}

static json_t *build_vector(json_writer *writer, const float *values)
{
    json_t *list = json_array();
    for (uint32_t d = 0; d < writer->hmm->dimension; d++)
        append_item(writer, list, json_real(values[d]));
    return list;
}

static json_t *build_mixture(json_writer *writer, uint32_t state)
{
    const sn_gmm_set *gmm_set = &writer->hmm->parameters.gmm_set;
    json_t *list = json_array();
    for (size_t k = gmm_set->first_component[state]; k < gmm_set->first_component[state + 1]; k++)
        append_item(writer, list,
                    json_pack("{s:f, s:o, s:o}", "weight", (double)gmm_set->weights[k], "mean",
                              build_vector(writer, gmm_set->means + k * gmm_set->dim), "variance",
                              build_vector(writer, gmm_set->variances + k * gmm_set->dim)));
    return list;
}

static void write_state_table(json_writer *writer, const char *key,
                              json_t *(*build_entry)(json_writer *, uint32_t))
{
    const bool is_numbered = writer->hmm->has_numbered_states;
    write_key(writer, key);
    fputc(is_numbered ? '[' : '{', writer->stream);
    for (uint32_t state = 0; state < writer->hmm->states.count; state++) {
        fputs(state ? ",\n    " : "\n    ", writer->stream);
        if (!is_numbered) {
            write_value(writer, json_string(sn_symbol_table_get_name(&writer->hmm->states, state)));
            fputs(": ", writer->stream);
        }
        write_value(writer, build_entry(writer, state));
    }
    fputs(is_numbered ? "\n  ]" : "\n  }", writer->stream);
}

static void write_output(json_writer *writer)
{
    const senone_hmm *hmm = writer->hmm;
    if (hmm->is_markov_chain) {
        write_key(writer, "emissions");
        fputs("\"observed\"", writer->stream);
        return;
    }
    write_key(writer, hmm->dimension ? "dimension" : "symbols");
    write_value(writer, hmm->dimension
                            ? json_integer(hmm->dimension)
                            : build_name_list(writer, &hmm->symbols, hmm->has_numbered_symbols));
    if (!hmm->is_untrained) {
        write_state_table(writer, hmm->dimension ? "mixtures" : "emissions",
                          hmm->dimension ? build_mixture : build_emissions);
    } else if (hmm->dimension) {
        write_key(writer, "components");
        write_value(writer, json_integer(hmm->parameters.gmm_set.first_component[1]));
    }
}

bool sn_hmm_write_json(const senone_hmm *hmm, FILE *stream, senone_error *error)
{
    json_writer writer = {.hmm = hmm, .stream = stream};
    const sn_hmm_tables *tables = &hmm->parameters.tables;
    fputs("{\n  \"states\": ", stream);
    write_value(&writer, build_name_list(&writer, &hmm->states, hmm->has_numbered_states));
    write_key(&writer, "initial");
    write_value(&writer, build_state_row(&writer, tables->initial, 1));
    write_state_table(&writer, "transitions", build_transitions);
    if (hmm->has_final_probabilities) {
        write_key(&writer, "final");
        write_value(&writer, build_state_row(&writer, tables->transitions + hmm->states.count,
                                             hmm->states.count + 1));
    }
    write_output(&writer);
    fputs("\n}\n", stream);
    return !writer.failed || sn_fail_memory(error);
}
