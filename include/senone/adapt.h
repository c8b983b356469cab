/* Supervised adaptation of a model to a speaker, microphone or room, from a few minutes of
 * transcribed speech. */
#ifndef SENONE_ADAPT_H
#define SENONE_ADAPT_H

#include <senone/train.h>

/* Any of the pointers may be NULL. */
typedef struct {
    const char *model;        /* path of the base model; NULL for the bundled English model */
    const char *dictionary;   /* additional words and pronunciations, in the model's phone set */
    const char *lm;           /* ARPA file that replaces the model's LM */
    const char *text;         /* or a text file from which to estimate that LM */
    const char *encoding;     /* of the manifests, transcripts, dictionary and text */
    const char *tiers;        /* comma-separated TextGrid or ELAN tier names */
    uint32_t threads;         /* thread count; 0 for all available CPUs */
    senone_observer observer; /* receives a warning for each dropped utterance */
    const char *dictionary_encoding; /* NULL for `encoding` */
} senone_adapt_options;

/* Returns the default options. */
SENONE_API senone_adapt_options senone_adapt_defaults(void);
/* Adapts the base model to the `corpus_count` corpora whose paths are in `corpora`, and writes a
 * complete model, which includes the words of the transcripts, to `new_model_path`. `options` is
 * NULL for the defaults. Fills in `summary` unless it is NULL. Returns false on failure. */
SENONE_API bool senone_adapt(const char *const *corpora, size_t corpus_count,
                             const char *new_model_path, const senone_adapt_options *options,
                             senone_train_summary *summary, senone_error *error);

#endif
