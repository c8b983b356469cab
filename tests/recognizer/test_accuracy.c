/* WER regression tests of the bundled model, on speakers that are in no training set.
 *
 * Each limit is the measured error count plus a small margin for floating-point differences between
 * compilers and SIMD levels. Lower the limits when the model improves. */
#include "support/speech_clips.h"

#include <senone/score.h>

/* Transcribes `arguments`, and returns the error count against the scratch file reference.txt,
 * which must have `expected_word_count` words. */
static size_t count_errors(const char *arguments, size_t expected_word_count)
{
    const test_result result = test_run("senone transcribe -q %s > hypothesis.txt", arguments);
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    senone_error error;
    senone_score *score = senone_score_files(test_get_path("reference.txt"),
                                             test_get_path("hypothesis.txt"), nullptr, &error);
    assert_ok(score, error);
    const senone_score_summary summary = *senone_score_get(score, 0);
    senone_score_free(score);
    assert_int_equal(summary.counts.words, expected_word_count);
    assert_int_equal(summary.missing + summary.unmatched, 0);
    return summary.counts.substitutions + summary.counts.deletions + summary.counts.insertions;
}

static void test_pocketsphinx_clips_are_within_error_limit(void **state)
{
    (void)state;
    const char *librivox = require_speech_clip("librivox"), *cards = require_speech_clip("cards");
    assert_int_equal(test_run("sed -E 's|<s> (.*) </s> \\((.*)\\)|\\2 \\1|' %s/transcription "
                              "%s/cards.transcription > reference.txt",
                              librivox, cards)
                         .status,
                     0);
    /* Measured: 22 errors (23.9%). */
    assert_in_range(count_errors(test_format("%s/*.wav %s/*.wav", librivox, cards), 92), 0, 25);
}

/* The slice is one utterance from each chapter: 38 utterances by 26 speakers. */
static void test_librispeech_slice_is_within_error_limit(void **state)
{
    (void)state;
    require_speech_clip(YOUNG_MAN);
    const char *corpus = test_require_shared_path("data/librispeech/dev");
    assert_int_equal(
        test_run("grep -h -e '-0001 ' '%s'/*/*/*.trans.txt > reference.txt", corpus).status, 0);
    const char *audio_files = test_format("'%s'/*/*/*-0001.opus", corpus);
    /* Measured: 100 errors (14.1%) with adaptation, and 123 (17.4%) in one pass. */
    assert_in_range(count_errors(audio_files, 707), 0, 107);
    assert_in_range(count_errors(test_format("--fast %s", audio_files), 707), 0, 130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pocketsphinx_clips_are_within_error_limit),
        cmocka_unit_test(test_librispeech_slice_is_within_error_limit)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
