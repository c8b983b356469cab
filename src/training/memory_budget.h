/* Keeps a training run within its memory limit. The limit never changes a result. */
#ifndef SN_TRAINING_MEMORY_BUDGET_H
#define SN_TRAINING_MEMORY_BUDGET_H

#include "training/training_set.h"

/* Converts a limit of `megabytes` to bytes; 0 selects half of the physical memory or of the
 * cgroup's memory limit, whichever is lower. */
uint64_t sn_resolve_memory_limit(uint32_t megabytes);
/* Returns the size in bytes above which alignments and transforms are stored on disk. */
uint64_t sn_get_alignment_memory_limit(uint64_t memory_limit);
/* Returns the largest thread count, from 1 to `max_thread_count`, at which training
 * `gaussian_count` Gaussians on `training_set` is estimated to fit in `memory_limit` bytes. */
uint32_t sn_get_thread_limit(const sn_training_set *training_set, uint64_t gaussian_count,
                             uint32_t max_thread_count, uint64_t memory_limit);
/* Warns `observer` if the peak resident size of the process exceeds `memory_limit` bytes. */
void sn_warn_if_memory_limit_exceeded(uint64_t memory_limit, const senone_observer *observer);

#endif
