/* Decodes utterances that may each contain several commands, that is, sentences of a grammar.
 *
 * An utterance is first decoded as one command, which may contain pauses. It is then split at its
 * longest pauses, and the parts outside an accepted command are decoded in the same way. */
#ifndef SN_RECOGNIZER_COMMAND_DECODER_H
#define SN_RECOGNIZER_COMMAND_DECODER_H

#include "recognizer/utterance_verification.h"

/* Sets the words of each of the `utterance_count` `utterances` to those of its accepted commands.
 * `recognizer` runs the adapted pass with the grammar. Returns false on failure. */
[[nodiscard]] bool sn_decode_commands(sn_utterance_verifier *verifier, const sn_settings *settings,
                                      sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                                      size_t utterance_count, senone_error *error);

#endif
