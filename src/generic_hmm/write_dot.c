/* Writes a model in Graphviz's DOT language. Node ids are numbers; names appear only in labels. */
#include "generic_hmm/model.h"

#include "text/text.h"

constexpr double MIN_DISPLAYED_PROBABILITY = 0.0005; /* smaller values would print as 0.000 */
enum { MAX_LABEL_LINES = 6, MAX_LABEL_DIMENSIONS = 4 };

static void write_escaped_name(const char *name, FILE *stream)
{
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            fputc('\\', stream);
        fputc(*name, stream);
        if (*name == '&') /* Graphviz expands entities in every label */
            fputs("amp;", stream);
    }
}

static void write_number(const char *prefix, double value, FILE *stream)
{
    char text[SN_NUMBER_SIZE];
    fprintf(stream, "%s%s", prefix, sn_format_number(text, value, 3));
}

/* Writes the most probable symbols of `state`, in descending order. */
static void write_emissions(const senone_hmm *hmm, uint32_t state, FILE *stream)
{
    const double *row = sn_hmm_get_emissions(hmm, &hmm->parameters.tables, state);
    for (uint32_t line = 0, last = SN_NONE; line <= MAX_LABEL_LINES; line++) {
        uint32_t next = SN_NONE;
        for (uint32_t i = 0; i < hmm->symbols.count; i++)
            if ((last == SN_NONE || row[i] < row[last] || (row[i] == row[last] && i > last))
                && row[i] >= MIN_DISPLAYED_PROBABILITY && (next == SN_NONE || row[i] > row[next]))
                next = i;
        if (next == SN_NONE)
            return;
        fputs(line < MAX_LABEL_LINES ? "\\n" : "\\n...", stream);
        if (line < MAX_LABEL_LINES) {
            write_escaped_name(sn_symbol_table_get_name(&hmm->symbols, next), stream);
            write_number(" ", row[next], stream);
        }
        last = next;
    }
}

static void write_mixture(const sn_gmm_set *gmm_set, uint32_t state, FILE *stream)
{
    const size_t first = gmm_set->first_component[state],
                 count = gmm_set->first_component[state + 1] - first;
    for (size_t k = first; k < first + SN_MIN(count, (size_t)MAX_LABEL_LINES); k++) {
        write_number("\\n", gmm_set->weights[k], stream);
        for (size_t d = 0; d < SN_MIN(gmm_set->dim, (uint32_t)MAX_LABEL_DIMENSIONS); d++) {
            write_number(d ? ", " : ": ", gmm_set->means[k * gmm_set->dim + d], stream);
            write_number(" ± ", sqrt((double)gmm_set->variances[k * gmm_set->dim + d]), stream);
        }
        fputs(gmm_set->dim > MAX_LABEL_DIMENSIONS ? ", ..." : "", stream);
    }
    fputs(count > MAX_LABEL_LINES ? "\\n..." : "", stream);
}

/* Node `state_count` is the end node, and node `state_count` + 1 is the start node. */
static void write_arcs(uint32_t from, const double *row, uint32_t count, FILE *stream)
{
    for (uint32_t to = 0; to < count; to++)
        if (row[to] >= MIN_DISPLAYED_PROBABILITY) {
            fprintf(stream, "  %u -> %u", from, to);
            write_number(" [label=\"", row[to], stream);
            fputs("\"];\n", stream);
        }
}

void sn_hmm_write_dot(const senone_hmm *hmm, FILE *stream)
{
    const sn_hmm_tables *tables = &hmm->parameters.tables;
    const uint32_t state_count = hmm->states.count;
    fputs("digraph hmm {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n", stream);
    for (uint32_t state = 0; state < state_count; state++) {
        fprintf(stream, "  %u [label=\"", state);
        write_escaped_name(sn_symbol_table_get_name(&hmm->states, state), stream);
        if (hmm->dimension && !hmm->is_untrained)
            write_mixture(&hmm->parameters.gmm_set, state, stream);
        else if (!hmm->is_markov_chain)
            write_emissions(hmm, state, stream);
        fputs("\"];\n", stream);
    }
    if (hmm->has_final_probabilities)
        fprintf(stream, "  %u [label=\"end\", shape=plaintext];\n", state_count);
    fprintf(stream, "  %u [label=\"start\", shape=plaintext];\n", state_count + 1);
    write_arcs(state_count + 1, tables->initial, state_count, stream);
    for (uint32_t state = 0; state < state_count; state++)
        write_arcs(state, sn_hmm_get_transitions(hmm, tables, state), state_count + 1, stream);
    fputs("}\n", stream);
}
