/* The data structures of a corpus. */
#ifndef SN_CORPUS_CORPUS_TYPES_H
#define SN_CORPUS_CORPUS_TYPES_H

#include "audio/audio.h"
#include "base/memory.h"

typedef struct {
    const char *id;              /* unique in the corpus; contains no whitespace */
    const char *speaker;         /* nullptr if unlabelled; equal names denote one speaker */
    const char *text;            /* unnormalized, one line of UTF-8; nullptr if absent */
    const char *source_location; /* such as "list.tsv:14"; nullptr for an unlisted audio file */
    sn_audio_source audio;
    /* The name of the recording that the utterance is a time range or a channel of, without
     * whitespace; nullptr if the utterance is a whole file that `id` names. */
    const char *recording;
    /* The corpus's own label for the channel, such as "A"; nullptr if it has none, in which case
     * `audio.channel` applies. */
    const char *channel_name;
    /* The time of the first sample on the recording's clock, in seconds. It differs from
     * `audio.start` if the recording is itself a time range of a file. */
    double start_time;
} sn_utterance;

typedef struct {
    SN_ARRAY(sn_utterance) utterances;     /* in input order */
    SN_ARRAY(const char *) diagnostics;    /* one message for each skipped input or entry */
    SN_ARRAY(const char *) warnings;       /* distinct messages about data that was not used */
    SN_ARRAY(const char *) manifest_paths; /* every text file that was read */
    bool is_single_audio_file;             /* the only input was an audio file */
    sn_arena arena;
} sn_corpus;

typedef struct {
    const char *encoding; /* of manifests and transcripts; nullptr for UTF-8 */
    bool requires_text;   /* skip and report entries with an absent or empty transcript */
    bool is_text_only;    /* for scoring references: accept entries without audio or words */
    const char *tiers;    /* comma-separated TextGrid or ELAN tier names; nullptr for automatic */
} sn_corpus_options;

#endif
