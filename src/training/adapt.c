/* A global fMLLR transform, appended to the projection, adapts all Gaussians, including those of
 * unseen states. MAP estimation then updates each Gaussian in proportion to its occupancy. */
#include "training/adapt.h"

#include "training/gmm/accumulator.h"
#include "training/neural/hybrid.h"
#include "training/steps.h"

enum { GLOBAL_TRANSFORM_ITERATIONS = 3 };

/* Prior counts, in frames, for the global transform and for each Gaussian. */
static constexpr double transform_prior_count = 1000;
static constexpr float map_tau = 15;
static constexpr double new_word_probability = 1e-5;
static const sn_data_subset all_original = {.variants = SN_ORIGINAL_VARIANT};

/* The trainer borrows the memory-mapped parts of `base`, and replaces those that it updates. */
static bool borrow_model(sn_trainer *trainer, const sn_search_resource *base, senone_error *error)
{
    sn_model *model = &trainer->model.output;
    model->metadata = base->model->metadata;
    model->acoustic = base->model->acoustic;
    sn_gmm_scorer_borrow(&model->acoustic.si_scorer);
    sn_gmm_scorer_borrow(&model->acoustic.sat_scorer);
    trainer->model.feature_config = *model->acoustic.feature_config;
    model->acoustic.feature_config = &trainer->model.feature_config;
    return sn_lexicon_copy(&model->lexicon, base->graph->lexicon, error)
           && sn_trainer_fix_transitions(trainer, error);
}

static bool prepare_lexicon(sn_training_run *run, const sn_model *base, senone_error *error)
{
    sn_trainer *trainer = &run->trainer;
    sn_lexicon *lexicon = &trainer->model.output.lexicon;
    const uint32_t dictionary_word_count = lexicon->words.count;
    if (!sn_normalize_training_transcripts(run, sn_model_get_language(base), error)
        || !sn_g2p_add_oov_words(base->g2p, lexicon, &trainer->data.vocabulary,
                                 trainer->config.thread_count, error))
        return false;
    run->summary.spelled_words = lexicon->words.count - dictionary_word_count;
    return sn_training_set_look_up_words(&trainer->data, lexicon, error);
}

static bool run_map_update(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    SN_AUTO(sn_gmm_accumulator_free) sn_gmm_accumulator accumulator = {};
    if (!sn_gmm_accumulator_accumulate(&accumulator, trainer, gmm_kind, all_original, error))
        return false;
    const sn_gmm_update_options options = {.variance_floor = trainer->model.variance_floor,
                                           .map_tau = map_tau};
    sn_gmm_set_update(&trainer->model.gmm_set, &accumulator.stats, &options);
    return sn_trainer_quantize(trainer, gmm_kind, error);
}

/* Adapts the GMMs of the residuals of `base`; its links are unchanged. */
static bool adapt_residual_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                const sn_gmm_scorer *base, senone_error *error)
{
    if (!base->residual_scorer)
        return true;
    const bool ok = sn_trainer_dequantize_links(trainer, base, error)
                    && run_map_update(trainer, gmm_kind, error);
    sn_dependency_links_free(&trainer->model.links);
    return ok;
}

static bool adapt_si_gmms(sn_trainer *trainer, senone_error *error)
{
    sn_trainer_begin_stage(trainer, "adapting the SI model", 0.7);
    bool ok = sn_trainer_dequantize(trainer, SN_GMM_SI, error);
    for (uint32_t iteration = 0; ok && iteration < GLOBAL_TRANSFORM_ITERATIONS; iteration++)
        ok = sn_realign_utterances(trainer, SN_GMM_SI, all_original, false, error)
             && sn_estimate_global_transform(trainer, transform_prior_count, error);
    return ok && sn_realign_utterances(trainer, SN_GMM_SI, all_original, true, error)
           && run_map_update(trainer, SN_GMM_SI, error);
}

static bool adapt_sat_gmms(sn_trainer *trainer, senone_error *error)
{
    sn_trainer_begin_stage(trainer, "adapting the SAT model", 1);
    bool ok = sn_trainer_dequantize(trainer, SN_GMM_SAT, error);
    for (uint32_t iteration = 0; ok && iteration < 2; iteration++)
        ok = sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, SN_ORIGINAL_VARIANT, 15000, error);
    return ok && sn_realign_utterances(trainer, SN_GMM_SAT, all_original, false, error)
           && run_map_update(trainer, SN_GMM_SAT, error);
}

static bool write_model(sn_trainer *trainer, const sn_search_resource *base, const char *path,
                        senone_error *error)
{
    sn_model *model = &trainer->model.output;
    sn_lm_fsa lm = {}, extended_lm = {};
    model->g2p = base->model->g2p;
    model->rescoring_lm = base->rescoring_lm ? base->model->rescoring_lm : nullptr;
    const bool ok = sn_decoding_graph_extract_lm(base->graph, &lm, error)
                    && sn_lm_fsa_copy_with_words(&extended_lm, &lm, &trainer->data.vocabulary,
                                                 (float)log(new_word_probability), error)
                    && sn_model_build_graphs(model, &extended_lm, error)
                    && sn_model_write(model, path, error);
    model->g2p = nullptr;
    model->rescoring_lm = nullptr;
    sn_lm_fsa_free(&lm);
    sn_lm_fsa_free(&extended_lm);
    return ok;
}

bool sn_adapt_model(sn_training_run *run, const sn_search_resource *base,
                    const char *const *corpora, size_t corpus_count, const char *path,
                    const senone_adapt_options *options, senone_error *error)
{
    sn_trainer *trainer = &run->trainer;
    const char *const inputs[] = {options->model, options->dictionary, options->lm, options->text};
    return sn_trainer_init(trainer, options->threads, &options->observer, error)
           && sn_read_training_corpora(run, corpora, corpus_count, options->encoding,
                                       options->tiers, error)
           && sn_check_output_path(run, path, inputs, SN_COUNT(inputs), error)
           && borrow_model(trainer, base, error) && prepare_lexicon(run, base->model, error)
           && sn_trainer_load_features(trainer, trainer->config.observer, error)
           && sn_report_dropped_utterances(run, error) && adapt_si_gmms(trainer, error)
           && adapt_residual_gmms(trainer, SN_GMM_SI, &base->model->acoustic.si_scorer, error)
           && sn_report_dropped_utterances(run, error) && adapt_sat_gmms(trainer, error)
           && adapt_residual_gmms(trainer, SN_GMM_SAT, &base->model->acoustic.sat_scorer, error)
           && (!sn_model_has_network(base->model)
               || sn_fine_tune_hybrid_model(trainer, &base->model->hybrid, error))
           && write_model(trainer, base, path, error);
}
