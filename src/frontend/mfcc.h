/* Streaming extraction of mel-frequency cepstral coefficients (MFCCs), for chunks of any size. */
#ifndef SN_FRONTEND_MFCC_H
#define SN_FRONTEND_MFCC_H

#include "frontend/mfcc_config.h"

typedef struct sn_mfcc sn_mfcc;

/* Returns an extractor for sn_mfcc_close, or nullptr on failure. Each frame has cepstra for every
 * VTLP warp factor (1 is no warping), from one FFT; if `warp_count` is 0 it has one unwarped set.
 */
[[nodiscard]] sn_mfcc *sn_mfcc_open(const sn_mfcc_config *config, const float *warp_factors,
                                    uint32_t warp_count, senone_error *error);
/* Returns the extractor's copy of its configuration. */
const sn_mfcc_config *sn_mfcc_get_config(const sn_mfcc *mfcc);
/* Returns the floats per frame: the cepstra of all warp factors. */
size_t sn_mfcc_get_frame_size(const sn_mfcc *mfcc);
/* Initializes the peak level from samples that will be fed later, so that leading silence has the
 * same noise floor as later silence. Optional; live streams skip it. Returns whether any signal has
 * been seen. */
bool sn_mfcc_preview(sn_mfcc *mfcc, const float *samples, size_t sample_count);
/* Returns the number of samples that `frame_count` frames span; it must be positive. */
size_t sn_mfcc_count_samples(const sn_mfcc_config *config, size_t frame_count);
/* Returns the number of frames that feeding `sample_count` more samples would produce. */
size_t sn_mfcc_count_frames(const sn_mfcc *mfcc, size_t sample_count);
/* Consumes `samples`, writes `cepstra` as [frame][warp][cepstrum], and returns the frame count.
 * Does not allocate. */
size_t sn_mfcc_feed(sn_mfcc *mfcc, const float *samples, size_t sample_count, float *cepstra);
/* Resets `mfcc`, and writes the first `frame_count` frames of `samples` to `cepstra`, with a noise
 * floor relative to the peak of those frames alone. `frame_count` must be positive. */
void sn_mfcc_extract_utterance(sn_mfcc *mfcc, const float *samples, size_t frame_count,
                               float *cepstra);
/* Returns the running peak that determines the noise floor, or 0 if there has been no signal. */
float sn_mfcc_get_peak_variance(const sn_mfcc *mfcc);
/* Clears the buffered samples and the peak level, for a new recording. */
void sn_mfcc_reset(sn_mfcc *mfcc);
/* Frees `mfcc`, which may be nullptr. */
void sn_mfcc_close(sn_mfcc *mfcc);

#endif
