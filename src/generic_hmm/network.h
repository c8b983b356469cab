/* Converts a model to trellis inputs: a graph of log probabilities, and an emitter per sequence. */
#ifndef SN_GENERIC_HMM_NETWORK_H
#define SN_GENERIC_HMM_NETWORK_H

#include "generic_hmm/densities.h"
#include "generic_hmm/model.h"
#include "trellis/trellis.h"

typedef struct {
    sn_hmm_graph graph;         /* the non-zero transitions; a state's output is its own index */
    bool is_reversed;           /* the graph runs from the last time step to the first */
    const float *log_emissions; /* [symbol][state] */
    sn_hmm_densities densities;
    sn_arena arena;
} sn_hmm_network;

/* Builds `network` from `parameters`. Even on failure, release with sn_arena_free(&network->arena).
 */
[[nodiscard]] bool sn_hmm_network_build(sn_hmm_network *network, const senone_hmm *hmm,
                                        const sn_hmm_parameters *parameters, bool is_reversed,
                                        senone_error *error);

typedef struct {
    const sn_hmm_network *network;
    const senone_hmm_sequence *sequence;
} sn_hmm_input;

/* Returns an emitter that scores `input`, which must outlive it. */
sn_emitter sn_hmm_create_emitter(sn_hmm_input *input);

#endif
