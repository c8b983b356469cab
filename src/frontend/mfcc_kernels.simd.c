#include "frontend/mfcc_kernels.h"

#include "base/vector.h"

#include <string.h>

/* Keeps the logarithm finite when the configuration has no noise floor. */
constexpr float MIN_ENERGY = 1e-30f;

static inline sn_vf load_vector(const float *values)
{
    return *(const sn_vf *)values;
}

/* Sums are relative to the first sample, so that a large DC offset causes no loss of precision. */
static sn_window_stats compute_window_stats(const float *samples, uint32_t sample_count)
{
    const float origin = samples[0];
    sn_vf sums[2] = {}, squares[2] = {};
    size_t i = 0;
    for (; i + 2 * SN_LANES <= sample_count; i += 2 * SN_LANES)
        for (size_t half = 0; half < 2; half++) {
            const sn_vf x = load_vector(samples + i + half * SN_LANES) - origin;
            sums[half] += x;
            squares[half] += x * x;
        }
    float sum = sn_vf_sum(sums[0] + sums[1]), square_sum = sn_vf_sum(squares[0] + squares[1]);
    for (; i < sample_count; i++) {
        sum += samples[i] - origin;
        square_sum += (samples[i] - origin) * (samples[i] - origin);
    }
    const float mean = sum / (float)sample_count;
    return (sn_window_stats){.mean = origin + mean,
                             .variance = square_sum / (float)sample_count - mean * mean};
}

static void preemphasize_and_window(const sn_mfcc_tables *tables, const float *restrict samples,
                                    float offset, float *restrict windowed)
{
    const float *restrict window_function = tables->window_function;
    const float preemphasis = tables->config.preemphasis;
    const size_t window_length = tables->config.window_length;
    windowed[0] = (samples[0] - offset) * (1 - preemphasis) * window_function[0];
    for (size_t i = 1; i < window_length; i++)
        windowed[i] =
            (samples[i] - offset - preemphasis * (samples[i - 1] - offset)) * window_function[i];
}

/* Shuffle indices as argument lists, which both GCC and Clang accept. */
#define INDICES_4(first, stride)                                                                   \
    (first), (first) + (stride), (first) + 2 * (stride), (first) + 3 * (stride)
#define INDICES_8(first, stride) INDICES_4(first, stride), INDICES_4((first) + 4 * (stride), stride)
#if SN_VECTOR_BYTES == 64
#define LANE_INDICES(first, stride)                                                                \
    INDICES_8(first, stride), INDICES_8((first) + 8 * (stride), stride)
#elif SN_VECTOR_BYTES == 32
#define LANE_INDICES INDICES_8
#else
#define LANE_INDICES INDICES_4
#endif
#define GATHER_LANES(values, first, stride)                                                        \
    __builtin_shufflevector(load_vector(values), load_vector((values) + SN_LANES),                 \
                            LANE_INDICES(first, stride))

static inline sn_vf compute_quarter_norm(sn_vf re, sn_vf im)
{
    return 0.25f * (re * re + im * im);
}

/* Bins k and bin_count - k are computed from the same two complex values. */
static void compute_power_spectrum(const sn_mfcc_tables *tables, float *packed, float *power)
{
    const size_t bin_count = tables->bin_count;
    packed[2 * bin_count] = packed[0];
    packed[2 * bin_count + 1] = packed[1];
    for (size_t k = 0; 2 * k <= bin_count; k += SN_LANES) {
        const size_t mirror = bin_count - k - (SN_LANES - 1);
        const sn_vf low_re = GATHER_LANES(packed + 2 * k, 0, 2),
                    low_im = GATHER_LANES(packed + 2 * k, 1, 2);
        const sn_vf high_re = GATHER_LANES(packed + 2 * mirror, 2 * SN_LANES - 2, -2);
        const sn_vf high_im = GATHER_LANES(packed + 2 * mirror, 2 * SN_LANES - 1, -2);
        const sn_vf even_re = low_re + high_re, even_im = low_im - high_im;
        const sn_vf odd_re = low_im + high_im, odd_im = high_re - low_re;
        const sn_vf cosine = load_vector(tables->twiddle_cos + k),
                    sine = load_vector(tables->twiddle_sin + k);
        const sn_vf rotated_re = cosine * odd_re + sine * odd_im;
        const sn_vf rotated_im = cosine * odd_im - sine * odd_re;
        const sn_vf high = compute_quarter_norm(even_re - rotated_re, even_im - rotated_im);
        *(sn_vf *)(power + mirror) =
            __builtin_shufflevector(high, high, LANE_INDICES(SN_LANES - 1, -1));
        *(sn_vf *)(power + k) = compute_quarter_norm(even_re + rotated_re, even_im + rotated_im);
    }
}

static float compute_filter_energy(const sn_mel_filter *filter, const float *power)
{
    sn_vf sum = {};
    for (size_t i = 0; i < filter->bin_count; i += SN_LANES)
        sum += load_vector(filter->weights + i) * load_vector(power + filter->first_bin + i);
    return sn_vf_sum(sum);
}

static void compute_cepstra(const sn_mfcc_tables *tables, const sn_filter_bank *bank,
                            const float *power, float noise_variance, float *cepstra)
{
    const size_t filter_count = tables->config.filter_count;
    float energies[SN_MAX_FILTERS] = {};
    for (size_t f = 0; f < filter_count; f++)
        energies[f] = compute_filter_energy(&bank->filters[f], power);
    for (size_t f = 0; f < filter_count; f += SN_LANES)
        *(sn_vf *)(energies + f) =
            sn_vf_log(load_vector(energies + f) + noise_variance * load_vector(bank->noise_gain + f)
                      + MIN_ENERGY);

    float sums[SN_DCT_ROW_STRIDE];
    for (size_t c = 0; c < tables->config.cepstrum_count; c += SN_LANES) {
        sn_vf sum = {};
        for (size_t f = 0; f < filter_count; f++)
            sum += energies[f] * load_vector(tables->dct_matrix + f * SN_DCT_ROW_STRIDE + c);
        *(sn_vf *)(sums + c) = sum;
    }
    memcpy(cepstra, sums, tables->config.cepstrum_count * sizeof *cepstra);
}

const sn_mfcc_kernels SN_SIMD_NAME(sn_mfcc_kernels) = {
    .compute_window_stats = compute_window_stats,
    .preemphasize_and_window = preemphasize_and_window,
    .compute_power_spectrum = compute_power_spectrum,
    .compute_cepstra = compute_cepstra};
