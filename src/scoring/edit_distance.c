/* The cost table has a row for each reference symbol and a column for each hypothesis symbol.
 * Adjacent cells differ by at most one, so a strip of 64 rows advances one column in a few
 * bit-parallel operations (Myers). Taller tables are bisected (Hirschberg), within the diagonal
 * band that their cost bound allows (Ukkonen). */
#include "scoring/edit_distance.h"

#include "base/index_map.h"

#include <string.h>

constexpr int STRIP_HEIGHT = 64;
constexpr int DELTA_POSITIVE = 1;
constexpr int DELTA_NEGATIVE = 2;
constexpr int INITIAL_COST_BOUND = 512;

/* Bit masks of the rows whose cost delta is +1 and -1. */
typedef struct {
    uint64_t positive, negative;
} delta_masks;

/* Advances the `vertical` deltas by one column, and returns the horizontal deltas. `top_delta` is
 * the horizontal delta in the row above the strip. */
static inline delta_masks advance_column(delta_masks *vertical, uint64_t match_mask,
                                         uint64_t top_delta)
{
    const uint64_t top_positive = top_delta & DELTA_POSITIVE, top_negative = top_delta >> 1;
    const uint64_t vertical_zero = match_mask | vertical->negative;
    match_mask |= top_negative;
    const uint64_t horizontal_zero =
        (((match_mask & vertical->positive) + vertical->positive) ^ vertical->positive)
        | match_mask;
    const delta_masks horizontal = {vertical->negative | ~(horizontal_zero | vertical->positive),
                                    vertical->positive & horizontal_zero};
    const uint64_t positive = horizontal.positive << 1 | top_positive,
                   negative = horizontal.negative << 1 | top_negative;
    *vertical = (delta_masks){negative | ~(vertical_zero | positive), positive & vertical_zero};
    return horizontal;
}

static void toggle_rows(uint64_t *symbol_masks, const uint32_t *symbols, ptrdiff_t stride,
                        ptrdiff_t count)
{
    for (ptrdiff_t row = 0; row < count; row++)
        symbol_masks[symbols[row * stride]] ^= (uint64_t)1 << row;
}

static sn_sequence get_prefix(sn_sequence sequence, size_t count)
{
    return (sn_sequence){sequence.items, count};
}

static sn_sequence get_suffix(sn_sequence sequence, size_t skipped_count)
{
    return (sn_sequence){sequence.items + skipped_count, sequence.count - skipped_count};
}

static void add_edits(sn_edits *edits, sn_edit edit, size_t count)
{
    memset(edits->items + edits->count, (int)edit, count);
    edits->count += count;
}

/* Aligns a `reference` of at most STRIP_HEIGHT symbols. Ties prefer a deletion or insertion to a
 * substitution, which yields more correct words. */
static void align_strip(sn_edit_aligner *aligner, sn_sequence reference, sn_sequence hypothesis,
                        sn_edits *edits)
{
    assert(reference.count <= STRIP_HEIGHT);
    uint64_t *symbol_masks = aligner->symbol_masks.items;
    sn_edit_column *columns = aligner->columns.items;
    delta_masks vertical = {UINT64_MAX, 0};
    toggle_rows(symbol_masks, reference.items, 1, (ptrdiff_t)reference.count);
    for (size_t j = 0; j < hypothesis.count; j++) {
        const delta_masks horizontal =
            advance_column(&vertical, symbol_masks[hypothesis.items[j]], DELTA_POSITIVE);
        columns[j] = (sn_edit_column){vertical.positive, horizontal.positive};
    }
    toggle_rows(symbol_masks, reference.items, 1, (ptrdiff_t)reference.count);

    size_t i = reference.count, j = hypothesis.count;
    uint8_t *const end = edits->items + edits->count + i + j, *first = end;
    while (i && j) {
        const sn_edit edit = reference.items[i - 1] == hypothesis.items[j - 1] ? SN_EDIT_CORRECT
                             : columns[j - 1].above >> (i - 1) & 1             ? SN_EDIT_DELETION
                             : columns[j - 1].left >> (i - 1) & 1 ? SN_EDIT_INSERTION
                                                                  : SN_EDIT_SUBSTITUTION;
        *--first = (uint8_t)edit;
        i -= edit != SN_EDIT_INSERTION;
        j -= edit != SN_EDIT_DELETION;
    }
    add_edits(edits, i ? SN_EDIT_DELETION : SN_EDIT_INSERTION, i + j);
    memmove(edits->items + edits->count, first, (size_t)(end - first));
    edits->count += (size_t)(end - first);
}

/* The range of diagonals (column minus row) that a path may visit. */
typedef struct {
    ptrdiff_t low, high;
} diagonal_band;

static diagonal_band compute_band(size_t row_count, size_t column_count, size_t cost_bound)
{
    const ptrdiff_t length_difference = (ptrdiff_t)column_count - (ptrdiff_t)row_count;
    const ptrdiff_t margin = SN_MAX((ptrdiff_t)cost_bound - labs(length_difference), 0) / 2;
    return (diagonal_band){SN_MIN(length_difference, 0) - margin,
                           SN_MAX(length_difference, 0) + margin};
}

/* Sets `last_row` to the horizontal deltas of the last row. A `stride` of -1 reverses both
 * sequences. Cells outside `band` get an upper bound of their cost. */
static void compute_last_row(uint64_t *symbol_masks, sn_sequence reference, sn_sequence hypothesis,
                             ptrdiff_t stride, diagonal_band band, uint8_t *last_row)
{
    const ptrdiff_t row_count = (ptrdiff_t)reference.count,
                    column_count = (ptrdiff_t)hypothesis.count;
    const uint32_t *row_symbols = reference.items + (stride < 0 ? row_count - 1 : 0);
    const uint32_t *column_symbols = hypothesis.items + (stride < 0 ? column_count - 1 : 0);
    memset(last_row, DELTA_POSITIVE, hypothesis.count);
    for (ptrdiff_t row = 0; row < row_count; row += STRIP_HEIGHT) {
        const ptrdiff_t height = SN_MIN(row_count - row, STRIP_HEIGHT);
        const ptrdiff_t end = SN_MIN(row + height + band.high, column_count);
        const uint64_t last_row_mask = (uint64_t)1 << (height - 1);
        delta_masks vertical = {UINT64_MAX, 0};
        toggle_rows(symbol_masks, row_symbols + row * stride, stride, height);
        for (ptrdiff_t j = SN_MAX(row + band.low, 0); j < end; j++) {
            const delta_masks horizontal =
                advance_column(&vertical, symbol_masks[column_symbols[j * stride]], last_row[j]);
            last_row[j] = (uint8_t)(!!(horizontal.positive & last_row_mask) * DELTA_POSITIVE
                                    + !!(horizontal.negative & last_row_mask) * DELTA_NEGATIVE);
        }
        toggle_rows(symbol_masks, row_symbols + row * stride, stride, height);
    }
}

static size_t add_difference(size_t cost, uint8_t difference)
{
    return cost + (difference == DELTA_POSITIVE) - (difference == DELTA_NEGATIVE);
}

/* The column at which the best path crosses the middle row, and its cost on each side. */
typedef struct {
    size_t column, prefix_cost, suffix_cost;
} split_point;

/* Returns the optimal split if the edit distance is at most `cost_bound`, otherwise the split of a
 * suboptimal path. */
static split_point find_split_point(sn_edit_aligner *aligner, sn_sequence reference,
                                    sn_sequence hypothesis, size_t cost_bound)
{
    const size_t middle = reference.count / 2, column_count = hypothesis.count;
    const diagonal_band band = compute_band(reference.count, column_count, cost_bound);
    uint8_t *forward = aligner->forward.items, *backward = aligner->backward.items;
    compute_last_row(aligner->symbol_masks.items, get_prefix(reference, middle), hypothesis, 1,
                     band, forward);
    compute_last_row(aligner->symbol_masks.items, get_suffix(reference, middle), hypothesis, -1,
                     band, backward);

    split_point candidate = {0, middle, reference.count - middle};
    for (size_t j = 0; j < column_count; j++)
        candidate.suffix_cost = add_difference(candidate.suffix_cost, backward[j]);
    split_point best = candidate;
    while (candidate.column < column_count) {
        candidate.prefix_cost = add_difference(candidate.prefix_cost, forward[candidate.column++]);
        candidate.suffix_cost -= add_difference(0, backward[column_count - candidate.column]);
        if (candidate.prefix_cost + candidate.suffix_cost < best.prefix_cost + best.suffix_cost)
            best = candidate;
    }
    return best;
}

/* `cost_bound` is an estimate. If it is too low, the cost of the path found is a valid bound for a
 * second attempt. */
static void align_halves(sn_edit_aligner *aligner, sn_sequence reference, sn_sequence hypothesis,
                         size_t cost_bound, sn_edits *edits)
{
    if (hypothesis.count == 0) {
        add_edits(edits, SN_EDIT_DELETION, reference.count);
    } else if (reference.count <= STRIP_HEIGHT) {
        align_strip(aligner, reference, hypothesis, edits);
    } else {
        split_point split = find_split_point(aligner, reference, hypothesis, cost_bound);
        if (split.prefix_cost + split.suffix_cost > cost_bound)
            split = find_split_point(aligner, reference, hypothesis,
                                     split.prefix_cost + split.suffix_cost);
        const size_t middle = reference.count / 2;
        align_halves(aligner, get_prefix(reference, middle), get_prefix(hypothesis, split.column),
                     split.prefix_cost, edits);
        align_halves(aligner, get_suffix(reference, middle), get_suffix(hypothesis, split.column),
                     split.suffix_cost, edits);
    }
}

bool sn_edit_align(sn_edit_aligner *aligner, sn_sequence reference, sn_sequence hypothesis,
                   size_t symbol_count, sn_edits *edits)
{
    if (!SN_RESERVE(aligner->symbol_masks, symbol_count)
        || !SN_RESERVE(aligner->columns, hypothesis.count)
        || !SN_RESERVE(aligner->forward, hypothesis.count)
        || !SN_RESERVE(aligner->backward, hypothesis.count)
        || !SN_RESERVE(*edits, edits->count + reference.count + hypothesis.count + 1))
        return false;
    while (aligner->symbol_masks.count < symbol_count)
        aligner->symbol_masks.items[aligner->symbol_masks.count++] = 0;
    align_halves(aligner, reference, hypothesis, INITIAL_COST_BOUND, edits);
    return true;
}

void sn_edit_aligner_free(sn_edit_aligner *aligner)
{
    SN_FREE_ARRAYS(&aligner->symbol_masks, &aligner->columns, &aligner->forward,
                   &aligner->backward);
    *aligner = (sn_edit_aligner){};
}

static bool assign_dense_ids(sn_index_map *dense_id_map, const uint32_t *words, size_t count,
                             uint32_t *dense_ids)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t *dense_id = sn_index_map_find_or_insert(dense_id_map, words[i]);
        if (!dense_id)
            return false;
        if (*dense_id == SN_NONE)
            *dense_id = (uint32_t)dense_id_map->count - 1;
        dense_ids[i] = *dense_id;
    }
    return true;
}

bool sn_count_word_errors(const uint32_t *reference, size_t reference_count,
                          const uint32_t *hypothesis, size_t hypothesis_count, size_t *error_count)
{
    sn_index_map dense_id_map = {};
    SN_AUTO(sn_edit_aligner_free) sn_edit_aligner aligner = {};
    SN_AUTO_ARRAY sn_edits edits = {};
    uint32_t *dense_ids = calloc(reference_count + hypothesis_count + 1, sizeof *dense_ids);
    const bool ok = dense_ids
                    && assign_dense_ids(&dense_id_map, reference, reference_count, dense_ids)
                    && assign_dense_ids(&dense_id_map, hypothesis, hypothesis_count,
                                        dense_ids + reference_count)
                    && sn_edit_align(&aligner, (sn_sequence){dense_ids, reference_count},
                                     (sn_sequence){dense_ids + reference_count, hypothesis_count},
                                     dense_id_map.count, &edits);
    *error_count = 0;
    for (size_t i = 0; i < edits.count; i++)
        *error_count += edits.items[i] != SN_EDIT_CORRECT;
    free(dense_ids);
    sn_index_map_free(&dense_id_map);
    return ok;
}
