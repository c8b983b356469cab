#include "mapped_model.h"
#include "output_path.h"

#include <senone/align.h>

extern const cli_command cli_align;

typedef struct {
    cli_invocation invocation;
    senone_align_options options;
    const char *model_path, *output;
    senone_model *model;
    senone_format format;
    senone_sink *sink;
    bool any_failed;
} align_job;

static bool write_transcript(void *context, const senone_transcript *transcript,
                             senone_error *error)
{
    align_job *job = context;
    return senone_model_check_file(job->model, error)
           && cli_write_batch_transcript(&job->invocation, job->sink, job->output, transcript,
                                         &job->any_failed, error);
}

static int print_summary(cli_invocation *invocation, const senone_align_summary *summary)
{
    cli_clear_progress_bar(invocation);
    if (summary->unspoken_words)
        cli_print_info(invocation, "Marked as unspoken: %zu of %zu words.", summary->unspoken_words,
                       summary->words);
    if (summary->unwritten_places)
        cli_print_info(invocation, "Marked as unwritten: %.1f s of speech in %zu region%s.",
                       summary->unwritten_seconds, summary->unwritten_places,
                       summary->unwritten_places == 1 ? "" : "s");
    if (summary->spelled_words)
        cli_print_info(invocation,
                       "Pronounced by G2P from their letters: %zu word%s out of vocabulary.",
                       summary->spelled_words, summary->spelled_words == 1 ? "" : "s");
    return summary->failed ? CLI_FAILED : CLI_OK;
}

static int align_into_sink(align_job *job, const senone_aligner *aligner)
{
    senone_error error;
    senone_align_summary summary;
    if (!(job->sink = senone_aligner_open_sink(aligner, job->format, job->output, &error)))
        return cli_report_error(&job->invocation, &error);
    if (job->invocation.overwrite)
        senone_sink_allow_overwrite(job->sink);
    if (!senone_aligner_run(aligner, write_transcript, job, &summary, &error)
        || !senone_model_check_file(job->model, &error)) {
        senone_sink_discard(job->sink);
        return cli_report_error(&job->invocation, &error);
    }
    if (summary.recordings == 0) /* preserve an existing output file */
        senone_sink_discard(job->sink);
    else if (!senone_sink_commit(job->sink, &error))
        return cli_report_error(&job->invocation, &error);
    const int status = print_summary(&job->invocation, &summary);
    return job->any_failed ? CLI_FAILED : status;
}

static int run_align(int argc, char **argv)
{
    align_job job = {.options = senone_align_defaults()};
    senone_align_options *align = &job.options;
    const char *format = nullptr;
    const cli_option options[] = {
        {"model", "MODEL", "use this model (default: the bundled English model)", 'm',
         .text = &job.model_path},
        {"dict", "FILE", "add these pronunciations to the model's lexicon",
         .text = &align->dictionary},
        {"dict-encoding", "NAME", "read the dictionary in this encoding (default: as --encoding)",
         .text = &align->dictionary_encoding},
        {"format", "NAME", "write json, textgrid, ctm, srt or vtt (default: from -o, else json)",
         .text = &format},
        {"output", "PATH", "write to this file or directory (default: standard output)", 'o',
         .text = &job.output},
        {"encoding", "NAME", "read text files in this encoding (default: UTF-8)",
         .text = &align->encoding},
        {"tier", "NAMES", "read these comma-separated TextGrid or ELAN tiers",
         .text = &align->tiers},
        {"channel", "N", "use only channel N, from 1 (default: the channels with speech)",
         .count = &align->channel},
        {0}};
    cli_invocation *invocation = &job.invocation;
    cli_parse_arguments(invocation, &cli_align, options, argc, argv);
    if (invocation->argument_count < 1 || invocation->argument_count > 2)
        return cli_report_usage_error(invocation,
                                      "name one recording and its text file, or one corpus");
    senone_error error;
    job.format = cli_resolve_transcript_format(invocation, job.output, format, SENONE_FORMAT_JSON);
    if (job.format == SENONE_FORMAT_TEXT || job.format == SENONE_FORMAT_TRN)
        return cli_report_usage_error(invocation,
                                      "%s holds no times; choose json, textgrid, ctm, srt or vtt",
                                      format ? format : senone_format_extension(job.format));
    align->text_file = invocation->argument_count == 2 ? invocation->arguments[1] : nullptr;
    align->threads = invocation->thread_count;
    align->observer = invocation->observer;

    job.model = cli_open_model(job.model_path, (senone_model_options){}, &error);
    senone_aligner *aligner =
        job.model ? senone_aligner_open(job.model, invocation->arguments[0], align, &error)
                  : nullptr;
    const int status =
        aligner ? align_into_sink(&job, aligner) : cli_report_error(invocation, &error);
    senone_aligner_close(aligner);
    cli_close_model(job.model);
    return status;
}

const cli_command cli_align = {.name = "align",
                               .summary = "Align a transcript's words and phones with audio",
                               .usage = "AUDIO TEXT_FILE [OPTIONS]\nCORPUS [OPTIONS]",
                               .example = "senone align talk.mp3 talk.txt -o talk.srt",
                               .run = run_align};
