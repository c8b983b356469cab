/* The beam search and its lattices against exhaustive search and forced alignment. */
#include "alignment/aligner.h"
#include "decoder/lattice/lattice.h"
#include "decoder/search.h"
#include "support/toy_language.h"

#ifdef __SANITIZE_ADDRESS__
enum { SEED_COUNT = 15 };
#else
enum { SEED_COUNT = 100 };
#endif
static const double tolerance = 5e-4; /* for float rounding; one cost unit is at least 1/320 */

static sn_search *open_search(const toy_language *language)
{
    senone_error error;
    sn_search *search = sn_search_open(&language->acoustic, &language->graph, &error);
    assert_ok(search, error);
    return search;
}

static void decode_utterance(const toy_language *language, sn_search *search,
                             sn_search_options options, const toy_utterance *utterance,
                             size_t chunk_size, sn_lattice *lattice)
{
    senone_error error;
    sn_search_start(search, sn_scorer_from_gmm(&language->acoustic.si_scorer), &options);
    for (size_t fed_count = 0; fed_count < utterance->frame_count; fed_count += chunk_size)
        assert_ok(sn_search_feed(search, utterance->features + fed_count * SN_FEATURE_STRIDE,
                                 SN_MIN(chunk_size, utterance->frame_count - fed_count), &error),
                  error);
    assert_ok(sn_search_finish(search, &error), error);
    assert_ok(sn_lattice_build(lattice, sn_search_get_backpointer_table(search), &language->graph,
                               options.weights, options.beam, &error),
              error);
}

/* Scores the lattice's best word sequence by forced alignment and the original, unindexed LM. */
static double compute_aligned_score(const toy_language *language, const toy_utterance *utterance,
                                    sn_lattice *lattice)
{
    SN_AUTO_ARRAY sn_timed_words timed = {};
    require(sn_lattice_get_best_path(lattice, &timed));
    uint32_t words[MAX_FRAMES], state = language->lm.start;
    double lm_log_prob = 0;
    for (size_t w = 0; w < timed.count; w++) {
        words[w] = timed.items[w].word;
        lm_log_prob += sn_lm_fsa_score_word(&language->lm, state, words[w], &state);
        require(state != SN_NONE);
    }
    const sn_aligner_config config = {.acoustic = &language->acoustic,
                                      .scorer = sn_scorer_from_gmm(&language->acoustic.si_scorer),
                                      .lexicon = &language->lexicon,
                                      .weights = language->weights,
                                      .beam = INFINITY,
                                      .max_beam = INFINITY};
    const sn_alignment_input input = {utterance->features, utterance->frame_count, words,
                                      timed.count};
    sn_aligner aligner = {};
    sn_alignment alignment = {};
    senone_error error;
    assert_ok(sn_align(&aligner, &config, &input, &alignment, &error), error);
    sn_aligner_free(&aligner);
    SN_FREE_ARRAYS(&alignment.phones);
    return lm_log_prob + language->lm.states[state].final
           + alignment.log_likelihood / language->weights.lm_weight;
}

typedef struct {
    double exhaustive; /* by exhaustive search */
    double decoded;    /* by the decoder, with no beam */
    double aligned;    /* by forced alignment of the decoder's hypothesis */
    double narrow;     /* from the same search, with a narrow lattice */
} scores;

static scores compute_scores(uint64_t seed, uint32_t order)
{
    toy_language language;
    toy_utterance utterance;
    toy_language_init(&language, seed, order);
    toy_sample_speech(&language, 12 + sample_below(&language, 30), &utterance);
    sn_search *search = open_search(&language);
    sn_lattice lattice = {};
    decode_utterance(&language, search, (sn_search_options){language.weights, INFINITY, UINT32_MAX},
                     &utterance, MAX_FRAMES, &lattice);
    scores result = {.exhaustive = toy_compute_best_score(&language, &utterance),
                     .decoded = sn_lattice_compute_viterbi(&lattice)};
    result.aligned = compute_aligned_score(&language, &utterance, &lattice);
    senone_error error;
    assert_ok(sn_lattice_build(&lattice, sn_search_get_backpointer_table(search), &language.graph,
                               language.weights, 3, &error),
              error);
    result.narrow = sn_lattice_compute_viterbi(&lattice);
    sn_lattice_free(&lattice);
    sn_search_close(search);
    toy_language_free(&language);
    require(isfinite(result.exhaustive) && isfinite(result.decoded));
    return result;
}

static void test_search_is_exact_for_grammars_unigrams_and_bigrams(void **state)
{
    (void)state;
    for (uint32_t order = GRAMMAR_ORDER; order <= 2; order++) {
        for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
            const scores result = compute_scores(seed, order);
            assert_near(result.decoded, result.exhaustive, tolerance);
            assert_near(result.aligned, result.exhaustive, tolerance);
            if (order != 2) /* a narrow lattice prunes bigram histories before their next word */
                assert_near(result.narrow, result.exhaustive, tolerance);
        }
    }
}

/* In the search a back-off path can recombine over the explicit trigram path, and remove a word
 * boundary that lattice rescoring cannot restore. */
static void test_trigram_search_has_exact_scores_and_few_search_errors(void **state)
{
    (void)state;
    size_t search_error_count = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        const scores result = compute_scores(seed, 3);
        assert_true(result.decoded <= result.aligned + tolerance);
        assert_true(result.aligned <= result.exhaustive + tolerance);
        search_error_count += result.decoded < result.exhaustive - tolerance;
    }
    assert_in_range(search_error_count, 0, SEED_COUNT / 100);
}

static void assert_same_arcs(const sn_lattice *a, const sn_lattice *b)
{
    assert_int_equal(a->arcs.count, b->arcs.count);
    if (a->arcs.count > 0)
        assert_memory_equal(a->arcs.items, b->arcs.items, a->arcs.count * sizeof *a->arcs.items);
}

/* Uses beam and histogram pruning, which expose any difference in token order or look-ahead. */
static void test_lattice_is_independent_of_chunk_size_and_previous_utterances(void **state)
{
    (void)state;
    static const size_t chunk_sizes[] = {1, 7, 15, 16, 17, 33};
    size_t nonempty_count = 0;
    for (uint32_t seed = 0; seed < 40; seed++) {
        toy_language language;
        toy_utterance utterance, other;
        toy_language_init(&language, seed, seed % 4);
        toy_sample_speech(&language, MAX_FRAMES - seed, &utterance);
        const sn_search_options options = {language.weights, 8, seed % 3 ? 1000 : 30};
        sn_search *fresh = open_search(&language), *reused = open_search(&language);
        sn_lattice expected = {}, lattice = {};
        decode_utterance(&language, fresh, options, &utterance, MAX_FRAMES, &expected);
        nonempty_count += expected.arcs.count > 0;
        for (size_t i = 0; i < SN_COUNT(chunk_sizes); i++) {
            sn_search_options previous_options = options;
            previous_options.weights.lm_weight +=
                (float)(i % 3 == 2); /* clears the search network */
            previous_options.weights.word_penalty += (float)(i % 3 == 1);
            toy_sample_speech(&language, sample_below(&language, MAX_FRAMES), &other);
            decode_utterance(&language, reused, previous_options, &other, MAX_FRAMES, &lattice);
            decode_utterance(&language, reused, options, &utterance, chunk_sizes[i], &lattice);
            assert_same_arcs(&lattice, &expected);
        }
        sn_lattice_free(&expected);
        sn_lattice_free(&lattice);
        sn_search_close(fresh);
        sn_search_close(reused);
        toy_language_free(&language);
    }
    assert_true(nonempty_count >= 30);
}

static void test_input_shorter_than_one_phone_yields_empty_lattice(void **state)
{
    (void)state;
    toy_language language;
    toy_utterance utterance;
    toy_language_init(&language, 1, 2);
    sn_search *search = open_search(&language);
    sn_lattice lattice = {};
    for (size_t frame_count = 0; frame_count < SN_HMM_STATES; frame_count++) {
        toy_sample_speech(&language, frame_count, &utterance);
        decode_utterance(&language, search,
                         (sn_search_options){language.weights, INFINITY, UINT32_MAX}, &utterance, 1,
                         &lattice);
        assert_int_equal(lattice.arcs.count, 0);
    }
    sn_lattice_free(&lattice);
    sn_search_close(search);
    toy_language_free(&language);
}

static void test_invalid_config_is_rejected_with_member_and_value(void **state)
{
    (void)state;
    toy_language language;
    toy_language_init(&language, 1, 2);
    senone_error error;
    sn_search_config config = sn_default_search_config;
    assert_ok(sn_search_config_check(&config, &error), error);
    config.phone_entry_margin_divisor = -7;
    assert_null(sn_search_open_with_config(&language.acoustic, &language.graph, &config, &error));
    assert_contains(error.message, "phone_entry_margin_divisor is -7");
    config = sn_default_search_config;
    config.lm_lookahead_scale = NAN;
    assert_false(sn_search_config_check(&config, &error));
    assert_contains(error.message, "lm_lookahead_scale");
    toy_language_free(&language);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_search_is_exact_for_grammars_unigrams_and_bigrams),
        cmocka_unit_test(test_trigram_search_has_exact_scores_and_few_search_errors),
        cmocka_unit_test(test_lattice_is_independent_of_chunk_size_and_previous_utterances),
        cmocka_unit_test(test_input_shorter_than_one_phone_yields_empty_lattice),
        cmocka_unit_test(test_invalid_config_is_rejected_with_member_and_value),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
