/* Reads an audio source as MFCC frames. */
#ifndef SN_FRONTEND_CEPSTRA_H
#define SN_FRONTEND_CEPSTRA_H

#include "audio/audio.h"
#include "base/memory.h"
#include "frontend/mfcc.h"

/* The initial noise floor of a file follows the peak of this much audio. */
enum { SN_PREVIEW_SECONDS = 4 };

/* Zero-initialize before use; it may then be reused. Release with SN_FREE_ARRAYS(&cepstra.values).
 */
typedef struct {
    sn_floats values; /* in the layout of sn_mfcc_feed */
    size_t frame_count;
    double duration;      /* seconds, from the sample count */
    double fraction_read; /* see sn_audio_get_fraction_read */
    senone_error warning; /* its status is SENONE_OK when there is none */
} sn_cepstra;

/* Resets `mfcc`, and replaces the contents of `cepstra` by all frames of `source`, after the
 * prefilter and level normalization. `mfcc` must have one warp factor. */
[[nodiscard]] bool sn_cepstra_read(sn_cepstra *cepstra, sn_mfcc *mfcc,
                                   const sn_audio_source *source, senone_error *error);

/* Reads the same frames incrementally, for recordings of any length. */
typedef struct sn_cepstra_reader sn_cepstra_reader;

/* Resets and borrows `mfcc`. If `is_live`, reads block only until one frame is available; otherwise
 * the first seconds are previewed (see sn_mfcc_preview). Returns nullptr on failure. */
[[nodiscard]] sn_cepstra_reader *sn_cepstra_reader_open(sn_mfcc *mfcc,
                                                        const sn_audio_source *source, bool is_live,
                                                        senone_error *error);
/* Applies the prefilter (see prefilter.h) to the audio, with look-ahead. Call before the first
 * read. Unless `filtered_samples` is nullptr, each read appends its samples to that borrowed array.
 */
[[nodiscard]] bool sn_cepstra_reader_enable_prefilter(sn_cepstra_reader *reader,
                                                      sn_floats *filtered_samples,
                                                      senone_error *error);
/* Appends the next frames to `cepstra`, and updates its duration and warning. `*added_count` is 0
 * only at the end of the audio. */
[[nodiscard]] bool sn_cepstra_reader_read(sn_cepstra_reader *reader, sn_cepstra *cepstra,
                                          size_t *added_count, senone_error *error);
/* Frees `reader`, which may be nullptr. */
void sn_cepstra_reader_close(sn_cepstra_reader *reader);
/* Removes the first `frame_count` frames. */
void sn_cepstra_discard_frames(sn_cepstra *cepstra, size_t frame_count);

#endif
