#include "recognizer/recognizer.h"

#include "adaptation/fmllr_estimator.h"
#include "adaptation/mean_adaptation.h"

/* Default final-pass beams, in LM-scale nats. With the little adaptation data of a single
 * utterance, the full beam gains little. */
static constexpr float fast_beam = 10.5f;
static constexpr float full_beam = 12.5f;
static constexpr float single_utterance_beam = 11;
/* A network decodes in one pass, for which `fast` selects the narrower of these. */
static constexpr float fast_neural_beam = 8.5f;
static constexpr float neural_beam = 11;
/* Beams of the passes that only supervise adaptation, relative to the final pass's. */
static constexpr float first_pass_beam_scale = 0.68f;
static constexpr float second_pass_beam_scale = 0.72f;
static constexpr size_t FIRST_PASS_FRAMES = 2000;

/* One utterance's alignment and word posteriors from an earlier pass. */
typedef struct {
    sn_alignment alignment;
    sn_floats word_posteriors; /* by word */
} adaptation_supervision;

struct sn_recognizer {
    const sn_acoustic_model *acoustic;
    sn_recognizer_options options;
    sn_decoder decoder;
    sn_aligner aligner;
    sn_fmllr_estimator fmllr_estimator;
    sn_mean_adaptation mean_adaptation;
    SN_ARRAY(adaptation_supervision) supervisions; /* by utterance */
    sn_floats untransformed_features, transformed_features;
    sn_indices words;

    /* State of the current speaker. */
    float mean[SN_MAX_CEPSTRA];
    const sn_gmm_scorer *scorer;
    const sn_projection *projection;
    sn_projection adapted_projection;
};

sn_recognizer *sn_recognizer_open(const sn_acoustic_model *acoustic, const sn_decoding_graph *graph,
                                  const sn_recognizer_options *options, senone_error *error)
{
    sn_recognizer *recognizer = calloc(1, sizeof *recognizer);
    if (!recognizer) {
        sn_fail_memory(error);
        return nullptr;
    }
    recognizer->acoustic = acoustic;
    recognizer->options = *options;
    if (sn_decoder_init(&recognizer->decoder, acoustic, graph, error))
        return recognizer;
    sn_recognizer_close(recognizer);
    return nullptr;
}

void sn_recognizer_close(sn_recognizer *recognizer)
{
    if (!recognizer)
        return;
    sn_decoder_free(&recognizer->decoder);
    sn_aligner_free(&recognizer->aligner);
    sn_mean_adaptation_free(&recognizer->mean_adaptation);
    sn_fmllr_estimator_free(&recognizer->fmllr_estimator);
    for (size_t i = 0; i < recognizer->supervisions.count; i++) {
        adaptation_supervision *supervision = &recognizer->supervisions.items[i];
        SN_FREE_ARRAYS(&supervision->alignment.phones, &supervision->word_posteriors);
    }
    SN_FREE_ARRAYS(&recognizer->supervisions, &recognizer->untransformed_features,
                   &recognizer->transformed_features, &recognizer->words);
    free(recognizer);
}

static sn_search_options make_search_options(sn_lm_weights weights, float beam)
{
    /* The histogram pruning limit scales with the beam, and applies only to mismatched audio. */
    constexpr float reference_beam = 10;
    constexpr float reference_max_tokens = 2500;
    constexpr float beam_per_doubling = 2;
    const float max_tokens =
        reference_max_tokens * exp2f((beam - reference_beam) / beam_per_doubling);
    return (sn_search_options){
        .weights = weights, .beam = beam, .max_tokens = (uint32_t)fminf(max_tokens, 1e9f)};
}

static sn_pass_options get_final_pass_options(const sn_acoustic_model *acoustic,
                                              const sn_recognizer_options *options,
                                              float adapted_beam)
{
    float beam = options->fast ? fast_beam : adapted_beam;
    if (sn_acoustic_model_is_neural(acoustic))
        beam = options->fast ? fast_neural_beam : neural_beam;
    if (options->beam > 0)
        beam = options->beam;
    return (sn_pass_options){.search = make_search_options(options->weights, beam),
                             .rescoring_lm = options->rescoring_lm,
                             .nbest_count = options->nbest};
}

sn_pass_options sn_recognizer_get_final_pass_options(const sn_acoustic_model *acoustic,
                                                     const sn_recognizer_options *options)
{
    return get_final_pass_options(acoustic, options, full_beam);
}

static sn_pass_options scale_pass_beam(const sn_pass_options *final_pass, float scale)
{
    return (sn_pass_options){
        .search = make_search_options(final_pass->search.weights, scale * final_pass->search.beam)};
}

static bool project_features(const sn_recognizer *recognizer, const sn_projection *projection,
                             const sn_decoder_utterance *utterance, sn_floats *features,
                             senone_error *error)
{
    if (!SN_RESERVE(*features, utterance->frame_count * SN_FEATURE_STRIDE))
        return sn_fail_memory(error);
    const sn_cepstra_view cepstra = {.values = utterance->cepstra,
                                     .frame_count = utterance->frame_count,
                                     .mean = recognizer->mean};
    sn_projection_apply(projection, cepstra, 0, utterance->frame_count, features->items);
    return true;
}

/* Computes `transformed_features`, which the functions below read. */
static bool transform_features(sn_recognizer *recognizer, const sn_decoder_utterance *utterance,
                               senone_error *error)
{
    return project_features(recognizer, recognizer->projection, utterance,
                            &recognizer->transformed_features, error);
}

static bool decode_utterance(sn_recognizer *recognizer, sn_decoder_utterance *utterance,
                             const sn_pass_options *options, senone_error *error)
{
    sn_search *search = recognizer->decoder.search;
    const bool is_adapted = recognizer->scorer != &recognizer->acoustic->si_scorer;
    sn_search_start(search,
                    is_adapted ? sn_scorer_from_linked_gmm(recognizer->scorer)
                               : sn_acoustic_model_get_scorer(recognizer->acoustic),
                    &options->search);
    return sn_search_feed(search, recognizer->transformed_features.items, utterance->frame_count,
                          error)
           && sn_decoder_finalize(&recognizer->decoder, options, utterance, error);
}

static bool align_hypothesis(sn_recognizer *recognizer, const sn_decoder_utterance *utterance,
                             adaptation_supervision *supervision, senone_error *error)
{
    if (!SN_RESERVE(recognizer->words, utterance->words.count)
        || !SN_RESERVE(supervision->word_posteriors, utterance->words.count))
        return sn_fail_memory(error);
    for (size_t w = 0; w < utterance->words.count; w++) {
        recognizer->words.items[w] = utterance->words.items[w].word;
        supervision->word_posteriors.items[w] = utterance->words.items[w].posterior;
    }
    const sn_aligner_config config = {.acoustic = recognizer->acoustic,
                                      .scorer = sn_scorer_from_gmm(recognizer->scorer),
                                      .lexicon = recognizer->decoder.graph->lexicon,
                                      .weights = recognizer->options.weights,
                                      .beam = 100,
                                      .max_beam = 200};
    const sn_alignment_input input = {.features = recognizer->transformed_features.items,
                                      .frame_count = utterance->frame_count,
                                      .words = recognizer->words.items,
                                      .word_count = utterance->words.count};
    return sn_align(&recognizer->aligner, &config, &input, &supervision->alignment, error);
}

static bool estimate_fmllr_transform(sn_recognizer *recognizer,
                                     const sn_decoder_utterance *utterances, size_t utterance_count,
                                     senone_error *error)
{
    const sn_acoustic_model *acoustic = recognizer->acoustic;
    const sn_projection *base_projection = &acoustic->feature_config->projection;
    if (!sn_fmllr_estimator_start(&recognizer->fmllr_estimator, &acoustic->sat_scorer, error))
        return false;
    sn_floats *untransformed = recognizer->projection == base_projection
                                   ? &recognizer->transformed_features
                                   : &recognizer->untransformed_features;
    for (size_t i = 0; i < utterance_count; i++) {
        const adaptation_supervision *supervision = &recognizer->supervisions.items[i];
        if (!transform_features(recognizer, &utterances[i], error)
            || (untransformed != &recognizer->transformed_features
                && !project_features(recognizer, base_projection, &utterances[i], untransformed,
                                     error)))
            return false;
        sn_fmllr_estimator_accumulate(&recognizer->fmllr_estimator, &acoustic->sat_scorer,
                                      &supervision->alignment, untransformed->items,
                                      recognizer->transformed_features.items,
                                      supervision->word_posteriors.items, INFINITY);
    }
    sn_affine fmllr_transform;
    if (!sn_fmllr_estimator_finish(&recognizer->fmllr_estimator, &acoustic->fmllr_basis,
                                   &fmllr_transform, error))
        return false;
    sn_projection_compose(base_projection, &fmllr_transform, &recognizer->adapted_projection);
    recognizer->projection = &recognizer->adapted_projection;
    recognizer->scorer = &acoustic->sat_scorer;
    return true;
}

static void update_mean_adaptation_stats(sn_recognizer *recognizer,
                                         const adaptation_supervision *supervision, float sign)
{
    sn_mean_adaptation_accumulate(&recognizer->mean_adaptation,
                                  &recognizer->fmllr_estimator.state_gmm, &supervision->alignment,
                                  recognizer->transformed_features.items,
                                  supervision->word_posteriors.items, sign);
}

/* Decodes and aligns utterances until their total reaches `max_frame_count`, then runs
 * `iteration_count` iterations of fMLLR estimation on them. */
static bool run_adaptation_pass(sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                                size_t utterance_count, sn_pass_options options,
                                size_t max_frame_count, int32_t iteration_count,
                                senone_error *error)
{
    size_t decoded_count = 0;
    for (size_t frame_count = 0; decoded_count < utterance_count && frame_count < max_frame_count;
         frame_count += utterances[decoded_count++].frame_count) {
        if (decoded_count == recognizer->supervisions.count
            && !SN_PUSH(recognizer->supervisions, (adaptation_supervision){}))
            return sn_fail_memory(error);
        if (!transform_features(recognizer, &utterances[decoded_count], error)
            || !decode_utterance(recognizer, &utterances[decoded_count], &options, error)
            || !align_hypothesis(recognizer, &utterances[decoded_count],
                                 &recognizer->supervisions.items[decoded_count], error))
            return false;
    }
    for (int32_t iteration = 0; iteration < iteration_count; iteration++)
        if (!estimate_fmllr_transform(recognizer, utterances, decoded_count, error))
            return false;
    return true;
}

static bool accumulate_mean_adaptation(sn_recognizer *recognizer,
                                       const sn_decoder_utterance *utterances,
                                       size_t utterance_count, senone_error *error)
{
    const sn_acoustic_model *acoustic = recognizer->acoustic;
    if (!sn_mean_adaptation_start(&recognizer->mean_adaptation, &acoustic->sat_scorer,
                                  &acoustic->tying))
        return sn_fail_memory(error);
    for (size_t i = 0; i < utterance_count; i++) {
        if (!transform_features(recognizer, &utterances[i], error))
            return false;
        update_mean_adaptation_stats(recognizer, &recognizer->supervisions.items[i], 1);
    }
    recognizer->scorer = &recognizer->mean_adaptation.scorer;
    return true;
}

/* Decodes `utterance` with mean adaptation estimated from the other utterances only, because its
 * own statistics would reinforce its errors. The new hypothesis then replaces its statistics. */
static bool decode_leave_one_out(sn_recognizer *recognizer, sn_decoder_utterance *utterance,
                                 adaptation_supervision *supervision,
                                 const sn_pass_options *options, senone_error *error)
{
    update_mean_adaptation_stats(recognizer, supervision, -1);
    sn_mean_adaptation_apply(&recognizer->mean_adaptation);
    if (!decode_utterance(recognizer, utterance, options, error)
        || !align_hypothesis(recognizer, utterance, supervision, error))
        return false;
    update_mean_adaptation_stats(recognizer, supervision, 1);
    return true;
}

bool sn_recognize(sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                  size_t utterance_count, senone_error *error)
{
    const sn_feature_config *feature_config = recognizer->acoustic->feature_config;
    sn_cmn_stats cmn_stats = {};
    for (size_t i = 0; i < utterance_count; i++)
        sn_cmn_accumulate(&cmn_stats, utterances[i].cepstra, utterances[i].frame_count,
                          feature_config->mfcc.cepstrum_count);
    sn_cmn_estimate_mean(&cmn_stats, feature_config->prior_mean,
                         feature_config->mfcc.cepstrum_count, recognizer->mean);
    recognizer->projection = &feature_config->projection;
    recognizer->scorer = &recognizer->acoustic->si_scorer;

    const sn_pass_options final_pass =
        get_final_pass_options(recognizer->acoustic, &recognizer->options,
                               utterance_count > 1 ? full_beam : single_utterance_beam);
    const bool use_fmllr =
                   !recognizer->options.fast && !sn_acoustic_model_is_neural(recognizer->acoustic),
               use_mean_adaptation = use_fmllr && utterance_count > 1;
    /* The slow speaker-independent pass decodes only enough frames for an initial transform. */
    bool ok = !use_fmllr
              || run_adaptation_pass(recognizer, utterances, utterance_count,
                                     scale_pass_beam(&final_pass, first_pass_beam_scale),
                                     FIRST_PASS_FRAMES, 2, error);
    if (ok && use_mean_adaptation)
        ok = run_adaptation_pass(recognizer, utterances, utterance_count,
                                 scale_pass_beam(&final_pass, second_pass_beam_scale), SIZE_MAX, 1,
                                 error)
             && accumulate_mean_adaptation(recognizer, utterances, utterance_count, error);
    for (size_t i = 0; ok && i < utterance_count; i++)
        if (!utterances[i].is_adaptation_only)
            ok = transform_features(recognizer, &utterances[i], error)
                 && (use_mean_adaptation
                         ? decode_leave_one_out(recognizer, &utterances[i],
                                                &recognizer->supervisions.items[i], &final_pass,
                                                error)
                         : decode_utterance(recognizer, &utterances[i], &final_pass, error));
    return ok;
}
