#include "frontend/mfcc_tables.h"

#include <kiss_fft.h>
#include <math.h>

static double convert_hz_to_mel(double hz)
{
    return 1127 * log1p(hz / 700);
}

static double convert_mel_to_hz(double mel)
{
    return 700 * expm1(mel / 1127);
}

/* Piecewise-linear VTLP: divides `hz` by `warp_factor` between two cutoffs, and interpolates from
 * there to the fixed band edges. */
static double warp_frequency(const sn_mfcc_config *config, double warp_factor, double hz)
{
    const double low = config->low_hz, high = config->high_hz;
    const double lower_knee = low + 0.01 * (high - low), upper_knee = high - 0.0625 * (high - low);
    const double lower_cutoff = lower_knee * fmax(1, warp_factor),
                 upper_cutoff = upper_knee * fmin(1, warp_factor);
    if (hz < lower_cutoff)
        return low + (hz - low) * (lower_cutoff / warp_factor - low) / (lower_cutoff - low);
    if (hz > upper_cutoff)
        return high - (high - hz) * (high - upper_cutoff / warp_factor) / (high - upper_cutoff);
    return hz / warp_factor;
}

/* Returns filter edge `index` in mel. Filter f rises from edge f to f + 1 and falls to f + 2. */
static double compute_edge_mel(const sn_mfcc_config *config, double warp_factor, uint32_t index)
{
    const double low = convert_hz_to_mel(config->low_hz), high = convert_hz_to_mel(config->high_hz);
    const double mel = low + (high - low) * index / (config->filter_count + 1);
    return warp_factor == 1
               ? mel
               : convert_hz_to_mel(warp_frequency(config, warp_factor, convert_mel_to_hz(mel)));
}

/* A bin's expected power for unit-variance white noise after pre-emphasis and windowing is
 * constant + cosine_coefficient * cos(pi * bin / bin_count). */
typedef struct {
    double constant, cosine_coefficient;
} noise_spectrum;

static noise_spectrum compute_white_noise_spectrum(const sn_mfcc_tables *tables)
{
    const double preemphasis = tables->config.preemphasis;
    double energy = 0, lag_one_correlation = 0;
    for (uint32_t i = 0; i < tables->config.window_length; i++) {
        energy += (double)tables->window_function[i] * tables->window_function[i];
        lag_one_correlation += (double)tables->window_function[i] * tables->window_function[i + 1];
    }
    return (noise_spectrum){.constant = (1 + preemphasis * preemphasis) * energy,
                            .cosine_coefficient = -2 * preemphasis * lag_one_correlation};
}

static bool build_filter_bank(const sn_mfcc_tables *tables, double warp_factor,
                              sn_filter_bank *bank, sn_arena *arena)
{
    const sn_mfcc_config *config = &tables->config;
    const double bin_hz = config->sample_rate / (2.0 * tables->bin_count);
    const noise_spectrum noise = compute_white_noise_spectrum(tables);
    for (uint32_t f = 0; f < config->filter_count; f++) {
        const double left = compute_edge_mel(config, warp_factor, f),
                     center = compute_edge_mel(config, warp_factor, f + 1);
        const double right = compute_edge_mel(config, warp_factor, f + 2);
        const uint32_t end_bin =
            (uint32_t)fmin(fmax(ceil(convert_mel_to_hz(right) / bin_hz), 0), tables->bin_count);
        const uint32_t first_bin =
            (uint32_t)fmin(fmax(ceil(convert_mel_to_hz(left) / bin_hz), 0), end_bin);
        float *weights = SN_NEW(arena, float, end_bin - first_bin + SN_MFCC_PADDING);
        if (!weights)
            return false;
        double gain = 0;
        for (uint32_t bin = first_bin; bin < end_bin; bin++) {
            const double mel = convert_hz_to_mel(bin * bin_hz);
            const double rising = (mel - left) / (center - left);
            const double weight = fmax(0, fmin(rising, (right - mel) / (right - center)));
            weights[bin - first_bin] = (float)weight;
            gain += weight * (noise.constant + noise.cosine_coefficient * tables->twiddle_cos[bin]);
        }
        bank->filters[f] = (sn_mel_filter){
            .first_bin = first_bin, .bin_count = end_bin - first_bin, .weights = weights};
        bank->noise_gain[f] = (float)gain;
    }
    return true;
}

static void fill_window_function(const sn_mfcc_config *config, float *window_function)
{
    for (uint32_t i = 0; i < config->window_length; i++) {
        const double cosine = cos(2 * M_PI * i / (config->window_length - 1));
        window_function[i] =
            (float)(config->flags & SN_MFCC_HAMMING ? 0.54 - 0.46 * cosine
                                                    : pow(0.5 - 0.5 * cosine, 0.85));
    }
}

double sn_compute_cepstrum_scale(const sn_mfcc_config *config, uint32_t index)
{
    const double lifter = config->lifter;
    const double lifter_weight = lifter > 0 ? 1 + lifter / 2 * sin(M_PI * index / lifter) : 1;
    return lifter_weight * sqrt((index == 0 ? 1.0 : 2.0) / config->filter_count);
}

float sn_compute_db_per_c0(const sn_mfcc_config *config)
{
    return (float)(10 / M_LN10 / sqrt(config->filter_count));
}

static void fill_dct_matrix(const sn_mfcc_config *config, float *dct_matrix)
{
    for (uint32_t c = 0; c < config->cepstrum_count; c++) {
        const double scale = sn_compute_cepstrum_scale(config, c);
        for (uint32_t f = 0; f < config->filter_count; f++)
            dct_matrix[f * SN_DCT_ROW_STRIDE + c] =
                (float)(scale * cos(M_PI * c * (f + 0.5) / config->filter_count));
    }
}

static uint32_t count_bins(const sn_mfcc_config *config)
{
    uint32_t bin_count = 2 * SN_MFCC_PADDING; /* each half of the spectrum fills a vector */
    if (!(config->flags & SN_MFCC_POWER_OF_TWO))
        return (uint32_t)kiss_fft_next_fast_size(
            (int)SN_MAX((config->window_length + 1) / 2, bin_count));
    while (2 * bin_count < config->window_length)
        bin_count *= 2;
    return bin_count;
}

bool sn_mfcc_tables_build(sn_mfcc_tables *tables, const sn_mfcc_config *config,
                          const float *warp_factors, uint32_t warp_count, sn_arena *arena)
{
    const uint32_t bin_count = count_bins(config);
    const uint32_t bank_count = SN_MAX(warp_count, 1);
    sn_filter_bank *banks = SN_NEW(arena, sn_filter_bank, bank_count);
    float *window_function = SN_NEW(arena, float, config->window_length + 1);
    float *twiddle_cos = SN_NEW(arena, float, bin_count);
    float *twiddle_sin = SN_NEW(arena, float, bin_count);
    float *dct_matrix = SN_NEW(arena, float, config->filter_count *SN_DCT_ROW_STRIDE);
    if (arena->failed)
        return false;

    fill_window_function(config, window_function);
    fill_dct_matrix(config, dct_matrix);
    for (uint32_t bin = 0; bin < bin_count; bin++) {
        twiddle_cos[bin] = (float)cos(M_PI * bin / bin_count);
        twiddle_sin[bin] = (float)sin(M_PI * bin / bin_count);
    }
    *tables = (sn_mfcc_tables){.config = *config,
                               .bin_count = bin_count,
                               .bank_count = bank_count,
                               .banks = banks,
                               .window_function = window_function,
                               .twiddle_cos = twiddle_cos,
                               .twiddle_sin = twiddle_sin,
                               .dct_matrix = dct_matrix};
    for (uint32_t bank_index = 0; bank_index < bank_count; bank_index++)
        if (!build_filter_bank(tables, warp_count ? warp_factors[bank_index] : 1,
                               &banks[bank_index], arena))
            return false;
    return true;
}
