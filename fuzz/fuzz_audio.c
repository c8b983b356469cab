/* The input is an audio file. Reads its start, and a time range. */
#include "support.h"

#include "audio/audio.h"

#include <math.h>

static void read_range(const char *path, double start)
{
    senone_error error = {};
    sn_audio *audio = sn_audio_open(
        &(sn_audio_source){.path = path, .start = start, .end = start + 3}, 0, &error);
    bool ok = audio;
    float samples[4096];
    for (size_t sample_count = 1; ok && sample_count > 0;) {
        ok = sn_audio_read(audio, samples, SN_COUNT(samples), &sample_count, &error);
        for (size_t i = 0; ok && i < sample_count; i++)
            require(isfinite(samples[i]));
    }
    if (!ok)
        fuzz_check_error(&error);
    sn_audio_close(audio);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write_file("input.audio", data, size);
    read_range(path, 0);
    read_range(path, 1.5);
    return 0;
}
