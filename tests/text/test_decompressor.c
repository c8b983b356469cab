#include "support/support.h"
#include "text/line_reader.h"

static void test_compressed_text_equals_plain_text(void **state)
{
    (void)state;
    /* Several chunks of both input and output, in two concatenated streams. */
    assert_int_equal(
        test_run("seq 99999 | sed 's/.*/&é&/' | shuf > half && cat half half > plain && "
                 "(xz -0 <half; xz -0 <half) > text.xz && (gzip <half; gzip <half) > text.gz")
            .status,
        0);
    const char *expected = test_read(test_get_path("plain"), nullptr);
    static const char *const names[] = {"text.xz", "text.gz"};
    for (size_t i = 0; i < SN_COUNT(names); i++) {
        senone_error error;
        SN_AUTO_ARRAY sn_chars actual = {};
        assert_ok(sn_read_text_file(test_get_path(names[i]), nullptr, &actual, &error), error);
        assert_true(strcmp(actual.items, expected) == 0);
    }
}

static void assert_rejected(const char *path, const char *message)
{
    senone_error error;
    SN_AUTO_ARRAY sn_chars text = {};
    assert_false(sn_read_text_file(path, nullptr, &text, &error));
    assert_contains(error.message, message);
}

static void test_unreadable_compression_reports_cause(void **state)
{
    (void)state;
    assert_int_equal(test_run("seq 1000 | xz -0 | head -c -8 > short.xz").status, 0);
    assert_rejected(test_get_path("short.xz"), "short.xz: the xz data is corrupt or truncated");
    assert_rejected(test_write("text.bz2", "BZh91AY&SY"), "text.bz2 is a bzip2 file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_compressed_text_equals_plain_text),
                                       cmocka_unit_test(test_unreadable_compression_reports_cause)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
