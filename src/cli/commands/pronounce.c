#include "cli.h"
#include "mapped_model.h"

#include <stdlib.h>
#include <string.h>

extern const cli_command cli_pronounce;

typedef struct {
    cli_invocation invocation;
    senone_model *model;
    size_t entry_count;
    int status;
} pronounce_job;

static void report_unpronounceable_word(pronounce_job *job, const char *word, const char *cause)
{
    fprintf(stderr, "senone: cannot pronounce \"%.80s\": %s\n", word, cause);
    job->status = CLI_FAILED;
}

/* The output is in dictionary format, so it can be corrected and passed to --dict. */
static void print_entry(void *context, const senone_pronunciation *entry)
{
    pronounce_job *job = context;
    senone_error error;
    if (!senone_model_check_file(job->model, &error))
        exit(cli_report_error(&job->invocation, &error));
    job->entry_count++;
    if (entry->phones[0])
        printf("%s %s\n", entry->word, entry->phones);
    else
        report_unpronounceable_word(job, entry->word, "the model has none of its graphemes");
}

static void pronounce_text(pronounce_job *job, const char *text)
{
    senone_error error;
    if (!senone_model_pronounce(job->model, text, print_entry, job, &error))
        job->status = cli_report_error(&job->invocation, &error);
}

static void pronounce_argument(pronounce_job *job, const char *argument)
{
    if (strcmp(argument, "-") == 0) {
        char *line = nullptr;
        for (size_t size = 0; getline(&line, &size, stdin) >= 0;)
            pronounce_text(job, line);
        free(line);
        return;
    }
    job->entry_count = 0;
    pronounce_text(job, argument);
    if (job->entry_count == 0)
        report_unpronounceable_word(job, argument, "it contains no word");
}

static int run_pronounce(int argc, char **argv)
{
    const char *path = nullptr;
    senone_model_options model_options = {};
    const cli_option options[] = {
        {"model", "MODEL", "use this model (default: the bundled English model)", 'm',
         .text = &path},
        {"dict", "FILE", "add these pronunciations to the model's lexicon",
         .text = &model_options.dictionary},
        {"dict-encoding", "NAME", "read the dictionary in this encoding (default: as --encoding)",
         .text = &model_options.dictionary_encoding},
        {"encoding", "NAME", "read text files in this encoding (default: UTF-8)",
         .text = &model_options.encoding},
        {0}};
    pronounce_job job = {};
    cli_parse_arguments(&job.invocation, &cli_pronounce, options, argc, argv);
    if (job.invocation.argument_count == 0)
        return cli_report_usage_error(&job.invocation,
                                      "name a word, or - to read words from standard input");
    senone_error error;
    model_options.threads = job.invocation.thread_count;
    if (!(job.model = cli_open_model(path, model_options, &error)))
        return cli_report_error(&job.invocation, &error);
    for (size_t i = 0; i < job.invocation.argument_count; i++)
        pronounce_argument(&job, job.invocation.arguments[i]);
    cli_close_model(job.model);
    return job.status;
}

const cli_command cli_pronounce = {.name = "pronounce",
                                   .summary = "Print pronunciations from the lexicon or from G2P",
                                   .usage = "WORD... [OPTIONS]",
                                   .example = "senone pronounce tomato kubernetes",
                                   .run = run_pronounce};
