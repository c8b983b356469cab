/* Hidden Markov models of any topology, with discrete or Gaussian-mixture output.
 *
 *     senone_hmm *hmm = senone_hmm_load("weather.json", &error);
 *     const uint32_t symbols[] = {0, 2, 1};
 *     const senone_hmm_sequence days = {.length = 3, .symbols = symbols};
 *     uint32_t path[3];
 *     double score;
 *     senone_hmm_decode(hmm, &days, 1, NULL, path, &score, &error);
 *
 * Scores are natural logarithms; a sequence of probability zero scores -INFINITY. Threads may share
 * a model that none of them is training. docs/hmm.md describes the file formats. */
#ifndef SENONE_HMM_H
#define SENONE_HMM_H

#include <senone/common.h>

typedef struct senone_hmm senone_hmm;

/* Reads the JSON file `path` ("-" is standard input). Returns a model to release with
 * senone_hmm_free, or NULL on failure. */
SENONE_API senone_hmm *senone_hmm_load(const char *path, senone_error *error);
/* Parses the string `json`. Returns a model to release with senone_hmm_free, or NULL on failure. */
SENONE_API senone_hmm *senone_hmm_parse(const char *json, senone_error *error);
/* Releases `hmm`, which may be NULL. */
SENONE_API void senone_hmm_free(senone_hmm *hmm);
/* Writes `hmm` to `stream` as JSON. Returns false on failure, but the caller checks `stream` for
 * write errors. */
SENONE_API bool senone_hmm_write(const senone_hmm *hmm, FILE *stream, senone_error *error);
/* Writes `hmm` to `stream` in Graphviz's DOT language. The caller checks for write errors. */
SENONE_API void senone_hmm_draw(const senone_hmm *hmm, FILE *stream);

typedef struct {
    uint32_t states;    /* state count */
    uint32_t symbols;   /* symbol count; 0 for Gaussian output */
    uint32_t dimension; /* 0 for discrete output */
    bool ends;          /* the model has final probabilities, so sampling terminates */
} senone_hmm_shape;

/* Returns the dimensions of `hmm`. */
SENONE_API senone_hmm_shape senone_hmm_get_shape(const senone_hmm *hmm);
/* Returns the name of the state with index `state`, owned by `hmm`, or NULL if out of range. */
SENONE_API const char *senone_hmm_state_name(const senone_hmm *hmm, uint32_t state);
/* Returns the name of the symbol with index `symbol`, owned by `hmm`, or NULL if out of range. */
SENONE_API const char *senone_hmm_symbol_name(const senone_hmm *hmm, uint32_t symbol);

/* An observation sequence. It does not own the memory that it points to. */
typedef struct {
    const char *name; /* may be NULL */
    size_t length;
    const uint32_t *symbols; /* for discrete output */
    const float *values;     /* for Gaussian output: `length` rows of the model's dimension */
} senone_hmm_sequence;

typedef struct senone_hmm_observations senone_hmm_observations;

/* Reads the text file `path` as sequences of the output type of `hmm`. Returns observations to
 * release with senone_hmm_observations_free, or NULL on failure. */
SENONE_API senone_hmm_observations *
senone_hmm_observations_read(const senone_hmm *hmm, const char *path, senone_error *error);
/* Returns the array of sequences, owned by `observations`, and its length in `*sequence_count`. */
SENONE_API const senone_hmm_sequence *
senone_hmm_observations_get(const senone_hmm_observations *observations, size_t *sequence_count);
/* Releases `observations`, which may be NULL. */
SENONE_API void senone_hmm_observations_free(senone_hmm_observations *observations);

typedef struct {
    uint32_t threads;    /* thread count; 0 for all CPUs; results do not depend on it */
    size_t memory_limit; /* trellis bytes per thread; above it, rows are recomputed */
    /* For training: */
    uint32_t iterations; /* maximum EM iterations per initialization */
    double tolerance;    /* stop at a smaller log-likelihood gain per observation */
    double pseudocount;  /* added to the count of each nonzero probability */
    uint32_t restarts;   /* additional random initializations; the most likely result is kept */
    uint64_t seed;
    const senone_observer *observer; /* may be NULL */
} senone_hmm_options;

/* Returns the default options, which the functions below use when `options` is NULL. */
SENONE_API senone_hmm_options senone_hmm_defaults(void);

/* Stores the log-likelihood under `hmm` of each of the `sequence_count` `sequences` in the caller's
 * array `log_likelihoods`. Returns false on failure. */
SENONE_API bool senone_hmm_likelihood(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                      size_t sequence_count, const senone_hmm_options *options,
                                      double *log_likelihoods, senone_error *error);

/* Viterbi-decodes the `sequence_count` `sequences`. Concatenates their state paths in the caller's
 * array `paths`, one element per time step, and stores each path's joint log-probability with its
 * sequence in `scores`. The path of a sequence of probability zero is undefined. Returns false on
 * failure. */
SENONE_API bool senone_hmm_decode(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                  size_t sequence_count, const senone_hmm_options *options,
                                  uint32_t *paths, double *scores, senone_error *error);

/* Receives the state posteriors at time `step` of the sequence with index `sequence`. `posteriors`
 * has one element per state, and is valid during the call. */
typedef void senone_hmm_step(void *context, size_t sequence, size_t step, const float *posteriors);

/* Runs forward-backward on the `sequence_count` `sequences`. Calls `step_callback` with `context`,
 * in order and on the calling thread, for every time step of each sequence of nonzero probability.
 * Stores one value per sequence in `log_likelihoods`. Returns false on failure. */
SENONE_API bool senone_hmm_posteriors(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                      size_t sequence_count, const senone_hmm_options *options,
                                      senone_hmm_step *step_callback, void *context,
                                      double *log_likelihoods, senone_error *error);

typedef struct {
    double log_likelihood; /* of all the sequences, under the trained model */
    uint32_t iterations;   /* EM iterations of the selected initialization */
    bool converged;
} senone_hmm_fit;

/* Trains `hmm` in place by Baum-Welch on the `sequence_count` `sequences`, and fills in `fit`. Zero
 * probabilities remain zero. Returns false on failure, with `hmm` unchanged. */
SENONE_API bool senone_hmm_train(senone_hmm *hmm, const senone_hmm_sequence *sequences,
                                 size_t sequence_count, const senone_hmm_options *options,
                                 senone_hmm_fit *fit, senone_error *error);

/* Caller-owned storage for one sampled sequence. `states` may be NULL, as may the array for the
 * output type that the model lacks. */
typedef struct {
    size_t capacity; /* in time steps */
    uint32_t *states, *symbols;
    float *values;
    size_t length; /* output: `capacity`, unless the model terminated earlier */
} senone_hmm_sample_buffer;

/* Samples one sequence from `hmm` into `buffer`, and advances `*seed` for the next call. Returns
 * false on failure. */
SENONE_API bool senone_hmm_sample(const senone_hmm *hmm, uint64_t *seed,
                                  senone_hmm_sample_buffer *buffer, senone_error *error);

#endif
