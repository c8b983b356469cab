#include "audio/downmix.h"

#include "base/memory.h"

#include <math.h>

/* Per block; a time constant of seconds at common sample rates. */
constexpr float FORGETTING_FACTOR = 0.998f;
/* A channel is inverted below this correlation, and restored at 0 or above (hysteresis). */
constexpr float INVERSION_CORRELATION = -0.5f;

/* A channel is stationary while the energies of its intervals differ by less than the first ratio,
 * and has a signal once they differ by more than the second. */
constexpr size_t INTERVAL_BLOCKS = 16;
constexpr float MAX_STATIONARY_RATIO = 3;
constexpr float MIN_SIGNAL_RATIO = 30;
constexpr uint32_t FADE_FRAMES = 128;

/* Independent partial sums let the compiler vectorize the dot product. */
enum { PARTIAL_SUM_COUNT = 8 };

static float compute_dot_product(const float *a, const float *b)
{
    float partial_sums[PARTIAL_SUM_COUNT] = {}, sum = 0;
    for (size_t i = 0; i < SN_DOWNMIX_BLOCK; i += PARTIAL_SUM_COUNT)
        for (size_t lane = 0; lane < PARTIAL_SUM_COUNT; lane++)
            partial_sums[lane] += a[i + lane] * b[i + lane];
    for (size_t lane = 0; lane < PARTIAL_SUM_COUNT; lane++)
        sum += partial_sums[lane];
    return sum;
}

static void update_polarity(struct sn_polarity *polarity, const float *channel, const float *mix)
{
    polarity->channel_energy =
        FORGETTING_FACTOR * polarity->channel_energy + compute_dot_product(channel, channel);
    polarity->mix_energy = FORGETTING_FACTOR * polarity->mix_energy + compute_dot_product(mix, mix);
    polarity->cross_correlation =
        FORGETTING_FACTOR * polarity->cross_correlation + compute_dot_product(channel, mix);
    const float threshold =
        INVERSION_CORRELATION * sqrtf(polarity->channel_energy) * sqrtf(polarity->mix_energy);
    polarity->is_inverted = polarity->cross_correlation < (polarity->is_inverted ? 0 : threshold);
}

/* Lag-2 differences suppress DC offset and hum common to the channels, which do not indicate the
 * polarity of the speech. */
static void compute_differences(const float *samples, size_t frame_count, float *differences)
{
    for (size_t i = 2; i < frame_count; i++)
        differences[i] = samples[i] - samples[i - 2];
}

/* Returns the mask of the channels to leave out of the block. It looks only at past audio, because
 * it serves live input; a track has been chosen from the whole recording instead. */
static uint64_t find_noise_channels(sn_downmix *downmix, const float *frames, size_t frame_count,
                                    uint32_t channel_count)
{
    const bool has_interval = downmix->block_count >= INTERVAL_BLOCKS;
    const bool ends_interval = ++downmix->block_count % INTERVAL_BLOCKS == 0;
    uint64_t stationary_mask = 0;
    bool has_signal = false;
    for (uint32_t channel = 0; channel < channel_count; channel++) {
        struct sn_channel_dynamics *dynamics = &downmix->dynamics[channel];
        float samples[SN_DOWNMIX_BLOCK], differences[SN_DOWNMIX_BLOCK] = {};
        for (size_t i = 0; i < frame_count; i++)
            samples[i] = frames[i * channel_count + channel];
        compute_differences(samples, frame_count, differences);
        dynamics->energy += compute_dot_product(differences, differences);
        const float max_energy = SN_MAX(dynamics->max_energy, dynamics->energy);
        has_signal |= max_energy > MIN_SIGNAL_RATIO * dynamics->min_energy;
        stationary_mask |= (uint64_t)(max_energy < MAX_STATIONARY_RATIO * dynamics->min_energy)
                           << channel;
        if (ends_interval)
            *dynamics = (struct sn_channel_dynamics){
                .min_energy = has_interval ? SN_MIN(dynamics->min_energy, dynamics->energy)
                                           : dynamics->energy,
                .max_energy = max_energy};
    }
    return has_signal ? stationary_mask : 0;
}

/* All-zero channels are excluded from the average, so speech on one channel retains its gain. */
static uint32_t count_active_channels(sn_downmix *downmix, const float *frames, size_t frame_count,
                                      uint32_t channel_count, uint64_t noise_mask)
{
    uint32_t active_count = 0;
    for (uint32_t channel = 0; channel < channel_count; channel++) {
        for (size_t i = 0; i < frame_count && !downmix->is_active[channel]; i++)
            downmix->is_active[channel] = frames[i * channel_count + channel] != 0;
        active_count += downmix->is_active[channel] && !(noise_mask >> channel & 1);
    }
    return SN_MAX(active_count, 1);
}

static void mix_block(sn_downmix *downmix, const float *frames, size_t frame_count,
                      uint32_t channel_count, float *mono)
{
    float mix[SN_DOWNMIX_BLOCK], channel_samples[SN_DOWNMIX_BLOCK];
    float mix_differences[SN_DOWNMIX_BLOCK] = {}, channel_differences[SN_DOWNMIX_BLOCK] = {};
    const uint64_t noise_mask =
        downmix->track ? 0 : find_noise_channels(downmix, frames, frame_count, channel_count);
    for (size_t i = 0; i < frame_count; i++)
        mix[i] = noise_mask & 1 ? 0 : frames[i * channel_count];
    for (uint32_t channel = 1; channel < channel_count; channel++) {
        if (noise_mask >> channel & 1)
            continue;
        for (size_t i = 0; i < frame_count; i++)
            channel_samples[i] = frames[i * channel_count + channel];
        compute_differences(mix, frame_count, mix_differences);
        compute_differences(channel_samples, frame_count, channel_differences);
        update_polarity(&downmix->channels[channel], channel_differences, mix_differences);
        const float sign = downmix->channels[channel].is_inverted ? -1 : 1;
        for (size_t i = 0; i < frame_count; i++)
            mix[i] += sign * channel_samples[i];
    }
    const float scale =
        1 / (float)count_active_channels(downmix, frames, frame_count, channel_count, noise_mask);
    for (size_t i = 0; i < frame_count; i++)
        mono[i] = mix[i] * scale;
}

/* Removes the channels that are not in `channel_mask`. Returns the remaining channel count. */
static uint32_t select_channels(float *frames, size_t frame_count, uint32_t channel_count,
                                uint64_t channel_mask)
{
    uint32_t channels[SN_MAX_CHANNELS], selected_count = 0;
    for (uint32_t channel = 0; channel < channel_count; channel++)
        if (channel_mask >> channel & 1)
            channels[selected_count++] = channel;
    for (size_t i = 0; selected_count < channel_count && i < frame_count; i++)
        for (uint32_t k = 0; k < selected_count; k++)
            frames[i * selected_count + k] = frames[i * channel_count + channels[k]];
    return SN_MAX(selected_count, 1);
}

/* Fades out at the start of each muted range and in at its end, so that there is no click. */
static void mute_ranges(sn_downmix *downmix, float *mono, size_t frame_count)
{
    const uint64_t start = downmix->position, end = start + frame_count;
    for (; downmix->next_muted_range < downmix->track->muted_range_count;
         downmix->next_muted_range++) {
        const sn_sample_range range = downmix->track->muted_ranges[downmix->next_muted_range];
        for (uint64_t i = SN_MAX(range.start, start); i < SN_MIN(range.end, end); i++) {
            const uint64_t distance = SN_MIN(i - range.start, range.end - 1 - i);
            const bool is_fading = range.start > 0 || i > range.end / 2;
            mono[i - start] *=
                is_fading && distance < FADE_FRAMES ? 1 - (float)(distance + 1) / FADE_FRAMES : 0;
        }
        if (range.end > end)
            break;
    }
}

void sn_downmix_frames(sn_downmix *downmix, float *frames, size_t frame_count,
                       uint32_t channel_count)
{
    if (downmix->track)
        channel_count =
            select_channels(frames, frame_count, channel_count, downmix->track->channel_mask);
    for (size_t offset = 0; offset < frame_count; offset += SN_DOWNMIX_BLOCK)
        mix_block(downmix, frames + offset * channel_count,
                  SN_MIN(frame_count - offset, SN_DOWNMIX_BLOCK), channel_count, frames + offset);
    if (downmix->track)
        mute_ranges(downmix, frames, frame_count);
    downmix->position += frame_count;
}
