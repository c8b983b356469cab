/* Decodes through the FFmpeg module. Gaps in the timestamps are filled with silence, so that a
 * position is a time on the recording's clock. */
#ifndef SN_AUDIO_FFMPEG_READER_H
#define SN_AUDIO_FFMPEG_READER_H

#include "audio/ffmpeg/module.h"
#include "audio/input.h"

typedef struct {
    sn_audio_input *input;
    const sn_ffmpeg_module *module;
    sn_ffmpeg_decoder *decoder;
    sn_ffmpeg_block block;   /* the frames that have not been read */
    int64_t silence_count;   /* frames of silence before `block` */
    double start_time;       /* the duration of the parts that libsndfile has read */
    double min_warning_time; /* data loss before this time is not reported */
    bool is_at_end;
} sn_ffmpeg_reader;

/* Opens `input` at `header.start` and sets its format. Close `reader` even on failure. */
[[nodiscard]] bool sn_ffmpeg_reader_open(sn_ffmpeg_reader *reader, sn_audio_input *input,
                                         senone_error *error);
/* Reads `max_count` interleaved frames, or fewer at the end of the part. */
[[nodiscard]] bool sn_ffmpeg_reader_read(sn_ffmpeg_reader *reader, float *frames, size_t max_count,
                                         size_t *frame_count, senone_error *error);
/* Skips forward to `time` seconds or earlier. The input's format may change. */
[[nodiscard]] bool sn_ffmpeg_reader_seek(sn_ffmpeg_reader *reader, double time,
                                         senone_error *error);
/* At the end of a part, starts the next. Returns false if there is none. */
bool sn_ffmpeg_reader_start_next_part(sn_ffmpeg_reader *reader);
/* Closes the decoder and zeroes `reader`. */
void sn_ffmpeg_reader_close(sn_ffmpeg_reader *reader);

#endif
