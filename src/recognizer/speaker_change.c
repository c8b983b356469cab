#include "recognizer/speaker_change.h"

/* The threshold on the squared distance between two means, in units of the pooled frame variance,
 * is DRIFT_TOLERANCE for variation within a speaker, plus SAMPLING_TOLERANCE over each frame count
 * for the phonetic content. */
static constexpr double DRIFT_TOLERANCE = 0.06;
static constexpr double SAMPLING_TOLERANCE = 30;

void sn_speaker_stats_accumulate(sn_speaker_stats *stats, const float *cepstra, size_t frame_count,
                                 uint32_t cepstrum_count)
{
    sn_cmn_accumulate(&stats->cmn_stats, cepstra, frame_count, cepstrum_count);
    stats->frame_count += (double)frame_count;
    for (const float *frame = cepstra; frame < cepstra + frame_count * cepstrum_count;
         frame += cepstrum_count)
        for (uint32_t d = 0; d < cepstrum_count; d++) {
            stats->sum[d] += frame[d];
            stats->sum_of_squares[d] += (double)frame[d] * frame[d];
        }
}

static double compute_scatter(const sn_speaker_stats *stats, uint32_t d)
{
    return stats->sum_of_squares[d] - stats->sum[d] * stats->sum[d] / stats->frame_count;
}

bool sn_is_same_speaker(const sn_speaker_stats *first, const sn_speaker_stats *second,
                        uint32_t cepstrum_count)
{
    double distance = 0;
    for (uint32_t d = 0; d < cepstrum_count; d++) {
        const double mean_difference = first->cmn_stats.sum[d] / first->cmn_stats.frame_count
                                       - second->cmn_stats.sum[d] / second->cmn_stats.frame_count;
        distance += mean_difference * mean_difference * (first->frame_count + second->frame_count)
                    / (compute_scatter(first, d) + compute_scatter(second, d));
    }
    return distance / cepstrum_count
           < DRIFT_TOLERANCE
                 + SAMPLING_TOLERANCE
                       * (1 / first->cmn_stats.frame_count + 1 / second->cmn_stats.frame_count);
}
