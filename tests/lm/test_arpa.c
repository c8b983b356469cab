/* ARPA files and the `senone lm` command. */
#include "lm/fsa.h"
#include "lm/ngram/arpa.h"
#include "lm/ngram/case_fold.h"
#include "models.h"

static senone_error error;

static sn_ngram_model read_arpa(const char *path)
{
    sn_ngram_model lm;
    assert_ok(sn_arpa_read(&lm, path, nullptr, &error), error);
    return lm;
}

/* A leading <s> has no expected score. */
static void assert_scores(const sn_ngram_model *lm, const char *words, const char *log10_scores)
{
    sn_ngram history = {};
    for (sn_span rest = sn_span_from_string(words), word; sn_read_field(&rest, &word);) {
        const float score =
            sn_ngram_model_score_word(lm, &history, sn_get_word_id(&lm->words, word));
        if (!sn_span_equals(word, "<s>"))
            assert_near(score * M_LOG10E, strtod(log10_scores, (char **)&log10_scores), 2e-5);
    }
    assert_string_equal(log10_scores, "");
}

static void test_scores_match_kenlm(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"<s> looking on a little the biarritz zzz more . </s>",
         "-0.484652 -0.348837 -0.0155266 -0.00306122 -4.04005 -1.9889 -2.29666 -21.20632 -0.51363 "
         "-0.0191651"},
        {"<s> looking on a little more loin",
         "-0.484652 -0.348837 -0.0155266 -0.00306122 -0.00181395 -0.0432557"},
        {"<s> ,", "-1.798487"},
        {"<s> zzz", "-2.410608"},
        {"also would consider higher looking", "-1.687872 -2 -3 -4 -5"},
        {"also would consider zzz", "-1.687872 -2 -3 -9.296665"},
        {"zzz zzz zzz", "-1.995635 -15 -17"},
        {"zzz however zzz", "-1.995635 -4 -6"},
        {"foo bar bar", "-3.141592 -6 0.281719"},
        {"to look a", "-1.687872 -0.2922095 -7"}};
    sn_ngram_model lm = read_arpa(test_require_shared_path("formats/arpa/kenlm/test.arpa"));
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_scores(&lm, cases[i][0], cases[i][1]);
    sn_ngram_model_free(&lm);
}

static double compute_sentence_cost(const char *path, const char *words)
{
    sn_lm_fsa lm;
    assert_ok(sn_lm_fsa_load_arpa(&lm, path, &(sn_arpa_options){}, &error), error);
    double cost = 0;
    uint32_t fsa_state = lm.start;
    for (sn_span rest = sn_span_from_string(words), word; sn_read_field(&rest, &word);)
        cost -= sn_lm_fsa_score_word(
            &lm, fsa_state, sn_symbol_table_find(&lm.words, word.text, word.length), &fsa_state);
    require(fsa_state != SN_NONE);
    cost -= lm.states[fsa_state].final;
    sn_lm_fsa_free(&lm);
    return cost;
}

static void test_third_party_arpa_files_load(void **state)
{
    (void)state;
    assert_near(
        compute_sentence_cost(test_require_shared_path("formats/arpa/kaldi/input.arpa"), "b b b a"),
        25.738361 * M_LN10, 1e-4); /* the sum of the file's entries; Kaldi gives 59.2649 */
    assert_near(
        compute_sentence_cost(test_require_shared_path("formats/arpa/kaldi/input.arpa"), "a b"),
        4.36082, 1e-4);
    static const char *const cases[][2] = {{"kaldi/missing_backoffs.arpa", "a b"},
                                           {"kaldi/unused_backoffs.arpa", "b b b"},
                                           {"kaldi/missing_bos.arpa", "a b"},
                                           {"kenlm/test_nounk.arpa", "a little"},
                                           {"kenlm/toy0.arpa", "a b"},
                                           {"kenlm/toy1.arpa", "a b"},
                                           {"pocketsphinx/100.lm.gz", "daines"},
                                           {"pocketsphinx/102.lm.gz", "the"},
                                           {"pocketsphinx/104.lm.gz", "go forward"},
                                           {"pocketsphinx/turtle.lm", "go forward"},
                                           {"pocketsphinx/turtle.ug.lm", "go"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const char *path = test_require_shared_path(test_format("formats/arpa/%s", cases[i][0]));
        assert_near(compute_sentence_cost(path, cases[i][1]), 25, 25);
    }
}

static void test_missing_prefixes_and_suffixes_preserve_scores(void **state)
{
    (void)state;
    sn_ngram_model lm =
        read_arpa(test_write("gaps", "\\data\\\nngram 1=3\nngram 2=0\nngram 3=0\n"
                                     "ngram 4=1\n\\1-grams:\n-1 a -0.1\n-2 b -0.2\n"
                                     "-3 c -0.4\n\\4-grams:\n-0.5 a b c a\n\\end\\\n"));
    assert_scores(&lm, "a b c a b", "-1 -2.1 -3.2 -0.5 -2.1");
    assert_scores(&lm, "b c a", "-2 -3.2 -1.4");
    sn_ngram_model_free(&lm);
}

static void test_case_folding_weights_variants_by_probability(void **state)
{
    (void)state;
    /* the 0.4, The 0.1, cat 0.25, </s> 0.25; cat follows "the" with 0.5 and "The" with 0.25 */
    sn_ngram_model lm = read_arpa(test_write(
        "cased", "\\data\\\nngram 1=4\nngram 2=1\n\\1-grams:\n-0.39794 the -0.176091\n-1 The\n"
                 "-0.60206 cat\n-0.60206 </s>\n\\2-grams:\n-0.30103 the cat\n\\end\\\n"));
    assert_ok(sn_ngram_model_fold_case(&lm, nullptr, &error), error);
    assert_int_equal(lm.words.count, 2);
    assert_scores(&lm, "the cat", test_format("%f %f", log10(0.5), log10(0.8 * 0.5 + 0.2 * 0.25)));
    assert_scores(&lm, "the the", test_format("%f %f", log10(0.5), log10(0.55 * 2 / 3)));
    sn_ngram_model_free(&lm);
}

static void test_load_applies_encoding_language_and_exact_options(void **state)
{
    (void)state;
    const char *path = test_write("turkish", "\\data\\\nngram 1=2\n\\1-grams:\n"
                                             "-0.3 I\n-0.3 \xfd\n\\end\\\n"); /* I and dotless i */
    const struct {
        sn_arpa_options options;
        const char *expected_word;
        uint32_t expected_word_count;
    } cases[] = {{{.encoding = "ISO-8859-9"}, "i", 2},
                 {{.encoding = "ISO-8859-9", .language = "tr"}, "ı", 1},
                 {{.encoding = "ISO-8859-9", .language = "tr", .is_exact = true}, "I", 2}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        SN_AUTO(sn_lm_fsa_free) sn_lm_fsa lm = {};
        assert_ok(sn_lm_fsa_load_arpa(&lm, path, &cases[i].options, &error), error);
        assert_int_equal(lm.words.count, cases[i].expected_word_count);
        assert_string_equal(sn_symbol_table_get_name(&lm.words, 0), cases[i].expected_word);
    }
}

static void test_malformed_arpa_reports_cause(void **state)
{
    (void)state;
#define HEAD "\\data\\\nngram 1=2\nngram 2=2\n\\1-grams:\n-1 a\n-1 b\n"
    static const char *const cases[][2] = {{"", "no \\data\\ line"},
                                           {HEAD "\\2-grams:\n-1 a b\n", "truncated"},
                                           {HEAD "\\2-grams:\n-1 a\n", ":8: too few words"},
                                           {HEAD "\\2-grams:\n-1 a c\n", "\"c\" is not among"},
                                           {HEAD "-1,5 c\n", ":7: expected a logarithm"},
                                           {HEAD "\\3-grams:\n", "not in the header"},
                                           {"\\data\\\nngram 99=1\n", "orders above 16"},
                                           {"\\data\\\nngram 1=4000000000\n\\end\\\n", "no words"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        sn_ngram_model lm;
        assert_false(sn_arpa_read(&lm, test_write("bad", cases[i][0]), nullptr, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

/* KenLM's toy0.arpa was made with the same fallback discounts. */
static void test_training_matches_kenlm(void **state)
{
    (void)state;
    sn_ngram_model expected = read_arpa(test_require_shared_path("formats/arpa/kenlm/toy0.arpa"));
    test_write("toy", "a a b a\nb a a b\n");
    assert_int_equal(test_run("senone lm train toy -o toy.arpa").status, 0);
    sn_ngram_model actual = read_arpa(test_get_path("toy.arpa"));
    for (uint32_t n = 1; n <= 3; n++) {
        assert_int_equal(actual.levels[n].count, expected.levels[n].count);
        for (uint32_t i = 0; i < actual.levels[n].count; i++)
            if (n > 1 || i != sn_ngram_model_get_special_token_id(&actual, SN_SENTENCE_START))
                assert_near(actual.levels[n].log_prob[i], expected.levels[n].log_prob[i], 1e-5);
    }
    sn_ngram_model_free(&actual);
    sn_ngram_model_free(&expected);
}

static void test_perplexity_matches_kenlm(void **state)
{
    (void)state;
    const char *model = test_require_shared_path("data/lm/trigram.arpa.xz");
    const char *dev = test_require_shared_path("data/librispeech/dev");
    const test_result result = test_run("cut -d' ' -f2- '%s'/*/*/*.trans.txt > dev && xz -dc '%s' "
                                        "| senone lm ppl - dev",
                                        dev, model);
    assert_near(parse_metric(result, "perplexity "), 255.96, 0.005);
    assert_near(parse_metric(result, "oov "), 405, 0);
}

static void test_unnormalized_text_gives_same_model(void **state)
{
    (void)state;
    test_write("plain", "well don't go\ngo home\n");
    test_write("typed",
               "\xef\xbb\xbf\"Well, DON\xe2\x80\x99T go!\"\r\n\r\n<s> Go [sighs] home. </s>");
    const test_result plain = test_run("senone lm train plain -o -");
    assert_contains(plain.out, "ngram 1=7\n");
    assert_string_equal(test_run("senone lm train - -o - < typed").out, plain.out);
    assert_contains(test_run("senone lm train typed --exact -o -").out, "\t<s> Go [sighs]\n");
}

static void test_subcommands_accept_generated_models(void **state)
{
    (void)state;
    test_write("a", "the cat sat\nthe cat ran\na cat sat\n");
    test_write("b", "the dog ran\na dog sat\n");
    test_write("words", "THE DH AH\ncat K AE T\n");
    assert_contains(test_run("senone lm train a --vocab words -o -").out, "ngram 1=5\n");
    assert_near(
        parse_metric(test_run("senone lm train a -o a.arpa && senone lm ppl a.arpa b"), "oov "), 2,
        0);
    assert_contains(test_run("senone lm ppl a.arpa b --per-word").out, "\tunknown\nran\t-");
    assert_string_equal(
        test_run("senone lm train b --mix a.arpa --weight 0.25 -o - | senone lm ppl - a b").out,
        test_run("senone lm train b -o - | senone lm mix - a.arpa --weight 0.25 -o - "
                 "| senone lm ppl - a b")
            .out);
    assert_true(
        parse_metric(test_run("senone lm train b --mix a.arpa --held-out b -o c"), "weight ")
        > 0.9);
    const char *samples = test_run("senone lm sample a.arpa -n 20 --seed 1").out;
    assert_contains(samples, "the cat");
    assert_string_equal(test_run("senone lm sample a.arpa -n 20 --seed 1").out, samples);
    assert_string_not_equal(test_run("senone lm sample a.arpa -n 20 --seed 2").out, samples);
}

static void test_invalid_invocation_preserves_input(void **state)
{
    (void)state;
    test_write("text", "a b\n");
    test_write("empty", " ...\n");
    static const struct {
        const char *arguments, *message;
        int status;
    } cases[] = {{"train text -o text", "both an input and the output", 2},
                 {"train text", "needs -o", 2},
                 {"train text -o out --order 0", "at least 1", 2},
                 {"train text -o out --smoothing good", "kneser-ney", 2},
                 {"train text -o out --prune -1", "threshold", 2},
                 {"ppl text text --order 2", "not an option of ppl", 2},
                 {"train empty -o text", "no words in empty", 1},
                 {"train missing -o text", "missing", 1},
                 {"ppl text text", "not an ARPA", 1}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const test_result result = test_run("senone lm %s", cases[i].arguments);
        assert_contains(result.err, cases[i].message);
        assert_int_equal(result.status, cases[i].status);
    }
    assert_string_equal(test_run("cat text").out, "a b\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scores_match_kenlm),
        cmocka_unit_test(test_third_party_arpa_files_load),
        cmocka_unit_test(test_missing_prefixes_and_suffixes_preserve_scores),
        cmocka_unit_test(test_case_folding_weights_variants_by_probability),
        cmocka_unit_test(test_load_applies_encoding_language_and_exact_options),
        cmocka_unit_test(test_malformed_arpa_reports_cause),
        cmocka_unit_test(test_training_matches_kenlm),
        cmocka_unit_test(test_perplexity_matches_kenlm),
        cmocka_unit_test(test_unnormalized_text_gives_same_model),
        cmocka_unit_test(test_subcommands_accept_generated_models),
        cmocka_unit_test(test_invalid_invocation_preserves_input)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
