/* EM on fixed alignments. */
#include "training/gmm/accumulator.h"

#include "training/steps.h"

bool sn_gmm_accumulator_init(sn_gmm_accumulator *accumulator, sn_trainer *trainer,
                             senone_error *error)
{
    *accumulator = (sn_gmm_accumulator){.trainer = trainer};
    accumulator->stats = sn_gmm_stats_create(&trainer->model.gmm_set, &accumulator->arena);
    accumulator->worker_stats =
        SN_NEW(&accumulator->arena, sn_worker_stats, trainer->config.thread_count);
    for (uint32_t w = 0; accumulator->worker_stats && w < trainer->config.thread_count; w++)
        accumulator->worker_stats[w].batch =
            sn_gmm_batch_stats_create(&trainer->model.gmm_set, &accumulator->arena);
    return !accumulator->arena.failed || sn_fail_memory(error);
}

void sn_gmm_accumulator_free(sn_gmm_accumulator *accumulator)
{
    sn_arena_free(&accumulator->arena);
}

static bool accumulate_utterance(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    const sn_gmm_accumulator *accumulator = context;
    const sn_gmm_set *gmm_set = &accumulator->trainer->model.gmm_set;
    sn_worker_stats *worker_stats = &accumulator->worker_stats[item->worker_index];
    sn_residual_reader reader = sn_pass_item_create_residual_reader(accumulator->trainer, item);
    sn_gmm_posteriors posteriors;
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);) {
        for (size_t t = segment.first_frame; t < segment.end_frame; t++) {
            worker_stats->log_likelihood += sn_gmm_compute_posteriors(
                gmm_set, segment.state, sn_residual_reader_get_frame(&reader, segment.state, t),
                &posteriors);
            sn_gmm_batch_stats_accumulate(&worker_stats->batch, gmm_set, &posteriors, item->weight);
        }
    }
    worker_stats->frame_count += item->utterance->frame_count;
    return true;
}

bool sn_gmm_accumulator_merge(void *context, uint32_t worker_index, senone_error *error)
{
    (void)error;
    sn_gmm_accumulator *accumulator = context;
    sn_worker_stats *worker_stats = &accumulator->worker_stats[worker_index];
    sn_gmm_batch_stats_flush(&worker_stats->batch, &accumulator->trainer->model.gmm_set,
                             &accumulator->stats);
    accumulator->log_likelihood += worker_stats->log_likelihood;
    accumulator->frame_count += worker_stats->frame_count;
    worker_stats->log_likelihood = worker_stats->frame_count = 0;
    return true;
}

bool sn_gmm_accumulator_all_reduce(sn_gmm_accumulator *accumulator, senone_error *error)
{
    const senone_team *communicator = &accumulator->trainer->data.communicator;
    return sn_communicator_all_reduce(communicator, accumulator->stats.occupancy,
                                      accumulator->stats.value_count, error)
           && sn_communicator_all_reduce(communicator, &accumulator->log_likelihood, 1, error)
           && sn_communicator_all_reduce(communicator, &accumulator->frame_count, 1, error);
}

bool sn_gmm_accumulator_accumulate(sn_gmm_accumulator *accumulator, sn_trainer *trainer,
                                   sn_gmm_kind gmm_kind, sn_data_subset subset, senone_error *error)
{
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = subset,
                                   .context = accumulator,
                                   .process_item = accumulate_utterance,
                                   .merge = sn_gmm_accumulator_merge};
    return sn_gmm_accumulator_init(accumulator, trainer, error)
           && sn_run_pass(trainer, &pass, error)
           && sn_gmm_accumulator_all_reduce(accumulator, error);
}

bool sn_gmm_accumulator_update_model(const sn_gmm_accumulator *accumulator,
                                     uint32_t max_gaussian_count, senone_error *error)
{
    sn_trainer *trainer = accumulator->trainer;
    const sn_gmm_stats *stats = &accumulator->stats;
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    const sn_gmm_update_options options = {.variance_floor = trainer->model.variance_floor,
                                           .variance_smoothing = 30};
    const sn_mixup_options mixup_options = {.split_ratio = 0.5f,
                                            .prune_ratio = 50,
                                            .min_occupancy = 15,
                                            .max_gaussian_count = max_gaussian_count};
    sn_training_iteration record = {.stage = trainer->progress.stage,
                                    .objective = accumulator->log_likelihood
                                                 / fmax(accumulator->frame_count, 1),
                                    .state_count = gmm_set->mixture_count,
                                    .gaussian_count = sn_gmm_set_get_component_count(gmm_set)};
    sn_gmm_set_update(gmm_set, stats, &options);
    if (max_gaussian_count
        && !sn_gmm_set_mix_up(gmm_set, stats, &mixup_options, &record.mixup_result, error))
        return false;
    return SN_PUSH(trainer->progress.history, record) || sn_fail_memory(error);
}

bool sn_reestimate_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                        uint32_t max_gaussian_count, senone_error *error)
{
    SN_AUTO(sn_gmm_accumulator_free) sn_gmm_accumulator accumulator = {};
    return sn_gmm_accumulator_accumulate(&accumulator, trainer, gmm_kind, subset, error)
           && sn_gmm_accumulator_update_model(&accumulator, max_gaussian_count, error);
}
