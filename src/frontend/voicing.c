#include "frontend/voicing.h"

#include "frontend/mfcc_config.h"

#include <math.h>

/* In samples at ANALYSIS_RATE. */
enum {
    ANALYSIS_RATE = 4000,
    FRAME_SHIFT = ANALYSIS_RATE / SN_FRAMES_PER_SECOND,
    WINDOW_LENGTH = 96,
    MIN_LAG = 8, /* 500 Hz */
    LAG_COUNT = 64,
    PADDING = WINDOW_LENGTH + MIN_LAG + LAG_COUNT
};

enum {
    MIN_VOICED_FRAMES = 6,   /* consecutive frames with a continuous pitch */
    RISE_CONTEXT_FRAMES = 40 /* searched on each side for a lower level */
};

constexpr float MIN_CORRELATION = 0.44f;
/* Steady hum is periodic too, but does not rise above its surroundings. */
constexpr float MIN_RISE_DB = 4;
/* Added to the energy when whitening, as a fraction of it, to limit the gain at high frequencies.
 */
constexpr float WHITENING_REGULARIZATION = 0.01f;

/* Averages over overlapping windows, and removes DC and rumble with a high-pass filter at 100 Hz.
 */
static void downsample(const float *samples, size_t sample_count, uint32_t sample_rate,
                       float *output, size_t output_count)
{
    constexpr float high_pass_pole = 0.85f;
    const size_t length = SN_MAX(3 * sample_rate / (2 * ANALYSIS_RATE), 1);
    float previous_mean = 0, filtered = 0;
    for (size_t i = 0; i < output_count; i++) {
        const size_t start = i * sample_rate / ANALYSIS_RATE;
        if (start + length > sample_count)
            break;
        float sum = 0;
        for (size_t j = 0; j < length; j++)
            sum += samples[start + j];
        const float mean = sum / (float)length;
        filtered = i == 0 ? 0 : high_pass_pole * filtered + mean - previous_mean;
        output[i] = filtered = fabsf(filtered) > 1e-15f ? filtered : 0;
        previous_mean = mean;
    }
}

/* Writes the residual of second-order linear prediction, since noise with one resonance is
 * correlated at pitch lags. Returns the energy of `samples`. */
static float whiten_window(const float *samples, float *residual)
{
    float energy = 0, lag_one = 0, lag_two = 0;
    for (size_t i = 0; i < WINDOW_LENGTH; i++) {
        energy += samples[i] * samples[i];
        lag_one += samples[i] * samples[i + 1];
        lag_two += samples[i] * samples[i + 2];
    }
    const float scale = 1 / ((1 + WHITENING_REGULARIZATION) * energy + 1e-30f);
    const float first = SN_CLAMP(lag_one * scale, -0.99f, 0.99f),
                second =
                    SN_CLAMP((lag_two * scale - first * first) / (1 - first * first), -0.8f, 0.8f);
    for (size_t i = 0; i < PADDING; i++)
        residual[i] = samples[i + 2] - first * (1 - second) * samples[i + 1] - second * samples[i];
    return energy;
}

/* Returns one bit for each lag that is a peak of the normalized cross-correlation. */
static uint64_t find_pitch_candidates(const float *residual)
{
    float correlations[LAG_COUNT] = {}, energy = 0, lagged_energy = 0;
    const float *lagged = residual + MIN_LAG;
    for (size_t i = 0; i < WINDOW_LENGTH; i++) {
        energy += residual[i] * residual[i];
        lagged_energy += lagged[i] * lagged[i];
        for (size_t lag = 0; lag < LAG_COUNT; lag++)
            correlations[lag] += residual[i] * lagged[i + lag];
    }
    uint64_t candidates = 0;
    for (size_t lag = 0; lag < LAG_COUNT; lag++) {
        const float correlation = correlations[lag];
        if (correlation > 0
            && (double)correlation * correlation
                   > (double)(MIN_CORRELATION * MIN_CORRELATION) * energy * lagged_energy)
            candidates |= (uint64_t)1 << lag;
        lagged_energy +=
            lagged[lag + WINDOW_LENGTH] * lagged[lag + WINDOW_LENGTH] - lagged[lag] * lagged[lag];
    }
    return candidates;
}

static bool is_above_context(const sn_voicing_frame *frames, size_t frame_count, size_t index)
{
    const size_t end = SN_MIN(index + RISE_CONTEXT_FRAMES, frame_count);
    for (size_t t = index - SN_MIN(index, RISE_CONTEXT_FRAMES); t < end; t++)
        if (frames[t].level_db + MIN_RISE_DB < frames[index].level_db)
            return true;
    return false;
}

bool sn_analyze_voicing(const float *samples, size_t sample_count, uint32_t sample_rate,
                        sn_voicing_frame *frames, size_t frame_count)
{
    const size_t signal_length = frame_count * FRAME_SHIFT + PADDING + 2;
    SN_AUTO_ARENA sn_arena arena = {};
    float *signal = SN_NEW(&arena, float, signal_length);
    if (!signal)
        return false;
    downsample(samples, sample_count, sample_rate, signal, signal_length);
    /* tracks[n] has the lags at which a pitch track of n + 1 frames ends. */
    uint64_t tracks[MIN_VOICED_FRAMES] = {};
    for (size_t t = 0; t < frame_count; t++) {
        float residual[PADDING];
        const float energy = whiten_window(signal + t * FRAME_SHIFT, residual);
        frames[t] = (sn_voicing_frame){.level_db = 10 * log10f(energy + 1e-30f)};
        const uint64_t candidates = find_pitch_candidates(residual);
        for (size_t n = MIN_VOICED_FRAMES - 1; n > 0; n--)
            tracks[n] = candidates & (tracks[n - 1] | tracks[n - 1] << 1 | tracks[n - 1] >> 1);
        tracks[0] = candidates;
        for (size_t n = 0; tracks[MIN_VOICED_FRAMES - 1] && n < MIN_VOICED_FRAMES; n++)
            frames[t - n].is_voiced = true;
    }
    for (size_t t = 0; t < frame_count; t++)
        frames[t].is_voiced = frames[t].is_voiced && is_above_context(frames, frame_count, t);
    return true;
}
