#include "frontend/cmn.h"

#include "frontend/mfcc_tables.h"

#include <math.h>

enum { SPEECH_DYNAMIC_RANGE = 30, PRIOR_FRAMES = 50, LEVEL_BINS = 256 };

/* Returns the 95th percentile of c0. One unit of c0 is about 1 dB. */
static float estimate_speech_level(const float *cepstra, size_t frame_count, uint32_t dim)
{
    float peak = -INFINITY;
    for (size_t t = 0; t < frame_count; t++)
        peak = SN_MAX(peak, cepstra[t * dim]);
    size_t histogram[LEVEL_BINS] = {};
    for (size_t t = 0; t < frame_count; t++)
        histogram[(size_t)SN_MIN(4 * (peak - cepstra[t * dim]), LEVEL_BINS - 1.0f)]++;
    /* Capped at 30 frames, so that a short word in a long silence still sets the level. */
    const size_t target_count = SN_MIN(frame_count / 20, (size_t)30);
    size_t bin = 0;
    for (size_t cumulative_count = histogram[0]; cumulative_count < target_count;
         cumulative_count += histogram[bin])
        bin++;
    return peak - (float)bin / 4;
}

void sn_cmn_accumulate(sn_cmn_stats *stats, const float *cepstra, size_t frame_count, uint32_t dim)
{
    assert(dim <= SN_MAX_CEPSTRA);
    const float threshold = estimate_speech_level(cepstra, frame_count, dim) - SPEECH_DYNAMIC_RANGE;
    for (size_t t = 0; t < frame_count; t++) {
        const float *frame = cepstra + t * dim;
        const float weight = SN_CLAMP((frame[0] - threshold) / 10 + 0.5f, 0.0f, 1.0f);
        stats->frame_count += weight;
        for (uint32_t d = 0; d < dim; d++)
            stats->sum[d] += weight * frame[d];
    }
}

void sn_cmn_estimate_mean(const sn_cmn_stats *stats, const float *prior, uint32_t dim, float *mean)
{
    for (uint32_t d = 0; d < dim; d++) {
        const double prior_count = prior && d > 0 ? PRIOR_FRAMES : 1e-9;
        mean[d] = (float)((stats->sum[d] + prior_count * (prior ? prior[d] : 0))
                          / (stats->frame_count + prior_count));
    }
}

float sn_cmn_estimate_level_db(const sn_mfcc_config *config, const float *cepstra,
                               size_t frame_count)
{
    sn_cmn_stats stats = {};
    float mean_c0;
    sn_cmn_accumulate(&stats, cepstra, frame_count, config->cepstrum_count);
    sn_cmn_estimate_mean(&stats, nullptr, 1, &mean_c0);
    return mean_c0 * sn_compute_db_per_c0(config);
}
