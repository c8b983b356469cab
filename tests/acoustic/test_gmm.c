/* Tests EM, splitting and pruning against synthetic mixtures and the documented thresholds. */
#include "support/gaussians.h"
#include "support/support.h"

enum { DIM = 5, FRAME_COUNT = 6000 };

static const float low_floor[DIM] = {1e-3f, 1e-3f, 1e-3f, 1e-3f, 1e-3f};
static const sn_gmm_update_options plain_em = {.variance_floor = low_floor};
static float frames[FRAME_COUNT][DIM];

/* Runs the E step for a set of one GMM. Returns the mean log likelihood per frame. */
static double run_e_step(const sn_gmm_set *gmm_set, sn_arena *arena, sn_gmm_stats *stats)
{
    sn_gmm_batch_stats batch = sn_gmm_batch_stats_create(gmm_set, arena);
    *stats = sn_gmm_stats_create(gmm_set, arena);
    require(!arena->failed);
    sn_gmm_posteriors gmm_posteriors;
    double sum = 0;
    for (size_t t = 0; t < FRAME_COUNT; t++) {
        sum += sn_gmm_compute_posteriors(gmm_set, 0, frames[t], &gmm_posteriors);
        sn_gmm_batch_stats_accumulate(&batch, gmm_set, &gmm_posteriors, 1);
    }
    sn_gmm_batch_stats_flush(&batch, gmm_set, stats);
    return sum / FRAME_COUNT;
}

/* `mixup_options` may be nullptr. Returns the log likelihood before the update. */
static double run_em_iteration(sn_gmm_set *gmm_set, const sn_gmm_update_options *options,
                               const sn_mixup_options *mixup_options)
{
    SN_AUTO_ARENA sn_arena arena = {};
    sn_gmm_stats stats;
    sn_mixup_result result;
    const double likelihood = run_e_step(gmm_set, &arena, &stats);
    sn_gmm_set_update(gmm_set, &stats, options);
    require(!mixup_options || sn_gmm_set_mix_up(gmm_set, &stats, mixup_options, &result, nullptr));
    return likelihood;
}

static void sample_frames(sn_random *random, const sn_gmm_set *ground_truth)
{
    for (size_t t = 0; t < FRAME_COUNT; t++)
        sample_frame(random, ground_truth, 0, frames[t]);
}

static void test_em_never_decreases_likelihood(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 8; seed++) {
        sn_random random = {seed};
        sn_gmm_set ground_truth = create_random_gmm_set(&random, DIM, 1, 5, 1.5);
        sn_gmm_set gmm_set = create_random_gmm_set(&random, DIM, 1, 1 + seed, 1);
        sample_frames(&random, &ground_truth);
        const double initial = run_em_iteration(&gmm_set, &plain_em, nullptr);
        double previous = initial;
        for (int32_t iteration = 0; iteration < 20; iteration++) {
            const double current = run_em_iteration(&gmm_set, &plain_em, nullptr);
            assert_true(current >= previous - 1e-5); /* tolerance for float rounding */
            previous = current;
        }
        assert_true(previous > initial + 0.1);
        sn_gmm_set_free(&ground_truth);
        sn_gmm_set_free(&gmm_set);
    }
}

static void assert_component_found(const sn_gmm_set *ground_truth, size_t k,
                                   const sn_gmm_set *gmm_set)
{
    const float *mean = ground_truth->means + k * DIM;
    size_t best = 0;
    for (size_t i = 1; i < sn_gmm_set_get_component_count(gmm_set); i++)
        if (compute_component_log_density(gmm_set, i, mean)
            > compute_component_log_density(gmm_set, best, mean))
            best = i;
    const double error =
        4 / sqrt(FRAME_COUNT * (double)ground_truth->weights[k]); /* standard errors */
    assert_near(gmm_set->weights[best] / ground_truth->weights[k], 1, error);
    for (size_t d = 0; d < DIM; d++) {
        const double variance = ground_truth->variances[k * DIM + d];
        assert_near(gmm_set->means[best * DIM + d], mean[d], error * sqrt(variance));
        assert_near(gmm_set->variances[best * DIM + d] / variance, 1, error * M_SQRT2);
    }
}

/* The means are so large that uncentered second moments would lose the variances. */
static void test_splitting_recovers_synthetic_mixture(void **state)
{
    (void)state;
    sn_random random = {1};
    sn_gmm_set ground_truth = create_random_gmm_set(&random, DIM, 1, 3, 0);
    sn_gmm_set gmm_set = create_random_gmm_set(&random, DIM, 1, 1, 0);
    for (size_t d = 0; d < DIM; d++) {
        gmm_set.means[d] = 4990;
        for (size_t k = 0; k < 3; k++)
            ground_truth.means[k * DIM + d] = 5000 + 4 * (float)((k + d) % 3);
    }
    sn_gmm_set_prepare(&gmm_set);
    sample_frames(&random, &ground_truth);
    const sn_mixup_options mixup_options = {
        .split_ratio = 0.9f, .prune_ratio = 50, .min_occupancy = 20, .max_gaussian_count = 3};
    for (int32_t iteration = 0; iteration < 90; iteration++)
        run_em_iteration(&gmm_set, &plain_em, iteration % 30 == 0 ? &mixup_options : nullptr);
    assert_int_equal(sn_gmm_set_get_component_count(&gmm_set), 3);
    for (size_t k = 0; k < 3; k++)
        assert_component_found(&ground_truth, k, &gmm_set);
    sn_gmm_set_free(&ground_truth);
    sn_gmm_set_free(&gmm_set);
}

static void test_update_applies_map_prior_and_variance_floor(void **state)
{
    (void)state;
    sn_random random = {2};
    sn_gmm_set gmm_set = create_random_gmm_set(&random, DIM, 1, 1, 0);
    for (size_t t = 0; t < FRAME_COUNT; t++)
        for (size_t d = 0; d < DIM; d++)
            frames[t][d] = 4;
    const float old_variance = gmm_set.variances[0];
    run_em_iteration(
        &gmm_set, &(sn_gmm_update_options){.variance_floor = low_floor, .map_tau = 3 * FRAME_COUNT},
        nullptr);
    assert_near(gmm_set.means[0], 1, 1e-4);
    assert_near(gmm_set.variances[0], 0.75 * (old_variance + 1) + 0.25 * 9, 1e-3);
    run_em_iteration(&gmm_set, &plain_em, nullptr);
    assert_near(gmm_set.means[0], 4, 1e-3);
    assert_near(gmm_set.variances[0], low_floor[0], 0);
    sn_gmm_set_free(&gmm_set);
}

/* Runs mix-up with each mixture's `occupancy` distributed in proportion to its weights. */
static sn_mixup_result mix_up(sn_gmm_set *gmm_set, const double *occupancy,
                              sn_mixup_options mixup_options)
{
    SN_AUTO_ARENA sn_arena arena = {};
    const sn_gmm_stats stats = sn_gmm_stats_create(gmm_set, &arena);
    require(stats.occupancy);
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
            stats.occupancy[k] = occupancy[m] * gmm_set->weights[k];
    sn_mixup_result result;
    require(sn_gmm_set_mix_up(gmm_set, &stats, &mixup_options, &result, nullptr));
    return result;
}

static void test_mixup_splits_and_prunes_at_thresholds(void **state)
{
    (void)state;
    static const float weights[] = {0.5f, 0.3125f, 0.125f, 0.0625f}; /* of 1,600 frames */
    static const struct {
        sn_mixup_options mixup_options;
        uint32_t split_count, pruned_count;
    } cases[] = {
        {{2.01f, 50, 0, 99}, 0, 0}, {{2, 50, 0, 99}, 1, 0},    {{1.25f, 50, 0, 99}, 2, 0},
        {{9, 4, 0, 99}, 0, 0},      {{9, 3.99f, 0, 99}, 0, 1}, {{9, 1.99f, 0, 99}, 0, 2},
        {{9, 0.1f, 0, 99}, 0, 3},   {{9, 50, 100, 99}, 0, 0},  {{9, 50, 101, 99}, 0, 1},
        {{0, 50, 400, 99}, 1, 2},   {{0, 50, 401, 99}, 0, 2},  {{0, 50, 9999, 99}, 0, 3},
        {{0, 50, 0, 99}, 4, 0},     {{0, 50, 0, 6}, 2, 0},     {{0, 50, 0, 4}, 0, 0},
    };
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        sn_gmm_set gmm_set = create_random_gmm_set(&(sn_random){i}, DIM, 1, 4, 1);
        for (size_t k = 0; k < 4; k++)
            gmm_set.weights[k] = weights[k];
        const sn_mixup_result result = mix_up(&gmm_set, &(double){1600}, cases[i].mixup_options);
        assert_int_equal(result.split_count, cases[i].split_count);
        assert_int_equal(result.pruned_count, cases[i].pruned_count);
        assert_int_equal(sn_gmm_set_get_component_count(&gmm_set),
                         4 + result.split_count - result.pruned_count);
        double total = 0;
        for (size_t k = 0; k < sn_gmm_set_get_component_count(&gmm_set); k++)
            total += gmm_set.weights[k];
        assert_near(total, 1, 1e-6);
        sn_gmm_set_free(&gmm_set);
    }
}

static void test_split_halves_weight_and_perturbs_means(void **state)
{
    (void)state;
    sn_gmm_set original = create_random_gmm_set(&(sn_random){3}, DIM, 1, 1, 1), gmm_set;
    require(sn_gmm_set_copy(&gmm_set, &original, nullptr));
    assert_int_equal(mix_up(&gmm_set, &(double){100}, (sn_mixup_options){1, 50, 10, 9}).split_count,
                     1);
    assert_near(gmm_set.weights[0], 0.5, 0);
    for (size_t d = 0; d < DIM; d++) {
        assert_near(gmm_set.means[d] + gmm_set.means[DIM + d], 2 * original.means[d], 1e-6);
        assert_near(fabsf(gmm_set.means[d] - original.means[d]), 0.2 * sqrtf(original.variances[d]),
                    1e-6);
        assert_near(gmm_set.variances[DIM + d], original.variances[d], 0);
    }
    sn_gmm_set_free(&original);
    sn_gmm_set_free(&gmm_set);
}

static void test_mixup_allocates_gaussians_by_occupancy(void **state)
{
    (void)state;
    static const double occupancy[] = {0, 1e3, 1e4, 1e6};
    sn_gmm_set gmm_set = create_random_gmm_set(&(sn_random){4}, DIM, 4, 1, 1);
    for (int32_t iteration = 0; iteration < 10; iteration++)
        mix_up(&gmm_set, occupancy, (sn_mixup_options){0.5f, 50, 10, 40});
    assert_in_range(sn_gmm_set_get_component_count(&gmm_set), 37, 40);
    assert_int_equal(gmm_set.first_component[1], 1);
    for (size_t m = 1; m < 4; m++)
        assert_true(gmm_set.first_component[m + 1] - gmm_set.first_component[m]
                    > gmm_set.first_component[m] - gmm_set.first_component[m - 1]);
    sn_gmm_set_free(&gmm_set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_em_never_decreases_likelihood),
        cmocka_unit_test(test_splitting_recovers_synthetic_mixture),
        cmocka_unit_test(test_update_applies_map_prior_and_variance_floor),
        cmocka_unit_test(test_mixup_splits_and_prunes_at_thresholds),
        cmocka_unit_test(test_split_halves_weight_and_perturbs_means),
        cmocka_unit_test(test_mixup_allocates_gaussians_by_occupancy),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
