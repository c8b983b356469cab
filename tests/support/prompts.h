/* Small corpora of Asterisk's prompts, and training on them by two ranks that are threads. */
#ifndef TEST_PROMPTS_H
#define TEST_PROMPTS_H

#include "support/support.h"
#include "training/train.h"

#include <pthread.h>
#include <unistd.h>

static const char sound_directory[] = "/usr/share/asterisk/sounds/en_US_f_Allison";
static const char transcript_path[] =
    "/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz";

static inline test_result assert_success(test_result result)
{
    assert_string_equal(result.status ? test_format("%d: %s", result.status, result.err) : "", "");
    return result;
}

/* Writes a manifest of the prompts that consist of plain words and satisfy the awk expression
 * `condition`, in which $1 is the prompt's name and $2 its text. Returns the manifest's path. */
static inline const char *write_manifest(const char *name, const char *condition)
{
    if (access(sound_directory, R_OK) != 0 || access(transcript_path, R_OK) != 0)
        skip();
    const char *path = test_get_path(name);
    /* The package has a transcript of pls-try-call-later, but no audio. */
    assert_success(test_run("gzip -dc %s | awk -F ': ' 'BEGIN { print \"path\\tspeaker\\ttext\" } "
                            "/^[a-z-]+: [A-Za-z ,.]+$/ && %s && $1 != \"pls-try-call-later\" "
                            "{ print \"%s/\" $1 \".wav\\tallison\\t\" $2 }' > %s",
                            transcript_path, condition, sound_directory, path));
    return path;
}

static inline const char *write_short_prompts(uint32_t prompt_count)
{
    return write_manifest(
        test_format("prompts-%u.tsv", prompt_count),
        test_format("length($2) > 8 && length($2) < 22 && n++ < %u", prompt_count));
}

/* About 100 prompts, enough that training holds some out and so runs every stage. */
static inline const char *write_training_set(void)
{
    return write_manifest("train.tsv", "length($2) > 8 && length($2) < 45 && ++n % 4 != 0");
}

/* 33 prompts (155 words) that are not in write_training_set. Also writes their transcripts to
 * test.txt: the training set is too small for an LM, so only the audio is held out. */
static inline const char *write_test_set(void)
{
    const char *path =
        write_manifest("test.tsv", "length($2) > 8 && length($2) < 45 && ++n % 4 == 0");
    assert_success(test_run("tail -n +2 %s | cut -f3 > test.txt", path));
    return path;
}

static inline double measure_wer(const char *model, const char *corpus, const char *decoder_options)
{
    const char *report =
        assert_success(
            test_run("senone transcribe -m %s %s %s > hyp && senone score --format json %s hyp",
                     model, decoder_options, corpus, corpus))
            .out;
    const char *field = strstr(report, "\"wer\":");
    require(field);
    return strtod(field + strlen("\"wer\":"), nullptr);
}

/* The bounds on this WER allow for the SIMD level, which changes it by up to 10 points. A model
 * that does not match the speech scores above 90%. */
static inline double measure_test_set_wer(const char *model)
{
    return measure_wer(model, write_test_set(), "--text test.txt");
}

/* One rank of a communicator that is implemented by two threads. */
typedef struct rank_context {
    sn_training_run run;
    senone_train_options options;
    const char *corpus, *path;
    pthread_barrier_t *barrier;
    const struct rank_context *other;
    const void *buffer;
    bool is_trained;
} rank_context;

static inline bool broadcast_between_threads(void *context, void *bytes, size_t size,
                                             uint32_t root_rank)
{
    rank_context *self = context;
    self->buffer = bytes;
    pthread_barrier_wait(self->barrier);
    if (root_rank != self->options.team.rank && size > 0)
        memcpy(bytes, self->other->buffer, size);
    pthread_barrier_wait(self->barrier);
    return true;
}

static inline bool all_reduce_between_threads(void *context, double *values, size_t count)
{
    rank_context *self = context;
    self->buffer = values;
    pthread_barrier_wait(self->barrier);
    for (size_t i = 0; self->options.team.rank == 0 && i < count; i++)
        values[i] += ((const double *)self->other->buffer)[i];
    pthread_barrier_wait(self->barrier);
    return broadcast_between_threads(context, values, count * sizeof *values, 0);
}

static inline void *train_rank(void *context)
{
    rank_context *self = context;
    self->is_trained =
        sn_train_model(&self->run, &self->corpus, 1, self->path, &self->options, nullptr);
    return nullptr;
}

static inline const char *write_three_speaker_set(void)
{
    assert_success(test_run("awk '{ sub(\"\\tallison\", \"\\t\" NR %% 3) } 1' %s > three.tsv",
                            write_training_set()));
    return test_get_path("three.tsv");
}

#endif
