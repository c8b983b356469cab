#include "generic_hmm/network.h"

#include <string.h>

static float compute_log_probability(double probability)
{
    return probability > 0 ? (float)log(probability) : -INFINITY;
}

static bool build_graph(sn_hmm_network *network, const senone_hmm *hmm, const sn_hmm_tables *tables)
{
    const uint32_t state_count = hmm->states.count;
    const bool is_reversed = network->is_reversed;
    size_t max_arc_count = 0;
    for (size_t i = 0; i < (size_t)state_count * (state_count + 1); i++)
        max_arc_count += tables->transitions[i] > 0;
    sn_arena *arena = &network->arena;
    uint32_t *first_arc = SN_NEW(arena, uint32_t, state_count + 1), arc_count = 0;
    uint32_t *source = SN_NEW(arena, uint32_t, max_arc_count),
             *output = SN_NEW(arena, uint32_t, state_count);
    float *log_prob = SN_NEW(arena, float, max_arc_count);
    float *start = SN_NEW(arena, float, state_count), *end = SN_NEW(arena, float, state_count);
    if (arena->failed)
        return false;
    for (uint32_t to = 0; to < state_count; to++) {
        for (uint32_t from = 0; from < state_count; from++) {
            const double probability = is_reversed ? sn_hmm_get_transitions(hmm, tables, to)[from]
                                                   : sn_hmm_get_transitions(hmm, tables, from)[to];
            if (probability > 0) {
                source[arc_count] = from;
                log_prob[arc_count++] = compute_log_probability(probability);
            }
        }
        first_arc[to + 1] = arc_count;
        start[to] = compute_log_probability(tables->initial[to]);
        end[to] =
            hmm->has_final_probabilities
                ? compute_log_probability(sn_hmm_get_transitions(hmm, tables, to)[state_count])
                : 0;
        output[to] = to;
    }
    network->graph = (sn_hmm_graph){.state_count = state_count,
                                    .first_arc = first_arc,
                                    .source = source,
                                    .log_prob = log_prob,
                                    .initial = is_reversed ? end : start,
                                    .final = is_reversed ? start : end,
                                    .output = output};
    return true;
}

static bool build_emissions(sn_hmm_network *network, const senone_hmm *hmm,
                            const sn_hmm_tables *tables)
{
    const size_t state_count = hmm->states.count, symbol_count = hmm->symbols.count;
    float *log_emissions =
        SN_NEW(&network->arena, float, (state_count * symbol_count) + SN_EMITTER_PADDING);
    for (size_t state = 0; log_emissions && state < state_count; state++)
        for (size_t symbol = 0; symbol < symbol_count; symbol++)
            log_emissions[symbol * state_count + state] =
                compute_log_probability(sn_hmm_get_emissions(hmm, tables, state)[symbol]);
    network->log_emissions = log_emissions;
    return log_emissions != nullptr;
}

bool sn_hmm_network_build(sn_hmm_network *network, const senone_hmm *hmm,
                          const sn_hmm_parameters *parameters, bool is_reversed,
                          senone_error *error)
{
    *network = (sn_hmm_network){.is_reversed = is_reversed};
    return (build_graph(network, hmm, &parameters->tables)
            && (hmm->dimension ? sn_hmm_densities_build(&network->densities, &parameters->gmm_set,
                                                        &network->arena)
                               : build_emissions(network, hmm, &parameters->tables)))
           || sn_fail_memory(error);
}

static size_t get_time_step(const sn_hmm_input *input, size_t frame)
{
    return input->network->is_reversed ? input->sequence->length - 1 - frame : frame;
}

static void score_symbol(void *context, size_t frame, const uint32_t *states, size_t count,
                         float *scores)
{
    const sn_hmm_input *input = context;
    const size_t symbol = input->sequence->symbols[get_time_step(input, frame)];
    const float *row =
        input->network->log_emissions + symbol * input->network->graph.state_count + states[0];
    if (count <= SN_EMITTER_PADDING)
        memcpy(scores, row, SN_EMITTER_PADDING * sizeof *scores); /* a constant size is inlined */
    else
        memcpy(scores, row, count * sizeof *scores);
}

static void score_vector(void *context, size_t frame, const uint32_t *states, size_t count,
                         float *scores)
{
    const sn_hmm_input *input = context;
    const sn_hmm_densities *densities = &input->network->densities;
    const float *vector =
        input->sequence->values + get_time_step(input, frame) * densities->dimension;
    densities->kernels->score(densities, vector, states[0], count, scores);
}

sn_emitter sn_hmm_create_emitter(sn_hmm_input *input)
{
    return (sn_emitter){.score = input->network->log_emissions ? score_symbol : score_vector,
                        .context = input,
                        .frame_count = input->sequence->length};
}
