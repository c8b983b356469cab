/* Concurrent use of one model. CI also runs this under ThreadSanitizer. */
#include "api/clips.h"

#include <pthread.h>
#include <senone.h>
#include <stdlib.h>

enum { KIND_COUNT = 4, THREAD_COUNT = 2 * KIND_COUNT };

typedef struct {
    const senone_model *model;
    const char *clip;
    char *output;
    senone_error error;
    bool fast, ok;
} thread_job;

static void write_pronunciation(void *stream, const senone_pronunciation *entry)
{
    fprintf(stream, "%s %s\n", entry->word, entry->phones);
}

static bool write_transcript(void *stream, const senone_transcript *transcript, senone_error *error)
{
    return senone_transcript_write(transcript, SENONE_FORMAT_JSON, true, stream, error);
}

static bool write_result(void *stream, const senone_stream_result *result, senone_error *error)
{
    return write_transcript(stream, result->transcript, error);
}

static bool align_clip(thread_job *job, const char *text, FILE *stream)
{
    senone_align_options options = senone_align_defaults();
    options.text = text;
    senone_aligner *aligner = senone_aligner_open(job->model, job->clip, &options, &job->error);
    const bool ok =
        aligner && senone_aligner_run(aligner, write_transcript, stream, nullptr, &job->error);
    senone_aligner_close(aligner);
    return ok;
}

static void *run_job(void *context)
{
    thread_job *job = context;
    senone_error *error = &job->error;
    senone_transcribe_options options = senone_transcribe_defaults();
    options.fast = job->fast;
    options.nbest = 3;
    options.threads = 2;
    size_t size;
    FILE *stream = open_memstream(&job->output, &size);
    senone_decoder *decoder = senone_decoder_open(job->model, &options, error);
    const senone_transcript *transcript =
        decoder ? senone_transcribe_file(decoder, job->clip, error) : nullptr;
    job->ok = transcript && write_transcript(stream, transcript, error)
              && align_clip(job, transcript->text, stream)
              && senone_stream_file(job->model, job->clip, nullptr, write_result, stream, error)
              && senone_model_pronounce(job->model, "21 frumious bandersnatches",
                                        write_pronunciation, stream, error);
    senone_decoder_close(decoder);
    fclose(stream);
    return nullptr;
}

static thread_job make_job(const senone_model *model, int kind)
{
    return (thread_job){model, require_clip(kind % 2 ? CLIP_AMIABLE : CLIP_YOUNG_MAN),
                        .fast = kind / 2};
}

/* The concurrent jobs run first, so that they race on any lazy initialization in the model. */
static void test_shared_model_output_matches_single_thread(void **state)
{
    (void)state;
    require_clip(CLIP_YOUNG_MAN);
    senone_error error;
    senone_model *model = senone_model_open(nullptr, nullptr, &error);
    assert_ok(model, error);
    thread_job jobs[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        jobs[i] = make_job(model, i % KIND_COUNT);
        assert_int_equal(pthread_create(&threads[i], nullptr, run_job, &jobs[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        thread_job expected = make_job(model, kind);
        run_job(&expected);
        assert_ok(expected.ok, expected.error);
        assert_contains(expected.output, kind % 2 ? "he might even" : "young man");
        assert_contains(expected.output, "\"phones\"");
        for (int i = kind; i < THREAD_COUNT; i += KIND_COUNT) {
            assert_ok(jobs[i].ok, jobs[i].error);
            assert_string_equal(jobs[i].output, expected.output);
            free(jobs[i].output);
        }
        free(expected.output);
    }
    senone_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shared_model_output_matches_single_thread)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
