/* Boosted MMI (Povey et al., 2008): raises the likelihood of the reference relative to that of the
 * denominator lattice, in which paths are boosted by their number of phone errors. */
#include "training/steps.h"

#include "training/gmm/accumulator.h"
#include "training/gmm/denominator_lattice.h"
#include "training/spill_buffer.h"

enum { ITERATION_COUNT = 10 };

static constexpr double boost = 0.2; /* per frame of an incorrect phone */
/* Prior count, in frames, for smoothing toward the maximum-likelihood Gaussian. */
static constexpr double ml_smoothing_tau = 20;
/* Prior count, in frames, for I-smoothing toward the previous iteration's Gaussian. */
static constexpr double i_smoothing_tau = 100;

typedef struct {
    sn_denominator_lattice_generator generator;
    sn_denominator_lattice denominator;
    const sn_training_utterance *utterance;
    /* Indexed by (state, frame) pair: prefix sums of scores, later differences of posteriors. */
    SN_ARRAY(double) prefix_values;
    sn_indices reference_states; /* the aligned state of each frame */
} mmi_worker;

typedef struct {
    sn_trainer *trainer;
    sn_decoding_graph graph;
    FILE *spill_file;
    uint64_t *offsets; /* in `spill_file`, for each utterance; UINT64_MAX if it has no lattice */
    uint8_t *state_phones; /* the phone of each tied state */
    mmi_worker *workers;
    sn_gmm_accumulator numerator_stats, denominator_stats;
    sn_arena arena;
} mmi_context;

static bool generate_lattice(void *context, const sn_pass_item *item, senone_error *error)
{
    mmi_context *mmi = context;
    mmi_worker *worker = &mmi->workers[item->worker_index];
    worker->utterance = item->utterance;
    return sn_generate_denominator_lattice(&worker->generator, mmi->trainer, &mmi->graph, item,
                                           &worker->denominator, error);
}

static bool store_lattice(void *context, uint32_t worker_index, senone_error *error)
{
    const mmi_context *mmi = context;
    const mmi_worker *worker = &mmi->workers[worker_index];
    return sn_denominator_lattice_write(
        &worker->denominator, mmi->spill_file,
        &mmi->offsets[worker->utterance - mmi->trainer->data.utterances.items], error);
}

/* Fills `prefix_values` with the acoustically scaled scores of all (state, frame) pairs, and
 * returns the reference's acoustic score. */
static double score_state_frames(const mmi_context *mmi, mmi_worker *worker,
                                 const sn_pass_item *item)
{
    const sn_trainer *trainer = mmi->trainer;
    const double scale = 1.0 / SN_MMI_LM_WEIGHT;
    double *prefix_values = worker->prefix_values.items, reference_score = 0;
    sn_residual_reader reader = sn_pass_item_create_residual_reader(trainer, item);
    sn_gmm_posteriors posteriors;
    prefix_values[0] = 0;
    for (size_t i = 0; i < worker->denominator.spans.count; i++) {
        const sn_state_span span = worker->denominator.spans.items[i];
        for (size_t t = span.first_frame; t < (size_t)span.first_frame + span.frame_count;
             t++, prefix_values++) {
            const uint32_t aligned_state = worker->reference_states.items[t];
            const double log_likelihood = sn_gmm_compute_posteriors(
                &trainer->model.gmm_set, span.state,
                sn_residual_reader_get_frame(&reader, span.state, t), &posteriors);
            const bool is_correct_phone =
                mmi->state_phones[span.state] == mmi->state_phones[aligned_state]
                || mmi->state_phones[span.state] == SN_SILENCE;
            const double score =
                scale * (log_likelihood + trainer->model.self_loop_log_prob.items[span.state])
                + (is_correct_phone ? 0 : boost);
            reference_score += span.state == aligned_state ? score : 0;
            prefix_values[1] = prefix_values[0] + score;
        }
    }
    return reference_score;
}

/* Replaces the prefix sums with differences of posteriors, and returns the lattice's total log
 * likelihood. */
static double compute_denominator_posteriors(mmi_worker *worker)
{
    sn_denominator_lattice *denominator = &worker->denominator;
    sn_lattice_arc *arcs = denominator->lattice.arcs.items;
    double *prefix_values = worker->prefix_values.items;
    sn_lattice_apply_weights(&denominator->lattice, (sn_lm_weights){.lm_weight = SN_MMI_LM_WEIGHT});
    for (size_t a = 0, r = 0; a < denominator->lattice.arcs.count; a++) {
        double score = arcs[a].score;
        for (; r < denominator->arc_ends.items[a]; r++)
            score += prefix_values[denominator->ranges.items[r].end]
                     - prefix_values[denominator->ranges.items[r].first];
        arcs[a].score = (float)score;
    }
    const double total = sn_lattice_compute_forward_backward(&denominator->lattice, 1);
    memset(prefix_values, 0, worker->prefix_values.count * sizeof *prefix_values);
    for (size_t a = 0, r = 0; a < denominator->lattice.arcs.count; a++) {
        const double posterior = sn_lattice_get_arc_posterior(&denominator->lattice, &arcs[a], 1);
        for (; r < denominator->arc_ends.items[a]; r++) {
            prefix_values[denominator->ranges.items[r].first] += posterior;
            prefix_values[denominator->ranges.items[r].end] -= posterior;
        }
    }
    return total;
}

/* Numerator and denominator posteriors of the same state cancel; only the difference is
 * accumulated. */
static void accumulate_state_frames(const mmi_context *mmi, const sn_pass_item *item)
{
    const mmi_worker *worker = &mmi->workers[item->worker_index];
    const sn_gmm_set *gmm_set = &mmi->trainer->model.gmm_set;
    const double *posterior_delta = worker->prefix_values.items;
    double posterior = 0;
    sn_residual_reader reader = sn_pass_item_create_residual_reader(mmi->trainer, item);
    sn_gmm_posteriors posteriors;
    for (size_t i = 0; i < worker->denominator.spans.count; i++) {
        const sn_state_span span = worker->denominator.spans.items[i];
        for (size_t t = span.first_frame; t < (size_t)span.first_frame + span.frame_count; t++) {
            posterior += *posterior_delta++;
            const float posterior_difference =
                (float)((span.state == worker->reference_states.items[t]) - posterior);
            if (fabsf(posterior_difference) < 0.003f)
                continue;
            sn_gmm_compute_posteriors(gmm_set, span.state,
                                      sn_residual_reader_get_frame(&reader, span.state, t),
                                      &posteriors);
            sn_gmm_batch_stats_accumulate(
                &(posterior_difference > 0 ? &mmi->numerator_stats : &mmi->denominator_stats)
                     ->worker_stats[item->worker_index]
                     .batch,
                gmm_set, &posteriors, fabsf(posterior_difference));
        }
    }
}

static bool accumulate_mmi_stats(void *context, const sn_pass_item *item, senone_error *error)
{
    const mmi_context *mmi = context;
    mmi_worker *worker = &mmi->workers[item->worker_index];
    const uint64_t offset = mmi->offsets[item->utterance - mmi->trainer->data.utterances.items];
    if (offset == UINT64_MAX)
        return true;
    if (!sn_denominator_lattice_read(&worker->denominator, mmi->spill_file, offset, error))
        return false;
    if (worker->denominator.lattice.arcs.count == 0)
        return true;
    size_t state_frame_count = 1;
    for (size_t i = 0; i < worker->denominator.spans.count; i++)
        state_frame_count += worker->denominator.spans.items[i].frame_count;
    if (!SN_RESERVE(worker->prefix_values, state_frame_count)
        || !SN_RESERVE(worker->reference_states, item->utterance->frame_count))
        return sn_fail_memory(error);
    worker->prefix_values.count = state_frame_count;
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);)
        for (size_t t = segment.first_frame; t < segment.end_frame; t++)
            worker->reference_states.items[t] = segment.state;
    sn_worker_stats *worker_stats = &mmi->numerator_stats.worker_stats[item->worker_index];
    const double reference_score = score_state_frames(mmi, worker, item);
    worker_stats->log_likelihood += reference_score - compute_denominator_posteriors(worker);
    worker_stats->frame_count += item->utterance->frame_count;
    accumulate_state_frames(mmi, item);
    return true;
}

static bool merge_mmi_stats(void *context, uint32_t worker_index, senone_error *error)
{
    mmi_context *mmi = context;
    return sn_gmm_accumulator_merge(&mmi->numerator_stats, worker_index, error)
           && sn_gmm_accumulator_merge(&mmi->denominator_stats, worker_index, error);
}

/* Extended Baum-Welch update of component `k`, smoothed toward its current parameters and toward
 * those in `ml_gmm_set`. */
static void update_gaussian(const mmi_context *mmi, const sn_gmm_set *ml_gmm_set, size_t k,
                            const float *mixture_mean)
{
    sn_gmm_set *gmm_set = &mmi->trainer->model.gmm_set;
    const size_t dim = gmm_set->dim;
    const double *numerator_stats = mmi->numerator_stats.stats.moments + k * gmm_set->stride,
                 *denominator_stats = mmi->denominator_stats.stats.moments + k * gmm_set->stride;
    const double net_count = mmi->numerator_stats.stats.occupancy[k]
                             - mmi->denominator_stats.stats.occupancy[k] + ml_smoothing_tau;
    float *mean = gmm_set->means + k * dim, *variance = gmm_set->variances + k * dim;
    double sum[SN_FEATURE_STRIDE], square[SN_FEATURE_STRIDE];
    double ebw_constant = i_smoothing_tau + 2 * mmi->denominator_stats.stats.occupancy[k];
    /* Centre the statistics on the current mean, where I-smoothing has no first-order term. */
    for (size_t d = 0; d < dim; d++) {
        const double mean_offset = mean[d] - mixture_mean[d],
                     ml_offset = ml_gmm_set->means[k * dim + d] - mean[d];
        const double first_order = numerator_stats[d] - denominator_stats[d],
                     count = net_count - ml_smoothing_tau;
        sum[d] = first_order - count * mean_offset + ml_smoothing_tau * ml_offset;
        square[d] =
            numerator_stats[dim + d] - denominator_stats[dim + d] - 2 * mean_offset * first_order
            + count * mean_offset * mean_offset
            + ml_smoothing_tau * (ml_gmm_set->variances[k * dim + d] + ml_offset * ml_offset);
        const double b = square[d] + net_count * variance[d],
                     c = square[d] * net_count - sum[d] * sum[d];
        const double min_constant =
            (sqrt(fmax(b * b - 4 * variance[d] * c, 0)) - b) / (2 * variance[d]);
        /* Use twice the smallest constant that keeps the variance positive. */
        ebw_constant = fmax(ebw_constant, 2 * min_constant);
    }
    for (size_t d = 0; d < dim; d++) {
        const double shift = sum[d] / (net_count + ebw_constant);
        const double new_variance =
            (square[d] + ebw_constant * variance[d]) / (net_count + ebw_constant) - shift * shift;
        mean[d] += (float)shift;
        variance[d] = fmaxf((float)new_variance, mmi->trainer->model.variance_floor[d]);
    }
}

static bool run_mmi_iteration(mmi_context *mmi, sn_gmm_kind gmm_kind, sn_data_subset subset,
                              const sn_gmm_set *ml_gmm_set, senone_error *error)
{
    sn_trainer *trainer = mmi->trainer;
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = subset,
                                   .context = mmi,
                                   .process_item = accumulate_mmi_stats,
                                   .merge = merge_mmi_stats};
    bool ok = sn_gmm_accumulator_init(&mmi->numerator_stats, trainer, error)
              && sn_gmm_accumulator_init(&mmi->denominator_stats, trainer, error)
              && sn_run_pass(trainer, &pass, error)
              && sn_gmm_accumulator_all_reduce(&mmi->numerator_stats, error)
              && sn_gmm_accumulator_all_reduce(&mmi->denominator_stats, error);
    if (ok) {
        for (size_t m = 0; m < gmm_set->mixture_count; m++)
            for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
                update_gaussian(mmi, ml_gmm_set, k, gmm_set->mixture_means + m * gmm_set->dim);
        sn_gmm_set_prepare(gmm_set);
        const sn_training_iteration record = {
            .stage = gmm_kind == SN_GMM_SAT ? "MMI of the SAT model" : "MMI of the SI model",
            .objective =
                mmi->numerator_stats.log_likelihood / fmax(mmi->numerator_stats.frame_count, 1),
            .state_count = gmm_set->mixture_count,
            .gaussian_count = sn_gmm_set_get_component_count(gmm_set)};
        ok = SN_PUSH(trainer->progress.history, record) || sn_fail_memory(error);
    }
    sn_gmm_accumulator_free(&mmi->numerator_stats);
    sn_gmm_accumulator_free(&mmi->denominator_stats);
    return ok;
}

static bool generate_lattices(mmi_context *mmi, sn_data_subset subset, senone_error *error)
{
    sn_trainer *trainer = mmi->trainer;
    const sn_model *model = &trainer->model.output;
    const sn_tying *tying = &model->acoustic.tying;
    mmi->offsets = SN_NEW(&mmi->arena, uint64_t, trainer->data.utterances.count);
    mmi->state_phones = SN_NEW(&mmi->arena, uint8_t, tying->state_count);
    mmi->workers = SN_NEW(&mmi->arena, mmi_worker, trainer->config.thread_count);
    if (mmi->arena.failed)
        return sn_fail_memory(error);
    memset(mmi->offsets, 0xff, trainer->data.utterances.count * sizeof *mmi->offsets);
    for (uint32_t tree = 0; tree < tying->phone_count * SN_HMM_STATES; tree++)
        for (uint32_t state = tying->first_state[tree]; state < tying->first_state[tree + 1];
             state++)
            mmi->state_phones[state] = (uint8_t)(tree / SN_HMM_STATES);
    sn_lm_fsa unigram = {};
    const sn_training_pass pass = {.gmm_kind = SN_GMM_SAT,
                                   .subset = subset,
                                   .sharding = SN_SHARD_BY_UTTERANCE,
                                   .max_utterance_frames = 6000,
                                   .context = mmi,
                                   .process_item = generate_lattice,
                                   .merge = store_lattice};
    const bool ok =
        (mmi->spill_file = sn_spill_file_open(error))
        && sn_estimate_transcript_lm(trainer, 1, &unigram, error)
        && sn_decoding_graph_build(&mmi->graph, &unigram, &model->lexicon, &model->acoustic, error)
        && sn_run_pass(trainer, &pass, error);
    sn_lm_fsa_free(&unigram);
    for (uint32_t w = 0; w < trainer->config.thread_count; w++)
        sn_denominator_lattice_generator_free(&mmi->workers[w].generator);
    sn_decoding_graph_free(&mmi->graph);
    return ok;
}

static bool train_gmms(mmi_context *mmi, sn_gmm_kind gmm_kind, sn_data_subset subset,
                       senone_error *error)
{
    sn_trainer *trainer = mmi->trainer;
    sn_gmm_set ml_gmm_set = {};
    bool ok =
        sn_trainer_dequantize(trainer, gmm_kind, error)
        && sn_trainer_dequantize_links(trainer, sn_trainer_get_scorer(trainer, gmm_kind), error)
        && sn_gmm_set_copy(&ml_gmm_set, &trainer->model.gmm_set, error);
    for (int32_t i = 0; ok && i < ITERATION_COUNT; i++)
        ok = run_mmi_iteration(mmi, gmm_kind, subset, &ml_gmm_set, error);
    ok = ok && sn_trainer_quantize(trainer, gmm_kind, error);
    sn_gmm_set_free(&ml_gmm_set);
    sn_dependency_links_free(&trainer->model.links);
    return ok;
}

/* Lattice generation takes longer than all the iterations, so the SAT model's lattices are reused
 * for the SI model. */
bool sn_train_mmi(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.variants = SN_ANY_VARIANT};
    mmi_context mmi = {.trainer = trainer};
    const bool ok = generate_lattices(&mmi, subset, error)
                    && train_gmms(&mmi, SN_GMM_SAT, subset, error)
                    && train_gmms(&mmi, SN_GMM_SI, subset, error);
    for (uint32_t w = 0; mmi.workers && w < trainer->config.thread_count; w++) {
        sn_denominator_lattice_free(&mmi.workers[w].denominator);
        SN_FREE_ARRAYS(&mmi.workers[w].prefix_values, &mmi.workers[w].reference_states);
    }
    if (mmi.spill_file)
        fclose(mmi.spill_file);
    sn_arena_free(&mmi.arena);
    return ok;
}
