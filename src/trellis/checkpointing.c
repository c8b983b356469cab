/* Checkpointing (the island algorithm): stores some rows, and recomputes the others during the
 * backward pass.
 *
 * The band width is not known in advance, so checkpoints are selected online: when the store is
 * full, only every stride-th row is retained, and the stride doubles as needed. Each interval
 * between checkpoints is later processed in the same way, in the remaining memory. */
#include "trellis/pass.h"

#include <string.h>

enum {
    BATCH_BYTES = 4 << 10,        /* size of the rows added between checks of the memory limit */
    MIN_CHECKPOINTS = 8,          /* retained under any limit, so that the depth is logarithmic */
    FORWARD_ONLY_BYTES = 16 << 10 /* limit without a backward pass, to stay in the CPU cache */
};

static sn_trellis_row get_row(const sn_row_store *row_store, size_t position)
{
    const sn_stored_row *stored = &row_store->rows.items[position];
    return (sn_trellis_row){.values = row_store->values.items + stored->offset,
                            .first_state = stored->first_state,
                            .value_count = stored->value_count};
}

static size_t get_max_row_size(const sn_trellis_pass *pass)
{
    return pass->operations.frames_per_row * pass->graph->state_count;
}

static size_t get_used_bytes(const sn_row_store *row_store)
{
    return row_store->values.count * sizeof(float) + row_store->rows.count * sizeof(sn_stored_row);
}

static size_t get_row_end(const sn_row_store *row_store, size_t position)
{
    return position + 1 < row_store->rows.count ? row_store->rows.items[position + 1].offset
                                                : row_store->values.count;
}

/* Of the rows after `base`, retains the newest and those a multiple of `stride` rows from `base`.
 */
static void subsample_checkpoints(sn_row_store *row_store, size_t base, size_t stride)
{
    sn_stored_row *rows = row_store->rows.items;
    size_t retained_count = base + 1, offset = get_row_end(row_store, base);
    for (size_t i = base + 1; i < row_store->rows.count; i++) {
        if (((rows[i].index - rows[base].index) & (stride - 1)) && i + 1 < row_store->rows.count)
            continue;
        const size_t size = get_row_end(row_store, i) - rows[i].offset;
        float *values = row_store->values.items;
        memmove(values + offset, values + rows[i].offset, size * sizeof(float));
        rows[retained_count] = rows[i];
        rows[retained_count++].offset = offset;
        offset += size;
    }
    row_store->rows.count = retained_count;
    row_store->values.count = offset;
}

/* Subsamples until the store is within `target_bytes`. Returns the new stride. */
static size_t compact_checkpoints(sn_row_store *row_store, size_t base, size_t stride,
                                  size_t target_bytes)
{
    subsample_checkpoints(row_store, base, stride);
    while (get_used_bytes(row_store) > target_bytes
           && row_store->rows.count - base > MIN_CHECKPOINTS)
        subsample_checkpoints(row_store, base, stride *= 2);
    return stride;
}

/* Appends the rows up to `end`, exclusive. If no state is active, sets the score to -INFINITY. */
static bool push_rows(sn_trellis_pass *pass, sn_row_store *row_store, size_t end)
{
    const size_t top = row_store->rows.count,
                 start = top ? row_store->rows.items[top - 1].index + 1 : 0;
    const size_t max_value_count = (end - start) * get_max_row_size(pass) + SN_TRELLIS_ROW_PADDING;
    if (!SN_RESERVE(row_store->values, row_store->values.count + max_value_count)
        || !SN_RESERVE(row_store->rows, top + end - start))
        return false;
    sn_trellis_row row = top ? get_row(row_store, top - 1) : (sn_trellis_row){};
    sn_stored_row *stored = row_store->rows.items + top;
    size_t offset = row_store->values.count;
    for (size_t index = start; index < end; index++, offset += row.value_count) {
        row = pass->operations.forward_step(pass, index, row, row_store->values.items + offset);
        if (row.value_count == 0) {
            pass->score = -INFINITY;
            return true;
        }
        *stored++ = (sn_stored_row){.index = index,
                                    .offset = offset,
                                    .first_state = row.first_state,
                                    .value_count = row.value_count};
    }
    row_store->rows.count += end - start;
    row_store->values.count = offset;
    return true;
}

/* Continues the forward pass from the newest stored row up to `end`, exclusive. */
static bool run_forward_pass(sn_trellis_pass *pass, sn_row_store *row_store, size_t end,
                             size_t stride, size_t memory_limit)
{
    const size_t base = row_store->rows.count - 1,
                 initial_bytes = SN_MIN(get_used_bytes(row_store), memory_limit);
    const size_t target_bytes = initial_bytes + (memory_limit - initial_bytes) / 2;
    const size_t max_row_bytes = get_max_row_size(pass) * sizeof(float) + sizeof(sn_stored_row);
    const size_t batch_row_count =
        SN_MIN(memory_limit - target_bytes, (size_t)BATCH_BYTES) / max_row_bytes + 1;
    for (size_t index = row_store->rows.items[base].index + 1;
         index < end && pass->score > -INFINITY; index += batch_row_count) {
        if (!push_rows(pass, row_store, SN_MIN(index + batch_row_count, end)))
            return false;
        if (get_used_bytes(row_store) > memory_limit
            && row_store->rows.count - base >= (size_t)2 * MIN_CHECKPOINTS)
            stride = compact_checkpoints(row_store, base, stride, target_bytes);
    }
    return true;
}

static void pop_row(sn_row_store *row_store)
{
    assert(row_store->rows.count > 0);
    row_store->values.count = row_store->rows.items[--row_store->rows.count].offset;
}

/* Processes the rows before `first_finished_row`. Rows are popped as they are used, so each
 * interval is recomputed in the memory that later rows occupied. */
static bool run_backward_pass(sn_trellis_pass *pass, sn_row_store *row_store,
                              size_t first_finished_row)
{
    while (first_finished_row > 0 && pass->score > -INFINITY) {
        const size_t top = row_store->rows.count - 1;
        if (row_store->rows.items[top].index + 1 == first_finished_row) {
            const sn_trellis_row row = get_row(row_store, top);
            pass->operations.backward_step(pass, --first_finished_row, &row);
            pop_row(row_store);
        } else if (!run_forward_pass(pass, row_store, first_finished_row, 1,
                                     row_store->memory_limit))
            return false;
    }
    return true;
}

bool sn_trellis_pass_run(sn_trellis_pass *pass, sn_row_store *row_store, bool run_backward)
{
    const size_t row_count = (pass->emitter->frame_count - 1) / pass->operations.frames_per_row + 1;
    const size_t no_checkpoints = SIZE_MAX / 2 + 1;
    row_store->rows.count = row_store->values.count = 0;
    pass->score = 0;
    if (!push_rows(pass, row_store, 1))
        return false;
    if (pass->score > -INFINITY
        && !(run_backward ? run_forward_pass(pass, row_store, row_count, 1, row_store->memory_limit)
                          : run_forward_pass(pass, row_store, row_count, no_checkpoints,
                                             FORWARD_ONLY_BYTES)))
        return false;
    if (pass->score == -INFINITY)
        return true;

    const sn_trellis_row last = get_row(row_store, row_store->rows.count - 1);
    const double score = pass->score += pass->operations.finalize(pass, &last);
    pop_row(row_store);
    if (run_backward && !run_backward_pass(pass, row_store, row_count - 1))
        return false;
    if (pass->score > -INFINITY)
        pass->score = score; /* recomputed rows added their normalizers a second time */
    return true;
}
