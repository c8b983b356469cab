#include "generic_hmm/inference.h"

#include "generic_hmm/workload.h"

#include <string.h>

typedef struct {
    sn_hmm_query query;
    sn_hmm_workload workload;
    sn_hmm_network network;
    size_t sequence_index; /* of the sequence whose posteriors are being emitted */
    float posteriors[SN_HMM_MAX_STATES];
} inference_context;

/* The trellis outputs frames in reverse order. On the time-reversed model that is chronological
 * order, so posteriors are streamed to the callback without being stored. */
static void emit_posteriors(void *context, size_t frame, uint32_t first_state,
                            const float *posteriors, size_t count)
{
    inference_context *inference = context;
    memcpy(inference->posteriors + first_state, posteriors, count * sizeof *posteriors);
    inference->query.step_callback(inference->query.context, inference->sequence_index,
                                   inference->workload.sequences[inference->sequence_index].length
                                       - 1 - frame,
                                   inference->posteriors);
    memset(inference->posteriors + first_state, 0, count * sizeof *posteriors);
}

static bool infer_shard(void *context, size_t shard_index, uint32_t worker, senone_error *error)
{
    inference_context *inference = context;
    const sn_hmm_shard *shard = &inference->workload.shards.items[shard_index];
    const sn_posterior_sink sink = {.accept_frame = emit_posteriors, .context = inference};
    sn_trellis *trellis = inference->workload.trellises[worker];
    bool ok = true;
    for (size_t i = shard->first_sequence, time_step = shard->first_step;
         ok && i < shard[1].first_sequence; i++) {
        sn_hmm_input input = {.network = &inference->network,
                              .sequence = &inference->workload.sequences[i]};
        const sn_emitter emitter = sn_hmm_create_emitter(&input);
        double *score = &inference->query.scores[i];
        if (inference->query.step_callback)
            inference->sequence_index = i;
        ok = inference->query.paths
                 ? sn_viterbi(trellis, &inference->network.graph, &emitter, INFINITY,
                              inference->query.paths + time_step, score, error)
                 : sn_forward_backward(trellis, &inference->network.graph, &emitter, INFINITY,
                                       inference->query.step_callback ? &sink : nullptr, score,
                                       error);
        time_step += emitter.frame_count;
    }
    return ok;
}

bool sn_hmm_infer(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                  size_t sequence_count, const senone_hmm_options *options, sn_hmm_query query,
                  senone_error *error)
{
    inference_context inference = {.query = query};
    const bool is_sequential = query.step_callback != nullptr;
    const bool ok =
        sn_hmm_check_trained(hmm, error)
        && sn_hmm_workload_open(&inference.workload, hmm, sequences, sequence_count, options, error)
        && sn_hmm_network_build(&inference.network, hmm, &hmm->parameters, is_sequential, error)
        && sn_parallel_for(inference.workload.shards.count,
                           is_sequential ? 1 : inference.workload.thread_count, infer_shard,
                           &inference, error);
    sn_arena_free(&inference.network.arena);
    sn_hmm_workload_close(&inference.workload);
    return ok;
}
