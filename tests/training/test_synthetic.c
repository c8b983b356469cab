/* Tree building, digraph discovery and LDA on synthetic data with a known structure. */
#include "base/random.h"
#include "support/support.h"
#include "training/spill_buffer.h"
#include "training/steps.h"
#include "training/tree_building.h"

enum {
    PHONE_COUNT = 10,
    UNSEEN_PHONE = PHONE_COUNT - 1,
    DIM = 6,
    TREE_COUNT = PHONE_COUNT * SN_HMM_STATES
};

/* Phones of one class have the same distribution. */
static uint32_t get_phone_class(uint32_t phone)
{
    return phone == SN_SILENCE ? 0 : 1 + phone % 2;
}

/* Returns the ground-truth allophone. HMM state 0 depends on the left phone's class, state 1 on
 * whether the phone is word-final, and state 2 on whether both neighbours are of class 1. */
static uint32_t get_allophone(sn_triphone triphone, uint32_t hmm_state_index)
{
    const uint32_t left = get_phone_class(triphone.context[SN_QUESTION_LEFT]);
    if (hmm_state_index == 0)
        return left;
    return hmm_state_index == 1
               ? triphone.context[SN_QUESTION_POSITION] >= SN_WORD_END
               : left == 1 && get_phone_class(triphone.context[SN_QUESTION_RIGHT]) == 1;
}

static sn_triphone get_triphone(uint32_t n)
{
    return (sn_triphone){(uint8_t)(n % PHONE_COUNT),
                         {(uint8_t)(n / PHONE_COUNT % PHONE_COUNT),
                          (uint8_t)(n / PHONE_COUNT / PHONE_COUNT % PHONE_COUNT),
                          (uint8_t)(n / PHONE_COUNT / PHONE_COUNT / PHONE_COUNT)}};
}

enum { TRIPHONE_COUNT = 4 * PHONE_COUNT * PHONE_COUNT * PHONE_COUNT };

static bool is_seen(sn_triphone triphone)
{
    return triphone.phone != UNSEEN_PHONE && triphone.context[SN_QUESTION_LEFT] != UNSEEN_PHONE
           && triphone.context[SN_QUESTION_RIGHT] != UNSEEN_PHONE;
}

/* Builds trees from a random half of the triphones. */
static sn_tying build_trees(uint32_t max_states)
{
    static const float variance_floor[DIM] = {0.01f, 0.01f, 0.01f, 0.01f, 0.01f, 0.01f};
    sn_random random = {1};
    SN_AUTO_ARRAY SN_ARRAY(sn_context_stats) contexts = {};
    for (uint32_t n = 0; n < TRIPHONE_COUNT * SN_HMM_STATES; n++) {
        sn_context_stats entry = {.triphone = get_triphone(n % TRIPHONE_COUNT),
                                  .hmm_state_index = n / TRIPHONE_COUNT};
        if (!is_seen(entry.triphone) || sn_random_below(&random, 2))
            continue;
        float mean[DIM] = {};
        mean[get_phone_class(entry.triphone.phone)] = 4;
        mean[3 + get_allophone(entry.triphone, entry.hmm_state_index)] = 3;
        for (size_t i = 0; i < (size_t)10 * DIM; i++) {
            const float x = mean[i % DIM] + (float)sn_random_normal(&random);
            entry.stats.sum[i % DIM] += x;
            entry.stats.sum_of_squares[i % DIM] += x * x;
        }
        entry.stats.sum[SN_OCCUPANCY_INDEX] = 10;
        require(SN_PUSH(contexts, entry));
    }
    const sn_tree_options options = {.phone_count = PHONE_COUNT,
                                     .max_states = max_states,
                                     .min_frames = 20,
                                     .min_gain = 50,
                                     .clustering = {.dim = DIM, .variance_floor = variance_floor}};
    sn_tying tying;
    senone_error error;
    assert_ok(sn_build_trees(&tying, contexts.items, contexts.count, &options, &error), error);
    return tying;
}

/* Covers unseen triphones of seen phones. The third HMM state requires leaf merging. */
static void test_trees_recover_ground_truth_classes(void **state)
{
    (void)state;
    sn_tying tying = build_trees(1000);
    uint32_t allophone_states[TREE_COUNT][3];
    memset(allophone_states, 0xff, sizeof allophone_states);
    for (uint32_t n = 0; n < TRIPHONE_COUNT; n++) {
        const sn_triphone triphone = get_triphone(n);
        uint16_t states[SN_HMM_STATES];
        sn_tying_get_states(&tying, triphone, states);
        for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES && is_seen(triphone);
             hmm_state_index++) {
            uint32_t *expected = &allophone_states[triphone.phone * SN_HMM_STATES + hmm_state_index]
                                                  [get_allophone(triphone, hmm_state_index)];
            *expected = *expected == SN_NONE ? states[hmm_state_index] : *expected;
            assert_int_equal(states[hmm_state_index], *expected);
        }
    }
    for (uint32_t tree = 0; tree < TREE_COUNT; tree++) {
        const uint32_t phone = tree / SN_HMM_STATES, *states = allophone_states[tree];
        const bool is_unsplit = phone == SN_SILENCE || phone == UNSEEN_PHONE;
        const uint32_t allophone_count = tree % SN_HMM_STATES == 0 ? 3 : 2;
        assert_int_equal(tying.first_state[tree + 1] - tying.first_state[tree],
                         is_unsplit ? 1 : allophone_count);
        assert_true(
            is_unsplit
            || (states[0] != states[1] && states[0] != states[2] && states[1] != states[2]));
    }
    sn_tying_free(&tying);
}

static void test_trees_map_every_triphone_for_any_state_limit(void **state)
{
    (void)state;
    for (uint32_t max_state_count = 1; max_state_count < 100; max_state_count += 17) {
        sn_tying tying = build_trees(max_state_count);
        assert_in_range(tying.state_count, TREE_COUNT, SN_MAX(max_state_count, TREE_COUNT));
        for (uint32_t n = 0; n < TRIPHONE_COUNT; n++) {
            const uint32_t *first = tying.first_state + n % PHONE_COUNT * SN_HMM_STATES;
            uint16_t states[SN_HMM_STATES];
            sn_tying_get_states(&tying, get_triphone(n), states);
            for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++)
                assert_in_range(states[hmm_state_index], first[hmm_state_index],
                                first[hmm_state_index + 1] - 1);
        }
        sn_tying_free(&tying);
    }
}

/* Appends the alignment of `word`, in which upper-case letters are silent. */
static void append_word(sn_alignment *alignment, const sn_lexicon *lexicon, const char *word)
{
    for (size_t i = 0, length = strlen(word); i < length; i++) {
        const char letter = (char)(word[i] | 0x20);
        const sn_triphone triphone = {(uint8_t)sn_symbol_table_find(&lexicon->phones, &letter, 1),
                                      {[SN_QUESTION_POSITION] = sn_get_word_position(i, length)}};
        require(SN_PUSH(alignment->phones,
                        (sn_aligned_phone){.phone_instance.triphone = triphone,
                                           .frame_counts = {1, letter == word[i] ? 4 : 1, 1}}));
    }
}

/* Rare pairs, pairs without a silent letter, and pairs that span two words are not merged. */
static void test_silent_letters_merge_into_digraphs(void **state)
{
    (void)state;
    static sn_trainer trainer;
    sn_lexicon *lexicon = &trainer.model.output.lexicon;
    senone_error error;
    assert_ok(sn_lexicon_init(lexicon, &error), error);
    for (const char *letter = "aekn"; *letter; letter++)
        require(sn_symbol_table_add(&lexicon->phones, letter, 1) != SN_NONE);
    assert_ok(sn_lexicon_add(lexicon, sn_span_from_string("kneane"),
                             (const uint8_t[]){3, 4, 2, 1, 4, 2}, 6, 0, &error),
              error);
    sn_training_utterance utterance = {};
    for (uint32_t i = 0; i < 100; i++) {
        append_word(&utterance.alignment, lexicon, "Knea");
        append_word(&utterance.alignment, lexicon, i < 3 ? "eEk" : "anE");
    }
    require(SN_PUSH(trainer.data.utterances, utterance));
    assert_ok(sn_merge_digraphs(&trainer, &error), error);
    assert_int_equal(lexicon->phones.count, 7);
    const char *const expected[] = {"k-n", "e", "a", "n-e."};
    assert_int_equal(lexicon->pronunciations.items->length, SN_COUNT(expected));
    for (size_t i = 0; i < SN_COUNT(expected); i++)
        assert_string_equal(
            sn_symbol_table_get_name(&lexicon->phones, sn_lexicon_get_phones(lexicon, 0)[i]),
            expected[i]);
    SN_FREE_ARRAYS(&utterance.alignment.phones);
    sn_trainer_free(&trainer);
}

enum { CEPSTRUM_COUNT = 13, LDA_FRAMES = 30000, LDA_STATES = 6, CACHE_UNIT = 64 };

/* Generates one utterance with a random state at each frame. The state determines the mean of c1
 * and, more weakly, of c5. Strong noise is common to c1 and c2, so the best direction is c1 - c2.
 */
static void generate_utterance(sn_training_set *training_set)
{
    static int16_t cepstra[LDA_FRAMES][CEPSTRUM_COUNT];
    sn_random random = {2};
    sn_training_utterance utterance = {.frame_count = LDA_FRAMES};
    for (size_t t = 0; t < LDA_FRAMES; t++) {
        if (t % SN_HMM_STATES == 0)
            require(
                SN_PUSH(utterance.alignment.phones, (sn_aligned_phone){.frame_counts = {1, 1, 1}}));
        const uint16_t tied = (uint16_t)sn_random_below(&random, LDA_STATES);
        utterance.alignment.phones.items[t / SN_HMM_STATES].states[t % SN_HMM_STATES] = tied;
        const double noise = 10 * sn_random_normal(&random);
        const double mean[CEPSTRUM_COUNT] = {
            [1] = noise + 6 * (tied % 3), [2] = noise, [5] = 3 * (tied % 2)};
        for (size_t entry = 0; entry < CEPSTRUM_COUNT; entry++)
            cepstra[t][entry] =
                (int16_t)lrint(CACHE_UNIT * (mean[entry] + sn_random_normal(&random)));
    }
    *training_set = (sn_training_set){
        .speaker_count = 1, .vtlp_variant_count = 1, .cepstrum_count = CEPSTRUM_COUNT};
    senone_error error;
    assert_ok((training_set->feature_cache = sn_spill_file_open(&error))
                  && sn_spill_file_append(training_set->feature_cache, cepstra, sizeof cepstra,
                                          &utterance.cache_offset, &error),
              error);
    require(
        SN_PUSH(training_set->utterances, utterance)
        && (training_set->speaker_variants = SN_NEW(&training_set->arena, sn_speaker_variant, 1)));
}

static void test_lda_recovers_ground_truth_directions(void **state)
{
    (void)state;
    static sn_trainer trainer;
    senone_error error;
    assert_ok(sn_trainer_init(&trainer, 1, nullptr, &error), error);
    generate_utterance(&trainer.data);
    sn_projection *projection = &trainer.model.feature_config.projection;
    sn_projection_init_deltas(projection, CEPSTRUM_COUNT);
    assert_ok(
        sn_gmm_set_create(&trainer.model.gmm_set, projection->dim, LDA_STATES, nullptr, &error)
            && sn_estimate_lda(&trainer, (sn_data_subset){}, 40, &error),
        error);
    /* The vectors have unit within-state variance; their sign is arbitrary. */
    static const double expected[2][CEPSTRUM_COUNT] = {{[1] = M_SQRT1_2, [2] = -M_SQRT1_2},
                                                       {[5] = 1}};
    for (size_t d = 0; d < 2; d++) {
        const float sign =
            copysignf(1, projection->weight[SN_SPLICE_CONTEXT * CEPSTRUM_COUNT + (d ? 5 : 1)][d]);
        for (size_t i = 0; i < (size_t)SN_SPLICE_WIDTH * CEPSTRUM_COUNT; i++)
            assert_near(sign * projection->weight[i][d],
                        i / CEPSTRUM_COUNT == SN_SPLICE_CONTEXT ? expected[d][i % CEPSTRUM_COUNT]
                                                                : 0,
                        0.06);
    }
    SN_FREE_ARRAYS(&trainer.data.utterances.items->alignment.phones);
    sn_trainer_free(&trainer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trees_recover_ground_truth_classes),
        cmocka_unit_test(test_trees_map_every_triphone_for_any_state_limit),
        cmocka_unit_test(test_silent_letters_merge_into_digraphs),
        cmocka_unit_test(test_lda_recovers_ground_truth_directions),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
