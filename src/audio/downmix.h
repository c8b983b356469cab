/* Downmixing to mono, with polarity inversion of any channel that would cancel the others, and
 * without any channel of stationary noise beside one that has a signal. */
#ifndef SN_AUDIO_DOWNMIX_H
#define SN_AUDIO_DOWNMIX_H

#include <stddef.h>
#include <stdint.h>

enum {
    SN_MAX_CHANNELS = 64,
    SN_DOWNMIX_BLOCK = 128 /* frames per polarity decision */
};

/* The frames [start, end) at the file's rate, counted from the first frame that is read. */
typedef struct {
    uint64_t start, end;
} sn_sample_range;

/* The channels that carry one sound source, and the ranges in which they hold only crosstalk. */
typedef struct sn_track {
    uint64_t channel_mask;               /* bit 0 is the first channel; nonzero */
    const sn_sample_range *muted_ranges; /* ordered and disjoint */
    size_t muted_range_count;
    uint32_t channel; /* the 1-based channel that labels the track, or 0 for a whole sound field */
} sn_track;

/* Exponentially weighted statistics of each channel against the mix of the preceding channels.
 * Zero-initialize before use, except for `track`. */
typedef struct {
    struct sn_polarity {
        float channel_energy, mix_energy, cross_correlation;
        bool is_inverted;
    } channels[SN_MAX_CHANNELS];
    struct sn_channel_dynamics {
        float energy;                 /* of the current interval so far */
        float min_energy, max_energy; /* of the completed intervals */
    } dynamics[SN_MAX_CHANNELS];
    size_t block_count;
    bool is_active[SN_MAX_CHANNELS]; /* the channel has had a nonzero sample */
    const sn_track *track;           /* borrowed; nullptr mixes all channels */
    uint64_t position;               /* frames mixed so far */
    size_t next_muted_range;
} sn_downmix;

/* Replaces the interleaved `frames` in place by `frame_count` mono samples. The result is
 * independent of chunking if every call has a multiple of SN_DOWNMIX_BLOCK frames. */
void sn_downmix_frames(sn_downmix *downmix, float *frames, size_t frame_count,
                       uint32_t channel_count);

#endif
