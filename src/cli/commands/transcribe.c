#include "communicator.h"
#include "interrupt.h"
#include "mapped_model.h"
#include "output_path.h"

#include <senone/formats.h>
#include <senone/transcribe.h>

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

extern const cli_command cli_transcribe;

typedef struct {
    cli_invocation invocation;
    cli_communicator communicator;
    const char *model_path, *format_name;
    senone_model_options model_options;
    senone_transcribe_options options;
    senone_sink_options output;
    senone_batch *batch;
    senone_sink *sink;
    senone_model *model;
    senone_decoder *decoder;
    bool stream, any_failed;
    bool shows_partial;
} transcribe_job;

static void report_failure(void *context, const senone_error *cause)
{
    transcribe_job *job = context;
    cli_report_error(&job->invocation, cause);
    job->any_failed = true;
}

static bool write_transcript(void *context, const senone_transcript *transcript,
                             senone_error *error)
{
    transcribe_job *job = context;
    return senone_model_check_file(job->model, error)
           && cli_write_batch_transcript(&job->invocation, job->sink, job->output.path, transcript,
                                         &job->any_failed, error);
}

/* Prints the transcript's JSON object with an additional key, "final". */
static bool print_json_result(const senone_stream_result *result, senone_error *error)
{
    char *line = nullptr;
    size_t size = 0;
    *error = (senone_error){SENONE_ERROR_MEMORY, "out of memory"};
    FILE *buffer = open_memstream(&line, &size);
    if (!buffer)
        return false;
    bool ok = senone_transcript_write(result->transcript, SENONE_FORMAT_JSON, true, buffer, error);
    ok = fclose(buffer) == 0 && ok && size > 0;
    if (ok) {
        printf("{\"final\": %s, %s", result->final ? "true" : "false", line + 1);
        *error = (senone_error){SENONE_ERROR_IO, "cannot write standard output"};
    }
    free(line);
    return ok && fflush(stdout) == 0;
}

/* On a terminal, overwrites the previous partial result with the last words that fit the line. */
static void show_partial(transcribe_job *job, const char *text)
{
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) {
        fprintf(stderr, "... %s\n", text);
        return;
    }
    const size_t column_count = window.ws_col > 1 ? window.ws_col - 1u : 79;
    for (const char *space; strlen(text) > column_count && (space = strchr(text, ' '));)
        text = space + 1;
    fprintf(stderr, "\r%s\033[K", text);
    job->shows_partial = true;
}

static bool write_stream_result(void *context, const senone_stream_result *result,
                                senone_error *error)
{
    transcribe_job *job = context;
    if (!senone_model_check_file(job->model, error))
        return false;
    const bool to_file = job->output.path && strcmp(job->output.path, "-") != 0;
    if (job->output.format == SENONE_FORMAT_JSON && !to_file)
        return print_json_result(result, error);
    if (!result->final) {
        if (!job->invocation.quiet)
            show_partial(job, result->transcript->text);
        return true;
    }
    if (job->shows_partial)
        fputs("\r\033[K", stderr);
    job->shows_partial = false;
    return result->transcript->word_count == 0
           || senone_sink_write(job->sink, result->transcript, error);
}

static bool open_sink(transcribe_job *job, senone_error *error)
{
    job->output.several = senone_batch_size(job->batch) > 1;
    job->output.with_id = !senone_batch_is_one_file(job->batch);
    if (!(job->sink = senone_sink_open(&job->output, error)))
        return false;
    if (job->invocation.overwrite)
        senone_sink_allow_overwrite(job->sink);
    const char *const option_paths[] = {senone_model_describe(job->model).path,
                                        job->model_options.dictionary, job->model_options.lm,
                                        job->model_options.text, job->model_options.rescore};
    bool ok = senone_sink_protect_grammar(job->sink, job->model_options.grammar, error);
    for (size_t i = 0; ok && i < sizeof option_paths / sizeof *option_paths; i++)
        ok = senone_sink_protect(job->sink, option_paths[i], error);
    for (size_t i = 0; ok && i < job->invocation.argument_count; i++)
        ok = senone_sink_protect(job->sink, job->invocation.arguments[i], error);
    for (size_t i = 0; ok && senone_batch_file(job->batch, i); i++)
        ok = senone_sink_protect(job->sink, senone_batch_file(job->batch, i), error);
    return ok;
}

static bool transcribe_stream(transcribe_job *job, senone_error *error)
{
    if (job->invocation.argument_count > 1
        || (senone_batch_size(job->batch) > 0 && !senone_batch_is_one_file(job->batch))) {
        *error = (senone_error){SENONE_ERROR_ARGUMENT,
                                "--stream takes one audio file, or - for standard input"};
        return false;
    }
    if (job->communicator.module) {
        *error = (senone_error){SENONE_ERROR_ARGUMENT,
                                "a stream cannot be distributed; run it without mpirun"};
        return false;
    }
    job->options.observer.progress = nullptr; /* partial results replace the progress bar */
    if (strcmp(job->invocation.arguments[0], "-") == 0)
        cli_end_input_on_interrupt();
    return open_sink(job, error)
           && senone_stream_file(job->model, job->invocation.arguments[0], &job->options,
                                 write_stream_result, job, error);
}

static bool transcribe_batch(transcribe_job *job, senone_error *error)
{
    const senone_receiver receiver = {write_transcript, report_failure, job};
    return (job->decoder = senone_decoder_open(job->model, &job->options, error))
           && (job->communicator.group.rank > 0 || open_sink(job, error))
           && senone_transcribe_batch_divided(job->decoder, job->batch, &job->communicator.group,
                                              &receiver, error);
}

static bool transcribe_inputs(transcribe_job *job, senone_error *error)
{
    const cli_invocation *invocation = &job->invocation;
    job->model_options.threads = job->options.threads = invocation->thread_count;
    job->model_options.observer = job->options.observer = invocation->observer;
    if (!(job->model = cli_open_model(job->model_path, job->model_options, error))
        || !(job->batch = senone_batch_open(invocation->arguments, invocation->argument_count,
                                            job->model_options.encoding, error))
        || !(job->stream ? transcribe_stream : transcribe_batch)(job, error)
        || !senone_model_check_file(job->model, error))
        return false;
    senone_sink *sink = job->sink;
    job->sink = nullptr;
    return !sink || senone_sink_commit(sink, error);
}

static int run_transcribe(int argc, char **argv)
{
    transcribe_job job = {.options = senone_transcribe_defaults(),
                          .output = senone_sink_defaults()};
    const char *acoustic_model = nullptr;
    const cli_option options[] = {
        {"model", "MODEL", "use this model (default: the bundled English model)", 'm',
         .text = &job.model_path},
        {"output", "PATH", "write to this file or directory (default: standard output)", 'o',
         .text = &job.output.path},
        {"format", "NAME",
         "write text, trn, ctm, json, srt, vtt or textgrid (default: from -o, else text)",
         .text = &job.format_name},
        {"nbest", "N", "add the N best hypotheses to JSON output, 0 to 1000 (default: 0)",
         .count = &job.options.nbest},
        {"fast", nullptr, "decode in one pass, without speaker adaptation",
         .flag = &job.options.fast},
        {"stream", nullptr, "print partial and final results as the audio arrives",
         .flag = &job.stream},
        {"pause", "SECONDS", "endpoint a stream after this much silence, 0.1 to 10 (default: 0.42)",
         .number = &job.options.pause},
        {"acoustic-model", "KIND",
         "decode with gmm or neural (default: the better one in training)",
         .text = &acoustic_model},
        {"dict", "FILE", "add these words, with or without pronunciations",
         .text = &job.model_options.dictionary},
        {"dict-encoding", "NAME", "read the dictionary in this encoding (default: as --encoding)",
         .text = &job.model_options.dictionary_encoding},
        {"lm", "ARPA", "use this language model (default: the model's)",
         .text = &job.model_options.lm},
        {"text", "FILE", "estimate the language model from this text",
         .text = &job.model_options.text},
        {"grammar", "JSGF", "recognize only the sentences of this grammar",
         .text = &job.model_options.grammar},
        {"rule", "NAME", "start the grammar at this rule (default: all public rules)",
         .text = &job.model_options.rule},
        {"strictness", "X", "raise the grammar's rejection threshold by X nats (default: 0)",
         .number = &job.options.strictness},
        {"rescore", "LM", "rescore lattices with this factored language model",
         .text = &job.model_options.rescore},
        {"raw", "RATE", "read raw 16-bit little-endian mono at RATE Hz, 1000 to 768000",
         .count = &job.options.raw_rate},
        {"channel", "N",
         "use only channel N, from 1 (default: each channel that has its own speech)",
         .count = &job.options.channel},
        {"beam", "X", "set the search beam, 6 to 20 (default: 10.5 to 12.5; 20 for a grammar)",
         .number = &job.options.beam},
        {"lm-weight", "X", "set the language model weight, 5 to 40 (default: the model's)",
         .number = &job.options.lm_weight},
        {"word-penalty", "X", "set the word insertion penalty, -20 to 20 (default: the model's)",
         .number = &job.options.word_penalty},
        {"encoding", "NAME", "read manifests and text files in this encoding (default: UTF-8)",
         .text = &job.model_options.encoding},
        {0}};
    cli_parse_arguments(&job.invocation, &cli_transcribe, options, argc, argv);
    if (acoustic_model && strcmp(acoustic_model, "gmm") == 0)
        job.model_options.acoustic_model = SENONE_ACOUSTIC_GMM;
    else if (acoustic_model && strcmp(acoustic_model, "neural") == 0)
        job.model_options.acoustic_model = SENONE_ACOUSTIC_NEURAL;
    else if (acoustic_model)
        return cli_report_usage_error(
            &job.invocation, "--acoustic-model takes gmm or neural, not \"%s\"", acoustic_model);
    senone_error error;
    if (job.invocation.argument_count == 0)
        return cli_report_usage_error(
            &job.invocation,
            "name an audio file, a directory or a corpus, or - for standard input");
    job.output.format =
        cli_resolve_transcript_format(&job.invocation, job.output.path, job.format_name,
                                      job.options.nbest ? SENONE_FORMAT_JSON : SENONE_FORMAT_TEXT);
    if (job.options.nbest && job.output.format != SENONE_FORMAT_JSON)
        return cli_report_usage_error(&job.invocation,
                                      "--nbest requires JSON output; give --format json");
    if (job.stream && job.output.format == SENONE_FORMAT_TEXTGRID)
        return cli_report_usage_error(&job.invocation,
                                      "a TextGrid cannot be written incrementally; leave out "
                                      "--stream, or choose another format");

    const bool ok = cli_communicator_initialize(&job.communicator, &job.invocation, &error)
                    && transcribe_inputs(&job, &error);
    cli_clear_progress_bar(&job.invocation);
    senone_sink_discard(job.sink);
    senone_batch_close(job.batch);
    senone_decoder_close(job.decoder);
    cli_close_model(job.model);
    const int status =
        ok ? cli_communicator_finalize(&job.communicator, job.any_failed ? CLI_FAILED : CLI_OK)
           : cli_communicator_abort(&job.communicator, &job.invocation, &error);
    cli_reraise_signal();
    return status;
}

const cli_command cli_transcribe = {.name = "transcribe",
                                    .summary = "Transcribe speech to text",
                                    .usage = "INPUT... [OPTIONS]",
                                    .example = "senone transcribe talk.mp3 -o talk.srt",
                                    .run = run_transcribe};
