#include "training/augmentation.h"

#include "audio/resampler.h"
#include "base/memory.h"
#include "text/text.h"

#include <kiss_fftr.h>
#include <string.h>

enum { NARROWBAND_RATE = 8000, SHELF_COUNT = 5 };

static float sample_uniform(sn_random *random, double low, double high)
{
    return (float)(low + (high - low) * sn_random_uniform(random));
}

sn_augmentation_config sn_sample_augmentation_config(sn_random *random)
{
    sn_augmentation_config config = {};
    while (config.reverb_seconds == 0 && !config.has_noise
           && config.bandwidth == SN_BANDWIDTH_FULL) {
        if (sn_random_uniform(random) < 0.25) {
            config.reverb_seconds = sample_uniform(random, 0.15, 0.7);
            config.direct_to_reverberant_db = sample_uniform(random, 0, 12);
        }
        if (sn_random_uniform(random) < 0.5) {
            config.has_noise = true;
            config.snr_db = sample_uniform(random, 8, 25);
            config.noise_slope = sample_uniform(random, 0.3, 1.7);
        }
        if (sn_random_uniform(random) < 0.45)
            config.bandwidth =
                sn_random_uniform(random) < 0.65 ? SN_BANDWIDTH_8KHZ : SN_BANDWIDTH_TELEPHONE;
    }
    return config;
}

static double compute_energy(const float *samples, size_t sample_count)
{
    double sum = 0;
    for (size_t i = 0; i < sample_count; i++)
        sum += (double)samples[i] * samples[i];
    return sum;
}

/* Returns the gain that scales the energy of `samples` to `energy`. */
static float compute_gain(const float *samples, size_t sample_count, double energy)
{
    const double current_energy = compute_energy(samples, sample_count);
    return current_energy > 0 ? (float)sqrt(energy / current_energy) : 0;
}

/* The distribution is uniform; subsequent filtering makes it approximately Gaussian. */
static float sample_white_noise(sn_random *random)
{
    return (float)(int32_t)(sn_random_next(random) >> 32) * 0x1p-31f;
}

/* Synthesizes a room impulse response: the direct path, a pre-delay, then exponentially decaying
 * noise with increasing high-frequency damping. */
static void generate_rir(float *response, size_t tap_count, uint32_t sample_rate,
                         const sn_augmentation_config *config, sn_random *random)
{
    const size_t predelay = 1 + (size_t)(sample_uniform(random, 0.002, 0.01) * (float)sample_rate);
    const double decay = pow(1e-3, 1 / ((double)config->reverb_seconds * sample_rate));
    double level = 1, filtered = 0;
    for (size_t i = predelay; i < tap_count; i++) {
        filtered +=
            (1 - 0.8 * (double)i / (double)tap_count) * (sample_white_noise(random) - filtered);
        level *= decay;
        response[i] = (float)(level * filtered);
    }
    const float gain =
        compute_gain(response, tap_count, pow(10, -config->direct_to_reverberant_db / 10));
    for (size_t i = predelay; i < tap_count; i++)
        response[i] *= gain;
    response[0] = 1;
}

typedef struct {
    size_t fft_size;
    kiss_fftr_cfg forward, inverse;
    float *block;
    kiss_fft_cpx *spectrum, *response;
} convolver;

/* In-place overlap-save. Blocks are processed last to first, so that no input is overwritten before
 * it is read. */
static void convolve(const convolver *fft, size_t tap_count, float *samples, size_t sample_count)
{
    for (size_t end = sample_count; end > 0;) {
        const size_t output_count = SN_MIN(end, fft->fft_size - tap_count),
                     input_count = SN_MIN(end, fft->fft_size);
        memset(fft->block, 0, (fft->fft_size - input_count) * sizeof *samples);
        memcpy(fft->block + fft->fft_size - input_count, samples + end - input_count,
               input_count * sizeof *samples);
        kiss_fftr(fft->forward, fft->block, fft->spectrum);
        for (size_t k = 0; k <= fft->fft_size / 2; k++) {
            const kiss_fft_cpx a = fft->spectrum[k], b = fft->response[k];
            fft->spectrum[k] = (kiss_fft_cpx){a.r * b.r - a.i * b.i, a.r * b.i + a.i * b.r};
        }
        kiss_fftri(fft->inverse, fft->spectrum, fft->block);
        end -= output_count;
        memcpy(samples + end, fft->block + fft->fft_size - output_count,
               output_count * sizeof *samples);
    }
}

static bool reverberate(float *samples, size_t sample_count, uint32_t sample_rate,
                        const sn_augmentation_config *config, sn_random *random,
                        senone_error *error)
{
    /* The response is truncated at a decay of 45 dB. */
    const size_t tap_count = 1 + (size_t)(0.75 * config->reverb_seconds * sample_rate);
    convolver fft = {.fft_size = 512};
    while (fft.fft_size < 2 * tap_count)
        fft.fft_size *= 2;
    SN_AUTO_ARENA sn_arena arena = {};
    fft.forward = kiss_fftr_alloc((int)fft.fft_size, 0, nullptr, nullptr);
    fft.inverse = kiss_fftr_alloc((int)fft.fft_size, 1, nullptr, nullptr);
    fft.block = SN_NEW(&arena, float, fft.fft_size);
    fft.spectrum = SN_NEW(&arena, kiss_fft_cpx, fft.fft_size / 2 + 1);
    fft.response = SN_NEW(&arena, kiss_fft_cpx, fft.fft_size / 2 + 1);
    const bool ok = fft.forward && fft.inverse && !arena.failed;
    if (ok) {
        const double energy = compute_energy(samples, sample_count);
        generate_rir(fft.block, tap_count, sample_rate, config, random);
        kiss_fftr(fft.forward, fft.block, fft.response);
        convolve(&fft, tap_count, samples, sample_count);
        const float gain = compute_gain(samples, sample_count, energy);
        for (size_t i = 0; i < sample_count; i++)
            samples[i] *= gain;
    }
    kiss_fftr_free(fft.forward);
    kiss_fftr_free(fft.inverse);
    return ok || sn_fail_memory(error);
}

/* Filters white noise with a cascade of shelving filters from 20 Hz up. Each falls by 6 dB per
 * octave over the fraction of its band that gives an average spectral exponent of `slope`. */
static void generate_noise(float *noise, size_t sample_count, uint32_t sample_rate, double slope,
                           sn_random *random)
{
    const double step = pow(sample_rate / 20.0, 1.0 / SHELF_COUNT);
    float pole[SHELF_COUNT], zero[SHELF_COUNT], state[SHELF_COUNT] = {};
    for (int s = 0; s < SHELF_COUNT; s++) {
        pole[s] = (float)exp(-2 * M_PI * 20 * pow(step, s) / sample_rate);
        zero[s] = (float)exp(-2 * M_PI * 20 * pow(step, s + slope / 2) / sample_rate);
    }
    for (size_t i = 0; i < sample_count; i++) {
        float value = sample_white_noise(random);
        for (int s = 0; s < SHELF_COUNT; s++) {
            const float previous_state = state[s];
            state[s] = value + pole[s] * previous_state;
            value += (pole[s] - zero[s]) * previous_state;
        }
        noise[i] = value;
    }
}

static bool add_noise(float *samples, size_t sample_count, uint32_t sample_rate,
                      const sn_augmentation_config *config, sn_random *random, senone_error *error)
{
    float *noise = malloc(sample_count * sizeof *noise);
    if (!noise)
        return sn_fail_memory(error);
    generate_noise(noise, sample_count, sample_rate, config->noise_slope, random);
    const float gain = compute_gain(
        noise, sample_count, compute_energy(samples, sample_count) * pow(10, -config->snr_db / 10));
    for (size_t i = 0; i < sample_count; i++)
        samples[i] += gain * noise[i];
    free(noise);
    return true;
}

/* Applies a second-order Butterworth filter to `samples`, which are at NARROWBAND_RATE. */
static void filter_band_edge(float *samples, size_t sample_count, double cutoff_hz,
                             bool is_high_pass)
{
    const double k = tan(M_PI * cutoff_hz / NARROWBAND_RATE), scale = 1 / (1 + M_SQRT2 * k + k * k);
    const double b0 = is_high_pass ? scale : k * k * scale, b1 = (is_high_pass ? -2 : 2) * b0;
    const double a1 = 2 * (k * k - 1) * scale, a2 = (1 - M_SQRT2 * k + k * k) * scale;
    double state1 = 0, state2 = 0;
    for (size_t i = 0; i < sample_count; i++) {
        const double x = samples[i] + 1e-20, y = b0 * x + state1; /* no denormals in silence */
        state1 = b1 * x + state2 - a1 * y;
        state2 = b0 * x - a2 * y;
        samples[i] = (float)y;
    }
}

/* Mu-law is a floating-point format with a bias and a four-bit mantissa. */
static float quantize_mu_law(float sample)
{
    const float bias = 33.0f / 8192;
    float biased = fabsf(sample) + bias;
    uint32_t bits;
    memcpy(&bits, &biased, sizeof bits);
    bits = (bits & 0xfff80000u) | 0x00040000u;
    memcpy(&biased, &bits, sizeof bits);
    return copysignf(biased - bias, sample);
}

/* Writes exactly `output_count` samples, zero-padded if the resampler produces fewer. */
static bool resample(const float *input, size_t sample_count, uint32_t from_rate, float *output,
                     size_t output_count, uint32_t to_rate, senone_error *error)
{
    sn_resampler *resampler = sn_resampler_open(from_rate, to_rate, error);
    if (!resampler)
        return false;
    size_t written_count =
        sn_resampler_feed(resampler, &input, &sample_count, output, output_count);
    for (size_t drained_count = 1; drained_count > 0 && written_count < output_count;
         written_count += drained_count)
        drained_count =
            sn_resampler_drain(resampler, output + written_count, output_count - written_count);
    memset(output + written_count, 0, (output_count - written_count) * sizeof *output);
    sn_resampler_close(resampler);
    return true;
}

static bool limit_bandwidth(float *samples, size_t sample_count, uint32_t sample_rate,
                            sn_bandwidth bandwidth, senone_error *error)
{
    const size_t narrowband_count = sample_count * NARROWBAND_RATE / sample_rate + 1;
    float *narrowband = malloc(narrowband_count * sizeof *narrowband);
    if (!narrowband)
        return sn_fail_memory(error);
    bool ok = resample(samples, sample_count, sample_rate, narrowband, narrowband_count,
                       NARROWBAND_RATE, error);
    if (ok && bandwidth == SN_BANDWIDTH_TELEPHONE) {
        filter_band_edge(narrowband, narrowband_count, 300, true);
        filter_band_edge(narrowband, narrowband_count, 3400, false);
        for (size_t i = 0; i < narrowband_count; i++)
            narrowband[i] = quantize_mu_law(narrowband[i]);
    }
    ok = ok
         && resample(narrowband, narrowband_count, NARROWBAND_RATE, samples, sample_count,
                     sample_rate, error);
    free(narrowband);
    return ok;
}

bool sn_augment_audio(float *samples, size_t sample_count, uint32_t sample_rate,
                      const sn_augmentation_config *config, sn_random *random, senone_error *error)
{
    const float reverb_seconds = config->reverb_seconds;
    char value_text[SN_NUMBER_SIZE];
    if (!(reverb_seconds >= 0 && reverb_seconds <= 2))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "reverb_seconds is %s; expected 0 to 2",
                       sn_format_number(value_text, reverb_seconds, 3));
    if (sample_rate < SN_MIN_SAMPLE_RATE || sample_rate > SN_MAX_SAMPLE_RATE)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "sample_rate is %u; expected %d to %d",
                       sample_rate, (int)SN_MIN_SAMPLE_RATE, (int)SN_MAX_SAMPLE_RATE);
    return sample_count == 0
           || ((reverb_seconds == 0
                || reverberate(samples, sample_count, sample_rate, config, random, error))
               && (!config->has_noise
                   || add_noise(samples, sample_count, sample_rate, config, random, error))
               && (config->bandwidth == SN_BANDWIDTH_FULL
                   || limit_bandwidth(samples, sample_count, sample_rate, config->bandwidth,
                                      error)));
}
