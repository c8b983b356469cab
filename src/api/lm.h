/* Internal definitions for the implementation of senone/lm.h. */
#ifndef SN_API_LM_H
#define SN_API_LM_H

#include "lm/factored/factored.h"

#include <senone/lm.h>

struct senone_lm {
    sn_ngram_model ngrams; /* empty if the model is factored */
    sn_factored_lm *factored;
    double weight;
};

/* Returns an empty LM to release with senone_lm_free, or nullptr on allocation failure. */
[[nodiscard]] senone_lm *sn_lm_create(senone_error *error);
/* Returns `lm` if `ok`; otherwise releases it and returns nullptr. */
[[nodiscard]] senone_lm *sn_lm_free_on_failure(senone_lm *lm, bool ok);
/* Returns false, with `purpose` in the message, if `lm` is factored. */
[[nodiscard]] bool sn_lm_require_ngram_model(const senone_lm *lm, const char *purpose,
                                             senone_error *error);
/* Returns false unless the interpolation weight `weight` is NAN or from 0 to 1. */
[[nodiscard]] bool sn_lm_check_weight(double weight, senone_error *error);

/* Reads the `path_count` plain or factored files in `paths` into `text`, which the caller releases.
 * Explicit factors are stored in `factors` and allocated in `arena`; both may be nullptr to discard
 * them. `options`, `known_words` and `observer` may be nullptr. Returns false on failure. */
[[nodiscard]] bool sn_lm_read_text(sn_lm_text *text, const char *const *paths, size_t path_count,
                                   const senone_lm_text_options *options,
                                   const sn_symbol_table *known_words, sn_factor *factors,
                                   sn_arena *arena, const senone_observer *observer,
                                   senone_error *error);

#endif
