#include "generic_hmm/workload.h"

/* Large enough to amortize the cost of scheduling a shard and merging its counts. */
constexpr size_t MIN_SHARD_STEPS = 4096;

bool sn_hmm_workload_open(sn_hmm_workload *workload, const senone_hmm *hmm,
                          const senone_hmm_sequence *sequences, size_t sequence_count,
                          const senone_hmm_options *options, senone_error *error)
{
    *workload = (sn_hmm_workload){.sequences = sequences, .sequence_count = sequence_count};
    if (!sn_hmm_check_sequences(hmm, sequences, sequence_count, error))
        return false;
    const size_t min_shard_steps = SN_MAX(MIN_SHARD_STEPS, hmm->symbols.count);
    for (size_t i = 0, next_shard_step = 0; i <= sequence_count; i++) {
        if (i == sequence_count || workload->step_count >= next_shard_step) {
            const sn_hmm_shard shard = {.first_sequence = i, .first_step = workload->step_count};
            if (!SN_PUSH(workload->shards, shard))
                return sn_fail_memory(error);
            next_shard_step = workload->step_count + min_shard_steps;
        }
        workload->step_count += i < sequence_count ? sequences[i].length : 0;
    }
    workload->shards.count--;
    workload->thread_count =
        (uint32_t)SN_CLAMP(workload->shards.count, 1, sn_resolve_thread_count(options->threads));
    for (uint32_t i = 0; i < workload->thread_count; i++)
        if (!(workload->trellises[i] = sn_trellis_open(options->memory_limit, error)))
            return false;
    return true;
}

void sn_hmm_workload_close(sn_hmm_workload *workload)
{
    for (uint32_t i = 0; i < workload->thread_count; i++)
        sn_trellis_close(workload->trellises[i]);
    SN_FREE_ARRAYS(&workload->shards);
}
