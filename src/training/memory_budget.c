#include "training/memory_budget.h"

#include "base/resource_limits.h"

#include <sys/resource.h>
#include <unistd.h>

/* Peak usage, which occurs in MMI: it holds two sets of statistics and a copy of the Gaussians. */
enum {
    FIXED_BYTES = 256 << 20, /* a large lexicon, LM and decoding graph; tree statistics */
    BYTES_PER_UTTERANCE = 1200,
    BYTES_PER_GAUSSIAN = 3600,
    BYTES_PER_THREAD = 96 << 20, /* a recording, its trellis and its search */
    BYTES_PER_THREAD_PER_GAUSSIAN = 650
};

uint64_t sn_resolve_memory_limit(uint32_t megabytes)
{
    if (megabytes)
        return (uint64_t)megabytes << 20;
    const uint64_t physical_size =
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t cgroup_limit = sn_read_cgroup_memory_limit("");
    return SN_MIN(physical_size, cgroup_limit) / 2;
}

uint64_t sn_get_alignment_memory_limit(uint64_t memory_limit)
{
    return memory_limit / 16;
}

static uint64_t estimate_memory_usage(const sn_training_set *training_set, uint64_t gaussian_count,
                                      uint32_t thread_count)
{
    return FIXED_BYTES
           + (training_set->spill_buffer.is_on_disk ? 0 : training_set->spill_buffer.size)
           + training_set->utterances.count * BYTES_PER_UTTERANCE
           + gaussian_count * BYTES_PER_GAUSSIAN
           + thread_count * (BYTES_PER_THREAD + gaussian_count * BYTES_PER_THREAD_PER_GAUSSIAN);
}

uint32_t sn_get_thread_limit(const sn_training_set *training_set, uint64_t gaussian_count,
                             uint32_t max_thread_count, uint64_t memory_limit)
{
    uint32_t thread_count = max_thread_count;
    while (thread_count > 1
           && estimate_memory_usage(training_set, gaussian_count, thread_count) > memory_limit)
        thread_count--;
    return thread_count;
}

void sn_warn_if_memory_limit_exceeded(uint64_t memory_limit, const senone_observer *observer)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0 && (uint64_t)usage.ru_maxrss << 10 > memory_limit)
        sn_warn(observer,
                "training used %ld MB, above the memory limit of %llu MB; the limit cannot reduce "
                "the size of the lexicon, the LM or the acoustic model",
                usage.ru_maxrss >> 10, (unsigned long long)(memory_limit >> 20));
}
