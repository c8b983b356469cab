#include "recognizer/transcriber.h"

#include "base/parallel.h"
#include "recognizer/adaptation_groups.h"
#include "recognizer/segment_decoder.h"

#include <pthread.h>

typedef struct sn_transcriber_worker {
    sn_segment_decoder segment_decoder;
    sn_adaptation_group group;
    SN_ARRAY(sn_decoder_utterance) utterances;
} transcriber_worker;

typedef struct sn_transcriber_input {
    sn_group_reader reader;
    bool is_busy; /* a thread has exclusive use of `reader` */
} input_slot;

typedef struct {
    sn_transcriber *transcriber;
    const senone_receiver *receiver;
    sn_recording *recordings;
    size_t utterance_count;
    pthread_mutex_t lock; /* guards the members below, and all receiver and observer calls */
    pthread_cond_t input_released;
    size_t started_count, delivered_count;
    double progress;
    bool is_stopped;
} transcription_job;

bool sn_transcriber_init(sn_transcriber *transcriber, const sn_search_resource *resource,
                         const senone_transcribe_options *options, senone_error *error)
{
    *transcriber = (sn_transcriber){};
    if (!sn_settings_init(&transcriber->settings, resource, options, error))
        return false;
    const uint32_t thread_count = sn_resolve_thread_count(options->threads);
    if (!(transcriber->workers = calloc(thread_count, sizeof(transcriber_worker)))
        || !(transcriber->inputs = calloc(thread_count, sizeof(input_slot))))
        return sn_fail_memory(error);
    transcriber->thread_count = thread_count;
    return true;
}

void sn_transcriber_free(sn_transcriber *transcriber)
{
    for (uint32_t i = 0; i < transcriber->thread_count; i++) {
        sn_segment_decoder_free(&transcriber->workers[i].segment_decoder);
        SN_FREE_ARRAYS(&transcriber->workers[i].group.segments,
                       &transcriber->workers[i].utterances);
        sn_group_reader_free(&transcriber->inputs[i].reader);
    }
    free(transcriber->workers);
    free(transcriber->inputs);
    sn_transcript_builder_free(&transcriber->builder);
}

/* Returns the idle input with the earliest recording, or starts the next speaker, waiting if
 * necessary. Returns nullptr when no input remains. Requires the lock. */
static input_slot *claim_input(transcription_job *job)
{
    input_slot *const inputs = job->transcriber->inputs;
    while (!job->is_stopped) {
        input_slot *earliest = nullptr, *unused = nullptr;
        bool any_busy = false;
        for (input_slot *input = inputs; input < inputs + job->transcriber->thread_count; input++)
            if (input->is_busy)
                any_busy = true;
            else if (!input->reader.recording)
                unused = unused ? unused : input;
            else if (!earliest || input->reader.recording < earliest->reader.recording)
                earliest = input;
        if (earliest)
            return earliest;
        while (job->started_count < job->utterance_count
               && job->recordings[job->started_count].has_predecessor)
            job->started_count++;
        if (unused && job->started_count < job->utterance_count) {
            sn_group_reader_start(&unused->reader, &job->recordings[job->started_count++]);
            return unused;
        }
        if (!any_busy)
            break;
        pthread_cond_wait(&job->input_released, &job->lock);
    }
    return nullptr;
}

/* Requires the lock, and releases it while reading. */
static bool read_group(transcription_job *job, input_slot *input, sn_adaptation_group *group,
                       senone_error *error)
{
    sn_recording *recording = input->reader.recording;
    input->is_busy = true;
    pthread_mutex_unlock(&job->lock);
    const bool ok = sn_group_reader_read(&input->reader, &job->transcriber->settings, group, error);
    pthread_mutex_lock(&job->lock);
    input->is_busy = false;
    pthread_cond_broadcast(&job->input_released);
    for (size_t i = 0; i < group->segments.count; i++)
        group->segments.items[i].recording->undecoded_segment_count++;
    for (; recording != input->reader.recording; recording = recording->next)
        recording->is_fully_read = true;
    return ok;
}

/* Requires the lock, and releases it while decoding. */
static bool decode_group(transcription_job *job, transcriber_worker *worker, senone_error *error)
{
    const sn_group_segment *segments = worker->group.segments.items;
    const size_t utterance_count = worker->group.segments.count;
    if (!SN_RESERVE(worker->utterances, utterance_count))
        return sn_fail_memory(error);
    for (size_t i = 0; i < utterance_count; i++)
        worker->utterances.items[i] = segments[i].segment->utterance;
    pthread_mutex_unlock(&job->lock);
    const bool ok = utterance_count == 0
                    || sn_decode_segments(&worker->segment_decoder, &job->transcriber->settings,
                                          worker->utterances.items, utterance_count, error);
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < utterance_count; i++) {
        sn_speech_segment *segment = segments[i].segment;
        segment->utterance = worker->utterances.items[i];
        free(segment->cepstra);
        segment->utterance.cepstra = segment->cepstra = nullptr;
        assert(segments[i].recording->undecoded_segment_count > 0);
        segments[i].recording->undecoded_segment_count--;
    }
    job->progress += worker->group.progress;
    return ok;
}

static bool deliver_recording(transcription_job *job, const sn_recording *recording,
                              senone_error *error)
{
    const sn_settings *settings = &job->transcriber->settings;
    const senone_receiver *receiver = job->receiver;
    sn_transcript_builder *builder = &job->transcriber->builder;
    if (recording->has_failed) {
        if (receiver->failure)
            receiver->failure(receiver->context, recording->diagnostic);
        return true;
    }
    if (recording->diagnostic)
        sn_warn(&settings->options.observer, "%s", recording->diagnostic->message);
    const sn_decoded_recording decoded = {.utterance = recording->utterance,
                                          .duration = recording->duration,
                                          .tracks = recording->tracks,
                                          .track_count = recording->track_count};
    if (!sn_build_transcript(builder, settings->resource, decoded, settings->options.nbest))
        return sn_fail_memory(error);
    sn_error_set(error, SENONE_ERROR_CANCELLED, "cancelled"); /* the receiver may overwrite this */
    return receiver->transcript(receiver->context, &builder->transcript, error);
}

static bool deliver_finished_recordings(transcription_job *job, senone_error *error)
{
    if (job->is_stopped)
        return true;
    for (; job->delivered_count < job->utterance_count; job->delivered_count++) {
        sn_recording *recording = &job->recordings[job->delivered_count];
        if (!recording->is_fully_read || recording->undecoded_segment_count > 0)
            break;
        if (!deliver_recording(job, recording, error))
            return false;
        sn_recording_clear(recording);
    }
    return sn_report_progress(&job->transcriber->settings.options.observer, "transcribing",
                              SN_CLAMP(job->progress / (double)job->utterance_count, 0, 1), error);
}

static bool run_worker(void *context, size_t index, uint32_t thread_index, senone_error *error)
{
    (void)index;
    transcription_job *job = context;
    transcriber_worker *worker = &job->transcriber->workers[thread_index];
    bool ok = true;
    pthread_mutex_lock(&job->lock);
    for (input_slot *input; ok && (input = claim_input(job));)
        ok = read_group(job, input, &worker->group, error) && decode_group(job, worker, error)
             && deliver_finished_recordings(job, error);
    job->is_stopped |= !ok;
    pthread_mutex_unlock(&job->lock);
    return ok;
}

bool sn_transcribe(sn_transcriber *transcriber, const sn_utterance *utterances,
                   size_t utterance_count, const senone_receiver *receiver, senone_error *error)
{
    transcription_job job = {.transcriber = transcriber,
                             .receiver = receiver,
                             .recordings = sn_recordings_create(utterances, utterance_count),
                             .utterance_count = utterance_count,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .input_released = PTHREAD_COND_INITIALIZER};
    if (!job.recordings)
        return sn_fail_memory(error);
    const bool ok = sn_parallel_for(transcriber->thread_count, transcriber->thread_count,
                                    run_worker, &job, error);
    for (uint32_t i = 0; i < transcriber->thread_count; i++)
        sn_group_reader_start(&transcriber->inputs[i].reader, nullptr);
    for (size_t i = job.delivered_count; i < utterance_count; i++)
        sn_recording_clear(&job.recordings[i]);
    free(job.recordings);
    return ok;
}
