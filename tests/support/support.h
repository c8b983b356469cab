/* Test support: cmocka assertions, scratch files, external data and running the program. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <senone/common.h>

/* Fails the test unless `actual` is within `tolerance` of `expected`. NaN always fails. */
void test_check_near(double actual, double expected, double tolerance, const char *file, int line);
#define assert_near(actual, expected, tolerance)                                                   \
    test_check_near(actual, expected, tolerance, __FILE__, __LINE__)

/* Fails the test with `message`. Unlike cmocka's assertions, it is known not to return. */
[[noreturn]] void test_stop(const char *message, const char *file, int line);
#define require(condition) ((condition) ? (void)0 : test_stop(#condition, __FILE__, __LINE__))
/* Fails the test with the message of `error` if `call`, which takes `&error`, fails. */
#define assert_ok(call, error) ((call) ? (void)0 : test_stop((error).message, __FILE__, __LINE__))
/* Fails the test unless `text` contains `substring`. */
void test_check_contains(const char *text, const char *substring, const char *file, int line);
#define assert_contains(text, substring) test_check_contains(text, substring, __FILE__, __LINE__)

/* The strings returned by the functions below are valid until the program exits. */

/* Returns the formatted string. */
const char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns the path of `name` in a scratch directory that is removed at exit, and creates its parent
 * directories. */
const char *test_get_path(const char *name);
/* Write `text`, or `size` `bytes`, to the scratch file `name`, and return its path. */
const char *test_write(const char *name, const char *text);
const char *test_write_bytes(const char *name, const void *bytes, size_t size);
/* Returns the null-terminated content of `path`, and stores its size unless `size` is nullptr. */
const char *test_read(const char *path, size_t *size);
/* Returns the path of `name` in the public test data ($SENONE_DATA, or ../shared), or skips the
 * test if it is absent. */
const char *test_require_shared_path(const char *name);

typedef struct {
    int status;
    const char *out, *err;
} test_result;

/* Runs a shell command in the scratch directory, with the built `senone` on the PATH. Returns its
 * exit status, or -1 if it did not exit, and its output. */
test_result test_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
