/* Case folding of an n-gram model. */
#ifndef SN_LM_NGRAM_CASE_FOLD_H
#define SN_LM_NGRAM_CASE_FOLD_H

#include "lm/ngram/model.h"

/* Normalizes the words of `lm` in place with sn_normalize_word for `language` (which may be
 * nullptr), and merges those that become equal. On failure `lm` is unchanged. */
[[nodiscard]] bool sn_ngram_model_fold_case(sn_ngram_model *lm, const char *language,
                                            senone_error *error);

#endif
