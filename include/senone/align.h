/* Forced alignment: word and phone times for a known transcript. */
#ifndef SENONE_ALIGN_H
#define SENONE_ALIGN_H

#include <senone/formats.h>
#include <senone/model.h>

/* Any of the pointers may be NULL. */
typedef struct {
    /* If one of these is set, the input is a recording; otherwise it is a transcribed corpus. */
    const char *text;      /* UTF-8, in written form */
    const char *text_file; /* "-" is standard input */

    const char *dictionary;   /* pronunciations to add to the model's lexicon */
    const char *encoding;     /* of the text file, the corpus's manifests and the dictionary */
    const char *tiers;        /* comma-separated TextGrid or ELAN tier names */
    uint32_t channel;         /* 1-based; 0 downmixes the channels that contain speech */
    uint32_t threads;         /* thread count; 0 for all available CPUs */
    senone_observer observer; /* receives a warning for each recording that fails */
    const char *dictionary_encoding; /* NULL for `encoding` */
} senone_align_options;

typedef struct {
    size_t recordings; /* number aligned */
    size_t failed;     /* recordings that were unreadable, rejected by the receiver or unmatched */
    size_t words, unspoken_words; /* all words of the texts; those not found in the audio */
    size_t unwritten_places;      /* regions of untranscribed speech */
    double unwritten_seconds;     /* total duration of those regions */
    size_t spelled_words;         /* distinct out-of-vocabulary words, pronounced by G2P */
} senone_align_summary;

/* A set of recordings and their transcripts. */
typedef struct senone_aligner senone_aligner;

/* Receives each recording's alignment, in input order; calls never overlap. `transcript` is valid
 * during the call. Fill in `error` and return false to fail this recording or, with
 * SENONE_ERROR_CANCELLED, to cancel the run. */
typedef bool senone_alignment_receiver(void *context, const senone_transcript *transcript,
                                       senone_error *error);

/* Returns the default options. */
SENONE_API senone_align_options senone_align_defaults(void);
/* Reads the transcripts of `input`, the path of a recording or corpus, but no audio. `options` is
 * NULL for the defaults. `model` and the strings of `options` must outlive the aligner. Returns an
 * aligner to release with senone_aligner_close, or NULL on failure. */
SENONE_API senone_aligner *senone_aligner_open(const senone_model *model, const char *input,
                                               const senone_align_options *options,
                                               senone_error *error);
/* Opens a sink in `format` at `path` (see senone_sink_options), configured for the input of
 * `aligner` and with its input files protected. Returns a sink to release with senone_sink_commit
 * or senone_sink_discard, or NULL on failure. */
SENONE_API senone_sink *senone_aligner_open_sink(const senone_aligner *aligner,
                                                 senone_format format, const char *path,
                                                 senone_error *error);
/* Aligns every recording of `aligner` and calls `receiver` with `context` and each result. A failed
 * recording is counted in `summary`, which may be NULL, and does not stop the run. Returns false if
 * the run as a whole fails or is cancelled. */
SENONE_API bool senone_aligner_run(const senone_aligner *aligner,
                                   senone_alignment_receiver *receiver, void *context,
                                   senone_align_summary *summary, senone_error *error);
/* Releases `aligner`, which may be NULL. */
SENONE_API void senone_aligner_close(senone_aligner *aligner);

#endif
