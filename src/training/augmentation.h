/* Data augmentation: reverberation, additive noise and band limiting. None of them shifts the audio
 * in time, so the alignment of the original remains valid. */
#ifndef SN_TRAINING_AUGMENTATION_H
#define SN_TRAINING_AUGMENTATION_H

#include "base/error.h"
#include "base/random.h"

typedef enum : uint8_t {
    SN_BANDWIDTH_FULL,
    SN_BANDWIDTH_8KHZ,     /* resampled to 8 kHz and back */
    SN_BANDWIDTH_TELEPHONE /* also filtered to 300-3400 Hz and mu-law quantized */
} sn_bandwidth;

/* A zero-initialized configuration changes nothing. Effects are applied in the order below. */
typedef struct {
    float reverb_seconds;           /* RT60, at most 2; 0 for no reverberation */
    float direct_to_reverberant_db; /* energy ratio */
    bool has_noise;
    float snr_db;      /* over the whole recording */
    float noise_slope; /* power is proportional to 1 / f^slope: 0 is white, 1 pink, 2 brown */
    sn_bandwidth bandwidth;
} sn_augmentation_config;

/* Returns a random configuration of typical conditions, with at least one effect enabled. */
sn_augmentation_config sn_sample_augmentation_config(sn_random *random);

/* Applies `config` to `samples` in place. The result is determined by the state of `random`. */
[[nodiscard]] bool sn_augment_audio(float *samples, size_t sample_count, uint32_t sample_rate,
                                    const sn_augmentation_config *config, sn_random *random,
                                    senone_error *error);

#endif
