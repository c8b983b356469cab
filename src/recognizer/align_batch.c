/* Two passes: the first accumulates CMN statistics for each labelled speaker, the second aligns. */
#include "recognizer/align_batch.h"

#include "alignment/alignment_lexicon.h"
#include "alignment/long_audio_aligner.h"
#include "alignment/sliding_cmn.h"
#include "alignment/tokenized_transcript.h"
#include "audio/tracks.h"
#include "base/parallel.h"
#include "frontend/cepstra.h"
#include "frontend/segmenter.h"
#include "recognizer/track_alignment.h"
#include "recognizer/transcript_builder.h"

/* Limit on the cepstra cached from the first pass; the remainder are recomputed. */
static constexpr size_t MAX_CACHE_BYTES = 128 << 20;
/* Longer utterances use sliding-window CMN instead of their speaker's mean. */
static constexpr size_t MAX_POOLED_FRAMES = 60 * SN_FRAMES_PER_SECOND;
/* The tracks' alignment names the channels, so it is preferred to a slightly better downmix. */
static constexpr double MIN_TRACK_SCORE_RATIO = 0.97;

typedef struct {
    sn_mfcc *mfcc;
    sn_text_normalizer *normalizer;
    sn_cepstra cepstra;
    sn_long_audio_aligner aligner;
    sn_track_list track_list;
    SN_ARRAY(sn_tokenized_transcript) tokenized; /* by track, then for their downmix */
    sn_merged_alignment merged;
    sn_track_alignment result;
    bool ok; /* status of the current utterance */
    senone_error diagnostic;
} alignment_workspace;

typedef struct {
    uint32_t speaker;   /* SN_NONE if the utterance does not use per-speaker CMN */
    sn_cepstra cepstra; /* empty unless cached */
    uint32_t channel;   /* of `cepstra` */
} first_pass_result;

typedef struct {
    const sn_model *model;
    const sn_corpus *corpus;
    const senone_align_options *options;
    senone_alignment_receiver *receiver;
    void *context;
    senone_align_summary *summary;
    sn_alignment_lexicon alignment_lexicon;
    alignment_workspace *workspaces;
    first_pass_result *first_pass_results; /* by utterance */
    sn_symbol_table speakers;
    SN_ARRAY(sn_cmn_stats) cmn_stats; /* by speaker */
    size_t cached_bytes;
} alignment_batch;

static bool open_tracks(const alignment_batch *batch, size_t index, alignment_workspace *workspace)
{
    sn_audio_source source = batch->corpus->utterances.items[index].audio;
    if (batch->options->channel)
        source.channel = batch->options->channel;
    return sn_track_list_open(&workspace->track_list, &source,
                              sn_mfcc_get_config(workspace->mfcc)->sample_rate,
                              &workspace->diagnostic);
}

static bool read_track(alignment_workspace *workspace, uint32_t track_index)
{
    sn_track_list *list = &workspace->track_list;
    const sn_audio_source source = sn_track_list_take_source(list, track_index);
    workspace->result.channel = sn_track_list_get_channel(list, track_index);
    if (!sn_cepstra_read(&workspace->cepstra, workspace->mfcc, &source, &workspace->diagnostic))
        return false;
    if (list->warning.status != SENONE_OK)
        workspace->cepstra.warning = list->warning;
    return true;
}

/* A read error is ignored here; it recurs, and is reported, in the second pass. */
static bool read_first_pass_audio(void *context, size_t index, uint32_t worker, senone_error *error)
{
    (void)error;
    const alignment_batch *batch = context;
    alignment_workspace *workspace = &batch->workspaces[worker];
    workspace->ok = batch->corpus->utterances.items[index].speaker
                    && open_tracks(batch, index, workspace)
                    && workspace->track_list.track_count == 1 && read_track(workspace, 0)
                    && workspace->cepstra.frame_count > 0;
    return true;
}

static bool accumulate_speaker_cmn(void *context, size_t index, uint32_t worker,
                                   senone_error *error)
{
    alignment_batch *batch = context;
    sn_cepstra *cepstra = &batch->workspaces[worker].cepstra;
    first_pass_result *first_pass = &batch->first_pass_results[index];
    first_pass->speaker = SN_NONE;
    if (!batch->workspaces[worker].ok)
        return true;
    if (cepstra->frame_count <= MAX_POOLED_FRAMES) {
        const char *name = batch->corpus->utterances.items[index].speaker;
        first_pass->speaker = sn_symbol_table_add(&batch->speakers, name, strlen(name));
        if (first_pass->speaker == SN_NONE
            || (first_pass->speaker == batch->cmn_stats.count
                && !SN_PUSH(batch->cmn_stats, (sn_cmn_stats){})))
            return sn_fail_memory(error);
        sn_cmn_accumulate(&batch->cmn_stats.items[first_pass->speaker], cepstra->values.items,
                          cepstra->frame_count,
                          batch->model->acoustic.feature_config->mfcc.cepstrum_count);
    }
    const size_t byte_count = cepstra->values.capacity * sizeof(float);
    if (batch->cached_bytes + byte_count <= MAX_CACHE_BYTES) {
        batch->cached_bytes += byte_count;
        first_pass->cepstra = *cepstra;
        first_pass->channel = batch->workspaces[worker].result.channel;
        *cepstra = (sn_cepstra){};
    }
    return sn_report_progress(&batch->options->observer, "reading",
                              0.2 * (double)(index + 1) / (double)batch->corpus->utterances.count,
                              error);
}

/* Sets `view` to the track's cepstra, with `mean` as storage for the CMN mean. `view` is empty
 * if there is no speech, because after CMN stationary noise would match short words. */
static bool get_cepstra(const alignment_batch *batch, size_t index, uint32_t track_index,
                        alignment_workspace *workspace, float *mean, sn_cepstra_view *view)
{
    const sn_feature_config *feature_config = batch->model->acoustic.feature_config;
    first_pass_result *first_pass = &batch->first_pass_results[index];
    sn_cepstra *cepstra = &workspace->cepstra;
    if (first_pass->cepstra.frame_count) {
        SN_FREE_ARRAYS(&cepstra->values);
        *cepstra = first_pass->cepstra;
        first_pass->cepstra = (sn_cepstra){};
        workspace->result.channel = first_pass->channel;
    } else if (!read_track(workspace, track_index))
        return false;
    *view = (sn_cepstra_view){.values = cepstra->values.items, .mean = mean};
    if (!sn_contains_speech(&feature_config->mfcc, view->values, cepstra->frame_count,
                            feature_config->mfcc.cepstrum_count))
        return true;
    view->frame_count = cepstra->frame_count;
    if (first_pass->speaker != SN_NONE)
        sn_cmn_estimate_mean(&batch->cmn_stats.items[first_pass->speaker],
                             feature_config->prior_mean, feature_config->mfcc.cepstrum_count, mean);
    else if (!sn_apply_sliding_cmn(feature_config, cepstra->values.items, cepstra->frame_count))
        return sn_fail_memory(&workspace->diagnostic);
    return true;
}

static const char *get_source_name(const sn_utterance *utterance)
{
    return utterance->source_location ? utterance->source_location : utterance->audio.path;
}

static bool tokenize_transcript(const alignment_batch *batch, const sn_utterance *utterance,
                                alignment_workspace *workspace, sn_tokenized_transcript *tokenized)
{
    if (!sn_tokenized_transcript_parse(tokenized, workspace->normalizer,
                                       &batch->alignment_lexicon.lexicon, utterance->text,
                                       &workspace->diagnostic))
        return false;
    if (tokenized->words.count > SN_MAX_TRANSCRIPT_WORDS)
        return sn_fail(
            &workspace->diagnostic, SENONE_ERROR_LIMIT,
            "the text has %zu words, more than %d words; give only the part that is spoken",
            tokenized->words.count, SN_MAX_TRANSCRIPT_WORDS);
    return true;
}

/* Sets `workspace->result`. */
static bool align_track(const alignment_batch *batch, size_t index, uint32_t track_index,
                        alignment_workspace *workspace)
{
    const sn_lexicon *lexicon = &batch->alignment_lexicon.lexicon;
    sn_tokenized_transcript *tokenized = &workspace->tokenized.items[track_index];
    float mean[SN_MAX_CEPSTRA] = {};
    sn_cepstra_view cepstra;
    if (!tokenize_transcript(batch, &batch->corpus->utterances.items[index], workspace, tokenized)
        || !get_cepstra(batch, index, track_index, workspace, mean, &cepstra))
        return false;
    const sn_long_audio_input input = {.acoustic = &batch->model->acoustic,
                                       .lexicon = lexicon,
                                       .cepstra = cepstra,
                                       .words = tokenized->words.items,
                                       .word_count = tokenized->words.count};
    const sn_long_audio_options options =
        sn_long_audio_get_default_options(batch->model->metadata.weights);
    const bool ok =
        sn_align_long_audio(&workspace->aligner, &input, &options, &workspace->diagnostic)
        && (sn_tokenized_transcript_assign_times(tokenized, lexicon,
                                                 workspace->aligner.segments.items,
                                                 workspace->aligner.segments.count)
            || sn_fail_memory(&workspace->diagnostic));
    workspace->result.words = tokenized->timed_words.items;
    workspace->result.word_count = tokenized->timed_words.count;
    workspace->result.word_channels = nullptr;
    return ok;
}

/* The text may be that of one track or of several, so it is aligned with each. Their downmix is
 * used instead if it aligns better, as it can for short turns that do not overlap. */
static bool align_tracks(const alignment_batch *batch, size_t index, alignment_workspace *workspace)
{
    const uint32_t track_count = workspace->track_list.track_count;
    sn_track_alignment tracks[SN_MAX_CHANNELS];
    for (uint32_t i = 0; i < track_count; i++) {
        if (!align_track(batch, index, i, workspace))
            return false;
        tracks[i] = workspace->result;
    }
    if (!sn_merge_track_alignments(tracks, track_count, &workspace->merged))
        return sn_fail_memory(&workspace->diagnostic);
    if (!align_track(batch, index, track_count, workspace))
        return false;
    const sn_track_alignment merged = workspace->merged.alignment;
    if (sn_score_alignment(merged.words, merged.word_count)
        >= MIN_TRACK_SCORE_RATIO
               * sn_score_alignment(workspace->result.words, workspace->result.word_count))
        workspace->result = merged;
    return true;
}

static bool align_utterance(const alignment_batch *batch, size_t index,
                            alignment_workspace *workspace)
{
    const bool is_cached = batch->first_pass_results[index].cepstra.frame_count > 0;
    if (!is_cached && !open_tracks(batch, index, workspace))
        return false;
    const uint32_t track_count = is_cached ? 1 : workspace->track_list.track_count;
    while (workspace->tokenized.count <= track_count)
        if (!SN_PUSH(workspace->tokenized, (sn_tokenized_transcript){}))
            return sn_fail_memory(&workspace->diagnostic);
    return track_count == 1 ? align_track(batch, index, 0, workspace)
                            : align_tracks(batch, index, workspace);
}

static bool run_alignment_task(void *context, size_t index, uint32_t worker, senone_error *error)
{
    (void)error;
    const alignment_batch *batch = context;
    batch->workspaces[worker].ok = align_utterance(batch, index, &batch->workspaces[worker]);
    return true;
}

static void update_summary(const alignment_batch *batch, const sn_utterance *utterance,
                           const senone_transcript *transcript)
{
    size_t aligned_count = 0, unaligned_count = 0;
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        aligned_count += word->kind == SENONE_WORD_SPOKEN;
        unaligned_count += word->kind == SENONE_WORD_UNSPOKEN;
        if (word->kind == SENONE_WORD_UNWRITTEN) {
            batch->summary->unwritten_places++;
            batch->summary->unwritten_seconds += word->end - word->start;
        }
    }
    batch->summary->words += aligned_count + unaligned_count;
    batch->summary->unspoken_words += unaligned_count;
    if (aligned_count || !unaligned_count) {
        batch->summary->recordings++;
        return;
    }
    batch->summary->failed++;
    sn_warn(&batch->options->observer,
            "%s: none of the text was found in the audio; check that they belong together, and "
            "that the model is for their language",
            get_source_name(utterance));
}

static bool deliver_alignment(void *context, size_t index, uint32_t worker, senone_error *error)
{
    const alignment_batch *batch = context;
    const senone_observer *observer = &batch->options->observer;
    const sn_utterance *utterance = &batch->corpus->utterances.items[index];
    alignment_workspace *workspace = &batch->workspaces[worker];
    senone_transcript transcript = {.text = utterance->text,
                                    .duration = workspace->cepstra.duration,
                                    .words = workspace->result.words,
                                    .word_count = workspace->result.word_count,
                                    .word_channels = workspace->result.word_channels};
    char channel_label[SN_CHANNEL_LABEL_SIZE];
    sn_set_transcript_origin(&transcript, utterance, workspace->result.channel, channel_label);
    if (workspace->ok && workspace->cepstra.warning.status != SENONE_OK)
        sn_warn(observer, "%s", workspace->cepstra.warning.message);
    if (workspace->ok && batch->receiver(batch->context, &transcript, &workspace->diagnostic)) {
        update_summary(batch, utterance, &transcript);
    } else if (workspace->diagnostic.status == SENONE_ERROR_CANCELLED) {
        return sn_fail(error, SENONE_ERROR_CANCELLED, "%s", workspace->diagnostic.message);
    } else {
        batch->summary->failed++;
        if (utterance->source_location)
            sn_error_prepend(&workspace->diagnostic, "%s: ", utterance->source_location);
        sn_warn(observer, "%s", workspace->diagnostic.message);
    }
    const double first_pass_fraction = batch->speakers.count ? 0.2 : 0;
    const double fraction_done = (double)(index + 1) / (double)batch->corpus->utterances.count;
    return sn_report_progress(observer, "aligning",
                              first_pass_fraction + (1 - first_pass_fraction) * fraction_done,
                              error);
}

static bool open_workspaces(alignment_batch *batch, uint32_t thread_count, senone_error *error)
{
    for (alignment_workspace *workspace = batch->workspaces;
         workspace < batch->workspaces + thread_count; workspace++) {
        workspace->mfcc =
            sn_mfcc_open(&batch->model->acoustic.feature_config->mfcc, nullptr, 0, error);
        workspace->normalizer = sn_text_normalizer_open(
            sn_model_get_language(batch->model), &batch->alignment_lexicon.dictionary_words, error);
        if (!workspace->mfcc || !workspace->normalizer)
            return false;
    }
    return true;
}

static void free_batch(alignment_batch *batch, uint32_t thread_count)
{
    for (uint32_t i = 0; batch->workspaces && i < thread_count; i++) {
        alignment_workspace *workspace = &batch->workspaces[i];
        sn_mfcc_close(workspace->mfcc);
        sn_text_normalizer_close(workspace->normalizer);
        sn_long_audio_aligner_free(&workspace->aligner);
        sn_track_list_free(&workspace->track_list);
        for (size_t k = 0; k < workspace->tokenized.count; k++)
            sn_tokenized_transcript_free(&workspace->tokenized.items[k]);
        SN_FREE_ARRAYS(&workspace->cepstra.values, &workspace->tokenized, &workspace->merged.words,
                       &workspace->merged.word_channels);
    }
    for (size_t i = 0; batch->first_pass_results && i < batch->corpus->utterances.count; i++)
        SN_FREE_ARRAYS(&batch->first_pass_results[i].cepstra.values);
    free(batch->workspaces);
    free(batch->first_pass_results);
    sn_symbol_table_free(&batch->speakers);
    SN_FREE_ARRAYS(&batch->cmn_stats);
    sn_alignment_lexicon_free(&batch->alignment_lexicon);
}

bool sn_align_corpus(const sn_search_resource *resource, const sn_corpus *corpus,
                     const senone_align_options *options, senone_alignment_receiver *receiver,
                     void *context, senone_align_summary *summary, senone_error *error)
{
    const size_t utterance_count = corpus->utterances.count;
    if (utterance_count == 0)
        return true;
    const uint32_t thread_count =
        (uint32_t)SN_MIN(sn_resolve_thread_count(options->threads), utterance_count);
    alignment_batch batch = {.model = resource->model,
                             .corpus = corpus,
                             .options = options,
                             .receiver = receiver,
                             .context = context,
                             .summary = summary,
                             .workspaces = calloc(thread_count, sizeof(alignment_workspace)),
                             .first_pass_results =
                                 calloc(utterance_count, sizeof(first_pass_result))};
    const bool ok = ((batch.workspaces && batch.first_pass_results) || sn_fail_memory(error))
                    && sn_alignment_lexicon_build(&batch.alignment_lexicon, resource, corpus,
                                                  options, &summary->spelled_words, error)
                    && open_workspaces(&batch, thread_count, error)
                    && sn_parallel_ordered(utterance_count, thread_count, read_first_pass_audio,
                                           accumulate_speaker_cmn, &batch, error)
                    && sn_parallel_ordered(utterance_count, thread_count, run_alignment_task,
                                           deliver_alignment, &batch, error);
    free_batch(&batch, thread_count);
    return ok;
}
