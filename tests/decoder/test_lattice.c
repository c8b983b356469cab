/* Lattice algorithms on small random lattices, checked against an enumeration of all paths. */
#include "base/random.h"
#include "decoder/lattice/rescore.h"
#include "scoring/edit_distance.h"
#include "support/support.h"

#include <string.h>

enum {
    SEED_COUNT = 500,
    MAX_NODES = 8,
    MAX_ARCS = 3 * MAX_NODES,
    MAX_PATHS = 2200,
    WORD_COUNT = 4
};

typedef struct {
    double score;
    uint32_t arc_mask; /* bit i is set if the path contains arc i */
    uint32_t length, words[MAX_NODES];
} path;

static path paths[MAX_PATHS]; /* best first */
static size_t path_count;

static void add_arc(sn_lattice *lattice, uint32_t from, uint32_t to, uint32_t word, double score)
{
    require(SN_PUSH(lattice->arcs,
                    (sn_lattice_arc){.from = from, .to = to, .word = word, .score = (float)score}));
    while (lattice->nodes.count <= to)
        require(SN_PUSH(lattice->nodes,
                        (sn_lattice_node){.frame = 10 * (uint32_t)lattice->nodes.count}));
}

static void enumerate_paths(const sn_lattice *lattice, uint32_t node, path prefix)
{
    if (node + 1 == lattice->nodes.count)
        paths[path_count++] = prefix;
    for (uint32_t a = 0; a < lattice->arcs.count; a++) {
        const sn_lattice_arc *arc = &lattice->arcs.items[a];
        if (arc->from != node)
            continue;
        path extended = prefix;
        extended.score += arc->score;
        extended.arc_mask |= 1u << a;
        if (arc->word != SN_NONE)
            extended.words[extended.length++] = arc->word;
        enumerate_paths(lattice, arc->to, extended);
    }
}

static int compare_paths(const void *a, const void *b)
{
    const double x = ((const path *)a)->score, y = ((const path *)b)->score;
    return (x < y) - (x > y);
}

static void list_paths(const sn_lattice *lattice)
{
    path_count = 0;
    enumerate_paths(lattice, 0, (path){});
    qsort(paths, path_count, sizeof *paths, compare_paths);
}

/* Includes silence arcs, word sequences with several paths, and unreachable nodes. */
static sn_lattice make_random_lattice(uint64_t seed)
{
    sn_random random = {seed};
    sn_lattice lattice = {};
    const uint32_t last = 1 + sn_random_below(&random, MAX_NODES - 1);
    for (uint32_t from = 0; from < last; from++) {
        for (uint32_t remaining_count = 1 + sn_random_below(&random, 3); remaining_count > 0;
             remaining_count--) {
            const uint32_t span = 1 + sn_random_below(&random, SN_MIN(last - from, 2));
            const uint32_t word = sn_random_below(&random, WORD_COUNT + 1);
            add_arc(&lattice, from, from + span, word == WORD_COUNT ? SN_NONE : word,
                    -2 * sn_random_uniform(&random) * span);
        }
    }
    list_paths(&lattice);
    return lattice;
}

/* Sums over the paths that contain every arc in `arc_mask`. */
static double sum_path_probabilities(uint32_t arc_mask, double scale)
{
    double sum = 0;
    for (size_t p = 0; p < path_count; p++)
        sum += (paths[p].arc_mask & arc_mask) == arc_mask ? exp(scale * paths[p].score) : 0;
    return sum;
}

static void test_arc_posteriors_match_path_enumeration(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sn_lattice lattice = make_random_lattice(seed);
        const double scale = seed % 2 ? 1 : 0.4, total = sum_path_probabilities(0, scale);
        assert_near(sn_lattice_compute_forward_backward(&lattice, scale), log(total), 1e-5);
        double cut_posteriors[MAX_NODES] = {}; /* of the arcs that cross the cut after each node */
        for (uint32_t a = 0; a < lattice.arcs.count; a++) {
            const sn_lattice_arc *arc = &lattice.arcs.items[a];
            const double posterior = sn_lattice_get_arc_posterior(&lattice, arc, scale);
            assert_near(posterior, sum_path_probabilities(1u << a, scale) / total, 1e-5);
            for (uint32_t n = arc->from; n < arc->to; n++)
                cut_posteriors[n] += posterior;
        }
        for (size_t n = 0; n + 1 < lattice.nodes.count; n++)
            assert_near(cut_posteriors[n], 1, 1e-5);
        sn_lattice_free(&lattice);
    }
}

static bool has_word_sequence(const path *candidate, const uint32_t *words, size_t count)
{
    return candidate->length == count
           && (count == 0 || memcmp(candidate->words, words, count * sizeof *words) == 0);
}

static void test_nbest_lists_distinct_sequences_in_score_order(void **state)
{
    (void)state;
    sn_nbest_list list = {};
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sn_lattice lattice = make_random_lattice(seed);
        const size_t requested_count = seed % 4 ? 1 + seed % 11 : MAX_PATHS;
        require(sn_lattice_get_nbest(&lattice, requested_count, &list));
        size_t rank = 0;
        for (size_t p = 0; p < path_count && rank < requested_count; p++) {
            size_t first = 0;
            while (!has_word_sequence(&paths[first], paths[p].words, paths[p].length))
                first++;
            if (first < p)
                continue;
            require(rank < list.entries.count);
            const sn_nbest_entry sentence = list.entries.items[rank++];
            assert_near(sentence.score, paths[p].score, 1e-9);
            assert_true(has_word_sequence(
                &paths[p], sentence.word_count ? list.words.items + sentence.first_word : nullptr,
                sentence.word_count));
        }
        assert_int_equal(list.entries.count, rank);
        sn_lattice_free(&lattice);
    }
    SN_FREE_ARRAYS(&list.entries, &list.words);
}

static void test_pruning_retains_arcs_within_beam(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sn_lattice lattice = make_random_lattice(seed);
        const float beam = (float)(seed % 4) / 2;
        uint32_t expected_arc_mask = 0;
        for (size_t p = 0; p < path_count && paths[p].score >= paths[0].score - beam; p++)
            expected_arc_mask |= paths[p].arc_mask;
        double total = 0;
        for (size_t p = 0; p < path_count; p++)
            total += paths[p].arc_mask & ~expected_arc_mask ? 0 : exp(paths[p].score);
        sn_lattice_prune(&lattice, beam);
        assert_int_equal(lattice.arcs.count, __builtin_popcount(expected_arc_mask));
        assert_near(sn_lattice_compute_forward_backward(&lattice, 1), log(total), 1e-5);
        sn_lattice_free(&lattice);
    }
}

/* The LM's vocabulary is three of the lattices' four words, with different word ids. */
static sn_factored_lm *train_random_factored_lm(sn_symbol_table *words, const char *backoff_paths)
{
    sn_lm_text text = {};
    for (uint32_t word = 0; word < WORD_COUNT; word++) {
        require(sn_symbol_table_add(words, &"abcd"[word], 1) == word);
        require(word + 1 == WORD_COUNT
                || sn_symbol_table_add(&text.words, &"cab"[word], 1) == word);
    }
    sn_random random = {5};
    for (uint32_t position = 1; position <= 150; position++)
        require(SN_PUSH(text.tokens,
                        position % 5 ? sn_random_below(&random, WORD_COUNT - 1) : SN_NONE));
    const sn_factored_lm_options options = {backoff_paths, "", .class_count = 2, .ngram_order = 2};
    sn_text_split split = {};
    require(sn_lm_text_split(&text, nullptr, &split, nullptr));
    sn_factored_lm *lm = sn_factored_lm_train(&text, &split, &options, nullptr);
    require(lm);
    sn_arena_free(&split.arena);
    sn_lm_text_free(&text);
    return lm;
}

static double compute_rescored_score(const sn_lattice *lattice, uint32_t arc_mask,
                                     const sn_symbol_table *words, const sn_factored_lm *lm)
{
    uint32_t sentence[MAX_NODES + 1], length = 0;
    double score = 0;
    for (; arc_mask; arc_mask &= arc_mask - 1) {
        const sn_lattice_arc *arc = &lattice->arcs.items[__builtin_ctz(arc_mask)];
        const uint32_t first = length;
        if (arc->word != SN_NONE)
            sentence[length++] = sn_get_word_id(&lm->words, sn_get_word_name(words, arc->word));
        if (arc->to + 1 == lattice->nodes.count)
            sentence[length++] = lm->words.count + SN_SENTENCE_END;
        double factored_log_prob = 0;
        for (uint32_t position = first; position < length; position++)
            factored_log_prob += sn_factored_lm_score_word(lm, sentence, position);
        score += arc->score;
        if (length > first && arc->word != WORD_COUNT - 1)
            score +=
                log(lm->weights.interpolation_weight * exp(factored_log_prob - arc->lm_log_prob) + 1
                    - lm->weights.interpolation_weight);
    }
    return score;
}

static void test_rescoring_assigns_interpolated_scores(void **state)
{
    (void)state;
    sn_symbol_table words = {};
    sn_factored_lm *lm = train_random_factored_lm(&words, "c: w1 c2 | c1 c3; w: w2");
    sn_rescorer rescorer = {};
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sn_lattice lattice = make_random_lattice(seed);
        for (size_t a = 0; a < lattice.arcs.count; a++)
            lattice.arcs.items[a].lm_log_prob = 1.5f * lattice.arcs.items[a].score;
        for (size_t p = 0; p < path_count; p++)
            paths[p].score = compute_rescored_score(&lattice, paths[p].arc_mask, &words, lm);
        qsort(paths, path_count, sizeof *paths, compare_paths);
        const bool is_exact = seed % 4 > 0;
        require(sn_lattice_rescore(&lattice, &words, lm, is_exact ? INFINITY : 0, &rescorer));
        const double best = sn_lattice_compute_viterbi(&lattice);
        if (is_exact) {
            assert_near(best, paths[0].score, 1e-4);
            assert_near(sn_lattice_compute_forward_backward(&lattice, 1),
                        log(sum_path_probabilities(0, 1)), 1e-4);
        } else { /* even a beam of 0 retains a path */
            assert_true(best > paths[path_count - 1].score - 1e-4 && best < paths[0].score + 1e-4);
        }
        sn_lattice_free(&lattice);
    }
    sn_rescorer_free(&rescorer);
    sn_factored_lm_free(lm);
    sn_symbol_table_free(&words);
}

/* All paths have equal scores, and the LM conditions on a word at distance 9. */
static void test_rescoring_bounds_homophone_histories(void **state)
{
    (void)state;
    enum { LENGTH = 14 };
    sn_symbol_table words = {};
    sn_factored_lm *lm = train_random_factored_lm(&words, "w: w9");
    lm->weights.interpolation_weight = 0;
    sn_lattice lattice = {};
    for (uint32_t arc = 0; arc < LENGTH * WORD_COUNT; arc++)
        add_arc(&lattice, arc / WORD_COUNT, arc / WORD_COUNT + 1, arc % WORD_COUNT, -1);
    sn_rescorer rescorer = {};
    require(sn_lattice_rescore(&lattice, &words, lm, 8, &rescorer));
    assert_in_range(lattice.nodes.count, LENGTH + 1, 32 * LENGTH);
    assert_near(sn_lattice_compute_viterbi(&lattice), -LENGTH, 1e-5);
    sn_rescorer_free(&rescorer);
    sn_lattice_free(&lattice);
    sn_factored_lm_free(lm);
    sn_symbol_table_free(&words);
}

static path convert_to_path(const sn_timed_words *words)
{
    require(words->count <= MAX_NODES);
    path result = {.length = (uint32_t)words->count};
    for (size_t w = 0; w < words->count; w++) {
        const sn_timed_word word = words->items[w];
        assert_true(word.start < word.end && (w == 0 || words->items[w - 1].end <= word.start));
        assert_true(word.posterior > 0 && word.posterior <= 1);
        result.words[w] = word.word;
    }
    return result;
}

static double compute_expected_errors(const path *hypothesis)
{
    double sum = 0;
    for (const path *p = paths; p < paths + path_count; p++) {
        size_t error_count;
        require(sn_count_word_errors(p->words, p->length, hypothesis->words, hypothesis->length,
                                     &error_count));
        sum += exp(p->score) * (double)error_count;
    }
    return sum / sum_path_probabilities(0, 1);
}

/* The recursion minimizes an upper bound on the expected errors, so they may rarely increase. */
static void test_mbr_reduces_expected_errors(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_timed_words words = {};
    double total_gain = 0, total_loss = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sn_lattice lattice = make_random_lattice(seed);
        require(sn_lattice_get_best_path(&lattice, &words));
        const path best = convert_to_path(&words);
        assert_true(has_word_sequence(&paths[0], best.words, best.length));
        require(sn_lattice_decode_mbr(&lattice, 1, &words));
        const path mbr_hypothesis = convert_to_path(&words);
        const double error_reduction =
            compute_expected_errors(&best) - compute_expected_errors(&mbr_hypothesis);
        total_gain += fmax(error_reduction, 0);
        total_loss += fmax(-error_reduction, 0);
        sn_lattice_free(&lattice);
    }
    assert_true(total_gain > 0.01 * SEED_COUNT && total_loss < total_gain / 20);
}

/* The lattice is much longer than the alignment band. At each position the Viterbi word has
 * probability 0.4, and a competitor has 0.35 and 0.25 on two paths; at every third position the
 * competitor is silence. A word of probability 1 follows each, so that no alignments tie. */
static void test_mbr_sums_posteriors_in_long_lattice(void **state)
{
    (void)state;
    enum { POSITION_COUNT = 90, CERTAIN_WORD = 2 * POSITION_COUNT };
    sn_lattice lattice = {};
    for (uint32_t position = 0; position < POSITION_COUNT; position++) {
        const uint32_t node = 3 * position, competitor = position % 3 == 2 ? SN_NONE : position;
        add_arc(&lattice, node, node + 2, POSITION_COUNT + position, log(0.4));
        add_arc(&lattice, node, node + 2, competitor, log(0.35));
        add_arc(&lattice, node, node + 1, competitor, log(0.25));
        add_arc(&lattice, node + 1, node + 2, SN_NONE, 0);
        add_arc(&lattice, node + 2, node + 3, CERTAIN_WORD, 0);
    }
    SN_AUTO_ARRAY sn_timed_words words = {};
    require(sn_lattice_decode_mbr(&lattice, 1, &words));
    assert_int_equal(words.count, POSITION_COUNT + POSITION_COUNT / 3 * 2);
    const sn_timed_word *word = words.items;
    for (uint32_t position = 0; position < POSITION_COUNT; position++, word++) {
        if (position % 3 != 2) {
            assert_int_equal(word->word, position);
            assert_int_equal(word->start, 30 * position);
            assert_near(word++->posterior, 0.6, 1e-3);
        }
        assert_int_equal(word->word, CERTAIN_WORD);
        assert_near(word->posterior, 1, 1e-3);
    }
    sn_lattice_free(&lattice);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arc_posteriors_match_path_enumeration),
        cmocka_unit_test(test_nbest_lists_distinct_sequences_in_score_order),
        cmocka_unit_test(test_pruning_retains_arcs_within_beam),
        cmocka_unit_test(test_rescoring_assigns_interpolated_scores),
        cmocka_unit_test(test_rescoring_bounds_homophone_histories),
        cmocka_unit_test(test_mbr_reduces_expected_errors),
        cmocka_unit_test(test_mbr_sums_posteriors_in_long_lattice),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
