#include "acoustic/gmm/dependency_links.h"

#include <string.h>

void sn_gather_regressors(const float *features, size_t frame, uint32_t dim, uint32_t lag_count,
                          float *regressors)
{
    for (size_t lag = 0; lag <= lag_count; lag++, regressors += dim)
        memcpy(regressors, features + (frame - SN_MIN(lag, frame)) * SN_FEATURE_STRIDE,
               dim * sizeof *regressors);
    *regressors = 1;
}

bool sn_dependency_links_create(sn_dependency_links *links, uint32_t dim, uint32_t lag_count,
                                const uint32_t *first_state, uint32_t class_count,
                                senone_error *error)
{
    assert(dim <= SN_MAX_FEATURES && lag_count <= SN_MAX_LAGS);
    *links = (sn_dependency_links){.dim = dim,
                                   .lag_count = lag_count,
                                   .class_count = class_count,
                                   .kernels = sn_get_acoustic_kernels()};
    links->first_state =
        sn_arena_copy(&links->arena, first_state, class_count + 1, sizeof *first_state);
    links->state_classes = SN_NEW(&links->arena, uint32_t, first_state[class_count]);
    links->weights =
        sn_arena_alloc(&links->arena, (size_t)class_count * sn_get_regressor_count(dim, lag_count),
                       SN_FEATURE_STRIDE * sizeof(float));
    if (links->arena.failed) {
        sn_dependency_links_free(links);
        return sn_fail_memory(error);
    }
    for (uint32_t class_index = 0; class_index < class_count; class_index++) {
        for (uint32_t state = first_state[class_index]; state < first_state[class_index + 1];
             state++)
            links->state_classes[state] = class_index;
        for (size_t d = 0; d < dim; d++)
            sn_dependency_links_get_weights(links, class_index)[d * SN_FEATURE_STRIDE + d] = 1;
    }
    return true;
}

void sn_dependency_links_free(sn_dependency_links *links)
{
    sn_arena_free(&links->arena);
    *links = (sn_dependency_links){};
}

void sn_residual_reader_fill(sn_residual_reader *reader, uint32_t class_index, size_t frame)
{
    assert(frame < reader->frame_count);
    const sn_dependency_links *links = reader->links;
    const size_t frame_count = SN_MIN(reader->frame_count - frame, (size_t)SN_RESIDUAL_FRAMES);
    float regressors[SN_RESIDUAL_FRAMES][SN_MAX_REGRESSORS];
    for (size_t i = 0; i < frame_count; i++)
        sn_gather_regressors(reader->features, frame + i, links->dim, links->lag_count,
                             regressors[i]);
    memset(reader->residuals, 0, sizeof reader->residuals);
    links->kernels->matrix->multiply_add(
        (sn_matrix_view){(const float *)regressors, SN_MAX_REGRESSORS, 1},
        sn_dependency_links_get_weights(links, class_index), (float *)reader->residuals,
        frame_count, sn_get_regressor_count(links->dim, links->lag_count), links->dim);
    reader->class_index = class_index;
    reader->first_frame = frame;
    reader->end_frame = frame + frame_count;
}
