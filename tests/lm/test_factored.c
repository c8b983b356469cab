/* The factored language model. */
#include "lm/factored/factored.h"
#include "models.h"

static senone_error error;

static sn_factored_lm *train_model(const sn_lm_text *text, const char *spec_text,
                                   sn_pruning_options pruning)
{
    sn_text_split split = {};
    assert_ok(sn_lm_text_split(text, nullptr, &split, &error), error);
    const sn_factored_lm_options options = {.spec_text = spec_text,
                                            .explicit_factor_letters = "",
                                            .class_count = 9,
                                            .ngram_order = 3,
                                            .pruning = pruning};
    sn_factored_lm *lm = sn_factored_lm_train(text, &split, &options, &error);
    assert_ok(lm, error);
    sn_arena_free(&split.arena);
    return lm;
}

static void test_single_backoff_path_matches_ngram_model(void **state)
{
    (void)state;
    sn_lm_text text = read_text(write_synthetic_text(1, 600, 4, 12));
    sn_factored_lm *lm = train_model(&text, "w: w1 w2 w3", (sn_pruning_options){});
    sn_ngram_model ngram_model;
    assert_ok(sn_ngram_model_count_text(&ngram_model, &text.words, sn_lm_text_get_tokens(&text), 4,
                                        &error)
                  && sn_ngram_model_smooth(&ngram_model, &(sn_smoothing_config){}, nullptr, &error),
              error);
    sn_random random = {2};
    for (uint32_t trial = 0; trial < 300; trial++) {
        uint32_t words[SN_MAX_SAMPLED_WORDS + 1];
        const uint32_t length = sn_ngram_model_sample_sentence(&ngram_model, &random, words);
        words[length / 2] = sn_random_below(&random, text.words.count + 1); /* <unk> too */
        words[length] = sn_ngram_model_get_special_token_id(&ngram_model, SN_SENTENCE_END);
        sn_ngram history = sn_ngram_model_get_start_history(&ngram_model);
        for (uint32_t position = 0; position <= length; position++)
            assert_near(sn_factored_lm_score_word(lm, words, position),
                        sn_ngram_model_score_word(&ngram_model, &history, words[position]), 1e-5);
    }
    sn_ngram_model_free(&ngram_model);
    sn_factored_lm_free(lm);
    sn_lm_text_free(&text);
}

static void assert_normalized(const sn_factored_lm *lm)
{
    sn_random random = {3};
    for (uint32_t trial = 0; trial < 100; trial++) {
        uint32_t words[6];
        const uint32_t position = trial % SN_COUNT(words);
        for (uint32_t i = 0; i < position; i++)
            words[i] = sn_random_below(&random, trial % 2 ? 4 : lm->words.count + 1);
        double sum = 0;
        for (words[position] = 0; words[position] < lm->words.count + SN_SPECIAL_TOKEN_COUNT;
             words[position]++)
            if (words[position] != lm->words.count + SN_SENTENCE_START)
                sum += exp((double)sn_factored_lm_score_word(lm, words, position));
        assert_near(sum, 1, 1e-5);
    }
}

static void test_probabilities_sum_to_one(void **state)
{
    (void)state;
    const char *const specs[] = {"w: w1 w2 | w2 w1 | c1 x1 s3 |", "x: w1 w2; s: w1 w2; w:",
                                 "k: k1 k2; c: c1 | w2 c1; w: w1 w2 | k1 | w3"};
    const sn_pruning_options prunings[] = {{0}, {.min_count = 3}, {.threshold = 1e-3}};
    sn_lm_text text = read_text(write_synthetic_text(4, 300, 4, 25));
    for (size_t i = 0; i < SN_COUNT(specs) * SN_COUNT(prunings); i++) {
        sn_factored_lm *lm =
            train_model(&text, specs[i % SN_COUNT(specs)], prunings[i / SN_COUNT(specs)]);
        assert_ok(sn_factored_lm_write(lm, test_get_path("model"), &error), error);
        sn_factored_lm_free(lm);
        assert_ok(lm = sn_factored_lm_open(test_get_path("model"), &error), error);
        assert_normalized(lm);
        sn_factored_lm_free(lm);
    }
    sn_lm_text_free(&text);
}

static void test_clustering_recovers_synthetic_classes(void **state)
{
    (void)state;
    enum { CLASS_COUNT = 5, WORDS_PER_CLASS = 10 };
    sn_lm_text text = read_text(write_synthetic_text(5, 3000, CLASS_COUNT, WORDS_PER_CLASS));
    uint32_t values[CLASS_COUNT * WORDS_PER_CLASS + SN_SPECIAL_TOKEN_COUNT];
    assert_ok(sn_factors_cluster_words(&text.words, sn_lm_text_get_tokens(&text), false,
                                       &(sn_factor){CLASS_COUNT, values}, &error),
              error);
    for (uint32_t a = 0; a < text.words.count; a++)
        for (uint32_t b = 0; b < a; b++)
            assert_int_equal(values[a] == values[b],
                             *sn_symbol_table_get_name(&text.words, a)
                                 == *sn_symbol_table_get_name(&text.words, b));
    sn_lm_text_free(&text);
}

static void test_word_splitting_selects_frequent_suffixes(void **state)
{
    (void)state;
    sn_lm_text text = read_text(test_write("text", "walk walked talk talked walks talks car cart"));
    uint32_t stems[8], suffixes[8];
    assert_ok(sn_factors_split_words(&text.words, &(sn_factor){0, stems}, &(sn_factor){0, suffixes},
                                     &error),
              error);
    assert_memory_equal(stems, ((uint32_t[]){0, 0, 2, 2, 0, 2, 6, 7}), sizeof stems);
    assert_memory_equal(suffixes, ((uint32_t[]){0, 1, 0, 1, 2, 2, 0, 0}), sizeof suffixes);
    sn_lm_text_free(&text);
}

static void test_vocabulary_limit_maps_rare_words_to_unknown(void **state)
{
    (void)state;
    sn_lm_text text = read_text(test_write("text", "b a c a\nd b a\n"));
    assert_ok(sn_lm_text_limit_vocabulary(&text, 2, &error), error);
    const uint32_t a = sn_get_word_id(&text.words, sn_span_from_string("a")), b = 1 - a;
    const uint32_t expected[] = {b, a, SN_UNKNOWN_TOKEN, a, SN_NONE, SN_UNKNOWN_TOKEN,
                                 b, a, SN_NONE};
    assert_int_equal(text.words.count, 2);
    assert_int_equal(text.tokens.count, SN_COUNT(expected));
    assert_memory_equal(text.tokens.items, expected, sizeof expected);
    sn_lm_text_free(&text);
}

static void test_factored_lm_lowers_perplexity_on_class_text(void **state)
{
    (void)state;
    const test_result baseline =
        test_run("cp '%s' text && cp '%s' test && sed -E 's/([a-z])[0-9]+/&|\\1/g; s/^/<s>|<s> /' "
                 "text > tagged && "
                 "senone lm train text --exact -o 3.arpa && senone lm ppl 3.arpa test --exact",
                 write_synthetic_text(7, 1500, 6, 60), write_synthetic_text(8, 500, 6, 60));
    const char *const training_arguments[] = {"text --factored",
                                              "tagged --factors m --routes 'm: m1; w:'"};
    for (size_t i = 0; i < SN_COUNT(training_arguments); i++) {
        const test_result interpolated =
            test_run("senone lm train %s --exact -o f && senone lm ppl f test --exact --mix 3.arpa",
                     training_arguments[i]);
        assert_true(parse_metric(interpolated, "perplexity ")
                    < 0.9 * parse_metric(baseline, "perplexity "));
        assert_near(parse_metric(interpolated, "oov "), parse_metric(baseline, "oov "), 0);
    }
    assert_string_equal(test_run("senone lm ppl f tagged --factors m --exact").out,
                        test_run("senone lm ppl f text --exact").out);
}

static void test_invalid_input_reports_cause(void **state)
{
    (void)state;
    test_write("tiny", "a b\n");
    static const char *const cases[][2] = {
        {"train tiny -o f --routes 'c: w1'", "last conditional must predict w"},
        {"train tiny -o f --routes 'w: w'", "needs a distance"},
        {"train tiny -o f --routes 'c: ; c: ; w:'", "twice"},
        {"train tiny -o f --routes 'w: q1'", "factor q is not annotated"},
        {"train tiny -o f --factors m", "\"a\" in the text"},
        {"train tiny -o f --factored && senone lm sample f", "needs an ARPA model"},
        {"train tiny -o f --factored && head -c 900 f > g && senone lm ppl g tiny", "truncated"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const test_result result = test_run("senone lm %s", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_int_not_equal(result.status, 0);
    }
}

static void test_out_of_range_indices_are_rejected(void **state)
{
    (void)state;
    sn_lm_text text = read_text(write_synthetic_text(9, 50, 3, 5));
    sn_factored_lm *lm = train_model(&text, "c: c1; w: w1", (sn_pruning_options){});
    uint32_t *const indices[] = {lm->factors[1].values, lm->path_models[1].levels[2].suffix,
                                 lm->path_models[1].levels[1].first_child};
    for (size_t i = 0; i < SN_COUNT(indices); i++) {
        *indices[i] += 1000000;
        assert_ok(sn_factored_lm_write(lm, test_get_path("model"), &error), error);
        *indices[i] -= 1000000;
        assert_null(sn_factored_lm_open(test_get_path("model"), &error));
        assert_contains(error.message, "corrupt");
    }
    sn_factored_lm_free(lm);
    sn_lm_text_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_single_backoff_path_matches_ngram_model),
        cmocka_unit_test(test_probabilities_sum_to_one),
        cmocka_unit_test(test_clustering_recovers_synthetic_classes),
        cmocka_unit_test(test_word_splitting_selects_frequent_suffixes),
        cmocka_unit_test(test_vocabulary_limit_maps_rare_words_to_unknown),
        cmocka_unit_test(test_factored_lm_lowers_perplexity_on_class_text),
        cmocka_unit_test(test_invalid_input_reports_cause),
        cmocka_unit_test(test_out_of_range_indices_are_rejected)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
