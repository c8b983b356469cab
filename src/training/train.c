#include "training/train.h"

#include "lexicon/oov.h"
#include "lexicon/prune.h"
#include "training/initial_lexicon.h"
#include "training/memory_budget.h"
#include "training/neural/hybrid.h"
#include "training/report.h"
#include "training/schedule.h"

#include <unistd.h>

enum { MIN_CLASS_LM_TOKENS = 20000 };
enum { MIN_DIGRAPH_HOURS = 1 }; /* with less data, extra phones are undertrained */

/* Also trains a class-based rescoring LM, if the text is large enough and `order` is above 2. */
static bool build_lm(sn_trainer *trainer, const senone_train_options *options, sn_lm_fsa *lm,
                     senone_error *error)
{
    sn_model *model = &trainer->model.output;
    const sn_text_format format = {.language = options->language,
                                   .encoding = options->encoding,
                                   .known_words = &model->lexicon.words,
                                   .observer = trainer->config.observer};
    sn_lm_text text = {};
    bool ok =
        (options->text ? sn_lm_text_read(&text, &options->text, 1, &format, error)
                       : sn_training_set_get_lm_text(&trainer->data, &text, error))
        && sn_lm_fsa_estimate(lm, &text.words, (sn_tokens){text.tokens.items, text.tokens.count},
                              options->order, &(sn_pruning_options){}, error);
    if (ok && !options->rescore && options->order > 2 && text.tokens.count >= MIN_CLASS_LM_TOKENS)
        ok = (model->rescoring_lm = sn_factored_lm_train_compact(&text, options->order, error));
    sn_lm_text_free(&text);
    return ok;
}

static bool prepare_lm(sn_trainer *trainer, const senone_train_options *options, sn_lm_fsa *lm,
                       senone_error *error)
{
    sn_model *model = &trainer->model.output;
    const sn_arpa_options arpa_options = {.encoding = options->encoding,
                                          .language = options->language};
    const sn_oov_options oov_options = {.language = options->language,
                                        .thread_count = trainer->config.thread_count,
                                        .observer = trainer->config.observer};
    return (!options->rescore
            || (model->rescoring_lm = sn_factored_lm_open(options->rescore, error)))
           && (options->lm ? sn_lm_fsa_load_arpa(lm, options->lm, &arpa_options, error)
                           : build_lm(trainer, options, lm, error))
           && sn_add_oov_pronunciations(model->g2p, &model->lexicon, &lm->words, &oov_options,
                                        error);
}

static bool load_audio(sn_trainer *trainer, const senone_train_options *options,
                       senone_error *error)
{
    sn_training_set *training_set = &trainer->data;
    trainer->model.feature_config.mfcc =
        sn_mfcc_get_default_config(sn_select_training_sample_rate(training_set));
    training_set->vtlp_variant_count = SN_VTLP_VARIANT_COUNT;
    training_set->augmented_variant_count = options->robust ? 3 : 0;
    training_set->communicator = options->team;
    bool is_equal;
    if (!sn_communicator_check_equal(&training_set->communicator,
                                     sn_trainer_compute_fingerprint(trainer), &is_equal, error))
        return false;
    if (!is_equal)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the ranks differ in their files, options or SIMD level; give each the same "
                       "files, and on mixed machines set SENONE_CPU to the lowest level");
    if (training_set->communicator.size > training_set->speaker_count)
        sn_warn(trainer->config.observer,
                "work is partitioned by speaker, so only %u of the %u ranks are used",
                training_set->speaker_count, training_set->communicator.size);
    return sn_training_set_partition(training_set, &options->team, error)
           && sn_trainer_load_features(trainer, &options->observer, error);
}

static bool run_stages(sn_training_run *run, senone_error *error)
{
    sn_trainer *trainer = &run->trainer;
    bool ok = sn_checkpoint_resume(&run->checkpoint, trainer, &run->summary.stages_resumed, error);
    for (uint32_t stage = run->summary.stages_resumed; ok && stage < SN_STAGE_COUNT; stage++)
        ok = sn_run_stage(trainer, stage, error) && sn_report_dropped_utterances(run, error)
             && sn_checkpoint_save(&run->checkpoint, trainer, stage + 1, error);
    if (ok)
        sn_warn_if_memory_limit_exceeded(trainer->config.memory_limit, trainer->config.observer);
    return ok && sn_report_dropped_utterances(run, error);
}

static bool check_outputs(sn_training_run *run, const char *model_path,
                          const senone_train_options *options, senone_error *error)
{
    const char *const inputs[] = {options->dictionary, options->lm, options->text,
                                  options->rescore};
    const size_t input_count = SN_COUNT(inputs);
    sn_checkpoint_set_paths(&run->checkpoint, model_path, &options->team);
    if (!sn_check_not_input_path(run, run->checkpoint.path, inputs, input_count, error)
        || !sn_check_not_input_path(run, run->checkpoint.network_path, inputs, input_count, error)
        || !sn_check_not_input_path(run, run->checkpoint.temporary_path, inputs, input_count,
                                    error))
        return false;
    if (options->report
        && (strcmp(options->report, model_path) == 0
            || !senone_output_differs(options->report, model_path, nullptr)))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the report and the model are both %s; they need different paths",
                       model_path);
    return options->team.rank > 0
           || (sn_check_output_path(run, model_path, inputs, input_count, error)
               && (!options->report
                   || sn_check_output_path(run, options->report, inputs, input_count, error)));
}

static bool configure_run(sn_training_run *run, const senone_train_options *options,
                          senone_error *error)
{
    if (options->lm && options->text)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "give a language model or a text to build one from, not both");
    if (options->links.choice != SENONE_LINKS_NONE && options->links.frames - 1 > SN_MAX_LAGS)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "links span %u frames; expected 1 to %d",
                       options->links.frames, SN_MAX_LAGS + 1);
    if (options->time_limit != 0 && !(options->neural && options->time_limit > 0))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the time limit is %s minutes; it must be positive, and needs --neural",
                       sn_format_number((char[SN_NUMBER_SIZE]){}, options->time_limit, 1));
    if (!sn_override_weights(&(sn_lm_weights){}, options->lm_weight, options->word_penalty, error))
        return false;
    run->trainer.config.link_options = options->links;
    run->trainer.config.keep_deltas = options->deltas;
    run->observer = options->observer;
    if (options->team.rank > 0)
        run->observer.warning = nullptr;
    if (!sn_trainer_init(&run->trainer, options->threads, &run->observer, error))
        return false;
    run->trainer.config.memory_limit = sn_resolve_memory_limit(options->memory);
    run->trainer.model.output.metadata.is_discriminative = !options->fast;
    return true;
}

static void fill_metadata(sn_training_run *run, const char *language)
{
    const sn_training_set *training_set = &run->trainer.data;
    sn_model_metadata *metadata = &run->trainer.model.output.metadata;
    metadata->hours = (float)run->summary.hours;
    metadata->utterance_count = (uint32_t)run->summary.utterances;
    metadata->speaker_count = training_set->speaker_count;
    snprintf(metadata->language, sizeof metadata->language, "%s", language ? language : "");
}

/* Prunes a copy of the lexicon, because the training set's word ids refer to the whole one. */
static bool write_model(sn_training_run *run, const sn_lm_fsa *lm, const char *model_path,
                        const senone_train_options *options, senone_error *error)
{
    fill_metadata(run, options->language);
    sn_model model = run->trainer.model.output;
    const bool ok =
        (!options->trim_dictionary
         || sn_lexicon_prune(&model.lexicon, &run->trainer.model.output.lexicon, model.g2p,
                             &lm->words, run->trainer.config.thread_count, error))
        && sn_override_weights(&model.metadata.weights, options->lm_weight, options->word_penalty,
                               error)
        && sn_override_weights(&model.hybrid.metadata.weights, options->lm_weight,
                               options->word_penalty, error)
        && sn_model_build_graphs(&model, lm, error) && sn_model_write(&model, model_path, error);
    sn_decoding_graph_free(&model.graph);
    sn_decoding_graph_free(&model.hybrid.graph);
    if (options->trim_dictionary)
        sn_lexicon_free(&model.lexicon);
    return ok;
}

bool sn_train_model(sn_training_run *run, const char *const *corpora, size_t corpus_count,
                    const char *model_path, const senone_train_options *options,
                    senone_error *error)
{
    sn_trainer *trainer = &run->trainer;
    sn_lm_fsa lm = {};
    uint32_t dictionary_word_count = 0;
    bool ok = configure_run(run, options, error)
              && sn_read_training_corpora(run, corpora, corpus_count, options->encoding,
                                          options->tiers, error)
              && check_outputs(run, model_path, options, error)
              && sn_build_initial_lexicon(run, options, &dictionary_word_count, error)
              && prepare_lm(trainer, options, &lm, error) && load_audio(trainer, options, error)
              && sn_report_dropped_utterances(run, error)
              && (dictionary_word_count > 0 || run->summary.hours < MIN_DIGRAPH_HOURS
                  || sn_discover_digraphs(trainer, error))
              && run_stages(run, error)
              && (!options->neural
                  || sn_train_hybrid_model(trainer, &run->checkpoint, options->time_limit, error));
    if (ok && options->team.rank == 0)
        ok = write_model(run, &lm, model_path, options, error)
             && (!options->report
                 || sn_write_training_report(run, dictionary_word_count, model_path,
                                             options->report, error));
    sn_lm_fsa_free(&lm);
    /* The broadcast is a barrier: every rank retains its checkpoint until the model is written. */
    ok = ok
         && sn_communicator_broadcast(&options->team, &dictionary_word_count,
                                      sizeof dictionary_word_count, error);
    if (ok)
        sn_checkpoint_remove(&run->checkpoint);
    return ok;
}
