/* Tuning constants of the beam search. They are fixed for the lifetime of a search; the values that
 * change from pass to pass (beam, LM weight, token limit) are in sn_search_options. */
#ifndef SN_DECODER_SEARCH_CONFIG_H
#define SN_DECODER_SEARCH_CONFIG_H

#include "base/error.h"

#include <stdint.h>

typedef struct {
    /* The threshold for entering a phone is tighter than the beam by beam / this. 2 to 1000. */
    int32_t phone_entry_margin_divisor;
    /* The threshold for entering a word is tighter again by this many tenths of the beam. 0 to 5.
     */
    int32_t word_entry_margin_tenths;
    /* Histogram pruning never narrows the beam below beam / this. 1 to 128. */
    int32_t min_histogram_beam_divisor;

    /* Fraction of the LM look-ahead that is applied within a word; the remainder is applied at the
     * word end. 0 to 1. */
    float lm_lookahead_scale;
    /* Anticipated LM costs, in units of 1 / SN_LM_SCALE nat; 0 to 16 nats. A path in a last phone
     * or in silence has no LM cost for its next word yet, and would displace paths that do. These
     * are added on entering such a node and subtracted on leaving it. */
    int32_t last_phone_lookahead_cost, silence_lookahead_cost;

    /* Frames of acoustic look-ahead beyond the end of a block. 0 to SN_BLOCK_FRAMES. */
    int32_t min_lookahead_frames;

    /* Cost of a phone transition in the look-ahead's phone loop, which substitutes for lexical and
     * LM costs. In acoustic cost units, 0 to 4000. */
    int32_t phone_switch_cost;

    /* The search network is cleared between utterances once it reaches this size. At least 0. */
    int32_t max_network_bytes;

    /* Lattice beam as a fraction of the search beam. 0.01 to 1. */
    float lattice_beam_scale;
    /* Scale on lattice scores for word posteriors. It is below 1 because the models are
     * overconfident at the LM weight alone. 0.01 to 1. */
    double posterior_scale;
} sn_search_config;

extern const sn_search_config sn_default_search_config;
/* The defaults for a network, whose frames are longer and whose scores are sharper. */
extern const sn_search_config sn_neural_search_config;

/* Returns false, with an error that names the member and its value, if a member of `config` is
 * outside its documented range. */
[[nodiscard]] bool sn_search_config_check(const sn_search_config *config, senone_error *error);

#endif
