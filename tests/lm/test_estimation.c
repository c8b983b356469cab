/* Counting, smoothing, pruning, interpolation and sampling, against reference implementations. */
#include "lm/fsa.h"
#include "lm/ngram/interpolate.h"
#include "lm/ngram/prune.h"
#include "models.h"

static senone_error error;

static sn_ngram_model estimate_model(const sn_lm_text *text, uint32_t order,
                                     sn_smoothing_method method, sn_pruning_options pruning)
{
    sn_ngram_model lm;
    sn_smoothing_config smoothing = {.method = method};
    assert_ok(
        sn_ngram_model_count_text(&lm, &text->words, sn_lm_text_get_tokens(text), order, &error),
        error);
    if (method == SN_JELINEK_MERCER) {
        sn_text_split split = {};
        sn_ngram_model training_model;
        assert_ok(sn_lm_text_split(text, nullptr, &split, &error)
                      && sn_ngram_model_count_text(&training_model, &text->words, split.training,
                                                   order, &error)
                      && sn_fit_jelinek_mercer_weights(&smoothing, &training_model, split.held_out,
                                                       &error),
                  error);
        assert_int_equal(split.training.count + split.held_out.count, text->tokens.count);
        sn_ngram_model_free(&training_model);
        sn_arena_free(&split.arena);
    }
    assert_ok(sn_ngram_model_smooth_and_prune(&lm, &smoothing, &pruning, &error), error);
    return lm;
}

static double get_word_probability(const sn_ngram_model *lm, sn_ngram history, uint32_t word)
{
    return exp((double)sn_ngram_model_score_word(lm, &history, word));
}

static double get_ngram_probability(const sn_ngram_model *lm, const char *words)
{
    sn_ngram history = {};
    double score = 0;
    for (sn_span rest = sn_span_from_string(words), word; sn_read_field(&rest, &word);)
        score = sn_ngram_model_score_word(lm, &history, sn_get_word_id(&lm->words, word));
    return exp(score);
}

static void assert_normalized(const sn_ngram_model *lm)
{
    for (uint32_t n = 0; n < lm->order; n++) {
        for (uint32_t h = 0; h < lm->levels[n].count; h++) {
            double sum = 0;
            for (uint32_t word = 0; word < lm->levels[1].count; word++)
                sum += get_word_probability(lm, (sn_ngram){n, h}, word);
            assert_near(sum, 1, 2e-5);
        }
    }
}

static size_t count_ngrams(const sn_ngram_model *lm)
{
    size_t size = 0;
    for (uint32_t n = 1; n <= lm->order; n++)
        size += lm->levels[n].count;
    return size;
}

static double compute_entropy(const sn_ngram_model *lm, const sn_lm_text *text)
{
    SN_AUTO_ARENA sn_arena arena = {};
    const sn_token_score *scores =
        sn_ngram_model_score_tokens(lm, &text->words, sn_lm_text_get_tokens(text), &arena);
    require(scores);
    double sum = 0;
    for (size_t i = 0; i < text->tokens.count; i++)
        sum -= scores[i].is_known ? scores[i].log_prob : 0;
    return sum / (double)text->tokens.count;
}

/* Modified Kneser-Ney from its definition, on dense tables indexed by n-grams in base
 * WORD_COUNT. */
enum {
    CLASS_COUNT = 4,
    WORDS_PER_CLASS = 9,
    WORD_COUNT = CLASS_COUNT * WORDS_PER_CLASS + SN_SPECIAL_TOKEN_COUNT,
    ORDER = 3
};

typedef struct {
    uint32_t counts[ORDER + 1][WORD_COUNT * WORD_COUNT * WORD_COUNT];
    double discounts[ORDER + 1][4];
} reference_model;

static const uint32_t table_sizes[] = {1, WORD_COUNT, WORD_COUNT *WORD_COUNT,
                                       WORD_COUNT * WORD_COUNT * WORD_COUNT};

static void count_reference_ngrams(reference_model *model, sn_tokens tokens, uint32_t start)
{
    for (uint32_t i = 0, code = start, length = 1; i < tokens.count; i++) {
        code = (code * WORD_COUNT + sn_get_token_word_id(tokens.items[i], start - 1))
               % table_sizes[ORDER];
        length = SN_MIN(length + 1, ORDER);
        model->counts[length][code]++;
        if (tokens.items[i] == SN_NONE)
            code = start, length = 1;
    }
    for (uint32_t n = ORDER; n > 0; n--) {
        double count_of_counts[6] = {};
        for (uint32_t code = 0; code < table_sizes[n]; code++) {
            model->counts[n - 1][code % table_sizes[n - 1]] += model->counts[n][code] > 0;
            count_of_counts[SN_MIN(model->counts[n][code], 5)]++;
        }
        bool is_valid = true;
        for (uint32_t k = 1; k < 4; k++) {
            const double y = count_of_counts[1] / (count_of_counts[1] + 2 * count_of_counts[2]);
            model->discounts[n][k] = k - (k + 1) * y * count_of_counts[k + 1] / count_of_counts[k];
            is_valid &= model->discounts[n][k] > 0 && model->discounts[n][k] < k;
        }
        assert_true(is_valid || n == 1);
        for (uint32_t k = 1; !is_valid && k < 4; k++)
            model->discounts[n][k] = k / 2.0;
    }
}

static double get_reference_probability(const reference_model *model, uint32_t history,
                                        uint32_t word)
{
    double p = 1.0 / (WORD_COUNT - 1);
    for (uint32_t n = 1; n <= ORDER; n++) {
        const uint32_t *counts = &model->counts[n][history % table_sizes[n - 1] * WORD_COUNT];
        double total = 0, discounted_mass = 0;
        for (uint32_t w = 0; w < WORD_COUNT; w++) {
            total += counts[w];
            discounted_mass += model->discounts[n][SN_MIN(counts[w], 3)];
        }
        if (total > 0)
            p = (counts[word] - model->discounts[n][SN_MIN(counts[word], 3)] + discounted_mass * p)
                / total;
    }
    return p;
}

static void test_kneser_ney_matches_reference(void **state)
{
    (void)state;
    static reference_model reference;
    sn_lm_text text = read_text(write_synthetic_text(1, 400, CLASS_COUNT, WORDS_PER_CLASS));
    assert_int_equal(text.words.count, CLASS_COUNT * WORDS_PER_CLASS);
    sn_ngram_model lm = estimate_model(&text, ORDER, SN_KNESER_NEY, (sn_pruning_options){});
    const uint32_t start = sn_ngram_model_get_special_token_id(&lm, SN_SENTENCE_START);
    count_reference_ngrams(&reference, sn_lm_text_get_tokens(&text), start);
    for (uint32_t code = 0; code < table_sizes[2]; code++) {
        sn_ngram history = {};
        sn_ngram_model_score_word(&lm, &history, code / WORD_COUNT);
        sn_ngram_model_score_word(&lm, &history, code % WORD_COUNT);
        for (uint32_t word = 0; word < WORD_COUNT; word++)
            if (word != start)
                assert_near(get_word_probability(&lm, history, word)
                                / get_reference_probability(&reference, code, word),
                            1, 1e-5);
    }
    sn_ngram_model_free(&lm);
    sn_lm_text_free(&text);
}

/* The FSA has fewer states than the trie has histories, but sentence scores must be equal. */
static void assert_fsa_matches_model(const sn_ngram_model *ngram_model)
{
    sn_lm_fsa lm;
    assert_ok(sn_lm_fsa_compile_ngram_model(&lm, ngram_model, &error), error);
    for (uint32_t s = 1; s < lm.state_count; s++)
        assert_true(lm.states[s].backoff_state < s);
    sn_random random = {3};
    for (uint32_t trial = 0; trial < 40; trial++) {
        uint32_t words[SN_MAX_SAMPLED_WORDS], fsa_state = lm.start;
        const uint32_t length = sn_ngram_model_sample_sentence(ngram_model, &random, words);
        words[length / 2] = sn_random_below(&random, lm.words.count);
        sn_ngram history = sn_ngram_model_get_start_history(ngram_model);
        double difference = 0;
        for (uint32_t i = 0; i < length; i++)
            difference += sn_lm_fsa_score_word(&lm, fsa_state, words[i], &fsa_state)
                          - sn_ngram_model_score_word(ngram_model, &history, words[i]);
        assert_near(difference + lm.states[fsa_state].final,
                    sn_ngram_model_score_word(
                        ngram_model, &history,
                        sn_ngram_model_get_special_token_id(ngram_model, SN_SENTENCE_END)),
                    1e-4);
    }
    sn_lm_fsa_free(&lm);
}

static void test_probabilities_sum_to_one(void **state)
{
    (void)state;
    const char *paths[] = {write_synthetic_text(2, 150, 4, 12), test_write("one", "a\n"),
                           test_write("same", "a a <unk> a\na a <unk> a\n")};
    const sn_pruning_options prunings[] = {
        {0}, {.min_count = 2}, {.threshold = 1e-3}, {.max_word_count = 20, .max_ngram_count = 90}};
    for (size_t i = 0; i < SN_COUNT(paths); i++) {
        sn_lm_text text = read_text(paths[i]);
        for (sn_smoothing_method method = 0; method <= SN_SINGLETON_DISCOUNTING; method++) {
            for (uint32_t order = 1; order <= 8; order += order < 5 ? 1 : 3) {
                for (size_t p = 0; p < SN_COUNT(prunings); p++) {
                    sn_ngram_model lm = estimate_model(&text, order, method, prunings[p]);
                    assert_normalized(&lm);
                    assert_fsa_matches_model(&lm);
                    sn_ngram_model_free(&lm);
                }
            }
        }
        sn_lm_text_free(&text);
    }
}

static void test_singleton_discounting_halves_singletons(void **state)
{
    (void)state;
    sn_lm_text text = read_text(test_write("text", "a a b\na c d\n"));
    sn_ngram_model lm = estimate_model(&text, 1, SN_SINGLETON_DISCOUNTING, (sn_pruning_options){});
    assert_near(get_ngram_probability(&lm, "a"), 3 / 8.0, 1e-6);
    assert_near(get_ngram_probability(&lm, "</s>"), 2 / 8.0, 1e-6);
    assert_near(get_ngram_probability(&lm, "b"), 1 / 16.0, 1e-6);
    assert_near(get_ngram_probability(&lm, "unseen"), 3 / 16.0, 1e-6);
    sn_ngram_model_free(&lm);
    sn_lm_text_free(&text);
}

/* Every history has the same count here, so there is one weight. */
static void test_jelinek_mercer_weight_maximizes_likelihood(void **state)
{
    (void)state;
    sn_lm_text text = read_text(test_write("text", "x y z\nx y z\nx y z\n"));
    sn_ngram_model lm;
    assert_ok(sn_ngram_model_count_text(&lm, &text.words, sn_lm_text_get_tokens(&text), 2, &error),
              error);
    uint32_t held_out[4000];
    for (uint32_t i = 0; i < SN_COUNT(held_out); i++)
        held_out[i] = i % 4 == 3 ? SN_NONE : sn_random_below(&(sn_random){i}, 100) < 60 ? i % 4 : 0;
    sn_smoothing_config smoothing = {.method = SN_JELINEK_MERCER};
    const sn_tokens tokens = {held_out, SN_COUNT(held_out)};
    assert_ok(sn_fit_jelinek_mercer_weights(&smoothing, &lm, tokens, &error), error);
    float *weight = &smoothing.interpolation_weights[2][sn_get_count_bucket(3)];
    const float fitted = *weight;
    const sn_lm_text view = {text.words, {held_out, tokens.count, 0}};
    double entropies[3];
    for (int step = -1; step <= 1; step++) {
        *weight = fitted + 0.01f * (float)step;
        assert_ok(sn_ngram_model_smooth(&lm, &smoothing, nullptr, &error), error);
        assert_near(get_ngram_probability(&lm, "x y"), *weight / 4 + 1 - *weight, 1e-6);
        entropies[step + 1] = compute_entropy(&lm, &view);
    }
    assert_true(entropies[1] < entropies[0] && entropies[1] < entropies[2]);
    sn_ngram_model_free(&lm);
    sn_lm_text_free(&text);
}

static void test_pruning_respects_limits(void **state)
{
    (void)state;
    sn_lm_text text = read_text(write_synthetic_text(4, 3000, 6, 20));
    sn_ngram_model by_count =
        estimate_model(&text, 3, SN_KNESER_NEY, (sn_pruning_options){.min_count = 4});
    sn_ngram_model counts;
    assert_ok(
        sn_ngram_model_count_text(&counts, &text.words, sn_lm_text_get_tokens(&text), 3, &error),
        error);
    for (uint32_t n = 2; n <= 3; n++) {
        uint32_t expected_count = 0;
        for (uint32_t i = 0; i < counts.levels[n].count; i++)
            expected_count += counts.levels[n].counts[i] >= 4;
        assert_int_equal(by_count.levels[n].count, expected_count);
    }
    const size_t size = count_ngrams(&by_count);
    sn_ngram_model by_entropy =
        estimate_model(&text, 3, SN_KNESER_NEY, (sn_pruning_options){.max_ngram_count = size});
    assert_in_range(count_ngrams(&by_entropy), size - size / 50, size);
    assert_true(compute_entropy(&by_entropy, &text) < compute_entropy(&by_count, &text));
    sn_ngram_model by_vocabulary =
        estimate_model(&text, 3, SN_KNESER_NEY, (sn_pruning_options){.max_word_count = 6});
    for (const char *class_letter = "abcdef"; *class_letter; class_letter++)
        assert_true(sn_symbol_table_find(&by_vocabulary.words, (char[]){*class_letter, '0'}, 2)
                    < 6);
    sn_ngram_model_free(&by_vocabulary);
    sn_ngram_model_free(&by_entropy);
    sn_ngram_model_free(&by_count);
    sn_ngram_model_free(&counts);
    sn_lm_text_free(&text);
}

static void test_interpolation_is_exact_and_recovers_weight(void **state)
{
    (void)state;
    sn_lm_text first = read_text(write_synthetic_text(5, 500, 3, 6));
    sn_lm_text second = read_text(test_write("second", "x y z a0\nz y x\na0 b0 x\n"));
    sn_ngram_model a = estimate_model(&first, 3, SN_KNESER_NEY, (sn_pruning_options){});
    sn_ngram_model b = estimate_model(&second, 2, SN_KNESER_NEY, (sn_pruning_options){}),
                   interpolated;
    assert_ok(sn_ngram_model_interpolate(&interpolated, &a, &b, 0.7, &error), error);
    assert_normalized(&interpolated);
    assert_near(get_ngram_probability(&interpolated, "x y"), 0.3 * get_ngram_probability(&b, "x y"),
                1e-6);
    assert_near(get_ngram_probability(&interpolated, "<s> a0 b0"),
                0.7 * get_ngram_probability(&a, "<s> a0 b0")
                    + 0.3 * get_ngram_probability(&b, "a0 b0"),
                1e-6);
    sn_lm_text held_out = read_text(test_write("held", "a1 c1 b1 y\n"));
    double weight; /* three words that only one model has, and one that only the other has */
    assert_ok(sn_ngram_model_fit_interpolation_weight(
                  &a, &b, &held_out.words, (sn_tokens){held_out.tokens.items, 4}, &weight, &error),
              error);
    assert_near(weight, 0.75, 1e-4);
    sn_ngram_model_free(&a);
    sn_ngram_model_free(&b);
    sn_ngram_model_free(&interpolated);
    sn_lm_text_free(&first);
    sn_lm_text_free(&second);
    sn_lm_text_free(&held_out);
}

static void test_samples_match_model_distribution(void **state)
{
    (void)state;
    enum { SAMPLE_COUNT = 40000 };
    sn_lm_text text = read_text(test_write("text", "a b c\na c\nb\na b a\n"));
    sn_ngram_model lm = estimate_model(&text, 3, SN_KNESER_NEY, (sn_pruning_options){});
    uint32_t words[SN_MAX_SAMPLED_WORDS], after_a[3] = {}, start_count = 0;
    sn_random random = {6};
    for (uint32_t sample = 0; sample < SAMPLE_COUNT; sample++) {
        const uint32_t length = sn_ngram_model_sample_sentence(&lm, &random, words);
        start_count += length > 0 && words[0] == 0;
        if (length > 1 && words[0] == 0)
            after_a[words[1]]++;
    }
    for (uint32_t word = 0; word < 3; word++)
        assert_near((double)after_a[word] / start_count,
                    get_ngram_probability(&lm, test_format("<s> a %c", 'a' + word))
                        / (1 - get_ngram_probability(&lm, "<s> a <unk>")),
                    0.01);
    sn_ngram_model_free(&lm);
    sn_lm_text_free(&text);
}

static void test_added_words_preserve_existing_scores(void **state)
{
    (void)state;
    sn_lm_text text = read_text(test_write("text", "a b c\na c\n"));
    sn_lm_text extra = read_text(test_write("extra", "b new\n"));
    sn_lm_fsa original, extended;
    assert_ok(sn_lm_fsa_estimate(&original, &text.words,
                                 (sn_tokens){text.tokens.items, text.tokens.count}, 3,
                                 &(sn_pruning_options){}, &error)
                  && sn_lm_fsa_copy_with_words(&extended, &original, &extra.words, -7, &error),
              error);
    assert_int_equal(extended.words.count, 4);
    uint32_t next, original_next;
    for (uint32_t s = 0; s < original.state_count; s++) {
        for (uint32_t word = 0; word < 3; word++) {
            assert_near(sn_lm_fsa_score_word(&extended, s, word, &next),
                        sn_lm_fsa_score_word(&original, s, word, &original_next), 0);
            assert_int_equal(next, original_next);
        }
    }
    assert_near(sn_lm_fsa_score_word(&extended, extended.start, 3, &next),
                extended.states[extended.start].backoff - 7, 1e-6);
    assert_int_equal(next, 0);
    sn_lm_fsa_free(&original);
    sn_lm_fsa_free(&extended);
    sn_lm_text_free(&text);
    sn_lm_text_free(&extra);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kneser_ney_matches_reference),
        cmocka_unit_test(test_probabilities_sum_to_one),
        cmocka_unit_test(test_singleton_discounting_halves_singletons),
        cmocka_unit_test(test_jelinek_mercer_weight_maximizes_likelihood),
        cmocka_unit_test(test_pruning_respects_limits),
        cmocka_unit_test(test_interpolation_is_exact_and_recovers_weight),
        cmocka_unit_test(test_samples_match_model_distribution),
        cmocka_unit_test(test_added_words_preserve_existing_scores)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
