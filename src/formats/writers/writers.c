#include "formats/writers/writers.h"

#include <math.h>

const sn_output_format sn_output_formats[SN_FORMAT_COUNT] = {
    [SENONE_FORMAT_TEXT] = {.name = "text", .extension = ".txt", .write = sn_write_text},
    [SENONE_FORMAT_TRN] = {.name = "trn", .extension = ".trn", .write = sn_write_trn},
    [SENONE_FORMAT_CTM] = {.name = "ctm", .extension = ".ctm", .write = sn_write_ctm},
    [SENONE_FORMAT_JSON] = {.name = "json", .extension = ".json", .write = sn_write_json},
    [SENONE_FORMAT_SRT] = {.name = "srt",
                           .extension = ".srt",
                           .is_single_recording = true,
                           .write = sn_write_srt},
    [SENONE_FORMAT_VTT] = {.name = "vtt",
                           .extension = ".vtt",
                           .is_single_recording = true,
                           .write = sn_write_vtt},
    [SENONE_FORMAT_TEXTGRID] = {.name = "textgrid",
                                .extension = ".TextGrid",
                                .is_single_recording = true,
                                .write = sn_write_textgrid},
};

bool sn_check_output_format(senone_format format, senone_error *error)
{
    return (uint32_t)format < SN_FORMAT_COUNT
           || sn_fail(error, SENONE_ERROR_ARGUMENT, "%d is not a senone_format; expected 0 to %u",
                      (int)format, SN_FORMAT_COUNT - 1);
}

bool sn_write_transcript(sn_transcript_writer *writer, senone_format format,
                         const senone_transcript *transcript, senone_error *error)
{
    assert((uint32_t)format < SN_FORMAT_COUNT);
    if (format == SENONE_FORMAT_TEXTGRID && writer->transcript_count > 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "a TextGrid cannot be written incrementally; choose another format");
    if (!sn_output_formats[format].write(writer, transcript))
        return sn_fail_memory(error);
    writer->transcript_count++;
    return true;
}

uint32_t sn_find_next_channel(const senone_transcript *transcript, uint32_t channel)
{
    uint32_t next_channel = 0;
    for (size_t i = 0; i < transcript->word_count; i++) {
        const uint32_t candidate = sn_get_word_channel(transcript, i);
        if (candidate > channel && (next_channel == 0 || candidate < next_channel))
            next_channel = candidate;
    }
    return next_channel;
}

int64_t sn_round_to_milliseconds(double seconds)
{
    return seconds > 0 ? llrint(1000 * SN_MIN(seconds, 1e9)) : 0;
}

void sn_write_seconds(FILE *stream, int64_t milliseconds)
{
    char number[SN_NUMBER_SIZE];
    fputs(sn_format_number(number, (double)milliseconds / 1000, 3), stream);
}
