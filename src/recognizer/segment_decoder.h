/* Decodes one speaker's segments, with utterance verification if the resource is a grammar. */
#ifndef SN_RECOGNIZER_SEGMENT_DECODER_H
#define SN_RECOGNIZER_SEGMENT_DECODER_H

#include "recognizer/utterance_verification.h"

/* Per-thread working memory. Zero-initialize before use. */
typedef struct {
    sn_recognizer *recognizer;
    sn_utterance_verifier verifier;
} sn_segment_decoder;

/* Decodes the `utterance_count` `utterances` in place, as sn_recognize does, except that utterances
 * at different levels do not share CMN or adaptation. Every call on one `segment_decoder` must pass
 * the same `settings`. Returns false on failure. */
[[nodiscard]] bool sn_decode_segments(sn_segment_decoder *segment_decoder,
                                      const sn_settings *settings, sn_decoder_utterance *utterances,
                                      size_t utterance_count, senone_error *error);
/* Releases the members of `segment_decoder`. */
void sn_segment_decoder_free(sn_segment_decoder *segment_decoder);

#endif
