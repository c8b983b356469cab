#include "support/support.h"

#include "base/memory.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static sn_arena strings;
static char scratch_directory[] = "/tmp/senone-test-XXXXXX";

void test_stop(const char *message, const char *file, int line)
{
    print_error("%s\n", message);
    _fail(file, line);
    abort();
}

void test_check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (actual != expected && !(fabs(actual - expected) <= tolerance))
        test_stop(test_format("%.9g is not within %g of %.9g", actual, tolerance, expected), file,
                  line);
}

void test_check_contains(const char *text, const char *substring, const char *file, int line)
{
    if (!strstr(text, substring))
        test_stop(test_format("\"%s\" is not in \"%s\"", substring, text), file, line);
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list list)
{
    char *text;
    const int length = vasprintf(&text, format, list);
    require(length >= 0);
    char *copy = sn_arena_copy_string(&strings, text, (size_t)length);
    free(text);
    return copy;
}

const char *test_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_get_path(const char *name)
{
    static bool is_created;
    if (!is_created) {
        require(mkdtemp(scratch_directory));
        atexit(remove_scratch);
        is_created = true;
    }
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(test_format("%s/%.*s", scratch_directory, (int)(slash - name), name), 0777);
    return test_format("%s/%s", scratch_directory, name);
}

const char *test_write_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = test_get_path(name);
    FILE *file = fopen(path, "wb");
    require(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *test_write(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    require(file && fstat(fileno(file), &status) == 0);
    char *bytes = SN_NEW(&strings, char, (size_t)status.st_size + 1);
    const size_t count = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    if (size)
        *size = count;
    return bytes;
}

const char *test_require_shared_path(const char *name)
{
    const char *data_directory = getenv("SENONE_DATA");
    const char *path =
        test_format("%s/%s", data_directory ? data_directory : TEST_SOURCE_DIR "/../shared", name);
    if (access(path, R_OK) != 0)
        skip();
    return path;
}

test_result test_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = format_list(format, arguments);
    va_end(arguments);
    const char *out = test_get_path(".stdout"), *err = test_get_path(".stderr");
    const int status =
        /* NOLINTNEXTLINE(bugprone-command-processor): the tests supply the shell commands */
        system(test_format("cd %s && PATH=\"$(dirname '%s'):$PATH\" && (%s\n) </dev/null >%s 2>%s",
                           scratch_directory, TEST_PROGRAM, command, out, err));
    return (test_result){WIFEXITED(status) ? WEXITSTATUS(status) : -1, test_read(out, nullptr),
                         test_read(err, nullptr)};
}
