#include "cli.h"
#include "mapped_model.h"

extern const cli_command cli_info;

static void print_info(const senone_model *model)
{
    const senone_model_info info = senone_model_describe(model);
    printf("file            %s\n", info.path);
    printf("size            %.1f MB, format version %u\n", (double)info.file_size / 1e6,
           info.format_version);
    printf("language        %s\n", info.language ? info.language : "not given");
    printf("sample rate     %u Hz\n", info.sample_rate);
    printf("features        %u\n", info.feature_dim);
    printf("phones          %u:", info.phones);
    for (uint32_t i = 0; i < info.phones; i++)
        printf(" %s", senone_model_phone(model, i));
    printf("\ntied states     %u\n", info.states);
    printf("Gaussians       %u adapted, %u speaker-independent\n", info.adapted_gaussians,
           info.independent_gaussians);
    if (info.network_weights)
        printf("neural network  %u weights, %u tied states, %s\n", info.network_weights,
               info.network_states, info.uses_network ? "the default" : "not the default");
    printf("dictionary      %u words\n", info.dictionary_words);
    printf("language model  order %u, %u words, %u n-grams\n", info.lm_order, info.lm_words,
           info.lm_ngrams);
    if (info.rescoring_routes)
        printf("rescored with   %s\n", info.rescoring_routes);
    printf("LM weight       %.4g\n", info.lm_weight);
    printf("word penalty    %.4g\n", info.word_penalty);
    printf("trained on      %.2f h, %u utterances, %u speakers\n", info.hours, info.utterances,
           info.speakers);
    printf("criterion       %s\n", info.discriminative ? "boosted MMI" : "maximum likelihood");
    if (info.held_out_wer >= 0)
        printf("held-out WER    %.1f%%\n", 100 * info.held_out_wer);
    if (info.network_held_out_wer >= 0)
        printf("  by network    %.1f%%\n", 100 * info.network_held_out_wer);
}

static int run_info(int argc, char **argv)
{
    const char *path = nullptr;
    const cli_option options[] = {{"model", "MODEL",
                                   "describe this model (default: the bundled English model)", 'm',
                                   .text = &path},
                                  {0}};
    cli_invocation invocation;
    cli_parse_arguments(&invocation, &cli_info, options, argc, argv);
    if (invocation.argument_count > (path ? 0 : 1))
        return cli_report_usage_error(&invocation, "name one model, or none for the bundled one");
    senone_error error;
    senone_model *model = cli_open_model(invocation.argument_count ? invocation.arguments[0] : path,
                                         (senone_model_options){}, &error);
    if (!model)
        return cli_report_error(&invocation, &error);
    print_info(model);
    cli_close_model(model);
    return CLI_OK;
}

const cli_command cli_info = {.name = "info",
                              .summary = "Describe a model",
                              .usage = "[MODEL]",
                              .example = "senone info talks.senone",
                              .run = run_info};
