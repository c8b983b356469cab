#include "lm/text.h"
#include "support/support.h"

/* Returns the words of the file or directory `name`, with "|" after each sentence; or the error. */
static const char *read_sentences(const char *name, bool is_exact)
{
    SN_AUTO(sn_lm_text_free) sn_lm_text text = {};
    const char *path = test_get_path(name), *words = "";
    senone_error error;
    if (!sn_lm_text_read(&text, &path, 1, &(sn_text_format){.is_exact = is_exact}, &error))
        return test_format("%s", error.message);
    for (size_t i = 0; i < text.tokens.count; i++)
        words = test_format("%s%s ", words,
                            text.tokens.items[i] == SN_NONE
                                ? "|"
                                : sn_symbol_table_get_name(&text.words, text.tokens.items[i]));
    return words;
}

static void test_directory_yields_only_spoken_words(void **state)
{
    (void)state;
    test_write("d/a.srt", "1\n00:00:01,000 --> 00:00:02,000\nThe <i>ferry</i>\nleaves.\n");
    test_write("d/b.txt", "ANN: Bring a coat.\n");
    test_write("d/c.trans.txt", "19-198-0001 YES\n19-198-0002 NO\n");
    test_write("d/d.ctm", "r 1 0.0 0.5 at\nr 1 0.5 0.5 noon\n");
    assert_string_equal(read_sentences("d", false),
                        "the ferry leaves | bring a coat | yes | no | at noon | ");
    assert_string_equal(read_sentences("d/b.txt", true), "ANN: Bring a coat. | ");
}

static void test_error_in_large_file_has_its_line_number(void **state)
{
    (void)state;
    const test_result result =
        test_run("(yes 'one two three' | head -n 50000; printf '%%s\\n' '\\data\\') > large.txt");
    assert_int_equal(result.status, 0);
    assert_contains(read_sentences("large.txt", false), "large.txt:50001: expected text");
}

static void test_malformed_file_in_directory_is_reported(void **state)
{
    (void)state;
    test_write("m/a.txt", "one two\n");
    test_write("m/config.json", "{\"rate\": 8000}\n");
    const test_result result = test_run("senone lm train -j 1 m -o m.arpa");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "m/config.json is not a JSON transcript");
    assert_contains(read_sentences("m", false), "m/config.json is not a JSON transcript");
}

static void test_id_column_is_removed(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "utt1 one two\nutt2 three\n", "BAC009W01 one two\nBAC009W02 three\n",
        "a.wav\tone two\nb.wav\tthree\n", "a1.wav,one two\na2.wav,three\n",
        "LJ001-0001|1 2|one two\nLJ001-0002|3|three\n"};
    for (size_t i = 0; i < SN_COUNT(texts); i++) {
        test_write("ids.txt", texts[i]);
        assert_string_equal(read_sentences("ids.txt", false), "one two | three | ");
    }
    test_write("codes.txt", "B2 flew\nF1 won\n");
    assert_string_equal(read_sentences("codes.txt", false), "b two flew | f one won | ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_id_column_is_removed),
        cmocka_unit_test(test_directory_yields_only_spoken_words),
        cmocka_unit_test(test_error_in_large_file_has_its_line_number),
        cmocka_unit_test(test_malformed_file_in_directory_is_reported),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
