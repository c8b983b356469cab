/* Speaker matching, on synthetic cepstra and on real speech. */
#include "recognizer/speaker_change.h"
#include "support/signals.h"
#include "support/speech_clips.h"

/* Returns the statistics of `frame_count` frames in which each coefficient alternates between
 * `mean` - `deviation` and `mean` + `deviation`. */
static sn_speaker_stats make_stats(size_t frame_count, float mean, float deviation)
{
    SN_AUTO_ARRAY sn_floats cepstra = allocate_zeros(frame_count * DIM);
    for (size_t i = 0; i < cepstra.count; i++)
        cepstra.items[i] = i / DIM % 2 ? mean + deviation : mean - deviation;
    sn_speaker_stats stats = {};
    sn_speaker_stats_accumulate(&stats, cepstra.items, frame_count, DIM);
    return stats;
}

/* Also asserts that the decision is symmetric. */
static bool is_match(sn_speaker_stats first, sn_speaker_stats second)
{
    const bool is_same = sn_is_same_speaker(&first, &second, DIM);
    assert_int_equal(sn_is_same_speaker(&second, &first, DIM), is_same);
    return is_same;
}

/* At 1,000 frames each, the threshold is sqrt(0.06 + 2 * 30 / 1000) = 0.346 standard deviations. */
static void test_threshold_scales_with_frame_deviation(void **state)
{
    (void)state;
    assert_true(is_match(make_stats(1000, 0, 1), make_stats(1000, 0.33f, 1)));
    assert_false(is_match(make_stats(1000, 0, 1), make_stats(1000, 0.36f, 1)));
    assert_true(is_match(make_stats(1000, 5, 4), make_stats(1000, 5 + 4 * 0.33f, 4)));
    assert_false(is_match(make_stats(1000, 5, 4), make_stats(1000, 5 + 4 * 0.36f, 4)));
}

/* The threshold is 0.812 standard deviations at 100 frames each, and 0.251 at 20,000. */
static void test_threshold_decreases_with_frame_count(void **state)
{
    (void)state;
    assert_true(is_match(make_stats(100, 0, 1), make_stats(100, 0.8f, 1)));
    assert_false(is_match(make_stats(100, 0, 1), make_stats(100, 0.83f, 1)));
    assert_true(is_match(make_stats(20000, 0, 1), make_stats(20000, 0.24f, 1)));
    assert_false(is_match(make_stats(20000, 0, 1), make_stats(20000, 0.26f, 1)));
}

static void test_empty_stats_do_not_match(void **state)
{
    (void)state;
    assert_false(is_match(make_stats(100, 0, 1), (sn_speaker_stats){}));
}

/* Returns the pooled statistics of the clips in the nullptr-terminated list `names`. */
static sn_speaker_stats read_clip_stats(const char *const *names)
{
    sn_speaker_stats stats = {};
    for (; *names; names++) {
        SN_AUTO_ARRAY sn_floats samples = read_samples(require_speech_clip(*names));
        SN_AUTO_ARRAY sn_floats cepstra = compute_default_cepstra(samples);
        sn_speaker_stats_accumulate(&stats, cepstra.items, cepstra.count / DIM, DIM);
    }
    return stats;
}

#define READ_STATS(...) read_clip_stats((const char *const[]){__VA_ARGS__, nullptr})

/* Each side has about 3 seconds or more. With less, the threshold admits other speakers: the 2
 * seconds of cards/002.wav match AMIABLE. */
static void test_real_clips_match_only_their_speaker(void **state)
{
    (void)state;
    const sn_speaker_stats librivox[] = {READ_STATS(YOUNG_MAN), READ_STATS(AMIABLE)};
    const sn_speaker_stats cards[] = {
        READ_STATS("cards/005.wav"),
        READ_STATS("cards/001.wav", "cards/002.wav", "cards/003.wav", "cards/004.wav")};
    assert_true(is_match(librivox[0], librivox[1]));
    assert_true(is_match(cards[0], cards[1]));
    for (size_t i = 0; i < SN_COUNT(librivox); i++)
        for (size_t j = 0; j < SN_COUNT(cards); j++)
            assert_false(is_match(librivox[i], cards[j]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_threshold_scales_with_frame_deviation),
                                       cmocka_unit_test(test_threshold_decreases_with_frame_count),
                                       cmocka_unit_test(test_empty_stats_do_not_match),
                                       cmocka_unit_test(test_real_clips_match_only_their_speaker)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
