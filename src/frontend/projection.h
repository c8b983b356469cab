/* Converts cepstra to the acoustic model's features: CMN, then one affine transform of spliced
 * frames. Deltas, LDA, MLLT and fMLLR are all composed into that transform. */
#ifndef SN_FRONTEND_PROJECTION_H
#define SN_FRONTEND_PROJECTION_H

#include "base/matrix.h"
#include "frontend/cmn.h"
#include "frontend/splice.h"

enum {
    SN_FEATURE_STRIDE = 48, /* floats from one frame to the next */
    SN_MIN_FEATURES = SN_FEATURE_STRIDE - SN_ROW_ALIGNMENT + 1,
    SN_MAX_FEATURES = SN_FEATURE_STRIDE - 1,
};

/* y[i] = row[i][0..dim) . x + row[i][dim] */
typedef struct {
    float row[SN_MAX_FEATURES][SN_FEATURE_STRIDE];
} sn_affine;

/* Sets `transform` to the identity on `dim` dimensions. */
void sn_affine_set_identity(sn_affine *transform, uint32_t dim);

/* Stored in models. */
typedef struct {
    uint32_t cepstrum_count, dim;
    float offset[SN_FEATURE_STRIDE];
    /* [frame * cepstrum_count + cepstrum][feature] */
    float weight[SN_MAX_SPLICED_DIM][SN_FEATURE_STRIDE];
} sn_projection;

static_assert(sizeof(sn_projection) == 41672);
static_assert(offsetof(sn_projection, cepstrum_count) == 0);
static_assert(offsetof(sn_projection, dim) == 4);
static_assert(offsetof(sn_projection, offset) == 8);
static_assert(offsetof(sn_projection, weight) == 200);

/* Initializes `projection` to output up to 13 cepstra with their deltas and delta-deltas. */
void sn_projection_init_deltas(sn_projection *projection, uint32_t cepstrum_count);
/* Sets `result`, which must not alias `projection`, to `projection` followed by `transform`. */
void sn_projection_compose(const sn_projection *projection, const sn_affine *transform,
                           sn_projection *result);

/* Writes `frame_count` frames of features from `first_frame`, SN_FEATURE_STRIDE floats apart. */
void sn_projection_apply(const sn_projection *projection, sn_cepstra_view cepstra,
                         size_t first_frame, size_t frame_count, float *features);

#endif
