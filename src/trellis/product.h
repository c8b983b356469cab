/* Vector-matrix products in the sum-product (`use_sum`) or max-plus semiring. In the former, a
 * negative factor counts as zero. Include from *.simd.c files only. */
#ifndef SN_TRELLIS_PRODUCT_H
#define SN_TRELLIS_PRODUCT_H

#include "trellis/lanes.h"

#include <stddef.h>

enum { MAX_TILE_VECTORS = 8 }; /* accumulators held in registers */

typedef struct {
    const float *factors; /* `factor_count` elements, `factor_stride` apart */
    size_t factor_stride, factor_count;
    const float *matrix;
    size_t stride;
} product_operands;

/* Computes `vector_count` vectors of `result`, starting at `column`. */
INLINE void multiply_tile(const product_operands *operands, uint32_t column, int vector_count,
                          bool use_sum, float *result)
{
    sn_vf totals[MAX_TILE_VECTORS];
    for (int v = 0; v < vector_count; v++)
        totals[v] = sn_vf_splat(use_sum ? 0 : -INFINITY);
    for (size_t i = 0; i < operands->factor_count; i++) {
        const sn_vf factor = sn_vf_splat(operands->factors[i * operands->factor_stride]);
        const float *row = operands->matrix + i * operands->stride + column;
        for (int v = 0; v < vector_count; v++)
            if (use_sum)
                totals[v] += sn_vf_max(factor, (sn_vf){}) * load_vector(row + v * SN_LANES);
            else
                totals[v] = sn_vf_max(totals[v], factor + load_vector(row + v * SN_LANES));
    }
    for (int v = 0; v < vector_count; v++)
        store_vector(result + column + v * SN_LANES, totals[v]);
}

/* Writes the first `width` elements of the product to `result`, in whole vectors. */
INLINE void multiply_vector_matrix(product_operands operands, uint32_t width, bool use_sum,
                                   float *result)
{
    uint32_t column = 0;
    for (; column + MAX_TILE_VECTORS * SN_LANES <= width; column += MAX_TILE_VECTORS * SN_LANES)
        multiply_tile(&operands, column, MAX_TILE_VECTORS, use_sum, result);
    for (; column + 4 * SN_LANES <= width; column += 4 * SN_LANES)
        multiply_tile(&operands, column, 4, use_sum, result);
    for (; column + 2 * SN_LANES <= width; column += 2 * SN_LANES)
        multiply_tile(&operands, column, 2, use_sum, result);
    if (column < width)
        multiply_tile(&operands, column, 1, use_sum, result);
}

/* Returns the product of `factors` and a square `matrix` that is one vector wide. */
INLINE sn_vf multiply_narrow(sn_vf factors, const float *matrix, size_t stride, bool use_sum)
{
    sn_vf terms[SN_LANES];
    if (use_sum)
        factors = sn_vf_max(factors, (sn_vf){});
#pragma GCC unroll 16
    for (int i = 0; i < SN_LANES; i++)
        if (use_sum)
            terms[i] = factors[i] * load_vector(matrix + i * stride);
        else
            terms[i] = factors[i] + load_vector(matrix + i * stride);
#pragma GCC unroll 16
    for (int i = SN_LANES - 1; i > 0; i--) /* tree reduction, for a short dependency chain */
        if (use_sum)
            terms[i & (i - 1)] += terms[i];
        else
            terms[i & (i - 1)] = sn_vf_max(terms[i & (i - 1)], terms[i]);
    return terms[0];
}

#endif
