/* Tests fMLLR and MLLT on synthetic distortions. */
#include "acoustic/transform.h"
#include "support/gaussians.h"
#include "support/support.h"

#include <string.h>

enum { DIM = 40, STATE_COUNT = 200, BASIS_COUNT = 8 };

typedef struct {
    sn_random random;
    sn_gmm_set gmm_set;
    sn_affine ground_truth; /* from the speaker to the model */
    sn_transform_accumulator accumulator;
    sn_fmllr_basis basis;
    float basis_matrices[BASIS_COUNT * SN_FEATURE_STRIDE * SN_FEATURE_STRIDE],
        prior_counts[BASIS_COUNT];
} synthetic_speaker;

static void apply_transform(const sn_affine *transform, const float *x, float *y)
{
    for (size_t i = 0; i < DIM; i++) {
        y[i] = transform->row[i][DIM];
        for (size_t j = 0; j < DIM; j++)
            y[i] += transform->row[i][j] * x[j];
    }
}

/* The ground-truth transform is the identity plus random basis matrices of about unit curvature. */
static int create_speaker(void **state)
{
    synthetic_speaker *speaker = *state = calloc(1, sizeof *speaker);
    require(speaker);
    speaker->gmm_set = create_random_gmm_set(&speaker->random, DIM, STATE_COUNT, 3, 1);
    speaker->basis = (sn_fmllr_basis){.matrix_count = BASIS_COUNT,
                                      .basis_matrices = speaker->basis_matrices,
                                      .prior_counts = speaker->prior_counts};
    sn_affine_set_identity(&speaker->ground_truth, DIM);
    for (size_t n = 0; n < BASIS_COUNT; n++) {
        speaker->prior_counts[n] = 0.01f;
        for (size_t i = 0; i < (size_t)DIM * (DIM + 1); i++) {
            const float step = (float)(sn_random_normal(&speaker->random) / (M_SQRT2 * DIM));
            speaker->basis_matrices[n * sn_fmllr_basis_get_stride(DIM) + i] = step;
            speaker->ground_truth.row[i / (DIM + 1)][i % (DIM + 1)] += n % 2 ? step : -step;
        }
    }
    sn_transform_accumulator_reset(&speaker->accumulator, DIM, speaker->gmm_set.kernels);
    return 0;
}

static int free_speaker(void **state)
{
    sn_gmm_set_free(&((synthetic_speaker *)*state)->gmm_set);
    free(*state);
    return 0;
}

/* Samples a `clean` frame, and writes its preimage under the ground truth to `distorted`. */
static void sample_distorted_frame(synthetic_speaker *speaker, uint32_t mixture, float *clean,
                                   float *distorted)
{
    float transformed[DIM];
    sample_frame(&speaker->random, &speaker->gmm_set, mixture, clean);
    memcpy(distorted, clean, sizeof transformed);
    for (int32_t iteration = 0; iteration < 8;
         iteration++) { /* the error shrinks to a third each time */
        apply_transform(&speaker->ground_truth, distorted, transformed);
        for (size_t d = 0; d < DIM; d++)
            distorted[d] += clean[d] - transformed[d];
    }
}

static void accumulate_frames(synthetic_speaker *speaker, uint32_t frame_count)
{
    for (uint32_t t = 0; t < frame_count; t++) {
        float clean[DIM] = {}, distorted[DIM];
        sn_gmm_posteriors gmm_posteriors;
        sample_distorted_frame(speaker, t % STATE_COUNT, clean, distorted);
        sn_gmm_compute_posteriors(&speaker->gmm_set, t % STATE_COUNT, clean, &gmm_posteriors);
        sn_transform_accumulate_fmllr(&speaker->accumulator, distorted, &speaker->gmm_set,
                                      t % STATE_COUNT, &gmm_posteriors, 1);
    }
    sn_transform_accumulator_flush(&speaker->accumulator);
}

/* Returns the RMS distortion that remains after `transform`, on held-out frames. */
static double compute_residual_error(synthetic_speaker *speaker, const sn_affine *transform)
{
    double sum = 0;
    for (uint32_t m = 0; m < STATE_COUNT; m++) {
        float clean[DIM] = {}, distorted[DIM], restored[DIM];
        sample_distorted_frame(speaker, m, clean, distorted);
        apply_transform(transform, distorted, restored);
        for (size_t d = 0; d < DIM; d++)
            sum += pow(restored[d] - clean[d], 2);
    }
    return sqrt(sum / (STATE_COUNT * DIM));
}

static void test_full_fmllr_inverts_synthetic_distortion(void **state)
{
    synthetic_speaker *speaker = *state;
    enum { FRAME_COUNT = 10000 };
    accumulate_frames(speaker, FRAME_COUNT);
    sn_affine transform, gradient;
    sn_affine_set_identity(&transform, DIM);
    assert_true(compute_residual_error(speaker, &transform) > 0.4);
    require(
        sn_transform_optimize_rows(&speaker->accumulator.stats, DIM, 0, 10, &transform, nullptr));
    /* Estimating n parameters per row has an error of about sqrt(n / FRAME_COUNT). */
    assert_near(compute_residual_error(speaker, &transform), 0,
                1.5 * sqrt((DIM + 1.0) / FRAME_COUNT));
    assert_true(
        sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &transform, &gradient)
        > sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &speaker->ground_truth,
                                         nullptr));
    for (size_t i = 0; i < DIM; i++)
        for (size_t j = 0; j <= DIM; j++)
            assert_near(gradient.row[i][j] / FRAME_COUNT, 0, 1e-3);
}

static void test_basis_fmllr_inverts_distortion_from_100_frames(void **state)
{
    synthetic_speaker *speaker = *state;
    accumulate_frames(speaker, 100);
    sn_affine transform;
    require(sn_estimate_fmllr(&speaker->accumulator, &speaker->basis, &transform, nullptr));
    assert_near(compute_residual_error(speaker, &transform), 0,
                2 * sqrt(BASIS_COUNT / (100.0 * DIM)));
}

static void test_fmllr_stays_near_identity_with_few_frames(void **state)
{
    synthetic_speaker *speaker = *state;
    sn_affine_set_identity(&speaker->ground_truth, DIM);
    for (uint32_t frame_count = 0; frame_count < 30; frame_count += 3) {
        sn_affine transform;
        require(sn_estimate_fmllr(&speaker->accumulator, &(sn_fmllr_basis){}, &transform, nullptr));
        assert_near(compute_residual_error(speaker, &transform), 0, 0.05);
        accumulate_frames(speaker, 3);
    }
}

/* Uses a triangular transform, whose determinant is the product of its diagonal. */
static void test_objective_matches_transformed_likelihood(void **state)
{
    synthetic_speaker *speaker = *state;
    sn_affine identity, transform = speaker->ground_truth;
    sn_affine_set_identity(&identity, DIM);
    double log_det = 0, gain = 0;
    for (size_t i = 0; i < DIM; i++) {
        memset(transform.row[i], 0, i * sizeof(float));
        log_det += logf(transform.row[i][i]);
    }
    for (uint32_t m = 0; m < STATE_COUNT; m++) {
        float frame[DIM], transformed[DIM];
        sn_gmm_posteriors gmm_posteriors;
        sample_frame(&speaker->random, &speaker->gmm_set, m, frame);
        apply_transform(&transform, frame, transformed);
        sn_gmm_compute_posteriors(&speaker->gmm_set, m, frame, &gmm_posteriors);
        sn_transform_accumulate_fmllr(&speaker->accumulator, frame, &speaker->gmm_set, m,
                                      &gmm_posteriors, 0.5f);
        for (size_t i = 0, k = gmm_posteriors.first_component; i < gmm_posteriors.component_count;
             i++, k++)
            gain += 0.5 * gmm_posteriors.posteriors[i]
                    * (log_det + compute_component_log_density(&speaker->gmm_set, k, transformed)
                       - compute_component_log_density(&speaker->gmm_set, k, frame));
    }
    sn_transform_accumulator_flush(&speaker->accumulator);
    assert_near(
        sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &transform, nullptr)
            - sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &identity, nullptr),
        gain, 1e-4 * fabs(gain));
}

/* Both frames and means are distorted, as when diagonal Gaussians model correlated features. The
 * estimate's objective must be at least that of the ground truth. */
static void test_mllt_reaches_ground_truth_objective(void **state)
{
    synthetic_speaker *speaker = *state;
    memset(speaker->gmm_set.means, 0,
           (size_t)sn_gmm_set_get_component_count(&speaker->gmm_set) * DIM * sizeof(float));
    for (size_t i = 0; i < DIM; i++)
        speaker->ground_truth.row[i][DIM] = 0;
    for (uint32_t t = 0; t < 5000; t++) {
        float clean[DIM] = {}, distorted[DIM];
        const uint32_t single = 2 + t % (STATE_COUNT / 3) * 3; /* a mixture of one component */
        sample_distorted_frame(speaker, single, clean, distorted);
        sn_transform_accumulate_mllt(
            &speaker->accumulator, distorted, &speaker->gmm_set,
            &(sn_gmm_posteriors){.first_component = speaker->gmm_set.first_component[single],
                                 .component_count = 1});
    }
    sn_transform_accumulator_flush(&speaker->accumulator);
    sn_affine transform;
    sn_affine_set_identity(&transform, DIM);
    const double ground_truth_objective = sn_transform_compute_objective(
        &speaker->accumulator.stats, DIM, &speaker->ground_truth, nullptr);
    assert_true(
        sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &transform, nullptr)
        < ground_truth_objective - 5000);
    require(
        sn_transform_optimize_rows(&speaker->accumulator.stats, DIM, 0, 10, &transform, nullptr));
    assert_true(
        sn_transform_compute_objective(&speaker->accumulator.stats, DIM, &transform, nullptr)
        > ground_truth_objective);
}

#define with_speaker(test) cmocka_unit_test_setup_teardown(test, create_speaker, free_speaker)

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_speaker(test_full_fmllr_inverts_synthetic_distortion),
        with_speaker(test_basis_fmllr_inverts_distortion_from_100_frames),
        with_speaker(test_fmllr_stays_near_identity_with_few_frames),
        with_speaker(test_objective_matches_transformed_likelihood),
        with_speaker(test_mllt_reaches_ground_truth_objective),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
