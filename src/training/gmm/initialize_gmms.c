/* Accumulates triphone statistics, to tie states and to initialize one Gaussian for each. */
#include "training/steps.h"

#include "base/index_map.h"
#include "training/pass.h"
#include "training/tree_building.h"

enum { MIN_LEAF_FRAMES = 80, MIN_SPLIT_GAIN = 250 };

typedef SN_ARRAY(sn_context_stats) context_list;

typedef struct {
    context_list *segment_stats; /* indexed by worker: one entry for each state segment */
    context_list contexts;
    sn_index_map index;
} context_accumulator;

static bool accumulate_segments(void *context, const sn_pass_item *item, senone_error *error)
{
    context_list *segment_stats =
        &((context_accumulator *)context)->segment_stats[item->worker_index];
    const sn_alignment *alignment = &item->utterance->alignment;
    if (!SN_RESERVE(*segment_stats, segment_stats->count + alignment->phones.count * SN_HMM_STATES))
        return sn_fail_memory(error);
    for (sn_state_segment segment = {}; sn_next_state_segment(alignment, &segment);) {
        sn_context_stats entry = {.triphone = segment.phone->phone_instance.triphone,
                                  .hmm_state_index = segment.hmm_state_index};
        for (size_t t = segment.first_frame; t < segment.end_frame; t++) {
            const float *frame = item->features + t * SN_FEATURE_STRIDE;
            for (size_t d = 0; d < SN_FEATURE_STRIDE; d++) {
                entry.stats.sum[d] += item->weight * frame[d];
                entry.stats.sum_of_squares[d] += item->weight * frame[d] * frame[d];
            }
        }
        entry.stats.sum[SN_OCCUPANCY_INDEX] =
            item->weight * (float)(segment.end_frame - segment.first_frame);
        segment_stats->items[segment_stats->count++] = entry;
    }
    return true;
}

static bool add_contexts(void *context, uint32_t rank, const void *bytes, size_t size,
                         senone_error *error)
{
    (void)rank;
    context_accumulator *accumulator = context;
    for (size_t i = 0; i < size / sizeof(sn_context_stats); i++) {
        const sn_context_stats *entry = (const sn_context_stats *)bytes + i;
        uint32_t triphone;
        memcpy(&triphone, &entry->triphone, sizeof triphone);
        uint32_t *index = sn_index_map_find_or_insert(
            &accumulator->index, (uint64_t)triphone << 2 | entry->hmm_state_index);
        if (!index || (*index == SN_NONE && !SN_PUSH(accumulator->contexts, *entry)))
            return sn_fail_memory(error);
        if (*index == SN_NONE)
            *index = (uint32_t)accumulator->contexts.count - 1;
        else
            sn_gaussian_stats_add(&accumulator->contexts.items[*index].stats, &entry->stats, 1);
    }
    return true;
}

static bool merge_segments(void *context, uint32_t worker_index, senone_error *error)
{
    context_list *segment_stats = &((context_accumulator *)context)->segment_stats[worker_index];
    const size_t size = segment_stats->count * sizeof *segment_stats->items;
    segment_stats->count = 0;
    return add_contexts(context, 0, segment_stats->items, size, error);
}

static bool all_gather_contexts(context_accumulator *accumulator, const senone_team *communicator,
                                senone_error *error)
{
    if (sn_is_single_process(communicator))
        return true;
    SN_AUTO_ARRAY context_list local = accumulator->contexts;
    accumulator->contexts = (context_list){};
    sn_index_map_clear(&accumulator->index);
    return sn_communicator_all_gather(communicator, local.items, local.count * sizeof *local.items,
                                      add_contexts, accumulator, error);
}

static void compute_mean_and_variance(const sn_gaussian_stats *stats, uint32_t dim,
                                      const float *variance_floor, float *mean, float *variance)
{
    for (uint32_t d = 0; d < dim; d++) {
        mean[d] = stats->sum[d] / stats->sum[SN_OCCUPANCY_INDEX];
        variance[d] =
            fmaxf(stats->sum_of_squares[d] / stats->sum[SN_OCCUPANCY_INDEX] - mean[d] * mean[d],
                  variance_floor[d]);
    }
}

/* Each state is smoothed with two frames of `global_stats`, so an unseen state gets the global
 * Gaussian. */
static bool create_single_gaussians(sn_trainer *trainer, const context_list *contexts,
                                    const sn_gaussian_stats *global_stats, senone_error *error)
{
    const sn_tying *tying = &trainer->model.output.acoustic.tying;
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    sn_gmm_set_free(gmm_set);
    if (!sn_gmm_set_create(gmm_set, trainer->model.feature_config.projection.dim,
                           tying->state_count, nullptr, error))
        return false;
    sn_gaussian_stats *state_stats = calloc(gmm_set->mixture_count, sizeof *state_stats);
    if (!state_stats)
        return sn_fail_memory(error);
    for (const sn_context_stats *entry = contexts->items; entry < contexts->items + contexts->count;
         entry++) {
        uint16_t tied_states[SN_HMM_STATES];
        sn_tying_get_states(tying, entry->triphone, tied_states);
        sn_gaussian_stats_add(&state_stats[tied_states[entry->hmm_state_index]], &entry->stats, 1);
    }
    for (size_t s = 0; s < gmm_set->mixture_count; s++) {
        sn_gaussian_stats_add(&state_stats[s], global_stats,
                              2 / global_stats->sum[SN_OCCUPANCY_INDEX]);
        compute_mean_and_variance(&state_stats[s], gmm_set->dim, trainer->model.variance_floor,
                                  gmm_set->means + s * gmm_set->dim,
                                  gmm_set->variances + s * gmm_set->dim);
        gmm_set->weights[s] = 1;
    }
    sn_gmm_set_prepare(gmm_set);
    free(state_stats);
    return true;
}

static bool initialize_from_contexts(sn_trainer *trainer, const context_list *contexts,
                                     uint32_t max_state_count, senone_error *error)
{
    if (contexts->count == 0)
        return sn_fail(
            error, SENONE_ERROR_FORMAT,
            "no transcript could be aligned with its audio; check that they belong together");
    const uint32_t dim = trainer->model.feature_config.projection.dim;
    sn_gaussian_stats global_stats = {};
    for (size_t i = 0; i < contexts->count; i++)
        sn_gaussian_stats_add(&global_stats, &contexts->items[i].stats, 1);
    float mean[SN_FEATURE_STRIDE], *variance_floor = trainer->model.variance_floor;
    for (uint32_t d = 0; d < dim; d++)
        variance_floor[d] = 1e-4f;
    compute_mean_and_variance(&global_stats, dim, variance_floor, mean, variance_floor);
    for (uint32_t d = 0; d < dim; d++)
        variance_floor[d] *= SN_VARIANCE_FLOOR;
    if (max_state_count > 0) {
        sn_tying *tying = &trainer->model.output.acoustic.tying;
        const sn_tree_options options = {
            .phone_count = tying->phone_count,
            .max_states = max_state_count,
            .min_frames = MIN_LEAF_FRAMES,
            .min_gain = MIN_SPLIT_GAIN,
            .clustering = {.dim = dim, .variance_floor = variance_floor}};
        sn_tying_free(tying);
        if (!sn_build_trees(tying, contexts->items, contexts->count, &options, error)
            || !sn_trainer_convert_alignments(trainer, error))
            return false;
    }
    return create_single_gaussians(trainer, contexts, &global_stats, error);
}

bool sn_initialize_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                        uint32_t max_state_count, senone_error *error)
{
    context_accumulator accumulator = {
        .segment_stats = calloc(trainer->config.thread_count, sizeof *accumulator.segment_stats)};
    if (!accumulator.segment_stats)
        return sn_fail_memory(error);
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = subset,
                                   .context = &accumulator,
                                   .process_item = accumulate_segments,
                                   .merge = merge_segments};
    const bool ok =
        sn_run_pass(trainer, &pass, error)
        && all_gather_contexts(&accumulator, &trainer->data.communicator, error)
        && initialize_from_contexts(trainer, &accumulator.contexts, max_state_count, error);
    for (uint32_t w = 0; w < trainer->config.thread_count; w++)
        SN_FREE_ARRAYS(&accumulator.segment_stats[w]);
    free(accumulator.segment_stats);
    SN_FREE_ARRAYS(&accumulator.contexts);
    sn_index_map_free(&accumulator.index);
    return ok;
}
