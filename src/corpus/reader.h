/* State and helpers shared by the corpus format readers. */
#ifndef SN_CORPUS_READER_H
#define SN_CORPUS_READER_H

#include "base/symbol_table.h"
#include "corpus/corpus_types.h"
#include "text/text.h"

/* A unique path for one utterance. The utterance id is its suffix from `id_offset`. */
typedef struct {
    const char *absolute_path;
    size_t id_offset;
} sn_utterance_id_path;

/* An allocation failure is recorded in the arenas, and the affected strings are empty, so format
 * readers need not check each call. */
typedef struct {
    sn_corpus *corpus;
    const sn_corpus_options *options;
    SN_ARRAY(sn_utterance_id_path) id_paths; /* one for each utterance */
    sn_symbol_table id_path_table;
    sn_indices first_utterance_indices, duplicate_counts; /* indexed as `id_path_table` */
    sn_symbol_table recording_paths; /* absolute audio paths, without extensions */
    sn_indices recording_indices;    /* for each utterance: in `recording_paths`, or SN_NONE */
    sn_symbol_table warning_texts;
    sn_symbol_table speakers;
    sn_indices speaker_corpus_indices; /* corpus in which each of `speakers` first occurred */
    uint32_t corpus_index;             /* current corpus; each has its own speaker namespace */
    size_t corpus_first_utterance;     /* index of the current corpus's first utterance */
    sn_symbol_table
        annotated_audio_paths; /* audio referenced by an ELAN file with another base name */
    const char *working_directory;
    sn_arena scratch;
} sn_corpus_reader;

/* One utterance as a manifest describes it. A span with a nullptr text is absent. */
typedef struct {
    sn_span id, speaker, text;
    const char *manifest_path; /* nullptr for an unlisted audio file */
    size_t line_number;        /* 0 if the entry is the whole file */
    sn_audio_source audio;
    bool is_sole_utterance; /* of its recording, so its id needs no start time */
    sn_span recording;      /* if absent, the name is derived from the audio path */
    sn_span channel_name;
    double time_origin; /* the time in the audio file, in seconds, of the recording's time 0 */
} sn_corpus_entry;

/* Starts a new speaker namespace, unless the current corpus has no utterances. */
void sn_corpus_reader_begin_corpus(sn_corpus_reader *reader);
/* Appends a printf-formatted message to the corpus's diagnostics. */
void sn_corpus_reader_add_diagnostic(sn_corpus_reader *reader, const char *format, ...)
    SN_PRINTF(2);
/* Appends a printf-formatted message to the corpus's warnings, unless they already contain it. */
void sn_corpus_reader_add_warning(sn_corpus_reader *reader, const char *format, ...) SN_PRINTF(2);
/* Appends the message of `error` to the diagnostics, or records an allocation failure if its status
 * is SENONE_ERROR_MEMORY. */
void sn_corpus_reader_add_error(sn_corpus_reader *reader, const senone_error *error);
/* Returns a printf-formatted string in the scratch arena, or "" on allocation failure. */
const char *sn_corpus_reader_format_string(sn_corpus_reader *reader, const char *format, ...)
    SN_PRINTF(2);
/* Returns a NUL-terminated copy of `text` that the corpus owns, or nullptr on failure. */
const char *sn_corpus_reader_copy_string(sn_corpus_reader *reader, sn_span text);
/* Reads the file at `path` into `text`, in the scratch arena, and records it as a manifest. On
 * failure, adds a diagnostic and returns false. */
[[nodiscard]] bool sn_corpus_reader_load_file(sn_corpus_reader *reader, const char *path,
                                              sn_span *text);
/* Appends a copy of `path` to the corpus's `manifest_paths`. */
void sn_corpus_reader_record_manifest(sn_corpus_reader *reader, const char *path);

/* Records an allocation failure if `is_allocated` is false. Returns `is_allocated`. */
static inline bool sn_corpus_reader_check_allocation(sn_corpus_reader *reader, bool is_allocated)
{
    reader->scratch.failed |= !is_allocated;
    return is_allocated;
}

/* Returns true if any allocation has failed. */
static inline bool sn_corpus_reader_has_failed(const sn_corpus_reader *reader)
{
    return reader->scratch.failed || reader->corpus->arena.failed;
}

#endif
