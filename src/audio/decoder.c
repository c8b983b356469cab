#include "audio/decoder.h"

#include "audio/joined_files.h"
#include "base/memory.h"
#include "base/path.h"

/* Small, because a pipe may be live and a failed read loses all of its frames. */
constexpr size_t CODEC_FRAMES = 1024;

static void close_readers(sn_audio_decoder *decoder)
{
    sn_sndfile_reader_close(&decoder->sndfile);
    sn_ffmpeg_reader_close(&decoder->ffmpeg);
}

/* Opens the file that starts at byte `offset`. libsndfile has priority, as it is already loaded. */
static bool open_part(sn_audio_decoder *decoder, int64_t offset, senone_error *error)
{
    sn_audio_input *input = &decoder->input;
    const sn_audio_header_info *header = &input->header;
    input->header = sn_audio_header_parse(&input->bytes, offset);
    input->next_file_offset = -1;
    if (header->kind == SN_FILE_WAV && sn_sndfile_reader_open_pcm_wav(&decoder->sndfile, input))
        return true;
    if (sn_byte_reader_is_pipe(&input->bytes) && header->requires_seeking
        && !sn_byte_reader_spool(&input->bytes, header->start, error))
        return false;
    input->next_file_offset = sn_find_joined_file(&input->bytes, header);
    /* A failed attempt would consume a pipe, and libsndfile misdetects much data that starts with
     * 0xff as MPEG. */
    const bool should_try_sndfile =
        header->kind == SN_FILE_UNKNOWN
            ? !sn_byte_reader_is_pipe(&input->bytes)
                  && !sn_byte_reader_matches(&input->bytes, header->start, "\xff")
            : header->kind != SN_FILE_FFMPEG;
    if (should_try_sndfile && sn_sndfile_reader_open(&decoder->sndfile, input))
        return true;
    return sn_ffmpeg_reader_open(&decoder->ffmpeg, input, error);
}

bool sn_audio_decoder_open(sn_audio_decoder *decoder, const char *path, uint32_t raw_rate,
                           senone_error *error)
{
    *decoder = (sn_audio_decoder){.input = {.header.samples_size = -1, .next_file_offset = -1}};
    sn_byte_reader *bytes = &decoder->input.bytes;
    const unsigned char *first_byte;
    if (!sn_byte_reader_open(bytes, path, error))
        return false;
    if (sn_byte_reader_peek(bytes, 0, 1, &first_byte) == 0)
        return sn_byte_reader_check_error(bytes, error)
               && sn_fail(error, SENONE_ERROR_FORMAT, "%s is empty", bytes->name);
    if (raw_rate ? sn_byte_reader_matches(bytes, 8, "WAVE") : !sn_path_has_suffix(path, ".gsm"))
        return open_part(decoder, 0, error);
    return sn_sndfile_reader_open_raw(&decoder->sndfile, &decoder->input,
                                      raw_rate ? SF_FORMAT_PCM_16 : SF_FORMAT_GSM610,
                                      raw_rate ? raw_rate : 8000)
           || sn_fail_memory(error);
}

bool sn_audio_decoder_read(sn_audio_decoder *decoder, float *frames, size_t min_count,
                           size_t max_count, size_t *frame_count, senone_error *error)
{
    assert(min_count > 0);
    max_count = max_count / min_count * min_count;
    if (!decoder->sndfile.frame_bytes)
        max_count = SN_MIN(max_count, SN_ROUND_UP(CODEC_FRAMES, min_count));
    if (decoder->ffmpeg.decoder)
        return sn_ffmpeg_reader_read(&decoder->ffmpeg, frames, max_count, frame_count, error);
    *frame_count = sn_sndfile_reader_read(&decoder->sndfile, frames, min_count, max_count);
    return sn_byte_reader_check_error(&decoder->input.bytes, error);
}

bool sn_audio_decoder_seek(sn_audio_decoder *decoder, double time, senone_error *error)
{
    if (decoder->ffmpeg.decoder)
        return sn_ffmpeg_reader_seek(&decoder->ffmpeg, time, error);
    return sn_sndfile_reader_seek(&decoder->sndfile, time) || sn_fail_memory(error);
}

bool sn_audio_decoder_start_next_part(sn_audio_decoder *decoder, bool *has_part,
                                      senone_error *error)
{
    *has_part = decoder->ffmpeg.decoder && sn_ffmpeg_reader_start_next_part(&decoder->ffmpeg);
    if (*has_part)
        return true;
    int64_t offset = decoder->input.next_file_offset;
    if (offset < 0 && !decoder->ffmpeg.decoder)
        offset = sn_sndfile_reader_find_next_part(&decoder->sndfile);
    if (offset < 0)
        return true;
    close_readers(decoder);
    senone_error cause = {};
    *has_part = open_part(decoder, offset, &cause);
    if (cause.status == SENONE_ERROR_FORMAT)
        sn_audio_input_warn_truncated(&decoder->input);
    else if (!*has_part)
        return sn_fail(error, cause.status, "%s", cause.message);
    return true;
}

void sn_audio_decoder_close(sn_audio_decoder *decoder)
{
    close_readers(decoder);
    sn_byte_reader_close(&decoder->input.bytes);
}
