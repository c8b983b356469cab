#include "base/simd.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static sn_simd_level detect_supported_level(void)
{
#if defined(__x86_64__) && defined(SN_EMULATE_AVX512)
    return SN_SIMD_AVX512;
#else
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return SN_SIMD_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return SN_SIMD_AVX2;
#endif
    return SN_SIMD_BASELINE;
#endif
}

const char *sn_simd_get_level_name(sn_simd_level level)
{
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    assert(level <= SN_SIMD_AVX512);
    return names[level];
}

sn_simd_level sn_simd_get_best_level(void)
{
    const sn_simd_level supported_level = detect_supported_level();
    const char *requested_name = getenv("SENONE_CPU");
    for (sn_simd_level level = SN_SIMD_BASELINE; requested_name && level < supported_level; level++)
        if (strcmp(requested_name, sn_simd_get_level_name(level)) == 0)
            return level;
    return supported_level;
}
