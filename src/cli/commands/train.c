#include "communicator.h"
#include "output_path.h"

#include <senone/model.h>
#include <senone/train.h>

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

extern const cli_command cli_train;

static constexpr int MIN_MEMORY_MEGABYTES = 100;

static int print_summary(cli_invocation *invocation, const char *path,
                         const senone_train_summary *summary)
{
    senone_error error;
    senone_model *model = senone_model_open(path, nullptr, &error);
    if (!model)
        return cli_report_error(invocation, &error);
    const senone_model_info info = senone_model_describe(model);
    if (summary->stages_resumed)
        cli_print_info(invocation, "Resumed from a checkpoint, after stage %u.",
                       summary->stages_resumed);
    cli_print_info(invocation, "Trained on %zu utterances (%.2f h); %zu dropped.",
                   summary->utterances, info.hours, summary->dropped);
    if (summary->spelled_words)
        cli_print_info(invocation, "G2P pronounced %zu out-of-vocabulary word%s.",
                       summary->spelled_words, summary->spelled_words == 1 ? "" : "s");
    if (info.held_out_wer >= 0)
        cli_print_info(
            invocation,
            "Held-out WER %.1f%%, before the last stages and with an LM of the other transcripts.",
            100 * info.held_out_wer);
    if (info.network_held_out_wer >= 0)
        cli_print_info(invocation, "The network's was %.1f%%, halfway through its training.",
                       100 * info.network_held_out_wer);
    if (info.network_weights)
        cli_print_info(
            invocation,
            "The default acoustic model is the %s; --acoustic-model %s selects the other.",
            info.uses_network ? "network" : "GMM", info.uses_network ? "gmm" : "neural");
    cli_print_info(
        invocation,
        "Wrote %s: %u tied states, %u Gaussians, %u words, LM weight %.1f, word penalty %.1f.",
        path, info.states, info.adapted_gaussians, info.lm_words, info.lm_weight,
        info.word_penalty);
    senone_model_close(model);
    return summary->missing_corpora ? CLI_FAILED : CLI_OK;
}

/* Parses a size such as "800", "800M", "1.5G" or "2 GiB". Returns 0 if invalid or out of range. */
static uint32_t parse_megabytes(const char *text)
{
    static const char units[] = "MGT";
    char *suffix;
    double size = strtod(text, &suffix);
    suffix += strspn(suffix, " ");
    const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : nullptr;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units));
        suffix += strcasecmp(suffix + 1, "B") == 0 || strcasecmp(suffix + 1, "iB") == 0
                      ? strlen(suffix)
                      : 1;
    }
    return !*suffix && size >= MIN_MEMORY_MEGABYTES && size <= UINT32_MAX ? (uint32_t)size : 0;
}

static bool parse_link_choice(const char *name, senone_link_choice *choice)
{
    static const char *const names[] = {"none", "full", "random", "likelihood", "discriminative"};
    for (*choice = SENONE_LINKS_NONE; *choice <= SENONE_LINKS_DISCRIMINATIVE; ++*choice)
        if (strcmp(name, names[*choice]) == 0)
            return true;
    return false;
}

static int run_train(int argc, char **argv)
{
    senone_train_options train = senone_train_defaults();
    const char *output = nullptr, *memory = nullptr, *links = nullptr;
    const cli_option options[] = {
        {"output", "MODEL", "write the model to this file (required)", 'o', .text = &output},
        {"dict", "FILE", "use this pronunciation dictionary (default: a graphemic lexicon)",
         .text = &train.dictionary},
        {"dict-encoding", "NAME", "read the dictionary in this encoding (default: as --encoding)",
         .text = &train.dictionary_encoding},
        {"trim-dict", nullptr, "omit unused words whose pronunciations G2P predicts correctly",
         .flag = &train.trim_dictionary},
        {"lm", "ARPA", "use this language model (default: estimated from the transcripts)",
         .text = &train.lm},
        {"text", "FILE", "estimate the language model from this text", .text = &train.text},
        {"rescore", "LM", "store this factored LM (default: trained if the text is large)",
         .text = &train.rescore},
        {"order", "N", "set the order of an estimated LM, 1 to 16 (default: 3)",
         .count = &train.order},
        {"lm-weight", "X", "store this LM weight, 5 to 40 (default: tuned on held-out speech)",
         .number = &train.lm_weight},
        {"word-penalty", "X", "store this word insertion penalty, -20 to 20 (default: tuned)",
         .number = &train.word_penalty},
        {"lang", "CODE", "normalize numbers and case in this language (default: en)",
         .text = &train.language},
        {"encoding", "NAME", "read text files in this encoding (default: UTF-8)",
         .text = &train.encoding},
        {"tier", "NAMES", "read these comma-separated TextGrid or ELAN tiers",
         .text = &train.tiers},
        {"fast", nullptr, "skip discriminative (MMI) training", .flag = &train.fast},
        {"neural", nullptr, "also train a neural network, which is slow but makes fewer errors",
         .flag = &train.neural},
        {"time-limit", "MINUTES",
         "fit --neural in this time on two cores (default: by the hours of speech)",
         .number = &train.time_limit},
        {"robust", nullptr, "augment the data with noise, reverberation and band limiting",
         .flag = &train.robust},
        {"report", "FILE", "write an HTML training report to this file", .text = &train.report},
        {"memory", "SIZE",
         "limit memory to SIZE, 100M or more (default: half of RAM or cgroup limit)",
         .text = &memory},
        {"links", "KIND",
         "link features: none (default), full, random, likelihood or discriminative",
         .text = &links},
        {"link-count", "N", "select N links per feature, unless --links is full (default: 4)",
         .count = &train.links.count},
        {"link-frames", "N", "let links span N frames, 1 to 3 (default: 3)",
         .count = &train.links.frames},
        {"deltas", nullptr, "use cepstra with deltas instead of LDA and MLLT",
         .flag = &train.deltas},
        {0}};
    cli_invocation invocation;
    cli_parse_arguments(&invocation, &cli_train, options, argc, argv);
    if (invocation.argument_count == 0)
        return cli_report_usage_error(&invocation, "name a corpus to train on");
    if (!output || (output[0] == '-' && !output[1]))
        return cli_report_usage_error(&invocation, "name the model file with -o MODEL");
    cli_check_model_extension(&invocation, output);
    cli_check_output_extension(&invocation, train.report, ".html .htm .gz .xz");
    if (links && !parse_link_choice(links, &train.links.choice))
        return cli_report_usage_error(
            &invocation,
            "--links takes none, full, random, likelihood or discriminative, not \"%s\"", links);
    if (memory && !(train.memory = parse_megabytes(memory)))
        return cli_report_usage_error(
            &invocation, "--memory takes a size from %dM up, such as 800M or 2G, not \"%s\"",
            MIN_MEMORY_MEGABYTES, memory);
    cli_communicator communicator;
    senone_error error;
    if (!cli_communicator_initialize(&communicator, &invocation, &error))
        return cli_report_error(&invocation, &error);
    train.team = communicator.group;
    train.threads = invocation.thread_count;
    train.observer = invocation.observer;
    senone_train_summary summary;
    if (!senone_train(invocation.arguments, invocation.argument_count, output, &train, &summary,
                      &error))
        return cli_communicator_abort(&communicator, &invocation, &error);
    cli_clear_progress_bar(&invocation);
    return cli_communicator_finalize(
        &communicator,
        train.team.rank == 0 ? print_summary(&invocation, output, &summary) : CLI_OK);
}

const cli_command cli_train = {.name = "train",
                               .summary = "Train a model on recordings and their transcripts",
                               .usage = "CORPUS... -o MODEL [OPTIONS]",
                               .example =
                                   "senone train talks.tsv --dict words.dict -o talks.senone",
                               .run = run_train};
