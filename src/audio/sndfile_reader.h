/* Wraps libsndfile to decode one part of an input to the actual end of its audio, with a warning if
 * that differs from the length declared in the header. */
#ifndef SN_AUDIO_SNDFILE_READER_H
#define SN_AUDIO_SNDFILE_READER_H

#include "audio/input.h"
#include "audio/ogg_link.h"

#include <sndfile.h>

/* Self-referential, so it must not move while open. */
typedef struct {
    sn_audio_input *input;
    SNDFILE *file;
    SF_INFO info;
    int64_t view_start, view_size, view_position; /* the byte range exposed to libsndfile */
    sn_ogg_link link;                             /* for SN_FILE_OGG */
    uint32_t frame_bytes;         /* nonzero only when reading headerless fixed-size samples */
    int64_t declared_frame_count; /* -1 if unknown */
    int64_t position;             /* in frames from the start of the part */
} sn_sndfile_reader;

/* The open functions set the format of `input`. If libsndfile cannot decode it, they return false
 * and leave `reader` closed. */

/* Opens the container that `input->header` describes. */
[[nodiscard]] bool sn_sndfile_reader_open(sn_sndfile_reader *reader, sn_audio_input *input);
/* Opens a WAV file of fixed-size samples, without seeking. */
[[nodiscard]] bool sn_sndfile_reader_open_pcm_wav(sn_sndfile_reader *reader, sn_audio_input *input);
/* Opens headerless mono samples in the libsndfile `encoding`. */
[[nodiscard]] bool sn_sndfile_reader_open_raw(sn_sndfile_reader *reader, sn_audio_input *input,
                                              int encoding, uint32_t sample_rate);
/* Reads frames as sn_audio_decoder_read does, and returns their count. */
size_t sn_sndfile_reader_read(sn_sndfile_reader *reader, float *frames, size_t min_count,
                              size_t max_count);
/* Seeks to `time` seconds from the start of the input, if the part is seekable and contains it.
 * Returns false if allocation fails. */
[[nodiscard]] bool sn_sndfile_reader_seek(sn_sndfile_reader *reader, double time);
/* At the end of the part, returns the byte offset of the next, or -1 if there is none. */
int64_t sn_sndfile_reader_find_next_part(sn_sndfile_reader *reader);
/* Closes the decoder and zeroes `reader`. */
void sn_sndfile_reader_close(sn_sndfile_reader *reader);

#endif
