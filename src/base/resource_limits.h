/* The CPU and memory limits of the process's control groups (cgroup v1 and v2). */
#ifndef SN_BASE_RESOURCE_LIMITS_H
#define SN_BASE_RESOURCE_LIMITS_H

#include <stdint.h>

/* These read `root`/proc/self/cgroup and the hierarchies under `root`/sys/fs/cgroup, where `root`
 * is "" except in tests. They return the lowest limit of the process's cgroups and of their
 * ancestors, or UINT64_MAX if there is none. */

/* Returns the CPU quota as a number of CPUs, rounded up. */
uint64_t sn_read_cgroup_cpu_limit(const char *root);
/* Returns the memory limit in bytes. */
uint64_t sn_read_cgroup_memory_limit(const char *root);

#endif
