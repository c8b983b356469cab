/* The cost table has a row for each reference arc and a column for each hypothesis arc. To
 * reproduce sclite's counts, costs are floats and ties are broken as in sclite. */
#include "scoring/word_network.h"

#include <math.h>

constexpr float NIST_SUBSTITUTION_COST = 4.0f;
constexpr float GAP_COST = 3.0f;
constexpr float OPTIONAL_GAP_COST = 2.0f;
constexpr float EMPTY_GAP_COST = 0.001f;

constexpr int MAX_TABLE_DIMENSION = 1 << 14; /* a square table of this size takes 1 GiB */

typedef struct {
    const sn_word_network *reference, *hypothesis;
    const sn_scoring_tokenizer *tokenizer;
    float substitution_cost;
    float *costs;
} cost_table;

typedef struct {
    float cost;
    uint32_t row, column;
} table_cell;

static bool has_fragment(sn_span fragment, sn_span word)
{
    const size_t length = fragment.length - 1;
    if (word.length < length)
        return false;
    return fragment.text[0] == '-'
               ? memcmp(fragment.text + 1, word.text + word.length - length, length) == 0
               : memcmp(fragment.text, word.text, length) == 0;
}

static inline bool is_match(const sn_scoring_tokenizer *tokenizer, const sn_word_network_arc *a,
                            const sn_word_network_arc *b)
{
    if (!a->is_fragment && !b->is_fragment)
        return a->unit == b->unit;
    const sn_span first = sn_get_unit_name(tokenizer, a->unit),
                  second = sn_get_unit_name(tokenizer, b->unit);
    return a->is_fragment ? has_fragment(first, second) : has_fragment(second, first);
}

static inline float get_gap_cost(const sn_word_network_arc *arc)
{
    return arc->unit == SN_NONE ? EMPTY_GAP_COST : arc->is_optional ? OPTIONAL_GAP_COST : GAP_COST;
}

static inline sn_sequence get_linked_arcs(const sn_word_network *network, sn_link_range range)
{
    return (sn_sequence){network->links.items + range.first, range.count};
}

static inline table_cell find_min_cost_cell(const cost_table *table, sn_sequence rows,
                                            sn_sequence columns)
{
    table_cell best = {INFINITY, 0, 0};
    for (size_t i = 0; i < rows.count; i++) {
        const float *costs = table->costs + rows.items[i] * table->hypothesis->arcs.count;
        for (size_t j = 0; j < columns.count; j++)
            if (costs[columns.items[j]] < best.cost)
                best = (table_cell){costs[columns.items[j]], rows.items[i], columns.items[j]};
    }
    return best;
}

/* Returns the minimum cost of the cell at `row` and `column`, with the coordinates of its
 * predecessor. */
[[gnu::always_inline]] static inline table_cell find_best_predecessor(const cost_table *table,
                                                                      uint32_t row, uint32_t column)
{
    const sn_word_network_arc *reference_arc = &table->reference->arcs.items[row];
    const sn_word_network_arc *hypothesis_arc = &table->hypothesis->arcs.items[column];
    const sn_sequence rows = get_linked_arcs(table->reference, reference_arc->predecessors);
    const sn_sequence columns = get_linked_arcs(table->hypothesis, hypothesis_arc->predecessors);
    table_cell deleted = find_min_cost_cell(table, rows, (sn_sequence){&column, 1});
    table_cell inserted = find_min_cost_cell(table, (sn_sequence){&row, 1}, columns);
    deleted.cost += get_gap_cost(reference_arc);
    inserted.cost += get_gap_cost(hypothesis_arc);
    const table_cell gap = deleted.cost < inserted.cost ? deleted : inserted;
    if (reference_arc->unit == SN_NONE || hypothesis_arc->unit == SN_NONE)
        return gap;
    table_cell paired = find_min_cost_cell(table, rows, columns);
    paired.cost +=
        is_match(table->tokenizer, reference_arc, hypothesis_arc) ? 0 : table->substitution_cost;
    return paired.cost <= gap.cost ? paired : gap;
}

static void fill_cost_table(const cost_table *table)
{
    float *cost = table->costs;
    *cost++ = 0;
    for (uint32_t row = 0; row < table->reference->arcs.count; row++)
        for (uint32_t column = row == 0; column < table->hypothesis->arcs.count; column++)
            *cost++ = find_best_predecessor(table, row, column).cost;
}

/* Appends `arc` to the path and returns it, or returns nullptr if it is an epsilon arc or equals
 * `predecessor`. */
static const sn_word_network_arc *append_path_arc(sn_word_network *network, uint32_t arc,
                                                  uint32_t predecessor)
{
    if (arc == predecessor || network->arcs.items[arc].unit == SN_NONE)
        return nullptr;
    network->path.items[network->path.count++] = arc;
    return &network->arcs.items[arc];
}

static sn_edit classify_edit(const sn_scoring_tokenizer *tokenizer,
                             const sn_word_network_arc *reference_arc,
                             const sn_word_network_arc *hypothesis_arc)
{
    if (reference_arc && hypothesis_arc)
        return is_match(tokenizer, reference_arc, hypothesis_arc) ? SN_EDIT_CORRECT
                                                                  : SN_EDIT_SUBSTITUTION;
    if (reference_arc)
        return reference_arc->is_optional ? SN_EDIT_OPTIONAL_DELETION : SN_EDIT_DELETION;
    return hypothesis_arc->is_optional ? SN_EDIT_OPTIONAL_INSERTION : SN_EDIT_INSERTION;
}

static void reverse_array(void *items, size_t count, size_t item_size)
{
    char *bytes = items, temporary[sizeof(uint32_t)];
    for (size_t i = 0; i < count / 2; i++) {
        char *front = bytes + i * item_size, *back = bytes + (count - 1 - i) * item_size;
        memcpy(temporary, front, item_size);
        memcpy(front, back, item_size);
        memcpy(back, temporary, item_size);
    }
}

bool sn_word_network_align(sn_word_network *reference, sn_word_network *hypothesis,
                           const sn_scoring_tokenizer *tokenizer, sn_floats *costs, sn_edits *edits,
                           senone_error *error)
{
    if ((double)reference->link_count * (double)hypothesis->link_count
        > MAX_TABLE_DIMENSION * MAX_TABLE_DIMENSION)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "--sclite aligns up to %d by %d units in an utterance, but this one has %zu "
                       "by %zu; split it, or score "
                       "without --sclite",
                       MAX_TABLE_DIMENSION, MAX_TABLE_DIMENSION, reference->link_count,
                       hypothesis->link_count);
    const size_t row_count = reference->arcs.count, column_count = hypothesis->arcs.count;
    if (!SN_RESERVE(*costs, row_count * column_count)
        || !SN_RESERVE(*edits, edits->count + row_count + column_count)
        || !SN_RESERVE(reference->path, row_count) || !SN_RESERVE(hypothesis->path, column_count))
        return sn_fail_memory(error);
    const cost_table table = {.reference = reference,
                              .hypothesis = hypothesis,
                              .tokenizer = tokenizer,
                              .substitution_cost =
                                  tokenizer->is_sclite ? NIST_SUBSTITUTION_COST : GAP_COST,
                              .costs = costs->items};
    fill_cost_table(&table);

    const size_t first_edit = edits->count;
    reference->path.count = hypothesis->path.count = 0;
    table_cell current =
        find_min_cost_cell(&table, get_linked_arcs(reference, reference->final_arcs),
                           get_linked_arcs(hypothesis, hypothesis->final_arcs));
    while (current.row || current.column) {
        const table_cell predecessor = find_best_predecessor(&table, current.row, current.column);
        const sn_word_network_arc *reference_arc =
            append_path_arc(reference, current.row, predecessor.row);
        const sn_word_network_arc *hypothesis_arc =
            append_path_arc(hypothesis, current.column, predecessor.column);
        if (reference_arc || hypothesis_arc)
            edits->items[edits->count++] =
                (uint8_t)classify_edit(tokenizer, reference_arc, hypothesis_arc);
        current = predecessor;
    }
    reverse_array(edits->items + first_edit, edits->count - first_edit, 1);
    reverse_array(reference->path.items, reference->path.count, sizeof(uint32_t));
    reverse_array(hypothesis->path.items, hypothesis->path.count, sizeof(uint32_t));
    return true;
}
