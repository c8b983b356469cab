#include "recognizer/stream.h"

#include "audio/resampler.h"
#include "frontend/mfcc_tables.h"
#include "frontend/prefilter.h"
#include "recognizer/online_decoder.h"
#include "recognizer/segment_decoder.h"
#include "recognizer/speaker_change.h"
#include "recognizer/transcript_builder.h"

#include <math.h>
#include <string.h>

/* Frames included before an utterance's onset. */
static constexpr size_t PRE_ROLL_FRAMES = 30;
/* Frames retained during silence: the pre-roll plus the endpointer's onset detection delay. */
static constexpr size_t HISTORY_FRAMES = 100;
/* Beyond this utterance length, the silence required for an endpoint decreases linearly. */
static constexpr size_t ENDPOINT_RAMP_START_FRAMES = 1500;
/* Frames that are guaranteed to fit in the buffer before they are decoded. */
static constexpr size_t MAX_PENDING_FRAMES = 2000;
static constexpr size_t BUFFER_FRAMES =
    SN_MAX_SEGMENT_FRAMES + MAX_PENDING_FRAMES + 2 * HISTORY_FRAMES;
/* A shorter utterance's adaptation data is extended to this length with preceding speech. */
static constexpr size_t ADAPTATION_FRAMES = 1000;
static constexpr size_t CHUNK_SAMPLES = 1024;
/* Frames reserved for the samples that a flush releases from the prefilter. */
static constexpr size_t FLUSH_FRAMES = 3;
/* The first pass is not final if this many of its frames are this much louder than in the final
 * analysis, because of a tone that was not yet detected or a louder speaker's noise floor. */
static constexpr size_t MAX_MASKED_FRAMES = 20;
static constexpr float MASKING_THRESHOLD_DB = 4;

struct senone_stream {
    sn_settings settings;
    const char *id;
    uint32_t cepstrum_count, frame_shift;
    float *chunk; /* scratch samples */
    sn_resampler *resampler;
    sn_prefilter *prefilter;
    sn_mfcc *mfcc;
    sn_endpointer endpointer;
    sn_online_decoder online_decoder;
    sn_segment_reader segment_reader;
    sn_segment_decoder segment_decoder;
    sn_transcript_builder builder;

    /* Frame indices are relative to the start of the stream. */
    float *cepstra;    /* BUFFER_FRAMES frames, starting at `first_buffered_frame` */
    sn_floats samples; /* unfiltered, starting at the same frame; never reallocated */
    bool *flush_flags; /* per frame: force an endpoint before it */
    size_t first_buffered_frame, processed_frame_count, input_frame_count;
    size_t previous_end_frame; /* the end of the last utterance */
    bool in_utterance;
    sn_speech_segment segment; /* valid while `in_utterance` */
    sn_indices partial_words;  /* word ids of the last partial result */
    sn_floats previous_speech; /* cepstra of the last ADAPTATION_FRAMES speech frames */
    float previous_level_db;   /* of the last segment in `previous_speech` */
};

static bool open_components(sn_stream *stream, uint32_t sample_rate, senone_error *error)
{
    const sn_settings *settings = &stream->settings;
    const sn_mfcc_config *config = &settings->acoustic->feature_config->mfcc;
    sn_recognizer_options first_pass = settings->search;
    first_pass.fast = true;
    stream->cepstrum_count = config->cepstrum_count;
    stream->frame_shift = config->sample_rate / SN_FRAMES_PER_SECOND;
    if (!(stream->prefilter = sn_prefilter_open(config->sample_rate, true, error)))
        return false;
    const size_t delay = sn_prefilter_get_delay(stream->prefilter);
    assert(delay < FLUSH_FRAMES * stream->frame_shift);
    sn_endpointer_init(&stream->endpointer, config);
    if (!(stream->cepstra = calloc(BUFFER_FRAMES, stream->cepstrum_count * sizeof(float)))
        || !(stream->chunk = calloc(SN_MAX(CHUNK_SAMPLES, delay), sizeof(float)))
        || !SN_RESERVE(stream->samples,
                       BUFFER_FRAMES * stream->frame_shift + config->window_length + delay)
        || !(stream->flush_flags = calloc(BUFFER_FRAMES + 1, sizeof(bool)))
        || !SN_RESERVE(stream->previous_speech, ADAPTATION_FRAMES * stream->cepstrum_count))
        return sn_fail_memory(error);
    return (stream->resampler = sn_resampler_open(sample_rate, config->sample_rate, error))
           && (stream->mfcc = sn_mfcc_open(config, nullptr, 0, error))
           && sn_online_decoder_init(&stream->online_decoder, settings, &first_pass, error);
}

sn_stream *sn_stream_open(const sn_search_resource *resource, const char *id, uint32_t sample_rate,
                          const senone_transcribe_options *options, senone_error *error)
{
    sn_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        sn_fail_memory(error);
        return nullptr;
    }
    stream->id = id;
    if (sn_settings_init(&stream->settings, resource, options, error)
        && open_components(stream, sample_rate, error))
        return stream;
    sn_stream_close(stream);
    return nullptr;
}

void sn_stream_close(sn_stream *stream)
{
    if (!stream)
        return;
    sn_resampler_close(stream->resampler);
    sn_prefilter_close(stream->prefilter);
    sn_mfcc_close(stream->mfcc);
    sn_online_decoder_free(&stream->online_decoder);
    sn_segment_reader_free(&stream->segment_reader);
    sn_segment_decoder_free(&stream->segment_decoder);
    sn_transcript_builder_free(&stream->builder);
    sn_decoder_utterance_free(&stream->segment.utterance);
    free(stream->chunk);
    free(stream->cepstra);
    free(stream->flush_flags);
    SN_FREE_ARRAYS(&stream->samples, &stream->partial_words, &stream->previous_speech);
    free(stream);
}

static float *get_frame(const sn_stream *stream, size_t frame)
{
    return stream->cepstra + (frame - stream->first_buffered_frame) * stream->cepstrum_count;
}

static float *get_samples(const sn_stream *stream, size_t frame)
{
    return stream->samples.items + (frame - stream->first_buffered_frame) * stream->frame_shift;
}

static bool has_capacity(const sn_stream *stream)
{
    return stream->input_frame_count - stream->first_buffered_frame
               + sn_mfcc_count_frames(stream->mfcc, CHUNK_SAMPLES) + FLUSH_FRAMES
           <= BUFFER_FRAMES;
}

static bool compact_buffer(sn_stream *stream)
{
    if (has_capacity(stream))
        return true;
    const size_t first_needed_frame =
        stream->in_utterance
            ? stream->segment.first_frame
            : stream->processed_frame_count - SN_MIN(stream->processed_frame_count, HISTORY_FRAMES);
    if (first_needed_frame <= stream->first_buffered_frame)
        return false;
    const size_t dropped_count = first_needed_frame - stream->first_buffered_frame,
                 retained_count = stream->input_frame_count - first_needed_frame;
    memmove(stream->cepstra, get_frame(stream, first_needed_frame),
            retained_count * stream->cepstrum_count * sizeof(float));
    stream->samples.count -= dropped_count * stream->frame_shift;
    memmove(stream->samples.items, get_samples(stream, first_needed_frame),
            stream->samples.count * sizeof(float));
    memmove(stream->flush_flags, stream->flush_flags + dropped_count,
            (retained_count + 1) * sizeof(bool));
    memset(stream->flush_flags + retained_count + 1, 0, dropped_count * sizeof(bool));
    stream->first_buffered_frame = first_needed_frame;
    return has_capacity(stream);
}

static void extract_chunk_cepstra(sn_stream *stream, size_t sample_count)
{
    stream->input_frame_count += sn_mfcc_feed(stream->mfcc, stream->chunk, sample_count,
                                              get_frame(stream, stream->input_frame_count));
}

size_t sn_stream_feed(sn_stream *stream, const float *samples, size_t sample_count)
{
    size_t remaining_count = sample_count;
    for (size_t resampled_count = 1; resampled_count > 0 && compact_buffer(stream);) {
        resampled_count = sn_resampler_feed(stream->resampler, &samples, &remaining_count,
                                            stream->chunk, CHUNK_SAMPLES);
        assert(stream->samples.count + resampled_count <= stream->samples.capacity);
        memcpy(stream->samples.items + stream->samples.count, stream->chunk,
               resampled_count * sizeof(float));
        stream->samples.count += resampled_count;
        extract_chunk_cepstra(stream,
                              sn_prefilter_feed(stream->prefilter, stream->chunk, resampled_count));
    }
    return sample_count - remaining_count;
}

void sn_stream_flush(sn_stream *stream)
{
    extract_chunk_cepstra(stream, sn_prefilter_flush(stream->prefilter, stream->chunk));
    stream->flush_flags[stream->input_frame_count - stream->first_buffered_frame] = true;
}

static void begin_utterance(sn_stream *stream)
{
    const size_t onset = stream->endpointer.onset_frame;
    const size_t earliest_frame = SN_MAX(stream->previous_end_frame, stream->first_buffered_frame);
    const sn_frame_range signal_range = sn_trim_digital_silence(
        stream->cepstra, stream->cepstrum_count,
        (sn_frame_range){SN_MAX(onset, earliest_frame + PRE_ROLL_FRAMES) - PRE_ROLL_FRAMES
                             - stream->first_buffered_frame,
                         stream->processed_frame_count - stream->first_buffered_frame});
    stream->in_utterance = true;
    stream->segment.first_frame = stream->first_buffered_frame + signal_range.start;
    stream->segment.utterance.words.count = stream->partial_words.count = 0;
    sn_online_decoder_start(&stream->online_decoder);
}

static sn_decoder_utterance *get_current_utterance(sn_stream *stream)
{
    sn_decoder_utterance *utterance = &stream->segment.utterance;
    utterance->cepstra = get_frame(stream, stream->segment.first_frame);
    utterance->frame_count = stream->processed_frame_count - stream->segment.first_frame;
    return utterance;
}

static bool is_endpoint(const sn_stream *stream)
{
    const double remaining_frames =
        (double)(SN_MAX_SEGMENT_FRAMES
                 - (stream->processed_frame_count - stream->segment.first_frame));
    const double silence_scale =
        fmin(1, remaining_frames / (SN_MAX_SEGMENT_FRAMES - ENDPOINT_RAMP_START_FRAMES));
    return (double)stream->endpointer.silence_frame_count
           >= stream->settings.options.pause * SN_FRAMES_PER_SECOND * silence_scale;
}

/* Decodes `utterance` with adaptation to it and, if the speaker matches, to the preceding speech.
 */
static bool run_second_pass(sn_stream *stream, sn_decoder_utterance *utterance, senone_error *error)
{
    const uint32_t cepstrum_count = stream->cepstrum_count;
    const size_t requested_frame_count =
        ADAPTATION_FRAMES - SN_MIN(utterance->frame_count, ADAPTATION_FRAMES);
    const size_t frame_count =
        SN_MIN(requested_frame_count, stream->previous_speech.count / cepstrum_count);
    sn_decoder_utterance utterances[2] = {*utterance,
                                          {.cepstra = stream->previous_speech.items
                                                      + stream->previous_speech.count
                                                      - frame_count * cepstrum_count,
                                           .frame_count = frame_count,
                                           .is_adaptation_only = true}};
    sn_speaker_stats current_stats = {}, previous_stats = {};
    sn_speaker_stats_accumulate(&current_stats, utterance->cepstra, utterance->frame_count,
                                cepstrum_count);
    sn_speaker_stats_accumulate(&previous_stats, utterances[1].cepstra, frame_count,
                                cepstrum_count);
    const bool use_previous_speech =
        frame_count >= SN_FRAMES_PER_SECOND
        && sn_is_same_speaker(&current_stats, &previous_stats, cepstrum_count)
        && !sn_search_resource_is_grammar(stream->settings.resource);
    const bool ok = sn_decode_segments(&stream->segment_decoder, &stream->settings, utterances,
                                       use_previous_speech ? 2 : 1, error);
    *utterance = utterances[0];
    sn_decoder_utterance_free(&utterances[1]);
    return ok;
}

static float estimate_level_db(const sn_stream *stream, const sn_decoder_utterance *utterance)
{
    return sn_cmn_estimate_level_db(sn_mfcc_get_config(stream->mfcc), utterance->cepstra,
                                    utterance->frame_count);
}

static bool is_level_change(const sn_stream *stream, float level_db)
{
    return stream->previous_speech.count > 0
           && fabsf(level_db - stream->previous_level_db) >= SN_CMN_MAX_LEVEL_SPREAD_DB;
}

static void update_speech_history(sn_stream *stream, const sn_decoder_utterance *utterance)
{
    sn_floats *previous_speech = &stream->previous_speech;
    const size_t added_count =
        SN_MIN(utterance->frame_count, ADAPTATION_FRAMES) * stream->cepstrum_count;
    const size_t retained_count =
        SN_MIN(previous_speech->count, ADAPTATION_FRAMES * stream->cepstrum_count - added_count);
    memmove(previous_speech->items,
            previous_speech->items + previous_speech->count - retained_count,
            retained_count * sizeof(float));
    memcpy(previous_speech->items + retained_count,
           utterance->cepstra + utterance->frame_count * stream->cepstrum_count - added_count,
           added_count * sizeof(float));
    previous_speech->count = retained_count + added_count;
    const float level_db = estimate_level_db(stream, utterance);
    if (is_level_change(stream, level_db))
        stream->online_decoder.cmn_history = (sn_cmn_stats){};
    stream->previous_level_db = level_db;
    sn_online_decoder_update_cmn(&stream->online_decoder, utterance);
}

/* Analyzes the current utterance up to `end_frame` again, as a recording, which gives the VAD, the
 * prefilter and the noise floor their look-ahead. Release `*first_segment` even on failure. */
static bool read_final_segments(sn_stream *stream, size_t end_frame,
                                sn_speech_segment **first_segment, senone_error *error)
{
    const sn_mfcc_config *config = sn_mfcc_get_config(stream->mfcc);
    const size_t first_frame = stream->segment.first_frame;
    const sn_audio_source source = {.path = stream->id,
                                    .raw_rate = config->sample_rate,
                                    .samples = get_samples(stream, first_frame),
                                    .sample_count =
                                        sn_mfcc_count_samples(config, end_frame - first_frame)};
    if (!sn_segment_reader_open(&stream->segment_reader, config, &source, true, error))
        return false;
    for (sn_speech_segment **link = first_segment;; link = &(*link)->next) {
        if (!sn_segment_reader_read(&stream->segment_reader, link, error))
            return false;
        if (!*link)
            return true;
        (*link)->first_frame += first_frame;
    }
}

static size_t count_masked_frames(const sn_stream *stream, const sn_speech_segment *segment)
{
    const float threshold =
        MASKING_THRESHOLD_DB / sn_compute_db_per_c0(sn_mfcc_get_config(stream->mfcc));
    size_t masked_count = 0;
    for (size_t t = 0; t < segment->utterance.frame_count; t++)
        masked_count += get_frame(stream, segment->first_frame + t)[0]
                        > segment->cepstra[t * stream->cepstrum_count] + threshold;
    return masked_count;
}

/* Returns whether the first pass decoded `segment` alone, with a suitable mean and noise floor. */
static bool is_first_pass_final(const sn_stream *stream, const sn_speech_segment *segment)
{
    return stream->settings.search.fast && !sn_search_resource_is_grammar(stream->settings.resource)
           && !segment->next && segment->first_frame == stream->segment.first_frame
           && !is_level_change(stream, estimate_level_db(stream, &segment->utterance))
           && count_masked_frames(stream, segment) < MAX_MASKED_FRAMES;
}

static bool finalize_segment(sn_stream *stream, sn_speech_segment *segment, senone_error *error)
{
    sn_decoder_utterance *utterance = &segment->utterance;
    if (is_first_pass_final(stream, segment)) {
        utterance->cepstra = get_current_utterance(stream)->cepstra;
        utterance->frame_count = get_current_utterance(stream)->frame_count;
        if (!sn_online_decoder_finish(&stream->online_decoder, utterance, error))
            return false;
    } else if (!run_second_pass(stream, utterance, error)) {
        return false;
    }
    if (utterance->words.count > 0) {
        update_speech_history(stream, utterance);
        stream->previous_end_frame =
            SN_MAX(stream->previous_end_frame,
                   segment->first_frame + utterance->words.items[utterance->words.count - 1].end);
    }
    return true;
}

static bool emit_result(sn_stream *stream, const sn_speech_segment *segments, bool is_final,
                        senone_stream_result *result, senone_error *error)
{
    const sn_mfcc_config *config = sn_mfcc_get_config(stream->mfcc);
    const double duration = (double)(stream->processed_frame_count - 1) / SN_FRAMES_PER_SECOND
                            + (double)config->window_length / config->sample_rate;
    sn_transcript_builder *builder = &stream->builder;
    if (!sn_build_transcript(
            builder, stream->settings.resource,
            (sn_decoded_recording){.id = stream->id, .duration = duration, .segments = segments},
            is_final ? stream->settings.options.nbest : 0))
        return sn_fail_memory(error);
    for (size_t w = 0; !is_final && w < builder->words.count; w++)
        builder->words.items[w].confidence = 0;
    *result = (senone_stream_result){.transcript = &builder->transcript, .final = is_final};
    return true;
}

static bool end_utterance(sn_stream *stream, size_t end_frame, senone_stream_result *result,
                          senone_error *error)
{
    stream->in_utterance = stream->endpointer.is_in_speech = false;
    stream->previous_end_frame = end_frame = SN_MAX(end_frame, stream->segment.first_frame + 1);
    sn_speech_segment *segments = nullptr;
    bool ok = read_final_segments(stream, end_frame, &segments, error);
    size_t word_count = 0;
    for (sn_speech_segment *segment = segments; ok && segment; segment = segment->next) {
        ok = finalize_segment(stream, segment, error);
        word_count += segment->utterance.words.count;
    }
    if (ok && (word_count > 0 || stream->partial_words.count > 0))
        ok = emit_result(stream, segments, true, result, error);
    sn_speech_segments_free(segments);
    return ok;
}

static bool continue_utterance(sn_stream *stream, senone_stream_result *result, senone_error *error)
{
    sn_decoder_utterance *utterance = get_current_utterance(stream);
    const size_t previous_frame_count = stream->online_decoder.decoded_frame_count;
    if (!sn_online_decoder_advance(&stream->online_decoder, utterance, error))
        return false;
    if (stream->online_decoder.decoded_frame_count == previous_frame_count)
        return true;
    sn_indices *partial_words = &stream->partial_words;
    if (!SN_RESERVE(*partial_words, utterance->words.count))
        return sn_fail_memory(error);
    bool has_changed = partial_words->count != utterance->words.count;
    partial_words->count = utterance->words.count;
    for (size_t w = 0; w < partial_words->count; w++) {
        has_changed = has_changed || partial_words->items[w] != utterance->words.items[w].word;
        partial_words->items[w] = utterance->words.items[w].word;
    }
    return !has_changed || emit_result(stream, &stream->segment, false, result, error);
}

static bool process_frame(sn_stream *stream, senone_stream_result *result, senone_error *error)
{
    sn_endpointer_push(&stream->endpointer, get_frame(stream, stream->processed_frame_count++));
    if (!stream->endpointer.is_in_speech)
        return true;
    if (!stream->in_utterance)
        begin_utterance(stream);
    return is_endpoint(stream)
               ? end_utterance(stream, sn_endpointer_find_end_frame(&stream->endpointer), result,
                               error)
               : continue_utterance(stream, result, error);
}

bool sn_stream_get_result(sn_stream *stream, senone_stream_result *result, senone_error *error)
{
    *result = (senone_stream_result){};
    bool ok = true;
    while (ok && !result->transcript) {
        if (stream->in_utterance
            && stream->flush_flags[stream->processed_frame_count - stream->first_buffered_frame])
            ok = end_utterance(stream, stream->processed_frame_count, result, error);
        else if (stream->processed_frame_count < stream->input_frame_count)
            ok = process_frame(stream, result, error);
        else
            break;
    }
    return ok;
}
