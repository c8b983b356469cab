#include "frontend/mfcc.h"

#include "frontend/mfcc_kernels.h"
#include "text/span.h"

#include <kiss_fft.h>
#include <string.h>

/* Sample variances within one window. */
constexpr float MIN_SIGNAL_VARIANCE = 1e-15f;  /* below one quantization step of 24-bit audio */
constexpr float DEFAULT_PEAK_VARIANCE = 0.02f; /* typical of speech; used until there is a signal */
constexpr float MAX_SIGNAL_VARIANCE = 1e24f;   /* above this the power spectrum could overflow */
constexpr float PEAK_DECAY = 0.99885f;         /* per frame: 0.5 dB per second */

constexpr float MIN_WARP_FACTOR = 0.7f;
constexpr float MAX_WARP_FACTOR = 1.4f;

struct sn_mfcc {
    sn_arena arena;
    sn_mfcc_tables tables;
    const sn_mfcc_kernels *kernels;
    kiss_fft_cfg fft;
    uint32_t frame_shift;
    float peak_variance; /* 0 until there is a signal */
    float *buffered;     /* samples from the next window's start; its capacity is two windows */
    size_t buffered_count;
    float *windowed, *packed, *power;
};

static bool is_in_range(float value, float low, float high)
{
    return value >= low && value <= high;
}

static bool validate_warp_factors(const float *warp_factors, uint32_t warp_count,
                                  senone_error *error)
{
    if (warp_count > SN_MAX_WARPS)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "warp_count is %u; expected at most %d",
                       warp_count, SN_MAX_WARPS);
    char value_text[SN_NUMBER_SIZE];
    for (uint32_t i = 0; i < warp_count; i++)
        if (!is_in_range(warp_factors[i], MIN_WARP_FACTOR, MAX_WARP_FACTOR))
            return sn_fail(error, SENONE_ERROR_ARGUMENT,
                           "warp_factors[%u] is %s; expected 0.7 to 1.4", i,
                           sn_format_number(value_text, warp_factors[i], 3));
    return true;
}

static bool allocate_buffers(sn_mfcc *mfcc)
{
    const uint32_t bin_count = mfcc->tables.bin_count;
    mfcc->buffered = SN_NEW(&mfcc->arena, float, 2 * mfcc->tables.config.window_length);
    mfcc->windowed = SN_NEW(&mfcc->arena, float, 2 * bin_count);
    mfcc->packed = SN_NEW(&mfcc->arena, float, 2 * (bin_count + 1));
    mfcc->power = SN_NEW(&mfcc->arena, float, bin_count + SN_MFCC_PADDING);
    mfcc->fft = kiss_fft_alloc((int)bin_count, 0, nullptr, nullptr);
    return mfcc->fft && !mfcc->arena.failed;
}

sn_mfcc *sn_mfcc_open(const sn_mfcc_config *config, const float *warp_factors, uint32_t warp_count,
                      senone_error *error)
{
    if (!sn_mfcc_config_validate(config, error)
        || !validate_warp_factors(warp_factors, warp_count, error))
        return nullptr;
    sn_mfcc *mfcc = calloc(1, sizeof *mfcc);
    if (!mfcc
        || !sn_mfcc_tables_build(&mfcc->tables, config, warp_factors, warp_count, &mfcc->arena)
        || !allocate_buffers(mfcc)) {
        sn_mfcc_close(mfcc);
        (void)sn_fail_memory(error);
        return nullptr;
    }
    mfcc->kernels = SN_SIMD_SELECT(sn_mfcc_kernels, sn_simd_get_best_level());
    mfcc->frame_shift = config->sample_rate / SN_FRAMES_PER_SECOND;
    return mfcc;
}

const sn_mfcc_config *sn_mfcc_get_config(const sn_mfcc *mfcc)
{
    return &mfcc->tables.config;
}

size_t sn_mfcc_get_frame_size(const sn_mfcc *mfcc)
{
    return (size_t)mfcc->tables.bank_count * mfcc->tables.config.cepstrum_count;
}

size_t sn_mfcc_count_samples(const sn_mfcc_config *config, size_t frame_count)
{
    assert(frame_count > 0);
    return (frame_count - 1) * (config->sample_rate / SN_FRAMES_PER_SECOND) + config->window_length;
}

size_t sn_mfcc_count_frames(const sn_mfcc *mfcc, size_t sample_count)
{
    const size_t total_count = mfcc->buffered_count + sample_count,
                 window_length = mfcc->tables.config.window_length;
    return total_count < window_length ? 0 : (total_count - window_length) / mfcc->frame_shift + 1;
}

static bool is_signal(float variance)
{
    return is_in_range(variance, MIN_SIGNAL_VARIANCE, MAX_SIGNAL_VARIANCE);
}

bool sn_mfcc_preview(sn_mfcc *mfcc, const float *samples, size_t sample_count)
{
    const uint32_t window_length = mfcc->tables.config.window_length;
    for (size_t start = 0; start + window_length <= sample_count; start += window_length) {
        const float variance =
            mfcc->kernels->compute_window_stats(samples + start, window_length).variance;
        if (is_signal(variance))
            mfcc->peak_variance = SN_MAX(mfcc->peak_variance, variance);
    }
    return mfcc->peak_variance > 0;
}

/* Returns the variance of the noise to add to a window. Digital silence does not decay the peak. */
static float update_noise_floor(sn_mfcc *mfcc, float variance)
{
    const sn_mfcc_config *config = &mfcc->tables.config;
    const float variance_ratio = config->noise_floor * config->noise_floor;
    if (config->flags & SN_MFCC_FIXED_FLOOR)
        return variance_ratio;
    if (is_signal(variance))
        mfcc->peak_variance = SN_MAX(mfcc->peak_variance * PEAK_DECAY, variance);
    return variance_ratio * (mfcc->peak_variance > 0 ? mfcc->peak_variance : DEFAULT_PEAK_VARIANCE);
}

static void analyze_window(sn_mfcc *mfcc, const float *samples, float *cepstra)
{
    const sn_mfcc_tables *tables = &mfcc->tables;
    const sn_mfcc_kernels *kernels = mfcc->kernels;
    const sn_window_stats stats =
        kernels->compute_window_stats(samples, tables->config.window_length);
    if (is_signal(stats.variance) && is_in_range(stats.mean * stats.mean, 0, MAX_SIGNAL_VARIANCE)) {
        const float offset = tables->config.flags & SN_MFCC_KEEP_DC ? 0 : stats.mean;
        kernels->preemphasize_and_window(tables, samples, offset, mfcc->windowed);
        /* kiss_fftr is not used because its complex-to-real post-processing is scalar. */
        kiss_fft(mfcc->fft, (const kiss_fft_cpx *)mfcc->windowed, (kiss_fft_cpx *)mfcc->packed);
        kernels->compute_power_spectrum(tables, mfcc->packed, mfcc->power);
    } else {
        memset(mfcc->power, 0, (tables->bin_count + 1) * sizeof *mfcc->power);
    }
    const float noise_variance = update_noise_floor(mfcc, stats.variance);
    for (uint32_t bank_index = 0; bank_index < tables->bank_count; bank_index++)
        kernels->compute_cepstra(tables, &tables->banks[bank_index], mfcc->power, noise_variance,
                                 cepstra + bank_index * tables->config.cepstrum_count);
}

size_t sn_mfcc_feed(sn_mfcc *mfcc, const float *samples, size_t sample_count, float *cepstra)
{
    if (sample_count == 0)
        return 0;
    /* A window that starts in `buffered` needs the new samples appended; later ones read in place.
     */
    const size_t buffered_count = mfcc->buffered_count,
                 frame_count = sn_mfcc_count_frames(mfcc, sample_count);
    memcpy(mfcc->buffered + buffered_count, samples,
           SN_MIN(sample_count, mfcc->tables.config.window_length) * sizeof *samples);
    size_t start = 0;
    for (size_t frame = 0; frame < frame_count; frame++, start += mfcc->frame_shift)
        analyze_window(mfcc,
                       start < buffered_count ? mfcc->buffered + start
                                              : samples + (start - buffered_count),
                       cepstra + frame * sn_mfcc_get_frame_size(mfcc));
    mfcc->buffered_count = buffered_count + sample_count - start;
    memmove(mfcc->buffered,
            start < buffered_count ? mfcc->buffered + start : samples + (start - buffered_count),
            mfcc->buffered_count * sizeof *samples);
    return frame_count;
}

void sn_mfcc_extract_utterance(sn_mfcc *mfcc, const float *samples, size_t frame_count,
                               float *cepstra)
{
    const size_t sample_count = sn_mfcc_count_samples(&mfcc->tables.config, frame_count);
    sn_mfcc_reset(mfcc);
    sn_mfcc_preview(mfcc, samples, sample_count);
    sn_mfcc_feed(mfcc, samples, sample_count, cepstra);
}

float sn_mfcc_get_peak_variance(const sn_mfcc *mfcc)
{
    return mfcc->peak_variance;
}

void sn_mfcc_reset(sn_mfcc *mfcc)
{
    mfcc->buffered_count = 0;
    mfcc->peak_variance = 0;
}

void sn_mfcc_close(sn_mfcc *mfcc)
{
    if (!mfcc)
        return;
    kiss_fft_free(mfcc->fft);
    sn_arena_free(&mfcc->arena);
    free(mfcc);
}
