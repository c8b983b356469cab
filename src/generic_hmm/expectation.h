/* The E step of Baum-Welch: expected counts of transitions, emissions and GMM components. */
#ifndef SN_GENERIC_HMM_EXPECTATION_H
#define SN_GENERIC_HMM_EXPECTATION_H

#include "generic_hmm/workload.h"

typedef struct {
    double log_likelihood;
    sn_hmm_tables counts;
    sn_gmm_stats gmm_stats;
    sn_arena arena;
} sn_hmm_expectation;

/* Computes the log likelihood of `workload` under `parameters` and, if `with_counts`, the expected
 * counts. A sequence of zero probability is an error; an empty one is skipped. Even on failure,
 * release `expectation` with sn_hmm_expectation_free. */
[[nodiscard]] bool sn_hmm_run_e_step(sn_hmm_expectation *expectation, const senone_hmm *hmm,
                                     const sn_hmm_parameters *parameters,
                                     const sn_hmm_workload *workload, bool with_counts,
                                     senone_error *error);
/* Releases the counts and statistics of `expectation`. */
void sn_hmm_expectation_free(sn_hmm_expectation *expectation);

#endif
