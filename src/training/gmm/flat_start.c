/* Flat start: every monophone state is initialized with the global mean and variance, and is then
 * trained by Baum-Welch. */
#include "training/steps.h"

#include "training/gmm/accumulator.h"

enum { ITERATION_COUNT = 10, TARGET_FRAME_COUNT = 100000 };

typedef struct {
    const sn_gmm_set *gmm_set;
    const sn_hmm_graph *graph;
    const float *features;
    sn_gmm_batch_stats *batch;
} posterior_context;

static void add_frame(void *context, size_t frame, uint32_t first_state, const float *posteriors,
                      size_t count)
{
    const posterior_context *sink_context = context;
    float state_posteriors[SN_MAX_PHONES * SN_HMM_STATES];
    memset(state_posteriors, 0, sink_context->gmm_set->mixture_count * sizeof *state_posteriors);
    for (size_t i = 0; i < count; i++)
        state_posteriors[sink_context->graph->output[first_state + i]] += posteriors[i];
    sn_gmm_posteriors component_posteriors;
    for (uint32_t state = 0; state < sink_context->gmm_set->mixture_count; state++) {
        if (state_posteriors[state] < 0.003f)
            continue;
        sn_gmm_compute_posteriors(sink_context->gmm_set, state,
                                  sink_context->features + frame * SN_FEATURE_STRIDE,
                                  &component_posteriors);
        sn_gmm_batch_stats_accumulate(sink_context->batch, sink_context->gmm_set,
                                      &component_posteriors, state_posteriors[state]);
    }
}

/* Unscaled scores would lock in the first, poor alignments, so early iterations use a small
 * acoustic scale. */
typedef struct {
    sn_gmm_accumulator accumulator; /* must be first: the merge callback casts the context to it */
    float acoustic_scale, beam;
} iteration_context;

typedef struct {
    sn_emitter unscaled;
    float acoustic_scale;
} scaled_emitter;

static void emit_scaled_scores(void *context, size_t frame, const uint32_t *states, size_t count,
                               float *scores)
{
    const scaled_emitter *scaled = context;
    scaled->unscaled.score(scaled->unscaled.context, frame, states, count, scores);
    for (size_t i = 0; i < count; i++)
        scores[i] *= scaled->acoustic_scale;
}

static bool accumulate_baum_welch(void *context, const sn_pass_item *item, senone_error *error)
{
    const iteration_context *iteration = context;
    sn_trainer *trainer = iteration->accumulator.trainer;
    sn_aligner *aligner = &trainer->workers[item->worker_index].aligner;
    sn_worker_stats *worker_stats = &iteration->accumulator.worker_stats[item->worker_index];
    sn_aligner_config aligner_config = sn_trainer_get_aligner_config(trainer, item->gmm_kind, 0);
    aligner_config.weights.lm_weight = 1;
    const sn_alignment_input input = sn_pass_item_get_alignment_input(trainer, item);
    scaled_emitter scaled = {.acoustic_scale = iteration->acoustic_scale};
    posterior_context sink_context = {.gmm_set = &trainer->model.gmm_set,
                                      .graph = &aligner->graph.hmm,
                                      .features = item->features,
                                      .batch = &worker_stats->batch};
    const sn_emitter emitter = {
        .score = emit_scaled_scores, .context = &scaled, .frame_count = input.frame_count};
    const sn_posterior_sink sink = {.accept_frame = add_frame, .context = &sink_context};
    double log_likelihood;
    if (!sn_aligner_prepare(aligner, &aligner_config, &input, &scaled.unscaled, error)
        || !sn_forward_backward(aligner->trellis, &aligner->graph.hmm, &emitter, iteration->beam,
                                &sink, &log_likelihood, error))
        return false;
    if (isfinite(log_likelihood)) {
        worker_stats->log_likelihood += log_likelihood / iteration->acoustic_scale;
        worker_stats->frame_count += (double)input.frame_count;
    }
    return true;
}

static int compare_lengths(const void *a, const void *b)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Returns the length up to which the utterances total `target_frame_count` frames, or 0 if out of
 * memory. */
static uint32_t find_max_utterance_frames(const sn_training_set *training_set,
                                          size_t target_frame_count)
{
    uint32_t *lengths = calloc(training_set->utterances.count, sizeof *lengths), length = 0;
    if (!lengths)
        return 0;
    for (size_t i = 0; i < training_set->utterances.count; i++)
        if (!training_set->utterances.items[i].drop_reason
            && !training_set->utterances.items[i].is_held_out)
            lengths[i] = training_set->utterances.items[i].frame_count;
    qsort(lengths, training_set->utterances.count, sizeof *lengths, compare_lengths);
    for (size_t i = 0, frame_count = 0;
         i < training_set->utterances.count && frame_count < target_frame_count;
         frame_count += length)
        length = lengths[i++];
    free(lengths);
    return length;
}

typedef struct {
    double frame_count, sum[SN_FEATURE_STRIDE], sum_of_squares[SN_FEATURE_STRIDE];
} moments;

/* `context` is two moments: of all frames, and of the low-energy frames. */
static bool accumulate_moments(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    moments *all = context, *quiet = all + 1;
    float min_energy = INFINITY;
    for (size_t t = 0; t < item->utterance->frame_count; t++)
        min_energy = fminf(min_energy, item->features[t * SN_FEATURE_STRIDE]);
    for (size_t t = 0; t < item->utterance->frame_count; t++) {
        const float *frame = item->features + t * SN_FEATURE_STRIDE;
        for (moments *target = all; target <= (frame[0] <= min_energy * 0.7f ? quiet : all);
             target++) {
            target->frame_count++;
            for (size_t d = 0; d < SN_FEATURE_STRIDE; d++) {
                target->sum[d] += frame[d];
                target->sum_of_squares[d] += frame[d] * frame[d];
            }
        }
    }
    return true;
}

/* Silence is initialized from the low-energy frames, so that no speech phone models them first. */
static bool initialize_flat_model(sn_trainer *trainer, sn_training_pass pass, senone_error *error)
{
    sn_tying *tying = &trainer->model.output.acoustic.tying;
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    moments stats[2] = {};
    pass.context = stats;
    pass.process_item = accumulate_moments;
    pass.merge = nullptr;
    pass.is_serial = true;
    if (!sn_run_pass(trainer, &pass, error)
        || !SN_COMMUNICATOR_ALL_REDUCE(&trainer->data.communicator, stats, error)
        || !sn_tying_create_monophone(tying, trainer->model.output.lexicon.phones.count, error)
        || !sn_gmm_set_create(gmm_set, trainer->model.feature_config.projection.dim,
                              tying->state_count, nullptr, error))
        return false;
    for (size_t state = 0; state < gmm_set->mixture_count; state++) {
        const moments *source = &stats[state < SN_HMM_STATES && stats[1].frame_count > 0];
        gmm_set->weights[state] = 1;
        for (size_t d = 0; d < gmm_set->dim; d++) {
            const double mean = stats[0].sum[d] / stats[0].frame_count;
            const float variance =
                (float)fmax(stats[0].sum_of_squares[d] / stats[0].frame_count - mean * mean, 1e-4);
            gmm_set->means[state * gmm_set->dim + d] =
                (float)(source->sum[d] / source->frame_count);
            gmm_set->variances[state * gmm_set->dim + d] = variance;
            trainer->model.variance_floor[d] = SN_VARIANCE_FLOOR * variance;
        }
    }
    sn_gmm_set_prepare(gmm_set);
    return sn_trainer_convert_alignments(trainer, error);
}

bool sn_run_flat_start(sn_trainer *trainer, senone_error *error)
{
    iteration_context iteration;
    const sn_training_pass pass = {
        .gmm_kind = SN_GMM_SI,
        .include_unaligned = true,
        .max_utterance_frames = find_max_utterance_frames(&trainer->data, TARGET_FRAME_COUNT),
        .context = &iteration,
        .process_item = accumulate_baum_welch,
        .merge = sn_gmm_accumulator_merge};
    bool ok = (pass.max_utterance_frames || sn_fail_memory(error))
              && initialize_flat_model(trainer, pass, error);
    for (int32_t i = 0; ok && i < ITERATION_COUNT; i++) {
        const uint32_t max_gaussian_count =
            i + 4 < ITERATION_COUNT
                ? 0
                : trainer->model.gmm_set.mixture_count * (uint32_t)(i + 6 - ITERATION_COUNT);
        iteration.acoustic_scale = fminf(0.1f + 0.05f * (float)i, 1);
        iteration.beam = i < 3 ? INFINITY : 150;
        ok = sn_gmm_accumulator_init(&iteration.accumulator, trainer, error)
             && sn_trainer_quantize(trainer, SN_GMM_SI, error) && sn_run_pass(trainer, &pass, error)
             && sn_gmm_accumulator_all_reduce(&iteration.accumulator, error)
             && sn_gmm_accumulator_update_model(&iteration.accumulator, max_gaussian_count, error);
        sn_gmm_accumulator_free(&iteration.accumulator);
    }
    return ok;
}
