/* Encodings, warnings and refusals of the commands that read text. */
#include "support/support.h"

static void test_dictionary_has_its_own_encoding(void **state)
{
    (void)state;
    test_write("latin1.dict", "caf\xe9 Z UW Z\n");
    test_write("utf8.dict", "café Z UW Z\n");
    const test_result result = test_run("senone pronounce --dict latin1.dict café");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "latin1.dict:1: this is not UTF-8");
    assert_contains(result.err, "--dict-encoding");
    static const char *const options[] = {
        "--dict latin1.dict --dict-encoding latin1", "--dict latin1.dict --encoding latin1",
        "--dict latin1.dict --encoding koi8-r --dict-encoding latin1",
        "--dict utf8.dict --encoding latin1"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert_contains(test_run("senone pronounce %s café", options[i]).out, "Z UW Z");
}

static void test_utf8_arpa_is_read_beside_latin1_text(void **state)
{
    (void)state;
    test_write("latin1.txt", "zo\xeb boit un caf\xe9\n");
    /* The numbered words put the first non-ASCII byte far from the start of the file. */
    assert_int_equal(test_run("(seq -f 'a%%g' 20000; cat latin1.txt) > large.txt && "
                              "senone lm train --exact --encoding latin1 large.txt -o utf8.arpa && "
                              "iconv -f utf8 -t latin1 utf8.arpa > latin1.arpa")
                         .status,
                     0);
    const test_result expected =
        test_run("iconv -f latin1 -t utf8 latin1.txt | senone lm ppl --exact utf8.arpa -");
    assert_int_equal(expected.status, 0);
    assert_string_equal(
        test_run("senone lm ppl --exact --encoding latin1 utf8.arpa latin1.txt").out, expected.out);
    assert_string_equal(
        test_run("senone lm ppl --exact --encoding latin1 latin1.arpa latin1.txt").out,
        expected.out);
}

static void test_perplexity_reports_skipped_tiers(void **state)
{
    (void)state;
    test_write("a.TextGrid", "\"ooTextFile\" \"TextGrid\" 0 9 <exists> 2\n"
                             "\"IntervalTier\" \"text\" 0 9 1 0 1 \"one\"\n"
                             "\"IntervalTier\" \"notes\" 0 9 1 0 1 \"two\"\n");
    assert_int_equal(test_run("echo one | senone lm train - -o one.arpa").status, 0);
    assert_contains(test_run("senone lm ppl one.arpa a.TextGrid").err, "tier \"notes\"");
}

static void test_manifest_is_refused_as_alignment_text(void **state)
{
    (void)state;
    static const char *const manifests[] = {
        "path\ttext\na.wav\tone\nb.wav\ttwo\n", "a.wav\tone\nb.wav\ttwo\n",
        ("{\"audio_filepath\": \"a.wav\", \"text\": \"one\"}\n{\"audio_filepath\": \"b.wav\", "
         "\"text\": \"two\"}\n")};
    assert_int_equal(test_run("sox -n -r 16000 a.wav trim 0 1").status, 0);
    for (size_t i = 0; i < sizeof manifests / sizeof *manifests; i++) {
        test_write("manifest", manifests[i]);
        const test_result result = test_run("senone align a.wav manifest");
        assert_int_equal(result.status, 2);
        assert_contains(result.err, "name it alone");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_manifest_is_refused_as_alignment_text),
                                       cmocka_unit_test(test_dictionary_has_its_own_encoding),
                                       cmocka_unit_test(test_utf8_arpa_is_read_beside_latin1_text),
                                       cmocka_unit_test(test_perplexity_reports_skipped_tiers)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
