/* Tests the kernels of every supported SIMD level against scalar code, and GMM quantization. */
#include "support/kernel_cases.h"
#include "support/support.h"

static void test_simd_kernels_match_reference(void **state)
{
    (void)state;
    static const kernel_workload_size sizes[] = {{1, 1, 3, 1},    {7, 2, 11, 3},   {16, 3, 40, 17},
                                                 {33, 5, 133, 5}, {39, 4, 62, 33}, {40, 41, 400, 8},
                                                 {47, 1, 3, 256}};
    for (sn_simd_level simd_level = SN_SIMD_BASELINE; simd_level <= sn_simd_get_best_level();
         simd_level++) {
        for (size_t s = 0; s < SN_COUNT(sizes); s++) {
            kernel_workload workload;
            workload_init(&workload, sizes[s], simd_level);
            for (size_t k = 0; k < SN_COUNT(kernel_cases); k++) {
                const double error = kernel_cases[k].check(&workload);
                if (error > kernel_cases[k].tolerance)
                    fail_msg("%s, %s, %u dimensions: maximum error is %g", kernel_cases[k].name,
                             sn_simd_get_level_name(simd_level), sizes[s].dim, error);
            }
            workload_free(&workload);
        }
    }
}

/* Returns GMMs whose features have different scales and large offsets. */
static sn_gmm_set create_unnormalized_gmm_set(sn_random *random)
{
    sn_gmm_set gmm_set = create_random_gmm_set(random, 40, 30, 6, 1);
    for (size_t i = 0; i < (size_t)sn_gmm_set_get_component_count(&gmm_set) * gmm_set.dim; i++) {
        const float unit = exp2f((float)(i % gmm_set.dim % 9) - 4);
        gmm_set.means[i] = (gmm_set.means[i] + 20) * unit;
        gmm_set.variances[i] *= unit * unit;
    }
    sn_gmm_set_prepare(&gmm_set);
    return gmm_set;
}

static double compute_quantized_score(const sn_gmm_scorer *scorer, uint32_t mixture,
                                      const float *frame)
{
    sn_frame_block block;
    int16_t costs[SN_BLOCK_FRAMES];
    sn_gmm_scorer_quantize_frames(scorer, frame, 1, &block);
    sn_gmm_scorer_score_block(scorer, &block, mixture, 1, costs);
    return -(double)costs[0] / SN_COST_SCALE;
}

static void test_quantization_round_trips(void **state)
{
    (void)state;
    sn_random random = {1};
    sn_gmm_set gmm_set = create_unnormalized_gmm_set(&random), dequantized;
    float bias[30];
    for (size_t m = 0; m < SN_COUNT(bias); m++)
        bias[m] = -(float)m / 10;
    sn_gmm_scorer scorer;
    senone_error error;
    assert_ok(sn_gmm_scorer_quantize(&scorer, &gmm_set, bias, &error), error);
    assert_ok(sn_gmm_scorer_dequantize(&scorer, &dequantized, &error), error);
    assert_memory_equal(dequantized.first_component, gmm_set.first_component,
                        (gmm_set.mixture_count + 1) * sizeof *gmm_set.first_component);
    for (size_t k = 0; k < sn_gmm_set_get_component_count(&gmm_set); k++) {
        assert_near(dequantized.weights[k], gmm_set.weights[k], 1e-4);
        for (size_t i = k * gmm_set.dim; i < (k + 1) * gmm_set.dim; i++) {
            assert_near(dequantized.means[i], gmm_set.means[i], 0.04 * sqrtf(gmm_set.variances[i]));
            assert_near(dequantized.variances[i] / gmm_set.variances[i], 1, 0.01);
        }
    }
    for (uint32_t m = 0; m < gmm_set.mixture_count;
         m++) { /* 40 independent quantization errors of about 0.02 each */
        float frame[SN_FEATURE_STRIDE] = {};
        sample_frame(&random, &gmm_set, m, frame);
        assert_near(compute_quantized_score(&scorer, m, frame),
                    compute_mixture_log_density(&gmm_set, m, frame) + bias[m], 0.4);
    }
    sn_gmm_scorer_free(&scorer);
    sn_gmm_set_free(&gmm_set);
    sn_gmm_set_free(&dequantized);
}

/* If the integer sums overflowed, the least likely frames would score best. */
static void test_outlier_frames_saturate_cost(void **state)
{
    (void)state;
    sn_random random = {2};
    sn_gmm_set gmm_set = create_random_gmm_set(&random, SN_MAX_FEATURES, 200, 1, 1);
    for (size_t d = 0; d < gmm_set.dim; d++) {
        gmm_set.means[d] = 1000;
        gmm_set.variances[d] = 1e-8f;
    }
    sn_gmm_scorer scorer;
    senone_error error;
    assert_ok(sn_gmm_scorer_quantize(&scorer, &gmm_set, nullptr, &error), error);
    for (int32_t power = 0; power < 40; power++) {
        float frame[SN_FEATURE_STRIDE] = {};
        for (size_t d = 0; d < gmm_set.dim; d++)
            frame[d] = -exp2f((float)power);
        assert_near(compute_quantized_score(&scorer, 0, frame),
                    -(double)SN_MAX_FRAME_COST / SN_COST_SCALE, 0);
    }
    sn_gmm_scorer_free(&scorer);
    sn_gmm_set_free(&gmm_set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_simd_kernels_match_reference),
        cmocka_unit_test(test_quantization_round_trips),
        cmocka_unit_test(test_outlier_frames_saturate_cost),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
