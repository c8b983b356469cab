/* Likelihoods, paths, posteriors and training, as senone/hmm.h describes them. */
#ifndef SN_GENERIC_HMM_INFERENCE_H
#define SN_GENERIC_HMM_INFERENCE_H

#include "generic_hmm/model.h"

/* The outputs of inference. With neither `paths` nor `step_callback`, only scores are computed. */
typedef struct {
    double *scores;  /* by sequence: the log likelihood, or with `paths` the Viterbi score */
    uint32_t *paths; /* the Viterbi paths, concatenated; or nullptr */
    senone_hmm_step *step_callback; /* receives the posteriors in time order; or nullptr */
    void *context;
} sn_hmm_query;

/* Computes the outputs that `query` requests for each of the `sequences`. */
[[nodiscard]] bool sn_hmm_infer(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                size_t sequence_count, const senone_hmm_options *options,
                                sn_hmm_query query, senone_error *error);

/* Trains `hmm` on `sequences` with Baum-Welch, and writes the best restart's result to `fit`. On
 * failure `hmm` is unchanged. */
[[nodiscard]] bool sn_hmm_train(senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                size_t sequence_count, const senone_hmm_options *options,
                                senone_hmm_fit *fit, senone_error *error);

#endif
