/* Detection of voiced speech by its periodicity, which is independent of the level. */
#ifndef SN_FRONTEND_VOICING_H
#define SN_FRONTEND_VOICING_H

#include "base/memory.h"

typedef struct {
    float level_db; /* energy below 2 kHz */
    bool is_voiced; /* has a continuous pitch, and is louder than an adjacent frame */
} sn_voicing_frame;

/* Analyzes `samples`, writing `frame_count` frames that are aligned with their MFCC frames. Returns
 * false if allocation fails. */
[[nodiscard]] bool sn_analyze_voicing(const float *samples, size_t sample_count,
                                      uint32_t sample_rate, sn_voicing_frame *frames,
                                      size_t frame_count);

#endif
