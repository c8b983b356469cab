/* A decoding graph in which any phone may follow any other: a background model for rejecting
 * out-of-grammar speech. */
#ifndef SN_MODEL_PHONE_LOOP_H
#define SN_MODEL_PHONE_LOOP_H

#include "model/model.h"

/* Zero-initialize before use. Must not be moved once built. */
typedef struct {
    sn_lexicon lexicon; /* each phone is a word */
    sn_decoding_graph graph;
} sn_phone_loop;

/* Builds `loop` over the non-silence phones of `model`. Returns false on failure. Call
 * sn_phone_loop_free even on failure. */
[[nodiscard]] bool sn_phone_loop_build(sn_phone_loop *loop, const sn_symbol_table *phones,
                                       const sn_acoustic_model *acoustic, senone_error *error);
/* Releases the members of `loop`. */
void sn_phone_loop_free(sn_phone_loop *loop);

#endif
