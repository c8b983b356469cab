/* The state that the libsndfile and FFmpeg readers share. An input is a sequence of parts, each
 * with one sample rate and channel count: joined files, or the links of a chained Ogg file. A frame
 * is one sample of each channel. */
#ifndef SN_AUDIO_INPUT_H
#define SN_AUDIO_INPUT_H

#include "audio/header_info.h"

typedef struct {
    sn_byte_reader bytes;
    sn_audio_header_info header; /* of the current part */
    int64_t next_file_offset;    /* of a joined file, if the header gives it; otherwise -1 */
    uint32_t sample_rate, channel_count; /* of the current part */
    int64_t position;         /* from the start of the input, in frames at `sample_rate` */
    double declared_end_time; /* in seconds, as far as the headers are known; 0 if unknown */
    senone_error warning;     /* its status is SENONE_OK if there is none */
} sn_audio_input;

/* Starts a part, converting `position` to `sample_rate`. */
void sn_audio_input_set_format(sn_audio_input *input, uint32_t sample_rate, uint32_t channel_count);
/* Returns the size in bytes of the current file, or -1 for a pipe. */
int64_t sn_audio_input_get_file_size(const sn_audio_input *input);
/* Returns `position` in seconds. */
double sn_audio_input_get_time(const sn_audio_input *input);
/* Sets the warning "NAME `prefix` TIME s`suffix`", unless there is one already. */
void sn_audio_input_warn(sn_audio_input *input, const char *prefix, const char *suffix);
/* Warns that the input ends before its declared end. */
void sn_audio_input_warn_truncated(sn_audio_input *input);
/* Warns that data at `position` does not decode. */
void sn_audio_input_warn_corrupt(sn_audio_input *input);

#endif
