#include "output_path.h"

#include <senone/adapt.h>

#include <string.h>

extern const cli_command cli_adapt;

static int run_adapt(int argc, char **argv)
{
    senone_adapt_options adapt = senone_adapt_defaults();
    const char *output = nullptr;
    const cli_option options[] = {
        {"model", "MODEL", "adapt this model (default: the bundled English model)", 'm',
         .text = &adapt.model},
        {"output", "NEW_MODEL", "write the adapted model to this file (required)", 'o',
         .text = &output},
        {"dict", "FILE", "add these words, with or without pronunciations",
         .text = &adapt.dictionary},
        {"dict-encoding", "NAME", "read the dictionary in this encoding (default: as --encoding)",
         .text = &adapt.dictionary_encoding},
        {"lm", "ARPA", "store this language model (default: the base model's)", .text = &adapt.lm},
        {"text", "FILE", "estimate the stored language model from this text", .text = &adapt.text},
        {"encoding", "NAME", "read text files in this encoding (default: UTF-8)",
         .text = &adapt.encoding},
        {"tier", "NAMES", "read these comma-separated TextGrid or ELAN tiers",
         .text = &adapt.tiers},
        {0}};
    cli_invocation invocation;
    cli_parse_arguments(&invocation, &cli_adapt, options, argc, argv);
    if (invocation.argument_count == 0)
        return cli_report_usage_error(&invocation, "name a corpus to adapt to");
    if (!output || strcmp(output, "-") == 0)
        return cli_report_usage_error(&invocation, "name the new model file with -o NEW_MODEL");
    cli_check_model_extension(&invocation, output);
    adapt.threads = invocation.thread_count;
    adapt.observer = invocation.observer;
    senone_train_summary summary;
    senone_error error;
    if (!senone_adapt(invocation.arguments, invocation.argument_count, output, &adapt, &summary,
                      &error))
        return cli_report_error(&invocation, &error);
    cli_clear_progress_bar(&invocation);
    cli_print_info(&invocation, "Adapted to %zu utterances (%.1f min); %zu dropped.",
                   summary.utterances, 60 * summary.hours, summary.dropped);
    if (summary.spelled_words)
        cli_print_info(&invocation, "G2P pronounced %zu out-of-vocabulary word%s.",
                       summary.spelled_words, summary.spelled_words == 1 ? "" : "s");
    cli_print_info(&invocation, "Wrote %s.", output);
    return summary.missing_corpora ? CLI_FAILED : CLI_OK;
}

const cli_command cli_adapt = {.name = "adapt",
                               .summary = "Adapt a model to a few minutes of transcribed speech",
                               .usage = "CORPUS... [-m MODEL] -o NEW_MODEL [OPTIONS]",
                               .example = "senone adapt my-voice/ -o mine.senone",
                               .run = run_adapt};
