/* Joins a recording's decoded segments into one transcript. */
#ifndef SN_RECOGNIZER_TRANSCRIPT_BUILDER_H
#define SN_RECOGNIZER_TRANSCRIPT_BUILDER_H

#include "corpus/corpus_types.h"
#include "model/search_resource.h"
#include "recognizer/segment_reader.h"

#include <senone/transcript.h>

enum { SN_CHANNEL_LABEL_SIZE = 12 };

/* Zero-initialize before use. Its buffers are reused across transcripts. */
typedef struct {
    senone_transcript transcript;
    SN_ARRAY(senone_word) words;
    sn_indices word_channels; /* empty unless several channels have words */
    SN_ARRAY(senone_alternative) alternatives;
    sn_chars text; /* null-terminated strings: the transcript's, then each alternative's */
    SN_ARRAY(senone_word) track_words; /* track after track, before they are merged */
    sn_arena phrase_words;
    char channel_label[SN_CHANNEL_LABEL_SIZE];
} sn_transcript_builder;

typedef struct {
    uint32_t channel; /* as from sn_track_list_get_channel */
    sn_speech_segment *segments;
} sn_decoded_track;

typedef struct {
    const char *id; /* used if `utterance` is nullptr; must outlive the transcript */
    double duration;
    const sn_speech_segment *segments; /* of the only track, if `track_count` is 0 */
    const sn_decoded_track *tracks;
    size_t track_count;
    const sn_utterance *utterance; /* or nullptr; must outlive the transcript */
} sn_decoded_recording;

/* Builds `builder->transcript` for `recording`, with up to `nbest` alternatives. The transcript
 * borrows word strings from `resource`, and is valid until the next call. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_build_transcript(sn_transcript_builder *builder,
                                       const sn_search_resource *resource,
                                       sn_decoded_recording recording, uint32_t nbest);
/* Releases the members of `builder`. */
void sn_transcript_builder_free(sn_transcript_builder *builder);

/* Sets the id, recording, channel, speaker and start of `transcript` for `utterance`, from which it
 * borrows. `channel` is the 1-based channel that was used, or 0, and `label` stores its label. */
void sn_set_transcript_origin(senone_transcript *transcript, const sn_utterance *utterance,
                              uint32_t channel, char label[static SN_CHANNEL_LABEL_SIZE]);

/* Sets `id` to the base name of `path` without its extension, or to "stdin" for "-". Returns false
 * on allocation failure. */
[[nodiscard]] bool sn_get_recording_id(const char *path, sn_chars *id);

#endif
