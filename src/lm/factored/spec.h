/* The structure of a factored language model, and its notation.
 *
 * "m: w1 w2 | m1 m2; w: w1" is P(m | history) * P(w | m, history). Each conditional predicts one
 * factor from the earlier conditionals' factors and the history, as a weighted mean of back-off
 * paths. A path lists its parents (w1 is the previous word), and drops them from the right. */
#ifndef SN_LM_FACTORED_SPEC_H
#define SN_LM_FACTORED_SPEC_H

#include "text/text.h"

constexpr int SN_MAX_FACTORS = 8;
constexpr int SN_MAX_BACKOFF_PATHS = 16;
constexpr int SN_MAX_PARENTS = 8;
constexpr int SN_MAX_DISTANCE = 9;

typedef struct {
    uint32_t factor, distance;
} sn_flm_parent;

typedef struct {
    uint32_t conditional_index, child;
    /* the first `conditional_index` parents are the earlier conditionals' factors */
    uint32_t parent_count;
    sn_flm_parent parents[SN_MAX_PARENTS];
} sn_backoff_path;

typedef struct {
    char letters[SN_MAX_FACTORS + 1]; /* factor 0 is w, the word */
    uint32_t factor_count, conditional_count, path_count;
    sn_backoff_path paths[SN_MAX_BACKOFF_PATHS]; /* sorted by conditional */
} sn_flm_spec;

/* Parses the notation `text` into `spec`. */
[[nodiscard]] bool sn_flm_spec_parse(sn_flm_spec *spec, const char *text, senone_error *error);
/* Returns the maximum distance of any parent, in words. */
uint32_t sn_flm_spec_get_history_length(const sn_flm_spec *spec);

#endif
