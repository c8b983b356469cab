/* A seeded pseudorandom generator (SplitMix64) with the same sequence on every platform. */
#ifndef SN_BASE_RANDOM_H
#define SN_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* any value is a valid seed */
} sn_random;

/* Returns 64 uniformly distributed bits. */
static inline uint64_t sn_random_next(sn_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

/* Returns an integer in [0, bound). */
static inline uint32_t sn_random_below(sn_random *random, uint32_t bound)
{
    return (uint32_t)((sn_random_next(random) >> 32) * bound >> 32);
}

/* Returns a uniform sample in [0, 1). */
static inline double sn_random_uniform(sn_random *random)
{
    return (double)(sn_random_next(random) >> 11) * 0x1p-53;
}

/* Returns a standard normal sample (Box-Muller transform). */
static inline double sn_random_normal(sn_random *random)
{
    const double radius = sqrt(-2 * log(1 - sn_random_uniform(random)));
    return radius * cos(2 * M_PI * sn_random_uniform(random));
}

#endif
