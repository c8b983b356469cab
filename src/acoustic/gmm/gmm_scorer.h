/* GMMs quantized to 16-bit integers: the form that models store and searches score with. It needs
 * half the memory of floats, and has twice their arithmetic throughput. */
#ifndef SN_ACOUSTIC_GMM_GMM_SCORER_H
#define SN_ACOUSTIC_GMM_GMM_SCORER_H

#include "acoustic/gmm/gmm_set.h"
#include "base/container.h"
#include "frontend/projection.h"

/* Normalizes each feature to about zero mean and unit variance. Stored in models. */
typedef struct {
    float mean[SN_FEATURE_STRIDE], scale[SN_FEATURE_STRIDE];
} sn_feature_normalization;

static_assert(sizeof(sn_feature_normalization) == 384);
static_assert(offsetof(sn_feature_normalization, mean) == 0);
static_assert(offsetof(sn_feature_normalization, scale) == 192);

/* Limit on the Euclidean norm of a normalized frame; frames above it are scaled down. */
enum { SN_MAX_FEATURE_NORM = 20 };

typedef struct sn_residual_scorer sn_residual_scorer;

typedef struct {
    uint32_t dim, mixture_count;
    const uint32_t *first_component; /* by mixture, plus a sentinel entry */
    const uint32_t *rows;            /* by component; see score_block in kernels.h */
    const sn_feature_normalization *normalization;
    const sn_acoustic_kernel_table *kernels;
    sn_residual_scorer *residual_scorer; /* owned; if not nullptr, searches score with it instead */
    sn_arena arena;
} sn_gmm_scorer;

/* Sparse dependency links and the GMMs of their residuals; residual_scorer.h has the operations. */
struct sn_residual_scorer {
    sn_gmm_scorer gmm_scorer;
    uint32_t class_count;
    const uint32_t *first_state;            /* by class, plus a sentinel entry */
    const uint32_t *first_link;             /* by class and feature, plus a sentinel entry */
    const struct sn_dependency_link *links; /* with the residuals' normalization folded in */
    const struct sn_link_kernels *kernels;
};

/* Creates `scorer` from `gmm_set`. `bias`, by mixture, is added to every log likelihood, and may be
 * nullptr. On success, release with sn_gmm_scorer_free. */
[[nodiscard]] bool sn_gmm_scorer_quantize(sn_gmm_scorer *scorer, const sn_gmm_set *gmm_set,
                                          const float *bias, senone_error *error);
/* Creates a prepared `gmm_set` that equals the original up to quantization error, without the bias.
 * On success, release with sn_gmm_set_free. */
[[nodiscard]] bool sn_gmm_scorer_dequantize(const sn_gmm_scorer *scorer, sn_gmm_set *gmm_set,
                                            senone_error *error);
/* Dequantizes one `mixture` into `single_gmm_set`, which must have been created with one mixture of
 * SN_MAX_COMPONENTS components. */
void sn_gmm_scorer_dequantize_mixture(const sn_gmm_scorer *scorer, uint32_t mixture,
                                      sn_gmm_set *single_gmm_set);
/* Releases what `scorer` owns, including its residual scorer, and zeroes it. */
void sn_gmm_scorer_free(sn_gmm_scorer *scorer);

/* Turns the shallow `copy` of a scorer into a non-owning one without links, so that freeing it does
 * not affect the original. */
static inline void sn_gmm_scorer_borrow(sn_gmm_scorer *copy)
{
    copy->residual_scorer = nullptr;
    copy->arena = (sn_arena){};
}

/* Quantized frames, [dim][SN_BLOCK_FRAMES]. Each element packs x and x squared. */
typedef struct {
    uint32_t lanes[SN_MAX_FEATURES * SN_BLOCK_FRAMES];
} sn_frame_block;

/* Normalizes and quantizes `frame_count` frames, from 1 to SN_BLOCK_FRAMES, into `block`. */
void sn_gmm_scorer_quantize_frames(const sn_gmm_scorer *scorer, const float *features,
                                   size_t frame_count, sn_frame_block *block);

/* Scores `block` with `mixture_count` mixtures from `first_mixture`, ignoring links. Writes
 * costs[mixture - first_mixture][SN_BLOCK_FRAMES]. */
static inline void sn_gmm_scorer_score_block(const sn_gmm_scorer *scorer,
                                             const sn_frame_block *block, uint32_t first_mixture,
                                             uint32_t mixture_count, int16_t *costs)
{
    scorer->kernels->score_block(scorer->rows, scorer->first_component + first_mixture,
                                 mixture_count, scorer->dim, block->lanes, costs);
}

/* Adds the sections of `group` to `writer`. `scorer` must stay valid until they are written. */
void sn_gmm_scorer_store(const sn_gmm_scorer *scorer, sn_container_writer *writer,
                         const char *group);
/* Validates the sections of `group` and points `scorer` at them; `container` must outlive it. */
[[nodiscard]] bool sn_gmm_scorer_load_mapped(sn_gmm_scorer *scorer, const sn_container *container,
                                             const char *group, uint32_t dim,
                                             uint32_t mixture_count, senone_error *error);

#endif
