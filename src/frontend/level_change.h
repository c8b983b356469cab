/* Finds where the speech level changes, as between a near and a distant speaker. */
#ifndef SN_FRONTEND_LEVEL_CHANGE_H
#define SN_FRONTEND_LEVEL_CHANGE_H

#include "frontend/voicing.h"

/* Replaces `boundaries` by the ascending end frames of the runs of similar speech level; the last
 * is `frame_count`. `cepstra` has the same frames, `stride` floats apart, and locates the pauses.
 * Returns false if allocation fails. */
[[nodiscard]] bool sn_find_level_changes(const sn_voicing_frame *frames, const float *cepstra,
                                         size_t frame_count, size_t stride, sn_indices *boundaries);

#endif
