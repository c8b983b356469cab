/* Samples and cepstra for tests. The caller releases the arrays that these functions return. */
#ifndef TEST_SUPPORT_SIGNALS_H
#define TEST_SUPPORT_SIGNALS_H

#include "support/support.h"

#include "base/random.h"
#include "frontend/cepstra.h"

#include <string.h>

enum { RATE = 16000, DIM = 13 };

/* Returns the path of a 16 kHz clip from Debian's pocketsphinx-testdata, or skips the test. */
static inline const char *require_speech_path(void)
{
    static const char path[] =
        "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav";
    FILE *file = fopen(path, "rb");
    if (!file)
        skip();
    else
        fclose(file);
    return path;
}

/* Returns the samples of `source` at `rate` Hz. Unless `warning` is nullptr, it is set to the
 * reader's warning or to "". */
static inline sn_floats read_source(sn_audio_source source, uint32_t rate, const char **warning)
{
    senone_error error;
    sn_audio *audio = sn_audio_open(&source, rate, &error);
    assert_ok(audio, error);
    sn_floats samples = {};
    for (size_t count = 1; count > 0; samples.count += count) {
        require(SN_RESERVE(samples, samples.count + 5000));
        assert_ok(sn_audio_read(audio, samples.items + samples.count, 5000, &count, &error), error);
    }
    if (warning)
        *warning =
            test_format("%s", sn_audio_get_warning(audio) ? sn_audio_get_warning(audio) : "");
    sn_audio_close(audio);
    return samples;
}

static inline sn_floats read_samples(const char *path)
{
    return read_source((sn_audio_source){.path = path}, RATE, nullptr);
}

static inline sn_floats allocate_zeros(size_t count)
{
    sn_floats values = {
        .items = calloc(count + 1, sizeof(float)), .count = count, .capacity = count + 1};
    require(values.items);
    return values;
}

static inline void scale_samples(sn_floats values, double gain)
{
    for (size_t i = 0; i < values.count; i++)
        values.items[i] *= (float)gain;
}

static inline double compute_energy(sn_floats values)
{
    double sum = 0;
    for (size_t i = 0; i < values.count; i++)
        sum += (double)values.items[i] * values.items[i];
    return sum;
}

static inline sn_mfcc *open_mfcc(sn_mfcc_config config, const float *warp_factors,
                                 uint32_t warp_count)
{
    senone_error error;
    sn_mfcc *mfcc = sn_mfcc_open(&config, warp_factors, warp_count, &error);
    assert_ok(mfcc, error);
    return mfcc;
}

/* Feeds all the samples at once, and closes `mfcc`. */
static inline sn_floats compute_mfcc(sn_mfcc *mfcc, sn_floats samples)
{
    const size_t frame_count = sn_mfcc_count_frames(mfcc, samples.count);
    const sn_floats cepstra = allocate_zeros(frame_count * sn_mfcc_get_frame_size(mfcc));
    assert_int_equal(sn_mfcc_feed(mfcc, samples.items, samples.count, cepstra.items), frame_count);
    sn_mfcc_close(mfcc);
    return cepstra;
}

/* Returns the cepstra of `samples` with the default configuration and a preview, as for files. */
static inline sn_floats compute_default_cepstra(sn_floats samples)
{
    sn_mfcc *mfcc = open_mfcc(sn_mfcc_get_default_config(RATE), nullptr, 0);
    sn_mfcc_preview(mfcc, samples.items, SN_MIN(samples.count, 4 * RATE));
    return compute_mfcc(mfcc, samples);
}

#endif
