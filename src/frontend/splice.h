/* Frame splicing. */
#ifndef SN_FRONTEND_SPLICE_H
#define SN_FRONTEND_SPLICE_H

#include "base/memory.h"
#include "frontend/mfcc.h"

enum {
    SN_SPLICE_CONTEXT = 4, /* frames on each side */
    SN_SPLICE_WIDTH = 2 * SN_SPLICE_CONTEXT + 1,
    SN_MAX_SPLICED_DIM = SN_SPLICE_WIDTH * SN_MAX_CEPSTRA
};

/* Borrowed cepstra, and the mean to subtract from each frame. */
typedef struct {
    const float *values;
    size_t frame_count;
    const float *mean;
} sn_cepstra_view;

/* Copies `frame_count` mean-normalized frames from `first_frame` to `output`, with
 * SN_SPLICE_CONTEXT more on each side. The first and last frames of `cepstra` are repeated as
 * padding. */
void sn_splice_copy_frames(sn_cepstra_view cepstra, uint32_t dim, size_t first_frame,
                           size_t frame_count, float *output);

#endif
