/* Reads observation sequences, of symbols or of vectors, from text. */
#ifndef SN_GENERIC_HMM_OBSERVATIONS_H
#define SN_GENERIC_HMM_OBSERVATIONS_H

#include "generic_hmm/model.h"

/* Zero-initialize before use. */
struct senone_hmm_observations {
    SN_ARRAY(senone_hmm_sequence) sequences;
    sn_indices symbols;
    sn_floats values;
    sn_arena names;
};

/* Reads the sequences in `path`, with the symbols or dimension of `hmm`. Even on failure, release
 * `observations` with sn_hmm_observations_free. */
[[nodiscard]] bool sn_hmm_observations_read(senone_hmm_observations *observations,
                                            const senone_hmm *hmm, const char *path,
                                            senone_error *error);
/* Releases the contents of `observations`, but not the struct itself. */
void sn_hmm_observations_free(senone_hmm_observations *observations);

#endif
