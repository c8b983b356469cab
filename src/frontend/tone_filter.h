/* Removes steady tones, such as mains hum and its harmonics, with adaptive notch filters.
 *
 * A tone is a spectral peak that keeps its frequency and amplitude over the detection window, which
 * is 0.64 s. Until one is detected, the output equals the input. */
#ifndef SN_FRONTEND_TONE_FILTER_H
#define SN_FRONTEND_TONE_FILTER_H

#include "base/memory.h"

typedef struct sn_tone_filter sn_tone_filter;

/* Returns a filter for sn_tone_filter_close, or nullptr if allocation fails. If `is_live`, it has
 * no delay and removes a tone from the end of the detection window; otherwise it delays the output
 * by that window and removes the tone from its onset. */
[[nodiscard]] sn_tone_filter *sn_tone_filter_open(uint32_t sample_rate, bool is_live);
/* Returns the maximum number of samples that the filter retains. */
size_t sn_tone_filter_get_delay(const sn_tone_filter *filter);
/* Filters the finite `samples` in place and returns the output count, which is less than
 * `sample_count` until the delay has elapsed. Does not allocate. */
size_t sn_tone_filter_feed(sn_tone_filter *filter, float *samples, size_t sample_count);
/* Writes the retained samples to `output` and returns their count. */
size_t sn_tone_filter_flush(sn_tone_filter *filter, float *output);
/* Frees `filter`, which may be nullptr. */
void sn_tone_filter_close(sn_tone_filter *filter);

#endif
