/* Parses a model from JSON. A row of probabilities is an array, or an object keyed by name. */
#include "generic_hmm/model.h"

#include "text/json.h"

constexpr double SUM_TOLERANCE = 0.0201; /* accepts thirds and sixths rounded to two decimals */
constexpr double MAX_VARIANCE = 1.00000003e30; /* 1e30 after a round trip through a float */

#define fail_format(error, ...) sn_fail(error, SENONE_ERROR_FORMAT, __VA_ARGS__)

static bool check_keys(json_t *object, const char *known_keys, senone_error *error)
{
    if (!json_is_object(object))
        return fail_format(error, "expected an object with keys among: %s", known_keys);
    for (void *iterator = json_object_iter(object); iterator;
         iterator = json_object_iter_next(object, iterator)) {
        const char *key = json_object_iter_key(iterator);
        bool found = false;
        for (sn_span rest = sn_span_from_string(known_keys), word;
             !found && sn_read_field(&rest, &word);)
            found = sn_span_equals(word, key);
        if (!found)
            return fail_format(error, "unknown key \"%.80s\"; the keys are: %s", key, known_keys);
    }
    return true;
}

static bool read_count(const json_t *value, uint32_t max_count, uint32_t *count,
                       senone_error *error)
{
    const double number =
        json_is_array(value) ? (double)json_array_size(value) : json_number_value(value);
    char number_text[SN_NUMBER_SIZE];
    if (number > max_count)
        return sn_fail(error, SENONE_ERROR_LIMIT, "the limit is %u, but the count is %s", max_count,
                       sn_format_number(number_text, number, 0));
    if (number < 1 || number != floor(number))
        return fail_format(error, "the count is %s; expected an integer of at least 1",
                           sn_format_number(number_text, number, number == floor(number) ? 0 : 3));
    *count = (uint32_t)number;
    return true;
}

/* Names must be single fields, since input and output files are whitespace-delimited. */
static bool is_one_word(sn_span name)
{
    for (size_t i = 0; i < name.length; i++)
        if ((uint8_t)name.text[i] < ' ')
            return false;
    sn_span rest = name, field;
    return sn_read_field(&rest, &field) && field.length == name.length;
}

/* Reads an array of names, or a count that stands for the names 0, 1, 2 and so on. */
static bool read_names(const json_t *value, uint32_t max_count, sn_symbol_table *names,
                       senone_error *error)
{
    uint32_t count;
    if (!json_is_array(value) && !json_is_number(value))
        return fail_format(error, "expected a list of names, or a count");
    if (!read_count(value, max_count, &count, error))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(value, i);
        const double number = item ? json_number_value(item) : i;
        char digits[SN_NUMBER_SIZE];
        if (item && !json_is_string(item) && !(json_is_number(item) && number == floor(number)))
            return fail_format(error, "name %u is not a string or an integer", i + 1);
        const sn_span name = sn_span_from_string(
            json_is_string(item) ? json_string_value(item) : sn_format_number(digits, number, 0));
        if (!is_one_word(name))
            return fail_format(
                error, "name %u must be one word, with no whitespace or control characters", i + 1);
        const uint32_t symbol_id = sn_symbol_table_add(names, name.text, name.length);
        if (symbol_id == SN_NONE)
            return sn_fail_memory(error);
        if (symbol_id != i)
            return fail_format(error, "\"%.*s\" is listed twice", SN_QUOTE(name));
    }
    return true;
}

/* Checks that `table` is an array with an entry per name, or an object keyed by some of `names`. */
static bool check_table(json_t *table, const sn_symbol_table *names, senone_error *error)
{
    if (json_is_array(table))
        return json_array_size(table) == names->count
               || fail_format(error, "%zu entries, where %u are expected", json_array_size(table),
                              names->count);
    if (!json_is_object(table))
        return fail_format(error, "expected a list of %u entries, or an object of them by name",
                           names->count);
    for (void *iterator = json_object_iter(table); iterator;
         iterator = json_object_iter_next(table, iterator)) {
        const char *key = json_object_iter_key(iterator);
        if (sn_symbol_table_find(names, key, strlen(key)) == SN_NONE)
            return fail_format(error, "\"%.80s\" is not among the names listed for it", key);
    }
    return true;
}

static json_t *get_entry(const json_t *table, const sn_symbol_table *names, uint32_t index)
{
    return json_is_array(table) ? json_array_get(table, index)
                                : json_object_get(table, sn_symbol_table_get_name(names, index));
}

/* Reads `table` into `row`. Omitted entries, and an omitted row, stay zero. */
static bool read_row(json_t *table, const sn_symbol_table *names, double *row, size_t stride,
                     senone_error *error)
{
    if (!table)
        return true;
    if (!check_table(table, names, error))
        return false;
    for (uint32_t i = 0; i < names->count; i++) {
        const json_t *value = get_entry(table, names, i);
        const double number = row[i * stride] = json_number_value(value);
        char number_text[SN_NUMBER_SIZE];
        if (value && !(json_is_number(value) && number >= 0 && number <= 1 + 1e-6))
            return fail_format(
                error, "the entry for \"%.80s\" is %s; expected a number from 0 to 1",
                sn_symbol_table_get_name(names, i),
                json_is_number(value) ? sn_format_number(number_text, number, 6) : "not a number");
    }
    return true;
}

static bool check_sum(double *row, size_t count, senone_error *error)
{
    char text[SN_NUMBER_SIZE];
    const double sum = sn_hmm_normalize_row(row, count);
    return fabs(sum - 1) <= SUM_TOLERANCE
           || fail_format(error, "the probabilities sum to %s; expected 1",
                          sn_format_number(text, sum, 3));
}

static bool fail_in_row(senone_error *error, const char *key, const senone_hmm *hmm, uint32_t state)
{
    return sn_fail_with_location(error, "%s of state \"%.80s\": ", key,
                                 sn_symbol_table_get_name(&hmm->states, state));
}

/* Gives the self-loop half of the non-final probability, and the other arcs equal parts of the
 * rest. */
static void fill_default_transitions(double *row, uint32_t state_count, uint32_t from,
                                     bool is_left_to_right_topology)
{
    const double continuation_probability = 1 - row[state_count];
    const uint32_t first = is_left_to_right_topology ? from : 0;
    const uint32_t end = is_left_to_right_topology ? SN_MIN(from + 2, state_count) : state_count;
    for (uint32_t to = first; to < end; to++)
        row[to] = end - first == 1
                      ? continuation_probability
                      : continuation_probability / 2 / (to == from ? 1 : end - first - 1);
}

static bool read_topology(senone_hmm *hmm, const json_t *root, senone_error *error)
{
    const sn_hmm_tables *tables = &hmm->parameters.tables;
    const uint32_t state_count = hmm->states.count;
    json_t *initial = json_object_get(root, "initial"), *final = json_object_get(root, "final");
    json_t *table = json_object_get(root, "transitions");
    const char *kind = table ? json_string_value(table) : "ergodic";
    const bool is_left_to_right_topology = kind && strcmp(kind, "left-to-right") == 0;
    if (kind && !is_left_to_right_topology && strcmp(kind, "ergodic") != 0)
        return fail_format(
            error, "transitions: \"%.80s\" is not a table, \"ergodic\" or \"left-to-right\"", kind);
    if (!kind && !check_table(table, &hmm->states, error))
        return sn_fail_with_location(error, "transitions: ");

    hmm->has_final_probabilities = final != nullptr;
    if (!read_row(final, &hmm->states, tables->transitions + state_count, state_count + 1, error))
        return sn_fail_with_location(error, "final: ");
    for (uint32_t from = 0; from < state_count; from++) {
        double *row = sn_hmm_get_transitions(hmm, tables, from);
        row[state_count] = SN_MIN(row[state_count], 1);
        if (kind)
            fill_default_transitions(row, state_count, from, is_left_to_right_topology);
        else if (!read_row(get_entry(table, &hmm->states, from), &hmm->states, row, 1, error)
                 || !check_sum(row, state_count + 1, error))
            return fail_in_row(error, final ? "transitions and final" : "transitions", hmm, from);
        if (!initial)
            tables->initial[from] = is_left_to_right_topology ? from == 0 : 1.0 / state_count;
    }
    return (read_row(initial, &hmm->states, tables->initial, 1, error)
            && check_sum(tables->initial, state_count, error))
           || sn_fail_with_location(error, "initial: ");
}

static bool check_output_size(size_t parameter_count, senone_error *error)
{
    return parameter_count <= SN_HMM_MAX_OUTPUT_PARAMETERS
           || sn_fail(error, SENONE_ERROR_LIMIT,
                      "the output needs %zu parameters and the limit is %d; use a smaller model",
                      parameter_count, SN_HMM_MAX_OUTPUT_PARAMETERS);
}

static bool read_emissions(senone_hmm *hmm, json_t *table, senone_error *error)
{
    if (table && !hmm->is_markov_chain && !check_table(table, &hmm->states, error))
        return sn_fail_with_location(error, "emissions: ");
    for (uint32_t state = 0; table && state < hmm->states.count; state++) {
        double *row = sn_hmm_get_emissions(hmm, &hmm->parameters.tables, state);
        if (hmm->is_markov_chain)
            row[state] = 1;
        else if (!read_row(get_entry(table, &hmm->states, state), &hmm->symbols, row, 1, error)
                 || !check_sum(row, hmm->symbols.count, error))
            return fail_in_row(error, "emissions", hmm, state);
    }
    return true;
}

static bool read_discrete(senone_hmm *hmm, const json_t *root, senone_error *error)
{
    json_t *table = json_object_get(root, "emissions"), *symbols = json_object_get(root, "symbols");
    hmm->is_markov_chain = json_is_string(table);
    hmm->is_untrained = !table;
    hmm->has_numbered_symbols = !json_is_array(symbols);
    if (hmm->is_markov_chain && (symbols || strcmp(json_string_value(table), "observed") != 0))
        return fail_format(error,
                           "emissions: expected a table, or \"observed\" without \"symbols\"");
    if (!read_names(hmm->is_markov_chain ? json_object_get(root, "states") : symbols,
                    SN_HMM_MAX_SYMBOLS, &hmm->symbols, error))
        return sn_fail_with_location(error, "symbols: ");
    return check_output_size((size_t)hmm->states.count * hmm->symbols.count, error)
           && sn_hmm_tables_create(&hmm->parameters.tables, hmm, error)
           && read_emissions(hmm, table, error);
}

/* A value that is not an array is treated as an array of one element. */
static size_t get_list_size(const json_t *value)
{
    return json_is_array(value) ? json_array_size(value) : value != nullptr;
}

static json_t *get_list_item(json_t *value, size_t index)
{
    return json_is_array(value) ? json_array_get(value, index) : value;
}

static bool read_vector(json_t *list, size_t size, double min_value, double max_value,
                        float *vector)
{
    for (size_t d = 0; d < size; d++) {
        const json_t *item = get_list_item(list, d);
        const double value = json_number_value(item);
        if (!json_is_number(item) || value < min_value || value > max_value)
            return false;
        vector[d] = (float)value;
    }
    return get_list_size(list) == size;
}

static bool read_mixture(sn_gmm_set *gmm_set, uint32_t state, json_t *list, senone_error *error)
{
    const size_t first = gmm_set->first_component[state], count = get_list_size(list),
                 dim = gmm_set->dim;
    double weights[SN_MAX_COMPONENTS];
    for (size_t i = 0, k = first; i < count; i++, k++) {
        json_t *component = get_list_item(list, i), *weight = json_object_get(component, "weight");
        if (!check_keys(component, "weight mean variance", error))
            return false;
        weights[i] = weight ? json_number_value(weight) : 1.0 / (double)count;
        if (weight && (!json_is_number(weight) || weights[i] < 0))
            return fail_format(error, "the weight of component %zu must be a number from 0 to 1",
                               i + 1);
        if (!read_vector(json_object_get(component, "mean"), dim, -2 * SN_HMM_MAX_VALUE,
                         2 * SN_HMM_MAX_VALUE, gmm_set->means + k * dim))
            return fail_format(error, "each \"mean\" must be %zu number(s) between -1e12 and 1e12",
                               dim);
        if (!read_vector(json_object_get(component, "variance"), dim, SN_HMM_MIN_VARIANCE / 2,
                         MAX_VARIANCE, gmm_set->variances + k * dim))
            return fail_format(error, "each \"variance\" must be %zu number(s) from 1e-30 to 1e30",
                               dim);
    }
    if (!check_sum(weights, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        gmm_set->weights[first + i] = (float)weights[i];
    return true;
}

static bool read_dimension(senone_hmm *hmm, const json_t *root, json_t *table, senone_error *error)
{
    const json_t *explicit_dimension = json_object_get(root, "dimension");
    const json_t *mean =
        json_object_get(get_list_item(get_entry(table, &hmm->states, 0), 0), "mean");
    hmm->dimension = 1;
    return (!explicit_dimension && !json_is_array(mean))
           || read_count(explicit_dimension ? explicit_dimension : mean, SN_MAX_MIXTURE_DIM,
                         &hmm->dimension, error)
           || sn_fail_with_location(error, "dimensions: ");
}

static bool create_mixtures(senone_hmm *hmm, const json_t *root, json_t *table, senone_error *error)
{
    const json_t *components = json_object_get(root, "components");
    uint32_t component_counts[SN_HMM_MAX_STATES], max_count = 1;
    if (components && table)
        return fail_format(error, "specify \"components\" or \"mixtures\", not both");
    if (components && !read_count(components, SN_MAX_COMPONENTS, &max_count, error))
        return sn_fail_with_location(error, "components: ");
    for (uint32_t state = 0; state < hmm->states.count; state++) {
        const json_t *list = get_entry(table, &hmm->states, state);
        component_counts[state] = table ? 1 : max_count;
        if (table && !json_is_object(list)
            && !read_count(json_is_array(list) ? list : nullptr, SN_MAX_COMPONENTS,
                           &component_counts[state], error))
            return fail_in_row(error, "components", hmm, state);
        max_count = SN_MAX(max_count, component_counts[state]);
    }
    return check_output_size((size_t)hmm->states.count * max_count * hmm->dimension, error)
           && sn_gmm_set_create(&hmm->parameters.gmm_set, hmm->dimension, hmm->states.count,
                                component_counts, error);
}

static bool read_gaussian(senone_hmm *hmm, const json_t *root, senone_error *error)
{
    json_t *table = json_object_get(root, "mixtures");
    sn_gmm_set *gmm_set = &hmm->parameters.gmm_set;
    hmm->is_untrained = !table;
    if (table && !check_table(table, &hmm->states, error))
        return sn_fail_with_location(error, "mixtures: ");
    if (!read_dimension(hmm, root, table, error) || !create_mixtures(hmm, root, table, error))
        return false;
    for (uint32_t state = 0; table && state < hmm->states.count; state++)
        if (!read_mixture(gmm_set, state, get_entry(table, &hmm->states, state), error))
            return fail_in_row(error, "mixture", hmm, state);
    if (table)
        sn_gmm_set_prepare(gmm_set);
    return sn_hmm_tables_create(&hmm->parameters.tables, hmm, error);
}

static bool read_model(senone_hmm *hmm, json_t *root, senone_error *error)
{
    if (!check_keys(root,
                    "states initial transitions final symbols emissions dimension components "
                    "mixtures comment",
                    error))
        return false;
    const json_t *states = json_object_get(root, "states");
    hmm->has_numbered_states = !json_is_array(states);
    if (!read_names(states, SN_HMM_MAX_STATES, &hmm->states, error))
        return sn_fail_with_location(error, "states: ");
    const bool discrete = json_object_get(root, "symbols") || json_object_get(root, "emissions");
    const bool gaussian = json_object_get(root, "dimension") || json_object_get(root, "mixtures")
                          || json_object_get(root, "components");
    if (discrete == gaussian)
        return fail_format(error, "specify one kind of output: \"symbols\" and \"emissions\", or "
                                  "\"dimension\" and \"mixtures\"");
    return (discrete ? read_discrete(hmm, root, error) : read_gaussian(hmm, root, error))
           && read_topology(hmm, root, error);
}

senone_hmm *sn_hmm_parse_json(const char *json, size_t length, const char *source_name,
                              senone_error *error)
{
    json_error_t syntax_error;
    json_t *root = sn_json_parse((sn_span){json, length},
                                 JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &syntax_error);
    senone_hmm *hmm = root ? calloc(1, sizeof *hmm) : nullptr;
    bool ok;
    if (!root && syntax_error.text[0])
        ok = fail_format(error, "%s:%d: not valid JSON: %s", source_name, syntax_error.line,
                         syntax_error.text);
    else if (!hmm)
        ok = sn_fail_memory(error);
    else
        ok = read_model(hmm, root, error) || sn_fail_with_location(error, "%s: ", source_name);
    json_decref(root);
    if (ok)
        return hmm;
    sn_hmm_free(hmm);
    return nullptr;
}
