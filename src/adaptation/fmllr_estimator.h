/* Estimation of one speaker's fMLLR transform from aligned speech. */
#ifndef SN_ADAPTATION_FMLLR_ESTIMATOR_H
#define SN_ADAPTATION_FMLLR_ESTIMATOR_H

#include "alignment/aligner.h"

/* Working memory for one thread. Zero-initialize before use. */
typedef struct {
    sn_transform_accumulator *stats;
    sn_gmm_set state_gmm; /* the current tied state's GMM, dequantized */
} sn_fmllr_estimator;

/* Resets the statistics for the feature dimension of `scorer`. Returns false and sets `error` on
 * allocation failure. */
[[nodiscard]] bool sn_fmllr_estimator_start(sn_fmllr_estimator *estimator,
                                            const sn_gmm_scorer *scorer, senone_error *error);
/* Accumulates fMLLR statistics of `features`, with Gaussian posteriors from `transformed_features`
 * (`features` under the current transform). `word_posteriors` has a weight for each word of the
 * transcript, or is nullptr. Stops once the statistics hold `max_frame_count` frames. */
void sn_fmllr_estimator_accumulate(sn_fmllr_estimator *estimator, const sn_gmm_scorer *scorer,
                                   const sn_alignment *alignment, const float *features,
                                   const float *transformed_features, const float *word_posteriors,
                                   double max_frame_count);
/* Estimates `transform` from the statistics with sn_estimate_fmllr. Returns false and sets `error`
 * on failure. */
[[nodiscard]] bool sn_fmllr_estimator_finish(sn_fmllr_estimator *estimator,
                                             const sn_fmllr_basis *basis, sn_affine *transform,
                                             senone_error *error);
/* Releases the working memory and leaves `estimator` reusable. */
void sn_fmllr_estimator_free(sn_fmllr_estimator *estimator);

#endif
