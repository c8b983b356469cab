#include "support/signals.h"

#include "frontend/prefilter.h"

static sn_floats apply_prefilter(sn_floats input, bool is_live, size_t chunk_size)
{
    senone_error error;
    sn_prefilter *filter = sn_prefilter_open(RATE, is_live, &error);
    assert_ok(filter, error);
    sn_floats output = allocate_zeros(input.count + sn_prefilter_get_delay(filter));
    output.count = 0;
    for (size_t start = 0, length; start < input.count; start += length) {
        length = SN_MIN(chunk_size, input.count - start);
        memcpy(output.items + output.count, input.items + start, length * sizeof(float));
        output.count += sn_prefilter_feed(filter, output.items + output.count, length);
    }
    output.count += sn_prefilter_flush(filter, output.items + output.count);
    sn_prefilter_close(filter);
    assert_int_equal(output.count, input.count);
    return output;
}

static sn_floats generate_noise(size_t sample_count)
{
    const sn_floats samples = allocate_zeros(sample_count);
    sn_random random = {1};
    for (size_t i = 0; i < sample_count; i++)
        samples.items[i] = (float)(1e-3 * sn_random_normal(&random));
    return samples;
}

static void add_tone(sn_floats samples, double hz, double amplitude)
{
    for (size_t i = 0; i < samples.count; i++)
        samples.items[i] += (float)(amplitude * sin(2 * M_PI * hz * (double)i / RATE + 1));
}

static void test_audio_without_clicks_or_tones_is_unchanged(void **state)
{
    (void)state;
    const size_t sample_counts[] = {0, 319, 321, RATE / 2, 3 * RATE + 7};
    for (size_t i = 0; i < 2 * SN_COUNT(sample_counts); i++) {
        SN_AUTO_ARRAY sn_floats input = generate_noise(sample_counts[i / 2]);
        SN_AUTO_ARRAY sn_floats output = apply_prefilter(input, i % 2, 1000);
        assert_memory_equal(output.items, input.items, input.count * sizeof(float));
    }
}

static void test_outlier_samples_are_limited_to_local_level(void **state)
{
    (void)state;
    const float outliers[] = {1, -1e3f, 1e9f, 1e30f, INFINITY, NAN};
    SN_AUTO_ARRAY sn_floats input = generate_noise(2 * RATE);
    for (size_t i = 0; i < SN_COUNT(outliers); i++)
        input.items[3001 * i] = outliers[i];
    input.items[input.count - 1] = 1;
    SN_AUTO_ARRAY sn_floats output = apply_prefilter(input, true, 1000);
    for (size_t i = 0; i < output.count; i++)
        assert_near(output.items[i], 0, 0.01);
}

static void test_tone_and_hum_are_attenuated_by_30_db(void **state)
{
    (void)state;
    const double fundamentals[] = {50, 59.9, 441.3, 1000};
    for (size_t i = 0; i < 2 * SN_COUNT(fundamentals); i++) {
        const bool is_live = i % 2;
        SN_AUTO_ARRAY sn_floats input = generate_noise(2 * RATE);
        for (int harmonic = 1; harmonic <= 7; harmonic++)
            add_tone(input, harmonic * fundamentals[i / 2], 0.3 / harmonic);
        SN_AUTO_ARRAY sn_floats output = apply_prefilter(input, is_live, SIZE_MAX);
        const size_t start = is_live ? 7 * RATE / 10 : 0;
        assert_true(
            compute_energy((sn_floats){output.items + start, output.count - start, 0})
            < 1e-3 * compute_energy((sn_floats){input.items + start, input.count - start, 0}));
        SN_AUTO_ARRAY sn_floats chunked_output = apply_prefilter(input, is_live, 157);
        assert_memory_equal(chunked_output.items, output.items, output.count * sizeof(float));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_audio_without_clicks_or_tones_is_unchanged),
        cmocka_unit_test(test_outlier_samples_are_limited_to_local_level),
        cmocka_unit_test(test_tone_and_hum_are_attenuated_by_30_db),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
