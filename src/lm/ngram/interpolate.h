/* Linear interpolation of two models. */
#ifndef SN_LM_NGRAM_INTERPOLATE_H
#define SN_LM_NGRAM_INTERPOLATE_H

#include "lm/ngram/count.h"

/* Sets `*weight` to the weight of `first_lm` that maximizes the likelihood of `text` (ids in
 * `words`). */
[[nodiscard]] bool sn_ngram_model_fit_interpolation_weight(const sn_ngram_model *first_lm,
                                                           const sn_ngram_model *second_lm,
                                                           const sn_symbol_table *words,
                                                           sn_tokens text, double *weight,
                                                           senone_error *error);

/* Builds one back-off model with the words and n-grams of both inputs. Each of those n-grams has
 * exactly the probability weight * first + (1 - weight) * second. Free `interpolated` even on
 * failure. */
[[nodiscard]] bool sn_ngram_model_interpolate(sn_ngram_model *interpolated,
                                              const sn_ngram_model *first_lm,
                                              const sn_ngram_model *second_lm, double weight,
                                              senone_error *error);

#endif
