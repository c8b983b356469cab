/* Baum-Welch training with random restarts. */
#include "generic_hmm/inference.h"

#include "generic_hmm/expectation.h"
#include "generic_hmm/initialization.h"
#include "text/text.h"

#include <string.h>

/* A fraction of the global variance. Without a floor, a Gaussian on one repeated value has infinite
 * likelihood. */
constexpr double RELATIVE_VARIANCE_FLOOR = 1e-8;

typedef struct {
    const senone_hmm *hmm;
    const senone_hmm_options *options;
    sn_hmm_workload workload;
    sn_random random;
    float variance[SN_MAX_MIXTURE_DIM], variance_floor[SN_MAX_MIXTURE_DIM];
} training_context;

/* Re-estimates `row` from `counts`. A row with no counts keeps its probabilities. */
static void estimate_row(double *row, double *counts, size_t size, double pseudocount)
{
    for (size_t i = 0; i < size; i++)
        counts[i] += row[i] > 0 ? pseudocount : 0;
    if (sn_hmm_normalize_row(counts, size) > 0)
        memcpy(row, counts, size * sizeof *row);
}

static bool has_finite_parameters(const sn_gmm_set *gmm_set)
{
    bool finite = true;
    for (size_t i = 0; i < (size_t)sn_gmm_set_get_component_count(gmm_set) * gmm_set->dim; i++)
        finite &=
            isfinite(gmm_set->weights[i / gmm_set->dim] + gmm_set->means[i] + gmm_set->variances[i])
            != 0;
    return finite;
}

static bool run_m_step(const training_context *context, sn_hmm_parameters *parameters,
                       const sn_hmm_expectation *expectation, senone_error *error)
{
    const senone_hmm *hmm = context->hmm;
    const sn_hmm_tables *tables = &parameters->tables, *counts = &expectation->counts;
    const double pseudocount = context->options->pseudocount;
    const size_t state_count = hmm->states.count;
    estimate_row(tables->initial, counts->initial, state_count, pseudocount);
    for (size_t state = 0; state < state_count; state++) {
        estimate_row(sn_hmm_get_transitions(hmm, tables, state),
                     sn_hmm_get_transitions(hmm, counts, state), state_count + 1, pseudocount);
        estimate_row(sn_hmm_get_emissions(hmm, tables, state),
                     sn_hmm_get_emissions(hmm, counts, state), hmm->symbols.count, pseudocount);
    }
    if (!hmm->dimension)
        return true;
    const sn_gmm_update_options update_options = {.variance_floor = context->variance_floor};
    sn_gmm_set_update(&parameters->gmm_set, &expectation->gmm_stats, &update_options);
    return has_finite_parameters(&parameters->gmm_set)
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "the observations are too far from the model's means for its variances; "
                      "increase the variances, or omit \"mixtures\"");
}

/* Returns the log prior that `pseudocount` implies. With it, EM never decreases the objective. */
static double compute_log_prior(const sn_hmm_tables *tables, double pseudocount)
{
    double sum = 0;
    for (size_t i = 0; pseudocount > 0 && i < tables->value_count; i++)
        sum += tables->initial[i] > 0 ? log(tables->initial[i]) : 0;
    return pseudocount * sum;
}

static bool run_em_iterations(const training_context *context, uint64_t restart_index,
                              sn_hmm_parameters *parameters, senone_hmm_fit *fit,
                              senone_error *error)
{
    const senone_hmm_options *options = context->options;
    double previous_objective = -INFINITY;
    for (uint32_t iteration = 0;; iteration++) {
        const double progress = ((double)restart_index + iteration / (options->iterations + 1.0))
                                / (options->restarts + 1.0);
        if (!sn_report_progress(options->observer, "training", progress, error))
            return false;
        const bool is_last_iteration = iteration == options->iterations;
        sn_hmm_expectation expectation;
        bool ok = sn_hmm_run_e_step(&expectation, context->hmm, parameters, &context->workload,
                                    !is_last_iteration, error);
        const double objective = expectation.log_likelihood
                                 + compute_log_prior(&parameters->tables, options->pseudocount);
        const bool converged = options->tolerance > 0
                               && objective - previous_objective
                                      < options->tolerance * (double)context->workload.step_count;
        *fit = (senone_hmm_fit){.log_likelihood = expectation.log_likelihood,
                                .iterations = iteration,
                                .converged = converged};
        ok = ok
             && (is_last_iteration || converged
                 || run_m_step(context, parameters, &expectation, error));
        sn_hmm_expectation_free(&expectation);
        if (!ok || is_last_iteration || converged)
            return ok;
        previous_objective = objective;
    }
}

/* The floor never exceeds an initial variance, or applying it could decrease the likelihood. */
static void set_variance_floor(training_context *context)
{
    const sn_gmm_set *gmm_set = &context->hmm->parameters.gmm_set;
    for (size_t d = 0; d < context->hmm->dimension; d++) {
        float min_variance =
            (float)fmax(context->variance[d] * RELATIVE_VARIANCE_FLOOR, SN_HMM_MIN_VARIANCE);
        for (size_t k = 0;
             !context->hmm->is_untrained && k < sn_gmm_set_get_component_count(gmm_set); k++)
            min_variance = SN_MIN(min_variance, gmm_set->variances[k * gmm_set->dim + d]);
        context->variance_floor[d] = min_variance;
    }
}

static bool run_restart(training_context *context, uint64_t restart_index,
                        sn_hmm_parameters *parameters, senone_hmm_fit *fit, senone_error *error)
{
    if (!sn_hmm_parameters_copy(parameters, context->hmm, error))
        return false;
    if (restart_index > 0)
        sn_hmm_randomize_transitions(context->hmm, &parameters->tables, &context->random);
    if ((restart_index > 0 || context->hmm->is_untrained)
        && !sn_hmm_randomize_output(context->hmm, &context->workload, context->variance, parameters,
                                    &context->random, error))
        return false;
    return run_em_iterations(context, restart_index, parameters, fit, error);
}

static bool run_all_restarts(training_context *context, sn_hmm_parameters *best,
                             senone_hmm_fit *best_fit, senone_error *error)
{
    if (context->workload.step_count == 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "there are no observations to train on");
    sn_hmm_compute_global_variance(context->hmm, &context->workload, context->variance);
    set_variance_floor(context);
    bool ok = run_restart(context, 0, best, best_fit, error);
    for (uint64_t restart_index = 1; ok && restart_index <= context->options->restarts;
         restart_index++) {
        sn_hmm_parameters candidate;
        senone_hmm_fit fit;
        ok = run_restart(context, restart_index, &candidate, &fit, error);
        if (ok && fit.log_likelihood > best_fit->log_likelihood) {
            sn_hmm_parameters_free(best);
            *best = candidate;
            *best_fit = fit;
        } else {
            sn_hmm_parameters_free(&candidate);
        }
    }
    return ok;
}

bool sn_hmm_train(senone_hmm *hmm, const senone_hmm_sequence *sequences, size_t sequence_count,
                  const senone_hmm_options *options, senone_hmm_fit *fit, senone_error *error)
{
    char value_text[SN_NUMBER_SIZE];
    if (!(options->tolerance >= 0))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "tolerance is %s; expected at least 0",
                       sn_format_number(value_text, options->tolerance, 6));
    if (!(options->pseudocount >= 0 && options->pseudocount <= 1e12))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "pseudocount is %s; expected 0 to 1e12",
                       sn_format_number(value_text, options->pseudocount, 6));
    training_context context = {.hmm = hmm, .options = options, .random = {.state = options->seed}};
    sn_hmm_parameters best = {};
    const bool ok =
        sn_hmm_workload_open(&context.workload, hmm, sequences, sequence_count, options, error)
        && run_all_restarts(&context, &best, fit, error);
    sn_hmm_workload_close(&context.workload);
    sn_hmm_parameters_free(ok ? &hmm->parameters : &best);
    if (ok) {
        hmm->parameters = best;
        hmm->is_untrained = false;
    }
    return ok;
}
