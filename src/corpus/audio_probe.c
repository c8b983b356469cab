#include "corpus/audio_probe.h"

#include <sys/stat.h>

static sn_audio *open_regular_file(sn_corpus_reader *reader, const sn_audio_source *source)
{
    struct stat status;
    senone_error error;
    if (stat(source->path, &status) != 0 || !S_ISREG(status.st_mode))
        return nullptr;
    sn_audio *audio = sn_audio_open(source, 0, &error);
    sn_corpus_reader_check_allocation(reader, audio || error.status != SENONE_ERROR_MEMORY);
    return audio;
}

uint32_t sn_probe_sample_rate(sn_corpus_reader *reader, const char *path)
{
    sn_audio *audio = open_regular_file(reader, &(sn_audio_source){.path = path, .channel = 1});
    const uint32_t sample_rate = audio ? sn_audio_get_file_rate(audio) : 0;
    sn_audio_close(audio);
    return sample_rate;
}

bool sn_probe_is_multichannel(sn_corpus_reader *reader, const char *path)
{
    sn_audio *audio = open_regular_file(reader, &(sn_audio_source){.path = path, .channel = 1});
    const bool has_second_channel = audio && sn_audio_get_channel_count(audio) > 1;
    sn_audio_close(audio);
    return has_second_channel;
}

bool sn_probe_is_longer_than(sn_corpus_reader *reader, const char *path, double seconds)
{
    sn_audio *audio =
        open_regular_file(reader, &(sn_audio_source){.path = path, .start = seconds, .channel = 1});
    float sample;
    size_t sample_count = 0;
    senone_error error = {};
    const bool is_longer =
        audio && sn_audio_read(audio, &sample, 1, &sample_count, &error) && sample_count > 0;
    sn_corpus_reader_check_allocation(reader, error.status != SENONE_ERROR_MEMORY);
    sn_audio_close(audio);
    return is_longer;
}
