/* Error handling and timing for the microbenchmarks. */
#ifndef SN_BENCH_BENCH_H
#define SN_BENCH_BENCH_H

#include <senone/common.h>
#include <stdlib.h>
#include <time.h>

/* Pass &error to the calls that check_success checks. */
static senone_error error;

/* Unless `ok`, prints `error` and exits with status 1. */
static inline void check_success(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", *error.message ? error.message : "out of memory");
    exit(1);
}

/* Prints `synopsis` and returns the exit status of a usage error. */
static inline int print_usage(const char *synopsis)
{
    fprintf(stderr, "usage: %s\n", synopsis);
    return 2;
}

/* Returns the CPU seconds that the process has used. */
static inline double get_cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Returns the CPU seconds since the previous call. */
static inline double get_lap_seconds(void)
{
    static double lap_end;
    const double lap_start = lap_end;
    lap_end = get_cpu_seconds();
    return lap_end - lap_start;
}

#endif
