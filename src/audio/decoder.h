/* Decodes a file or pipe part by part, choosing libsndfile or FFmpeg from its content. */
#ifndef SN_AUDIO_DECODER_H
#define SN_AUDIO_DECODER_H

#include "audio/ffmpeg/reader.h"
#include "audio/sndfile_reader.h"

/* Self-referential, so it must not move while open. At most one of the readers is open. */
typedef struct {
    sn_audio_input input;
    sn_sndfile_reader sndfile;
    sn_ffmpeg_reader ffmpeg;
} sn_audio_decoder;

/* Opens `path`, with `raw_rate` as in sn_audio_source. Close `decoder` even on failure. */
[[nodiscard]] bool sn_audio_decoder_open(sn_audio_decoder *decoder, const char *path,
                                         uint32_t raw_rate, senone_error *error);
/* Reads `min_count` interleaved frames, or up to `max_count` if that does not block. `*frame_count`
 * is a multiple of `min_count` except at the end of the part, and is 0 only there. */
[[nodiscard]] bool sn_audio_decoder_read(sn_audio_decoder *decoder, float *frames, size_t min_count,
                                         size_t max_count, size_t *frame_count,
                                         senone_error *error);
/* At the start of a part, skips as far towards `time` seconds as is possible without decoding. The
 * input's format may change. */
[[nodiscard]] bool sn_audio_decoder_seek(sn_audio_decoder *decoder, double time,
                                         senone_error *error);
/* At the end of a part, starts the next, and sets `*has_part` to whether there is one. */
[[nodiscard]] bool sn_audio_decoder_start_next_part(sn_audio_decoder *decoder, bool *has_part,
                                                    senone_error *error);
/* Closes the readers and the input. */
void sn_audio_decoder_close(sn_audio_decoder *decoder);

#endif
