/* Streaming sample-rate conversion, for chunks of any size. */
#ifndef SN_AUDIO_RESAMPLER_H
#define SN_AUDIO_RESAMPLER_H

#include "base/error.h"

enum { SN_MIN_SAMPLE_RATE = 1000, SN_MAX_SAMPLE_RATE = 768000 };

typedef struct sn_resampler sn_resampler;

/* Returns a resampler for sn_resampler_close, or nullptr on failure. Equal rates copy the samples.
 * The output is time-aligned with the input. */
[[nodiscard]] sn_resampler *sn_resampler_open(uint32_t input_rate, uint32_t output_rate,
                                              senone_error *error);
/* Consumes samples, advancing `*input` and reducing `*input_count`, and writes up to `capacity` to
 * `output`. Returns the number written, 0 only if more input is needed. Invalid samples are treated
 * as 0, and isolated samples far above full scale are limited. Does not allocate. */
size_t sn_resampler_feed(sn_resampler *resampler, const float **input, size_t *input_count,
                         float *output, size_t capacity);
/* After the last input, writes up to `capacity` buffered samples. Returns their count; 0 when done.
 */
size_t sn_resampler_drain(sn_resampler *resampler, float *output, size_t capacity);
/* Clears the state for a new recording. Returns false if allocation fails. */
[[nodiscard]] bool sn_resampler_reset(sn_resampler *resampler, senone_error *error);
/* Frees `resampler`, which may be nullptr. */
void sn_resampler_close(sn_resampler *resampler);

/* Zeroes samples that are NaN or exceed 1e10 in magnitude, and returns their count. */
size_t sn_zero_invalid_samples(float *samples, size_t sample_count);

#endif
