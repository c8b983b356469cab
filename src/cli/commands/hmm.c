#include "output_path.h"

#include <math.h>
#include <senone/hmm.h>
#include <stdlib.h>
#include <string.h>

extern const cli_command cli_hmm;

static constexpr uint32_t DEFAULT_LENGTH = 100;
static constexpr uint32_t MAX_SELF_TERMINATING_LENGTH = 1000000;
static constexpr uint32_t MAX_LENGTH = 1000000000;

typedef struct {
    cli_invocation invocation;
    senone_hmm_options options;
    bool print_posteriors, print_states;
    uint32_t length, sample_count;

    senone_hmm *hmm;
    senone_hmm_shape shape;
    const senone_hmm_sequence *sequences;
    size_t sequence_count;
    double *scores;
    FILE *stream;
    senone_error error;
} hmm_job;

static void *allocate_array(hmm_job *job, size_t count, size_t size)
{
    void *items = calloc(count ? count : 1, size);
    if (!items)
        job->error = (senone_error){SENONE_ERROR_MEMORY, "out of memory"};
    return items;
}

static void print_id(const hmm_job *job, size_t index)
{
    if (job->sequences[index].name)
        fprintf(job->stream, "%s\t", job->sequences[index].name);
    else
        fprintf(job->stream, "%zu\t", index + 1);
}

static void print_names(const hmm_job *job, const char *(*get_name)(const senone_hmm *, uint32_t),
                        const uint32_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            putc_unlocked(' ', job->stream);
        for (const char *c = get_name(job->hmm, indices[i]); *c; c++)
            putc_unlocked(*c, job->stream);
    }
    fputc('\n', job->stream);
}

static bool run_hmm_likelihood(hmm_job *job)
{
    if (!senone_hmm_likelihood(job->hmm, job->sequences, job->sequence_count, &job->options,
                               job->scores, &job->error))
        return false;
    for (size_t i = 0; i < job->sequence_count; i++) {
        print_id(job, i);
        fprintf(job->stream, "%.6f\n", job->scores[i]);
    }
    return true;
}

static void print_posteriors(void *context, size_t sequence, size_t time_step,
                             const float *posteriors)
{
    const hmm_job *job = context;
    print_id(job, sequence);
    fprintf(job->stream, "%zu", time_step + 1);
    for (uint32_t state = 0; state < job->shape.states; state++) {
        /* Formatted manually, because printf would take ten times as long as the inference. */
        const int millionths = (int)(posteriors[state] * 1e6 + 0.5);
        char text[] = "\t0.000000";
        text[1] = millionths >= 1000000 ? '1' : '0';
        for (int position = 8, remainder = millionths; position > 2 && text[1] == '0';
             position--, remainder /= 10)
            text[position] = (char)('0' + remainder % 10);
        fwrite_unlocked(text, 1, sizeof text - 1, job->stream);
    }
    fputc('\n', job->stream);
}

static bool run_hmm_posteriors(hmm_job *job)
{
    fputs("sequence\tstep", job->stream);
    for (uint32_t state = 0; state < job->shape.states; state++)
        fprintf(job->stream, "\t%s", senone_hmm_state_name(job->hmm, state));
    fputc('\n', job->stream);
    return senone_hmm_posteriors(job->hmm, job->sequences, job->sequence_count, &job->options,
                                 print_posteriors, job, job->scores, &job->error);
}

static bool run_hmm_decode(hmm_job *job)
{
    if (job->print_posteriors)
        return run_hmm_posteriors(job);
    size_t step_count = 0;
    for (size_t i = 0; i < job->sequence_count; i++)
        step_count += job->sequences[i].length;
    uint32_t *paths = allocate_array(job, step_count, sizeof *paths);
    const bool ok = paths
                    && senone_hmm_decode(job->hmm, job->sequences, job->sequence_count,
                                         &job->options, paths, job->scores, &job->error);
    for (size_t i = 0, step = 0; ok && i < job->sequence_count;
         step += job->sequences[i++].length) {
        print_id(job, i);
        fprintf(job->stream, "%.6f\t", job->scores[i]);
        print_names(job, senone_hmm_state_name, paths + step,
                    isfinite(job->scores[i]) ? job->sequences[i].length : 0);
    }
    free(paths);
    return ok;
}

static bool run_hmm_train(hmm_job *job)
{
    senone_hmm_fit fit;
    if (!senone_hmm_train(job->hmm, job->sequences, job->sequence_count, &job->options, &fit,
                          &job->error))
        return false;
    cli_clear_progress_bar(&job->invocation);
    cli_print_info(&job->invocation, "log-likelihood %.6f after %u iteration%s%s",
                   fit.log_likelihood, fit.iterations, fit.iterations == 1 ? "" : "s",
                   fit.converged ? "" : " (not converged; --iterations allows more)");
    return senone_hmm_write(job->hmm, job->stream, &job->error);
}

static void print_sample(const hmm_job *job, const senone_hmm_sample_buffer *sample, bool is_last)
{
    const size_t dimension = job->print_states ? 0 : job->shape.dimension;
    if (job->print_states)
        print_names(job, senone_hmm_state_name, sample->states, sample->length);
    else if (!dimension)
        print_names(job, senone_hmm_symbol_name, sample->symbols, sample->length);
    for (size_t i = 0; i < sample->length * dimension; i++)
        fprintf(job->stream, "%.9g%c", sample->values[i], (i + 1) % dimension ? ' ' : '\n');
    if (!is_last && (dimension || sample->length == 1)) /* these would be read as one sequence */
        fputc('\n', job->stream);
}

static bool run_hmm_sample(hmm_job *job)
{
    const size_t length = job->length       ? job->length
                          : job->shape.ends ? MAX_SELF_TERMINATING_LENGTH
                                            : DEFAULT_LENGTH;
    senone_hmm_sample_buffer buffer = {
        .capacity = length,
        .states = allocate_array(job, length, sizeof(uint32_t)),
        .symbols = allocate_array(job, job->shape.symbols ? length : 0, sizeof(uint32_t)),
        .values = allocate_array(job, length * job->shape.dimension, sizeof(float))};
    bool ok = buffer.states && buffer.symbols && buffer.values;
    for (uint32_t i = 0; ok && i < job->sample_count && !ferror(job->stream); i++)
        if ((ok = senone_hmm_sample(job->hmm, &job->options.seed, &buffer, &job->error)))
            print_sample(job, &buffer, i + 1 == job->sample_count);
    free(buffer.states);
    free(buffer.symbols);
    free(buffer.values);
    return ok;
}

static bool run_hmm_draw(hmm_job *job)
{
    senone_hmm_draw(job->hmm, job->stream);
    return true;
}

typedef struct {
    const char *name;
    bool (*run)(hmm_job *job);
    bool reads_observations;
} hmm_action;

static const hmm_action *find_action(const char *name)
{
    static const hmm_action actions[] = {{"likelihood", run_hmm_likelihood, true},
                                         {"decode", run_hmm_decode, true},
                                         {"train", run_hmm_train, true},
                                         {"sample", run_hmm_sample, false},
                                         {"draw", run_hmm_draw, false}};
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(name, actions[i].name) == 0)
            return &actions[i];
    return nullptr;
}

static bool write_result(hmm_job *job, const hmm_action *action, const char *path)
{
    senone_output *output = senone_output_open(path, &job->error);
    if (!output)
        return false;
    job->stream = senone_output_stream(output);
    if (action->run(job))
        return senone_output_commit(output, &job->error);
    senone_output_discard(output);
    return false;
}

/* Reports each sequence of probability zero, which has a likelihood but no Viterbi path. */
static int report_undecoded(hmm_job *job, const char *input)
{
    int status = CLI_OK;
    for (size_t i = 0; i < job->sequence_count; i++)
        if (job->scores[i] == -INFINITY) {
            snprintf(job->error.message, sizeof job->error.message,
                     "%s: the model cannot produce sequence %zu: %s", input, i + 1,
                     job->sequences[i].length ? "every path meets a probability of zero"
                                              : "it is empty");
            job->error.status = SENONE_ERROR_FORMAT;
            status = cli_report_error(&job->invocation, &job->error);
        }
    return status;
}

static int run_action(hmm_job *job, const hmm_action *action, const char *model, const char *input,
                      const char *output)
{
    senone_hmm_observations *observations = nullptr;
    bool ok =
        senone_output_differs(output, model, &job->error)
        && senone_output_differs(output, input, &job->error)
        && (job->hmm = senone_hmm_load(model, &job->error))
        && (!input || (observations = senone_hmm_observations_read(job->hmm, input, &job->error)));
    if (ok) {
        job->shape = senone_hmm_get_shape(job->hmm);
        if (observations)
            job->sequences = senone_hmm_observations_get(observations, &job->sequence_count);
        ok = (job->scores = allocate_array(job, job->sequence_count, sizeof *job->scores))
             && write_result(job, action, output);
    }
    const int status = !ok ? cli_report_error(&job->invocation, &job->error)
                       : action->run == run_hmm_decode ? report_undecoded(job, input)
                                                       : CLI_OK;
    free(job->scores);
    senone_hmm_observations_free(observations);
    senone_hmm_free(job->hmm);
    return status;
}

static int dispatch_action(hmm_job *job, const char *output)
{
    const cli_invocation *invocation = &job->invocation;
    const hmm_action *action =
        invocation->argument_count ? find_action(invocation->arguments[0]) : nullptr;
    if (!action)
        return cli_report_usage_error(invocation,
                                      "start with likelihood, decode, train, sample or draw");
    if (invocation->argument_count < 2
        || invocation->argument_count > 2u + action->reads_observations)
        return cli_report_usage_error(invocation, "%s takes a model%s", action->name,
                                      action->reads_observations ? " and one file of observations"
                                                                 : " only");
    if (job->print_posteriors && action->run != run_hmm_decode)
        return cli_report_usage_error(invocation, "--posteriors goes with decode");
    if (action->run != run_hmm_sample
        && (job->print_states || job->length || job->sample_count != 1))
        return cli_report_usage_error(invocation, "--length, --count and --states go with sample");
    const senone_hmm_options defaults = senone_hmm_defaults(), *specified = &job->options;
    if (action->run != run_hmm_train
        && (specified->iterations != defaults.iterations
            || specified->tolerance != defaults.tolerance
            || specified->pseudocount != defaults.pseudocount
            || specified->restarts != defaults.restarts))
        return cli_report_usage_error(
            invocation, "--iterations, --tolerance, --pseudocount and --restarts go with train");
    if (job->length > MAX_LENGTH)
        return cli_report_usage_error(invocation, "--length is %u; expected at most %u",
                                      job->length, MAX_LENGTH);
    const char *model = invocation->arguments[1];
    const char *input = invocation->argument_count == 3 ? invocation->arguments[2]
                        : action->reads_observations    ? "-"
                                                        : nullptr;
    if (input && strcmp(model, "-") == 0 && strcmp(input, "-") == 0)
        return cli_report_usage_error(
            invocation, "the model and the observations cannot both be standard input");
    cli_check_output_extension(invocation, output,
                               action->run == run_hmm_train  ? ".json .txt .gz .xz"
                               : action->run == run_hmm_draw ? ".dot .gv .txt .gz .xz"
                                                             : ".txt .text .tsv .gz .xz");
    return run_action(job, action, model, input, output);
}

static int run_hmm(int argc, char **argv)
{
    hmm_job job = {.options = senone_hmm_defaults(), .sample_count = 1};
    const char *output = nullptr;
    uint32_t seed = (uint32_t)job.options.seed,
             megabytes = (uint32_t)(job.options.memory_limit >> 20);
    const cli_option options[] = {
        {"output", "PATH", "write to this file (default: standard output)", 'o', .text = &output},
        {"posteriors", nullptr, "decode: print each state's posterior at each time step",
         .flag = &job.print_posteriors},
        {"iterations", "N", "train: run at most N EM iterations per start (default: 200)",
         .count = &job.options.iterations},
        {"tolerance", "X", "train: stop below this gain per observation (default: 1e-6)",
         .number = &job.options.tolerance},
        {"pseudocount", "X", "train: add X to the count of each allowed event (default: 0)",
         .number = &job.options.pseudocount},
        {"restarts", "N", "train: also try N random starts and keep the best (default: 0)",
         .count = &job.options.restarts},
        {"length", "N", "sample: generate N time steps (default: 100, or until the model ends)",
         .count = &job.length},
        {"count", "N", "sample: generate N sequences (default: 1)", .count = &job.sample_count},
        {"states", nullptr, "sample: print the hidden states instead of the observations",
         .flag = &job.print_states},
        {"seed", "N", "seed the sampling and the random starts with N (default: 1)",
         .count = &seed},
        {"memory", "MB", "limit each thread's trellis to this size (default: 256)",
         .count = &megabytes},
        {0}};
    cli_parse_arguments(&job.invocation, &cli_hmm, options, argc, argv);
    job.options.threads = job.invocation.thread_count;
    job.options.observer = &job.invocation.observer;
    job.options.seed = seed;
    job.options.memory_limit = (size_t)megabytes << 20;
    return dispatch_action(&job, output);
}

const cli_command cli_hmm = {.name = "hmm",
                             .summary =
                                 "Score, decode, train, sample or draw any hidden Markov model",
                             .usage = "likelihood HMM_JSON [OBSERVATIONS]\n"
                                      "decode HMM_JSON [OBSERVATIONS] [--posteriors]\n"
                                      "train HMM_JSON [OBSERVATIONS] [--restarts N] [-o NEW_JSON]\n"
                                      "sample HMM_JSON [--length N] [--count N] [--seed N]\n"
                                      "draw HMM_JSON",
                             .example = "echo dry damp soaked | senone hmm decode weather.json",
                             .run = run_hmm};
