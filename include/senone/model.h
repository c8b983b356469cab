/* A trained model. It is immutable once open, so any number of threads may share it. */
#ifndef SENONE_MODEL_H
#define SENONE_MODEL_H

#include <senone/common.h>

typedef struct senone_model senone_model;

/* Which of a model's acoustic models transcribes. Alignment always uses the GMM. */
typedef enum {
    SENONE_ACOUSTIC_DEFAULT, /* the network, if there is one that beat the GMM in training */
    SENONE_ACOUSTIC_GMM,
    SENONE_ACOUSTIC_NEURAL /* an error if the model has no network */
} senone_acoustic_model;

/* Selects the search resource; all zeros selects the model's own LM and lexicon. At most one of
 * `lm`, `text` and `grammar` may be set. Out-of-vocabulary words are pronounced by G2P. */
typedef struct {
    const char *dictionary;   /* additional words and pronunciations */
    const char *lm;           /* ARPA file that replaces the model's LM */
    const char *text;         /* or a text file, one sentence per line, to estimate an LM from */
    const char *grammar;      /* or a JSGF file */
    const char *rule;         /* the grammar's start rule; NULL for all its public rules */
    const char *rescore;      /* factored LM that replaces the model's rescoring LM */
    const char *encoding;     /* of the dictionary, ARPA file and text; NULL for UTF-8 */
    uint32_t threads;         /* thread count; 0 for all available CPUs */
    senone_observer observer; /* receives warnings about unpronounceable words */
    senone_acoustic_model acoustic_model;
    const char *dictionary_encoding; /* NULL for `encoding` */
    /* Maps the model file instead of reading it, which opens faster and shares memory between
     * processes. Overwriting that file in place then invalidates results and can raise a signal:
     * see senone_model_check_file. */
    bool map_file;
} senone_model_options;

/* Opens the model file `path`, or the bundled English model if `path` is NULL. `options` may be
 * NULL, and is not retained. Returns a model to release with senone_model_close, or NULL on
 * failure. */
SENONE_API senone_model *senone_model_open(const char *path, const senone_model_options *options,
                                           senone_error *error);
/* Returns false, with SENONE_ERROR_IO, if `model` was opened with `map_file` and its file has been
 * modified since. A result is valid if this returns true after it was computed. With a NULL
 * `error`, the function is async-signal-safe. */
SENONE_API bool senone_model_check_file(const senone_model *model, senone_error *error);
/* Releases `model`, which may be NULL. Close its decoders, streams and aligners first. */
SENONE_API void senone_model_close(senone_model *model);

typedef struct {
    const char *path; /* owned by the model */
    uint32_t format_version;
    size_t file_size;
    const char *language; /* NULL when none was given; owned by the model */
    uint32_t sample_rate, feature_dim;
    uint32_t phones, states, independent_gaussians, adapted_gaussians;
    uint32_t dictionary_words;
    uint32_t lm_order, lm_words, lm_ngrams; /* the order of a grammar is 0 */
    const char *rescoring_routes; /* rescoring LM's back-off paths, or NULL; owned by the model */
    double lm_weight, word_penalty;
    double hours; /* of training audio */
    uint32_t utterances, speakers;
    double held_out_wer;                      /* a fraction; negative when nothing was held out */
    bool discriminative;                      /* trained with MMI */
    uint32_t network_weights, network_states; /* 0 if the model has no neural network */
    double network_held_out_wer; /* on the same speech as `held_out_wer`; negative if none */
    bool uses_network; /* as opened; `lm_weight` and `word_penalty` are then the network's */
} senone_model_info;

/* Returns the properties of `model`, which owns the strings in the result. */
SENONE_API senone_model_info senone_model_describe(const senone_model *model);
/* Returns the name of phone `index`, owned by `model`, or NULL if out of range. Phone 0 is silence.
 */
SENONE_API const char *senone_model_phone(const senone_model *model, uint32_t index);

/* The strings are valid during the handler's call. */
typedef struct {
    const char *word;   /* normalized, as in transcripts */
    const char *phones; /* space-separated; empty if the model has none of the word's graphemes */
    bool guessed;       /* predicted by G2P */
} senone_pronunciation;

typedef void senone_pronunciation_handler(void *context, const senone_pronunciation *entry);

/* Normalizes the UTF-8 string `text` to spoken form, and calls `handler` with `context` for each
 * pronunciation that `model` has or predicts for each word. Returns false on failure. */
SENONE_API bool senone_model_pronounce(const senone_model *model, const char *text,
                                       senone_pronunciation_handler *handler, void *context,
                                       senone_error *error);

#endif
