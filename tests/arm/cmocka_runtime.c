/* The part of libcmocka that the kernels' tests call, for a target that lacks the library. The
 * first failed assertion ends the program. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are cmocka's. */

void print_error(const char *const format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer misses the C23 va_start */
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

void _fail(const char *const file, const int line)
{
    fprintf(stderr, "%s:%d: assertion failed\n", file, line);
    exit(EXIT_FAILURE);
}

void _assert_true(const LargestIntegralType result, const char *const, const char *const file,
                  const int line)
{
    if (!result)
        _fail(file, line);
}

void _assert_int_equal(const LargestIntegralType a, const LargestIntegralType b,
                       const char *const file, const int line)
{
    if (a != b)
        _fail(file, line);
}

void _assert_in_range(const LargestIntegralType value, const LargestIntegralType minimum,
                      const LargestIntegralType maximum, const char *const file, const int line)
{
    if (value < minimum || value > maximum)
        _fail(file, line);
}

void _assert_memory_equal(const void *const a, const void *const b, const size_t size,
                          const char *const file, const int line)
{
    if (memcmp(a, b, size) != 0)
        _fail(file, line);
}

static void run_fixture(CMFixtureFunction fixture, void **state)
{
    if (fixture && fixture(state) != 0)
        _fail(__FILE__, __LINE__);
}

int _cmocka_run_group_tests(const char *, const struct CMUnitTest *const tests,
                            const size_t num_tests, CMFixtureFunction group_setup,
                            CMFixtureFunction group_teardown)
{
    void *group_state = nullptr;
    run_fixture(group_setup, &group_state);
    for (size_t i = 0; i < num_tests; i++) {
        void *state = group_state ? group_state : tests[i].initial_state;
        fprintf(stderr, "%s\n", tests[i].name);
        run_fixture(tests[i].setup_func, &state);
        tests[i].test_func(&state);
        run_fixture(tests[i].teardown_func, &state);
    }
    run_fixture(group_teardown, &group_state);
    return 0;
}

/* NOLINTEND(bugprone-reserved-identifier) */
