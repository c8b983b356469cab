/* Utterance verification: rejection of out-of-grammar speech.
 *
 * A grammar search always returns its best sentence, so the audio is also decoded with background
 * models: the model's own LM and, if its vocabulary is small, a phone loop. A sentence is accepted
 * only if it scores within a margin of them. These passes are unadapted, because adapting to an
 * incorrect sentence would raise its likelihood. */
#ifndef SN_RECOGNIZER_UTTERANCE_VERIFICATION_H
#define SN_RECOGNIZER_UTTERANCE_VERIFICATION_H

#include "recognizer/settings.h"

/* Zero-initialize before use. The recognizers are created on first use. */
typedef struct {
    sn_recognizer *background_lm, *phone_loop, *grammar;
} sn_utterance_verifier;

/* Decodes and verifies the `utterance_count` `utterances`, each of which must have a lattice.
 * `recognizer` runs the adapted pass with the grammar. Rejected utterances have no words. Returns
 * false on failure. */
[[nodiscard]] bool sn_decode_and_verify(sn_utterance_verifier *verifier,
                                        const sn_settings *settings, sn_recognizer *recognizer,
                                        sn_decoder_utterance *utterances, size_t utterance_count,
                                        senone_error *error);
/* Releases the members of `verifier`. */
void sn_utterance_verifier_free(sn_utterance_verifier *verifier);

#endif
