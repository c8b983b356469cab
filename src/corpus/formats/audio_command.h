/* Interprets the audio commands of Kaldi and Lhotse manifests. No command is ever executed: one
 * that only decodes a file, or a channel or time range of it, is replaced by that selection. */
#ifndef SN_CORPUS_FORMATS_AUDIO_COMMAND_H
#define SN_CORPUS_FORMATS_AUDIO_COMMAND_H

#include "corpus/reader.h"

/* Sets `audio` from `source`, a file name or, if `is_command`, a shell pipeline, in the manifest at
 * `manifest_path`. Returns false and sets `error`, without a source location, if the pipeline does
 * anything else than select audio. */
[[nodiscard]] bool sn_resolve_recipe_audio(sn_corpus_reader *reader, const char *manifest_path,
                                           sn_span source, bool is_command, sn_audio_source *audio,
                                           senone_error *error);
/* Narrows `audio` to the range from `start` to `end`, in seconds from its current start. An `end`
 * of 0 retains the current end. Fails if the result is empty. */
[[nodiscard]] bool sn_audio_source_select_range(sn_audio_source *audio, double start, double end,
                                                senone_error *error);
/* Narrows `audio` to its 1-based `channel`; 0 changes nothing. Fails if `audio` is already one
 * channel and `channel` exceeds 1. */
[[nodiscard]] bool sn_audio_source_select_channel(sn_audio_source *audio, uint32_t channel,
                                                  senone_error *error);

#endif
