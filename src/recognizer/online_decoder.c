#include "recognizer/online_decoder.h"

/* Frames buffered before the search starts, so that the first words have a CMN estimate. */
static constexpr size_t CMN_INITIAL_FRAMES = 80;
/* Maximum weight of previous utterances in the CMN statistics. */
static constexpr double CMN_MAX_HISTORY_FRAMES = 300;

bool sn_online_decoder_init(sn_online_decoder *online, const sn_settings *settings,
                            const sn_recognizer_options *options, senone_error *error)
{
    *online = (sn_online_decoder){
        .settings = settings,
        .options = sn_recognizer_get_final_pass_options(settings->acoustic, options)};
    return sn_decoder_init(&online->decoder, settings->acoustic, settings->resource->graph, error);
}

void sn_online_decoder_free(sn_online_decoder *online)
{
    sn_decoder_free(&online->decoder);
}

void sn_online_decoder_start(sn_online_decoder *online)
{
    online->decoded_frame_count = 0;
    sn_search_start(online->decoder.search,
                    sn_acoustic_model_get_scorer(online->settings->acoustic),
                    &online->options.search);
}

static bool decode_until(sn_online_decoder *online, const sn_decoder_utterance *utterance,
                         size_t end_frame, senone_error *error)
{
    const sn_acoustic_model *acoustic = online->settings->acoustic;
    const sn_feature_config *feature_config = acoustic->feature_config;
    sn_cmn_stats cmn_stats = online->cmn_history;
    float mean[SN_MAX_CEPSTRA], features[SN_BLOCK_FRAMES * SN_FEATURE_STRIDE];
    sn_cmn_accumulate(&cmn_stats, utterance->cepstra, utterance->frame_count,
                      feature_config->mfcc.cepstrum_count);
    sn_cmn_estimate_mean(&cmn_stats, feature_config->prior_mean,
                         feature_config->mfcc.cepstrum_count, mean);
    while (online->decoded_frame_count < end_frame) {
        const size_t block_frame_count =
            SN_MIN(end_frame - online->decoded_frame_count, (size_t)SN_BLOCK_FRAMES);
        sn_projection_apply(&feature_config->projection,
                            (sn_cepstra_view){.values = utterance->cepstra,
                                              .frame_count = utterance->frame_count,
                                              .mean = mean},
                            online->decoded_frame_count, block_frame_count, features);
        online->decoded_frame_count += block_frame_count;
        if (!sn_search_feed(online->decoder.search, features, block_frame_count, error))
            return false;
    }
    return true;
}

static bool backtrace_partial_result(const sn_online_decoder *online, sn_timed_words *words)
{
    const sn_backpointer_table *backpointers =
        sn_search_get_backpointer_table(online->decoder.search);
    const uint32_t subsampling =
        sn_acoustic_model_get_scorer(online->settings->acoustic).subsampling_factor;
    words->count = 0;
    for (uint32_t start = sn_search_get_best_backpointer(online->decoder.search);
         start != SN_NONE && backpointers->starts.items[start].previous_word_end != SN_NONE;) {
        const sn_word_end *end =
            &backpointers->ends.items[backpointers->starts.items[start].previous_word_end];
        start = end->start;
        if (end->rank == SN_NONE)
            continue;
        const sn_timed_word word = {.word = sn_decoding_graph_get_pronunciation(
                                                online->settings->resource->graph, end->rank)
                                                ->word,
                                    .start = backpointers->starts.items[start].frame * subsampling,
                                    .end = end->frame * subsampling};
        if (!SN_PUSH(*words, word))
            return false;
    }
    for (size_t i = 0, j = words->count; i + 1 < j; i++, j--) {
        const sn_timed_word first = words->items[i];
        words->items[i] = words->items[j - 1];
        words->items[j - 1] = first;
    }
    return true;
}

bool sn_online_decoder_advance(sn_online_decoder *online, sn_decoder_utterance *utterance,
                               senone_error *error)
{
    if (utterance->frame_count < CMN_INITIAL_FRAMES
        || utterance->frame_count
               < online->decoded_frame_count + SN_BLOCK_FRAMES + SN_SPLICE_CONTEXT)
        return true;
    const size_t block_count = (utterance->frame_count - SN_SPLICE_CONTEXT) / SN_BLOCK_FRAMES;
    return decode_until(online, utterance, block_count * SN_BLOCK_FRAMES, error)
           && (backtrace_partial_result(online, &utterance->words) || sn_fail_memory(error));
}

bool sn_online_decoder_finish(sn_online_decoder *online, sn_decoder_utterance *utterance,
                              senone_error *error)
{
    return decode_until(online, utterance, utterance->frame_count, error)
           && sn_decoder_finalize(&online->decoder, &online->options, utterance, error);
}

void sn_online_decoder_update_cmn(sn_online_decoder *online, const sn_decoder_utterance *utterance)
{
    sn_cmn_stats *cmn_stats = &online->cmn_history;
    const uint32_t cepstrum_count = online->settings->acoustic->feature_config->mfcc.cepstrum_count;
    sn_cmn_accumulate(cmn_stats, utterance->cepstra, utterance->frame_count, cepstrum_count);
    const double scale = fmin(1, CMN_MAX_HISTORY_FRAMES / cmn_stats->frame_count);
    cmn_stats->frame_count *= scale;
    for (uint32_t d = 0; d < cepstrum_count; d++)
        cmn_stats->sum[d] *= scale;
}
