#include "training/neural/filterbank.h"

#include "acoustic/neural/network.h"
#include "frontend/mfcc_tables.h"

enum { BANDS = SN_NETWORK_BANDS, MASK_COUNT = 2, MAX_MASKED_BANDS = 8, MAX_MASKED_FRAMES = 16 };

static constexpr double reverberation_probability = 0.12;
static constexpr double noise_probability = 0.2;

void sn_filterbank_compute_matrix(const sn_mfcc_config *config, double warp_factor,
                                  float matrix[SN_MAX_CEPSTRA][SN_FEATURE_STRIDE])
{
    const double low_mel = log1p(config->low_hz / 700.0);
    const double mel_step = (log1p(config->high_hz / 700.0) - low_mel) / (BANDS + 1);
    memset(matrix, 0, SN_MAX_CEPSTRA * sizeof *matrix);
    double positions[BANDS];
    for (int band = 0; band < BANDS; band++) {
        const double source_mel = log1p(expm1(low_mel + (band + 1) * mel_step) / warp_factor);
        positions[band] = SN_CLAMP((source_mel - low_mel) / mel_step - 1, 0, BANDS - 1);
    }
    for (uint32_t c = 0; c < config->cepstrum_count; c++) {
        const double scale = (c == 0 ? 1.0 : 2.0) / BANDS / sn_compute_cepstrum_scale(config, c);
        for (int band = 0; band < BANDS; band++)
            matrix[c][band] = (float)(scale * cos(M_PI * c * (positions[band] + 0.5) / BANDS));
    }
}

void sn_filterbank_init_config(sn_feature_config *config, uint32_t sample_rate)
{
    *config = (sn_feature_config){.mfcc = sn_mfcc_get_default_config(sample_rate),
                                  .projection = {.cepstrum_count = SN_MAX_CEPSTRA, .dim = BANDS}};
    config->mfcc.filter_count = BANDS;
    config->mfcc.cepstrum_count = SN_MAX_CEPSTRA;
    float (*central_frame)[SN_FEATURE_STRIDE] =
        config->projection.weight + SN_SPLICE_CONTEXT * SN_MAX_CEPSTRA;
    sn_filterbank_compute_matrix(&config->mfcc, 1, central_frame);
    for (int c = 0; c < SN_MAX_CEPSTRA; c++)
        for (int band = 0; band < BANDS; band++)
            central_frame[c][band] *= SN_BAND_SCALE;
}

static float sample_between(sn_random *random, double low, double high)
{
    return (float)(low + (high - low) * sn_random_uniform(random));
}

/* Writes `level` plus a smooth curve whose cosine components are within `amplitude`. */
static void sample_spectrum(sn_random *random, float level, double amplitude, float spectrum[BANDS])
{
    for (int band = 0; band < BANDS; band++)
        spectrum[band] = level;
    for (int order = 1; order <= 4; order++) {
        const float weight = sample_between(random, -amplitude, amplitude) / sqrtf((float)order);
        for (int band = 0; band < BANDS; band++)
            spectrum[band] += weight * cosf((float)(M_PI * order * (band + 0.5) / BANDS));
    }
}

/* Adds a decaying tail and noise to the energies. Subtracts from `offsets` the change in the mean
 * of the loud frames, as mean normalization would. */
static void add_acoustic_conditions(float (*frames)[SN_FEATURE_STRIDE], size_t frame_count,
                                    sn_random *random, float offsets[BANDS])
{
    const bool is_reverberant = sn_random_uniform(random) < reverberation_probability;
    const bool is_noisy = sn_random_uniform(random) < noise_probability;
    if (!is_reverberant && !is_noisy)
        return;
    const float decay = expf(-0.138f / sample_between(random, 0.2, 0.7)); /* 60 dB in that time */
    const float tail_gain = is_reverberant ? (1 - decay) * expf(sample_between(random, -3, 0)) : 0;
    float noise[BANDS], tail[BANDS] = {}, change[BANDS] = {}, loud_count = 1;
    sample_spectrum(random, sample_between(random, -5, -0.5), 1, noise);
    for (size_t t = 0; t < frame_count; t++) {
        float level = 0;
        for (int band = 0; band < BANDS; band++)
            level += frames[t][band] / BANDS;
        const float is_loud = level > -2 ? 1.0f : 0.0f;
        loud_count += is_loud;
        for (int band = 0; band < BANDS; band++) {
            const float energy = expf(fminf(frames[t][band], 40));
            const float added =
                is_noisy ? expf(noise[band] + sample_between(random, -0.7, 0.7)) : 0;
            const float distorted = logf(energy + tail[band] + added + 1e-20f);
            tail[band] = decay * tail[band] + tail_gain * energy;
            change[band] += is_loud * (distorted - frames[t][band]);
            frames[t][band] = distorted;
        }
    }
    for (int band = 0; band < BANDS; band++)
        offsets[band] -= change[band] / loud_count;
}

void sn_filterbank_augment(float (*frames)[SN_FEATURE_STRIDE], size_t frame_count,
                           sn_random *random)
{
    assert(frame_count > MAX_MASKED_FRAMES);
    float offsets[BANDS];
    sample_spectrum(random, sample_between(random, -0.8, 0.8), 0.4, offsets);
    add_acoustic_conditions(frames, frame_count, random, offsets);
    for (size_t t = 0; t < frame_count; t++)
        for (int band = 0; band < BANDS; band++)
            frames[t][band] += offsets[band];
    for (int mask = 0; mask < MASK_COUNT; mask++) {
        const uint32_t width = sn_random_below(random, MAX_MASKED_BANDS + 1);
        const uint32_t first_band = sn_random_below(random, BANDS - width + 1);
        for (size_t t = 0; t < frame_count; t++)
            memset(frames[t] + first_band, 0, width * sizeof(float));
        const uint32_t length = sn_random_below(random, MAX_MASKED_FRAMES + 1);
        memset(frames + sn_random_below(random, (uint32_t)frame_count - length), 0,
               length * sizeof *frames);
    }
}
