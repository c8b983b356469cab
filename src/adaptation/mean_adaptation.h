/* Mean adaptation by regression class. It models phone-specific shifts that a single fMLLR
 * transform cannot. The classes form a hierarchy: phones, their HMM states, and tied states. */
#ifndef SN_ADAPTATION_MEAN_ADAPTATION_H
#define SN_ADAPTATION_MEAN_ADAPTATION_H

#include "acoustic/gmm/residual_scorer.h"
#include "alignment/aligner.h"

/* Sufficient statistics of one regression class. */
typedef struct {
    float occupancy;
    float precision[SN_FEATURE_STRIDE], weighted_residual[SN_FEATURE_STRIDE];
} sn_regression_class_stats;

/* Zero-initialize before use. */
typedef struct {
    const sn_gmm_scorer *base; /* with dependency links, the GMMs of the residuals */
    sn_dependency_links links;
    sn_residual_scorer residual_scorer;
    const sn_tying *tying;
    SN_ARRAY(sn_regression_class_stats) state_stats;
    sn_indices rows;
    sn_gmm_scorer scorer; /* the adapted model; shares everything but `rows` with the base */
} sn_mean_adaptation;

/* Resets the statistics. `base` and `tying` are borrowed while `adaptation` is in use. Returns
 * false on allocation failure. `adaptation->scorer` is invalid until sn_mean_adaptation_apply. */
[[nodiscard]] bool sn_mean_adaptation_start(sn_mean_adaptation *adaptation,
                                            const sn_gmm_scorer *base, const sn_tying *tying);
/* Adds the statistics of one utterance if `sign` is 1, or subtracts them if it is -1.
 * `word_posteriors` has a weight for each word of the transcript. `state_gmm` is scratch space, as
 * for sn_gmm_scorer_dequantize_mixture. */
void sn_mean_adaptation_accumulate(sn_mean_adaptation *adaptation, sn_gmm_set *state_gmm,
                                   const sn_alignment *alignment, const float *features,
                                   const float *word_posteriors, float sign);
/* Recomputes `adaptation->scorer` from the base model and the current statistics. */
void sn_mean_adaptation_apply(sn_mean_adaptation *adaptation);
/* Releases the statistics and the adapted model. */
void sn_mean_adaptation_free(sn_mean_adaptation *adaptation);

#endif
