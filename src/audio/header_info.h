/* Detects the audio container type and the offset of its samples, which must be known before
 * libsndfile can read a pipe or a file with incorrect sizes in its header. */
#ifndef SN_AUDIO_HEADER_INFO_H
#define SN_AUDIO_HEADER_INFO_H

#include "audio/byte_reader.h"

typedef enum {
    SN_FILE_UNKNOWN,
    SN_FILE_WAV,
    SN_FILE_FLAC,
    SN_FILE_OGG,
    SN_FILE_SNDFILE, /* another format of libsndfile's */
    SN_FILE_FFMPEG   /* audio or video that only FFmpeg decodes correctly */
} sn_file_kind;

typedef struct {
    sn_file_kind kind;
    bool requires_seeking;      /* unless it is a WAV file of fixed-size samples */
    int64_t start;              /* offset of the container, after any ID3 tag */
    int64_t sphere_frame_count; /* declared by a NIST SPHERE header, or 0 */
    int64_t declared_end;       /* the offset after a WAV or SPHERE file */
    /* For WAV: */
    int64_t samples_start;   /* 0 if there is no data chunk */
    int64_t samples_size;    /* in bytes; -1 if unknown */
    bool is_data_chunk_last; /* the RIFF size allows no chunk after the data chunk */
    bool is_big_endian;
} sn_audio_header_info;

/* Returns whether `size` is one that programs write to a pipe when the length is unknown: 0, or
 * close to 2 GB or 4 GB. */
bool sn_is_placeholder_size(uint64_t size);
/* Parses `input` from `offset`. `kind` is SN_FILE_UNKNOWN if no signature matches. */
sn_audio_header_info sn_audio_header_parse(sn_byte_reader *input, int64_t offset);
/* Returns whether more samples follow a WAV file's declared data, as happens when the writer
 * stopped updating the header or exceeded 4 GB. */
bool sn_audio_header_has_more_samples(const sn_audio_header_info *header, sn_byte_reader *input);

#endif
