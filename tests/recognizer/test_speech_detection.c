/* Level changes, tones, outlier samples, noise and repeated commands, in files and streams. */
#include "support/signals.h"
#include "support/speech_clips.h"

#include "frontend/cmn.h"
#include "recognizer/segment_reader.h"

#include <senone/transcribe.h>

typedef enum { MODE_FILE, MODE_STREAM, MODE_FAST_STREAM, MODE_COUNT } decoding_mode;

typedef struct {
    const char *text;
    float max_confidence;
} decoding_result;

static void append_clip(sn_floats *audio, const char *name, double gain_db)
{
    SN_AUTO_ARRAY sn_floats clip = read_samples(require_speech_clip(name));
    for (size_t i = 0; i < clip.count; i++)
        require(SN_PUSH(*audio, clip.items[i] * (float)pow(10, gain_db / 20)));
}

static void append_silence(sn_floats *audio, double seconds)
{
    for (size_t i = 0; i < (size_t)(seconds * RATE); i++)
        require(SN_PUSH(*audio, 0));
}

/* Noise with a 3 Hz tremolo, through a one-pole low-pass filter whose pole varies by `pole_swing`.
 */
static void append_noise(sn_floats *audio, double seconds, double amplitude, double pole_swing)
{
    sn_random random = {1};
    double value = 0;
    for (size_t i = 0; i < (size_t)(seconds * RATE); i++) {
        const double phase = 2 * M_PI * (double)i / RATE;
        value = (0.4 + pole_swing * sin(2 * phase)) * value + sn_random_normal(&random);
        require(SN_PUSH(*audio, (float)(amplitude * value * (0.55 + 0.45 * sin(3 * phase)))));
    }
}

static senone_model *open_model(senone_model_options options)
{
    require_speech_clip(YOUNG_MAN);
    senone_error error;
    senone_model *model = senone_model_open(nullptr, &options, &error);
    assert_ok(model, error);
    return model;
}

static void append_words(decoding_result *result, const senone_transcript *transcript)
{
    for (size_t w = 0; w < transcript->word_count; w++) {
        const senone_word *word = &transcript->words[w];
        assert_true(w == 0 || word->start >= word[-1].end - 1e-9);
        result->text = test_format("%s%s%s", result->text, *result->text ? " " : "", word->word);
        result->max_confidence = fmaxf(result->max_confidence, (float)word->confidence);
    }
}

static decoding_result decode_stream(const senone_model *model, sn_floats audio, bool is_fast)
{
    senone_error error;
    senone_transcribe_options options = senone_transcribe_defaults();
    options.fast = is_fast;
    senone_stream *stream = senone_stream_open(model, RATE, &options, &error);
    assert_ok(stream, error);
    assert_int_equal(senone_stream_feed(stream, audio.items, audio.count), audio.count);
    senone_stream_flush(stream);
    decoding_result result = {.text = ""};
    senone_stream_result next;
    do {
        assert_ok(senone_stream_next(stream, &next, &error), error);
        if (next.transcript && next.final)
            append_words(&result, next.transcript);
    } while (next.transcript);
    senone_stream_close(stream);
    return result;
}

static decoding_result decode_audio(const senone_model *model, sn_floats audio, decoding_mode mode)
{
    if (mode != MODE_FILE)
        return decode_stream(model, audio, mode == MODE_FAST_STREAM);
    senone_error error;
    senone_transcribe_options options = senone_transcribe_defaults();
    senone_decoder *decoder = senone_decoder_open(model, &options, &error);
    assert_ok(decoder, error);
    const senone_transcript *transcript =
        senone_transcribe_samples(decoder, audio.items, audio.count, RATE, &error);
    assert_ok(transcript, error);
    decoding_result result = {.text = ""};
    append_words(&result, transcript);
    senone_decoder_close(decoder);
    return result;
}

static void assert_text_in_all_modes(const senone_model *model, sn_floats audio,
                                     const char *expected)
{
    for (decoding_mode mode = MODE_FILE; mode < MODE_COUNT; mode++)
        assert_string_equal(decode_audio(model, audio, mode).text, expected);
}

static void test_quiet_speech_between_loud_speech_is_transcribed(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){.text = write_clip_transcripts()});
    for (int attenuation_db = 25; attenuation_db <= 45; attenuation_db += 10) {
        SN_AUTO_ARRAY sn_floats audio = {};
        append_clip(&audio, YOUNG_MAN, 0);
        append_clip(&audio, AMIABLE, -attenuation_db);
        append_clip(&audio, YOUNG_MAN, 0);
        assert_text_in_all_modes(
            model, audio, test_format("%s %s %s", young_man_text, amiable_text, young_man_text));
    }
    senone_model_close(model);
}

static void test_segments_split_at_level_change_for_any_filter_count(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats audio = {};
    append_clip(&audio, AMIABLE, 0);
    append_clip(&audio, AMIABLE, -35);
    const sn_audio_source source = {
        .path = "audio", .raw_rate = RATE, .samples = audio.items, .sample_count = audio.count};
    sn_mfcc_config configs[] = {sn_mfcc_get_default_config(8000), sn_mfcc_get_default_config(RATE)};
    configs[1].filter_count = 40;
    configs[1].cepstrum_count = 24;
    for (size_t i = 0; i < SN_COUNT(configs); i++) {
        senone_error error;
        sn_segment_reader reader = {};
        sn_speech_segment *segments[3];
        assert_ok(sn_segment_reader_open(&reader, &configs[i], &source, false, &error), error);
        for (size_t s = 0; s < SN_COUNT(segments); s++)
            assert_ok(sn_segment_reader_read(&reader, &segments[s], &error), error);
        require(segments[0] && segments[1] && !segments[2]);
        assert_in_range(segments[1]->first_frame, 300, 355);
        float levels[2];
        for (size_t s = 0; s < SN_COUNT(levels); s++) {
            levels[s] = sn_cmn_estimate_level_db(&configs[i], segments[s]->cepstra,
                                                 segments[s]->utterance.frame_count);
            sn_speech_segments_free(segments[s]);
        }
        assert_near(levels[0] - levels[1], 35, 1);
        sn_segment_reader_free(&reader);
    }
}

static void test_whole_recording_is_normalized_to_level_of_first_speech(void **state)
{
    (void)state;
    const double gains_db[] = {0, 0, -35, 0, 0, 0, 0, 0, -30, -30, -30, -30, 0};
    SN_AUTO_ARRAY sn_floats audio = {};
    for (size_t i = 0; i < SN_COUNT(gains_db); i++)
        append_clip(&audio, AMIABLE, gains_db[i]);
    const sn_audio_source source = {
        .path = "audio", .raw_rate = RATE, .samples = audio.items, .sample_count = audio.count};
    const sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    sn_mfcc *mfcc = open_mfcc(config, nullptr, 0);
    sn_cepstra cepstra = {};
    senone_error error;
    assert_ok(sn_cepstra_read(&cepstra, mfcc, &source, &error), error);
    const size_t clip_frame_count = cepstra.frame_count / SN_COUNT(gains_db);
    float levels[SN_COUNT(gains_db)];
    for (size_t i = 0; i < SN_COUNT(gains_db); i++) {
        const size_t first_frame = i * clip_frame_count + clip_frame_count / 4;
        levels[i] = sn_cmn_estimate_level_db(&config, cepstra.values.items + first_frame * DIM,
                                             clip_frame_count / 2);
        assert_near(levels[i], levels[0], 2);
    }
    SN_FREE_ARRAYS(&cepstra.values);
    sn_mfcc_close(mfcc);
}

static void test_speech_under_tone_or_hum_is_transcribed(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){.text = write_clip_transcripts()});
    const struct {
        double hz;
        int harmonic_count;
    } tones[] = {{4000, 1}, {440, 1}, {60, 8}};
    for (size_t t = 0; t < SN_COUNT(tones); t++) {
        SN_AUTO_ARRAY sn_floats audio = {};
        append_clip(&audio, AMIABLE, 0);
        for (int harmonic = 1; harmonic <= tones[t].harmonic_count; harmonic++)
            for (size_t i = 0; i < audio.count; i++)
                audio.items[i] +=
                    (float)(0.3 / harmonic
                            * sin(2 * M_PI * harmonic * tones[t].hz * (double)i / RATE));
        assert_text_in_all_modes(model, audio, amiable_text);
    }
    senone_model_close(model);
}

static void test_outlier_sample_or_loud_burst_does_not_suppress_speech(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){.text = write_clip_transcripts()});
    const float outliers[] = {1, 1e4f, 1e9f, NAN};
    for (size_t i = 0; i < SN_COUNT(outliers); i++) {
        SN_AUTO_ARRAY sn_floats audio = {};
        append_clip(&audio, AMIABLE, -40);
        audio.items[RATE / 10] = audio.items[RATE] = outliers[i];
        assert_text_in_all_modes(model, audio, amiable_text);
    }
    SN_AUTO_ARRAY sn_floats audio = {};
    append_noise(&audio, 0.45, 0.3, 0);
    append_clip(&audio, AMIABLE, -30);
    assert_text_in_all_modes(model, audio, amiable_text);
    senone_model_close(model);
}

static void test_noise_has_no_confident_word(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){});
    SN_AUTO_ARRAY sn_floats modulated = {};
    SN_AUTO_ARRAY sn_floats swept = {};
    append_noise(&modulated, 3, 0.1, 0);
    append_noise(&swept, 3, 0.1, 0.55);
    assert_text_in_all_modes(model, modulated, "");
    for (decoding_mode mode = MODE_FILE; mode < MODE_COUNT; mode++)
        assert_true(decode_audio(model, swept, mode).max_confidence <= 0.2f);
    senone_model_close(model);
}

static void test_grammar_gives_each_command_in_short_recording(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){
        .grammar = test_write("cards.gram", "public <command> = ten of clubs | seven of clubs;")});
    const double pauses[] = {0.2, 1, 3};
    for (size_t i = 0; i < SN_COUNT(pauses); i++) {
        const char *const clips[] = {"cards/001.wav", "cards/003.wav", AMIABLE, "cards/001.wav"};
        SN_AUTO_ARRAY sn_floats audio = {};
        for (size_t c = 0; c < SN_COUNT(clips); c++) {
            append_clip(&audio, clips[c], 0);
            append_silence(&audio, pauses[i]);
        }
        for (decoding_mode mode = MODE_FILE; mode <= MODE_STREAM; mode++)
            assert_string_equal(decode_audio(model, audio, mode).text,
                                "ten of clubs seven of clubs ten of clubs");
    }
    senone_model_close(model);
}

static void test_command_may_contain_long_pause(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){
        .grammar = test_write("pair.gram", "public <command> = ten of clubs seven of clubs;")});
    SN_AUTO_ARRAY sn_floats audio = {};
    for (int repetition = 0; repetition < 2; repetition++) {
        append_clip(&audio, "cards/001.wav", 0);
        append_silence(&audio, 0.5);
        append_clip(&audio, "cards/003.wav", 0);
        append_silence(&audio, 2);
    }
    assert_string_equal(decode_audio(model, audio, MODE_FILE).text,
                        "ten of clubs seven of clubs ten of clubs seven of clubs");
    senone_model_close(model);
}

/* A decaying noise burst, like a mouse click or a knock, in the middle of quiet background noise.
 */
static void append_click(sn_floats *audio, double decay_seconds, double pole, sn_random *random)
{
    double value = 0;
    for (size_t i = 0; i < 2 * RATE; i++) {
        const double time = (double)i / RATE - 1;
        value = pole * value + (1 - pole) * sn_random_normal(random);
        const double click = time < 0 ? 0 : 0.2 * value * exp(-time / decay_seconds);
        require(SN_PUSH(*audio, (float)(click + 0.001 * sn_random_normal(random))));
    }
}

static void test_click_gives_no_command_and_burst_no_confident_one(void **state)
{
    (void)state;
    senone_model *model = open_model((senone_model_options){
        .grammar = test_write("short.gram", "public <command> = yes | no | stop | go;")});
    sn_random random = {1};
    const double poles[] = {0, 0.8, 0.95};
    for (size_t i = 0; i < SN_COUNT(poles); i++)
        for (int decay_ms = 20; decay_ms <= 80; decay_ms += 30) {
            SN_AUTO_ARRAY sn_floats audio = {};
            append_click(&audio, decay_ms / 1000.0, poles[i], &random);
            append_clip(&audio, YOUNG_MAN, 0);
            append_click(&audio, decay_ms / 1000.0, poles[i], &random);
            const decoding_result result = decode_audio(model, audio, MODE_FILE);
            assert_true(result.max_confidence <= 0.2f);
            /* A longer or low-pass burst resembles a whispered word. */
            if (decay_ms == 20 && poles[i] == 0)
                assert_string_equal(result.text, "");
        }
    senone_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quiet_speech_between_loud_speech_is_transcribed),
        cmocka_unit_test(test_segments_split_at_level_change_for_any_filter_count),
        cmocka_unit_test(test_whole_recording_is_normalized_to_level_of_first_speech),
        cmocka_unit_test(test_speech_under_tone_or_hum_is_transcribed),
        cmocka_unit_test(test_outlier_sample_or_loud_burst_does_not_suppress_speech),
        cmocka_unit_test(test_noise_has_no_confident_word),
        cmocka_unit_test(test_grammar_gives_each_command_in_short_recording),
        cmocka_unit_test(test_click_gives_no_command_and_burst_no_confident_one),
        cmocka_unit_test(test_command_may_contain_long_pause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
