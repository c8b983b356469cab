/* Transcription and alignment of multichannel audio, which sox generates from two clips. */
#include "support/speech_clips.h"

/* Returns the standard output of `command`, which must succeed. In it, a.wav and b.wav are the two
 * clips, turns.wav has one on each channel in succession, and `transcribe` is exact on both. */
static const char *run_with_clips(const char *command)
{
    const char *first_clip = require_speech_clip(YOUNG_MAN);
    if (test_run("command -v sox").status != 0)
        skip();
    write_clip_transcripts();
    const test_result result =
        test_run("set -e; export SOX_OPTS='-R -V1'; cp %s a.wav; cp %s b.wav; "
                 "sox b.wav late.wav pad 3.2 0; sox -M a.wav late.wav turns.wav; "
                 "transcribe() { senone transcribe -q -j1 --text clips.txt \"$@\"; }; %s",
                 first_clip, require_speech_clip(AMIABLE), command);
    if (result.status != 0)
        test_stop(result.err, __FILE__, __LINE__);
    return result.out;
}

static void assert_both_turns(const char *command)
{
    assert_string_equal(run_with_clips(command), test_format("[channel 1] %s\n[channel 2] %s\n",
                                                             young_man_text, amiable_text));
}

static void assert_first_clip_once(const char *command)
{
    assert_string_equal(run_with_clips(command), test_format("%s\n", young_man_text));
}

static void test_simultaneous_speech_is_decoded_separately(void **)
{
    assert_both_turns("sox b.wav c.wav pad 0.1 0; sox -M a.wav c.wav x.wav; transcribe x.wav");
    assert_both_turns("sox turns.wav x.wav remix -m 1 2v0.03; transcribe x.wav");
    assert_both_turns("sox turns.wav -r 44100 x.wav remix 1 2 0; cat x.wav | transcribe -");
}

static void test_turns_are_ordered_by_time(void **)
{
    assert_string_equal(
        run_with_clips("sox turns.wav x.wav remix 2 1; transcribe x.wav"),
        test_format("[channel 2] %s\n[channel 1] %s\n", young_man_text, amiable_text));
}

static void test_crosstalk_is_transcribed_once(void **)
{
    assert_both_turns("sox turns.wav x.wav remix -m 1v0.9,2v0.09 1v0.09,2v0.9; transcribe x.wav");
    assert_both_turns("sox turns.wav x.wav remix -m 1v0.8,2v0.25 1v0.25,2v0.8; transcribe x.wav");
    assert_both_turns("sox turns.wav echo.wav remix 2 1 delay 0.2 0.2; "
                      "sox -m -v 0.9 turns.wav -v 0.1 echo.wav x.wav; transcribe x.wav");
    assert_first_clip_once("sox a.wav x.wav remix 1v0.05 1; transcribe x.wav");
}

static void test_one_sound_field_is_decoded_once(void **)
{
    static const char *const effects[] = {"remix 1 1", "remix 1 1v-1", "remix 1 1 delay 0 0.008",
                                          "remix 1 1v0.7 delay 0 0.15", "remix 1 1 reverb 30"};
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++)
        assert_first_clip_once(test_format("sox a.wav x.wav %s; transcribe x.wav", effects[i]));
    assert_string_equal(run_with_clips("sox turns.wav x.wav remix -m 1v0.6,2v0.3 1v0.3,2v0.6; "
                                       "transcribe x.wav --format ctm | cut -d' ' -f2 | uniq"),
                        "1\n");
}

static void test_noise_channel_does_not_change_clean_channel(void **)
{
    static const char *const noises[] = {"whitenoise vol 0.15", "square 50 vol 0.3",
                                         "sine 1 vol 0"};
    const char *expected = run_with_clips("sox -M b.wav a.wav x.wav trim 0 47840s; "
                                          "transcribe x.wav --channel 2 --format ctm");
    assert_contains(expected, "x 2 ");
    for (size_t i = 0; i < sizeof noises / sizeof *noises; i++) {
        const char *command = test_format(
            "sox -r 16000 -n -b 16 noise.wav synth 47840s %s; sox -M noise.wav a.wav x.wav",
            noises[i]);
        assert_string_equal(
            run_with_clips(test_format("%s; transcribe x.wav --format ctm", command)), expected);
        assert_first_clip_once(
            test_format("%s; cat x.wav | transcribe - --stream | paste -sd' '", command));
    }
}

static void test_stream_separates_and_names_channels(void **)
{
    assert_both_turns("sox -M a.wav b.wav x.wav; transcribe x.wav --stream | sort");
    assert_string_equal(run_with_clips("transcribe turns.wav --stream --channel 2 --format ctm | "
                                       "cut -d' ' -f1,2 | uniq"),
                        "turns 2\n");
}

static void test_alignment_finds_each_word_on_its_channel(void **)
{
    assert_string_equal(run_with_clips("sox -M a.wav b.wav x.wav; senone align -q x.wav clips.txt "
                                       "--format ctm | cut -d' ' -f2 | uniq -c | xargs"),
                        "8 1 8 2\n");
    assert_string_equal(run_with_clips("sox -M a.wav b.wav x.wav; tail -1 clips.txt >b.txt; senone "
                                       "align -q x.wav b.txt --format ctm | cut -d' ' -f2 | uniq "
                                       "-c | xargs"),
                        "8 2\n");
}

static void test_ctm_scores_against_stm(void **)
{
    test_write("call.stm", test_format("turns 1 a 0 3.2 %s\nturns 2 b 3.2 6.5 %s\n", young_man_text,
                                       amiable_text));
    assert_contains(
        run_with_clips("transcribe turns.wav -o call.ctm; senone score call.stm call.ctm"),
        "(0 errors in 16 words");
    test_write("data/wav.scp", "talk talk.wav\n");
    test_write("data/segments", "u1 talk 0 2.99\nu2 talk 2.99 6.27\n");
    test_write("talk.stm", test_format("talk 1 s 0 2.99 %s\ntalk 1 s 2.99 6.27 %s\n",
                                       young_man_text, amiable_text));
    assert_contains(run_with_clips("sox a.wav b.wav talk.wav; transcribe data -o talk.ctm; "
                                   "senone score talk.stm talk.ctm"),
                    "(0 errors in 16 words");
}

static void test_channel_labels_are_not_scored(void **)
{
    static const char *const formats[] = {"txt", "srt", "vtt"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        assert_contains(
            run_with_clips(test_format("transcribe turns.wav -o result.%s; senone score "
                                       "clips.txt result.%s",
                                       formats[i], formats[i])),
            "(0 errors in 16 words");
}

static void test_trn_reads_back(void **)
{
    assert_contains(
        run_with_clips("cp a.wav 'talk (1).wav'; cp b.wav 'talk (2).wav'; "
                       "transcribe talk?\\(*.wav -o ids.trn; transcribe talk?\\(*.wav -o "
                       "ids.txt; senone score ids.txt ids.trn"),
        "(0 errors in 16 words");
    assert_string_equal(
        run_with_clips("sox a.wav late.wav long.wav; transcribe long.wav --stream --format trn"),
        test_format("%s %s (long)\n", young_man_text, amiable_text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_simultaneous_speech_is_decoded_separately),
        cmocka_unit_test(test_turns_are_ordered_by_time),
        cmocka_unit_test(test_crosstalk_is_transcribed_once),
        cmocka_unit_test(test_one_sound_field_is_decoded_once),
        cmocka_unit_test(test_noise_channel_does_not_change_clean_channel),
        cmocka_unit_test(test_stream_separates_and_names_channels),
        cmocka_unit_test(test_alignment_finds_each_word_on_its_channel),
        cmocka_unit_test(test_ctm_scores_against_stm),
        cmocka_unit_test(test_channel_labels_are_not_scored),
        cmocka_unit_test(test_trn_reads_back),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
