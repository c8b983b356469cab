#include "audio/band_levels.h"

#include <kiss_fftr.h>
#include <math.h>
#include <string.h>

constexpr uint32_t MIN_ANALYSIS_RATE = 8000;
constexpr float MIN_FREQUENCY = 200;
constexpr float MAX_FREQUENCY = 3600;
/* Puts level 0 at the quantization noise of 16-bit audio. */
constexpr float POWER_SCALE = 1e7f;
constexpr double NOISE_QUANTILE = 0.1;
constexpr double PEAK_QUANTILE = 0.9;
/* Stationary noise rarely exceeds its NOISE_QUANTILE by more than this. */
constexpr int NOISE_MARGIN_DB = 9;
/* The minimum sum of the bands' excess levels in an active frame. */
constexpr int MIN_ACTIVE_EXCESS_DB = 16;

enum { LEVEL_COUNT = UINT8_MAX + 1 };

struct sn_level_analyzer {
    sn_band_levels *levels;
    uint32_t channel_count;
    uint32_t decimation_factor, summed_count; /* audio frames: per sample; in the current sample */
    size_t shift, sample_count;               /* in decimated samples; a window is two shifts */
    size_t band_edges[SN_LEVEL_BAND_COUNT + 1];
    kiss_fftr_cfg fft;
    float *samples; /* [sample][channel] */
    float *window, *windowed;
    kiss_fft_cpx *spectrum;
};

static void compute_band_edges(sn_level_analyzer *analyzer, size_t fft_size, float sample_rate)
{
    constexpr float MEL_BREAK_FREQUENCY = 700;
    const float low = MIN_FREQUENCY + MEL_BREAK_FREQUENCY,
                high = fminf(MAX_FREQUENCY, sample_rate / 2) + MEL_BREAK_FREQUENCY;
    for (size_t i = 0; i <= SN_LEVEL_BAND_COUNT; i++) {
        const float frequency =
            low * powf(high / low, (float)i / SN_LEVEL_BAND_COUNT) - MEL_BREAK_FREQUENCY;
        analyzer->band_edges[i] =
            SN_MIN((size_t)lrintf(frequency / sample_rate * (float)fft_size), fft_size / 2);
    }
}

sn_level_analyzer *sn_level_analyzer_open(sn_band_levels *levels, uint32_t channel_count,
                                          uint32_t sample_rate)
{
    sn_level_analyzer *analyzer = malloc(sizeof *analyzer);
    if (!analyzer)
        return nullptr;
    const uint32_t decimation_factor = SN_MAX(sample_rate / MIN_ANALYSIS_RATE, 1);
    const size_t shift = SN_MAX(sample_rate / decimation_factor / SN_LEVEL_FRAMES_PER_SECOND, 1);
    const size_t fft_size = 2 * (size_t)kiss_fft_next_fast_size((int)shift);
    *analyzer =
        (sn_level_analyzer){.levels = levels,
                            .channel_count = channel_count,
                            .decimation_factor = decimation_factor,
                            .shift = shift,
                            .sample_count = shift / 2, /* centres each window on its shift */
                            .fft = kiss_fftr_alloc((int)fft_size, 0, nullptr, nullptr),
                            .samples = calloc(2 * shift * channel_count, sizeof(float)),
                            .window = calloc(2 * shift, sizeof(float)),
                            .windowed = calloc(fft_size, sizeof(float)),
                            .spectrum = calloc(fft_size / 2 + 1, sizeof(kiss_fft_cpx))};
    if (!analyzer->fft || !analyzer->samples || !analyzer->window || !analyzer->windowed
        || !analyzer->spectrum) {
        sn_level_analyzer_close(analyzer);
        return nullptr;
    }
    for (size_t i = 0; i < 2 * shift; i++)
        analyzer->window[i] =
            (float)(0.5 - 0.5 * cos(M_PI * (double)i / (double)shift)) / (float)decimation_factor;
    compute_band_edges(analyzer, fft_size, (float)sample_rate / (float)decimation_factor);
    return analyzer;
}

size_t sn_level_analyzer_get_shift(const sn_level_analyzer *analyzer)
{
    return analyzer->shift * analyzer->decimation_factor;
}

static uint8_t convert_to_level(float power)
{
    return (uint8_t)fminf(10 * log10f(1 + power) + 0.5f, UINT8_MAX);
}

/* The bands hold absolute levels until sn_level_analyzer_finish subtracts the noise. */
static bool analyze_window(sn_level_analyzer *analyzer, uint32_t channel)
{
    for (size_t i = 0; i < 2 * analyzer->shift; i++)
        analyzer->windowed[i] =
            analyzer->window[i] * analyzer->samples[i * analyzer->channel_count + channel];
    kiss_fftr(analyzer->fft, analyzer->windowed, analyzer->spectrum);
    sn_level_frame frame = {};
    float total_power = 0;
    for (size_t band = 0; band < SN_LEVEL_BAND_COUNT; band++) {
        float power = 0;
        for (size_t k = analyzer->band_edges[band]; k < analyzer->band_edges[band + 1]; k++)
            power += analyzer->spectrum[k].r * analyzer->spectrum[k].r
                     + analyzer->spectrum[k].i * analyzer->spectrum[k].i;
        frame.bands[band] = convert_to_level(POWER_SCALE * power);
        total_power += power;
    }
    frame.total_level = convert_to_level(POWER_SCALE * total_power);
    return SN_PUSH(analyzer->levels[channel].frames, frame);
}

bool sn_level_analyzer_feed(sn_level_analyzer *analyzer, const float *frames, size_t frame_count)
{
    const uint32_t channel_count = analyzer->channel_count;
    const size_t shift_size = analyzer->shift * channel_count;
    for (size_t i = 0; i < frame_count; i++) {
        /* Decimation by summing aliases, but equally in all channels. */
        float *sums = analyzer->samples + analyzer->sample_count * channel_count;
        for (uint32_t channel = 0; channel < channel_count; channel++)
            sums[channel] += frames[i * channel_count + channel];
        if (++analyzer->summed_count < analyzer->decimation_factor)
            continue;
        analyzer->summed_count = 0;
        if (++analyzer->sample_count < 2 * analyzer->shift)
            continue;
        for (uint32_t channel = 0; channel < channel_count; channel++)
            if (!analyze_window(analyzer, channel))
                return false;
        memcpy(analyzer->samples, analyzer->samples + shift_size, shift_size * sizeof(float));
        memset(analyzer->samples + shift_size, 0, shift_size * sizeof(float));
        analyzer->sample_count = analyzer->shift;
    }
    return true;
}

static int find_quantile(const size_t histogram[LEVEL_COUNT], size_t frame_count, double quantile)
{
    int level = 0;
    for (size_t count = histogram[0];
         level < UINT8_MAX && (double)count < quantile * (double)frame_count;)
        count += histogram[++level];
    return level;
}

static void subtract_noise(sn_band_levels *levels, const float powers[LEVEL_COUNT])
{
    sn_level_frame *frames = levels->frames.items;
    const size_t frame_count = levels->frames.count;
    int noise_levels[SN_LEVEL_BAND_COUNT];
    float noise_power = 0;
    for (size_t band = 0; band < SN_LEVEL_BAND_COUNT; band++) {
        size_t histogram[LEVEL_COUNT] = {};
        for (size_t t = 0; t < frame_count; t++)
            histogram[frames[t].bands[band]]++;
        noise_levels[band] = find_quantile(histogram, frame_count, NOISE_QUANTILE);
        noise_power += powers[noise_levels[band]];
    }
    size_t signal_histogram[LEVEL_COUNT] = {};
    for (sn_level_frame *frame = frames; frame < frames + frame_count; frame++) {
        int excess_sum = 0;
        float signal_power = 0;
        for (size_t band = 0; band < SN_LEVEL_BAND_COUNT; band++) {
            const int excess = SN_MAX(frame->bands[band] - noise_levels[band] - NOISE_MARGIN_DB, 0);
            signal_power += excess > 0 ? powers[frame->bands[band]] : 0;
            excess_sum += excess;
            frame->bands[band] = (uint8_t)excess;
        }
        if (excess_sum < MIN_ACTIVE_EXCESS_DB)
            continue;
        frame->signal_level = convert_to_level(signal_power);
        signal_histogram[frame->signal_level]++;
        levels->active_frame_count++;
    }
    levels->noise_level = convert_to_level(noise_power);
    levels->peak_level = find_quantile(signal_histogram, levels->active_frame_count, PEAK_QUANTILE);
}

void sn_level_analyzer_finish(sn_level_analyzer *analyzer)
{
    float powers[LEVEL_COUNT];
    for (int level = 0; level < LEVEL_COUNT; level++)
        powers[level] = powf(10, (float)level / 10);
    for (uint32_t channel = 0; channel < analyzer->channel_count; channel++)
        if (analyzer->levels[channel].frames.count > 0)
            subtract_noise(&analyzer->levels[channel], powers);
}

void sn_level_analyzer_close(sn_level_analyzer *analyzer)
{
    if (!analyzer)
        return;
    kiss_fftr_free(analyzer->fft);
    free(analyzer->samples);
    free(analyzer->window);
    free(analyzer->windowed);
    free(analyzer->spectrum);
    free(analyzer);
}
