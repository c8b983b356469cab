/* Training a model from transcribed recordings. */
#ifndef SENONE_TRAIN_H
#define SENONE_TRAIN_H

#include <senone/team.h>

/* The criterion for selecting dependency links. A link is a regression of one feature on another
 * feature of the same frame or of an earlier frame. */
typedef enum {
    SENONE_LINKS_NONE,
    SENONE_LINKS_FULL, /* every link within the frame: full covariances */
    SENONE_LINKS_RANDOM,
    SENONE_LINKS_LIKELIHOOD,
    SENONE_LINKS_DISCRIMINATIVE
} senone_link_choice;

typedef struct {
    senone_link_choice choice;
    uint32_t count;  /* links per feature, unless `choice` is SENONE_LINKS_FULL */
    uint32_t frames; /* frames that the links may span: 1 (the current frame) to 3 */
} senone_link_options;

/* Any of the pointers may be NULL. */
typedef struct {
    const char *dictionary; /* NULL for a graphemic lexicon */
    const char *lm;         /* ARPA file */
    const char *text;       /* or text to estimate the LM from; with neither, the transcripts */
    const char *rescore;    /* factored LM to store; if NULL, one is trained for a large text */
    uint32_t order;         /* of an estimated LM */
    double lm_weight, word_penalty; /* stored in the model; NAN to tune them on held-out speech */
    const char *language;           /* code such as "fr", for text normalization */
    const char *encoding;           /* of the manifests, transcripts, dictionary and text */
    const char *tiers;              /* comma-separated TextGrid or ELAN tier names */
    const char *report;             /* path of an HTML training report to write */
    bool fast;                      /* skip discriminative (MMI) training */
    bool robust;                    /* augment with noisy, reverberant and band-limited copies */
    bool trim_dictionary; /* omit words that are not in the LM and that G2P predicts correctly */
    bool deltas;          /* use cepstra with deltas, instead of LDA and MLLT */
    senone_link_options links;
    uint32_t threads; /* thread count; 0 for all available CPUs */
    uint32_t memory;  /* memory budget in megabytes; 0 for half of physical memory */
    senone_team team; /* speakers are partitioned among its ranks; rank 0 writes the model */
    senone_observer observer; /* receives a warning for each dropped utterance */
    bool neural;              /* also train a neural network on the GMM's alignments */
    /* Minutes that a run with `neural` should take on two cores; 0 to choose from the amount of
     * speech. It sets the amount of work by a cost model, so the result is reproducible. */
    double time_limit;
    const char *dictionary_encoding; /* NULL for `encoding` */
} senone_train_options;

typedef struct {
    size_t utterances, dropped;
    double hours;            /* of the utterances */
    size_t missing_corpora;  /* paths that do not exist; the others were still trained on */
    size_t spelled_words;    /* out-of-vocabulary transcript words, pronounced by G2P */
    uint32_t stages_resumed; /* stages restored from a checkpoint */
} senone_train_summary;

/* Returns the default options. */
SENONE_API senone_train_options senone_train_defaults(void);
/* Trains on the `corpus_count` corpora whose paths are in `corpora`, and writes the model to
 * `model_path` atomically. Until then `model_path`.checkpoint holds the completed stages, from
 * which a later call with the same inputs resumes. `options` is NULL for the defaults. Fills in
 * `summary` unless it is NULL. Returns false on failure. */
SENONE_API bool senone_train(const char *const *corpora, size_t corpus_count,
                             const char *model_path, const senone_train_options *options,
                             senone_train_summary *summary, senone_error *error);

#endif
