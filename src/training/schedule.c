/* The order of the stages, and the model size for a given amount of data. */
#include "training/schedule.h"

#include "training/steps.h"

enum { LDA_DIM = 40, FRAMES_PER_HOUR = 3600 * SN_FRAMES_PER_SECOND };

static constexpr double first_stage_start = 0.06; /* the fraction of the run spent on features */

typedef struct {
    uint32_t state_count, gaussian_count;
} model_size;

/* Returns `fraction` of the final model size for the amount of data in `subset`. */
static model_size compute_model_size(const sn_trainer *trainer, sn_data_subset subset,
                                     double fraction)
{
    const size_t total_frame_count = sn_count_training_frames(&trainer->data);
    const double hours = (double)(subset.frame_count ? SN_MIN(total_frame_count, subset.frame_count)
                                                     : total_frame_count)
                         / FRAMES_PER_HOUR;
    const double state_count = fmin(1100 * sqrt(hours), 10000);
    const double gaussian_count = fmin(4500 * pow(hours, 0.7), 150000);
    const uint32_t min_state_count =
        trainer->model.output.acoustic.tying.phone_count * SN_HMM_STATES;
    return (model_size){.state_count = min_state_count + (uint32_t)(sqrt(fraction) * state_count),
                        .gaussian_count =
                            2 * min_state_count + (uint32_t)(fraction * gaussian_count)};
}

/* Runs EM iterations that each multiply the component count by the same factor, up to
 * `gaussian_count`. */
static bool run_mixup_iterations(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                                 uint32_t gaussian_count, int32_t iteration_count,
                                 senone_error *error)
{
    for (int32_t remaining = iteration_count; remaining > 0; remaining--) {
        const double current_count = sn_gmm_set_get_component_count(&trainer->model.gmm_set);
        if (!sn_reestimate_gmms(
                trainer, gmm_kind, subset,
                (uint32_t)(current_count * pow(gaussian_count / current_count, 1.0 / remaining)),
                error))
            return false;
    }
    return true;
}

static bool run_em_iterations(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                              int32_t iteration_count, senone_error *error)
{
    bool ok = true;
    for (int32_t i = 0; ok && i < iteration_count; i++)
        ok = sn_reestimate_gmms(trainer, gmm_kind, subset, 0, error);
    return ok;
}

static bool train_monophones(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.frame_count = FRAMES_PER_HOUR, .variants = SN_ORIGINAL_VARIANT};
    sn_projection_init_deltas(&trainer->model.feature_config.projection,
                              trainer->data.cepstrum_count);
    sn_select_held_out_utterances(&trainer->data);
    if (!sn_run_flat_start(trainer, error))
        return false;
    const uint32_t gaussian_count = SN_MIN(compute_model_size(trainer, subset, 0.5).gaussian_count,
                                           8 * trainer->model.gmm_set.mixture_count);
    return sn_realign_utterances(trainer, SN_GMM_SI, subset, false, error)
           && run_mixup_iterations(trainer, SN_GMM_SI, subset, gaussian_count, 3, error)
           && sn_realign_utterances(trainer, SN_GMM_SI, subset, false, error)
           && run_em_iterations(trainer, SN_GMM_SI, subset, 1, error);
}

static bool train_triphones(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.frame_count = 2 * FRAMES_PER_HOUR,
                                   .variants = SN_ORIGINAL_VARIANT},
                         all_original = {.variants = SN_ORIGINAL_VARIANT};
    const model_size size = compute_model_size(trainer, subset, 0.5);
    return sn_initialize_gmms(trainer, SN_GMM_SI, subset, size.state_count, error)
           && run_mixup_iterations(trainer, SN_GMM_SI, subset, size.gaussian_count / 2, 2, error)
           && sn_realign_utterances(trainer, SN_GMM_SI, subset, false, error)
           && run_mixup_iterations(trainer, SN_GMM_SI, subset, size.gaussian_count, 2, error)
           && run_em_iterations(trainer, SN_GMM_SI, subset, 1, error)
           && sn_realign_utterances(trainer, SN_GMM_SI, all_original, false, error);
}

static void reset_model(sn_trainer *trainer)
{
    sn_gmm_set_free(&trainer->model.gmm_set);
    sn_tying_free(&trainer->model.output.acoustic.tying);
    sn_gmm_scorer_free(&trainer->model.output.acoustic.si_scorer);
    trainer->progress.history.count = 0;
    for (size_t i = 0; i < trainer->data.utterances.count; i++) {
        sn_training_utterance *utterance = &trainer->data.utterances.items[i];
        utterance->alignment.phones.count = 0;
        utterance->is_aligned_remotely = utterance->is_held_out = false;
    }
}

/* The second iteration may extend a digraph, as in "igh". */
bool sn_discover_digraphs(sn_trainer *trainer, senone_error *error)
{
    trainer->progress.stage_end = first_stage_start;
    sn_trainer_begin_stage(trainer, "digraph discovery", first_stage_start);
    bool ok = true;
    for (uint32_t iteration = 0, phone_count = 0;
         ok && iteration < 2 && phone_count < trainer->model.output.lexicon.phones.count;
         iteration++) {
        phone_count = trainer->model.output.lexicon.phones.count;
        ok = train_monophones(trainer, error) && train_triphones(trainer, error)
             && sn_merge_digraphs(trainer, error);
        reset_model(trainer);
    }
    return ok;
}

static bool train_projection(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.frame_count = 5 * FRAMES_PER_HOUR, .variants = SN_ANY_VARIANT},
                         mllt_subset = {.frame_count = FRAMES_PER_HOUR, .variants = SN_ANY_VARIANT};
    const model_size size = compute_model_size(trainer, subset, 0.5);
    const bool keep_deltas = trainer->config.keep_deltas;
    bool ok = (keep_deltas || sn_estimate_lda(trainer, subset, LDA_DIM, error))
              && sn_initialize_gmms(trainer, SN_GMM_SI, subset, size.state_count, error);
    for (uint32_t iteration = 6; ok && iteration > 0; iteration--)
        ok = (keep_deltas || sn_estimate_mllt(trainer, mllt_subset, error))
             && run_mixup_iterations(trainer, SN_GMM_SI, subset,
                                     (uint32_t)(size.gaussian_count / sqrt(iteration)), 1, error);
    return ok && (keep_deltas || sn_estimate_mllt(trainer, mllt_subset, error))
           && run_em_iterations(trainer, SN_GMM_SI, subset, 1, error)
           && sn_realign_utterances(trainer, SN_GMM_SI,
                                    (sn_data_subset){.variants = SN_ORIGINAL_VARIANT}, false, error)
           && sn_estimate_pronunciation_probabilities(trainer, error);
}

/* The working set enters as the SI model and is trained on as the SAT model. The first step
 * quantizes the SI scorer, so both scorers are valid afterwards. */
static bool train_sat(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.frame_count = 5 * FRAMES_PER_HOUR,
                                   .variants = SN_ORIGINAL_VARIANT};
    return sn_estimate_speaker_transforms(trainer, SN_GMM_SI, SN_ORIGINAL_VARIANT, 10000, error)
           && run_em_iterations(trainer, SN_GMM_SAT, subset, 1, error)
           && sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, SN_ORIGINAL_VARIANT, 10000, error)
           && run_em_iterations(trainer, SN_GMM_SAT, subset, 1, error)
           && sn_trainer_quantize(trainer, SN_GMM_SAT, error);
}

/* The held-out speakers have no fMLLR transforms yet, and the SAT model aligns poorly without one,
 * so transcripts are filtered only after the transforms are estimated. */
static bool tune_and_restore_held_out(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset all_original = {.variants = SN_ORIGINAL_VARIANT};
    sn_model *model = &trainer->model.output;
    return sn_tune_lm_weights(trainer, &model->acoustic, &model->metadata.weights,
                              &model->metadata.held_out_wer, error)
           && sn_realign_utterances(trainer, SN_GMM_SAT, all_original, false, error)
           && sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, SN_ORIGINAL_VARIANT, 10000, error)
           && sn_realign_utterances(trainer, SN_GMM_SAT, all_original, true, error)
           && sn_estimate_pronunciation_probabilities(trainer, error);
}

static bool finalize_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    const bool ok =
        sn_train_links(trainer, gmm_kind, error) && sn_trainer_quantize(trainer, gmm_kind, error);
    sn_dependency_links_free(&trainer->model.links);
    return ok;
}

static bool train_sat_gmms(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.variants = SN_ANY_VARIANT},
                         all_variants = {.variants = SN_ALL_VARIANTS};
    const model_size size = compute_model_size(trainer, subset, 1);
    return sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, all_variants.variants, 10000, error)
           && sn_initialize_gmms(trainer, SN_GMM_SAT, subset, size.state_count, error)
           && run_mixup_iterations(trainer, SN_GMM_SAT, subset, size.gaussian_count / 2, 3, error)
           && sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, all_variants.variants, 15000,
                                             error)
           && run_mixup_iterations(trainer, SN_GMM_SAT, subset, size.gaussian_count, 3, error)
           && sn_realign_utterances(trainer, SN_GMM_SAT,
                                    (sn_data_subset){.variants = SN_ORIGINAL_VARIANT}, false, error)
           && run_em_iterations(trainer, SN_GMM_SAT, subset, 2, error)
           && run_em_iterations(trainer, SN_GMM_SAT, all_variants, 1, error)
           && sn_estimate_fmllr_basis(trainer, error) && finalize_gmms(trainer, SN_GMM_SAT, error);
}

/* The SI model mainly supervises adaptation, yet all its Gaussians are scored, so its size grows
 * more slowly with the data. */
static bool train_si_gmms(sn_trainer *trainer, senone_error *error)
{
    const sn_data_subset subset = {.variants = SN_ANY_VARIANT},
                         all_variants = {.variants = SN_ALL_VARIANTS};
    const double hours = (double)sn_count_training_frames(&trainer->data) / FRAMES_PER_HOUR;
    const double fraction = 0.8 * fmin(1, pow(hours / 6, -0.35));
    return sn_initialize_gmms(trainer, SN_GMM_SI, subset, 0, error)
           && run_mixup_iterations(trainer, SN_GMM_SI, subset,
                                   compute_model_size(trainer, subset, fraction).gaussian_count, 6,
                                   error)
           && run_em_iterations(trainer, SN_GMM_SI, subset, 2, error)
           && run_em_iterations(trainer, SN_GMM_SI, all_variants, 1, error)
           && finalize_gmms(trainer, SN_GMM_SI, error);
}

static bool run_mmi_stage(sn_trainer *trainer, senone_error *error)
{
    return !trainer->model.output.metadata.is_discriminative || sn_train_mmi(trainer, error);
}

static const struct {
    const char *name;
    double end_fraction; /* as a fraction of the whole run */
    bool (*run)(sn_trainer *trainer, senone_error *error);
} stages[SN_STAGE_COUNT] = {{"monophones", 0.12, train_monophones},
                            {"tied triphones", 0.15, train_triphones},
                            {"LDA and MLLT", 0.2, train_projection},
                            {"speaker-adaptive training", 0.22, train_sat},
                            {"LM weight tuning", 0.28, tune_and_restore_held_out},
                            {"SAT model", 0.4, train_sat_gmms},
                            {"SI model", 0.5, train_si_gmms},
                            {"MMI", 1, run_mmi_stage}};

bool sn_run_stage(sn_trainer *trainer, uint32_t stage, senone_error *error)
{
    assert(stage < SN_STAGE_COUNT);
    const double total_fraction =
        stages[SN_STAGE_COUNT - (trainer->model.output.metadata.is_discriminative ? 1 : 2)]
            .end_fraction;
    trainer->progress.stage_end =
        stage ? stages[stage - 1].end_fraction / total_fraction : first_stage_start;
    sn_trainer_begin_stage(trainer, stages[stage].name,
                           fmin(stages[stage].end_fraction / total_fraction, 1));
    return stages[stage].run(trainer, error);
}
