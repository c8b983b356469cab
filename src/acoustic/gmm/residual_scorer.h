/* Dependency links in the sparse form that models store and searches score with. */
#ifndef SN_ACOUSTIC_GMM_RESIDUAL_SCORER_H
#define SN_ACOUSTIC_GMM_RESIDUAL_SCORER_H

#include "acoustic/gmm/dependency_links.h"
#include "acoustic/gmm/gmm_scorer.h"

/* One non-zero regression weight. Stored in models. */
typedef struct sn_dependency_link {
    uint32_t regressor;
    float weight;
} sn_dependency_link;

static_assert(sizeof(sn_dependency_link) == 8);
static_assert(offsetof(sn_dependency_link, regressor) == 0);
static_assert(offsetof(sn_dependency_link, weight) == 4);

typedef struct sn_link_kernels {
    /* Computes residuals[dim][SN_BLOCK_FRAMES] from regressors[][SN_BLOCK_FRAMES], and limits each
     * frame's norm to SN_MAX_FEATURE_NORM. Row d sums links [first_link[d], first_link[d + 1]). */
    void (*compute_residuals)(const sn_dependency_link *links, const uint32_t *first_link,
                              uint32_t dim, const float *regressors, float *residuals);
} sn_link_kernels;

SN_SIMD_DECLARE(const sn_link_kernels, sn_link_kernels);

/* Replaces `scorer->residual_scorer` with a copy of `links` and the quantized `residual_gmm_set`.
 * `scorer` owns the copy and keeps its own GMMs. `bias` is as for sn_gmm_scorer_quantize. */
[[nodiscard]] bool sn_gmm_scorer_attach_links(sn_gmm_scorer *scorer,
                                              const sn_dependency_links *links,
                                              const sn_gmm_set *residual_gmm_set, const float *bias,
                                              senone_error *error);

/* Creates the dense `links` of `residual_scorer`, for adapting its GMMs. On success, release with
 * sn_dependency_links_free. */
[[nodiscard]] bool sn_residual_scorer_unpack_links(const sn_residual_scorer *residual_scorer,
                                                   sn_dependency_links *links, senone_error *error);

/* The last frames of the previous block, oldest first. */
typedef struct {
    float frames[SN_MAX_LAGS][SN_FEATURE_STRIDE];
} sn_link_history;

/* Writes costs[state][SN_BLOCK_FRAMES] of all states for `frame_count` frames, using the scorer's
 * links if it has any. Pass an utterance's blocks in order, with the same `history`. */
void sn_gmm_scorer_score_all_states(const sn_gmm_scorer *scorer, const float *features,
                                    size_t frame_count, bool is_first_block,
                                    sn_link_history *history, int16_t *costs);

/* Adds the sections of `scorer->residual_scorer`, if there is one, to `writer` as `group`. */
void sn_residual_scorer_store(const sn_gmm_scorer *scorer, sn_container_writer *writer,
                              const char *group);
/* Validates the sections of `group` and attaches them to `scorer`; `container` must outlive it.
 * Succeeds without a change if the group is absent. */
[[nodiscard]] bool sn_residual_scorer_load_mapped(sn_gmm_scorer *scorer,
                                                  const sn_container *container, const char *group,
                                                  senone_error *error);

#endif
