#include "frontend/deltas.h"

#include "base/memory.h"

#include <string.h>

/* Writes the deltas of the `dim` columns at `columns` to the next `dim` columns. */
static void append_deltas(float *columns, size_t frame_count, size_t dim, size_t stride)
{
    for (size_t t = 0; t < frame_count; t++) {
        const float *second_previous = columns + (t - SN_MIN(t, 2)) * stride;
        const float *previous = columns + (t - SN_MIN(t, 1)) * stride;
        const float *next = columns + SN_MIN(t + 1, frame_count - 1) * stride;
        const float *second_next = columns + SN_MIN(t + 2, frame_count - 1) * stride;
        float *restrict deltas = columns + t * stride + dim;
        for (size_t d = 0; d < dim; d++)
            deltas[d] =
                0.1f * (next[d] - previous[d]) + 0.2f * (second_next[d] - second_previous[d]);
    }
}

void sn_add_deltas(const float *cepstra, size_t frame_count, uint32_t dim, float *output)
{
    if (frame_count == 0)
        return;
    const size_t stride = 3 * (size_t)dim;
    for (size_t t = 0; t < frame_count; t++)
        memcpy(output + t * stride, cepstra + t * dim, dim * sizeof *output);
    append_deltas(output, frame_count, dim, stride);
    append_deltas(output + dim, frame_count, dim, stride);
}
