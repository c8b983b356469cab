#include "support/support.h"

#include "base/random.h"
#include "text/text.h"

static void assert_file_text(const char *path, const char *encoding, const char *expected)
{
    senone_error error;
    SN_AUTO_ARRAY sn_chars text = {};
    assert_ok(sn_read_text_file(path, encoding, &text, &error), error);
    assert_string_equal(text.items, expected);
}

static void test_text_read_normalizes_encoding_and_line_endings(void **state)
{
    (void)state;
    const char *expected = "caf\xc3\xa9\n\nb\n";
    assert_file_text(test_write("bom", "\xef\xbb\xbf"
                                       "caf\xc3\xa9\r\n\r\nb"),
                     nullptr, expected);
    assert_file_text(test_write("mac", "caf\xe9\r\rb\r"), "windows-1252", expected);
    assert_file_text(test_write_bytes("wide",
                                      "\xff\xfe"
                                      "c\0a\0f\0\xe9\0\n\0\n\0b\0",
                                      16),
                     nullptr, expected);
    assert_file_text(test_write("empty", ""), nullptr, "");
    assert_int_equal(test_run("gzip bom").status, 0);
    assert_file_text(test_get_path("bom.gz"), nullptr, expected);
}

static void test_line_reader_handles_chunk_boundaries(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_chars file_contents = {};
    SN_AUTO_ARRAY sn_chars expected = {};
    for (int i = 0; i < 100000; i++)
        require(sn_chars_append(&file_contents, "\xe2\x82\xac\r\n", 5)
                && sn_chars_append(&expected, "\xe2\x82\xac\n", 4));
    assert_file_text(test_write("long", file_contents.items), nullptr, expected.items);
}

static void test_invalid_utf8_error_reports_line_number(void **state)
{
    (void)state;
    senone_error error;
    SN_AUTO_ARRAY sn_chars text = {};
    assert_false(
        sn_read_text_file(test_write("latin", "a\nb\ncaf\xe9 x\n"), nullptr, &text, &error));
    assert_contains(error.message, "latin:3: this is not UTF-8");
}

static void test_normalize_word_folds_case_composition_and_apostrophes(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_chars key = {};
    sn_span remaining = sn_span_from_string(" L\xe2\x80\x99"
                                            "E\xcc\x81TE\xcc\x81\xc2\xa0It "),
            field;
    require(sn_read_field(&remaining, &field) && sn_normalize_word(field, nullptr, &key));
    assert_string_equal(key.items, "l'\xc3\xa9t\xc3\xa9");
    require(sn_read_field(&remaining, &field) && sn_normalize_word(field, "tr", &key));
    assert_string_equal(key.items, "\xc4\xb1t");
    assert_false(sn_read_field(&remaining, &field));
}

static void test_number_conversion_matches_strtod(void **state)
{
    (void)state;
    sn_random random = {1};
    for (int i = 0; i < 2000; i++) {
        char text[SN_NUMBER_SIZE];
        const double number = sn_random_normal(&random) * pow(10, i % 12);
        double parsed;
        require(
            sn_parse_number(sn_span_from_string(sn_format_number(text, number, i % 7)), &parsed));
        assert_near(parsed, strtod(text, nullptr), 0);
        assert_near(parsed, number, 0.5 * pow(10, -(i % 7)) + 1e-15 * fabs(number));
    }
    double parsed;
    assert_false(sn_parse_number(sn_span_from_string("1,5"), &parsed));
    assert_false(sn_parse_number(sn_span_from_string("nan"), &parsed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_read_normalizes_encoding_and_line_endings),
        cmocka_unit_test(test_line_reader_handles_chunk_boundaries),
        cmocka_unit_test(test_invalid_utf8_error_reports_line_number),
        cmocka_unit_test(test_normalize_word_folds_case_composition_and_apostrophes),
        cmocka_unit_test(test_number_conversion_matches_strtod),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
