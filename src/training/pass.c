#include "training/pass.h"

#include "base/parallel.h"

/* Shards must be long enough to amortize the merge of their statistics, short enough for accurate
 * single-precision sums, and numerous enough for load balancing. */
enum { MAX_SHARD_FRAMES = 100000, MIN_SHARD_FRAMES = 4000, TARGET_SHARD_COUNT = 24 };

typedef struct {
    uint32_t utterance_index, variant;
} pass_task;

typedef struct {
    sn_trainer *trainer;
    const sn_training_pass *pass;
    SN_ARRAY(pass_task) tasks;
    size_t global_task_count; /* including those of other ranks */
    sn_indices shard_ends;
    float weight;
} pass_context;

static bool is_eligible(const sn_training_pass *pass, const sn_training_utterance *utterance)
{
    return !utterance->drop_reason && !utterance->is_held_out
           && (pass->include_unaligned || sn_is_aligned(utterance))
           && (!pass->max_utterance_frames || utterance->frame_count <= pass->max_utterance_frames);
}

/* Appends an evenly spaced sample of utterances [first, end), and adds their local frames to
 * `*frame_count`. A `variant` of SN_NONE rotates through the variants. */
static bool append_tasks(pass_context *job, size_t first, size_t end, uint32_t variant,
                         size_t *frame_count)
{
    const sn_training_set *training_set = &job->trainer->data;
    const sn_training_pass *pass = job->pass;
    size_t eligible_frame_count = 0;
    for (size_t i = first; i < end; i++)
        eligible_frame_count += is_eligible(pass, &training_set->utterances.items[i])
                                    ? training_set->utterances.items[i].frame_count
                                    : 0;
    const double fraction =
        pass->subset.frame_count
            ? fmin(1, (double)pass->subset.frame_count / (double)(eligible_frame_count + 1))
            : 1;
    double sampling_phase = 1 - fraction * fmod(0.618 * job->trainer->progress.pass_count, 1);
    if (pass->sharding != SN_SHARD_BY_SPEAKER_VARIANT)
        sampling_phase = fraction + fmod(0.618 * job->trainer->progress.pass_count, 1);
    for (size_t i = first; i < end; i++) {
        if (!is_eligible(pass, &training_set->utterances.items[i]))
            continue;
        if (sampling_phase + fraction >= 1) {
            const uint32_t rotated_variant =
                (uint32_t)(job->global_task_count++ + job->trainer->progress.pass_count)
                % sn_get_variant_count(training_set);
            const bool is_local = !training_set->utterances.items[i].is_remote;
            if (is_local
                && !SN_PUSH(job->tasks,
                            (pass_task){.utterance_index = (uint32_t)i,
                                        .variant = variant == SN_NONE ? rotated_variant : variant}))
                return false;
            *frame_count += is_local ? training_set->utterances.items[i].frame_count : 0;
            sampling_phase -= 1;
        }
        sampling_phase += fraction;
    }
    return true;
}

static bool close_shard(pass_context *job, size_t end)
{
    const size_t start =
        job->shard_ends.count ? job->shard_ends.items[job->shard_ends.count - 1] : 0;
    return end == start || SN_PUSH(job->shard_ends, (uint32_t)end);
}

static bool plan_speaker_shards(pass_context *job, uint32_t variant_count)
{
    const sn_training_set *training_set = &job->trainer->data;
    size_t frame_count = 0;
    for (size_t first = 0, end = 0; first < training_set->utterances.count; first = end) {
        while (end < training_set->utterances.count
               && training_set->utterances.items[end].speaker
                      == training_set->utterances.items[first].speaker)
            end++;
        for (uint32_t variant = 0; variant < variant_count; variant++)
            if (!append_tasks(job, first, end, variant, &frame_count)
                || !close_shard(job, job->tasks.count))
                return false;
    }
    return true;
}

static bool plan_shards(pass_context *job)
{
    const sn_training_set *training_set = &job->trainer->data;
    const sn_training_pass *pass = job->pass;
    const uint32_t variant_count =
        pass->subset.variants == SN_ALL_VARIANTS ? sn_get_variant_count(training_set) : 1;
    job->weight = 1 / (float)variant_count;
    if (pass->sharding == SN_SHARD_BY_SPEAKER_VARIANT)
        return plan_speaker_shards(job, variant_count);
    size_t frame_count = 0;
    for (uint32_t variant = 0; variant < variant_count; variant++)
        if (!append_tasks(job, 0, training_set->utterances.count,
                          pass->subset.variants == SN_ANY_VARIANT ? SN_NONE : variant,
                          &frame_count))
            return false;
    const size_t shard_frame_count =
        pass->sharding == SN_SHARD_BY_UTTERANCE
            ? 1
            : SN_CLAMP(frame_count / TARGET_SHARD_COUNT, (size_t)MIN_SHARD_FRAMES,
                       (size_t)MAX_SHARD_FRAMES);
    size_t filled_frame_count = 0;
    for (size_t i = 0; i < job->tasks.count; i++) {
        filled_frame_count +=
            training_set->utterances.items[job->tasks.items[i].utterance_index].frame_count;
        if (filled_frame_count >= shard_frame_count && !close_shard(job, i + 1))
            return false;
        filled_frame_count %= shard_frame_count;
    }
    return close_shard(job, job->tasks.count);
}

static void apply_utterance_cmn(const sn_trainer *trainer, sn_cepstra_view *cepstra, float *mean)
{
    sn_cmn_stats stats = {};
    sn_cmn_accumulate(&stats, cepstra->values, cepstra->frame_count, trainer->data.cepstrum_count);
    sn_cmn_estimate_mean(&stats, trainer->model.feature_config.prior_mean,
                         trainer->data.cepstrum_count, mean);
    cepstra->mean = mean;
}

static bool compute_features(const pass_context *job, sn_pass_item *item, senone_error *error)
{
    const sn_trainer *trainer = job->trainer;
    const sn_projection *base_projection = &trainer->model.feature_config.projection;
    sn_training_worker *worker = &trainer->workers[item->worker_index];
    const size_t frame_count = item->utterance->frame_count;
    if (!SN_RESERVE(worker->features, frame_count * SN_FEATURE_STRIDE)
        || !SN_RESERVE(worker->untransformed_features, job->pass->needs_untransformed_features
                                                           ? frame_count * SN_FEATURE_STRIDE
                                                           : 0))
        return sn_fail_memory(error);
    const bool is_transformed = item->gmm_kind == SN_GMM_SAT && item->speaker_variant->transform;
    if (is_transformed)
        sn_projection_compose(base_projection, item->speaker_variant->transform,
                              &worker->projection);
    float mean[SN_MAX_CEPSTRA];
    sn_cepstra_view cepstra = item->cepstra;
    /* The SI model must also decode utterances that have no speaker label. */
    if (item->gmm_kind == SN_GMM_SI && !job->pass->needs_untransformed_features
        && item->variant % 2)
        apply_utterance_cmn(trainer, &cepstra, mean);
    sn_projection_apply(is_transformed ? &worker->projection : base_projection, cepstra, 0,
                        frame_count, worker->features.items);
    item->features = item->untransformed_features = worker->features.items;
    if (job->pass->needs_untransformed_features
        && (is_transformed || job->pass->use_utterance_cmn)) {
        if (job->pass->use_utterance_cmn)
            apply_utterance_cmn(trainer, &cepstra, mean);
        sn_projection_apply(base_projection, cepstra, 0, frame_count,
                            worker->untransformed_features.items);
        item->untransformed_features = worker->untransformed_features.items;
    }
    return true;
}

static bool process_shard(void *context, size_t shard_index, uint32_t worker_index,
                          senone_error *error)
{
    const pass_context *job = context;
    const sn_training_set *training_set = &job->trainer->data;
    const sn_training_pass *pass = job->pass;
    sn_floats *cepstra = &job->trainer->workers[worker_index].cepstra;
    sn_pass_item item = {.gmm_kind = pass->gmm_kind,
                         .worker_index = worker_index,
                         .shard_index = shard_index,
                         .weight = job->weight};
    for (size_t i = shard_index ? job->shard_ends.items[shard_index - 1] : 0;
         i < job->shard_ends.items[shard_index]; i++) {
        item.utterance = &training_set->utterances.items[job->tasks.items[i].utterance_index];
        item.variant = job->tasks.items[i].variant;
        item.speaker_variant =
            sn_get_speaker_variant(training_set, item.utterance->speaker, item.variant);
        if (!sn_training_set_read_cepstra(training_set, item.utterance, item.variant, cepstra,
                                          error))
            return false;
        item.cepstra = (sn_cepstra_view){.values = cepstra->items,
                                         .frame_count = item.utterance->frame_count,
                                         .mean = item.speaker_variant->cepstral_mean};
        if ((!pass->cepstra_only && !compute_features(job, &item, error))
            || !pass->process_item(pass->context, &item, error))
            return false;
    }
    return !pass->end_shard || pass->end_shard(pass->context, &item, error);
}

static bool merge_shard(void *context, size_t shard_index, uint32_t worker_index,
                        senone_error *error)
{
    const pass_context *job = context;
    const sn_trainer *trainer = job->trainer;
    sn_spill_buffer_release(&trainer->data.spill_buffer);
    /* A stage's pass count is not known in advance, so progress approaches its end asymptotically.
     */
    const double pass_position =
        trainer->progress.stage_pass_count + (double)shard_index / (double)job->shard_ends.count;
    const double fraction_done =
        trainer->progress.stage_end
        - (trainer->progress.stage_end - trainer->progress.stage_start) * exp(-pass_position / 8);
    return (!job->pass->merge || job->pass->merge(job->pass->context, worker_index, error))
           && sn_report_progress(trainer->config.observer, trainer->progress.stage, fraction_done,
                                 error);
}

bool sn_run_pass(sn_trainer *trainer, const sn_training_pass *pass, senone_error *error)
{
    pass_context job = {.trainer = trainer, .pass = pass};
    const bool ok =
        (plan_shards(&job) || sn_fail_memory(error))
        && sn_parallel_ordered(job.shard_ends.count,
                               pass->is_serial ? 1 : sn_trainer_get_thread_limit(trainer),
                               process_shard, merge_shard, &job, error);
    trainer->progress.pass_count++;
    trainer->progress.stage_pass_count++;
    SN_FREE_ARRAYS(&job.tasks, &job.shard_ends);
    return ok;
}
