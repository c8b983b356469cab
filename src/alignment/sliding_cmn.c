#include "alignment/sliding_cmn.h"

#include "frontend/segmenter.h"

constexpr int CHUNK_FRAMES = 250;
/* Chunks on each side of a chunk that contribute to its mean. */
constexpr int CONTEXT_CHUNKS = 2;

typedef struct {
    /* Empty if the chunk has no speech: long silence must not be normalized to speech level. */
    sn_cmn_stats speech_stats;
    float mean[SN_MAX_CEPSTRA];
} chunk;

static void add_stats(sn_cmn_stats *total, const sn_cmn_stats *part)
{
    total->frame_count += part->frame_count;
    for (size_t d = 0; d < SN_MAX_CEPSTRA; d++)
        total->sum[d] += part->sum[d];
}

/* A window without speech uses `latest_stats`: those of the last window with speech, and initially
 * those of the first speech. */
static void estimate_means(const sn_feature_config *feature_config, chunk *chunks,
                           size_t chunk_count, sn_cmn_stats latest_stats)
{
    for (size_t c = 0; c < chunk_count; c++) {
        sn_cmn_stats window_stats = {};
        for (size_t i = c - SN_MIN(c, CONTEXT_CHUNKS);
             i < SN_MIN(c + CONTEXT_CHUNKS + 1, chunk_count); i++)
            add_stats(&window_stats, &chunks[i].speech_stats);
        if (window_stats.frame_count > 0)
            latest_stats = window_stats;
        sn_cmn_estimate_mean(&latest_stats, feature_config->prior_mean,
                             feature_config->mfcc.cepstrum_count, chunks[c].mean);
    }
}

bool sn_apply_sliding_cmn(const sn_feature_config *feature_config, float *cepstra,
                          size_t frame_count)
{
    const uint32_t dim = feature_config->mfcc.cepstrum_count;
    const size_t chunk_count =
        SN_MAX(frame_count / CHUNK_FRAMES, 1); /* the last chunk includes the remainder */
    SN_AUTO_POINTER chunk *chunks = calloc(chunk_count, sizeof *chunks);
    if (!chunks)
        return false;
    sn_cmn_stats initial_stats = {};
    for (size_t c = chunk_count; c-- > 0;) {
        const float *start = cepstra + c * CHUNK_FRAMES * dim;
        const size_t length = c + 1 < chunk_count ? CHUNK_FRAMES : frame_count - c * CHUNK_FRAMES;
        if (sn_contains_speech(&feature_config->mfcc, start, length, dim)) {
            sn_cmn_accumulate(&chunks[c].speech_stats, start, length, dim);
            initial_stats = chunks[c].speech_stats;
        }
    }
    if (initial_stats.frame_count == 0)
        sn_cmn_accumulate(&initial_stats, cepstra, frame_count, dim);
    estimate_means(feature_config, chunks, chunk_count, initial_stats);
    /* Interpolate between chunk centers, because a discontinuity would resemble an acoustic event.
     */
    for (size_t t = 0; t < frame_count; t++) {
        const size_t center_offset = t - SN_MIN(t, CHUNK_FRAMES / 2);
        const float *from = chunks[SN_MIN(center_offset / CHUNK_FRAMES, chunk_count - 1)].mean;
        const float *to = chunks[SN_MIN(center_offset / CHUNK_FRAMES + 1, chunk_count - 1)].mean;
        const float interpolation_weight = (float)(center_offset % CHUNK_FRAMES) / CHUNK_FRAMES;
        for (size_t d = 0; d < dim; d++)
            cepstra[t * dim + d] -= from[d] + interpolation_weight * (to[d] - from[d]);
    }
    return true;
}
