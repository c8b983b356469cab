#include "base/matrix.h"

#include "base/memory.h"
#include "base/vector.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { TILE_ROWS = 6, TILE_VECTORS = 2 };

/* Inlined with constant tile sizes, so that the accumulators stay in registers. */
static inline __attribute__((always_inline)) void multiply_tile(sn_matrix_view left,
                                                                const float *right, float *output,
                                                                size_t depth, size_t stride,
                                                                int row_count, int vector_count)
{
    sn_vf sum[TILE_ROWS][TILE_VECTORS] = {};
    for (size_t k = 0; k < depth; k++) {
        const sn_vf *right_row = (const sn_vf *)(right + k * stride);
        UNROLLED for (int row = 0; row < row_count; row++)
        {
            const float factor = left.values[row * left.row_stride + k * left.column_stride];
            UNROLLED for (int v = 0; v < vector_count; v++) sum[row][v] += factor * right_row[v];
        }
    }
    UNROLLED for (int row = 0; row < row_count; row++)
    {
        UNROLLED for (int v = 0; v < vector_count; v++)((sn_vf *)(output + row * stride))[v] +=
            sum[row][v];
    }
}

static inline __attribute__((always_inline)) void multiply_strip(sn_matrix_view left,
                                                                 const float *right, float *output,
                                                                 size_t row_count, size_t depth,
                                                                 size_t stride, int vector_count)
{
    size_t row = 0;
    for (; row + TILE_ROWS <= row_count;
         row += TILE_ROWS, left.values += TILE_ROWS * left.row_stride)
        multiply_tile(left, right, output + row * stride, depth, stride, TILE_ROWS, vector_count);
    for (; row + 2 <= row_count; row += 2, left.values += 2 * left.row_stride)
        multiply_tile(left, right, output + row * stride, depth, stride, 2, vector_count);
    if (row < row_count)
        multiply_tile(left, right, output + row * stride, depth, stride, 1, vector_count);
}

static void multiply_add(sn_matrix_view left, const float *right, float *output, size_t row_count,
                         size_t depth, size_t width)
{
    const size_t stride = SN_ROUND_UP(width, SN_ROW_ALIGNMENT);
    size_t column = 0;
    for (; column + SN_LANES < width; column += TILE_VECTORS * SN_LANES)
        multiply_strip(left, right + column, output + column, row_count, depth, stride,
                       TILE_VECTORS);
    if (column < width)
        multiply_strip(left, right + column, output + column, row_count, depth, stride, 1);
}

const sn_matrix_kernels SN_SIMD_NAME(sn_matrix_kernels) = {.multiply_add = multiply_add};
