/* The remaining time that the progress bar shows. */
#include "support/support.h"

#include "cli/time_estimate.c" // NOLINT(bugprone-suspicious-include): the program is not a library

static void test_resumed_progress_is_excluded_from_rate(void **state)
{
    (void)state;
    cli_time_estimate estimate = {};
    assert_true(cli_estimate_remaining_time(&estimate, "training", 0, 100) < 0);
    assert_true(cli_estimate_remaining_time(&estimate, "training", 0.5, 130) < 0);
    assert_true(cli_estimate_remaining_time(&estimate, "training", 0.51, 131) < 0);
    assert_near(cli_estimate_remaining_time(&estimate, "training", 0.6, 140), 40, 1e-6);
}

static void test_new_stage_or_lower_fraction_restarts_measurement(void **state)
{
    (void)state;
    const char *const next_stages[] = {"training", "training the network"};
    const double first_fractions[] = {0, 0.3};
    for (size_t i = 0; i < 2; i++) {
        cli_time_estimate estimate = {};
        cli_estimate_remaining_time(&estimate, "training", 0, 0);
        cli_estimate_remaining_time(&estimate, "training", 0.1, 10);
        assert_near(cli_estimate_remaining_time(&estimate, "training", 0.2, 20), 80, 1e-6);
        assert_true(cli_estimate_remaining_time(&estimate, next_stages[i], first_fractions[i], 30)
                    < 0);
        assert_true(cli_estimate_remaining_time(&estimate, next_stages[i], 0.4, 500) < 0);
        assert_near(cli_estimate_remaining_time(&estimate, next_stages[i], 0.5, 600), 500, 1e-6);
    }
}

static void test_remaining_time_format(void **state)
{
    (void)state;
    const struct {
        double seconds;
        const char *expected;
    } cases[] = {{-1, ""},
                 {39.2, ", 40 s left"},
                 {720, ", 12 min left"},
                 {3590, ", 1 h 00 min left"},
                 {7500, ", 2 h 05 min left"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char actual[32];
        cli_format_remaining_time(actual, sizeof actual, cases[i].seconds);
        assert_string_equal(actual, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_resumed_progress_is_excluded_from_rate),
        cmocka_unit_test(test_new_stage_or_lower_fraction_restarts_measurement),
        cmocka_unit_test(test_remaining_time_format)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
