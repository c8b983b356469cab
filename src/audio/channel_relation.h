/* Decides whether two channels carry one sound field or different sources, and finds crosstalk.
 *
 * Two cues are used. The changes of the band levels over time are correlated where both channels
 * carry the same sound, whatever the gain, polarity or room. The level difference between the
 * channels is nearly constant for one sound field, and alternates for a talker on each channel. */
#ifndef SN_AUDIO_CHANNEL_RELATION_H
#define SN_AUDIO_CHANNEL_RELATION_H

#include "audio/band_levels.h"

/* How the sound of one channel leaks into another. */
typedef struct {
    size_t delay;  /* in level frames */
    int threshold; /* sound up to this many dB above the source channel's level may be crosstalk */
} sn_crosstalk_path;

typedef struct {
    bool is_same_source;
    bool is_echo; /* one channel is delayed so much that a downmix would repeat the sound */
    sn_crosstalk_path crosstalk; /* from the second channel into the first */
} sn_channel_relation;

/* Compares `first` and `second`, which have equal frame counts. */
sn_channel_relation sn_compare_channels(const sn_band_levels *first, const sn_band_levels *second);
/* Sets `is_crosstalk[t]` for each frame t in which `target` has only sound that reached it from
 * `source` by `path`. Leaves the other elements unchanged. */
void sn_mark_crosstalk(const sn_band_levels *target, const sn_band_levels *source,
                       sn_crosstalk_path path, bool *is_crosstalk);

#endif
