/* Compressed output, checked with gzip and xz. */
#include "support/support.h"

#include "base/container.h"

#include <unistd.h>

static const char *const tools[] = {"gzip", "xz"}, *const extensions[] = {".gz", ".XZ"};

static void write_output(const char *name, size_t size)
{
    senone_error error;
    senone_output *output = senone_output_open(test_get_path(name), &error);
    assert_ok(output, error);
    uint32_t random_state = 1; /* incompressible bytes fill the encoder's buffer */
    for (size_t i = 0; i < size; i++) {
        random_state = random_state * 1664525 + 1013904223;
        fputc((int)(random_state >> 24), senone_output_stream(output));
    }
    assert_ok(senone_output_commit(output, &error), error);
}

static void test_compressed_output_round_trips(void **state)
{
    (void)state;
    const size_t sizes[] = {0, 1, 300000};
    for (size_t i = 0; i < SN_COUNT(sizes); i++) {
        write_output("plain", sizes[i]);
        for (size_t j = 0; j < SN_COUNT(tools); j++) {
            write_output(test_format("out%s", extensions[j]), sizes[i]);
            assert_int_equal(
                test_run("%s -dc <out%s >actual && cmp actual plain", tools[j], extensions[j])
                    .status,
                0);
        }
    }
}

static void test_compressed_output_reports_write_error(void **state)
{
    (void)state;
    for (size_t i = 0; i < SN_COUNT(extensions); i++) {
        const char *path = test_get_path(test_format("full%s", extensions[i]));
        require(symlink("/dev/full", path) == 0);
        senone_error error;
        senone_output *output = senone_output_open(path, &error);
        assert_ok(output, error);
        fputs("text", senone_output_stream(output));
        assert_false(senone_output_commit(output, &error));
        assert_contains(error.message, "No space left");
    }
}

static void test_container_rejects_compressed_path(void **state)
{
    (void)state;
    senone_error error;
    assert_false(sn_container_write(&(sn_container_writer){}, test_get_path("model.gz"), &error));
    assert_contains(error.message, "cannot be compressed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_compressed_output_round_trips),
                                       cmocka_unit_test(test_compressed_output_reports_write_error),
                                       cmocka_unit_test(test_container_rejects_compressed_path)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
