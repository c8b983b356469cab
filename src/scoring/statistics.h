/* Confidence intervals, significance tests and normalized cross-entropy (NCE). */
#ifndef SN_SCORING_STATISTICS_H
#define SN_SCORING_STATISTICS_H

#include "base/memory.h"

/* Counts of one utterance. In a comparison, `error_count` is the difference between two systems. */
typedef struct {
    int64_t error_count, word_count;
} sn_utterance_errors;

/* Sets `low` and `high` to the 95% percentile bootstrap interval of the error rate, or to NaN if
 * `utterance_count` is less than 2. The seed is fixed. Returns false on allocation failure. */
[[nodiscard]] bool sn_compute_bootstrap_interval(const sn_utterance_errors *utterance_errors,
                                                 size_t utterance_count, double *low, double *high);
/* Sets `p_value` by a two-sided paired permutation test, which flips the signs of `differences` at
 * random. The seed is fixed. Returns false on allocation failure. */
[[nodiscard]] bool sn_run_permutation_test(const sn_utterance_errors *differences,
                                           size_t utterance_count, double *p_value);

/* Sufficient statistics for NCE. Zero-initialize before use. */
typedef struct {
    size_t correct_count, incorrect_count;
    double log_likelihood;
} sn_confidence_stats;

/* Adds one hypothesis word with `confidence`, from 0 to 1, to `stats`. */
void sn_confidence_stats_accumulate(sn_confidence_stats *stats, double confidence, bool is_correct);
/* Returns NIST's NCE: 1 for perfect confidences, 0 for a constant confidence equal to the fraction
 * of correct words. Returns NaN unless `stats` has both correct and incorrect words. */
double sn_compute_normalized_cross_entropy(const sn_confidence_stats *stats);

#endif
