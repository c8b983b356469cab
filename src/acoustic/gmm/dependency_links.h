/* Dependency links: each feature is regressed on later features of its frame and on earlier frames,
 * and diagonal GMMs model the residuals. Within a frame this is the precision matrix K = U'DU, with
 * U unit upper triangular. Since det U is 1, the residuals' likelihood equals the frame's.
 *
 * A class, which is a range of tied states, shares its links; each Gaussian has its own D. */
#ifndef SN_ACOUSTIC_GMM_DEPENDENCY_LINKS_H
#define SN_ACOUSTIC_GMM_DEPENDENCY_LINKS_H

#include "acoustic/gmm/kernels.h"
#include "base/error.h"
#include "frontend/projection.h"

/* A frame's regressors are its features, those of each earlier frame in turn, and a constant 1. */
enum {
    SN_MAX_LAGS = 2,
    SN_MAX_REGRESSORS = (SN_MAX_LAGS + 1) * SN_FEATURE_STRIDE,
    SN_RESIDUAL_FRAMES = 6 /* row count of one multiply_add tile */
};

/* Returns the number of regressors of one frame, including the constant. */
static inline uint32_t sn_get_regressor_count(uint32_t dim, uint32_t lag_count)
{
    return (lag_count + 1) * dim + 1;
}

/* Writes the `regressors` of `frame`. Frames before the start of `features` repeat frame 0. */
void sn_gather_regressors(const float *features, size_t frame, uint32_t dim, uint32_t lag_count,
                          float *regressors);

/* Links as dense matrices, for training. A zero-initialized value is a model without links. */
typedef struct {
    uint32_t dim, lag_count, class_count;
    uint32_t *first_state;   /* by class, plus a sentinel entry */
    uint32_t *state_classes; /* by state */
    float *weights; /* [class][regressor][SN_FEATURE_STRIDE]: residuals = regressors * weights */
    const sn_acoustic_kernel_table *kernels;
    sn_arena arena;
} sn_dependency_links;

/* Creates links with U = I, so that the residuals equal the features. Copies the `class_count` + 1
 * entries of `first_state`. On success, release with sn_dependency_links_free. */
[[nodiscard]] bool sn_dependency_links_create(sn_dependency_links *links, uint32_t dim,
                                              uint32_t lag_count, const uint32_t *first_state,
                                              uint32_t class_count, senone_error *error);
/* Releases the arrays and zeroes `links`. */
void sn_dependency_links_free(sn_dependency_links *links);

/* Returns the weight matrix of class `class_index`, which `links` owns. */
static inline float *sn_dependency_links_get_weights(const sn_dependency_links *links,
                                                     size_t class_index)
{
    return links->weights
           + class_index * sn_get_regressor_count(links->dim, links->lag_count) * SN_FEATURE_STRIDE;
}

/* Computes an utterance's residuals on demand. Set the first three members and zero the rest. */
typedef struct {
    const sn_dependency_links *links;
    const float *features;
    size_t frame_count;
    size_t first_frame, end_frame; /* range of the frames in `residuals` */
    uint32_t class_index;
    alignas(64) float residuals[SN_RESIDUAL_FRAMES][SN_FEATURE_STRIDE];
} sn_residual_reader;

/* Computes the residuals of up to SN_RESIDUAL_FRAMES frames from `frame`, for one class. */
void sn_residual_reader_fill(sn_residual_reader *reader, uint32_t class_index, size_t frame);

/* Returns the residuals of `frame` for the tied `state`, valid until the next call. Fastest for
 * consecutive frames of one class. */
static inline const float *sn_residual_reader_get_frame(sn_residual_reader *reader, uint32_t state,
                                                        size_t frame)
{
    if (reader->links->class_count == 0)
        return reader->features + frame * SN_FEATURE_STRIDE;
    const uint32_t class_index = reader->links->state_classes[state];
    if (class_index != reader->class_index || frame < reader->first_frame
        || frame >= reader->end_frame)
        sn_residual_reader_fill(reader, class_index, frame);
    return reader->residuals[frame - reader->first_frame];
}

#endif
