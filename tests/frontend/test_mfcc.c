#include "support/signals.h"

#include "base/simd.h"
#include "frontend/deltas.h"
#include "training/augmentation.h"

static double convert_hz_to_mel(double hz)
{
    return 2595 * log10(1 + hz / 700);
}

/* Returns the power in `bin` of one frame, by a direct DFT. */
static double compute_reference_power(const sn_mfcc_config *config, const float *samples,
                                      uint32_t bin, uint32_t fft_size)
{
    double mean = 0, re = 0, im = 0;
    for (uint32_t i = 0; i < config->window_length; i++)
        mean += (double)samples[i] / config->window_length;
    for (uint32_t i = 0; i < config->window_length; i++) {
        const double window_value = pow(sin(M_PI * i / (config->window_length - 1)), 1.7);
        const double value =
            samples[i] - mean - config->preemphasis * (samples[i ? i - 1 : 0] - mean);
        re += window_value * value * cos(2 * M_PI * bin * i / fft_size);
        im += window_value * value * sin(2 * M_PI * bin * i / fft_size);
    }
    return re * re + im * im;
}

/* Returns filter edge `index` in mel, after piecewise-linear frequency warping. */
static double compute_reference_edge(const sn_mfcc_config *config, double warp_factor,
                                     uint32_t index)
{
    const double low = config->low_hz, high = config->high_hz;
    const double mel =
        convert_hz_to_mel(low)
        + (convert_hz_to_mel(high) - convert_hz_to_mel(low)) * index / (config->filter_count + 1);
    const double hz = 700 * (pow(10, mel / 2595) - 1);
    const double source_hz[] = {low, (low + (high - low) / 100) * fmax(warp_factor, 1),
                                (high - (high - low) / 16) * fmin(warp_factor, 1), high};
    const double target_hz[] = {low, source_hz[1] / warp_factor, source_hz[2] / warp_factor, high};
    const int segment = (hz > source_hz[1]) + (hz > source_hz[2]);
    return convert_hz_to_mel(target_hz[segment]
                             + (hz - source_hz[segment])
                                   * (target_hz[segment + 1] - target_hz[segment])
                                   / (source_hz[segment + 1] - source_hz[segment]));
}

static void compute_reference_cepstra(const sn_mfcc_config *config, double warp_factor,
                                      const float *samples, uint32_t fft_size, double *output)
{
    double bands[64] = {}, edges[66];
    for (uint32_t f = 0; f < config->filter_count + 2; f++)
        edges[f] = compute_reference_edge(config, warp_factor, f);
    for (uint32_t bin = 0; bin <= fft_size / 2; bin++) {
        const double mel = convert_hz_to_mel((double)bin * config->sample_rate / fft_size);
        const double power = compute_reference_power(config, samples, bin, fft_size);
        for (uint32_t f = 0; f < config->filter_count; f++) {
            const double base_edge = edges[mel < edges[f + 1] ? f : f + 2];
            bands[f] += fmax(0, (mel - base_edge) / (edges[f + 1] - base_edge)) * power;
        }
    }
    for (uint32_t c = 0; c < config->cepstrum_count; c++) {
        output[c] = 0;
        for (uint32_t f = 0; f < config->filter_count; f++)
            output[c] += log(bands[f]) * cos(M_PI * c * (f + 0.5) / config->filter_count);
        output[c] *= sqrt((c ? 2.0 : 1.0) / config->filter_count) * (1 + 11 * sin(M_PI * c / 22));
    }
}

static void test_simd_kernels_match_reference_dft(void **state)
{
    (void)state;
    const struct {
        uint32_t rate, fft_size, filter_count, cepstrum_count;
        float warp_factor;
    } cases[] = {{16000, 400, 23, 13, 1},
                 {8000, 200, 15, 9, 1.15f},
                 {22100, 576, 40, 24, 1},
                 {2100, 64, 5, 5, 1},
                 {17900, 450, 23, 13, 0.85f}};
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        sn_mfcc_config config = sn_mfcc_get_default_config(cases[i].rate);
        config.filter_count = cases[i].filter_count;
        config.cepstrum_count = cases[i].cepstrum_count;
        config.noise_floor = 0;
        for (sn_simd_level level = SN_SIMD_BASELINE; level <= SN_SIMD_AVX512; level++) {
            setenv("SENONE_CPU", sn_simd_get_level_name(level), 1);
            SN_AUTO_ARRAY sn_floats cepstra =
                compute_mfcc(open_mfcc(config, &cases[i].warp_factor, 1), speech);
            for (size_t t = 0; t < cepstra.count / config.cepstrum_count;
                 t += cepstra.count / config.cepstrum_count / 4) {
                double expected[SN_MAX_CEPSTRA];
                compute_reference_cepstra(&config, cases[i].warp_factor,
                                          speech.items + t * cases[i].rate / 100, cases[i].fft_size,
                                          expected);
                for (uint32_t c = 0; c < config.cepstrum_count; c++)
                    assert_near(cepstra.items[t * config.cepstrum_count + c], expected[c], 5e-3);
            }
        }
    }
    unsetenv("SENONE_CPU");
}

static float read_big_endian_float(const unsigned char *bytes)
{
    const uint32_t bits = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void test_cepstra_and_deltas_match_htk(void **state)
{
    (void)state;
    size_t file_size;
    const unsigned char *htk = (const unsigned char *)test_read(
        test_require_shared_path("formats/wav/kaldi/test.wav.fea_htk.1"), &file_size);
    SN_AUTO_ARRAY sn_floats speech =
        read_samples(test_require_shared_path("formats/wav/kaldi/test.wav"));
    scale_samples(speech, 32768);
    sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    config.flags = SN_MFCC_HAMMING | SN_MFCC_KEEP_DC | SN_MFCC_POWER_OF_TWO;
    config.low_hz = config.preemphasis = config.noise_floor = 0;
    config.high_hz = 8000;
    SN_AUTO_ARRAY sn_floats cepstra = compute_mfcc(open_mfcc(config, nullptr, 0), speech);
    SN_AUTO_ARRAY sn_floats features = allocate_zeros(3 * cepstra.count);
    sn_add_deltas(cepstra.items, cepstra.count / DIM, DIM, features.items);

    /* HTK has a 12-byte header, stores c0 last, and scales it like the other cepstra. */
    assert_int_equal(file_size, 12 + 4 * features.count);
    for (size_t i = 0; i < features.count; i++) {
        const bool is_c0 = i % DIM == 0;
        assert_near(features.items[i] * (is_c0 ? M_SQRT2 : 1),
                    read_big_endian_float(htk + 12 + 4 * (is_c0 ? i + DIM - 1 : i - 1)), 2e-3);
    }
}

static void test_output_is_independent_of_chunk_size(void **state)
{
    (void)state;
    const float warp_factors[] = {0.9f, 1, 1.1f};
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    SN_AUTO_ARRAY sn_floats expected =
        compute_mfcc(open_mfcc(sn_mfcc_get_default_config(RATE), warp_factors, 3), speech);
    sn_mfcc *mfcc = open_mfcc(sn_mfcc_get_default_config(RATE), warp_factors, 3);
    sn_random random = {1};
    for (uint32_t max_chunk_size = 2; max_chunk_size < 10000; max_chunk_size *= 5) {
        SN_AUTO_ARRAY sn_floats actual = allocate_zeros(expected.count);
        size_t frame_count = 0;
        sn_mfcc_reset(mfcc);
        for (size_t offset = 0, sample_count = 0; offset < speech.count; offset += sample_count) {
            sample_count = sn_random_below(&random, max_chunk_size);
            sample_count = SN_MIN(sample_count, speech.count - offset);
            frame_count += sn_mfcc_feed(mfcc, speech.items + offset, sample_count,
                                        actual.items + frame_count * 3 * DIM);
        }
        assert_int_equal(frame_count, (speech.count - 400) / 160 + 1);
        assert_memory_equal(actual.items, expected.items, expected.count * sizeof(float));
    }
    sn_mfcc_close(mfcc);
}

static void test_gain_affects_only_c0(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    memset(speech.items, 0, RATE / 10 * sizeof(float));
    SN_AUTO_ARRAY sn_floats loud = compute_default_cepstra(speech);
    scale_samples(speech, 0.003);
    SN_AUTO_ARRAY sn_floats quiet = compute_default_cepstra(speech);
    for (size_t i = 0; i < loud.count; i++)
        assert_near(quiet.items[i] - loud.items[i], i % DIM ? 0 : sqrt(23) * 2 * log(0.003), 0.01);
}

static void test_silence_equals_white_noise_at_noise_floor(void **state)
{
    (void)state;
    sn_mfcc_config config = sn_mfcc_get_default_config(RATE);
    config.flags = SN_MFCC_FIXED_FLOOR;
    config.noise_floor = 0.01f;
    SN_AUTO_ARRAY sn_floats samples = allocate_zeros(20 * RATE);
    SN_AUTO_ARRAY sn_floats silent = compute_mfcc(open_mfcc(config, nullptr, 0), samples);
    sn_random random = {2};
    for (size_t i = 0; i < samples.count; i++)
        samples.items[i] = (float)(0.01 * sn_random_normal(&random));
    SN_AUTO_ARRAY sn_floats noisy = compute_mfcc(open_mfcc(config, nullptr, 0), samples);

    /* Noise at the level of the noise floor doubles each filter's energy. */
    const size_t frame_count = noisy.count / DIM;
    double mean_c0 = 0;
    for (size_t t = 0; t < frame_count; t++)
        mean_c0 += noisy.items[t * DIM] / (double)frame_count;
    assert_near((mean_c0 - silent.items[0]) / sqrt(23), log(2), 0.04);
}

static void test_invalid_samples_produce_finite_cepstra(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    speech.items[100] = NAN;
    speech.items[20000] = INFINITY;
    speech.items[40000] = 3e38f;
    SN_AUTO_ARRAY sn_floats cepstra = compute_default_cepstra(speech);
    assert_true(isfinite(compute_energy(cepstra)));
}

static void test_multiple_warp_factors_match_single_warp_output(void **state)
{
    (void)state;
    const float warp_factors[] = {0.9f, 1.1f};
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    SN_AUTO_ARRAY sn_floats combined =
        compute_mfcc(open_mfcc(sn_mfcc_get_default_config(RATE), warp_factors, 2), speech);
    for (size_t w = 0; w < 2; w++) {
        SN_AUTO_ARRAY sn_floats single =
            compute_mfcc(open_mfcc(sn_mfcc_get_default_config(RATE), warp_factors + w, 1), speech);
        for (size_t i = 0; i < single.count; i += DIM)
            assert_memory_equal(single.items + i, combined.items + 2 * i + w * DIM,
                                DIM * sizeof(float));
    }
}

static void test_noise_floor_masks_dither_in_empty_upper_band(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    sn_random random = {3};
    const sn_augmentation_config config = {.bandwidth = SN_BANDWIDTH_8KHZ};
    require(sn_augment_audio(speech.items, speech.count, RATE, &config, &random, nullptr));
    SN_AUTO_ARRAY sn_floats exact = compute_default_cepstra(speech);
    for (size_t i = 0; i < speech.count; i++) {
        double dither = sn_random_uniform(&random);
        dither -= sn_random_uniform(&random);
        speech.items[i] = (float)(round(speech.items[i] * 32768 + dither) / 32768);
    }
    SN_AUTO_ARRAY sn_floats dithered = compute_default_cepstra(speech);
    for (size_t i = 0; i < exact.count; i++)
        dithered.items[i] -= exact.items[i];
    /* The standard deviation of a cepstrum in speech exceeds 10. */
    assert_near(sqrt(compute_energy(dithered) / (double)exact.count), 0, 0.5);
}

static void test_invalid_config_is_rejected(void **state)
{
    (void)state;
    sn_mfcc_config configs[7];
    for (size_t i = 0; i < SN_COUNT(configs); i++)
        configs[i] = sn_mfcc_get_default_config(RATE);
    configs[0].sample_rate = 22050;
    configs[1].window_length = 100;
    configs[2].filter_count = 1000;
    configs[3].cepstrum_count = 24;
    configs[4].high_hz = NAN;
    configs[5].flags = 64;
    configs[6].lifter = 2;
    const char *const expected_messages[] = {
        "sample rate is 22050 Hz", "window_length is 100;",
        "filter_count is 1000;",   "cepstrum_count is 24; expected 1 to 23",
        "high_hz is nan",          "flags are 0x40",
        "lifter is 2.0;"};
    senone_error error;
    for (size_t i = 0; i < SN_COUNT(configs); i++) {
        assert_null(sn_mfcc_open(&configs[i], nullptr, 0, &error));
        assert_contains(error.message, expected_messages[i]);
    }
    const sn_mfcc_config valid_config = sn_mfcc_get_default_config(RATE);
    assert_null(sn_mfcc_open(&valid_config, &(float){3}, 1, &error));
    assert_contains(error.message, "warp_factors[0] is 3.000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_simd_kernels_match_reference_dft),
        cmocka_unit_test(test_cepstra_and_deltas_match_htk),
        cmocka_unit_test(test_output_is_independent_of_chunk_size),
        cmocka_unit_test(test_gain_affects_only_c0),
        cmocka_unit_test(test_silence_equals_white_noise_at_noise_floor),
        cmocka_unit_test(test_invalid_samples_produce_finite_cepstra),
        cmocka_unit_test(test_multiple_warp_factors_match_single_warp_output),
        cmocka_unit_test(test_noise_floor_masks_dither_in_empty_upper_band),
        cmocka_unit_test(test_invalid_config_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
