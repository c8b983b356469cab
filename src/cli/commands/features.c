#include "output_path.h"

#include <senone/features.h>

#include <string.h>
#include <unistd.h>

extern const cli_command cli_features;

typedef struct {
    cli_invocation invocation;
    senone_features_options options;
    const char *output_path;
    bool binary;
} features_job;

/* Copies `path` to `label` with tabs and line breaks replaced by spaces, and returns `label`. */
static const char *format_label(const char *path, char *label, size_t size)
{
    snprintf(label, size, "%s", path);
    for (char *c = label; (c = strpbrk(c, "\t\r\n")) != nullptr;)
        *c = ' ';
    return label;
}

static bool write_file_features(features_job *job, const char *path, FILE *stream,
                                senone_error *error)
{
    senone_features *features = senone_features_open(path, &job->options, error);
    if (!features)
        return false;
    char label[4096];
    const bool ok = senone_features_write(
        features, job->binary ? SENONE_FEATURES_BINARY : SENONE_FEATURES_TEXT,
        job->invocation.argument_count > 1 ? format_label(path, label, sizeof label) : nullptr,
        stream, error);
    const char *warning = senone_features_warning(features);
    if (ok && warning)
        job->invocation.observer.warning(job->invocation.observer.context, warning);
    senone_features_close(features);
    return ok;
}

static int write_all_features(features_job *job)
{
    cli_invocation *invocation = &job->invocation;
    senone_error error;
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (!senone_output_differs(job->output_path, invocation->arguments[i], &error))
            return cli_report_error(invocation, &error);
    senone_output *output = senone_output_open(job->output_path, &error);
    if (!output)
        return cli_report_error(invocation, &error);

    FILE *stream = senone_output_stream(output);
    int status = CLI_OK;
    size_t written_count = 0;
    for (size_t i = 0;
         i < invocation->argument_count && !ferror(stream) && status != CLI_USAGE_ERROR; i++)
        if (write_file_features(job, invocation->arguments[i], stream, &error))
            written_count++;
        else
            status = cli_report_error(invocation, &error);
    if (written_count == 0 || ferror(stream)) {
        senone_output_discard(output);
        return status;
    }
    return senone_output_commit(output, &error) ? status : cli_report_error(invocation, &error);
}

static int run_features(int argc, char **argv)
{
    features_job job = {.options = senone_features_defaults()};
    const cli_option options[] = {
        {"deltas", nullptr, "append deltas and delta-deltas, for 39 values per frame",
         .flag = &job.options.deltas},
        {"subtract-mean", nullptr, "subtract each file's cepstral mean (CMN)",
         .flag = &job.options.subtract_mean},
        {"binary", nullptr, "write raw 32-bit floats instead of text", .flag = &job.binary},
        {"rate", "HZ", "resample to this rate, a multiple of 100 (default: 16000)",
         .count = &job.options.sample_rate},
        {"raw", "RATE", "read raw 16-bit little-endian mono at RATE Hz, 1000 to 768000",
         .count = &job.options.raw_rate},
        {"channel", "N", "use only channel N, from 1 (default: downmix the channels)",
         .count = &job.options.channel},
        {"output", "PATH", "write to this file (default: standard output)", 'o',
         .text = &job.output_path},
        {0}};
    cli_parse_arguments(&job.invocation, &cli_features, options, argc, argv);
    if (job.invocation.argument_count == 0)
        return cli_report_usage_error(&job.invocation,
                                      "name an audio file, or - for standard input");
    if (job.binary && !job.output_path && isatty(STDOUT_FILENO))
        return cli_report_usage_error(&job.invocation, "--binary needs -o PATH or a pipe");
    cli_check_output_extension(&job.invocation, job.output_path,
                               job.binary ? ".f32 .bin .raw .gz .xz" : ".txt .text .gz .xz");
    return write_all_features(&job);
}

const cli_command cli_features = {
    .name = "features",
    .summary = "Print the MFCC features of audio: 13 values every 10 ms",
    .usage = "AUDIO... [OPTIONS]",
    .example = "senone features talk.wav --deltas --subtract-mean -o talk.txt",
    .run = run_features};
