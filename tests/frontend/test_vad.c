#include "support/signals.h"

#include "frontend/segmenter.h"
#include "training/augmentation.h"

typedef SN_ARRAY(sn_frame_range) segment_list;

static void augment_samples(sn_floats samples, sn_augmentation_config config, uint64_t seed)
{
    senone_error error;
    assert_ok(
        sn_augment_audio(samples.items, samples.count, RATE, &config, &(sn_random){seed}, &error),
        error);
}

static void add_noise(sn_floats samples, float snr_db, float slope)
{
    augment_samples(
        samples,
        (sn_augmentation_config){.has_noise = true, .snr_db = snr_db, .noise_slope = slope}, 1);
}

static sn_floats generate_tone(double seconds, double hz)
{
    const sn_floats samples = allocate_zeros((size_t)(seconds * RATE));
    for (size_t i = 0; i < samples.count; i++)
        samples.items[i] = (float)(0.2 * sin(2 * M_PI * hz * (double)i / RATE));
    return samples;
}

/* Frees `source`. */
static void append_samples(sn_floats *destination, sn_floats source)
{
    require(SN_RESERVE(*destination, destination->count + source.count + 1) && destination->items);
    memcpy(destination->items + destination->count, source.items, source.count * sizeof(float));
    destination->count += source.count;
    SN_FREE_ARRAYS(&source);
}

static sn_floats generate_noise(double seconds, float slope, double rms)
{
    const sn_floats samples = generate_tone(seconds, 440);
    add_noise(samples, -100, slope);
    scale_samples(samples, rms * sqrt((double)samples.count / compute_energy(samples)));
    return samples;
}

static segment_list segment_samples(sn_floats samples)
{
    const sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    SN_AUTO_ARRAY sn_floats cepstra = compute_default_cepstra(samples);
    segment_list segments = {};
    sn_segmenter segmenter;
    sn_frame_range segment;
    sn_segmenter_init(&segmenter, &config);
    for (size_t t = 0; t < cepstra.count / DIM; t++) {
        const size_t first_needed_frame = sn_segmenter_get_first_needed_frame(&segmenter);
        assert_true(t - first_needed_frame <= SN_MAX_SEGMENT_FRAMES + SN_VAD_DELAY);
        if (sn_segmenter_push(&segmenter, cepstra.items + t * DIM, &segment))
            require(segment.start >= first_needed_frame && SN_PUSH(segments, segment));
    }
    while (sn_segmenter_finish(&segmenter, &segment))
        require(SN_PUSH(segments, segment));
    for (size_t i = 0; i < segments.count; i++) {
        assert_in_range(segments.items[i].end - segments.items[i].start, 1, SN_MAX_SEGMENT_FRAMES);
        assert_true(segments.items[i].end <= (i + 1 < segments.count ? segments.items[i + 1].start
                                                                     : cepstra.count / DIM));
    }
    return segments;
}

/* Frees `samples`. Also asserts that the segmenter agrees with sn_contains_speech. */
static bool contains_speech(sn_floats samples)
{
    const sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    SN_AUTO_ARRAY sn_floats cepstra = compute_default_cepstra(samples);
    const bool has_speech = sn_contains_speech(&config, cepstra.items, cepstra.count / DIM, DIM);
    SN_AUTO_ARRAY segment_list segments = segment_samples(samples);
    assert_int_equal(segments.count > 0, has_speech);
    SN_FREE_ARRAYS(&samples);
    return has_speech;
}

static void test_vad_rejects_silence_noise_and_tones(void **state)
{
    (void)state;
    assert_false(contains_speech(allocate_zeros(0)));
    assert_false(contains_speech(allocate_zeros(3 * RATE)));
    for (int slope = 0; slope <= 2; slope++) {
        assert_false(contains_speech(generate_noise(30, (float)slope, 1e-5)));
        sn_floats steps = allocate_zeros(RATE);
        append_samples(&steps, generate_noise(2, (float)slope, 0.002));
        append_samples(&steps, generate_noise(1, (float)slope, 0.2));
        append_samples(&steps, allocate_zeros(RATE));
        assert_false(contains_speech(steps));
    }
    const double frequencies[] = {50, 60, 440, 1001, 3000};
    for (size_t i = 0; i < SN_COUNT(frequencies); i++)
        assert_false(contains_speech(generate_tone(3, frequencies[i])));
}

static void test_vad_rejects_beeps(void **state)
{
    (void)state;
    for (int length = 1; length <= 4; length++) {
        sn_floats beeps = allocate_zeros(RATE);
        for (int i = 0; i < 5; i++) {
            append_samples(&beeps, generate_tone(0.1 * length, 500 + 300 * i));
            append_samples(&beeps, allocate_zeros(RATE / 8));
        }
        if (length > 1)
            add_noise(beeps, 30, 1);
        assert_false(contains_speech(beeps));
    }
}

static void test_vad_rejects_sweeps_and_dtmf_tones(void **state)
{
    (void)state;
    for (size_t length = RATE / 3; length <= 3 * RATE; length *= 3) {
        sn_floats siren = allocate_zeros(RATE / 2);
        append_samples(&siren, allocate_zeros(2 * length));
        double phase = 0;
        for (size_t i = 0; i < 2 * length; i++) {
            phase += 2 * M_PI * (600 + 3000 * fabs((double)i / (double)length - 1)) / RATE;
            siren.items[RATE / 2 + i] = (float)(0.2 * sin(phase));
        }
        add_noise(siren, 30, 1);
        assert_false(contains_speech(siren));
    }
    const double rows[] = {697, 770, 852, 941}, columns[] = {1209, 1336, 1477};
    sn_floats dtmf_tones = allocate_zeros(RATE / 2);
    for (size_t key = 0; key < 12; key++) {
        const sn_floats row = generate_tone(0.05, rows[key / 3]);
        SN_AUTO_ARRAY sn_floats column = generate_tone(0.05, columns[key % 3]);
        for (size_t i = 0; i < row.count; i++)
            row.items[i] += column.items[i];
        append_samples(&dtmf_tones, row);
        append_samples(&dtmf_tones, allocate_zeros(RATE / 20 + 7 * key));
    }
    add_noise(dtmf_tones, 25, 0);
    assert_false(contains_speech(dtmf_tones));
}

static void test_vad_accepts_speech_in_noise_at_any_gain(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    for (size_t start = RATE / 2; start + 3 * RATE / 2 < speech.count; start += RATE / 3)
        for (int snr_db = 5; snr_db < 100; snr_db *= 3) {
            const sn_floats clip = allocate_zeros(RATE);
            memcpy(clip.items, speech.items + start, RATE * sizeof(float));
            add_noise(clip, (float)snr_db, 1);
            scale_samples(clip, snr_db == 15 ? 0.003 : 1);
            assert_true(contains_speech(clip));
        }
}

static void test_segments_contain_sentences_and_exclude_long_silences(void **state)
{
    (void)state;
    enum {
        SENTENCE_COUNT = 12,
        EDGE_FRAMES = 30
    }; /* the recording has EDGE_FRAMES of silence at each end */
    const double gaps[] = {0.3, 0.5, 8, 0.4};
    SN_AUTO_ARRAY sn_floats recording = {};
    sn_frame_range sentences[SENTENCE_COUNT];
    for (size_t i = 0; i < SENTENCE_COUNT; i++) {
        const sn_floats sentence = read_samples(require_speech_path());
        add_noise(sentence, i % 3 ? 60 : 12, 1);
        scale_samples(sentence, i % 2 ? 0.05 : 1);
        sentences[i] =
            (sn_frame_range){recording.count / 160, (recording.count + sentence.count) / 160};
        append_samples(&recording, sentence);
        append_samples(&recording, generate_noise(gaps[i % 4], 1, 1e-4));
    }
    SN_AUTO_ARRAY segment_list segments = segment_samples(recording);
    size_t retained_frame_count = 0, contained_count = 0;
    for (const sn_frame_range *segment = segments.items; segment < segments.items + segments.count;
         segment++) {
        assert_in_range(segment->end - segment->start, 500, 3000);
        retained_frame_count += segment->end - segment->start;
        for (size_t i = 0; i < SENTENCE_COUNT; i++)
            contained_count += segment->start <= sentences[i].start + EDGE_FRAMES
                               && segment->end + EDGE_FRAMES >= sentences[i].end;
    }
    assert_int_equal(contained_count, SENTENCE_COUNT);
    assert_true(retained_frame_count < recording.count / 160 - 3 * 700);
}

static void test_continuous_sound_is_split_at_minimum_energy(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats warble = allocate_zeros(60 * RATE);
    double phase = 0;
    for (size_t i = 0; i < warble.count; i++) {
        phase += 2 * M_PI * 300 * pow(16, (double)(i % (RATE / 4)) / (RATE / 4.0)) / RATE;
        warble.items[i] = (float)((i / (RATE / 5) == 5 * 28 ? 0.05 : 0.2) * sin(phase));
    }
    add_noise(warble, 12, 1); /* so that it is not classified as a pure tone */
    SN_AUTO_ARRAY segment_list segments = segment_samples(warble);
    require(segments.count == 2);
    assert_in_range(segments.items[0].end, 2800, 2820);
    assert_int_equal(segments.items[1].start, segments.items[0].end);
}

static void test_endpointer_detects_one_endpoint_per_sentence(void **state)
{
    (void)state;
    enum { SILENCE_FRAMES = 45, GAP_FRAMES = 200 };
    SN_AUTO_ARRAY sn_floats stream = allocate_zeros(GAP_FRAMES * 160);
    for (int i = 0; i < 3; i++) {
        append_samples(&stream, read_samples(require_speech_path()));
        append_samples(&stream, allocate_zeros(GAP_FRAMES * 160));
    }
    const size_t period = (stream.count / 160 - GAP_FRAMES) / 3;
    add_noise(stream, 20, 1);
    const sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    SN_AUTO_ARRAY sn_floats cepstra = compute_mfcc(open_mfcc(config, nullptr, 0), stream);
    sn_endpointer endpointer;
    sn_endpointer_init(&endpointer, &config);
    size_t sentence_count = 0;
    for (size_t t = 0; t < cepstra.count / DIM; t++) {
        sn_endpointer_push(&endpointer, cepstra.items + t * DIM);
        if (!endpointer.is_in_speech || endpointer.silence_frame_count < SILENCE_FRAMES)
            continue;
        assert_in_range(endpointer.onset_frame - sentence_count * period, GAP_FRAMES,
                        GAP_FRAMES + 35);
        assert_in_range(t - sentence_count * period, period, period + SILENCE_FRAMES);
        endpointer.is_in_speech = false;
        sentence_count++;
    }
    assert_int_equal(sentence_count, 3);
}

/* The power in one DFT bin, summed over the recording. */
static double compute_bin_power(sn_floats samples, double hz)
{
    enum { SIZE = 1024 };
    double sum = 0;
    for (size_t start = 0; start + SIZE <= samples.count; start += SIZE) {
        double re = 0, im = 0;
        for (size_t i = 0; i < SIZE; i++) {
            const double x = samples.items[start + i] * pow(sin(M_PI * (double)i / SIZE), 2);
            re += x * cos(2 * M_PI * hz * (double)i / RATE);
            im += x * sin(2 * M_PI * hz * (double)i / RATE);
        }
        sum += re * re + im * im;
    }
    return sum;
}

static double convert_to_db(double power, double reference)
{
    return 10 * log10(power / reference);
}

static void test_added_noise_matches_snr_and_spectral_slope(void **state)
{
    (void)state;
    for (int slope = 0; slope <= 2; slope++) {
        SN_AUTO_ARRAY sn_floats clean = generate_tone(12, 440);
        SN_AUTO_ARRAY sn_floats added = generate_tone(12, 440);
        add_noise(added, 15, (float)slope);
        for (size_t i = 0; i < added.count; i++)
            added.items[i] -= clean.items[i];
        assert_near(convert_to_db(compute_energy(clean), compute_energy(added)), 15, 0.01);
        assert_near(convert_to_db(compute_bin_power(added, 250), compute_bin_power(added, 2500)),
                    10 * slope, 1.5);
    }
}

static void test_band_limiting_attenuates_stopband_without_delay(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats wideband = generate_noise(4, 0, 0.1);
    SN_AUTO_ARRAY sn_floats telephone = generate_noise(4, 0, 0.1);
    SN_AUTO_ARRAY sn_floats in_band_tone = generate_tone(1, 1000);
    augment_samples(telephone, (sn_augmentation_config){.bandwidth = SN_BANDWIDTH_TELEPHONE}, 1);
    assert_true(convert_to_db(compute_bin_power(telephone, 100), compute_bin_power(wideband, 100))
                < -15);
    assert_near(
        convert_to_db(compute_bin_power(telephone, 1500), compute_bin_power(wideband, 1500)), 0,
        0.3);
    assert_true(convert_to_db(compute_bin_power(telephone, 4500), compute_bin_power(wideband, 4500))
                < -80);
    augment_samples(in_band_tone, (sn_augmentation_config){.bandwidth = SN_BANDWIDTH_8KHZ}, 1);
    for (size_t i = 2000; i < 14000; i++)
        assert_near(in_band_tone.items[i], 0.2 * sin(2 * M_PI * 1000 * (double)i / RATE), 1e-3);
}

static void test_reverberation_preserves_direct_path_and_decay_time(void **state)
{
    (void)state;
    enum { SPACING = 11003, CLICKS = 6, TENTH = RATE / 10 };
    SN_AUTO_ARRAY sn_floats clicks = allocate_zeros(CLICKS * SPACING);
    for (size_t i = 0; i < CLICKS; i++)
        clicks.items[i * SPACING + 50] = 1;
    augment_samples(
        clicks, (sn_augmentation_config){.reverb_seconds = 0.5f, .direct_to_reverberant_db = 6}, 3);
    assert_near(compute_energy(clicks), CLICKS, 1e-3);
    assert_near(compute_energy((sn_floats){clicks.items, 50, 0}), 0, 1e-9);
    const double direct = pow(clicks.items[50], 2);
    assert_near(convert_to_db(direct, 1 - direct), 6, 0.01);
    assert_near(convert_to_db(compute_energy((sn_floats){clicks.items + 300, TENTH, 0}),
                              compute_energy((sn_floats){clicks.items + 300 + TENTH, TENTH, 0})),
                13, 2); /* 12 dB, plus the faster decay of high frequencies */
    for (size_t i = SPACING; i < clicks.count; i++)
        assert_near(clicks.items[i], clicks.items[i % SPACING], 1e-5);
}

static void test_augmentation_is_deterministic_for_seed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        const sn_augmentation_config config = sn_sample_augmentation_config(&(sn_random){seed});
        SN_AUTO_ARRAY sn_floats clean = generate_tone(0.3, 700);
        SN_AUTO_ARRAY sn_floats first_result = generate_tone(0.3, 700);
        SN_AUTO_ARRAY sn_floats second_result = generate_tone(0.3, 700);
        augment_samples(first_result, config, seed);
        augment_samples(second_result, config, seed);
        assert_memory_equal(first_result.items, second_result.items,
                            first_result.count * sizeof(float));
        assert_memory_not_equal(first_result.items, clean.items,
                                first_result.count * sizeof(float));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vad_rejects_silence_noise_and_tones),
        cmocka_unit_test(test_vad_rejects_beeps),
        cmocka_unit_test(test_vad_rejects_sweeps_and_dtmf_tones),
        cmocka_unit_test(test_vad_accepts_speech_in_noise_at_any_gain),
        cmocka_unit_test(test_segments_contain_sentences_and_exclude_long_silences),
        cmocka_unit_test(test_continuous_sound_is_split_at_minimum_energy),
        cmocka_unit_test(test_endpointer_detects_one_endpoint_per_sentence),
        cmocka_unit_test(test_added_noise_matches_snr_and_spectral_slope),
        cmocka_unit_test(test_band_limiting_attenuates_stopband_without_delay),
        cmocka_unit_test(test_reverberation_preserves_direct_path_and_decay_time),
        cmocka_unit_test(test_augmentation_is_deterministic_for_seed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
