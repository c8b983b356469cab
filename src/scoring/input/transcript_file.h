/* The parsed form of a reference or hypothesis file, and helpers for its parsers. */
#ifndef SN_SCORING_INPUT_TRANSCRIPT_FILE_H
#define SN_SCORING_INPUT_TRANSCRIPT_FILE_H

#include "base/symbol_table.h"
#include "corpus/corpus.h"
#include "formats/segments.h"

#include <senone/score.h>

typedef struct {
    sn_span id, speaker, text;
    sn_span recording, channel; /* empty unless the entry is a part of a recording */
    double start, end;          /* on the clock of `recording` */
    const float *confidences;   /* one for each field of `text`, or nullptr */
    size_t line_number;         /* 0 if the entry has no single source line */
} sn_transcript_entry;

/* An STM segment, a CTM word, or an entry that is matched by time. */
typedef struct {
    sn_span id; /* empty in STM and CTM */
    sn_span recording, channel, speaker, text;
    double start, end;
    float confidence;           /* NaN if absent */
    uint32_t recording_channel; /* id, assigned during matching */
    uint32_t segment_index;     /* of a word's reference segment, assigned during matching */
    bool is_ignored;            /* the time range is excluded from scoring */
    size_t line_number;
} sn_timed_text;

typedef struct {
    const char *path, *name; /* `name` is used in messages */
    senone_layout layout;    /* AUTO if only the other file can distinguish `ids` from `plain` */
    SN_ARRAY(sn_span) lines; /* without leading whitespace; empty for comments */
    size_t nonblank_line_count;
    SN_ARRAY(sn_transcript_entry) entries;
    SN_ARRAY(sn_timed_text) timed_texts; /* STM and CTM only; `entries` is filled during matching */
    bool has_path_ids;    /* the ids are paths relative to a directory of transcripts */
    size_t skipped_count; /* corpus entries or files that could not be read */
    SN_ARRAY(const char *) source_paths; /* the files that were read through `path` */
    sn_chars text;
    sn_parsed_transcript parsed;
    sn_corpus corpus;
    sn_arena arena;
} sn_transcript_file;

typedef struct {
    sn_transcript_entry reference, hypothesis;
    bool is_missing; /* the hypothesis is absent, as opposed to empty */
} sn_transcript_pair;

/* Borrows from both files. Zero-initialize before use; the caller releases `pairs`. */
typedef struct {
    sn_transcript_file *reference, *hypothesis;
    SN_ARRAY(sn_transcript_pair) pairs;
    size_t missing_count, unmatched_count;
    sn_span first_unmatched_id;
} sn_pairing;

/* Prefixes the message of `error` with the location of `entry` in `file`. Returns false. */
bool sn_fail_with_entry_location(senone_error *error, const sn_transcript_file *file,
                                 const sn_transcript_entry *entry);
/* Fills `file->entries` from the lines of an `ids`, `plain` or `document` file. Unless `options`
 * compares text as written, removes the speaker labels of a file without ids. Returns false and
 * sets `error` on failure. */
[[nodiscard]] bool sn_parse_text_lines(sn_transcript_file *file,
                                       const senone_score_options *options, senone_error *error);
/* Adds the ids and recording names of `file` to `names`. If its layout is still AUTO, adds the
 * first field of each line. Returns false on allocation failure. */
[[nodiscard]] bool sn_collect_names(const sn_transcript_file *file, sn_symbol_table *names);

static inline bool sn_has_name(const sn_symbol_table *names, sn_span name)
{
    return name.length && sn_symbol_table_find(names, name.text, name.length) != SN_NONE;
}

#endif
