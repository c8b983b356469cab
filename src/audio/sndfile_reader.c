#include "audio/sndfile_reader.h"

#include "audio/joined_files.h"
#include "base/memory.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* The size reported to libsndfile for a pipe. It multiplies sizes, so this is far below INT64_MAX.
 */
constexpr int64_t UNBOUNDED_SIZE = INT64_C(1) << 48;

/* libsndfile stores the error of a failed open in a global variable. */
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;

static sf_count_t get_view_size(void *context)
{
    return ((const sn_sndfile_reader *)context)->view_size;
}

static sf_count_t get_view_position(void *context)
{
    return ((const sn_sndfile_reader *)context)->view_position;
}

static sf_count_t seek_view(sf_count_t offset, int whence, void *context)
{
    sn_sndfile_reader *reader = context;
    const int64_t origin = whence == SEEK_SET   ? 0
                           : whence == SEEK_CUR ? reader->view_position
                                                : reader->view_size;
    if (offset < -origin || offset > 2 * UNBOUNDED_SIZE - origin)
        return -1;
    return reader->view_position = origin + offset;
}

static sf_count_t read_view(void *destination, sf_count_t size, void *context)
{
    sn_sndfile_reader *reader = context;
    const int64_t requested_count = SN_MIN(size, reader->view_size - reader->view_position);
    int64_t copied_count = 0;
    while (copied_count < requested_count) {
        const unsigned char *data;
        const int64_t available_count = (int64_t)sn_byte_reader_peek(
            &reader->input->bytes, reader->view_start + reader->view_position, 1, &data);
        const int64_t chunk_size = SN_MIN(available_count, requested_count - copied_count);
        if (chunk_size == 0)
            break;
        memcpy((char *)destination + copied_count, data, (size_t)chunk_size);
        reader->view_position += chunk_size;
        copied_count += chunk_size;
    }
    return copied_count;
}

/* Opens libsndfile on `size` bytes from offset `start`, or on all remaining bytes if `size` is -1.
 */
static bool open_view(sn_sndfile_reader *reader, int64_t start, int64_t size)
{
    const sn_byte_reader *bytes = &reader->input->bytes;
    if (size < 0)
        size = sn_byte_reader_is_pipe(bytes) ? UNBOUNDED_SIZE : SN_MAX(bytes->size - start, 0);
    if (reader->file)
        sf_close(reader->file);
    reader->view_start = start;
    reader->view_size = size;
    reader->view_position = 0;
    SF_VIRTUAL_IO view = {.get_filelen = get_view_size,
                          .seek = seek_view,
                          .read = read_view,
                          .tell = get_view_position};
    pthread_mutex_lock(&open_lock);
    reader->file = sf_open_virtual(&view, SFM_READ, &reader->info, reader);
    pthread_mutex_unlock(&open_lock);
    return reader->file;
}

/* Returns the bytes per sample of `format`, or 0 for block-based codecs. */
static uint32_t get_sample_size(int format)
{
    switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
        return 1;
    case SF_FORMAT_PCM_16:
        return 2;
    case SF_FORMAT_PCM_24:
        return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT:
        return 4;
    case SF_FORMAT_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

/* Publishes the format of the opened part. Returns true. */
static bool start_part(sn_sndfile_reader *reader)
{
    sn_audio_input *input = reader->input;
    sn_audio_input_set_format(input, (uint32_t)reader->info.samplerate,
                              (uint32_t)reader->info.channels);
    input->declared_end_time =
        reader->declared_frame_count < 0
            ? 0
            : (double)(input->position + reader->declared_frame_count) / input->sample_rate;
    return true;
}

/* Opens headerless samples in the format of `reader->info`, so libsndfile reads to end of input. */
static bool open_raw_samples(sn_sndfile_reader *reader)
{
    const sn_audio_header_info *header = &reader->input->header;
    SF_INFO *info = &reader->info;
    info->format = SF_FORMAT_RAW | (info->format & SF_FORMAT_SUBMASK)
                   | (header->is_big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
    reader->frame_bytes = get_sample_size(info->format) * (uint32_t)info->channels;
    if (reader->frame_bytes && header->samples_size >= 0)
        reader->declared_frame_count = header->samples_size / reader->frame_bytes;
    return open_view(reader, header->samples_start, -1) && start_part(reader);
}

bool sn_sndfile_reader_open_raw(sn_sndfile_reader *reader, sn_audio_input *input, int encoding,
                                uint32_t sample_rate)
{
    *reader = (sn_sndfile_reader){.input = input,
                                  .info = {.samplerate = (int)SN_MIN(sample_rate, INT32_MAX),
                                           .channels = 1,
                                           .format = encoding},
                                  .declared_frame_count = -1};
    return open_raw_samples(reader);
}

bool sn_sndfile_reader_open_pcm_wav(sn_sndfile_reader *reader, sn_audio_input *input)
{
    const sn_audio_header_info *header = &input->header;
    *reader = (sn_sndfile_reader){.input = input, .declared_frame_count = -1};
    /* Expose only the header, or libsndfile would seek past the samples for more chunks. */
    if (header->samples_start > 0
        && open_view(reader, header->start, header->samples_start - header->start)
        && get_sample_size(reader->info.format) > 0 && open_raw_samples(reader))
        return true;
    sn_sndfile_reader_close(reader);
    return false;
}

bool sn_sndfile_reader_open(sn_sndfile_reader *reader, sn_audio_input *input)
{
    const sn_audio_header_info *header = &input->header;
    *reader = (sn_sndfile_reader){.input = input, .declared_frame_count = -1};
    int64_t size = sn_audio_input_get_file_size(input);
    if (header->kind == SN_FILE_OGG) {
        reader->link = sn_ogg_link_find(&input->bytes, header->start);
        size = reader->link.end - header->start;
    }
    if (reader->link.is_multiplexed || !open_view(reader, header->start, size))
        return false;
    if (reader->info.frames < UNBOUNDED_SIZE)
        reader->declared_frame_count = SN_MAX(reader->info.frames, header->sphere_frame_count);
    return start_part(reader);
}

/* For most formats libsndfile clamps the declared size to the file size, and only logs that. */
static bool has_truncation_in_log(sn_sndfile_reader *reader)
{
    static const char *const size_names[] = {"SSND :", "Data Size   :", "riff :"};
    static const char correction[] = " (should be";
    char log[4096] = "";
    sf_command(reader->file, SFC_GET_LOG_INFO, log, sizeof log);
    for (size_t i = 0; i < SN_COUNT(size_names); i++) {
        char *cursor = strstr(log, size_names[i]);
        if (!cursor)
            continue;
        const uint64_t declared_size = strtoull(cursor + strlen(size_names[i]), &cursor, 10);
        if (!sn_is_placeholder_size(declared_size)
            && strncmp(cursor, correction, strlen(correction)) == 0)
            return declared_size > strtoull(cursor + strlen(correction), nullptr, 10);
    }
    return false;
}

static bool is_truncated(sn_sndfile_reader *reader)
{
    const sn_audio_header_info *header = &reader->input->header;
    const bool is_wav_truncated =
        !reader->frame_bytes && header->samples_size > 0
        && header->samples_start + header->samples_size > reader->input->bytes.size;
    return reader->position < reader->declared_frame_count || is_wav_truncated
           || (header->kind == SN_FILE_OGG && !reader->link.is_complete)
           || has_truncation_in_log(reader);
}

/* Returns the number of raw PCM frames to request, at most `max_count`. */
static size_t count_available_raw_frames(sn_sndfile_reader *reader, size_t min_count,
                                         size_t max_count)
{
    sn_byte_reader *bytes = &reader->input->bytes;
    if (!sn_byte_reader_is_pipe(bytes) || max_count == 0)
        return max_count;
    const unsigned char *data;
    const size_t available_count =
        sn_byte_reader_peek(bytes, reader->view_start + reader->view_position,
                            SN_MIN(min_count, max_count) * reader->frame_bytes, &data)
        / reader->frame_bytes;
    return SN_MIN(max_count, available_count < min_count ? available_count
                                                         : available_count / min_count * min_count);
}

static void advance_position(sn_sndfile_reader *reader, int64_t frame_count)
{
    reader->position += frame_count;
    reader->input->position += frame_count;
}

size_t sn_sndfile_reader_read(sn_sndfile_reader *reader, float *frames, size_t min_count,
                              size_t max_count)
{
    sn_audio_input *input = reader->input;
    if (reader->frame_bytes && reader->position == reader->declared_frame_count
        && sn_audio_header_has_more_samples(&input->header, &input->bytes)) {
        sn_audio_input_warn(input, "exceeds its header's declared length of",
                            "; all of it was used");
        reader->declared_frame_count = input->header.samples_size = -1;
        input->declared_end_time = 0;
    }
    if (reader->declared_frame_count >= 0)
        max_count =
            (size_t)SN_MIN((int64_t)max_count, reader->declared_frame_count - reader->position);
    if (reader->frame_bytes)
        max_count = count_available_raw_frames(reader, min_count, max_count);
    const sf_count_t read_count = sf_readf_float(reader->file, frames, (sf_count_t)max_count);
    advance_position(reader, SN_MAX(read_count, 0));
    if (sf_error(reader->file) != SF_ERR_NO_ERROR)
        sn_audio_input_warn_corrupt(input);
    if (read_count <= 0 && is_truncated(reader))
        sn_audio_input_warn_truncated(input);
    return (size_t)SN_MAX(read_count, 0);
}

/* libFLAC seeks by bisection, which must not enter a following file. */
static int64_t get_seekable_size(sn_sndfile_reader *reader)
{
    const int64_t end = reader->input->header.kind == SN_FILE_FLAC
                            ? sn_find_joined_flac_file(&reader->input->bytes, reader->view_start)
                            : -1;
    return end < 0 ? reader->view_size : end - reader->view_start;
}

static bool seek_to_frame(sn_sndfile_reader *reader, int64_t frame)
{
    const int64_t size = get_seekable_size(reader);
    if (size != reader->view_size && !open_view(reader, reader->view_start, size))
        return false;
    if (sf_seek(reader->file, frame, SEEK_SET) != frame)
        return open_view(reader, reader->view_start, size); /* resets the decoder */
    advance_position(reader, frame);
    return true;
}

bool sn_sndfile_reader_seek(sn_sndfile_reader *reader, double time)
{
    const sn_audio_input *input = reader->input;
    assert(reader->position == 0);
    const int64_t frame = llround(time * input->sample_rate) - input->position;
    const bool is_after_end =
        reader->declared_frame_count >= 0 && frame >= reader->declared_frame_count;
    if (is_after_end && input->header.kind == SN_FILE_OGG)
        advance_position(reader, reader->declared_frame_count);
    const bool is_seekable = reader->info.seekable && reader->info.frames < UNBOUNDED_SIZE
                             && !sn_byte_reader_is_pipe(&input->bytes);
    return is_after_end || frame <= 0 || frame >= reader->info.frames || !is_seekable
           || seek_to_frame(reader, frame);
}

/* libFLAC reads ahead, so the next header is searched for around its position. */
static int64_t find_next_flac_file(sn_sndfile_reader *reader)
{
    constexpr int64_t MAX_READ_AHEAD = SN_BYTE_READER_LOOK_BACK / 2;
    constexpr int64_t MAX_TAG_SIZE = 1 << 24; /* an ID3 tag with a picture may precede it */
    const int64_t start = reader->view_start + SN_MAX(reader->view_position - MAX_READ_AHEAD, 1);
    return sn_find_flac_file(&reader->input->bytes, start, start + MAX_TAG_SIZE);
}

/* A chunk of odd size may or may not be padded. */
static int64_t find_next_file_after_wav(sn_audio_input *input)
{
    const sn_audio_header_info *header = &input->header;
    const int64_t end =
        SN_MAX(header->samples_start + header->samples_size, header->declared_end - 1);
    for (int64_t offset = end; header->samples_size > 0 && offset < end + 3; offset++)
        if (sn_audio_header_parse(&input->bytes, offset).kind != SN_FILE_UNKNOWN)
            return offset;
    return -1;
}

int64_t sn_sndfile_reader_find_next_part(sn_sndfile_reader *reader)
{
    switch (reader->input->header.kind) {
    case SN_FILE_WAV:
        return find_next_file_after_wav(reader->input);
    case SN_FILE_FLAC:
        return find_next_flac_file(reader);
    case SN_FILE_OGG:
        return reader->link.end < reader->input->bytes.size ? reader->link.end : -1;
    default:
        return -1;
    }
}

void sn_sndfile_reader_close(sn_sndfile_reader *reader)
{
    if (reader->file)
        sf_close(reader->file);
    *reader = (sn_sndfile_reader){};
}
