/* Run-time CPU dispatch.
 *
 * Each *.simd.c file is compiled once per SIMD level, with SN_SIMD_LEVEL_NAME defined as the
 * level's name, and names its exported symbols with SN_SIMD_NAME.
 *
 * A test build may define SN_EMULATE_AVX512. It then compiles the avx512 level without AVX-512
 * instructions and with SN_EMULATED_VECTOR_BYTES=64, which selects the portable vector code, and
 * that level is reported as supported on every x86-64 CPU. */
#ifndef SN_BASE_SIMD_H
#define SN_BASE_SIMD_H

/* On Arm the baseline is NEON. */
typedef enum { SN_SIMD_BASELINE, SN_SIMD_AVX2, SN_SIMD_AVX512 } sn_simd_level;

/* Returns the highest level that this CPU supports, or a lower one if SENONE_CPU names it. Reads
 * the environment, so do not call it in inner loops. */
sn_simd_level sn_simd_get_best_level(void);
/* Returns the static string that selects `level` in SENONE_CPU. */
const char *sn_simd_get_level_name(sn_simd_level level);

#define SN_JOIN_(name, level) name##_##level
#define SN_JOIN(name, level) SN_JOIN_(name, level)
#define SN_SIMD_NAME(name) SN_JOIN(name, SN_SIMD_LEVEL_NAME)

/* SN_SIMD_DECLARE(const kernels, name) declares what SN_SIMD_NAME(name) defines, and
 * SN_SIMD_SELECT(name, level) is the address of its variant for `level`. */
#define SN_SIMD_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512
#ifdef __x86_64__
#define SN_SIMD_SELECT(name, level)                                                                \
    ((level) == SN_SIMD_AVX512 ? &name##_avx512                                                    \
     : (level) == SN_SIMD_AVX2 ? &name##_avx2                                                      \
                               : &name##_baseline)
#else
#define SN_SIMD_SELECT(name, level) ((void)(level), &name##_baseline)
#endif

#endif
