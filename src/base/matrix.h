/* Multiplication of small float matrices, compiled for each SIMD level. */
#ifndef SN_BASE_MATRIX_H
#define SN_BASE_MATRIX_H

#include "base/simd.h"

#include <stddef.h>

enum { SN_ROW_ALIGNMENT = 16 }; /* rows of floats are padded to a multiple of this */

typedef struct {
    const float *values;
    size_t row_stride, column_stride; /* rows may overlap; swapping the strides transposes */
} sn_matrix_view;

typedef struct {
    /* output[row_count][width] += left[row_count][depth] * right[depth][width]. The row stride of
     * `right` and `output` is `width` rounded up to SN_ROW_ALIGNMENT; the padding may be accessed.
     */
    void (*multiply_add)(sn_matrix_view left, const float *right, float *output, size_t row_count,
                         size_t depth, size_t width);
} sn_matrix_kernels;

SN_SIMD_DECLARE(const sn_matrix_kernels, sn_matrix_kernels);

/* Returns the kernels for sn_simd_get_best_level(). */
static inline const sn_matrix_kernels *sn_get_matrix_kernels(void)
{
    const sn_simd_level level = sn_simd_get_best_level();
    return SN_SIMD_SELECT(sn_matrix_kernels, level);
}

#endif
