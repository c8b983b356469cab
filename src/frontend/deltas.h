/* Delta and delta-delta features. */
#ifndef SN_FRONTEND_DELTAS_H
#define SN_FRONTEND_DELTAS_H

#include <stddef.h>
#include <stdint.h>

/* The frames of context on each side that a frame's deltas and delta-deltas depend on. */
enum { SN_DELTA_CONTEXT_FRAMES = 4 };

/* Writes `output` as [frame][static, delta, delta-delta][dim]. A delta is the regression slope over
 * two frames on each side, with the edge frames repeated; a delta-delta is the delta of the deltas.
 */
void sn_add_deltas(const float *cepstra, size_t frame_count, uint32_t dim, float *output);

#endif
