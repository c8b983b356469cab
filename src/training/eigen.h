/* Dense linear algebra for training, through OpenBLAS. Square matrices are symmetric and row-major,
 * and only their lower triangles are used. */
#ifndef SN_TRAINING_EIGEN_H
#define SN_TRAINING_EIGEN_H

#include "base/error.h"

/* Sets scatter[size][size] to the sum of r r' over `row_count` rows r, `stride` floats apart. */
[[nodiscard]] bool sn_compute_scatter_matrix(const float *rows, size_t row_count, size_t stride,
                                             uint32_t size, float *scatter, senone_error *error);

/* Writes the `vector_count` largest solutions of A v = value * B v to `values` and
 * vectors[vector_count][size], in descending order and scaled so that v' B v = 1. Overwrites both
 * matrices. `*is_solved` is false if `matrix_b` is not positive definite. */
[[nodiscard]] bool sn_compute_top_eigenvectors(float *matrix_a, float *matrix_b, uint32_t size,
                                               uint32_t vector_count, float *values, float *vectors,
                                               bool *is_solved, senone_error *error);

#endif
