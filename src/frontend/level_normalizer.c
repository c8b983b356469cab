#include "frontend/level_normalizer.h"

#include "frontend/cmn.h"
#include "frontend/level_change.h"
#include "frontend/mfcc_tables.h"

#include <math.h>
#include <string.h>

enum {
    WINDOW_FRAMES = 30 * SN_FRAMES_PER_SECOND,
    MIN_VOICED_FRAMES = 15 /* a part with fewer retains the gain of the previous part */
};

static bool has_voiced_speech(const sn_voicing_frame *voicing, size_t frame_count)
{
    size_t voiced_count = 0;
    for (size_t t = 0; t < frame_count; t++)
        voiced_count += voicing[t].is_voiced;
    return voiced_count >= MIN_VOICED_FRAMES;
}

static bool normalize_part(sn_level_normalizer *normalizer, const sn_mfcc_config *config,
                           const float *samples, float *cepstra, size_t frame_count, bool is_speech,
                           senone_error *error)
{
    if (is_speech && !normalizer->mfcc) {
        const float level_db = sn_cmn_estimate_level_db(config, cepstra, frame_count);
        if (!normalizer->has_reference)
            normalizer->reference_level_db = level_db;
        normalizer->has_reference = true;
        if (fabsf(level_db - normalizer->reference_level_db) >= SN_CMN_MAX_LEVEL_SPREAD_DB
            && !(normalizer->mfcc = sn_mfcc_open(config, nullptr, 0, error)))
            return false;
    }
    if (!normalizer->mfcc)
        return true;
    if (is_speech) {
        sn_mfcc_extract_utterance(normalizer->mfcc, samples, frame_count, cepstra);
        normalizer->gain_db =
            normalizer->reference_level_db - sn_cmn_estimate_level_db(config, cepstra, frame_count);
    }
    const float c0_offset = normalizer->gain_db / sn_compute_db_per_c0(config);
    for (size_t t = 0; t < frame_count; t++)
        cepstra[t * config->cepstrum_count] += c0_offset;
    return true;
}

bool sn_level_normalizer_update(sn_level_normalizer *normalizer, const sn_mfcc_config *config,
                                float *cepstra, size_t frame_count, bool is_at_end,
                                senone_error *error)
{
    const size_t window_length = frame_count - normalizer->first_frame,
                 dim = config->cepstrum_count,
                 frame_shift = config->sample_rate / SN_FRAMES_PER_SECOND;
    if (window_length < (is_at_end ? 1 : WINDOW_FRAMES))
        return true;
    float *window = cepstra + normalizer->first_frame * dim;
    sn_floats *samples = &normalizer->samples;
    SN_AUTO_POINTER sn_voicing_frame *voicing = calloc(window_length, sizeof *voicing);
    SN_AUTO_ARRAY sn_indices boundaries = {};
    if (!voicing
        || !sn_analyze_voicing(samples->items, samples->count, config->sample_rate, voicing,
                               window_length)
        || !sn_find_level_changes(voicing, window, window_length, dim, &boundaries))
        return sn_fail_memory(error);
    /* A part that starts in the second half is deferred, so that its level is estimated well. */
    size_t start = 0;
    for (size_t i = 0; i < boundaries.count && (is_at_end || start < window_length / 2); i++) {
        const size_t length = boundaries.items[i] - start;
        if (!normalize_part(normalizer, config, samples->items + start * frame_shift,
                            window + start * dim, length,
                            has_voiced_speech(voicing + start, length), error))
            return false;
        start += length;
    }
    normalizer->first_frame += start;
    samples->count -= start * frame_shift;
    memmove(samples->items, samples->items + start * frame_shift, samples->count * sizeof(float));
    return true;
}

void sn_level_normalizer_free(sn_level_normalizer *normalizer)
{
    SN_FREE_ARRAYS(&normalizer->samples);
    sn_mfcc_close(normalizer->mfcc);
}
