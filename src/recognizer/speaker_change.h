/* Speaker and channel change detection, by the distance between cepstral means. */
#ifndef SN_RECOGNIZER_SPEAKER_CHANGE_H
#define SN_RECOGNIZER_SPEAKER_CHANGE_H

#include "frontend/projection.h"

/* Zero-initialize before use. */
typedef struct {
    sn_cmn_stats cmn_stats; /* of the high-energy frames */
    double frame_count, sum[SN_MAX_CEPSTRA], sum_of_squares[SN_MAX_CEPSTRA]; /* of all frames */
} sn_speaker_stats;

/* Adds `frame_count` frames of `cepstrum_count` `cepstra` each to `stats`. */
void sn_speaker_stats_accumulate(sn_speaker_stats *stats, const float *cepstra, size_t frame_count,
                                 uint32_t cepstrum_count);
/* Returns true if `first` and `second` are consistent with one speaker and channel, and false if
 * not or if either is empty. */
bool sn_is_same_speaker(const sn_speaker_stats *first, const sn_speaker_stats *second,
                        uint32_t cepstrum_count);

#endif
