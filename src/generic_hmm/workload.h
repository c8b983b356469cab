/* Partitions sequences into shards for threads. The shards depend only on the sequence lengths, so
 * sums reduced in shard order do not depend on the thread count. */
#ifndef SN_GENERIC_HMM_WORKLOAD_H
#define SN_GENERIC_HMM_WORKLOAD_H

#include "base/parallel.h"
#include "generic_hmm/network.h"

typedef struct {
    size_t first_sequence;
    size_t first_step; /* total length of the preceding sequences */
} sn_hmm_shard;

typedef struct {
    const senone_hmm_sequence *sequences;
    size_t sequence_count, step_count;
    SN_ARRAY(sn_hmm_shard) shards; /* plus a sentinel entry, which `count` excludes */
    uint32_t thread_count;
    sn_trellis *trellises[SN_MAX_THREADS];
} sn_hmm_workload;

/* Validates and partitions the borrowed `sequences`, and opens a trellis for each thread. Even on
 * failure, release with sn_hmm_workload_close. */
[[nodiscard]] bool sn_hmm_workload_open(sn_hmm_workload *workload, const senone_hmm *hmm,
                                        const senone_hmm_sequence *sequences, size_t sequence_count,
                                        const senone_hmm_options *options, senone_error *error);
/* Releases the shards and trellises. */
void sn_hmm_workload_close(sn_hmm_workload *workload);

#endif
