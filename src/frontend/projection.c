#include "frontend/projection.h"

#include <string.h>

enum { CHUNK_FRAMES = 48 };

void sn_affine_set_identity(sn_affine *transform, uint32_t dim)
{
    assert(dim <= SN_MAX_FEATURES);
    memset(transform, 0, sizeof *transform);
    for (uint32_t d = 0; d < dim; d++)
        transform->row[d][d] = 1;
}

void sn_projection_init_deltas(sn_projection *projection, uint32_t cepstrum_count)
{
    memset(projection, 0, sizeof *projection);
    projection->cepstrum_count = cepstrum_count;
    const uint32_t static_count = SN_MIN(cepstrum_count, 13);
    projection->dim = 3 * static_count;
    for (uint32_t c = 0; c < static_count; c++) {
        projection->weight[SN_SPLICE_CONTEXT * cepstrum_count + c][c] = 1;
        for (int32_t i = -2; i <= 2; i++) {
            projection->weight[(SN_SPLICE_CONTEXT + i) * cepstrum_count + c][static_count + c] =
                (float)i / 10;
            for (int32_t j = -2; j <= 2; j++)
                projection->weight[(SN_SPLICE_CONTEXT + i + j) * cepstrum_count + c]
                                  [2 * static_count + c] += (float)(i * j) / 100;
        }
    }
}

void sn_projection_compose(const sn_projection *projection, const sn_affine *transform,
                           sn_projection *result)
{
    assert(result != projection);
    const uint32_t dim = projection->dim;
    float columns[SN_MAX_FEATURES][SN_FEATURE_STRIDE] = {};
    memset(result, 0, sizeof *result);
    result->cepstrum_count = projection->cepstrum_count;
    result->dim = dim;
    for (uint32_t i = 0; i < dim; i++) {
        result->offset[i] = transform->row[i][dim];
        for (uint32_t j = 0; j < dim; j++) {
            columns[j][i] = transform->row[i][j];
            result->offset[i] += transform->row[i][j] * projection->offset[j];
        }
    }
    sn_get_matrix_kernels()->multiply_add(
        (sn_matrix_view){.values = (const float *)projection->weight,
                         .row_stride = SN_FEATURE_STRIDE,
                         .column_stride = 1},
        (const float *)columns, (float *)result->weight,
        SN_SPLICE_WIDTH * projection->cepstrum_count, dim, dim);
}

void sn_projection_apply(const sn_projection *projection, sn_cepstra_view cepstra,
                         size_t first_frame, size_t frame_count, float *features)
{
    const sn_matrix_kernels *kernels = sn_get_matrix_kernels();
    float context_frames[(CHUNK_FRAMES + 2 * SN_SPLICE_CONTEXT) * SN_MAX_CEPSTRA];
    for (size_t frame_offset = 0; frame_offset < frame_count; frame_offset += CHUNK_FRAMES) {
        const size_t chunk_frame_count = SN_MIN(frame_count - frame_offset, (size_t)CHUNK_FRAMES);
        float *output = features + frame_offset * SN_FEATURE_STRIDE;
        sn_splice_copy_frames(cepstra, projection->cepstrum_count, first_frame + frame_offset,
                              chunk_frame_count, context_frames);
        for (size_t t = 0; t < chunk_frame_count; t++)
            memcpy(output + t * SN_FEATURE_STRIDE, projection->offset, sizeof projection->offset);
        /* Overlapping matrix rows splice the frames without copying. */
        kernels->multiply_add((sn_matrix_view){.values = context_frames,
                                               .row_stride = projection->cepstrum_count,
                                               .column_stride = 1},
                              (const float *)projection->weight, output, chunk_frame_count,
                              SN_SPLICE_WIDTH * projection->cepstrum_count, projection->dim);
    }
}
