/* Removes outlier samples and steady tones from audio before feature extraction.
 *
 * Other audio is unchanged, and the output is independent of the chunk sizes. */
#ifndef SN_FRONTEND_PREFILTER_H
#define SN_FRONTEND_PREFILTER_H

#include "base/error.h"

#include <stddef.h>

typedef struct sn_prefilter sn_prefilter;

/* Returns a filter for sn_prefilter_close, or nullptr on failure. If `is_live`, the delay is 20 ms;
 * see sn_tone_filter_open. */
[[nodiscard]] sn_prefilter *sn_prefilter_open(uint32_t sample_rate, bool is_live,
                                              senone_error *error);
/* Returns the maximum number of samples that the filter retains. */
size_t sn_prefilter_get_delay(const sn_prefilter *filter);
/* Filters `samples` in place and returns the output count, which is less than `sample_count` until
 * the delay has elapsed. Does not allocate. */
size_t sn_prefilter_feed(sn_prefilter *filter, float *samples, size_t sample_count);
/* Writes the retained samples to `output` and returns their count. Feeding may then continue. */
size_t sn_prefilter_flush(sn_prefilter *filter, float *output);
/* Frees `filter`, which may be nullptr. */
void sn_prefilter_close(sn_prefilter *filter);

#endif
