/* Parallel loops over threads. */
#ifndef SN_BASE_PARALLEL_H
#define SN_BASE_PARALLEL_H

#include "base/error.h"

enum { SN_MAX_THREADS = 256 };

/* Returns `requested_count`, or if that is 0 the number of CPUs in this process's affinity mask or
 * its cgroup's CPU quota, whichever is lower. The result is at most SN_MAX_THREADS. */
uint32_t sn_resolve_thread_count(uint32_t requested_count);

/* One loop iteration. `worker_index` is below the thread count, for indexing per-thread storage. */
typedef bool sn_task(void *context, size_t index, uint32_t worker_index, senone_error *error);

/* Runs `task` for each index below `task_count`, starting them in ascending order. After a failure
 * it starts no more tasks, and returns false with the error of the lowest failed index. Worker 0 is
 * the calling thread. If thread creation fails, the loop runs with fewer threads. */
[[nodiscard]] bool sn_parallel_for(size_t task_count, uint32_t thread_count, sn_task *task,
                                   void *context, senone_error *error);

/* Like sn_parallel_for, but after each task the same worker calls `finish`, serially and in
 * ascending index order. Reductions and output in `finish` are independent of `thread_count`. */
[[nodiscard]] bool sn_parallel_ordered(size_t task_count, uint32_t thread_count, sn_task *task,
                                       sn_task *finish, void *context, senone_error *error);

#endif
