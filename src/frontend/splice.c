#include "frontend/splice.h"

void sn_splice_copy_frames(sn_cepstra_view cepstra, uint32_t dim, size_t first_frame,
                           size_t frame_count, float *restrict output)
{
    for (size_t i = 0; i < frame_count + 2 * SN_SPLICE_CONTEXT; i++) {
        const size_t t = SN_CLAMP(first_frame + i, (size_t)SN_SPLICE_CONTEXT,
                                  cepstra.frame_count + SN_SPLICE_CONTEXT - 1);
        const float *frame = cepstra.values + (t - SN_SPLICE_CONTEXT) * dim;
        for (size_t d = 0; d < dim; d++)
            output[i * dim + d] = frame[d] - cepstra.mean[d];
    }
}
