/* The model of `senone hmm`: any topology, with discrete or Gaussian-mixture output. */
#ifndef SN_GENERIC_HMM_MODEL_H
#define SN_GENERIC_HMM_MODEL_H

#include "acoustic/gmm/gmm_set.h"
#include "base/symbol_table.h"

#include <math.h>
#include <senone/hmm.h>

enum {
    SN_HMM_MAX_STATES = 2048,
    SN_HMM_MAX_SYMBOLS = 1 << 20,
    /* Limit on states * symbols, or on states * components * dimension. */
    SN_HMM_MAX_OUTPUT_PARAMETERS = 1 << 24,
    SN_HMM_MAX_STEPS = 1000000000
};
constexpr double SN_HMM_MAX_VALUE = 1e12; /* so that sums of squared values fit a float */
constexpr double SN_HMM_MIN_VARIANCE = 1e-30;

/* Probabilities or expected counts, in one allocation of `value_count` doubles from `initial`. */
typedef struct {
    double *initial;     /* [state] */
    double *transitions; /* [state][state + 1]; the last column is the final probability */
    double *emissions;   /* [state][symbol] */
    size_t value_count;
} sn_hmm_tables;

/* The trainable parameters. Zero-initialize before use. */
typedef struct {
    sn_hmm_tables tables;
    sn_gmm_set gmm_set; /* one GMM per state, for Gaussian output */
} sn_hmm_parameters;

struct senone_hmm {
    sn_symbol_table states, symbols;
    uint32_t dimension;           /* 0 for discrete output */
    bool has_final_probabilities; /* if false, a sequence may end in any state */
    bool is_markov_chain;         /* each state emits its own name */
    bool is_untrained;            /* only the size of the output distribution is known */
    bool has_numbered_states, has_numbered_symbols; /* the file has a count instead of names */
    sn_hmm_parameters parameters;
};

/* Returns the transition row of `state` in `tables`. */
static inline double *sn_hmm_get_transitions(const senone_hmm *hmm, const sn_hmm_tables *tables,
                                             size_t state)
{
    return tables->transitions + state * (hmm->states.count + 1);
}

/* Returns the emission row of `state` in `tables`. */
static inline double *sn_hmm_get_emissions(const senone_hmm *hmm, const sn_hmm_tables *tables,
                                           size_t state)
{
    return tables->emissions + state * hmm->symbols.count;
}

/* Allocates zeroed `tables` for the size of `hmm`. On success, release with free(tables->initial).
 */
[[nodiscard]] bool sn_hmm_tables_create(sn_hmm_tables *tables, const senone_hmm *hmm,
                                        senone_error *error);
/* Scales the `count` values of `row` to sum to 1, unless all are 0. Returns the original sum. */
double sn_hmm_normalize_row(double *row, size_t count);

/* Creates a deep `copy` of the parameters of `hmm`. Even on failure, release it with
 * sn_hmm_parameters_free. */
[[nodiscard]] bool sn_hmm_parameters_copy(sn_hmm_parameters *copy, const senone_hmm *hmm,
                                          senone_error *error);
/* Releases the tables and GMMs, and zeroes `parameters`. */
void sn_hmm_parameters_free(sn_hmm_parameters *parameters);
/* Releases `hmm`, which may be nullptr. */
void sn_hmm_free(senone_hmm *hmm);

/* Fails if `hmm` has no output distribution yet. */
[[nodiscard]] bool sn_hmm_check_trained(const senone_hmm *hmm, senone_error *error);
/* Fails unless every sequence has the observation type of `hmm`, with all values in range. */
[[nodiscard]] bool sn_hmm_check_sequences(const senone_hmm *hmm,
                                          const senone_hmm_sequence *sequences,
                                          size_t sequence_count, senone_error *error);

/* Parses `length` bytes of `json`. Returns a model to release with sn_hmm_free, or nullptr with an
 * error message that starts with `source_name`. */
[[nodiscard]] senone_hmm *sn_hmm_parse_json(const char *json, size_t length,
                                            const char *source_name, senone_error *error);
/* Writes `hmm` to `stream` as JSON. Fails if allocation fails; the caller checks `stream`. */
[[nodiscard]] bool sn_hmm_write_json(const senone_hmm *hmm, FILE *stream, senone_error *error);
/* Writes `hmm` to `stream` as a Graphviz graph. */
void sn_hmm_write_dot(const senone_hmm *hmm, FILE *stream);
/* Samples one sequence into `buffer`, and advances `seed`. */
[[nodiscard]] bool sn_hmm_sample(const senone_hmm *hmm, uint64_t *seed,
                                 senone_hmm_sample_buffer *buffer, senone_error *error);

#endif
