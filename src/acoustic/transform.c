/* Estimation of transforms from sufficient statistics. The matrices are too small to benefit from
 * BLAS, and avoiding it keeps that dependency out of recognition. */
#include "acoustic/transform.h"

#include <math.h>
#include <string.h>

enum {
    MIN_FRAMES_FOR_FULL_TRANSFORM = 600,
    MIN_ROW_ITERATIONS = 10,
    MAX_ROW_ITERATIONS = 40,
    MAX_BASIS_ITERATIONS = 6,
    MAX_STEP_HALVINGS = 6
};

/* Adjacent frames are strongly correlated, so the basis's prior counts are scaled by this. */
constexpr float frames_per_sample = 30;

typedef struct {
    double elements[SN_FEATURE_STRIDE][SN_FEATURE_STRIDE];
} square_matrix;

/* In-place Gauss-Jordan inversion. Returns log|det|, or -INFINITY for a singular matrix. */
static double invert_matrix(square_matrix *matrix, uint32_t size)
{
    uint32_t pivot_rows[SN_FEATURE_STRIDE];
    double log_det = 0, row[SN_FEATURE_STRIDE];
    for (uint32_t k = 0; k < size; k++) {
        uint32_t pivot = k;
        for (uint32_t i = k + 1; i < size; i++)
            pivot = fabs(matrix->elements[i][k]) > fabs(matrix->elements[pivot][k]) ? i : pivot;
        const double value = matrix->elements[pivot][k];
        if (!isnormal(value))
            return -INFINITY;
        log_det += log(fabs(value));
        pivot_rows[k] = pivot;
        memcpy(row, matrix->elements[pivot], sizeof row);
        memmove(matrix->elements[pivot], matrix->elements[k], sizeof row);
        row[k] = 1;
        for (uint32_t j = 0; j < size; j++)
            row[j] /= value;
        for (uint32_t i = 0; i < size; i++) {
            const double factor = matrix->elements[i][k];
            matrix->elements[i][k] = 0;
            for (uint32_t j = 0; j < size; j++)
                matrix->elements[i][j] -= factor * row[j];
        }
        memcpy(matrix->elements[k], row, sizeof row);
    }
    for (uint32_t k = size; k-- > 0;) {
        for (uint32_t i = 0; i < size; i++) {
            const double value = matrix->elements[i][k];
            matrix->elements[i][k] = matrix->elements[i][pivot_rows[k]];
            matrix->elements[i][pivot_rows[k]] = value;
        }
    }
    return log_det;
}

/* Writes the transposed inverse of the linear part, whose row i is the gradient of log|det| with
 * respect to row i. Returns log|det|. */
static double compute_cofactors(const sn_affine *transform, uint32_t dim, square_matrix *result)
{
    memset(result, 0, sizeof *result);
    for (uint32_t i = 0; i < dim; i++)
        for (uint32_t j = 0; j < dim; j++)
            result->elements[j][i] = transform->row[i][j];
    return invert_matrix(result, dim);
}

static double compute_dot_product(const double *a, const double *b, uint32_t size)
{
    double partial_sums[4] = {};
    uint32_t j = 0;
    for (; j + 4 <= size; j += 4)
        for (uint32_t lane = 0; lane < 4; lane++)
            partial_sums[lane] += a[j + lane] * b[j + lane];
    for (; j < size; j++)
        partial_sums[0] += a[j] * b[j];
    return partial_sums[0] + partial_sums[1] + partial_sums[2] + partial_sums[3];
}

static void multiply_packed_symmetric(const double *triangle, const double *x, uint32_t size,
                                      double *restrict product)
{
    for (uint32_t j = 0; j < size; triangle += ++j) {
        product[j] = compute_dot_product(triangle, x, j + 1);
        for (uint32_t k = 0; k < j; k++)
            product[k] += triangle[k] * x[j];
    }
}

double sn_transform_compute_objective(const sn_transform_sufficient_stats *stats, uint32_t dim,
                                      const sn_affine *transform, sn_affine *gradient)
{
    square_matrix inverse;
    double objective = stats->occupancy * compute_cofactors(transform, dim, &inverse);
    for (uint32_t i = 0; i < dim; i++) {
        double row[SN_FEATURE_STRIDE], product[SN_FEATURE_STRIDE];
        for (uint32_t j = 0; j <= dim; j++)
            row[j] = transform->row[i][j];
        multiply_packed_symmetric(stats->quadratic[i], row, dim + 1, product);
        objective += compute_dot_product(row, stats->linear[i], dim + 1)
                     - compute_dot_product(row, product, dim + 1) / 2;
        for (uint32_t j = 0; gradient && j <= dim; j++)
            gradient->row[i][j] = (float)(stats->occupancy * inverse.elements[i][j]
                                          + stats->linear[i][j] - product[j]);
    }
    return objective;
}

/* The optimization problem for one row, including the prior. */
typedef struct {
    square_matrix inverse;                       /* of the quadratic term */
    double least_squares_row[SN_FEATURE_STRIDE]; /* the solution without the determinant term */
} row_problem;

static bool build_row_problem(const sn_transform_sufficient_stats *stats, uint32_t dim, uint32_t i,
                              double prior_count, const float *initial, row_problem *problem)
{
    double linear[SN_FEATURE_STRIDE];
    const double *triangle = stats->quadratic[i];
    for (uint32_t j = 0; j <= dim; triangle += ++j) {
        for (uint32_t k = 0; k <= j; k++)
            problem->inverse.elements[j][k] = problem->inverse.elements[k][j] = triangle[k];
        const double prior_precision = prior_count * triangle[j] / stats->occupancy;
        problem->inverse.elements[j][j] += prior_precision;
        linear[j] = stats->linear[i][j] + prior_precision * initial[j];
    }
    if (!isfinite(invert_matrix(&problem->inverse, dim + 1)))
        return false;
    for (uint32_t j = 0; j <= dim; j++)
        problem->least_squares_row[j] =
            compute_dot_product(problem->inverse.elements[j], linear, dim + 1);
    return true;
}

/* Closed-form update of row `i` (Gales, 1998), followed by a rank-one update of `cofactor`. */
static void solve_row(const row_problem *problem, double occupancy, uint32_t dim, uint32_t i,
                      square_matrix *cofactor, float *row)
{
    double cofactor_row[SN_FEATURE_STRIDE], direction[SN_FEATURE_STRIDE],
        best[SN_FEATURE_STRIDE] = {};
    memcpy(cofactor_row, cofactor->elements[i], sizeof cofactor_row);
    for (uint32_t j = 0; j <= dim; j++)
        direction[j] = compute_dot_product(problem->inverse.elements[j], cofactor_row, dim);
    const double a = compute_dot_product(cofactor_row, direction, dim),
                 b = compute_dot_product(cofactor_row, problem->least_squares_row, dim);
    const double step_size = (sqrt(b * b + 4 * a * occupancy) - b) / (2 * a);
    if (!isfinite(step_size))
        return;
    for (uint32_t j = 0; j <= dim; j++)
        row[j] = (float)(best[j] = problem->least_squares_row[j] + step_size * direction[j]);
    const double determinant_ratio = compute_dot_product(best, cofactor_row, dim);
    for (uint32_t k = 0; k < dim; k++) {
        const double factor =
            (compute_dot_product(best, cofactor->elements[k], dim) - (k == i)) / determinant_ratio;
        for (uint32_t j = 0; j < dim; j++)
            cofactor->elements[k][j] -= factor * cofactor_row[j];
    }
}

/* The likelihood of nearly constant features, such as a steady tone's, increases without bound as
 * they are scaled up. No speaker's transform needs an element of magnitude 10. */
static bool is_within_bounds(const sn_affine *transform, uint32_t dim)
{
    for (uint32_t i = 0; i < dim; i++)
        for (uint32_t j = 0; j < dim; j++)
            if (!(fabsf(transform->row[i][j]) < 10))
                return false;
    return true;
}

bool sn_transform_optimize_rows(const sn_transform_sufficient_stats *stats, uint32_t dim,
                                double prior_count, uint32_t iteration_count, sn_affine *transform,
                                senone_error *error)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    row_problem *problems = SN_NEW(&scratch, row_problem, dim);
    if (!problems)
        return sn_fail_memory(error);
    const sn_affine initial = *transform;
    square_matrix cofactor;
    bool is_solvable =
        stats->occupancy > 0 && isfinite(compute_cofactors(transform, dim, &cofactor));
    for (uint32_t i = 0; is_solvable && i < dim; i++)
        is_solvable =
            build_row_problem(stats, dim, i, prior_count, transform->row[i], &problems[i]);
    for (uint32_t iteration = 0; is_solvable && iteration < iteration_count; iteration++)
        for (uint32_t i = 0; i < dim; i++)
            solve_row(&problems[i], stats->occupancy, dim, i, &cofactor, transform->row[i]);
    if (!is_within_bounds(transform, dim))
        *transform = initial;
    return true;
}

typedef struct {
    float coefficients[SN_MAX_BASIS_MATRICES];
    sn_affine transform, gradient;
    double objective; /* including the prior */
} basis_point;

static void evaluate_basis_point(const sn_transform_accumulator *accumulator,
                                 const sn_fmllr_basis *basis, basis_point *point)
{
    const uint32_t dim = accumulator->dim;
    float flat_offset[SN_FEATURE_STRIDE * SN_FEATURE_STRIDE] = {};
    double penalty = 0;
    for (uint32_t n = 0; n < basis->matrix_count; n++) {
        if (point->coefficients[n] != 0)
            accumulator->kernels->add_row(
                flat_offset, basis->basis_matrices + n * sn_fmllr_basis_get_stride(dim),
                point->coefficients[n], (uint32_t)sn_fmllr_basis_get_stride(dim));
        penalty += frames_per_sample * basis->prior_counts[n] * point->coefficients[n]
                   * point->coefficients[n] / 2;
    }
    sn_affine_set_identity(&point->transform, dim);
    for (uint32_t i = 0; i < dim; i++)
        for (uint32_t j = 0; j <= dim; j++)
            point->transform.row[i][j] += flat_offset[i * (dim + 1) + j];
    point->objective = sn_transform_compute_objective(&accumulator->stats, dim, &point->transform,
                                                      &point->gradient)
                       - penalty;
}

/* Newton's method with the basis's unit curvature. Halves the step until the objective improves. */
static void optimize_basis_coefficients(const sn_transform_accumulator *accumulator,
                                        const sn_fmllr_basis *basis, sn_affine *transform)
{
    const uint32_t dim = accumulator->dim, stride = (uint32_t)sn_fmllr_basis_get_stride(dim);
    basis_point current = {}, trial;
    evaluate_basis_point(accumulator, basis, &current);
    float step_size = 1;
    for (uint32_t iteration = 0, halving_count = 0;
         iteration < MAX_BASIS_ITERATIONS && halving_count < MAX_STEP_HALVINGS;) {
        float flat_gradient[SN_FEATURE_STRIDE * SN_FEATURE_STRIDE] = {};
        for (uint32_t i = 0; i < dim; i++)
            memcpy(flat_gradient + i * (dim + 1), current.gradient.row[i],
                   (dim + 1) * sizeof *flat_gradient);
        for (uint32_t n = 0; n < basis->matrix_count; n++) {
            const float prior_count = frames_per_sample * basis->prior_counts[n];
            const float projected_gradient = accumulator->kernels->compute_dot_product(
                basis->basis_matrices + n * stride, flat_gradient, stride);
            trial.coefficients[n] =
                current.coefficients[n]
                + step_size * (projected_gradient - prior_count * current.coefficients[n])
                      / ((float)accumulator->stats.occupancy + prior_count);
        }
        evaluate_basis_point(accumulator, basis, &trial);
        if (trial.objective > current.objective && is_within_bounds(&trial.transform, dim)) {
            current = trial;
            iteration++;
        } else {
            step_size /= 2;
            halving_count++;
        }
    }
    *transform = current.transform;
}

bool sn_estimate_fmllr(const sn_transform_accumulator *accumulator, const sn_fmllr_basis *basis,
                       sn_affine *transform, senone_error *error)
{
    optimize_basis_coefficients(accumulator, basis, transform);
    /* The prior constrains low-curvature directions most, so it decays quadratically with
     * occupancy. */
    const double occupancy = accumulator->stats.occupancy,
                 prior_count = 1000 * pow(1000 / occupancy, 2);
    const uint32_t iteration_count = occupancy < 2000 ? MIN_ROW_ITERATIONS : MAX_ROW_ITERATIONS;
    return occupancy < MIN_FRAMES_FOR_FULL_TRANSFORM
           || sn_transform_optimize_rows(&accumulator->stats, accumulator->dim, prior_count,
                                         iteration_count, transform, error);
}
