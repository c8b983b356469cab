/* Streams the text of transcripts, for consumers that need no times or speakers. */
#ifndef SN_FORMATS_SENTENCE_READER_H
#define SN_FORMATS_SENTENCE_READER_H

#include "formats/segments.h"

typedef struct {
    sn_transcript_options options;
    /* `sentence` is nonempty, and valid during the call. Returns false and sets `error` to stop. */
    bool (*receive)(void *context, sn_span sentence, senone_error *error);
    void *context;
    const senone_observer *observer; /* warned of skipped tiers; may be nullptr */
} sn_sentence_reader;

/* Passes each line, cue or utterance of the file or directory at `path` to `reader->receive`, and
 * prefixes its error with the file and line. Plain text of any size is read in bounded memory.
 * A malformed file in a directory is skipped if the observer can report it, and fails otherwise. */
[[nodiscard]] bool sn_read_sentences(const sn_sentence_reader *reader, const char *path,
                                     senone_error *error);

#endif
