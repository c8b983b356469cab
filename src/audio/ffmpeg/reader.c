#include "audio/ffmpeg/reader.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* A declared duration includes the encoder's delay and padding. */
constexpr double MAX_PADDING_SECONDS = 0.35;

static size_t read_bytes(void *context, int64_t offset, void *destination, size_t capacity)
{
    sn_audio_input *input = context;
    const unsigned char *data;
    const size_t available_count =
        sn_byte_reader_peek(&input->bytes, input->header.start + offset, 1, &data);
    const int64_t file_size = sn_audio_input_get_file_size(input);
    if (file_size >= 0)
        capacity = (size_t)SN_CLAMP(file_size - offset, 0, (int64_t)capacity);
    const size_t byte_count = SN_MIN(available_count, capacity);
    memcpy(destination, data, byte_count);
    return byte_count;
}

/* The module is on the run-time search path (cmake/Ffmpeg.cmake), and is never unloaded. */
static bool load_module(sn_ffmpeg_reader *reader, senone_error *error)
{
    void *library = dlopen("senone-ffmpeg.so", RTLD_LAZY);
    reader->module = library ? dlsym(library, "senone_ffmpeg_module") : nullptr;
    return reader->module
           || sn_fail(error, SENONE_ERROR_IO,
                      "cannot read %s without Senone's FFmpeg module: %s (add the directory of "
                      "senone-ffmpeg.so to LD_LIBRARY_PATH, or convert the file to WAV)",
                      reader->input->bytes.name, dlerror());
}

static bool check_status(const sn_audio_input *input, sn_ffmpeg_status status,
                         const sn_ffmpeg_info *info, senone_error *error)
{
    const char *name = input->bytes.name;
    if (!sn_byte_reader_check_error(&input->bytes, error))
        return false;
    if (status == SN_FFMPEG_OUT_OF_MEMORY)
        return sn_fail_memory(error);
    if (status == SN_FFMPEG_NO_AUDIO_TRACK)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s has no audio track", name);
    if (status == SN_FFMPEG_UNSUPPORTED_CODEC)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s has audio in a codec (%s) that FFmpeg cannot decode; export it as WAV",
                       name, info->codec_name);
    if (status == SN_FFMPEG_UNKNOWN_FORMAT && input->header.kind == SN_FILE_UNKNOWN)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s is not audio in a known format; pass --raw RATE if it is raw 16-bit PCM",
                       name);
    return status == SN_FFMPEG_OK
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "%s cannot be decoded: it is truncated or corrupt; copy or export it again",
                      name);
}

static bool has_same_format(const sn_ffmpeg_reader *reader)
{
    return reader->block.sample_rate == reader->input->sample_rate
           && reader->block.channel_count == reader->input->channel_count;
}

static bool decode_block(sn_ffmpeg_reader *reader, senone_error *error)
{
    if (!reader->module->decode(reader->decoder, &reader->block))
        return sn_fail_memory(error);
    reader->block.time += reader->start_time;
    reader->is_at_end = reader->block.frame_count == 0;
    return sn_byte_reader_check_error(&reader->input->bytes, error);
}

/* Compares the new block's time with the position, to detect a gap or truncation. */
static void check_continuity(sn_ffmpeg_reader *reader)
{
    sn_audio_input *input = reader->input;
    const double time = sn_audio_input_get_time(input), gap = reader->block.time - time;
    if (reader->is_at_end && time < input->declared_end_time - MAX_PADDING_SECONDS)
        sn_audio_input_warn_truncated(input);
    else if (reader->block.follows_data_loss && time > reader->min_warning_time)
        sn_audio_input_warn_corrupt(input);
    reader->silence_count = !reader->is_at_end && gap > reader->block.time_accuracy
                                ? llround(gap * input->sample_rate)
                                : 0;
}

bool sn_ffmpeg_reader_start_next_part(sn_ffmpeg_reader *reader)
{
    if (!reader->is_at_end)
        sn_audio_input_set_format(reader->input, reader->block.sample_rate,
                                  reader->block.channel_count);
    return !reader->is_at_end;
}

bool sn_ffmpeg_reader_open(sn_ffmpeg_reader *reader, sn_audio_input *input, senone_error *error)
{
    const double start_time = sn_audio_input_get_time(input);
    *reader = (sn_ffmpeg_reader){
        .input = input, .start_time = start_time, .min_warning_time = start_time};
    const sn_ffmpeg_input source = {.read = read_bytes,
                                    .context = input,
                                    .size = sn_audio_input_get_file_size(input),
                                    .has_signature = input->header.kind != SN_FILE_UNKNOWN};
    sn_ffmpeg_info info;
    if (!load_module(reader, error)
        || !check_status(input, reader->module->open(&source, &reader->decoder, &info), &info,
                         error)
        || !decode_block(reader, error))
        return false;
    if (!sn_ffmpeg_reader_start_next_part(reader))
        return check_status(input, SN_FFMPEG_INVALID_DATA, &info, error);
    input->declared_end_time = info.duration > 0 ? start_time + info.duration : 0;
    if (info.track_count > 1)
        sn_error_set(&input->warning, SENONE_ERROR_FORMAT,
                     "%s has %u audio tracks, and only the default, track %u, was read; extract "
                     "another with ffmpeg -map 0:a:INDEX",
                     input->bytes.name, info.track_count, info.track);
    check_continuity(reader);
    return true;
}

bool sn_ffmpeg_reader_read(sn_ffmpeg_reader *reader, float *frames, size_t max_count,
                           size_t *frame_count, senone_error *error)
{
    sn_ffmpeg_block *block = &reader->block;
    const size_t channel_count = reader->input->channel_count;
    for (*frame_count = 0; *frame_count < max_count && !reader->is_at_end;) {
        float *destination = frames + *frame_count * channel_count;
        size_t copied_count = max_count - *frame_count;
        if (reader->silence_count > 0) {
            copied_count = SN_MIN(copied_count, (size_t)reader->silence_count);
            memset(destination, 0, copied_count * channel_count * sizeof *frames);
            reader->silence_count -= (int64_t)copied_count;
        } else if (block->frame_count == 0) {
            if (!decode_block(reader, error))
                return false;
            check_continuity(reader);
            continue;
        } else if (has_same_format(reader)) {
            copied_count = SN_MIN(copied_count, block->frame_count);
            memcpy(destination, block->frames, copied_count * channel_count * sizeof *frames);
            block->frames += copied_count * channel_count;
            block->frame_count -= copied_count;
        } else {
            break;
        }
        *frame_count += copied_count;
        reader->input->position += (int64_t)copied_count;
    }
    return true;
}

bool sn_ffmpeg_reader_seek(sn_ffmpeg_reader *reader, double time, senone_error *error)
{
    sn_audio_input *input = reader->input;
    /* A joined file starts after this one's last decoded sample, which the timestamps do not give.
     */
    if (input->next_file_offset >= 0)
        time = fmin(time, input->declared_end_time);
    /* The first packets after a seek may depend on packets that were skipped. */
    reader->min_warning_time = time;
    if (reader->is_at_end || !reader->module->seek(reader->decoder, time - reader->start_time))
        return true;
    if (!decode_block(reader, error))
        return false;
    sn_ffmpeg_reader_start_next_part(reader);
    input->position = llround(fmax(fmin(reader->block.time, time), 0) * input->sample_rate);
    reader->block.time_accuracy = 0;
    check_continuity(reader);
    return true;
}

void sn_ffmpeg_reader_close(sn_ffmpeg_reader *reader)
{
    if (reader->module)
        reader->module->close(reader->decoder);
    *reader = (sn_ffmpeg_reader){};
}
