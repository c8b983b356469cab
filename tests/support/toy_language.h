/* Small random models, synthetic utterances, and an exhaustive reference search. */
#ifndef TEST_TOY_LANGUAGE_H
#define TEST_TOY_LANGUAGE_H

#include "acoustic/score_cache.h"
#include "decoder/decoding_graph.h"
#include "decoder/word_transition_costs.h"
#include "support/gaussians.h"
#include "support/support.h"

enum { PHONE_COUNT = 5, WORD_COUNT = 6, MAX_WORD_LENGTH = 4, MAX_FRAMES = 100, GRAMMAR_ORDER = 0 };

/* Word ids are the same in the lexicon and the LM. */
typedef struct {
    sn_random random;
    sn_lexicon lexicon;
    sn_acoustic_model acoustic;
    sn_gmm_set gmm_set;
    sn_lm_fsa lm;
    sn_decoding_graph graph;
    sn_lm_weights weights;
    sn_arena arena;
} toy_language;

typedef struct {
    size_t frame_count;
    float features[MAX_FRAMES * SN_FEATURE_STRIDE];
} toy_utterance;

static inline uint32_t sample_below(toy_language *language, uint32_t bound)
{
    return sn_random_below(&language->random, bound);
}

/* The first word has one phone, and the last two words are homophones. */
static inline void make_lexicon(toy_language *language)
{
    senone_error error;
    assert_ok(sn_lexicon_init(&language->lexicon, &error), error);
    for (uint32_t phone = 1; phone < PHONE_COUNT; phone++)
        assert_int_equal(sn_symbol_table_add(&language->lexicon.phones, &"-PQRS"[phone], 1), phone);
    uint8_t phones[MAX_WORD_LENGTH] = {1, 2, 3, 4};
    for (uint32_t word = 0, length = 1; word < WORD_COUNT; word++) {
        for (uint32_t variant = 0, variant_count = 1 + sample_below(language, 2);
             variant < variant_count; variant++) {
            if (variant > 0 || word + 1 < WORD_COUNT) {
                length = word + variant == 0 ? 1 : 1 + sample_below(language, MAX_WORD_LENGTH);
                for (uint32_t i = sample_below(language, 3); i < length;
                     i++) /* prefixes are often shared */
                    phones[i] = (uint8_t)(1 + sample_below(language, PHONE_COUNT - 1));
            }
            assert_ok(sn_lexicon_add(&language->lexicon, (sn_span){&"abcdef"[word], 1}, phones,
                                     length, (uint8_t)(variant * sample_below(language, 16)),
                                     &error),
                      error);
        }
    }
    for (size_t p = 0; p < language->lexicon.pronunciations.count; p++) {
        language->lexicon.pronunciations.items[p].silence_cost =
            (uint8_t)sample_below(language, 32);
        language->lexicon.pronunciations.items[p].no_silence_cost =
            (uint8_t)sample_below(language, 16);
    }
}

/* Random decision trees, with one phone set per question. Silence is context-independent. */
static inline void make_tying(toy_language *language)
{
    enum {
        TREE_COUNT = PHONE_COUNT * SN_HMM_STATES,
        MAX_SPLITS = 3,
        MAX_NODES = TREE_COUNT * (1 + 2 * MAX_SPLITS)
    };
    sn_tying_node *nodes = SN_NEW(&language->arena, sn_tying_node, MAX_NODES);
    sn_phone_set *sets = SN_NEW(&language->arena, sn_phone_set, MAX_NODES);
    uint32_t *first_state = SN_NEW(&language->arena, uint32_t, TREE_COUNT + 1),
             node_count = TREE_COUNT;
    require(!language->arena.failed);
    for (uint32_t tree = 0; tree < TREE_COUNT; tree++) {
        uint32_t leaves[MAX_SPLITS + 1] = {tree};
        const uint32_t split_count =
            tree < SN_HMM_STATES ? 0 : sample_below(language, MAX_SPLITS + 1);
        for (uint32_t split_index = 1; split_index <= split_count; split_index++) {
            uint32_t *leaf = &leaves[sample_below(language, split_index)];
            sets[*leaf].bits[0] = sample_below(language, 1 << PHONE_COUNT);
            nodes[*leaf] =
                (sn_tying_node){node_count, (uint16_t)*leaf,
                                (uint16_t)sample_below(language, SN_QUESTION_KIND_COUNT)};
            *leaf = node_count++;
            leaves[split_index] = node_count++;
        }
        for (uint32_t i = 0; i <= split_count; i++)
            nodes[leaves[i]] = (sn_tying_node){first_state[tree] + i, 0, SN_QUESTION_KIND_COUNT};
        first_state[tree + 1] = first_state[tree] + split_count + 1;
    }
    language->acoustic.tying = (sn_tying){.phone_count = PHONE_COUNT,
                                          .state_count = first_state[TREE_COUNT],
                                          .node_count = node_count,
                                          .phone_set_count = node_count,
                                          .nodes = nodes,
                                          .phone_sets = sets,
                                          .first_state = first_state};
}

/* A random FSA whose first arc leads to a final state. */
static inline void make_grammar(toy_language *language)
{
    enum { STATE_COUNT = 5 };
    sn_lm_state *states = SN_NEW(&language->arena, sn_lm_state, STATE_COUNT + 1);
    sn_lm_arc *arcs = SN_NEW(&language->arena, sn_lm_arc, (size_t)STATE_COUNT * WORD_COUNT);
    require(!language->arena.failed
            && sn_symbol_table_add_all(&language->lm.words, &language->lexicon.words));
    uint32_t arc_count = 0;
    for (uint32_t s = 0; s < STATE_COUNT; s++) {
        const float final = s == 1 || sample_below(language, 3) == 0
                                ? -(float)sample_below(language, 3)
                                : -INFINITY;
        states[s] = (sn_lm_state){arc_count, SN_NONE, 0, final};
        for (uint32_t word = 0; word < WORD_COUNT;
             word++, arc_count += arc_count == 0 || sample_below(language, 2))
            arcs[arc_count] = (sn_lm_arc){word, arc_count ? sample_below(language, STATE_COUNT) : 1,
                                          -(float)sample_below(language, 48) / 16};
    }
    states[STATE_COUNT].first_arc = arc_count;
    language->lm.states = states;
    language->lm.arcs = arcs;
    language->lm.state_count = STATE_COUNT;
}

/* Kneser-Ney on a short random text. Scores are rounded to multiples of 1/16, which an integer LM
 * weight converts to costs exactly. The rounding never favors back-off. */
static inline void make_ngram(toy_language *language, uint32_t order)
{
    uint32_t tokens[200];
    const size_t token_count = 20 + sample_below(language, SN_COUNT(tokens) - 20);
    for (size_t i = 0; i < token_count; i++) {
        const bool can_end_sentence = i > 0 && i + 2 < token_count && tokens[i - 1] != SN_NONE;
        const uint32_t word = sample_below(language, 1 + sample_below(language, WORD_COUNT));
        tokens[i] = i + 1 == token_count || (can_end_sentence && sample_below(language, 5) == 0)
                        ? SN_NONE
                        : (word + (i ? tokens[i - 1] : 0)) % WORD_COUNT;
    }
    senone_error error;
    assert_ok(sn_lm_fsa_estimate(&language->lm, &language->lexicon.words,
                                 (sn_tokens){tokens, token_count}, order, &(sn_pruning_options){},
                                 &error),
              error);
    sn_lm_state *states = (sn_lm_state *)language->lm.states;
    sn_lm_arc *arcs = (sn_lm_arc *)language->lm.arcs;
    for (uint32_t s = 0; s < language->lm.state_count; s++) {
        states[s].backoff = floorf(16 * states[s].backoff) / 16;
        states[s].final = roundf(16 * states[s].final) / 16;
        for (uint32_t a = states[s].first_arc; a < states[s + 1].first_arc; a++)
            arcs[a].log_prob = (s ? ceilf : floorf)(16 * arcs[a].log_prob) / 16;
    }
}

static inline void toy_language_init(toy_language *language, uint64_t seed, uint32_t order)
{
    *language = (toy_language){.random = {seed}};
    language->weights.lm_weight = (float)(1 + sample_below(language, 20));
    language->weights.word_penalty = (float)sample_below(language, 5) / 2 - 1;
    make_lexicon(language);
    make_tying(language);
    const uint32_t state_count = language->acoustic.tying.state_count;
    int16_t *exit_cost = SN_NEW(&language->arena, int16_t, state_count);
    require(exit_cost);
    for (uint32_t s = 0; s < state_count; s++)
        exit_cost[s] = (int16_t)((int32_t)sample_below(language, 40) - 15);
    language->acoustic.exit_costs = exit_cost;
    language->gmm_set = create_random_gmm_set(&language->random, 6, state_count, 2, 1);
    if (order == GRAMMAR_ORDER)
        make_grammar(language);
    else
        make_ngram(language, order);
    senone_error error;
    assert_ok(
        sn_gmm_scorer_quantize(&language->acoustic.si_scorer, &language->gmm_set, nullptr, &error),
        error);
    assert_ok(sn_decoding_graph_build(&language->graph, &language->lm, &language->lexicon,
                                      &language->acoustic, &error),
              error);
}

static inline void toy_language_free(toy_language *language)
{
    sn_decoding_graph_free(&language->graph);
    sn_lm_fsa_free(&language->lm);
    sn_gmm_scorer_free(&language->acoustic.si_scorer);
    sn_gmm_set_free(&language->gmm_set);
    sn_lexicon_free(&language->lexicon);
    sn_arena_free(&language->arena);
}

/* Writes the HMMs of `pronunciation`, or of silence for SN_NONE, and returns their count. */
static inline uint32_t expand_to_hmms(const toy_language *language, uint8_t left,
                                      uint32_t pronunciation, uint8_t right, sn_phone_hmm *hmms)
{
    static const uint8_t silence = SN_SILENCE;
    const bool is_word = pronunciation != SN_NONE;
    const uint8_t *phones =
        is_word ? sn_lexicon_get_phones(&language->lexicon, pronunciation) : &silence;
    const uint32_t length =
        is_word ? language->lexicon.pronunciations.items[pronunciation].length : 1;
    for (uint32_t i = 0; i < length; i++)
        hmms[i] = sn_acoustic_model_get_phone_hmm(
            &language->acoustic,
            (sn_triphone){phones[i],
                          {i ? phones[i - 1] : left, i + 1 < length ? phones[i + 1] : right,
                           sn_get_word_position(i, length)}});
    return length;
}

/* Samples random words and silences in random contexts, truncated at `frame_count`, so that many
 * hypotheses have similar scores. */
static inline void toy_sample_speech(toy_language *language, size_t frame_count,
                                     toy_utterance *utterance)
{
    *utterance = (toy_utterance){};
    while (utterance->frame_count < frame_count) {
        sn_phone_hmm hmms[MAX_WORD_LENGTH];
        const uint32_t pronunciation =
            sample_below(language, 5)
                ? sample_below(language, (uint32_t)language->lexicon.pronunciations.count)
                : SN_NONE;
        const uint8_t left = (uint8_t)sample_below(language, PHONE_COUNT),
                      right = (uint8_t)sample_below(language, PHONE_COUNT);
        const uint32_t state_count =
            expand_to_hmms(language, left, pronunciation, right, hmms) * SN_HMM_STATES;
        for (uint32_t i = 0; i < state_count && utterance->frame_count < frame_count;
             i += sample_below(language, 4) > 0)
            sample_frame(&language->random, &language->gmm_set,
                         hmms[i / SN_HMM_STATES].states[i % SN_HMM_STATES],
                         utterance->features + utterance->frame_count++ * SN_FEATURE_STRIDE);
    }
}

/* Viterbi scores for one LM state, by frame, left phone and right phone. */
typedef double toy_chart[MAX_FRAMES + 1][PHONE_COUNT][PHONE_COUNT];

typedef struct {
    const toy_language *language;
    sn_acoustic_score_cache costs;
    toy_chart *charts; /* by LM state */
} exhaustive_search;

/* The acoustic score of one word from `start` to each later frame. */
static inline void score_spans(exhaustive_search *search, const sn_phone_hmm *hmms, uint32_t length,
                               size_t start, double *spans)
{
    const double cost_per_nat = search->language->weights.lm_weight * SN_COST_SCALE;
    double costs[1 + MAX_WORD_LENGTH * SN_HMM_STATES] = {};
    for (size_t i = 1; i < SN_COUNT(costs); i++)
        costs[i] = INFINITY;
    for (uint32_t i = 0; i < length; i++)
        costs[0] += hmms[i].transition_cost;
    for (size_t frame = start; frame < search->costs.frame_count; frame++) {
        for (uint32_t i = length * SN_HMM_STATES; i-- > 0;)
            costs[i + 1] =
                SN_MIN(costs[i], costs[i + 1])
                + sn_acoustic_score_cache_get_cost(
                    &search->costs, hmms[i / SN_HMM_STATES].states[i % SN_HMM_STATES], frame);
        costs[0] = INFINITY;
        spans[frame + 1] = -costs[length * SN_HMM_STATES] / cost_per_nat;
    }
}

static inline void relax_word(exhaustive_search *search, size_t start, uint8_t left,
                              uint32_t pronunciation, uint8_t right)
{
    const toy_language *language = search->language;
    sn_phone_hmm hmms[MAX_WORD_LENGTH] = {};
    double spans[MAX_FRAMES + 1] = {};
    score_spans(search, hmms, expand_to_hmms(language, left, pronunciation, right, hmms), start,
                spans);
    uint8_t first = SN_SILENCE, last = SN_SILENCE;
    double pronunciation_cost = right == SN_SILENCE ? SN_SILENCE_REPEAT_COST : 0;
    const sn_pronunciation *pronunciation_entry =
        pronunciation == SN_NONE ? nullptr : &language->lexicon.pronunciations.items[pronunciation];
    if (pronunciation_entry) {
        first = sn_lexicon_get_phones(&language->lexicon, pronunciation)[0];
        last = sn_lexicon_get_phones(&language->lexicon,
                                     pronunciation)[pronunciation_entry->length - 1];
        pronunciation_cost = pronunciation_entry->cost
                             + (right == SN_SILENCE ? pronunciation_entry->silence_cost
                                                    : pronunciation_entry->no_silence_cost);
    }
    for (uint32_t state = 0; state < language->lm.state_count; state++) {
        double score =
            search->charts[state][start][left][first] - pronunciation_cost / SN_LEXICON_COST_SCALE;
        uint32_t next = state;
        if (pronunciation_entry && score > -INFINITY)
            score += sn_lm_fsa_score_word(&language->lm, state, pronunciation_entry->word, &next)
                     - language->weights.word_penalty;
        for (size_t end = start + 1; score > -INFINITY && end <= search->costs.frame_count; end++) {
            double *best = &search->charts[next][end][last][right];
            *best = SN_MAX(*best, score + spans[end]);
        }
    }
}

/* Returns the best path's score in LM nats. Evaluates every word over every frame range, context
 * and history, without a lexical tree, pruning or back-off recombination. */
static inline double toy_compute_best_score(const toy_language *language,
                                            const toy_utterance *utterance)
{
    exhaustive_search search = {language,
                                .charts = malloc(language->lm.state_count * sizeof(toy_chart))};
    require(search.charts
            && sn_acoustic_score_cache_start(&search.costs,
                                             sn_scorer_from_gmm(&language->acoustic.si_scorer),
                                             utterance->features, utterance->frame_count));
    for (size_t i = 0; i < language->lm.state_count * sizeof(toy_chart) / sizeof(double); i++)
        ((double *)search.charts)[i] = -INFINITY;
    for (size_t right = 0; right < PHONE_COUNT; right++)
        search.charts[language->lm.start][0][SN_SILENCE][right] = 0;
    for (size_t start = 0; start < utterance->frame_count; start++)
        for (uint32_t context_pair = 0; context_pair < PHONE_COUNT * PHONE_COUNT; context_pair++)
            for (uint32_t p = 0; p <= language->lexicon.pronunciations.count; p++)
                relax_word(&search, start, (uint8_t)(context_pair / PHONE_COUNT),
                           p ? p - 1 : SN_NONE, (uint8_t)(context_pair % PHONE_COUNT));
    double best = -INFINITY;
    for (uint32_t state = 0; state < language->lm.state_count; state++)
        for (size_t left = 0; left < PHONE_COUNT; left++)
            best = fmax(best, search.charts[state][utterance->frame_count][left][SN_SILENCE]
                                  + language->lm.states[state].final);
    free(search.charts);
    sn_acoustic_score_cache_free(&search.costs);
    return best;
}

#endif
