/* Word confidence: the calibration function, and its ranking of correct and incorrect words. */
#include "decoder/decoder.h"
#include "support/toy_language.h"

static void test_calibration_is_monotonic_and_bounded(void **state)
{
    (void)state;
    constexpr int STEP_COUNT = 500;
    float previous = 0;
    for (int i = 0; i <= STEP_COUNT; i++) {
        const float confidence = sn_calibrate_confidence((float)i / STEP_COUNT);
        assert_true(confidence > previous && confidence < 1);
        previous = confidence;
    }
    assert_true(sn_calibrate_confidence(0) < 0.01f && sn_calibrate_confidence(1) > 0.99f);
    assert_near(sn_calibrate_confidence(-0.5f), sn_calibrate_confidence(0), 0);
    assert_near(sn_calibrate_confidence(1.5f), sn_calibrate_confidence(1), 0);
}

/* Samples a sentence with correct cross-word contexts and one or two frames per HMM state. Writes
 * the word of each frame to `reference_words`. */
static void sample_sentence(toy_language *language, toy_utterance *utterance,
                            uint32_t *reference_words)
{
    constexpr size_t LENGTH = MAX_FRAMES / (2 * MAX_WORD_LENGTH * SN_HMM_STATES);
    const sn_lexicon *lexicon = &language->lexicon;
    uint32_t pronunciations[LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        pronunciations[i] = sample_below(language, (uint32_t)lexicon->pronunciations.count);
    *utterance = (toy_utterance){};
    uint8_t left = SN_SILENCE;
    for (size_t i = 0; i < LENGTH; i++) {
        const uint8_t right =
            i + 1 < LENGTH ? sn_lexicon_get_phones(lexicon, pronunciations[i + 1])[0] : SN_SILENCE;
        sn_phone_hmm hmms[MAX_WORD_LENGTH];
        const uint32_t phone_count = expand_to_hmms(language, left, pronunciations[i], right, hmms);
        for (uint32_t s = 0; s < phone_count * SN_HMM_STATES; s++) {
            for (uint32_t duration = 1 + sample_below(language, 2); duration > 0; duration--) {
                const size_t frame = utterance->frame_count++;
                reference_words[frame] = lexicon->pronunciations.items[pronunciations[i]].word;
                sample_frame(&language->random, &language->gmm_set,
                             hmms[s / SN_HMM_STATES].states[s % SN_HMM_STATES],
                             utterance->features + frame * SN_FEATURE_STRIDE);
            }
        }
        left = sn_lexicon_get_phones(lexicon, pronunciations[i])[phone_count - 1];
    }
}

typedef struct {
    double confidence_sum;
    size_t word_count;
} confidence_stats;

/* A hypothesis word is correct if it equals the reference word at its center frame. */
static void accumulate_confidences(uint64_t seed, confidence_stats *correct,
                                   confidence_stats *incorrect)
{
    toy_language language;
    toy_utterance utterance;
    uint32_t reference_words[MAX_FRAMES];
    toy_language_init(&language, seed, 1);
    sample_sentence(&language, &utterance, reference_words);
    const sn_pass_options options = {
        .search = {.weights = {.lm_weight = 3}, .beam = 20, .max_tokens = UINT32_MAX}};
    senone_error error;
    sn_decoder decoder;
    SN_AUTO(sn_decoder_utterance_free) sn_decoder_utterance result = {};
    assert_ok(sn_decoder_init(&decoder, &language.acoustic, &language.graph, &error), error);
    sn_search_start(decoder.search, sn_scorer_from_gmm(&language.acoustic.si_scorer),
                    &options.search);
    assert_ok(sn_search_feed(decoder.search, utterance.features, utterance.frame_count, &error),
              error);
    assert_ok(sn_decoder_finalize(&decoder, &options, &result, &error), error);
    for (size_t i = 0; i < result.words.count; i++) {
        const sn_timed_word word = result.words.items[i];
        const size_t center_frame = (word.start + word.end) / 2;
        require(center_frame < utterance.frame_count);
        confidence_stats *stats = word.word == reference_words[center_frame] ? correct : incorrect;
        stats->confidence_sum += sn_calibrate_confidence(word.posterior);
        stats->word_count++;
    }
    sn_decoder_free(&decoder);
    toy_language_free(&language);
}

static void test_correct_words_have_higher_mean_confidence(void **state)
{
    (void)state;
    confidence_stats correct = {}, incorrect = {};
    for (uint64_t seed = 0; seed < 200; seed++)
        accumulate_confidences(seed, &correct, &incorrect);
    assert_true(correct.word_count > incorrect.word_count && incorrect.word_count >= 30);
    const double correct_mean = correct.confidence_sum / (double)correct.word_count;
    const double incorrect_mean = incorrect.confidence_sum / (double)incorrect.word_count;
    if (correct_mean < incorrect_mean + 0.1)
        fail_msg("mean confidence is %g for correct words and %g for incorrect words; expected a "
                 "difference of at least 0.1",
                 correct_mean, incorrect_mean);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calibration_is_monotonic_and_bounded),
        cmocka_unit_test(test_correct_words_have_higher_mean_confidence),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
