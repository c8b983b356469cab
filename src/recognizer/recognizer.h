/* Multi-pass recognition: a speaker-independent pass, fMLLR and mean adaptation, and an adapted
 * pass. */
#ifndef SN_RECOGNIZER_RECOGNIZER_H
#define SN_RECOGNIZER_RECOGNIZER_H

#include "decoder/decoder.h"

typedef struct {
    bool fast; /* one pass, with no adaptation */
    sn_lm_weights weights;
    float beam; /* of the final pass, in LM-scale nats; 0 for the default */
    uint32_t nbest;
    const sn_factored_lm *rescoring_lm; /* or nullptr */
} sn_recognizer_options;

/* Returns the options of the final pass for `options`, with the default beam resolved. */
sn_pass_options sn_recognizer_get_final_pass_options(const sn_acoustic_model *acoustic,
                                                     const sn_recognizer_options *options);

typedef struct sn_recognizer sn_recognizer;

/* Creates a recognizer for one thread, with a copy of `options`. `acoustic` and `graph` must
 * outlive it. Returns a recognizer to release with sn_recognizer_close, or nullptr on failure. */
[[nodiscard]] sn_recognizer *sn_recognizer_open(const sn_acoustic_model *acoustic,
                                                const sn_decoding_graph *graph,
                                                const sn_recognizer_options *options,
                                                senone_error *error);
/* Releases `recognizer`, which may be nullptr. */
void sn_recognizer_close(sn_recognizer *recognizer);

/* Decodes the `utterance_count` `utterances` of one speaker with joint adaptation, and stores each
 * result in its utterance. No state carries over between calls. Returns false on failure. */
[[nodiscard]] bool sn_recognize(sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                                size_t utterance_count, senone_error *error);

#endif
