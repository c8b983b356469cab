/* Standalone language models: estimation, interpolation, perplexity and sampling. */
#ifndef SENONE_LM_H
#define SENONE_LM_H

#include <senone/common.h>

/* An n-gram or factored LM. It is immutable, so threads may share it. */
typedef struct senone_lm senone_lm;

/* Tokenization of text with one sentence per line. All zeros, or a NULL pointer, is the default:
 * English UTF-8, normalized to lower-case spoken form. */
typedef struct {
    const char *language, *encoding;
    bool exact; /* split at whitespace, without normalization */
    /* A letter for each factor that follows every word, as "sm" for word|stem|tag. */
    const char *factors;
} senone_lm_text_options;

typedef enum {
    SENONE_SMOOTHING_KNESER_NEY,
    SENONE_SMOOTHING_MIXTURE, /* Jelinek-Mercer interpolation */
    SENONE_SMOOTHING_EXPLICIT
} senone_smoothing;

/* A limit that is zero or NULL is disabled. */
typedef struct {
    senone_lm_text_options text;
    uint32_t order; /* 0 for 3 with Kneser-Ney, else 2 */
    senone_smoothing smoothing;
    const char *vocabulary; /* file whose lines each begin with an allowed word */
    uint32_t max_words;
    uint32_t min_count; /* for bigrams and longer; 0 means 2 in a factored model */
    double prune;       /* entropy pruning threshold */
    uint32_t max_ngrams;
    const senone_lm *mix; /* n-gram LM to interpolate the new LM with */
    double weight;        /* the new LM's interpolation weight; NAN to estimate it */
    const char
        *held_out;      /* text for estimating weights; NULL holds out part of the training text */
    bool factored;      /* implied by `routes` and `text.factors` */
    const char *routes; /* back-off paths (docs/language-models.md); NULL for the default */
    uint32_t classes;   /* word class count; 0 derives it from the size of the text */
    const senone_observer *observer;
} senone_lm_train_options;

/* Returns the default options: a Kneser-Ney trigram without pruning. */
SENONE_API senone_lm_train_options senone_lm_train_defaults(void);

/* Estimates an LM from the `path_count` files in `text_paths`. `options` is NULL for the defaults.
 * Returns an LM to release with senone_lm_free, or NULL on failure. */
SENONE_API senone_lm *senone_lm_train(const char *const *text_paths, size_t path_count,
                                      const senone_lm_train_options *options, senone_error *error);
/* Reads the ARPA (optionally gzipped) or factored LM at `path`. ARPA words are folded to lower case
 * unless `text_options->exact`. Returns an LM to release with senone_lm_free, or NULL on failure.
 */
SENONE_API senone_lm *senone_lm_read(const char *path, const senone_lm_text_options *text_options,
                                     senone_error *error);
/* Interpolates the n-gram LMs `first` and `second`. `weight`, from 0 to 1, is that of `first`; if
 * NAN, it is estimated on the text file `held_out`, read with `text_options`. Returns an
 * independent LM to release with senone_lm_free, or NULL on failure. */
SENONE_API senone_lm *senone_lm_mix(const senone_lm *first, const senone_lm *second, double weight,
                                    const char *held_out,
                                    const senone_lm_text_options *text_options,
                                    senone_error *error);
/* Releases `lm`, which may be NULL. */
SENONE_API void senone_lm_free(senone_lm *lm);

/* Writes `lm` to `path` (NULL or "-" is standard output), as ARPA if it is an n-gram LM. Returns
 * false on failure. */
SENONE_API bool senone_lm_write(const senone_lm *lm, const char *path, senone_error *error);

typedef struct {
    uint32_t order; /* 0 for a factored model */
    size_t words, ngrams;
    /* For the result of an interpolation, the first LM's weight; for a factored LM, its weight when
     * interpolated with an n-gram LM; otherwise 1. */
    double weight;
} senone_lm_info;

/* Returns the order, size and interpolation weight of `lm`. */
SENONE_API senone_lm_info senone_lm_describe(const senone_lm *lm);

typedef struct {
    size_t sentences, words, unknown_words;
    double log10_probability, perplexity; /* including sentence ends, excluding OOV words */
} senone_lm_result;

typedef struct {
    senone_lm_text_options text;
    /* n-gram LM to interpolate a factored LM with. Its vocabulary then defines the OOV words. */
    const senone_lm *mix;
    /* Called for each word and each "</s>", if not NULL. */
    void (*on_word)(void *context, const char *word, double log10_probability, bool known);
    void *context;
    senone_observer observer; /* receives a warning for each skipped tier or file */
} senone_lm_evaluate_options;

/* Computes the perplexity of `lm` on the `path_count` files in `text_paths`, into `result`.
 * `options` is NULL for the defaults. Returns false on failure. */
SENONE_API bool senone_lm_evaluate(const senone_lm *lm, const char *const *text_paths,
                                   size_t path_count, const senone_lm_evaluate_options *options,
                                   senone_lm_result *result, senone_error *error);

/* Writes `sentence_count` random sentences from the n-gram LM `lm` to `stream`, one per line. The
 * output is determined by `seed`. Returns false if `lm` is factored or a write fails. */
SENONE_API bool senone_lm_sample(const senone_lm *lm, uint64_t seed, size_t sentence_count,
                                 FILE *stream, senone_error *error);

#endif
