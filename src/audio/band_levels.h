/* A coarse spectrogram of each channel of a recording, for comparing the channels. */
#ifndef SN_AUDIO_BAND_LEVELS_H
#define SN_AUDIO_BAND_LEVELS_H

#include "base/memory.h"

enum { SN_LEVEL_BAND_COUNT = 16, SN_LEVEL_FRAMES_PER_SECOND = 50 };

/* All levels are in dB on one scale, on which digital silence is 0. */
typedef struct {
    uint8_t bands[SN_LEVEL_BAND_COUNT]; /* excess over each band's noise threshold, or 0 */
    uint8_t total_level;                /* including the noise */
    uint8_t signal_level;               /* of the excess; 0 unless the frame is active */
} sn_level_frame;

typedef struct {
    SN_ARRAY(sn_level_frame) frames;
    size_t active_frame_count; /* frames that stationary noise or hum does not explain */
    int noise_level, peak_level;
} sn_band_levels;

typedef struct sn_level_analyzer sn_level_analyzer;

/* Returns an analyzer that fills `levels`, a zeroed array of `channel_count` elements, or nullptr
 * on allocation failure. Release each element's `frames` with SN_FREE_ARRAYS. */
[[nodiscard]] sn_level_analyzer *
sn_level_analyzer_open(sn_band_levels *levels, uint32_t channel_count, uint32_t sample_rate);
/* Returns the number of audio frames from one level frame to the next. */
size_t sn_level_analyzer_get_shift(const sn_level_analyzer *analyzer);
/* Consumes `frame_count` interleaved audio `frames`. Returns false on allocation failure. */
[[nodiscard]] bool sn_level_analyzer_feed(sn_level_analyzer *analyzer, const float *frames,
                                          size_t frame_count);
/* Estimates the noise of each channel and completes the levels. Call once, after the last frame. */
void sn_level_analyzer_finish(sn_level_analyzer *analyzer);
/* Frees `analyzer`, which may be nullptr, but not the levels. */
void sn_level_analyzer_close(sn_level_analyzer *analyzer);

#endif
