/* Matrix products through OpenBLAS, for any number of threads at once. */
#ifndef SN_TRAINING_NEURAL_SGEMM_H
#define SN_TRAINING_NEURAL_SGEMM_H

#include "base/error.h"

#include <cblas.h>

typedef struct {
    typeof(cblas_sgemm) *sgemm;
} sn_blas;

/* A row-major matrix whose rows are `stride` floats apart, or the transpose of that matrix. */
typedef struct {
    const float *values;
    size_t stride;
    bool is_transposed;
} sn_operand;

/* Loads OpenBLAS for use by `thread_count` threads. It stays loaded. Fails if the library is
 * missing, or if its buffers exceed the address space limit. */
[[nodiscard]] bool sn_blas_open(sn_blas *blas, uint32_t thread_count, senone_error *error);

static inline sn_operand sn_as_matrix(const float *values, size_t stride)
{
    return (sn_operand){.values = values, .stride = stride};
}

static inline sn_operand sn_as_transpose(const float *values, size_t stride)
{
    return (sn_operand){.values = values, .stride = stride, .is_transposed = true};
}

/* product[row_count][column_count] = left * right + product_scale * product, where `depth` is the
 * number of columns of `left`. */
static inline void sn_blas_multiply(const sn_blas *blas, sn_operand left, sn_operand right,
                                    size_t row_count, size_t column_count, size_t depth,
                                    float product_scale, float *product)
{
    blas->sgemm(CblasRowMajor, left.is_transposed ? CblasTrans : CblasNoTrans,
                right.is_transposed ? CblasTrans : CblasNoTrans, (blasint)row_count,
                (blasint)column_count, (blasint)depth, 1, left.values, (blasint)left.stride,
                right.values, (blasint)right.stride, product_scale, product, (blasint)column_count);
}

#endif
