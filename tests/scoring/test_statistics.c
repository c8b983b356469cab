/* Compares the bootstrap interval, the permutation test and NCE with closed forms. */
#include "base/random.h"
#include "scoring/statistics.h"
#include "support/support.h"

/* Utterances are sorted by error rate, as in a corpus ordered by speaker. The larger count
 * exercises grouping. */
static void test_bootstrap_interval_matches_normal_approximation(void **state)
{
    (void)state;
    static sn_utterance_errors utterance_errors[40000];
    for (size_t utterance_count = 400; utterance_count <= SN_COUNT(utterance_errors);
         utterance_count *= 100) {
        sn_random random = {utterance_count};
        double error_count = 0, word_count = 0, squared_residual_sum = 0, low, high;
        for (size_t i = 0; i < utterance_count; i++) {
            const uint32_t length = 5 + sn_random_below(&random, 30);
            utterance_errors[i] = (sn_utterance_errors){
                sn_random_below(&random, i < utterance_count / 2 ? 2 : length), length};
            error_count += (double)utterance_errors[i].error_count;
            word_count += length;
        }
        const double rate = error_count / word_count;
        for (size_t i = 0; i < utterance_count; i++)
            squared_residual_sum += pow((double)utterance_errors[i].error_count
                                            - rate * (double)utterance_errors[i].word_count,
                                        2);
        const double margin = 1.96 * sqrt(squared_residual_sum) / word_count;
        require(sn_compute_bootstrap_interval(utterance_errors, utterance_count, &low, &high));
        assert_near(low, rate - margin, margin / 10);
        assert_near(high, rate + margin, margin / 10);
    }
}

static void test_single_utterance_has_no_interval(void **state)
{
    (void)state;
    double low, high;
    require(sn_compute_bootstrap_interval(&(sn_utterance_errors){3, 10}, 1, &low, &high));
    assert_true(isnan(low) && isnan(high));
}

static void test_p_value_matches_exhaustive_enumeration(void **state)
{
    (void)state;
    sn_random random = {5};
    for (int trial = 0; trial < 10; trial++) {
        enum { UTTERANCE_COUNT = 12 };
        sn_utterance_errors differences[UTTERANCE_COUNT];
        int64_t observed = 0;
        for (size_t i = 0; i < UTTERANCE_COUNT; i++) {
            differences[i] = (sn_utterance_errors){(int64_t)sn_random_below(&random, 6) - 2, 10};
            observed += differences[i].error_count;
        }
        double expected = 0, p_value;
        for (uint32_t signs = 0; signs < 1u << UTTERANCE_COUNT; signs++) {
            int64_t sum = 0;
            for (size_t i = 0; i < UTTERANCE_COUNT; i++)
                sum += signs >> i & 1 ? differences[i].error_count : -differences[i].error_count;
            expected += llabs(sum) >= llabs(observed) ? 1.0 / (1 << UTTERANCE_COUNT) : 0;
        }
        require(sn_run_permutation_test(differences, UTTERANCE_COUNT, &p_value));
        assert_near(p_value, expected, 0.015);
    }
}

static double compute_nce(double correct_word_confidence, double incorrect_word_confidence)
{
    sn_confidence_stats stats = {};
    for (int i = 0; i < 4; i++)
        sn_confidence_stats_accumulate(
            &stats, i ? correct_word_confidence : incorrect_word_confidence, i > 0);
    return sn_compute_normalized_cross_entropy(&stats);
}

static void test_nce_is_zero_at_prior_and_one_at_certainty(void **state)
{
    (void)state;
    assert_near(compute_nce(1, 0), 1, 1e-12);
    assert_near(compute_nce(0.75, 0.75), 0, 1e-12);
    assert_near(compute_nce(0.5, 0.5), 1 - 4 / (2 + 3 * log2(4.0 / 3)), 1e-12);
    assert_true(isfinite(compute_nce(1, 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bootstrap_interval_matches_normal_approximation),
        cmocka_unit_test(test_single_utterance_has_no_interval),
        cmocka_unit_test(test_p_value_matches_exhaustive_enumeration),
        cmocka_unit_test(test_nce_is_zero_at_prior_and_one_at_certainty)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
