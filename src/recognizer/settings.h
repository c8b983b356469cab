/* Validated transcription options, with defaults resolved from the model. */
#ifndef SN_RECOGNIZER_SETTINGS_H
#define SN_RECOGNIZER_SETTINGS_H

#include "audio/audio.h"
#include "model/search_resource.h"
#include "recognizer/recognizer.h"

#include <senone/transcribe.h>

typedef struct {
    const sn_search_resource *resource;
    const sn_acoustic_model *acoustic;
    senone_transcribe_options options;
    sn_recognizer_options search;
} sn_settings;

/* Initializes `settings` with a copy of `options`. `resource` must outlive it. Returns false if an
 * option is out of range. */
[[nodiscard]] bool sn_settings_init(sn_settings *settings, const sn_search_resource *resource,
                                    const senone_transcribe_options *options, senone_error *error);
/* Returns `source` with the channel and raw sample rate of `settings`, if it is a file. */
sn_audio_source sn_settings_configure_source(const sn_settings *settings, sn_audio_source source);

#endif
