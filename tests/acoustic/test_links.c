/* Tests dependency links against diagonal and full-covariance Gaussians, and on synthetic data. */
#include "acoustic/gmm/residual_scorer.h"
#include "support/gaussians.h"
#include "support/support.h"
#include "training/gmm/links_fit.h"

#include <string.h>

enum {
    DIM = 39,
    STATE_COUNT = 4,
    FRAME_COUNT = 60000,
    SCORED_FRAME_COUNT = 2 * SN_BLOCK_FRAMES + 5
};

static float features[FRAME_COUNT][SN_FEATURE_STRIDE];
static senone_error error;

/* The frames are divided among the states in equal consecutive ranges. */
typedef struct {
    sn_dependency_links links;
    sn_gmm_set gmm_set;
    sn_gmm_scorer scorer;
} linked_model;

static linked_model create_model(sn_random *random, uint32_t state_count, uint32_t component_count,
                                 uint32_t lag_count)
{
    linked_model model = {
        .gmm_set = create_random_gmm_set(random, DIM, state_count, component_count, 0.5)};
    const uint32_t first_state[] = {0, (state_count + 1) / 2, state_count};
    assert_ok(sn_dependency_links_create(&model.links, DIM, lag_count, first_state,
                                         state_count > 1 ? 2 : 1, &error),
              error);
    assert_ok(sn_gmm_scorer_quantize(&model.scorer, &model.gmm_set, nullptr, &error), error);
    return model;
}

static void free_model(linked_model *model)
{
    sn_dependency_links_free(&model->links);
    sn_gmm_set_free(&model->gmm_set);
    sn_gmm_scorer_free(&model->scorer);
}

static sn_residual_reader create_residual_reader(const linked_model *model)
{
    return (sn_residual_reader){
        .links = &model->links, .features = features[0], .frame_count = FRAME_COUNT};
}

static void reestimate_gmms(linked_model *model)
{
    sn_gmm_set *gmm_set = &model->gmm_set;
    SN_AUTO_ARENA sn_arena arena = {};
    sn_gmm_batch_stats batch = sn_gmm_batch_stats_create(gmm_set, &arena);
    sn_gmm_stats stats = sn_gmm_stats_create(gmm_set, &arena);
    require(!arena.failed);
    sn_residual_reader reader = create_residual_reader(model);
    sn_gmm_posteriors gmm_posteriors;
    for (uint32_t t = 0; t < FRAME_COUNT; t++) {
        const uint32_t state = t * gmm_set->mixture_count / FRAME_COUNT;
        sn_gmm_compute_posteriors(gmm_set, state, sn_residual_reader_get_frame(&reader, state, t),
                                  &gmm_posteriors);
        sn_gmm_batch_stats_accumulate(&batch, gmm_set, &gmm_posteriors, 1);
    }
    sn_gmm_batch_stats_flush(&batch, gmm_set, &stats);
    float variance_floor[DIM];
    for (size_t d = 0; d < DIM; d++)
        variance_floor[d] = 1e-3f;
    sn_gmm_set_update(gmm_set, &stats, &(sn_gmm_update_options){.variance_floor = variance_floor});
}

static void fit_model_links(linked_model *model, senone_link_options options)
{
    const sn_link_stats_layout layout = sn_get_link_stats_layout(&model->links, &model->gmm_set);
    SN_AUTO_ARENA sn_arena arena = {};
    float *batch_stats = SN_NEW(&arena, float, layout.length);
    double *link_stats = SN_NEW(&arena, double, layout.length);
    sn_link_selection shared_storage,
        *shared = options.choice == SENONE_LINKS_DISCRIMINATIVE ? &shared_storage : nullptr;
    require(batch_stats && link_stats);
    sn_residual_reader reader = create_residual_reader(model);
    const size_t frames_per_state = FRAME_COUNT / model->gmm_set.mixture_count;
    for (uint32_t state = 0; state < model->gmm_set.mixture_count; state++)
        sn_accumulate_link_stats(&layout, &reader, state, state * frames_per_state,
                                 (state + 1) * frames_per_state, batch_stats);
    for (size_t i = 0; i < layout.length; i++)
        link_stats[i] = batch_stats[i];
    assert_ok(!shared || sn_select_shared_links(&layout, link_stats, &options, shared, &error),
              error);
    for (uint32_t c = 0; c < model->links.class_count; c++)
        assert_ok(sn_fit_links(&layout, link_stats, shared, &options, c, &error), error);
    sn_gmm_set_prepare(&model->gmm_set);
    reestimate_gmms(model);
    assert_ok(
        sn_gmm_scorer_attach_links(&model->scorer, &model->links, &model->gmm_set, nullptr, &error),
        error);
}

/* Computes the log likelihoods of the first frames through the interface that the search uses. */
static void score_frames(const sn_gmm_scorer *scorer,
                         double scores[SCORED_FRAME_COUNT][STATE_COUNT])
{
    sn_link_history history;
    int16_t costs[STATE_COUNT][SN_BLOCK_FRAMES];
    for (size_t t = 0; t < SCORED_FRAME_COUNT; t++) {
        if (t % SN_BLOCK_FRAMES == 0)
            sn_gmm_scorer_score_all_states(scorer, features[t],
                                           SN_MIN(SCORED_FRAME_COUNT - t, (size_t)SN_BLOCK_FRAMES),
                                           t == 0, &history, (int16_t *)costs);
        for (size_t state = 0; state < scorer->mixture_count; state++)
            scores[t][state] = -(double)costs[state][t % SN_BLOCK_FRAMES] / SN_COST_SCALE;
    }
}

/* Attaching the links again selects the residual kernel of the current SIMD level. */
static void assert_all_simd_levels_match(linked_model *model, double tolerance)
{
    double expected[SCORED_FRAME_COUNT][STATE_COUNT], actual[SCORED_FRAME_COUNT][STATE_COUNT];
    score_frames(&model->scorer, expected);
    const sn_simd_level best_level = sn_simd_get_best_level();
    for (sn_simd_level level = SN_SIMD_BASELINE; level <= best_level; level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name(level), 1);
        assert_ok(sn_gmm_scorer_attach_links(&model->scorer, &model->links, &model->gmm_set,
                                             nullptr, &error),
                  error);
        score_frames(&model->scorer, actual);
        for (size_t t = 0; t < SCORED_FRAME_COUNT; t++)
            for (size_t state = 0; state < model->scorer.mixture_count; state++)
                assert_near(actual[t][state], expected[t][state], tolerance);
    }
}

static void test_empty_links_match_diagonal_model(void **unused)
{
    (void)unused;
    sn_random random = {1};
    linked_model model = create_model(&random, STATE_COUNT, 5, SN_MAX_LAGS);
    for (uint32_t t = 0; t < SCORED_FRAME_COUNT; t++)
        sample_frame(&random, &model.gmm_set, t % STATE_COUNT, features[t]);
    double diagonal[SCORED_FRAME_COUNT][STATE_COUNT], linked[SCORED_FRAME_COUNT][STATE_COUNT];
    score_frames(&model.scorer, diagonal);
    assert_ok(
        sn_gmm_scorer_attach_links(&model.scorer, &model.links, &model.gmm_set, nullptr, &error),
        error);
    score_frames(&model.scorer, linked);
    sn_residual_reader reader = create_residual_reader(&model);
    for (size_t t = 0; t < SCORED_FRAME_COUNT; t++) {
        for (uint32_t state = 0; state < STATE_COUNT; state++) {
            assert_memory_equal(sn_residual_reader_get_frame(&reader, state, t), features[t],
                                DIM * sizeof(float));
            assert_near(linked[t][state], diagonal[t][state], 1.0 / SN_COST_SCALE);
        }
    }
    free_model(&model);
}

typedef struct {
    double mean[DIM], cholesky_factor[DIM][DIM]; /* L, where the covariance is L L' */
} dense_gaussian;

static void estimate_dense(dense_gaussian *dense)
{
    for (size_t t = 0; t < FRAME_COUNT; t++)
        for (size_t i = 0; i < DIM; i++)
            dense->mean[i] += (double)features[t][i] / FRAME_COUNT;
    for (size_t t = 0; t < FRAME_COUNT; t++)
        for (size_t i = 0; i < DIM; i++)
            for (size_t j = 0; j <= i; j++)
                dense->cholesky_factor[i][j] +=
                    (features[t][i] - dense->mean[i]) * (features[t][j] - dense->mean[j]);
    for (size_t i = 0; i < DIM; i++) {
        for (size_t j = 0; j <= i; j++) {
            double remainder = dense->cholesky_factor[i][j] / FRAME_COUNT;
            for (size_t k = 0; k < j; k++)
                remainder -= dense->cholesky_factor[i][k] * dense->cholesky_factor[j][k];
            dense->cholesky_factor[i][j] =
                i == j ? sqrt(remainder) : remainder / dense->cholesky_factor[j][j];
        }
    }
}

static double compute_dense_log_density(const dense_gaussian *dense, const float *frame)
{
    double whitened[DIM], sum = 0;
    for (size_t i = 0; i < DIM; i++) {
        whitened[i] = frame[i] - dense->mean[i];
        for (size_t k = 0; k < i; k++)
            whitened[i] -= dense->cholesky_factor[i][k] * whitened[k];
        whitened[i] /= dense->cholesky_factor[i][i];
        sum -= (whitened[i] * whitened[i] + log(2 * M_PI)) / 2 + log(dense->cholesky_factor[i][i]);
    }
    return sum;
}

static void test_full_links_match_full_covariance_gaussian(void **unused)
{
    (void)unused;
    sn_random random = {2};
    float mixing[DIM][DIM];
    for (size_t i = 0; i < DIM; i++)
        for (size_t j = 0; j < i; j++)
            mixing[i][j] = (float)(0.12 * sn_random_normal(&random));
    for (size_t t = 0; t < FRAME_COUNT; t++) {
        for (size_t i = 0; i < DIM; i++) {
            features[t][i] = (float)(1 + sn_random_normal(&random));
            for (size_t j = 0; j < i; j++)
                features[t][i] += mixing[i][j] * features[t][j];
        }
    }
    dense_gaussian dense = {};
    estimate_dense(&dense);
    linked_model model = create_model(&random, 1, 1, 0);
    double quantized_scores[SCORED_FRAME_COUNT][STATE_COUNT], gain = 0;
    reestimate_gmms(&model);
    for (size_t t = 0; t < SCORED_FRAME_COUNT; t++)
        gain += compute_dense_log_density(&dense, features[t])
                - compute_mixture_log_density(&model.gmm_set, 0, features[t]);
    assert_true(gain / SCORED_FRAME_COUNT > 2); /* so the diagonal model would not pass */
    fit_model_links(&model, (senone_link_options){.choice = SENONE_LINKS_FULL});
    score_frames(&model.scorer, quantized_scores);
    sn_residual_reader reader = create_residual_reader(&model);
    for (size_t t = 0; t < SCORED_FRAME_COUNT;
         t++) { /* smoothing shrinks each covariance by 0.6% */
        const double expected = compute_dense_log_density(&dense, features[t]);
        assert_near(compute_mixture_log_density(&model.gmm_set, 0,
                                                sn_residual_reader_get_frame(&reader, 0, t)),
                    expected, 0.1);
        assert_near(quantized_scores[t][0], expected, 0.2);
    }
    assert_all_simd_levels_match(&model, 1.0 / SN_COST_SCALE);
    free_model(&model);
}

enum { TARGET = 3, COMMON = 20, DISCRIMINATIVE = 2 * DIM + 7 };

/* In both classes the target depends strongly on a feature of the same frame. It depends weakly on
 * a feature at lag 2, with opposite signs, so only that link discriminates the classes. */
static linked_model fit_synthetic_model(senone_link_choice choice, uint32_t link_count)
{
    sn_random random = {3};
    for (size_t t = 0; t < FRAME_COUNT; t++) {
        for (size_t d = 0; d < DIM; d++)
            features[t][d] = (float)(4 * sn_random_uniform(&random) - 2);
        features[t][TARGET] += 0.9f * features[t][COMMON]
                               + (t < FRAME_COUNT / 2 ? 0.5f : -0.5f)
                                     * features[t - SN_MIN(t, (size_t)2)][DISCRIMINATIVE % DIM];
    }
    linked_model model = create_model(&random, STATE_COUNT, 1, SN_MAX_LAGS);
    fit_model_links(&model, (senone_link_options){choice, link_count, SN_MAX_LAGS});
    return model;
}

static void assert_links(senone_link_choice choice, uint32_t link_count, double common_weight,
                         double discriminative_weight)
{
    linked_model model = fit_synthetic_model(choice, link_count);
    for (size_t c = 0; c < 2; c++) {
        const float *weights = sn_dependency_links_get_weights(&model.links, c) + TARGET;
        for (size_t z = 0; z + 1 < sn_get_regressor_count(DIM, SN_MAX_LAGS); z++) {
            const double expected = z == COMMON ? common_weight
                                    : z == DISCRIMINATIVE
                                        ? c ? -discriminative_weight : discriminative_weight
                                        : 0;
            assert_near(weights[z * SN_FEATURE_STRIDE], (z == TARGET) - expected,
                        expected == 0 ? 0 : 0.03);
        }
    }
    free_model(&model);
}

static void test_link_selection_recovers_synthetic_links(void **unused)
{
    (void)unused;
    assert_links(SENONE_LINKS_LIKELIHOOD, 2, 0.9, 0.5);
    assert_links(SENONE_LINKS_LIKELIHOOD, 1, 0.9, 0);
    assert_links(SENONE_LINKS_DISCRIMINATIVE, 1, 0, 0.5);
}

static bool store_and_load(const sn_gmm_scorer *scorer, sn_container *file, sn_gmm_scorer *loaded)
{
    sn_container_writer writer = {};
    sn_gmm_scorer_store(scorer, &writer, "set");
    sn_residual_scorer_store(scorer, &writer, "links");
    assert_ok(sn_container_write(&writer, test_get_path("model"), &error)
                  && sn_container_open(file, test_get_path("model"), &error)
                  && sn_gmm_scorer_load_mapped(loaded, file, "set", DIM, STATE_COUNT, &error),
              error);
    return sn_residual_scorer_load_mapped(loaded, file, "links", &error);
}

static void test_stored_links_span_blocks_and_reject_corruption(void **unused)
{
    (void)unused;
    linked_model model = fit_synthetic_model(SENONE_LINKS_LIKELIHOOD, 2);
    sn_container file;
    sn_gmm_scorer loaded;
    assert_ok(store_and_load(&model.scorer, &file, &loaded), error);
    double quantized_scores[SCORED_FRAME_COUNT][STATE_COUNT];
    score_frames(&loaded, quantized_scores);
    sn_dependency_links_free(&model.links);
    assert_ok(sn_residual_scorer_unpack_links(loaded.residual_scorer, &model.links, &error), error);
    sn_gmm_set_free(&model.gmm_set); /* the reference uses the quantized Gaussians */
    assert_ok(
        sn_gmm_scorer_dequantize(&model.scorer.residual_scorer->gmm_scorer, &model.gmm_set, &error),
        error);
    sn_residual_reader reader = create_residual_reader(&model);
    for (size_t t = 0; t < SCORED_FRAME_COUNT; t++)
        for (uint32_t s = 0; s < STATE_COUNT; s++)
            assert_near(quantized_scores[t][s],
                        compute_mixture_log_density(&model.gmm_set, s,
                                                    sn_residual_reader_get_frame(&reader, s, t)),
                        0.06);
    const sn_residual_scorer *linked = model.scorer.residual_scorer;
    const uint32_t *indices[] = {&linked->links[9].regressor, &linked->first_link[9],
                                 &linked->first_state[1]};
    for (size_t i = 0; i < SN_COUNT(indices); i++) {
        sn_gmm_scorer_free(&loaded);
        sn_container_close(&file);
        *(uint32_t *)indices[i] += 100000;
        assert_false(store_and_load(&model.scorer, &file, &loaded));
        assert_contains(error.message, "corrupt");
        *(uint32_t *)indices[i] -= 100000;
    }
    sn_gmm_scorer_free(&loaded);
    sn_container_close(&file);
    free_model(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_empty_links_match_diagonal_model),
        cmocka_unit_test(test_full_links_match_full_covariance_gaussian),
        cmocka_unit_test(test_link_selection_recovers_synthetic_links),
        cmocka_unit_test(test_stored_links_span_blocks_and_reject_corruption)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
