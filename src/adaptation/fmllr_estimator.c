#include "adaptation/fmllr_estimator.h"

/* Silence carries little speaker information, so its frames are down-weighted and subsampled. */
constexpr float silence_weight = 0.1f;
constexpr int SILENCE_FRAME_STRIDE = 4;
/* Segments with a lower weight are skipped. */
constexpr float min_segment_weight = 0.01f;

bool sn_fmllr_estimator_start(sn_fmllr_estimator *estimator, const sn_gmm_scorer *scorer,
                              senone_error *error)
{
    const uint32_t component_capacity = SN_MAX_COMPONENTS;
    if (estimator->state_gmm.dim != scorer->dim) {
        sn_gmm_set_free(&estimator->state_gmm);
        if (!sn_gmm_set_create(&estimator->state_gmm, scorer->dim, 1, &component_capacity, error))
            return false;
    }
    if (!estimator->stats && !(estimator->stats = calloc(1, sizeof *estimator->stats)))
        return sn_fail_memory(error);
    sn_transform_accumulator_reset(estimator->stats, scorer->dim, scorer->kernels);
    return true;
}

void sn_fmllr_estimator_accumulate(sn_fmllr_estimator *estimator, const sn_gmm_scorer *scorer,
                                   const sn_alignment *alignment, const float *features,
                                   const float *transformed_features, const float *word_posteriors,
                                   double max_frame_count)
{
    sn_gmm_posteriors posteriors;
    for (sn_state_segment segment = {}; sn_next_state_segment(alignment, &segment)
                                        && estimator->stats->stats.occupancy < max_frame_count;) {
        const bool is_silence = segment.phone->phone_instance.pronunciation == SN_NONE;
        const float weight = is_silence ? silence_weight
                             : word_posteriors
                                 ? word_posteriors[segment.phone->phone_instance.word_index]
                                 : 1;
        const size_t frame_stride = is_silence ? SILENCE_FRAME_STRIDE : 1;
        if (weight < min_segment_weight
            || SN_ROUND_UP(segment.first_frame, frame_stride) >= segment.end_frame)
            continue;
        sn_gmm_scorer_dequantize_mixture(scorer, segment.state, &estimator->state_gmm);
        for (size_t t = SN_ROUND_UP(segment.first_frame, frame_stride); t < segment.end_frame;
             t += frame_stride) {
            sn_gmm_compute_posteriors(&estimator->state_gmm, 0,
                                      transformed_features + t * SN_FEATURE_STRIDE, &posteriors);
            sn_transform_accumulate_fmllr(estimator->stats, features + t * SN_FEATURE_STRIDE,
                                          &estimator->state_gmm, 0, &posteriors,
                                          weight * (float)frame_stride);
        }
    }
}

bool sn_fmllr_estimator_finish(sn_fmllr_estimator *estimator, const sn_fmllr_basis *basis,
                               sn_affine *transform, senone_error *error)
{
    sn_transform_accumulator_flush(estimator->stats);
    return sn_estimate_fmllr(estimator->stats, basis, transform, error);
}

void sn_fmllr_estimator_free(sn_fmllr_estimator *estimator)
{
    free(estimator->stats);
    sn_gmm_set_free(&estimator->state_gmm);
    *estimator = (sn_fmllr_estimator){};
}
