#include "frontend/prefilter.h"

#include "frontend/tone_filter.h"

#include <math.h>
#include <string.h>

/* Resampling spreads an outlier over the adjacent blocks, so CLICK_BLOCKS are limited together. The
 * block after them shows whether the level is sustained. */
enum { BLOCKS_PER_SECOND = 200, CLICK_BLOCKS = 3, RING_BLOCKS = CLICK_BLOCKS + 1 };

/* Amplitude ratios: a click is 12 dB above the recent peak, and 24 dB above the audio after it. */
constexpr float MIN_CLICK_RISE = 4;
constexpr float MIN_CLICK_FALL = 16;
constexpr float PEAK_DECAY = 0.9988f;  /* per block: 2 dB per second */
constexpr float MAX_AMPLITUDE = 1e12f; /* above this a power spectrum could overflow */

struct sn_prefilter {
    sn_tone_filter *tone_filter;
    size_t block_length, retained_count;
    size_t position; /* index in `ring` of the next input sample, and of the oldest sample */
    float recent_peak;
    float block_peaks[RING_BLOCKS];
    float ring[];
};

sn_prefilter *sn_prefilter_open(uint32_t sample_rate, bool is_live, senone_error *error)
{
    const size_t block_length = sample_rate / BLOCKS_PER_SECOND;
    sn_prefilter *filter = calloc(1, sizeof *filter + RING_BLOCKS * block_length * sizeof(float));
    if (!filter || !(filter->tone_filter = sn_tone_filter_open(sample_rate, is_live))) {
        free(filter);
        (void)sn_fail_memory(error);
        return nullptr;
    }
    filter->block_length = block_length;
    return filter;
}

size_t sn_prefilter_get_delay(const sn_prefilter *filter)
{
    return RING_BLOCKS * filter->block_length + sn_tone_filter_get_delay(filter->tone_filter);
}

/* Limits a click that is centered on the second-oldest block. Requires a block boundary. */
static void limit_click(sn_prefilter *filter)
{
    float *peaks = filter->block_peaks;
    const size_t oldest = filter->position / filter->block_length;
    const float center_peak = peaks[(oldest + 1) % RING_BLOCKS],
                following_peak = peaks[(oldest + CLICK_BLOCKS) % RING_BLOCKS];
    if (center_peak > MIN_CLICK_RISE * filter->recent_peak
        && center_peak > MIN_CLICK_FALL * following_peak)
        for (size_t offset = 0; offset < CLICK_BLOCKS; offset++) {
            const size_t block = (oldest + offset) % RING_BLOCKS;
            float *samples = filter->ring + block * filter->block_length;
            for (size_t i = 0; i < filter->block_length; i++)
                samples[i] = SN_CLAMP(samples[i], -following_peak, following_peak);
            peaks[block] = SN_MIN(peaks[block], following_peak);
        }
    filter->recent_peak = SN_MAX(filter->recent_peak * PEAK_DECAY, peaks[oldest]);
    if (filter->recent_peak < 1 / MAX_AMPLITUDE) /* avoids subnormal values */
        filter->recent_peak = 0;
    peaks[oldest] = 0;
}

/* Delays `samples`, all within one block, in place. */
static void exchange_samples(sn_prefilter *filter, float *samples, size_t sample_count)
{
    float *ring = filter->ring + filter->position,
          *block_peak = &filter->block_peaks[filter->position / filter->block_length];
    float peak = *block_peak;
    for (size_t i = 0; i < sample_count; i++) {
        const float sample = fabsf(samples[i]) <= MAX_AMPLITUDE ? samples[i] : 0;
        peak = SN_MAX(peak, fabsf(sample));
        samples[i] = ring[i];
        ring[i] = sample;
    }
    *block_peak = peak;
    filter->position = (filter->position + sample_count) % (RING_BLOCKS * filter->block_length);
    if (filter->position % filter->block_length == 0)
        limit_click(filter);
}

static void remove_clicks(sn_prefilter *filter, float *samples, size_t sample_count)
{
    for (size_t start = 0, length; start < sample_count; start += length) {
        length = SN_MIN(sample_count - start,
                        filter->block_length - filter->position % filter->block_length);
        exchange_samples(filter, samples + start, length);
    }
}

/* Discards the first `skipped_count` of `samples`, and passes the rest to the tone filter. */
static size_t remove_tones(sn_prefilter *filter, float *samples, size_t sample_count,
                           size_t skipped_count)
{
    if (skipped_count > 0)
        memmove(samples, samples + skipped_count, (sample_count - skipped_count) * sizeof *samples);
    return sn_tone_filter_feed(filter->tone_filter, samples, sample_count - skipped_count);
}

size_t sn_prefilter_feed(sn_prefilter *filter, float *samples, size_t sample_count)
{
    const size_t skipped_count =
        SN_MIN(sample_count, RING_BLOCKS * filter->block_length - filter->retained_count);
    filter->retained_count += skipped_count;
    remove_clicks(filter, samples, sample_count);
    return remove_tones(filter, samples, sample_count, skipped_count);
}

size_t sn_prefilter_flush(sn_prefilter *filter, float *output)
{
    const size_t ring_length = RING_BLOCKS * filter->block_length;
    memset(output, 0, ring_length * sizeof *output);
    remove_clicks(filter, output, ring_length);
    const size_t output_count =
        remove_tones(filter, output, ring_length, ring_length - filter->retained_count);
    filter->retained_count = 0;
    return output_count + sn_tone_filter_flush(filter->tone_filter, output + output_count);
}

void sn_prefilter_close(sn_prefilter *filter)
{
    if (filter)
        sn_tone_filter_close(filter->tone_filter);
    free(filter);
}
