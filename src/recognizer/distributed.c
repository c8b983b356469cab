#include "recognizer/distributed.h"

#include "recognizer/adaptation_groups.h"

#include <sys/stat.h>
#include <xxhash.h>

/* One rank's serialized results, in input order. A result is a status with its message or, on
 * success, with the channel label, followed by the transcript, its words, their channels and its
 * alternatives. Each record is the raw bytes of a struct followed by its null-terminated string. */
typedef struct {
    sn_chars bytes;
    size_t read_offset;
    bool has_failed;
} result_buffer;

typedef struct {
    const senone_team *communicator;
    const sn_utterance *utterances;
    size_t utterance_count;
    uint32_t *owner_ranks; /* by utterance */
    result_buffer local_results, *rank_results;
    SN_ARRAY(senone_word) words;
    sn_indices word_channels;
    SN_ARRAY(senone_alternative) alternatives;
    sn_arena arena;
} distributed_job;

static void pack_record(result_buffer *buffer, const void *record, size_t size, const char *text)
{
    buffer->has_failed = buffer->has_failed || !sn_chars_append(&buffer->bytes, record, size)
                         || !sn_chars_append(&buffer->bytes, text, strlen(text) + 1);
}

static const char *unpack_record(result_buffer *buffer, void *record, size_t size)
{
    const char *start = buffer->bytes.items + buffer->read_offset;
    memcpy(record, start, size);
    buffer->read_offset += size + strlen(start + size) + 1;
    return start + size;
}

static void pack_failure(void *context, const senone_error *cause)
{
    pack_record(context, &cause->status, sizeof cause->status, cause->message);
}

static bool pack_transcript(void *context, const senone_transcript *transcript, senone_error *error)
{
    result_buffer *buffer = context;
    pack_record(buffer, &(senone_status){SENONE_OK}, sizeof(senone_status),
                transcript->channel ? transcript->channel : "");
    pack_record(buffer, transcript, sizeof *transcript, transcript->text);
    for (size_t i = 0; i < transcript->word_count; i++)
        pack_record(buffer, &transcript->words[i], sizeof(senone_word), transcript->words[i].word);
    if (transcript->word_channels)
        pack_record(buffer, transcript->word_channels, transcript->word_count * sizeof(uint32_t),
                    "");
    for (size_t i = 0; i < transcript->alternative_count; i++)
        pack_record(buffer, &transcript->alternatives[i], sizeof(senone_alternative),
                    transcript->alternatives[i].text);
    return !buffer->has_failed || sn_fail_memory(error);
}

static bool deliver_result(distributed_job *job, size_t index, const senone_receiver *receiver,
                           senone_error *error)
{
    result_buffer *buffer = &job->rank_results[job->owner_ranks[index]];
    senone_status status;
    const char *message = unpack_record(buffer, &status, sizeof status);
    if (status != SENONE_OK) {
        senone_error cause;
        sn_error_set(&cause, status, "%s", message);
        if (receiver->failure)
            receiver->failure(receiver->context, &cause);
        return true;
    }
    senone_transcript transcript;
    transcript.text = unpack_record(buffer, &transcript, sizeof transcript);
    if (!SN_RESERVE(job->words, transcript.word_count)
        || !SN_RESERVE(job->alternatives, transcript.alternative_count))
        return sn_fail_memory(error);
    char label[SN_CHANNEL_LABEL_SIZE];
    sn_set_transcript_origin(&transcript, &job->utterances[index], 0, label);
    transcript.channel = message[0] ? message : nullptr;
    transcript.words = job->words.items;
    transcript.alternatives = job->alternatives.items;
    for (size_t i = 0; i < transcript.word_count; i++)
        job->words.items[i].word = unpack_record(buffer, &job->words.items[i], sizeof(senone_word));
    if (transcript.word_channels) {
        if (!SN_RESERVE(job->word_channels, transcript.word_count))
            return sn_fail_memory(error);
        unpack_record(buffer, job->word_channels.items, transcript.word_count * sizeof(uint32_t));
        transcript.word_channels = job->word_channels.items;
    }
    for (size_t i = 0; i < transcript.alternative_count; i++)
        job->alternatives.items[i].text =
            unpack_record(buffer, &job->alternatives.items[i], sizeof(senone_alternative));
    sn_error_set(error, SENONE_ERROR_CANCELLED, "cancelled"); /* the receiver may overwrite this */
    return receiver->transcript(receiver->context, &transcript, error);
}

static bool check_utterance_ids_match(const distributed_job *job, senone_error *error)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < job->utterance_count; i++)
        hash = XXH3_64bits_withSeed(job->utterances[i].id, strlen(job->utterances[i].id), hash);
    bool is_equal;
    return sn_communicator_check_equal(job->communicator, hash, &is_equal, error)
           && (is_equal
               || sn_fail(error, SENONE_ERROR_FORMAT,
                          "the processes found different recordings; put the inputs where every "
                          "machine sees the same files"));
}

/* Estimates the work in bytes, because exact durations would require opening every file. Standard
 * input gets the largest estimate: only rank 0 can read it, and rank 0 gets the largest item. */
static uint64_t estimate_work(const sn_audio_source *audio)
{
    struct stat status;
    if (strcmp(audio->path, "-") == 0)
        return UINT64_MAX / 4096;
    if (audio->end > audio->start)
        return (uint64_t)(fmin(audio->end - audio->start, 1e6) * 32000);
    return stat(audio->path, &status) == 0 ? (uint64_t)status.st_size + 1 : 1;
}

static bool assign_owner_ranks(distributed_job *job, senone_error *error)
{
    /* A speaker's total is stored at the index of its first recording. */
    uint64_t *work = SN_NEW(&job->arena, uint64_t, job->utterance_count);
    SN_AUTO_POINTER sn_recording *recordings =
        work ? sn_recordings_create(job->utterances, job->utterance_count) : nullptr;
    if (!recordings)
        return sn_fail_memory(error);
    for (size_t i = 0; job->communicator->rank == 0 && i < job->utterance_count; i++)
        for (const sn_recording *recording = &recordings[i];
             recording && !recordings[i].has_predecessor; recording = recording->next)
            work[i] += estimate_work(&recording->utterance->audio);
    const bool ok = sn_communicator_partition_work(job->communicator, work, job->utterance_count,
                                                   job->owner_ranks, error);
    for (size_t i = 0; i < job->utterance_count; i++)
        if (recordings[i].next)
            job->owner_ranks[recordings[i].next - recordings] = job->owner_ranks[i];
    return ok;
}

static bool transcribe_local_utterances(distributed_job *job, sn_transcriber *transcriber,
                                        senone_error *error)
{
    sn_utterance *local_utterances = SN_NEW(&job->arena, sn_utterance, job->utterance_count);
    if (!local_utterances)
        return sn_fail_memory(error);
    size_t local_count = 0;
    for (size_t i = 0; i < job->utterance_count; i++)
        if (job->owner_ranks[i] == job->communicator->rank)
            local_utterances[local_count++] = job->utterances[i];
    const senone_receiver packer = {
        .transcript = pack_transcript, .failure = pack_failure, .context = &job->local_results};
    return (local_count == 0
            || sn_transcribe(transcriber, local_utterances, local_count, &packer, error))
           && (!job->local_results.has_failed || sn_fail_memory(error));
}

static bool receive_results(void *context, uint32_t rank, const void *bytes, size_t size,
                            senone_error *error)
{
    distributed_job *job = context;
    return job->communicator->rank > 0 || size == 0
           || (job->rank_results[rank].bytes.items = sn_arena_copy(&job->arena, bytes, size, 1))
           || sn_fail_memory(error);
}

bool sn_transcribe_distributed(sn_transcriber *transcriber, const senone_team *communicator,
                               const sn_utterance *utterances, size_t utterance_count,
                               const senone_receiver *receiver, senone_error *error)
{
    if (sn_is_single_process(communicator))
        return sn_transcribe(transcriber, utterances, utterance_count, receiver, error);
    distributed_job job = {
        .communicator = communicator, .utterances = utterances, .utterance_count = utterance_count};
    job.owner_ranks = SN_NEW(&job.arena, uint32_t, utterance_count);
    job.rank_results = SN_NEW(&job.arena, result_buffer, communicator->size);
    bool ok =
        ((job.owner_ranks && job.rank_results) || sn_fail_memory(error))
        && check_utterance_ids_match(&job, error) && assign_owner_ranks(&job, error)
        && transcribe_local_utterances(&job, transcriber, error)
        && sn_communicator_all_gather(communicator, job.local_results.bytes.items,
                                      job.local_results.bytes.count, receive_results, &job, error);
    for (size_t i = 0; ok && communicator->rank == 0 && i < utterance_count; i++)
        ok = deliver_result(&job, i, receiver, error);
    SN_FREE_ARRAYS(&job.local_results.bytes, &job.words, &job.word_channels, &job.alternatives);
    sn_arena_free(&job.arena);
    return ok;
}
