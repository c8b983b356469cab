/* A network as a source of tied-state costs. */
#ifndef SN_ACOUSTIC_NEURAL_NETWORK_SCORER_H
#define SN_ACOUSTIC_NEURAL_NETWORK_SCORER_H

#include "acoustic/scorer.h"

/* The factor on a network's outputs. It makes the usual LM weight of a GMM the best one, so that LM
 * weights and beams mean the same for both kinds of model. */
constexpr float SN_NETWORK_SCORE_SCALE = 10;

/* Returns a scorer that borrows `network`. The best state of each frame costs 0. */
sn_scorer sn_scorer_from_network(const sn_neural_network *network);

#endif
