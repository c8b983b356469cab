#include "audio/input.h"

#include "base/memory.h"
#include "text/text.h"

#include <math.h>

double sn_audio_input_get_time(const sn_audio_input *input)
{
    return input->sample_rate ? (double)input->position / input->sample_rate : 0;
}

int64_t sn_audio_input_get_file_size(const sn_audio_input *input)
{
    const int64_t end = input->next_file_offset >= 0 ? input->next_file_offset : input->bytes.size;
    return sn_byte_reader_is_pipe(&input->bytes) ? -1 : SN_MAX(end - input->header.start, 0);
}

void sn_audio_input_set_format(sn_audio_input *input, uint32_t sample_rate, uint32_t channel_count)
{
    input->position = llround(sn_audio_input_get_time(input) * sample_rate);
    input->sample_rate = sample_rate;
    input->channel_count = channel_count;
}

void sn_audio_input_warn(sn_audio_input *input, const char *prefix, const char *suffix)
{
    char seconds[SN_NUMBER_SIZE];
    if (input->warning.status == SENONE_OK)
        sn_error_set(&input->warning, SENONE_ERROR_FORMAT, "%s %s %s s%s", input->bytes.name,
                     prefix, sn_format_number(seconds, sn_audio_input_get_time(input), 2), suffix);
}

void sn_audio_input_warn_truncated(sn_audio_input *input)
{
    sn_audio_input_warn(input, "is truncated or corrupt after", "; the audio up to there was used");
}

void sn_audio_input_warn_corrupt(sn_audio_input *input)
{
    sn_audio_input_warn(input, "is truncated or corrupt near", "; the audio that decodes was used");
}
