#include "output_path.h"

#include <math.h>
#include <senone/lm.h>
#include <string.h>

extern const cli_command cli_lm;

typedef struct {
    cli_invocation invocation;
    const char *const *paths;
    size_t path_count;
    senone_lm_train_options train_options;
    const char *output, *smoothing, *mix_path;
    bool per_word;
    uint32_t seed, sentence_count;
    senone_lm *lm, *second_lm, *output_lm;
    senone_error error;
} lm_job;

/* Checks that the output is not an input before any work, so that a long job cannot fail on it. */
static bool check_output(lm_job *job)
{
    const char *const option_paths[] = {job->mix_path, job->train_options.vocabulary,
                                        job->train_options.held_out};
    for (size_t i = 0; i < job->path_count + 3; i++)
        if (!senone_output_differs(job->output, i < 3 ? option_paths[i] : job->paths[i - 3],
                                   &job->error))
            return false;
    return true;
}

static bool write_model(lm_job *job)
{
    if (!job->output_lm || !senone_lm_write(job->output_lm, job->output, &job->error))
        return false;
    const senone_lm_info info = senone_lm_describe(job->output_lm);
    if (info.order)
        cli_print_info(&job->invocation, "order %u, %zu words, %zu n-grams", info.order, info.words,
                       info.ngrams);
    else
        cli_print_info(&job->invocation, "factored, %zu words, %zu entries", info.words,
                       info.ngrams);
    if (job->second_lm || !info.order)
        cli_print_info(&job->invocation, "weight %.3f, and %.3f for %s", info.weight,
                       1 - info.weight,
                       job->second_lm ? job->mix_path : "the n-gram that it is used with");
    return true;
}

static bool run_lm_train(lm_job *job)
{
    job->train_options.mix = job->second_lm;
    job->train_options.observer = &job->invocation.observer;
    job->output_lm = senone_lm_train(job->paths, job->path_count, &job->train_options, &job->error);
    return write_model(job);
}

static bool run_lm_mix(lm_job *job)
{
    job->output_lm =
        senone_lm_mix(job->lm, job->second_lm, job->train_options.weight,
                      job->train_options.held_out, &job->train_options.text, &job->error);
    return write_model(job);
}

static void print_word(void *context, const char *word, double log10_probability, bool is_known)
{
    (void)context;
    printf("%s\t%.6f%s\n", word, log10_probability, is_known ? "" : "\tunknown");
}

static bool run_lm_ppl(lm_job *job)
{
    const senone_lm_evaluate_options options = {job->train_options.text, job->second_lm,
                                                job->per_word ? print_word : nullptr, nullptr,
                                                job->invocation.observer};
    senone_lm_result result;
    if (!senone_lm_evaluate(job->lm, job->paths + 1, job->path_count - 1, &options, &result,
                            &job->error))
        return false;
    printf("perplexity %.2f\noov %zu\nwords %zu\nsentences %zu\nlogprob %.4f\n", result.perplexity,
           result.unknown_words, result.words, result.sentences, result.log10_probability);
    return true;
}

static bool run_lm_sample(lm_job *job)
{
    return senone_lm_sample(job->lm, job->seed, job->sentence_count, stdout, &job->error);
}

typedef struct {
    const char *name, *argument_description;
    size_t min_paths, max_paths;
    const char *options; /* names of the accepted options, each delimited by spaces */
    bool (*run)(lm_job *job);
} lm_action;

#define TEXT_OPTIONS " exact lang encoding factors "

static const lm_action actions[] = {
    {"train", "one or more text files", 1, SIZE_MAX,
     TEXT_OPTIONS "output order smoothing prune min-count max-ngrams vocab max-words mix weight "
                  "held-out factored routes classes ",
     run_lm_train},
    {"mix", "two ARPA files", 2, 2, TEXT_OPTIONS "output weight held-out ", run_lm_mix},
    {"ppl", "a model and one or more text files", 2, SIZE_MAX, TEXT_OPTIONS "mix per-word ",
     run_lm_ppl},
    {"sample", "one ARPA file", 1, 1, TEXT_OPTIONS "count seed ", run_lm_sample}};

static bool is_specified(const cli_option *option)
{
    return option->flag    ? *option->flag
           : option->text  ? *option->text != nullptr
           : option->count ? *option->count != UINT32_MAX
                           : !isnan(*option->number);
}

/* Returns the name of a specified option that `action` does not accept, or nullptr. Sets the
 * unspecified counts to 0. */
static const char *resolve_options(const cli_option *options, const lm_action *action)
{
    for (const cli_option *option = options; option->name; option++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", option->name);
        if (is_specified(option) && !strstr(action->options, word))
            return option->name;
        if (option->count && !is_specified(option))
            *option->count = 0;
    }
    return nullptr;
}

static bool parse_smoothing(lm_job *job)
{
    static const char *const names[] = {[SENONE_SMOOTHING_KNESER_NEY] = "kneser-ney",
                                        [SENONE_SMOOTHING_MIXTURE] = "mixture",
                                        [SENONE_SMOOTHING_EXPLICIT] = "explicit"};
    for (senone_smoothing i = 0; job->smoothing && i <= SENONE_SMOOTHING_EXPLICIT; i++) {
        job->train_options.smoothing = i;
        if (strcmp(job->smoothing, names[i]) == 0)
            return true;
    }
    return !job->smoothing;
}

static int run_action(lm_job *job, const lm_action *action)
{
    const senone_lm_text_options *text = &job->train_options.text;
    if (action->run == run_lm_mix)
        job->mix_path = job->paths[1];
    const bool ok =
        check_output(job)
        && (action->run == run_lm_train
            || (job->lm = senone_lm_read(job->paths[0], text, &job->error)))
        && (!job->mix_path || (job->second_lm = senone_lm_read(job->mix_path, text, &job->error)))
        && action->run(job);
    senone_lm_free(job->lm);
    senone_lm_free(job->second_lm);
    senone_lm_free(job->output_lm);
    return ok ? CLI_OK : cli_report_error(&job->invocation, &job->error);
}

static int dispatch_action(lm_job *job, const cli_option *options)
{
    const lm_action *action = nullptr;
    for (size_t i = 0; job->invocation.argument_count && i < sizeof actions / sizeof *actions; i++)
        if (strcmp(job->invocation.arguments[0], actions[i].name) == 0)
            action = &actions[i];
    if (!action)
        return cli_report_usage_error(&job->invocation, "start with train, mix, ppl or sample");
    job->paths = job->invocation.arguments + 1;
    job->path_count = job->invocation.argument_count - 1;
    if (job->path_count < action->min_paths || job->path_count > action->max_paths)
        return cli_report_usage_error(&job->invocation, "%s needs %s", action->name,
                                      action->argument_description);
    if (job->train_options.order == 0)
        return cli_report_usage_error(&job->invocation, "--order is 0; expected at least 1");
    const uint32_t sentence_count = job->sentence_count == UINT32_MAX ? 10 : job->sentence_count;
    const char *invalid_option = resolve_options(options, action);
    if (invalid_option)
        return cli_report_usage_error(&job->invocation, "--%s is not an option of %s",
                                      invalid_option, action->name);
    job->sentence_count = sentence_count;
    job->train_options.prune = isnan(job->train_options.prune) ? 0 : job->train_options.prune;
    if (!job->output && strstr(action->options, " output "))
        return cli_report_usage_error(&job->invocation, "%s needs -o FILE (- for standard output)",
                                      action->name);
    if (!parse_smoothing(job))
        return cli_report_usage_error(
            &job->invocation, "--smoothing is \"%s\"; expected kneser-ney, mixture or explicit",
            job->smoothing);
    cli_check_output_extension(&job->invocation, job->output,
                               job->train_options.factored ? ".flm .factored .lm .senone .bin"
                                                           : ".arpa .lm .txt .gz .xz");
    return run_action(job, action);
}

static int run_lm(int argc, char **argv)
{
    lm_job job = {.train_options = senone_lm_train_defaults()};
    senone_lm_train_options *train_options = &job.train_options;
    const cli_option options[] = {
        {"output", "FILE", "write the model to this file (- for standard output)", 'o',
         .text = &job.output},
        {"order", "N", "set the n-gram order, 1 to 16 (default: 3 for kneser-ney, else 2)",
         .count = &train_options->order},
        {"smoothing", "NAME", "smooth with kneser-ney, mixture or explicit (default: kneser-ney)",
         .text = &job.smoothing},
        {"prune", "X", "prune by entropy at this threshold, such as 1e-7 (default: 0)",
         .number = &train_options->prune},
        {"max-ngrams", "N", "prune by entropy to at most N n-grams (default: no limit)",
         .count = &train_options->max_ngrams},
        {"min-count", "N", "drop bigrams and up seen fewer than N times (default: 1; factored: 2)",
         .count = &train_options->min_count},
        {"vocab", "FILE", "limit the vocabulary to this word list or dictionary",
         .text = &train_options->vocabulary},
        {"max-words", "N", "keep only the N most frequent words (default: no limit)",
         .count = &train_options->max_words},
        {"mix", "ARPA", "interpolate with this model", .text = &job.mix_path},
        {"weight", "X", "weight the new or first model by X, 0 to 1 (default: fitted)",
         .number = &train_options->weight},
        {"held-out", "TEXT", "fit weights on this text (default: part of the training text)",
         .text = &train_options->held_out},
        {"factored", nullptr, "train a factored language model", .flag = &train_options->factored},
        {"routes", "ROUTES", "use these back-off paths, such as \"c: c1 c2 | w1; w: w1\"",
         .text = &train_options->routes},
        {"classes", "N", "use N word classes, at most 4096 (default: from the text's size)",
         .count = &train_options->classes},
        {"factors", "LETTERS", "name the text's explicit factors, such as \"sm\" for word|stem|tag",
         .text = &train_options->text.factors},
        {"exact", nullptr, "split at whitespace, without text normalization",
         .flag = &train_options->text.exact},
        {"lang", "CODE", "normalize numbers and case in this language (default: en)",
         .text = &train_options->text.language},
        {"encoding", "NAME", "read the files in this encoding (default: UTF-8)",
         .text = &train_options->text.encoding},
        {"per-word", nullptr, "ppl: print each word's log10 probability", .flag = &job.per_word},
        {"count", "N", "sample: generate N sentences (default: 10)", 'n',
         .count = &job.sentence_count},
        {"seed", "N", "sample: seed the random number generator with N (default: 0)",
         .count = &job.seed},
        {0}};
    for (const cli_option *option = options; option->name; option++) { /* mark as unspecified */
        if (option->count)
            *option->count = UINT32_MAX;
        if (option->number)
            *option->number = NAN;
    }
    cli_parse_arguments(&job.invocation, &cli_lm, options, argc, argv);
    return dispatch_action(&job, options);
}

const cli_command cli_lm = {
    .name = "lm",
    .summary = "Train, interpolate, evaluate and sample language models",
    .usage = "train TEXT... -o MODEL [OPTIONS]\n"
             "mix ARPA ARPA -o ARPA (--held-out TEXT | --weight X)\n"
             "ppl MODEL TEXT... [--mix ARPA] [--per-word]\n"
             "sample ARPA [-n N] [--seed N]",
    .example = "senone lm train book.txt -o book.arpa && senone lm ppl book.arpa chapter.txt",
    .run = run_lm};
