#include "generic_hmm/expectation.h"

#include <string.h>

constexpr size_t BATCH_STEPS = 512; /* time steps summed in single precision between flushes */

/* One thread's statistics for one shard. */
typedef struct {
    const sn_gmm_set *gmm_set;
    const sn_hmm_densities *densities;
    const senone_hmm_sequence *sequence;
    size_t state_count, batched_step_count;
    double log_likelihood;
    double *initial_counts, *final_counts, *arc_counts,
        *symbol_counts; /* contiguous; `symbol_counts` is [symbol][state] */
    size_t value_count;
    float *batch_stats;
    sn_gmm_stats gmm_stats;
} e_step_accumulator;

typedef struct {
    const sn_hmm_workload *workload;
    sn_hmm_network network;
    bool with_counts;
    e_step_accumulator *accumulators, total;
} e_step_context;

static inline void add_posteriors(double *sums, const float *posteriors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += posteriors[i];
}

static inline void accumulate_boundary_counts(e_step_accumulator *accumulator, size_t time_step,
                                              uint32_t first_state, const float *posteriors,
                                              size_t count)
{
    if (time_step == 0)
        add_posteriors(accumulator->initial_counts + first_state, posteriors, count);
    if (time_step + 1 == accumulator->sequence->length)
        add_posteriors(accumulator->final_counts + first_state, posteriors, count);
}

static void accumulate_discrete_step(void *context, size_t time_step, uint32_t first_state,
                                     const float *posteriors, size_t count)
{
    e_step_accumulator *accumulator = context;
    accumulate_boundary_counts(accumulator, time_step, first_state, posteriors, count);
    add_posteriors(accumulator->symbol_counts
                       + accumulator->sequence->symbols[time_step] * accumulator->state_count
                       + first_state,
                   posteriors, count);
}

static void accumulate_gaussian_step(void *context, size_t time_step, uint32_t first_state,
                                     const float *posteriors, size_t count)
{
    e_step_accumulator *accumulator = context;
    accumulate_boundary_counts(accumulator, time_step, first_state, posteriors, count);
    const float *vector = accumulator->sequence->values + time_step * accumulator->gmm_set->dim;
    accumulator->densities->kernels->accumulate_stats(accumulator->densities, vector, first_state,
                                                      count, posteriors, accumulator->batch_stats);
    if (++accumulator->batched_step_count % BATCH_STEPS == 0)
        sn_hmm_densities_flush_stats(accumulator->densities, accumulator->batch_stats,
                                     accumulator->gmm_set, &accumulator->gmm_stats);
}

static bool accumulate_shard(void *context, size_t shard_index, uint32_t worker,
                             senone_error *error)
{
    e_step_context *e_step = context;
    e_step_accumulator *accumulator = &e_step->accumulators[worker];
    const sn_hmm_shard *shard = &e_step->workload->shards.items[shard_index];
    const sn_posterior_sink sink = {.accept_frame = accumulator->gmm_set ? accumulate_gaussian_step
                                                                         : accumulate_discrete_step,
                                    .context = accumulator,
                                    .arc_counts = accumulator->arc_counts};
    accumulator->log_likelihood = 0;
    accumulator->batched_step_count = 0;
    for (size_t i = shard->first_sequence; i < shard[1].first_sequence; i++) {
        accumulator->sequence = &e_step->workload->sequences[i];
        sn_hmm_input input = {.network = &e_step->network, .sequence = accumulator->sequence};
        const sn_emitter emitter = sn_hmm_create_emitter(&input);
        double score = 0;
        if (emitter.frame_count > 0
            && !sn_forward_backward(e_step->workload->trellises[worker], &e_step->network.graph,
                                    &emitter, INFINITY, e_step->with_counts ? &sink : nullptr,
                                    &score, error))
            return false;
        if (score == -INFINITY)
            return sn_fail(error, SENONE_ERROR_FORMAT,
                           "the model cannot produce sequence %zu; remove it, or raise the zero "
                           "probabilities that rule it out",
                           i + 1);
        accumulator->log_likelihood += score;
    }
    if (accumulator->gmm_set)
        sn_hmm_densities_flush_stats(accumulator->densities, accumulator->batch_stats,
                                     accumulator->gmm_set, &accumulator->gmm_stats);
    return true;
}

static void flush_sums(double *total, double *part, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        total[i] += part[i];
        part[i] = 0;
    }
}

static bool merge_shard(void *context, size_t shard_index, uint32_t worker, senone_error *error)
{
    (void)shard_index, (void)error;
    e_step_context *e_step = context;
    e_step_accumulator *accumulator = &e_step->accumulators[worker];
    e_step->total.log_likelihood += accumulator->log_likelihood;
    flush_sums(e_step->total.initial_counts, accumulator->initial_counts, accumulator->value_count);
    flush_sums(e_step->total.gmm_stats.occupancy, accumulator->gmm_stats.occupancy,
               accumulator->gmm_stats.value_count);
    return true;
}

static e_step_accumulator create_accumulator(const senone_hmm *hmm,
                                             const sn_hmm_parameters *parameters,
                                             const sn_hmm_network *network, sn_arena *arena)
{
    const size_t state_count = network->graph.state_count,
                 arc_count = network->graph.first_arc[state_count];
    e_step_accumulator accumulator = {.state_count = state_count,
                                      .value_count =
                                          state_count * (2 + hmm->symbols.count) + arc_count};
    if ((accumulator.initial_counts = SN_NEW(arena, double, accumulator.value_count))) {
        accumulator.final_counts = accumulator.initial_counts + state_count;
        accumulator.arc_counts = accumulator.final_counts + state_count;
        accumulator.symbol_counts = accumulator.arc_counts + arc_count;
    }
    if (hmm->dimension) {
        accumulator.gmm_set = &parameters->gmm_set;
        accumulator.densities = &network->densities;
        accumulator.batch_stats = SN_NEW(
            arena, float,
            (accumulator.densities->component_count * accumulator.densities->component_size));
        accumulator.gmm_stats = sn_gmm_stats_create(accumulator.gmm_set, arena);
    }
    return accumulator;
}

static void write_count_tables(const sn_hmm_tables *counts, const senone_hmm *hmm,
                               const e_step_context *e_step)
{
    const sn_hmm_graph *graph = &e_step->network.graph;
    const size_t state_count = graph->state_count;
    memcpy(counts->initial, e_step->total.initial_counts, state_count * sizeof(double));
    for (size_t state = 0; state < state_count; state++) {
        for (uint32_t arc = graph->first_arc[state]; arc < graph->first_arc[state + 1]; arc++)
            sn_hmm_get_transitions(hmm, counts, graph->source[arc])[state] =
                e_step->total.arc_counts[arc];
        sn_hmm_get_transitions(hmm, counts, state)[state_count] =
            hmm->has_final_probabilities ? e_step->total.final_counts[state] : 0;
        for (size_t symbol = 0; symbol < hmm->symbols.count; symbol++)
            sn_hmm_get_emissions(hmm, counts, state)[symbol] =
                e_step->total.symbol_counts[symbol * state_count + state];
    }
}

static bool accumulate_all_shards(e_step_context *e_step, sn_hmm_expectation *expectation,
                                  const senone_hmm *hmm, const sn_hmm_parameters *parameters,
                                  senone_error *error)
{
    sn_arena *arena = &expectation->arena;
    e_step->total = create_accumulator(hmm, parameters, &e_step->network, arena);
    e_step->accumulators = SN_NEW(arena, e_step_accumulator, e_step->workload->thread_count);
    for (uint32_t i = 0; e_step->accumulators && i < e_step->workload->thread_count; i++)
        e_step->accumulators[i] = create_accumulator(hmm, parameters, &e_step->network, arena);
    if (arena->failed || !e_step->total.initial_counts)
        return sn_fail_memory(error);
    if (!sn_parallel_ordered(e_step->workload->shards.count, e_step->workload->thread_count,
                             accumulate_shard, merge_shard, e_step, error)
        || !sn_hmm_tables_create(&expectation->counts, hmm, error))
        return false;
    write_count_tables(&expectation->counts, hmm, e_step);
    expectation->gmm_stats = e_step->total.gmm_stats;
    expectation->log_likelihood = e_step->total.log_likelihood;
    return true;
}

bool sn_hmm_run_e_step(sn_hmm_expectation *expectation, const senone_hmm *hmm,
                       const sn_hmm_parameters *parameters, const sn_hmm_workload *workload,
                       bool with_counts, senone_error *error)
{
    *expectation = (sn_hmm_expectation){};
    e_step_context e_step = {.workload = workload, .with_counts = with_counts};
    const bool ok = sn_hmm_network_build(&e_step.network, hmm, parameters, false, error)
                    && accumulate_all_shards(&e_step, expectation, hmm, parameters, error);
    sn_arena_free(&e_step.network.arena);
    return ok;
}

void sn_hmm_expectation_free(sn_hmm_expectation *expectation)
{
    free(expectation->counts.initial);
    sn_arena_free(&expectation->arena);
}
