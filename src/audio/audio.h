/* Reads audio as mono samples at a requested sample rate. */
#ifndef SN_AUDIO_AUDIO_H
#define SN_AUDIO_AUDIO_H

#include "base/error.h"

typedef struct {
    const char *path; /* "-" is standard input */
    double start,
        end;          /* the time range to read, in seconds; an `end` of 0 is the end of the file */
    uint32_t channel; /* 1-based; 0 downmixes all channels */
    uint32_t raw_rate; /* if nonzero, the input is raw 16-bit little-endian mono PCM at this rate */
    /* If not nullptr, borrowed mono audio at `raw_rate`; `path` is then used only in messages. */
    const float *samples;
    size_t sample_count;
    const struct sn_track *track; /* borrowed; if set and `channel` is 0, the channels to downmix */
    struct sn_audio
        *reader; /* if set, an unread reader of this source for sn_audio_open to return */
} sn_audio_source;

typedef struct sn_audio sn_audio;

/* Opens `source` for reading at `sample_rate`, or at its own rate if that is 0. Returns a reader
 * for sn_audio_close, or nullptr on failure. */
[[nodiscard]] sn_audio *sn_audio_open(const sn_audio_source *source, uint32_t sample_rate,
                                      senone_error *error);
/* Returns the source's sample rate in Hz, before resampling. In joined files, this and the channel
 * count are those of the part being read. */
uint32_t sn_audio_get_file_rate(const sn_audio *audio);
/* Returns the number of channels in the source. */
uint32_t sn_audio_get_channel_count(const sn_audio *audio);
/* An alternative to sn_audio_read. Points `*frames` at the next finite, interleaved frames of all
 * channels, valid until the next call. Their sample rate and channel count are those that the two
 * functions above return after the call. `*frame_count` is 0 only at the end. */
[[nodiscard]] bool sn_audio_read_frames(sn_audio *audio, const float **frames, size_t *frame_count,
                                        senone_error *error);
/* Reads up to `capacity` finite samples, with full scale at 1. `*sample_count` is 0 only at the
 * end. For WAV or raw PCM from a pipe, returns the samples available. A file with none is an error.
 */
[[nodiscard]] bool sn_audio_read(sn_audio *audio, float *samples, size_t capacity,
                                 size_t *sample_count, senone_error *error);
/* Returns the fraction of the time range read, from 0 to 1, or 0 if the length is unknown. */
double sn_audio_get_fraction_read(const sn_audio *audio);
/* After the end of input, returns a one-line warning about recoverable corruption, such as
 * truncation, or nullptr. `audio` owns the string. */
const char *sn_audio_get_warning(const sn_audio *audio);
/* Frees `audio`, which may be nullptr. */
void sn_audio_close(sn_audio *audio);

/* Returns whether `path` is a regular file that starts with the signature of a common audio or
 * video format, whatever its name. */
bool sn_file_has_audio_signature(const char *path);

#endif
