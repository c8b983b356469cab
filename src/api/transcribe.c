#include "api/handles.h"
#include "recognizer/distributed.h"

struct senone_decoder {
    sn_transcriber transcriber;
    sn_chars id; /* of the last file */
};

struct senone_batch {
    sn_corpus corpus;
};

senone_transcribe_options senone_transcribe_defaults(void)
{
    return (senone_transcribe_options){
        .beam = NAN, .lm_weight = NAN, .word_penalty = NAN, .pause = 0.42};
}

senone_decoder *senone_decoder_open(const senone_model *model,
                                    const senone_transcribe_options *options, senone_error *error)
{
    const senone_transcribe_options resolved_options =
        options ? *options : senone_transcribe_defaults();
    senone_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        sn_fail_memory(error);
        return nullptr;
    }
    if (sn_transcriber_init(&decoder->transcriber, model->search_resource, &resolved_options,
                            error))
        return decoder;
    senone_decoder_close(decoder);
    return nullptr;
}

void senone_decoder_close(senone_decoder *decoder)
{
    if (!decoder)
        return;
    sn_transcriber_free(&decoder->transcriber);
    SN_FREE_ARRAYS(&decoder->id);
    free(decoder);
}

static bool ignore_transcript(void *context, const senone_transcript *transcript,
                              senone_error *error)
{
    (void)context, (void)transcript, (void)error;
    return true;
}

static void copy_failure(void *context, const senone_error *cause)
{
    *(senone_error *)context = *cause;
}

static const senone_transcript *transcribe_utterance(senone_decoder *decoder,
                                                     sn_utterance utterance, senone_error *error)
{
    senone_error failure = {};
    const senone_receiver receiver = {
        .transcript = ignore_transcript, .failure = copy_failure, .context = &failure};
    if (!sn_transcribe(&decoder->transcriber, &utterance, 1, &receiver, error))
        return nullptr;
    if (failure.status == SENONE_OK)
        return &decoder->transcriber.builder.transcript;
    sn_error_set(error, failure.status, "%s", failure.message);
    return nullptr;
}

const senone_transcript *senone_transcribe_file(senone_decoder *decoder, const char *path,
                                                senone_error *error)
{
    if (sn_get_recording_id(path, &decoder->id))
        return transcribe_utterance(
            decoder, (sn_utterance){.id = decoder->id.items, .audio.path = path}, error);
    sn_fail_memory(error);
    return nullptr;
}

const senone_transcript *senone_transcribe_samples(senone_decoder *decoder, const float *samples,
                                                   size_t sample_count, uint32_t sample_rate,
                                                   senone_error *error)
{
    static const float empty_samples[1];
    const sn_audio_source audio = {.path = "the audio",
                                   .raw_rate = sample_rate,
                                   .samples = samples ? samples : empty_samples,
                                   .sample_count = samples ? sample_count : 0};
    return transcribe_utterance(decoder, (sn_utterance){.id = "", .audio = audio}, error);
}

senone_batch *senone_batch_open(const char *const *paths, size_t path_count, const char *encoding,
                                senone_error *error)
{
    senone_batch *batch = calloc(1, sizeof *batch);
    if (!batch) {
        sn_fail_memory(error);
        return nullptr;
    }
    if (sn_corpus_read(&batch->corpus, paths, path_count,
                       &(sn_corpus_options){.encoding = encoding}, error))
        return batch;
    senone_batch_close(batch);
    return nullptr;
}

void senone_batch_close(senone_batch *batch)
{
    if (batch)
        sn_corpus_free(&batch->corpus);
    free(batch);
}

size_t senone_batch_size(const senone_batch *batch)
{
    return batch->corpus.utterances.count;
}

bool senone_batch_is_one_file(const senone_batch *batch)
{
    return batch->corpus.is_single_audio_file;
}

const char *senone_batch_file(const senone_batch *batch, size_t index)
{
    const sn_corpus *corpus = &batch->corpus;
    if (index < corpus->utterances.count)
        return corpus->utterances.items[index].audio.path;
    index -= corpus->utterances.count;
    return index < corpus->manifest_paths.count ? corpus->manifest_paths.items[index] : nullptr;
}

bool senone_transcribe_batch(senone_decoder *decoder, const senone_batch *batch,
                             const senone_receiver *receiver, senone_error *error)
{
    return senone_transcribe_batch_divided(decoder, batch, &(senone_team){}, receiver, error);
}

bool senone_transcribe_batch_divided(senone_decoder *decoder, const senone_batch *batch,
                                     const senone_team *communicator,
                                     const senone_receiver *receiver, senone_error *error)
{
    const sn_corpus *corpus = &batch->corpus;
    for (size_t i = 0;
         communicator->rank == 0 && receiver->failure && i < corpus->diagnostics.count; i++) {
        senone_error cause;
        sn_error_set(&cause, SENONE_ERROR_FORMAT, "%s", corpus->diagnostics.items[i]);
        receiver->failure(receiver->context, &cause);
    }
    for (size_t i = 0; communicator->rank == 0 && i < corpus->warnings.count; i++)
        sn_warn(&decoder->transcriber.settings.options.observer, "%s", corpus->warnings.items[i]);
    return sn_transcribe_distributed(&decoder->transcriber, communicator, corpus->utterances.items,
                                     corpus->utterances.count, receiver, error);
}
