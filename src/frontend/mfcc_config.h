/* Parameters of MFCC feature extraction. */
#ifndef SN_FRONTEND_MFCC_CONFIG_H
#define SN_FRONTEND_MFCC_CONFIG_H

#include "base/error.h"

#include <stddef.h>

enum { SN_FRAMES_PER_SECOND = 100, SN_MAX_FILTERS = 64, SN_MAX_CEPSTRA = 24, SN_MAX_WARPS = 8 };

/* Bits of sn_mfcc_config.flags. The first three together reproduce HTK's analysis. */
enum {
    SN_MFCC_HAMMING = 1,      /* Hamming window instead of a Hann window raised to the power 0.85 */
    SN_MFCC_KEEP_DC = 2,      /* do not subtract each window's mean */
    SN_MFCC_POWER_OF_TWO = 4, /* pad the FFT to a power of two, not to the next fast length */
    SN_MFCC_FIXED_FLOOR = 8   /* noise_floor is relative to full scale, not to the signal level */
};

/* Stored in models. */
typedef struct {
    uint32_t sample_rate;   /* in Hz; a multiple of SN_FRAMES_PER_SECOND */
    uint32_t window_length; /* in samples */
    uint32_t filter_count;
    uint32_t cepstrum_count; /* including c0, which is first */
    uint32_t flags;
    float low_hz, high_hz;
    float preemphasis, lifter;
    /* The energy of white noise is added to each filter, with an amplitude of this fraction of the
     * recent peak amplitude. A change of gain therefore affects only c0. */
    float noise_floor;
} sn_mfcc_config;

static_assert(sizeof(sn_mfcc_config) == 40);
static_assert(offsetof(sn_mfcc_config, sample_rate) == 0);
static_assert(offsetof(sn_mfcc_config, window_length) == 4);
static_assert(offsetof(sn_mfcc_config, filter_count) == 8);
static_assert(offsetof(sn_mfcc_config, cepstrum_count) == 12);
static_assert(offsetof(sn_mfcc_config, flags) == 16);
static_assert(offsetof(sn_mfcc_config, low_hz) == 20);
static_assert(offsetof(sn_mfcc_config, high_hz) == 24);
static_assert(offsetof(sn_mfcc_config, preemphasis) == 28);
static_assert(offsetof(sn_mfcc_config, lifter) == 32);
static_assert(offsetof(sn_mfcc_config, noise_floor) == 36);

/* Returns the default parameters for `sample_rate`: 25 ms windows, 23 filters and 13 cepstra. */
sn_mfcc_config sn_mfcc_get_default_config(uint32_t sample_rate);
/* Returns false, with `error` naming the parameter, if one is out of range. */
[[nodiscard]] bool sn_mfcc_config_validate(const sn_mfcc_config *config, senone_error *error);
/* Like sn_mfcc_config_validate, without the message. */
bool sn_mfcc_config_is_valid(const sn_mfcc_config *config);

#endif
