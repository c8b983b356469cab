/* Vector helpers for the trellis kernels. Include from *.simd.c files only. */
#ifndef SN_TRELLIS_LANES_H
#define SN_TRELLIS_LANES_H

#include "base/vector.h"

#include <math.h>

#define INLINE static inline __attribute__((always_inline))

INLINE sn_vf load_vector(const float *values)
{
    return *(const sn_vf *)values;
}

INLINE void store_vector(float *values, sn_vf v)
{
    *(sn_vf *)values = v;
}

/* Returns `a` in the lanes where `mask` is set, and `b` elsewhere. */
INLINE sn_vf select_lanes(sn_vi mask, sn_vf a, sn_vf b)
{
    return (sn_vf)((mask & (sn_vi)a) | (~mask & (sn_vi)b));
}

/* Returns a mask of the first `lane_count` lanes. */
INLINE sn_vi make_lane_mask(uint32_t lane_count)
{
    static const int32_t lane_indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const sn_vi *)lane_indices < (int32_t)lane_count;
}

/* Returns the first `lane_count` lanes of `v`, and -INFINITY in the rest. */
INLINE sn_vf mask_log_scores(sn_vf v, uint32_t lane_count)
{
    return select_lanes(make_lane_mask(lane_count), v, sn_vf_splat(-INFINITY));
}

/* Returns an integer in which bit i is set if lane i of `mask` is. */
INLINE uint32_t get_mask_bits(sn_vi mask)
{
#if !defined(SN_X86)
    uint32_t bits = 0;
#pragma GCC unroll 16
    for (int lane = 0; lane < SN_LANES; lane++)
        bits |= (uint32_t)mask[lane] & (1u << lane);
    return bits;
#elif SN_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#else
    return (uint32_t)SN_X86(movemask_ps)((sn_vf)mask);
#endif
}

/* Returns the maximum of the lanes of `v`, in every lane. */
INLINE sn_vf broadcast_max(sn_vf v)
{
#if !defined(SN_X86)
    float maximum = fmaxf(fmaxf(v[0], v[1]), fmaxf(v[2], v[3]));
    for (int lane = 4; lane < SN_LANES; lane++)
        maximum = fmaxf(maximum, v[lane]);
    return sn_vf_splat(maximum);
#elif SN_VECTOR_BYTES == 64
    return sn_vf_splat(_mm512_reduce_max_ps(v));
#else
#if SN_VECTOR_BYTES == 32
    v = sn_vf_max(v, _mm256_permute2f128_ps(v, v, 1));
#endif
    v = sn_vf_max(v, SN_X86(shuffle_ps)(v, v, 0x4e));
    return sn_vf_max(v, SN_X86(shuffle_ps)(v, v, 0xb1));
#endif
}

#endif
