#include "frontend/mfcc_config.h"

#include "audio/resampler.h"
#include "text/span.h"

sn_mfcc_config sn_mfcc_get_default_config(uint32_t sample_rate)
{
    return (sn_mfcc_config){.sample_rate = sample_rate,
                            .window_length = sample_rate / 40,
                            .filter_count = 23,
                            .cepstrum_count = 13,
                            .low_hz = 20,
                            .high_hz =
                                0.475f * (float)sample_rate, /* resamplers differ above this */
                            .preemphasis = 0.97f,
                            .lifter = 22,
                            .noise_floor = 5e-4f};
}

static bool check_range(const char *name, double value, double min_value, double max_value,
                        int decimal_count, senone_error *error)
{
    if (value >= min_value && value <= max_value)
        return true;
    char value_text[SN_NUMBER_SIZE], min_text[SN_NUMBER_SIZE], max_text[SN_NUMBER_SIZE];
    return sn_fail(error, SENONE_ERROR_ARGUMENT, "the MFCC parameter %s is %s; expected %s to %s",
                   name, sn_format_number(value_text, value, decimal_count),
                   sn_format_number(min_text, min_value, decimal_count),
                   sn_format_number(max_text, max_value, decimal_count));
}

bool sn_mfcc_config_validate(const sn_mfcc_config *config, senone_error *error)
{
    constexpr uint32_t known_flags =
        SN_MFCC_HAMMING | SN_MFCC_KEEP_DC | SN_MFCC_POWER_OF_TWO | SN_MFCC_FIXED_FLOOR;
    const uint32_t rate = config->sample_rate;
    if (rate < SN_MIN_SAMPLE_RATE || rate > SN_MAX_SAMPLE_RATE || rate % SN_FRAMES_PER_SECOND != 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the sample rate is %u Hz; expected a multiple of %d from %d to %d", rate,
                       SN_FRAMES_PER_SECOND, SN_MIN_SAMPLE_RATE, SN_MAX_SAMPLE_RATE);
    if (config->flags & ~known_flags)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the MFCC flags are 0x%x; expected only bits of 0x%x", config->flags,
                       known_flags);
    const uint32_t min_window_length = rate / SN_FRAMES_PER_SECOND, max_window_length = rate / 10;
    return check_range("window_length", config->window_length, min_window_length, max_window_length,
                       0, error)
           && check_range("filter_count", config->filter_count, 1, SN_MAX_FILTERS, 0, error)
           && check_range("cepstrum_count", config->cepstrum_count, 1,
                          SN_MIN(config->filter_count, SN_MAX_CEPSTRA), 0, error)
           && check_range("high_hz", config->high_hz, 100, (float)rate / 2, 1, error)
           && check_range("low_hz", config->low_hz, 0, config->high_hz / 4, 1, error)
           && check_range("preemphasis", config->preemphasis, 0, 1, 3, error)
           && (config->lifter == 0 || check_range("lifter", config->lifter, 12, 1000, 1, error))
           && check_range("noise_floor", config->noise_floor, 0, 1, 6, error);
}

bool sn_mfcc_config_is_valid(const sn_mfcc_config *config)
{
    return sn_mfcc_config_validate(config, nullptr);
}
