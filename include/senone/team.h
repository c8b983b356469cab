/* A communicator: the processes of a distributed job. The library does not depend on MPI; the
 * caller supplies two collective operations, and every process makes the same call on the same
 * files.
 *
 * When a call fails in one process the others may block, so the caller must terminate them, as
 * MPI_Abort does. */
#ifndef SENONE_TEAM_H
#define SENONE_TEAM_H

#include <senone/common.h>

/* All zeros is a single process. The callbacks are invoked only on the thread that called the
 * library, and return false on failure. */
typedef struct {
    uint32_t rank, size; /* rank 0 writes the results */
    /* All-reduce: replaces each of the `count` `values` by its sum over all ranks. The result must
     * be bit-identical on every rank. */
    bool (*sum)(void *context, double *values, size_t count);
    /* Copies the `size` `bytes` of rank `root_rank` to the other ranks. */
    bool (*broadcast)(void *context, void *bytes, size_t size, uint32_t root_rank);
    void *context;
} senone_team;

#endif
