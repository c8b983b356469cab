/* Vector types and operations at the width of the SIMD level being compiled. For *.simd.c only.
 *
 * SN_X86 is defined only when intrinsics of the full vector width are available, so guard
 * intrinsics with it and not with SN_VECTOR_BYTES. */
#ifndef SN_BASE_VECTOR_H
#define SN_BASE_VECTOR_H

#include "base/simd.h"

#include <stdint.h>

#ifdef SN_EMULATED_VECTOR_BYTES /* see SN_EMULATE_AVX512 in simd.h */
#define SN_VECTOR_BYTES SN_EMULATED_VECTOR_BYTES
#elif defined(__AVX512BW__)
#define SN_VECTOR_BYTES 64
#define SN_X86(name) _mm512_##name
#define SN_X86_INT __m512i
#elif defined(__AVX2__)
#define SN_VECTOR_BYTES 32
#define SN_X86(name) _mm256_##name
#define SN_X86_INT __m256i
#elif defined(__SSE2__)
#define SN_VECTOR_BYTES 16
#define SN_X86(name) _mm_##name
#define SN_X86_INT __m128i
#else
#define SN_VECTOR_BYTES 16
#endif

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { SN_LANES = SN_VECTOR_BYTES / 4 };

/* Loads and stores through these types need no alignment. */
#define SN_VECTOR(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))
typedef float sn_vf SN_VECTOR(SN_VECTOR_BYTES);
typedef int32_t sn_vi SN_VECTOR(SN_VECTOR_BYTES);
typedef uint32_t sn_vu SN_VECTOR(SN_VECTOR_BYTES);
typedef int16_t sn_vs SN_VECTOR(SN_VECTOR_BYTES);

/* Returns `x` in every lane. */
static inline sn_vf sn_vf_splat(float x)
{
    return x - (sn_vf){};
}

/* Lane-wise maximum. */
static inline sn_vf sn_vf_max(sn_vf a, sn_vf b)
{
#ifdef SN_X86
    return SN_X86(max_ps)(a, b);
#else
    const sn_vi select_a = a > b;
    return (sn_vf)((select_a & (sn_vi)a) | (~select_a & (sn_vi)b));
#endif
}

/* Lane-wise minimum. */
static inline sn_vf sn_vf_min(sn_vf a, sn_vf b)
{
#ifdef SN_X86
    return SN_X86(min_ps)(a, b);
#else
    return -sn_vf_max(-a, -b);
#endif
}

/* Returns the sum of the lanes, added in lane order. */
static inline float sn_vf_sum(sn_vf v)
{
    float sum = 0;
    for (int i = 0; i < SN_LANES; i++)
        sum += v[i];
    return sum;
}

/* e^x for x <= 88, with a relative error of a few 1e-7; exactly 0 for x <= -80. */
static inline sn_vf sn_vf_exp(sn_vf x)
{
    const sn_vi in_range = x > -80.0f;
    x = sn_vf_max(x, sn_vf_splat(-80.0f));
    const sn_vf shifted = x * 1.44269504f + 0x1.8p23f; /* rounds into the low mantissa bits */
    const sn_vf power = shifted - 0x1.8p23f;
    const sn_vf r = x - power * 0.693359375f + power * 2.12194440e-4f;
    const sn_vf tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    const sn_vf series = 1.0f + r * (1.0f + r * (0.5f + r * tail));
    return (sn_vf)(((sn_vu)series + ((sn_vu)shifted << 23)) & (sn_vu)in_range);
}

/* ln x for positive normal x. */
static inline sn_vf sn_vf_log(sn_vf x)
{
    const sn_vi exponent = ((sn_vi)x - 0x3f3504f3) >> 23; /* mantissa in [sqrt(1/2), sqrt(2)) */
    const sn_vf mantissa = (sn_vf)((sn_vu)x - ((sn_vu)exponent << 23));
    const sn_vf s = (mantissa - 1.0f) / (mantissa + 1.0f), z = s * s;
    const sn_vf series = 2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7)));
    return s * series + __builtin_convertvector(exponent, sn_vf) * 0.693147181f;
}

/* Lane-wise minimum of signed 16-bit integers. */
static inline sn_vs sn_vs_min(sn_vs a, sn_vs b)
{
#ifdef SN_X86
    return (sn_vs)SN_X86(min_epi16)((SN_X86_INT)a, (SN_X86_INT)b);
#else
    const sn_vs select_a = a < b;
    return (select_a & a) | (~select_a & b);
#endif
}

/* Dot product of the two signed 16-bit integers in each 32-bit lane. The result is unsigned so
 * that accumulating it may wrap. */
static inline sn_vu sn_vu_dot_pairs(sn_vu a, sn_vu b)
{
#ifdef SN_X86
    return (sn_vu)SN_X86(madd_epi16)((SN_X86_INT)a, (SN_X86_INT)b);
#elif defined(__aarch64__) && SN_VECTOR_BYTES == 16
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (sn_vu)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
    return (sn_vu)(((sn_vi)(a << 16) >> 16) * ((sn_vi)(b << 16) >> 16))
           + (sn_vu)(((sn_vi)a >> 16) * ((sn_vi)b >> 16));
#endif
}

#endif
