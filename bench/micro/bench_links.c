/* Derives models with dependency links from one trained model, so that they share its trees and
 * alignments.
 *
 *     bench_links MODEL CORPUS adapted|independent PREFIX VARIANT...
 *
 * retrains the SAT or SI GMM set and writes PREFIX.VARIANT. A variant is full, or one of none,
 * random, likelihood and discriminative followed by -LINKS-FRAMES. `none` adds Gaussians with as
 * many parameters as the links would have. MODEL should be from `train --fast`. */
#include "training/steps.h"

#include <string.h>
#include <time.h>

static const sn_data_subset all_data = {.variants = SN_ORIGINAL_VARIANT};

static bool align_corpus(sn_trainer *trainer, const sn_corpus *corpus, bool adapted,
                         senone_error *error)
{
    sn_training_set *training_set = &trainer->data;
    const sn_lexicon *lexicon = &trainer->model.output.lexicon;
    trainer->model.feature_config = *trainer->model.output.acoustic.feature_config;
    if (!sn_training_set_init(training_set, corpus, nullptr, &lexicon->words, error)
        || !sn_training_set_look_up_words(training_set, lexicon, error))
        return false;
    training_set->vtlp_variant_count = 1;
    bool ok = sn_training_set_partition(training_set, &training_set->communicator, error)
              && sn_trainer_load_features(trainer, nullptr, error)
              && sn_trainer_convert_alignments(trainer, error)
              && sn_trainer_dequantize(trainer, SN_GMM_SI, error)
              && sn_realign_utterances(trainer, SN_GMM_SI, all_data, false, error);
    if (!ok || !adapted)
        return ok;
    return sn_trainer_dequantize(trainer, SN_GMM_SAT, error)
           && sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, SN_ORIGINAL_VARIANT, 10000, error)
           && sn_estimate_speaker_transforms(trainer, SN_GMM_SAT, SN_ORIGINAL_VARIANT, 15000, error)
           && sn_realign_utterances(trainer, SN_GMM_SAT, all_data, false, error);
}

static bool parse_variant(const char *text, senone_link_options *options, senone_error *error)
{
    static const char *const names[] = {"none", "full", "random", "likelihood", "discriminative"};
    char *rest = (char *)text + strcspn(text, "-");
    options->count = *rest ? (uint32_t)strtoul(rest + 1, &rest, 10) : 0;
    options->frames = *rest ? (uint32_t)strtoul(rest + 1, &rest, 10) : 1;
    for (options->choice = 0; options->choice < SN_COUNT(names); options->choice++)
        if (strncmp(text, names[options->choice], strlen(names[options->choice])) == 0
            && options->frames - 1 <= SN_MAX_LAGS)
            return true;
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "variant is %s; expected full, or none, random, likelihood or discriminative "
                   "followed by -LINKS-FRAMES",
                   text);
}

/* Runs as many iterations as link training. A link counts as two parameters: source and weight. */
static bool train_without_links(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    const sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    const uint32_t link_count = trainer->model.output.acoustic.tying.phone_count * SN_HMM_STATES
                                * gmm_set->dim * trainer->config.link_options.count;
    const uint32_t gaussian_budget =
        sn_gmm_set_get_component_count(gmm_set) + 2 * link_count / (2 * gmm_set->dim + 1);
    bool ok = true;
    for (uint32_t i = 0; ok && i < 6; i++)
        ok = sn_reestimate_gmms(trainer, gmm_kind, all_data,
                                i < 2 && link_count ? gaussian_budget : 0, error);
    return ok;
}

static bool train_variant(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                          const sn_gmm_set *initial_gmm_set, const char *prefix,
                          const char *variant, senone_error *error)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.%s", prefix, variant);
    const clock_t start_time = clock();
    sn_gmm_set_free(&trainer->model.gmm_set);
    sn_dependency_links_free(&trainer->model.links);
    if (!parse_variant(variant, &trainer->config.link_options, error)
        || !sn_gmm_set_copy(&trainer->model.gmm_set, initial_gmm_set, error)
        || !(trainer->config.link_options.choice ? sn_train_links
                                                 : train_without_links)(trainer, gmm_kind, error)
        || !sn_trainer_quantize(trainer, gmm_kind, error))
        return false;
    printf("%-20s %6u Gaussians  log likelihood %8.3f  %5.1f s\n", variant,
           sn_gmm_set_get_component_count(&trainer->model.gmm_set),
           trainer->progress.history.items[trainer->progress.history.count - 1].objective,
           (double)(clock() - start_time) / CLOCKS_PER_SEC);
    fflush(stdout);
    return sn_model_write(&trainer->model.output, path, error);
}

int main(int argc, char **argv)
{
    if (argc < 6) {
        fputs("usage: bench_links MODEL CORPUS adapted|independent PREFIX VARIANT...\n", stderr);
        return 2;
    }
    const sn_gmm_kind gmm_kind = strcmp(argv[3], "adapted") == 0 ? SN_GMM_SAT : SN_GMM_SI;
    static sn_trainer trainer;
    senone_error error = {};
    sn_corpus corpus = {};
    sn_gmm_set initial_gmm_set = {};
    bool ok = sn_trainer_init(&trainer, 1, nullptr, &error)
              && sn_model_open(&trainer.model.output, argv[1], &error)
              && sn_corpus_read(&corpus, (const char *const *)argv + 2, 1,
                                &(sn_corpus_options){.requires_text = true}, &error)
              && align_corpus(&trainer, &corpus, gmm_kind == SN_GMM_SAT, &error)
              && sn_gmm_set_copy(&initial_gmm_set, &trainer.model.gmm_set, &error);
    for (int i = 5; ok && i < argc; i++)
        ok = train_variant(&trainer, gmm_kind, &initial_gmm_set, argv[4], argv[i], &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    sn_gmm_set_free(&initial_gmm_set);
    sn_trainer_free(&trainer);
    sn_corpus_free(&corpus);
    return !ok;
}
