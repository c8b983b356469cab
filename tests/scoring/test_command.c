/* Tests `senone score` on small files with known error counts. */
#include "base/memory.h"
#include "score_command.h"

#include <string.h>

static void test_all_layouts_yield_same_counts(void **state)
{
    (void)state;
    const char *const references[][2] = {
        {"ids.txt", "a1 the cat sat\nb2 on the red mat\n"},
        {"saved.txt", "\xef\xbb\xbf"
                      "a1\tThe cat\xc2\xa0sat.\r\n\r\n  b2  On the red mat!"},
        {"ref.trn", ";; a comment\nthe cat sat (a1)\n<s> on the red mat </s> (b2)\n"},
        {"ref.stm", "a1 A x 0 2.5 <o,f0> the cat sat\nb2 A y 1 3 red mat\nb2 A y 0 1 on the\n"},
        {"ref.jsonl", "{\"id\": \"a1\", \"text\": \"the cat sat\"}\n"
                      "{\"id\": \"b2\", \"text\": \"on the red mat\"}\n"},
        {"manifest.jsonl", "{\"audio\": \"a1.wav\", \"text\": \"the cat sat\"}\n"
                           "{\"audio\": \"b2.wav\", \"text\": \"on the red mat\"}\n"},
        {"list.tsv", "path\ttext\na1.wav\tthe cat sat\nb2.wav\ton the red mat\n"},
        {"list.csv", "path,text\na1.wav,\"the cat, sat\"\nb2.wav,on the red mat\n"},
        {"table.tsv", "id\ttext\na1\tthe cat sat\nb2\ton the red mat\n"},
    };
    const char *const hypotheses[] = {
        "b2 on the mat\na1 oh the bat sat\n",
        "on the mat (b2 -4512)\noh the bat sat (a1 -77)\n",
        "b2 1 1.5 0.2 mat\nb2 1 0.1 0.2 on\nb2 1 0.4 0.2 the\n"
        "a1 1 0.0 0.1 oh\na1 1 0.2 0.1 the\na1 1 0.4 0.1 bat\na1 1 0.6 0.1 sat\n",
        "{\"id\": \"b2\", \"text\": \"on the mat\"}\n{\"id\": \"a1\", \"text\": \"oh the bat "
        "sat\"}",
    };
    for (size_t i = 0; i < SN_COUNT(references); i++)
        for (size_t j = 0; j < SN_COUNT(hypotheses); j++) {
            test_write(references[i][0], references[i][1]);
            test_write("hyp", hypotheses[j]);
            const test_result result =
                test_run("senone score %s - --format json < hyp", references[i][0]);
            assert_string_equal(get_counts(result), "7 1 1 1");
            assert_string_equal(result.err, "");
        }
}

static void test_layout_detection_never_treats_word_as_id(void **state)
{
    (void)state;
    assert_counts("the cat sat\nthe dog ran\n", "the cat sat\nthe fog ran\n", "", "6 1 0 0");
    assert_counts("yes\nno\n", "yes\nno\n", "", "2 0 0 0");
    assert_counts("one cat\n", "won cat\n", "", "2 1 0 0");
    const char *const ambiguous_texts[] = {"the cat sat\n", "call home\ndial nine\n",
                                           "1984 was cold\n", "1 2 3\n4 5 6\n",
                                           "COVID-19 is here\n"};
    for (size_t i = 0; i < SN_COUNT(ambiguous_texts); i++)
        assert_rejected(run_score(ambiguous_texts[i], ambiguous_texts[i], ""), 2,
                        "`--ref-format plain`");
    assert_counts("call home\ndial nine\n", "call home\ndial mine\n", "--ref-format plain",
                  "4 1 0 0");
    assert_counts("call home\ndial nine\n", "dial mine\ncall home\n", "--ref-format ids",
                  "2 1 0 0");
    assert_rejected(run_score("u1 so (laughs)\n", "u1 so\n", ""), 2, "an id or a word");
    assert_counts("u1 call 555 1234 now\n", "u1 call 555 1234 now\n", "--exact", "4 0 0 0");
    assert_counts("{\"id\": \"talk\", \"text\": \"good day\"}\n", "good\nday\n", "", "2 0 0 0");
}

static void test_plain_text_pairs_by_line(void **state)
{
    (void)state;
    assert_counts("a b\nc\nd e\n", "x b\n\ny e\n\n\n", "", "5 2 1 0");
    assert_counts("a b\n\nc d\n", "x b\ny d\n\n", "", "4 2 0 0");
    assert_counts("a b\nc d\n", "x b c d\n", "", "4 1 0 0");
    assert_rejected(run_score("a b\nc\nd\n", "x\nb c d\n", ""), 2, "--ref-format document");
    assert_counts("a b\nc\nd\n", "x\nb c d\n", "--ref-format document", "4 1 0 0");
}

static void test_case_and_punctuation_count_only_when_exact(void **state)
{
    (void)state;
    const char *reference_text = "u1 “Caf\xc3\xa9,” she said — we’re well-known…\n";
    const char *hypothesis_text = "u1 CAFE\xcc\x81\xe3\x80\x80she sa\xc2\xadid we're well known\n";
    assert_counts(reference_text, hypothesis_text, "", "6 0 0 0");
    assert_counts("u1 we're 3.5 50%\n", "u1 were 3 5 50\n", "", "6 1 2 0");
    assert_counts("u1 Yes, it is\n", "u1 yes it is.\n", "--exact", "3 2 0 0");
    assert_counts("u1 IŞIK\n", "u1 ışık\n", "--lang tr", "1 0 0 0");
}

static void test_characters_are_grapheme_clusters(void **state)
{
    (void)state;
    assert_counts("u1 कि 👩‍🔬 q\xcc\x81\n", "u1 की 👩‍🔬 q\n", "--cer --exact",
                  "3 2 0 0");
    assert_counts("u1 今天 天气。\n", "u1 今天天汽\n", "--cer", "4 1 0 0");
    assert_counts("u1 - a cat\n", "u1 acat\n", "--spaces", "5 0 1 0");
    assert_counts("u1 我用 iPhone 打\n", "u1 我用phone打\n", "--mixed", "4 1 0 0");
}

static void test_missing_empty_and_duplicate_utterances_are_reported(void **state)
{
    (void)state;
    const test_result result =
        run_score("u1 a b\nu2 c d e\nu3\n", "u1 a b\nu3 x\nu9 y\n", "--format json");
    assert_string_equal(get_counts(result), "5 0 3 1");
    assert_contains(result.out, "\"wer\": 0.8,");
    assert_contains(result.out, "\"missing\": 1, \"unmatched\": 1");
    assert_contains(result.err, "missing 1 of 3 utterances, counted as deletions (first: u2)");
    assert_contains(result.err, "(first: u9)");
    assert_counts("u1 a b\n", "", "", "2 0 2 0");
    assert_counts("u1\n", "u1 a b\n", "", "0 0 0 2");
    assert_contains(run_score("u1\n", "u1 a b\n", "--format json").out, "\"wer\": null");
    assert_rejected(run_score("u1 a\nu2 b\nu1 c\n", "u1 a\n", ""), 1,
                    "ref:3: the id \"u1\" is already used on line 1");
    assert_rejected(run_score("u1 a\n", "u1 a\nu1 a\n", ""), 1, "hyp:2: the id \"u1\"");
    assert_rejected(run_score("u1 a\n", "v1 a\n", ""), 1, "no id in common");
    assert_rejected(run_score("", "", ""), 1, "no utterances");
}

static void test_invalid_input_reports_line_number(void **state)
{
    (void)state;
    assert_rejected(run_score("a (s_1)\nb\nc (s_3)\n", "s_1 a\n", ""), 1,
                    "ref:2: the line does not end");
    assert_rejected(run_score("u1 a\n", "u1 1 0.1 0.1 a\nu1 1 0.2 b\nu1 1 0.3 0.1 c\n", ""), 1,
                    "hyp:2: a ctm line");
    assert_rejected(run_score("u1 a\n", "{\"id\": \"u1\", \"text\": \"a\"}\n{\"id\": 2", ""), 1,
                    "hyp:2: ");
    assert_rejected(test_run("senone score ref absent"), 1, "absent");
    assert_rejected(test_run("senone score - -"), 2, "standard input");
    assert_rejected(test_run("(printf 'u1 '; yes a | head -n 1000001 | tr '\\n' ' ') > long;"
                             "senone score long long"),
                    1, "long:1: an utterance may have");
    assert_int_not_equal(run_score("u1 a\n", "u1 b\n", "-o ref").status, 0);
    assert_string_equal(test_run("cat ref").out, "u1 a\n");
}

static void test_confidences_yield_nce(void **state)
{
    (void)state;
    /* One of two words is correct: the prior costs 2 bits, the confidences -log2(0.8 * 0.6). */
    const char *ctm = "u1 1 0.1 0.1 a 0.8\nu1 1 0.2 0.1 x 0.4\n";
    assert_contains(run_score("u1 a b\n", ctm, "--format json").out, "\"nce\": 0.47055");
    assert_contains(run_score("u1 a b\n",
                              "{\"id\": \"u1\", \"text\": \"a x\", \"words\": [{\"word\": \"a\", "
                              "\"confidence\": 0.8}, {\"word\": \"x\", \"confidence\": 0.4}]}\n",
                              "")
                        .out,
                    "NCE of the confidences 0.471");
    const test_result partial =
        run_score("u1 a b\nu2 c\n", test_format("%su2 1 0.1 0.1 c\n", ctm), "");
    assert_null(strstr(partial.out, "NCE"));
    assert_contains(partial.err, "not every word has a confidence");
}

static void test_report_sections_use_same_alignment(void **state)
{
    (void)state;
    const char *reference_text = "ann_1 the cat sat down\nann_2 a cat\nbob_1 猫 ran\n";
    const char *hypothesis_text = "ann_1 oh the bat sat\nann_2 a bat\nbob_1 猫 \x1b[ran\n";
    const char *text =
        run_score(reference_text, hypothesis_text, "--exact --alignments --speakers --confusions")
            .out;
    assert_contains(text, "ann_1: 2 correct, 1 sub, 1 del, 1 ins\n"
                          "  REF ** the cat sat down\n"
                          "  HYP oh the bat sat ****\n"
                          "      I      S       D\n");
    assert_contains(text, "  HYP 猫 ?[ran\n         S\n");
    assert_contains(text, "substitutions\n      2  cat -> bat\n");
    assert_contains(
        text, "ann                               2          6       2       1       1   66.67");
    assert_contains(text,
                    "WER 62.50% (5 errors in 8 words: 3 substitutions, 1 deletions, 1 insertions)");
    const test_result json =
        run_score(reference_text, hypothesis_text, "--exact --alignments --format json");
    assert_string_equal(get_counts(json), "8 3 1 1");
    assert_contains(json.out, "[[\"I\", null, \"oh\"], [\"C\", \"the\", \"the\"], [\"S\", \"cat\"");
}

static void test_consistent_improvement_is_significant(void **state)
{
    (void)state;
    test_run("for i in $(seq 20); do echo u$i a b c d >&3; echo u$i a b x x >&4; "
             "echo u$i a b c x >&5; done 3> ref 4> old 5> new");
    const char *output = test_run("senone score ref old --compare new").out;
    assert_contains(output, "-25.00 points (95% interval -25.00 to -25.00)");
    assert_contains(output, "The second is significantly better (p = 0.0001)");
    assert_contains(test_run("senone score ref old --compare old --format json").out,
                    "\"p_value\": 1.0, \"better\": 0, \"worse\": 0");
}

static void test_html_report_escapes_markup(void **state)
{
    (void)state;
    test_write("<u>.json", "{\"id\": \"<b>1\", \"speaker\": \"<q>\", "
                           "\"text\": \"</script><script>alert(1)</script> &amp; <hr>\"}\n");
    test_write("<s>.json",
               "{\"id\": \"<b>1\", \"text\": \"<img/src='x'onerror=\\\"f()\\\"> &amp;\"}\n");
    const char *page = test_run("senone score '<u>.json' '<s>.json' --exact --format html").out;
    const char *const absent[] = {"<b>", "<q>", "<u>", "<s>", "<hr>", "<img", "<script>a", "http"};
    for (size_t i = 0; i < SN_COUNT(absent); i++)
        assert_null(strstr(page, absent[i]));
    assert_contains(page, "&lt;img/src=&#39;x&#39;onerror=&quot;f()&quot;&gt;");
    assert_contains(page, "&amp;amp; <del>&lt;hr&gt;</del>");
}

static void test_output_extension_selects_report_format(void **state)
{
    (void)state;
    assert_int_equal(run_score("u1 a\n", "u1 b\n", "-o report.html").status, 0);
    assert_contains(test_run("cat report.html").out, "<table");
    assert_string_equal(get_counts(run_score("u1 a\n", "u1 b\n", "-o r.json.gz && zcat r.json.gz")),
                        "1 1 0 0");
    assert_rejected(run_score("u1 a\n", "u1 b\n", "-o report.srt"), 2, ".srt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_layouts_yield_same_counts),
        cmocka_unit_test(test_layout_detection_never_treats_word_as_id),
        cmocka_unit_test(test_plain_text_pairs_by_line),
        cmocka_unit_test(test_case_and_punctuation_count_only_when_exact),
        cmocka_unit_test(test_characters_are_grapheme_clusters),
        cmocka_unit_test(test_missing_empty_and_duplicate_utterances_are_reported),
        cmocka_unit_test(test_invalid_input_reports_line_number),
        cmocka_unit_test(test_confidences_yield_nce),
        cmocka_unit_test(test_report_sections_use_same_alignment),
        cmocka_unit_test(test_consistent_improvement_is_significant),
        cmocka_unit_test(test_output_extension_selects_report_format),
        cmocka_unit_test(test_html_report_escapes_markup)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
