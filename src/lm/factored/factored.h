/* A factored language model (FLM); spec.h describes its structure. Each back-off path is one
 * Kneser-Ney n-gram model, counted from rows of factor values. */
#ifndef SN_LM_FACTORED_FACTORED_H
#define SN_LM_FACTORED_FACTORED_H

#include "lm/evaluate.h"
#include "lm/factored/factors.h"
#include "lm/factored/spec.h"
#include "lm/ngram/prune.h"

constexpr int SN_MAX_CLASSES = 4096;
constexpr int SN_CONFIDENCE_BUCKETS = 4;
/* A path's weight depends on the matched history length and its quantized back-off weight. */
constexpr int SN_WEIGHT_BUCKETS = (SN_MAX_PARENTS + 1) * SN_CONFIDENCE_BUCKETS;

typedef struct {
    float interpolation_weight; /* of this model, when interpolated with a word n-gram */
    float path_weights[SN_MAX_BACKOFF_PATHS][SN_WEIGHT_BUCKETS];
} sn_factored_lm_weights;

static_assert(sizeof(sn_factored_lm_weights) == 2308);
static_assert(offsetof(sn_factored_lm_weights, interpolation_weight) == 0);
static_assert(offsetof(sn_factored_lm_weights, path_weights) == 4);

typedef struct {
    sn_symbol_table words;
    const char *spec_text;
    sn_flm_spec spec;
    sn_factor factors[SN_MAX_FACTORS];
    sn_ngram_model path_models[SN_MAX_BACKOFF_PATHS];
    sn_factored_lm_weights weights;
    sn_arena arena;
    sn_container container;
} sn_factored_lm;

typedef struct {
    const char *spec_text;
    const char *explicit_factor_letters; /* "" if there are no explicit factors */
    const sn_factor *explicit_factors;
    uint32_t class_count;       /* 0 selects it from the text size */
    uint32_t ngram_order;       /* of the word n-gram model interpolated while fitting weights */
    sn_pruning_options pruning; /* applied to each back-off path; must not limit the vocabulary */
    const senone_observer *observer;
} sn_factored_lm_options;

/* Fits the weights on `split`, then the classes and back-off paths on all of `text`. Returns a
 * model to release with sn_factored_lm_free, or nullptr on failure. */
[[nodiscard]] sn_factored_lm *sn_factored_lm_train(const sn_lm_text *text,
                                                   const sn_text_split *split,
                                                   const sn_factored_lm_options *options,
                                                   senone_error *error);
/* Trains a small class-based FLM for rescoring the output of an n-gram model of `ngram_order`
 * trained on the same `text`. The result is as for sn_factored_lm_train. */
[[nodiscard]] sn_factored_lm *
sn_factored_lm_train_compact(const sn_lm_text *text, uint32_t ngram_order, senone_error *error);
/* Writes `lm` to the container file `path`. */
[[nodiscard]] bool sn_factored_lm_write(const sn_factored_lm *lm, const char *path,
                                        senone_error *error);
/* Returns true if `path` is a regular file with the container signature, and so not an ARPA
 * file. */
[[nodiscard]] bool sn_factored_lm_is_file(const char *path);
/* Memory-maps the file `path`. Scoring is thread-safe. Returns a model to release with
 * sn_factored_lm_free, or nullptr on failure. */
[[nodiscard]] sn_factored_lm *sn_factored_lm_open(const char *path, senone_error *error);
/* Releases `lm`, which may be nullptr. */
void sn_factored_lm_free(sn_factored_lm *lm);

/* Adds the sections of `lm` to `writer`. `lm` must outlive the write. */
void sn_factored_lm_store(const sn_factored_lm *lm, sn_container_writer *writer);
/* Returns true if `container` has an FLM. */
[[nodiscard]] bool sn_factored_lm_is_in_container(const sn_container *container);
/* Like sn_factored_lm_open, for the FLM in `container`, which must outlive the result. */
[[nodiscard]] sn_factored_lm *sn_factored_lm_load_mapped(const sn_container *container,
                                                         senone_error *error);

/* Returns the log probability of `sentence[position]` after the preceding words. `sentence` has the
 * ids that sn_get_word_id gives for `lm->words`, and no <s>. */
float sn_factored_lm_score_word(const sn_factored_lm *lm, const uint32_t *sentence,
                                size_t position);
/* Returns the log of the linear interpolation of the log probabilities `flm_score` and
 * `ngram_score`. */
float sn_factored_lm_interpolate_scores(const sn_factored_lm *lm, float flm_score,
                                        float ngram_score);
/* Scores `sentence[position]` and interpolates the result with `ngram_score`. An OOV word gets only
 * the weighted n-gram probability. */
float sn_factored_lm_score_interpolated(const sn_factored_lm *lm, const uint32_t *sentence,
                                        size_t position, float ngram_score);

/* The remaining declarations are for training. */

/* Returns the number of value ids of `backoff_path`: the child's range, followed by each
 * parent's. */
uint32_t sn_backoff_path_count_values(const sn_factored_lm *lm,
                                      const sn_backoff_path *backoff_path);
/* Fills `row` for `sentence[position]` with the parents' values in back-off order, then the
 * child's. Returns the row length. */
uint32_t sn_backoff_path_build_row(const sn_factored_lm *lm, const sn_backoff_path *backoff_path,
                                   const uint32_t *sentence, size_t position,
                                   uint32_t row[SN_MAX_PARENTS + 1]);

typedef struct {
    float probability;
    uint32_t weight_bucket;
} sn_backoff_path_score;

/* Returns the probability and weight bucket of `sentence[position]` under the path `path_index`. */
sn_backoff_path_score sn_score_backoff_path(const sn_factored_lm *lm, uint32_t path_index,
                                            const uint32_t *sentence, size_t position);
/* Sets each conditional's probability and weight sum from `path_scores`, which has one entry per
 * path. Returns the product of the probabilities. */
double sn_factored_lm_combine_paths(const sn_factored_lm *lm,
                                    const sn_backoff_path_score *path_scores,
                                    double probabilities[SN_MAX_FACTORS],
                                    double weight_sums[SN_MAX_FACTORS]);

#endif
