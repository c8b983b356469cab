/* `senone help` and each command's --help. */
#include "support/support.h"

#include <string.h>

static void test_help_command_matches_help_option(void **state)
{
    (void)state;
    const test_result overview = test_run("senone help");
    assert_int_equal(overview.status, 0);
    assert_string_equal(overview.out, test_run("senone --help").out);
    size_t command_count = 0;
    /* The overview has one indented line for each command. */
    for (const char *line = overview.out; (line = strstr(line, "\n  ")); command_count++) {
        line += strlen("\n  ");
        const char *name = test_format("%.*s", (int)strcspn(line, " "), line);
        const test_result actual = test_run("senone help %s", name);
        assert_int_equal(actual.status, 0);
        assert_string_equal(actual.err, "");
        assert_contains(actual.out, test_format("Usage:\n  senone %s ", name));
        assert_string_equal(actual.out, test_run("senone %s --help", name).out);
    }
    assert_true(command_count >= 10);
}

static void test_help_rejects_unknown_command(void **state)
{
    (void)state;
    const test_result result = test_run("senone help transcode");
    assert_int_equal(result.status, 2);
    assert_string_equal(result.out, "");
    assert_contains(result.err, "unknown command \"transcode\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_help_command_matches_help_option),
                                       cmocka_unit_test(test_help_rejects_unknown_command)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
