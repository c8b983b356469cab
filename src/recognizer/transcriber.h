/* Multithreaded transcription of recordings, with results in input order.
 *
 * A thread reads one adaptation group from the earliest speaker or long recording that no other
 * thread is reading, releases that reader, and decodes the group. Results are buffered until they
 * can be delivered in order, so no thread blocks on another's search. */
#ifndef SN_RECOGNIZER_TRANSCRIBER_H
#define SN_RECOGNIZER_TRANSCRIBER_H

#include "corpus/corpus.h"
#include "recognizer/settings.h"
#include "recognizer/transcript_builder.h"

typedef struct {
    sn_settings settings;
    sn_transcript_builder builder; /* holds the last transcript that was delivered */
    uint32_t thread_count;
    struct sn_transcriber_worker *workers; /* `thread_count` elements */
    struct sn_transcriber_input *inputs;   /* `thread_count` elements */
} sn_transcriber;

/* Initializes `transcriber` with a copy of `options`. `resource` must outlive it. Returns false on
 * failure. Call sn_transcriber_free even on failure. */
[[nodiscard]] bool sn_transcriber_init(sn_transcriber *transcriber,
                                       const sn_search_resource *resource,
                                       const senone_transcribe_options *options,
                                       senone_error *error);
/* Releases the members of `transcriber`. */
void sn_transcriber_free(sn_transcriber *transcriber);

/* Transcribes the `utterance_count` `utterances`, and passes each transcript or read error to
 * `receiver`. Returns false only if the whole job fails or is cancelled. */
[[nodiscard]] bool sn_transcribe(sn_transcriber *transcriber, const sn_utterance *utterances,
                                 size_t utterance_count, const senone_receiver *receiver,
                                 senone_error *error);

#endif
