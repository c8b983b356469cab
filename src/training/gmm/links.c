/* Estimates dependency links for the working GMM set. */
#include "training/steps.h"

#include "base/parallel.h"
#include "training/gmm/links_fit.h"
#include "training/pass.h"

enum { ITERATION_COUNT = 3 };

typedef struct {
    sn_trainer *trainer;
    sn_link_stats_layout layout;
    float **worker_stats; /* indexed by worker */
    double *total;
    sn_link_selection *shared; /* nullptr unless the selection is discriminative */
} link_accumulator;

static bool accumulate_utterance(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    const link_accumulator *accumulator = context;
    sn_residual_reader reader = sn_pass_item_create_residual_reader(accumulator->trainer, item);
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);)
        sn_accumulate_link_stats(&accumulator->layout, &reader, segment.state, segment.first_frame,
                                 segment.end_frame, accumulator->worker_stats[item->worker_index]);
    return true;
}

static bool merge_shard(void *context, uint32_t worker_index, senone_error *error)
{
    (void)error;
    const link_accumulator *accumulator = context;
    float *worker_stats = accumulator->worker_stats[worker_index];
    for (size_t i = 0; i < accumulator->layout.length; i++) {
        accumulator->total[i] += worker_stats[i];
        worker_stats[i] = 0;
    }
    return true;
}

static bool fit_class(void *context, size_t index, uint32_t worker_index, senone_error *error)
{
    (void)worker_index;
    const link_accumulator *accumulator = context;
    return sn_fit_links(&accumulator->layout, accumulator->total, accumulator->shared,
                        &accumulator->trainer->config.link_options, (uint32_t)index, error);
}

static bool estimate_links(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                           senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    link_accumulator accumulator = {
        .trainer = trainer,
        .layout = sn_get_link_stats_layout(&trainer->model.links, &trainer->model.gmm_set)};
    accumulator.total = SN_NEW(&arena, double, accumulator.layout.length);
    if (trainer->config.link_options.choice == SENONE_LINKS_DISCRIMINATIVE)
        accumulator.shared = SN_NEW(&arena, sn_link_selection, 1);
    accumulator.worker_stats = SN_NEW(&arena, float *, trainer->config.thread_count);
    for (uint32_t w = 0; accumulator.worker_stats && w < trainer->config.thread_count; w++)
        accumulator.worker_stats[w] = SN_NEW(&arena, float, accumulator.layout.length);
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = subset,
                                   .context = &accumulator,
                                   .process_item = accumulate_utterance,
                                   .merge = merge_shard};
    bool ok =
        (!arena.failed || sn_fail_memory(error)) && sn_run_pass(trainer, &pass, error)
        && sn_communicator_all_reduce(&trainer->data.communicator, accumulator.total,
                                      accumulator.layout.length, error)
        && (!accumulator.shared
            || sn_select_shared_links(&accumulator.layout, accumulator.total,
                                      &trainer->config.link_options, accumulator.shared, error));
    if (ok) {
        ok = sn_parallel_for(trainer->model.links.class_count, trainer->config.thread_count,
                             fit_class, &accumulator, error);
        sn_gmm_set_prepare(&trainer->model.gmm_set);
    }
    return ok;
}

bool sn_train_links(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    const senone_link_options *options = &trainer->config.link_options;
    if (options->choice == SENONE_LINKS_NONE)
        return true;
    const sn_tying *tying = &trainer->model.output.acoustic.tying;
    const uint32_t lag_count = options->choice == SENONE_LINKS_FULL ? 0 : options->frames - 1;
    const sn_data_subset subset = {.variants = SN_ANY_VARIANT},
                         all_variants = {.variants = SN_ALL_VARIANTS};
    bool ok = sn_trainer_quantize(trainer, gmm_kind, error)
              && sn_dependency_links_create(&trainer->model.links, trainer->model.gmm_set.dim,
                                            lag_count, tying->first_state,
                                            tying->phone_count * SN_HMM_STATES, error);
    for (uint32_t iteration = 1; ok && iteration <= ITERATION_COUNT; iteration++)
        ok = estimate_links(trainer, gmm_kind, subset, error)
             && sn_reestimate_gmms(trainer, gmm_kind,
                                   iteration == ITERATION_COUNT ? all_variants : subset, 0, error);
    return ok;
}
