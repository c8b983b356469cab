/* Collective operations over the processes of an MPI job. Every rank must make the same calls in
 * the same order. Each operation returns false, with `error` set, on failure. */
#ifndef SN_BASE_COMMUNICATOR_H
#define SN_BASE_COMMUNICATOR_H

#include "base/error.h"

#include <senone/team.h>

/* Returns whether the job has fewer than two ranks, in which case no communication takes place. */
static inline bool sn_is_single_process(const senone_team *communicator)
{
    return communicator->size < 2;
}

/* Replaces each of the `value_count` values by its sum over all ranks. */
[[nodiscard]] bool sn_communicator_all_reduce(const senone_team *communicator, double *values,
                                              size_t value_count, senone_error *error);

/* Returns the number of doubles in `byte_count` bytes. */
static inline size_t sn_count_doubles(size_t byte_count)
{
    return byte_count / sizeof(double);
}

/* All-reduces `object`, a struct or array that contains only doubles. */
#define SN_COMMUNICATOR_ALL_REDUCE(communicator, object, error)                                    \
    sn_communicator_all_reduce(communicator, (double *)&(object),                                  \
                               sn_count_doubles(sizeof(object)), error)
/* Copies rank 0's `bytes` to every other rank. */
[[nodiscard]] bool sn_communicator_broadcast(const senone_team *communicator, void *bytes,
                                             size_t byte_count, senone_error *error);
/* Sets `*is_equal` to whether all ranks passed the same `value`. */
[[nodiscard]] bool sn_communicator_check_equal(const senone_team *communicator, uint64_t value,
                                               bool *is_equal, senone_error *error);

/* Receives the message of `rank`; `bytes` is valid only during the call. */
typedef bool sn_gather_callback(void *context, uint32_t rank, const void *bytes, size_t byte_count,
                                senone_error *error);

/* Calls `callback` with every rank's `bytes`, including the local rank's, in rank order. */
[[nodiscard]] bool sn_communicator_all_gather(const senone_team *communicator, const void *bytes,
                                              size_t byte_count, sn_gather_callback *callback,
                                              void *context, senone_error *error);

/* Balances `item_count` items over the ranks: in descending order of `work[i]`, sets
 * `owner_ranks[i]` to the rank with the lowest load so far. */
[[nodiscard]] bool sn_communicator_partition_work(const senone_team *communicator,
                                                  const uint64_t *work, size_t item_count,
                                                  uint32_t *owner_ranks, senone_error *error);

#endif
