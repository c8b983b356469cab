/* Incremental one-pass decoding with online CMN. */
#ifndef SN_RECOGNIZER_ONLINE_DECODER_H
#define SN_RECOGNIZER_ONLINE_DECODER_H

#include "recognizer/settings.h"

typedef struct {
    const sn_settings *settings;
    sn_pass_options options;
    sn_decoder decoder;
    sn_cmn_stats cmn_history;   /* from previous utterances */
    size_t decoded_frame_count; /* of the current utterance */
} sn_online_decoder;

/* Initializes `online` with the final-pass settings of `options`. `settings` must outlive it.
 * Returns false on failure. Call sn_online_decoder_free even on failure. */
[[nodiscard]] bool sn_online_decoder_init(sn_online_decoder *online, const sn_settings *settings,
                                          const sn_recognizer_options *options,
                                          senone_error *error);
/* Releases the members of `online`. */
void sn_online_decoder_free(sn_online_decoder *online);

/* Starts a new utterance. */
void sn_online_decoder_start(sn_online_decoder *online);
/* Decodes the complete blocks of new frames in `utterance`, which holds all its frames so far. If
 * there were any, replaces its words with the completed words of the best partial hypothesis.
 * Returns false on failure. */
[[nodiscard]] bool sn_online_decoder_advance(sn_online_decoder *online,
                                             sn_decoder_utterance *utterance, senone_error *error);
/* Decodes the remaining frames of `utterance` and stores its result, as the final pass of
 * sn_recognize does. Returns false on failure. */
[[nodiscard]] bool sn_online_decoder_finish(sn_online_decoder *online,
                                            sn_decoder_utterance *utterance, senone_error *error);
/* Adds `utterance` to the CMN history that later utterances use. */
void sn_online_decoder_update_cmn(sn_online_decoder *online, const sn_decoder_utterance *utterance);

#endif
