/* Helpers for the tests of audio input. */
#ifndef TEST_AUDIO_READING_H
#define TEST_AUDIO_READING_H

#include "support/signals.h"

static inline sn_floats read_piped(const char *path, const char **warning)
{
    /* NOLINTNEXTLINE(bugprone-command-processor): the test supplies `path` */
    FILE *pipe = popen(test_format("cat '%s'", path), "r");
    require(pipe);
    const sn_audio_source source = {.path = test_format("/dev/fd/%d", fileno(pipe))};
    const sn_floats samples = read_source(source, RATE, warning);
    pclose(pipe);
    return samples;
}

/* Frees `samples`. Returns their residual energy against `reference` in dB, after matching gain. */
static inline double compute_residual_db(sn_floats samples, sn_floats reference)
{
    assert_in_range(samples.count, reference.count, reference.count + 1);
    double product = 0;
    for (size_t i = 0; i < reference.count; i++)
        product += (double)samples.items[i] * reference.items[i];
    const double residual =
        1 - product * product / compute_energy(samples) / compute_energy(reference);
    SN_FREE_ARRAYS(&samples);
    return 10 * log10(fmax(residual, 1e-12));
}

#endif
