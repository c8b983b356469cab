/* Finds where the next file starts in files that were joined with `cat`. libsndfile and FFmpeg
 * would stop at the end of the first one, or seek into the wrong one. */
#ifndef SN_AUDIO_JOINED_FILES_H
#define SN_AUDIO_JOINED_FILES_H

#include "audio/header_info.h"

/* Returns the offset of the audio file that follows the one described by `header`, or -1 if there
 * is none or `input` is a pipe. It is also -1 for FLAC and Ogg, which declare no size, and for the
 * formats whose demuxer continues into the next file. */
int64_t sn_find_joined_file(sn_byte_reader *input, const sn_audio_header_info *header);
/* Returns the offset of the first FLAC file that starts in [start, end), or -1. */
int64_t sn_find_flac_file(sn_byte_reader *input, int64_t start, int64_t end);
/* Returns the offset of the FLAC file that follows the one at `start`, or -1. It reads a number of
 * blocks that is logarithmic in the file size. `input` must be seekable. */
int64_t sn_find_joined_flac_file(sn_byte_reader *input, int64_t start);

#endif
