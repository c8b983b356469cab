/* The interface of senone-ffmpeg.so, which links FFmpeg's libraries. They take far longer to load
 * than the rest of Senone, so the module is loaded only for input that needs it. */
#ifndef SN_AUDIO_FFMPEG_MODULE_H
#define SN_AUDIO_FFMPEG_MODULE_H

#include <stddef.h>
#include <stdint.h>

typedef struct sn_ffmpeg_decoder sn_ffmpeg_decoder;

typedef enum {
    SN_FFMPEG_OK,
    SN_FFMPEG_UNKNOWN_FORMAT,
    SN_FFMPEG_NO_AUDIO_TRACK,
    SN_FFMPEG_UNSUPPORTED_CODEC,
    SN_FFMPEG_INVALID_DATA,
    SN_FFMPEG_OUT_OF_MEMORY
} sn_ffmpeg_status;

typedef struct {
    /* Copies up to `capacity` bytes from `offset` and returns their count, 0 at the end. */
    size_t (*read)(void *context, int64_t offset, void *destination, size_t capacity);
    void *context;
    int64_t size;       /* in bytes; -1 for a pipe */
    bool has_signature; /* the input starts as audio does, so a low probe score is accepted */
} sn_ffmpeg_input;

/* Times are in seconds from the start of the recording. */
typedef struct {
    const float *frames; /* interleaved; the decoder owns them until its next call */
    size_t frame_count;  /* 0 at the end of input */
    uint32_t sample_rate, channel_count;
    double time;            /* of the first frame, or of the end of input; NaN if unknown */
    double time_accuracy;   /* a smaller difference from the expected `time` is not a gap */
    bool follows_data_loss; /* data was lost between the previous block and this one */
} sn_ffmpeg_block;

typedef struct {
    double duration;      /* declared by the header, in seconds; 0 if unknown */
    uint32_t track_count; /* audio tracks */
    uint32_t track;       /* the 1-based audio track that is decoded */
    const char *codec_name;
} sn_ffmpeg_info;

typedef struct {
    /* Sets `*decoder`, which must be closed even on failure, and `*info`. */
    sn_ffmpeg_status (*open)(const sn_ffmpeg_input *input, sn_ffmpeg_decoder **decoder,
                             sn_ffmpeg_info *info);
    /* Decodes the next block. Returns false if allocation fails. */
    bool (*decode)(sn_ffmpeg_decoder *decoder, sn_ffmpeg_block *block);
    /* After the first block, skips forward to shortly before `time`. Returns false, having skipped
     * nothing, if `time` is too close or the input has no timestamps. */
    bool (*seek)(sn_ffmpeg_decoder *decoder, double time);
    /* Frees `decoder`, which may be nullptr. */
    void (*close)(sn_ffmpeg_decoder *decoder);
} sn_ffmpeg_module;

/* The only symbol that the module exports. */
[[gnu::visibility("default")]] extern const sn_ffmpeg_module senone_ffmpeg_module;

#endif
