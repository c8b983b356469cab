/* Random initialization, for an untrained model or a restart. */
#ifndef SN_GENERIC_HMM_INITIALIZATION_H
#define SN_GENERIC_HMM_INITIALIZATION_H

#include "base/random.h"
#include "generic_hmm/workload.h"

/* Writes the `variance` of all observations in each dimension, or 1 for a constant dimension. */
void sn_hmm_compute_global_variance(const senone_hmm *hmm, const sn_hmm_workload *workload,
                                    float *variance);

/* Randomizes the initial and transition probabilities in `tables`, preserving zeros. */
void sn_hmm_randomize_transitions(const senone_hmm *hmm, sn_hmm_tables *tables, sn_random *random);
/* Randomizes the emissions or GMMs in `parameters`, a copy of the model's, preserving its zero
 * emissions. `variance` is the global variance. Returns false if allocation fails. */
[[nodiscard]] bool sn_hmm_randomize_output(const senone_hmm *hmm, const sn_hmm_workload *workload,
                                           const float *variance, sn_hmm_parameters *parameters,
                                           sn_random *random, senone_error *error);

#endif
