/* Opens a model file, looks up pronunciations, and decodes and aligns one second of speech. */
#include "support.h"

#include <senone.h>

static void write_pronunciation(void *context, const senone_pronunciation *entry)
{
    (void)context;
    fprintf(fuzz_get_null_stream(), "%s %s\n", entry->word, entry->phones);
}

static bool write_transcript(void *context, const senone_transcript *transcript,
                             senone_error *error)
{
    (void)context;
    return senone_transcript_write(transcript, SENONE_FORMAT_JSON, true, fuzz_get_null_stream(),
                                   error);
}

static bool write_result(void *context, const senone_stream_result *result, senone_error *error)
{
    return write_transcript(context, result->transcript, error);
}

static void align_and_stream(const senone_model *model)
{
    const senone_align_options options = {.text = "ten of clubs", .threads = 1};
    senone_error error = {};
    senone_aligner *aligner = senone_aligner_open(model, "speech.wav", &options, &error);
    if (!aligner || !senone_aligner_run(aligner, write_transcript, nullptr, nullptr, &error))
        fuzz_check_error(&error);
    senone_aligner_close(aligner);
    if (!senone_stream_file(model, "speech.wav", nullptr, write_result, nullptr, &error))
        fuzz_check_error(&error);
}

static void transcribe_speech(const senone_model *model, bool fast)
{
    senone_transcribe_options options = senone_transcribe_defaults();
    options.fast = fast;
    options.nbest = 2;
    options.threads = 1;
    senone_error error = {};
    senone_decoder *decoder = senone_decoder_open(model, &options, &error);
    const senone_transcript *transcript =
        decoder ? senone_transcribe_file(decoder, "speech.wav", &error) : nullptr;
    if (!transcript || !write_transcript(nullptr, transcript, &error))
        fuzz_check_error(&error);
    senone_decoder_close(decoder);
}

static void exercise_model(const char *path, senone_model_options options)
{
    senone_error error = {};
    const bool is_graph_rebuilt = options.text || options.dictionary;
    options.threads = 1;
    senone_model *model = senone_model_open(path, &options, &error);
    if (!model) {
        fuzz_check_error(&error);
        return;
    }
    for (uint32_t phone = 0; phone < senone_model_describe(model).phones; phone++)
        fputs(senone_model_phone(model, phone), fuzz_get_null_stream());
    if (!senone_model_pronounce(model, "10 of clubs, quince", write_pronunciation, nullptr, &error))
        fuzz_check_error(&error);
    transcribe_speech(model, is_graph_rebuilt);
    if (!is_graph_rebuilt)
        align_and_stream(model);
    senone_model_close(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write_container("input.senone", data, size);
    exercise_model(path, (senone_model_options){.acoustic_model = SENONE_ACOUSTIC_GMM});
    exercise_model(path, (senone_model_options){.acoustic_model = SENONE_ACOUSTIC_NEURAL});
    /* These options rebuild the decoding graph from the model's sections. */
    exercise_model(path, (senone_model_options){.text = "sentences.txt"});
    exercise_model(path, (senone_model_options){.dictionary = "new.dict"});
    fuzz_free_sections();
    return 0;
}
