#include "alignment/alignment_graph.h"

typedef struct {
    sn_alignment_graph *graph;
    const sn_acoustic_model *acoustic;
    const sn_lexicon *lexicon;
    sn_word_transition_costs costs;
    const sn_garbage_costs *garbage_costs; /* nullptr for none */
    uint8_t right_contexts[SN_MAX_PHONES]; /* the phones that may follow the current word */
    uint32_t right_context_count;
    bool failed;
} graph_builder;

static float convert_to_log_prob(int32_t cost)
{
    return (float)-cost / SN_COST_SCALE;
}

static void add_arc(graph_builder *builder, uint32_t source, float log_prob)
{
    builder->failed |=
        !SN_PUSH(builder->graph->source, source) || !SN_PUSH(builder->graph->log_prob, log_prob);
}

/* Adds a state whose incoming arcs are those added since the previous state. */
static void add_state(graph_builder *builder, uint32_t output, float initial, float final)
{
    sn_alignment_graph *graph = builder->graph;
    builder->failed |= !SN_PUSH(graph->first_arc, (uint32_t)graph->source.count)
                       || !SN_PUSH(graph->output, output) || !SN_PUSH(graph->initial, initial)
                       || !SN_PUSH(graph->final, final);
}

/* Adds a phone with arcs from the graph's `predecessors`, and returns its last state. */
static uint32_t add_phone(graph_builder *builder, sn_alignment_phone phone_instance)
{
    sn_alignment_graph *graph = builder->graph;
    const sn_phone_hmm hmm =
        sn_acoustic_model_get_phone_hmm(builder->acoustic, phone_instance.triphone);
    const uint32_t first = (uint32_t)graph->output.count, last = first + SN_HMM_STATES - 1;
    float initial = -INFINITY;
    for (size_t i = 0; i < graph->predecessors.count; i++) {
        const sn_pending_exit predecessor = graph->predecessors.items[i];
        if (predecessor.state == SN_NONE)
            initial = predecessor.log_prob + convert_to_log_prob(hmm.transition_cost);
        else
            add_arc(builder, predecessor.state,
                    predecessor.log_prob + convert_to_log_prob(hmm.transition_cost));
    }
    for (uint32_t state = first; state <= last; state++) {
        if (state > first)
            add_arc(builder, state - 1, 0);
        add_arc(builder, state, 0);
        if (state == first && phone_instance.pronunciation == SN_NONE)
            add_arc(
                builder, last,
                convert_to_log_prob(sn_compute_silence_costs(&builder->costs, nullptr).silence_cost
                                    + hmm.transition_cost));
        add_state(builder, hmm.states[state - first], state == first ? initial : -INFINITY,
                  -INFINITY);
    }
    builder->failed |= !SN_PUSH(graph->phones, phone_instance);
    return last;
}

/* Sets `predecessors` to the pending exits whose right context is `phone` and whose own phone is
 * `left` (-1 matches any), adding `cost` to each. Returns true if there is at least one. */
static bool collect_predecessors(graph_builder *builder, int32_t left, uint8_t phone, int32_t cost)
{
    sn_alignment_graph *graph = builder->graph;
    graph->predecessors.count = 0;
    for (size_t i = 0; i < graph->pending_exits.count; i++) {
        sn_pending_exit pending_exit = graph->pending_exits.items[i];
        pending_exit.log_prob += convert_to_log_prob(cost);
        if (pending_exit.right == phone && (left < 0 || pending_exit.phone == left))
            builder->failed |= !SN_PUSH(graph->predecessors, pending_exit);
    }
    return graph->predecessors.count > 0;
}

static void set_predecessors(graph_builder *builder, uint32_t first_state, uint32_t last_state)
{
    builder->graph->predecessors.count = 0;
    for (uint32_t state = first_state; state <= last_state; state += SN_HMM_STATES)
        builder->failed |=
            !SN_PUSH(builder->graph->predecessors, (sn_pending_exit){.state = state});
}

static void add_last_phones(graph_builder *builder, sn_alignment_phone phone_instance)
{
    const sn_silence_costs silence_costs = sn_compute_silence_costs(
        &builder->costs, &builder->lexicon->pronunciations.items[phone_instance.pronunciation]);
    for (uint32_t i = 0; i < builder->right_context_count; i++) {
        const uint8_t right = phone_instance.triphone.context[SN_QUESTION_RIGHT] =
            builder->right_contexts[i];
        const sn_pending_exit pending_exit = {
            add_phone(builder, phone_instance), phone_instance.triphone.phone, right,
            convert_to_log_prob(right == SN_SILENCE ? silence_costs.silence_cost
                                                    : silence_costs.no_silence_cost)};
        builder->failed |= !SN_PUSH(builder->graph->next_pending_exits, pending_exit);
    }
}

static void add_pronunciation(graph_builder *builder, uint32_t word_index,
                              uint32_t pronunciation_index)
{
    const sn_pronunciation *pronunciation =
        &builder->lexicon->pronunciations.items[pronunciation_index];
    const uint8_t *phones = sn_lexicon_get_phones(builder->lexicon, pronunciation_index);
    uint32_t first_exit = (uint32_t)builder->graph->output.count + SN_HMM_STATES - 1, last_exit = 0;
    sn_phone_set visited_left_contexts = {};
    for (size_t i = 0; i < builder->graph->pending_exits.count; i++) {
        const uint8_t left = builder->graph->pending_exits.items[i].phone;
        if (sn_phone_set_contains(&visited_left_contexts, left)
            || !collect_predecessors(builder, left, phones[0],
                                     sn_compute_word_cost(&builder->costs, pronunciation)))
            continue;
        sn_phone_set_add(&visited_left_contexts, left);
        if (pronunciation->length == 1)
            add_last_phones(builder, (sn_alignment_phone){word_index,
                                                          pronunciation_index,
                                                          {phones[0], {left, 0, SN_WHOLE_WORD}}});
        else
            last_exit = add_phone(
                builder, (sn_alignment_phone){word_index,
                                              pronunciation_index,
                                              {phones[0], {left, phones[1], SN_WORD_START}}});
    }
    for (uint32_t i = 1; i < pronunciation->length; i++) {
        set_predecessors(builder, first_exit, last_exit);
        if (i + 1 == pronunciation->length)
            add_last_phones(builder,
                            (sn_alignment_phone){word_index,
                                                 pronunciation_index,
                                                 {phones[i], {phones[i - 1], 0, SN_WORD_END}}});
        else
            first_exit = last_exit = add_phone(
                builder,
                (sn_alignment_phone){word_index,
                                     pronunciation_index,
                                     {phones[i], {phones[i - 1], phones[i + 1], SN_WORD_INSIDE}}});
    }
}

/* Sets `right_contexts` to silence and, unless `word` is SN_NONE, the first phones of `word`. */
static void list_right_contexts(graph_builder *builder, uint32_t word)
{
    builder->right_contexts[0] = SN_SILENCE;
    builder->right_context_count = 1;
    for (uint32_t p = word == SN_NONE ? SN_NONE : builder->lexicon->first_pronunciation.items[word];
         p != SN_NONE; p = builder->lexicon->pronunciations.items[p].next) {
        const uint8_t phone = sn_lexicon_get_phones(builder->lexicon, p)[0];
        if (!memchr(builder->right_contexts, phone, builder->right_context_count))
            builder->right_contexts[builder->right_context_count++] = phone;
    }
}

/* The recording may start or end in any garbage state. The first of the instance's three states is
 * unreachable padding. */
static void add_garbage_states(graph_builder *builder, sn_alignment_phone phone_instance)
{
    sn_alignment_graph *graph = builder->graph;
    const uint32_t garbage_output = builder->acoustic->tying.state_count;
    const uint32_t long_state = (uint32_t)graph->output.count + 1, state = long_state + 1;
    add_state(builder, garbage_output, -INFINITY, -INFINITY);
    add_arc(builder, long_state, 0);
    add_arc(builder, state, -builder->garbage_costs->long_entry_cost);
    add_state(builder, garbage_output + 1, -INFINITY, -builder->garbage_costs->exit_cost);
    for (uint32_t skip_count = 1u << 30; skip_count > 0 && !builder->failed; skip_count /= 4)
        if (skip_count <= phone_instance.word_index)
            add_arc(builder, graph->garbage_states.items[phone_instance.word_index - skip_count],
                    -builder->garbage_costs->word_skip_cost);
    collect_predecessors(builder, -1, SN_SILENCE, 0);
    for (size_t i = 0; i < graph->predecessors.count; i++) {
        const sn_pending_exit predecessor = graph->predecessors.items[i];
        if (predecessor.state != SN_NONE)
            add_arc(builder, predecessor.state,
                    predecessor.log_prob - builder->garbage_costs->entry_cost);
    }
    add_arc(builder, long_state, 0);
    add_arc(builder, state, 0);
    add_state(builder, garbage_output,
              -builder->garbage_costs->entry_cost
                  - (phone_instance.word_index ? builder->garbage_costs->word_skip_cost : 0),
              -builder->garbage_costs->exit_cost);
    builder->failed |=
        !SN_PUSH(graph->phones, phone_instance) || !SN_PUSH(graph->garbage_states, state);
    for (uint32_t i = 1; i < builder->right_context_count; i++)
        builder->failed |= !SN_PUSH(graph->pending_exits,
                                    (sn_pending_exit){state, SN_SILENCE, builder->right_contexts[i],
                                                      -builder->garbage_costs->exit_cost});
}

static void add_silence(graph_builder *builder, uint32_t word_index)
{
    const sn_alignment_phone phone_instance = {
        word_index, SN_NONE, {SN_SILENCE, {SN_SILENCE, SN_SILENCE, SN_WHOLE_WORD}}};
    collect_predecessors(builder, -1, SN_SILENCE, 0);
    const uint32_t last = add_phone(builder, phone_instance);
    for (uint32_t i = 0; i < builder->right_context_count; i++) {
        const int32_t cost =
            i == 0 ? sn_compute_silence_costs(&builder->costs, nullptr).silence_cost : 0;
        builder->failed |= !SN_PUSH(builder->graph->pending_exits,
                                    (sn_pending_exit){last, SN_SILENCE, builder->right_contexts[i],
                                                      convert_to_log_prob(cost)});
    }
    if (builder->garbage_costs)
        add_garbage_states(builder, phone_instance);
}

bool sn_alignment_graph_build(sn_alignment_graph *graph, const sn_acoustic_model *acoustic,
                              const sn_lexicon *lexicon, sn_lm_weights weights,
                              const uint32_t *words, size_t word_count, senone_error *error)
{
    return sn_alignment_graph_build_with_garbage(graph, acoustic, lexicon, weights, nullptr, words,
                                                 word_count, error);
}

bool sn_alignment_graph_build_with_garbage(sn_alignment_graph *graph,
                                           const sn_acoustic_model *acoustic,
                                           const sn_lexicon *lexicon, sn_lm_weights weights,
                                           const sn_garbage_costs *garbage_costs,
                                           const uint32_t *words, size_t word_count,
                                           senone_error *error)
{
    graph_builder builder = {.graph = graph,
                             .acoustic = acoustic,
                             .lexicon = lexicon,
                             .costs = sn_compute_word_transition_costs(weights),
                             .garbage_costs = garbage_costs};
    graph->garbage_states.count = 0;
    graph->phones.count = graph->first_arc.count = graph->source.count = graph->output.count = 0;
    graph->log_prob.count = graph->initial.count = graph->final.count = graph->pending_exits.count =
        0;
    builder.failed = !SN_PUSH(graph->first_arc, 0);
    list_right_contexts(&builder, word_count ? words[0] : SN_NONE);
    for (uint32_t i = 0; i < builder.right_context_count; i++)
        builder.failed |=
            !SN_PUSH(graph->pending_exits,
                     (sn_pending_exit){SN_NONE, SN_SILENCE, builder.right_contexts[i], 0});
    add_silence(&builder, 0);
    for (uint32_t word_index = 0; word_index < word_count && !builder.failed; word_index++) {
        list_right_contexts(&builder,
                            word_index + 1 < word_count ? words[word_index + 1] : SN_NONE);
        graph->next_pending_exits.count = 0;
        for (uint32_t p = lexicon->first_pronunciation.items[words[word_index]]; p != SN_NONE;
             p = lexicon->pronunciations.items[p].next)
            add_pronunciation(&builder, word_index, p);
        graph->pending_exits.count = 0;
        for (size_t i = 0; i < graph->next_pending_exits.count; i++)
            builder.failed |= !SN_PUSH(graph->pending_exits, graph->next_pending_exits.items[i]);
        add_silence(&builder, word_index + 1);
    }
    if (builder.failed)
        return sn_fail_memory(error);
    for (size_t i = 0; i < graph->pending_exits.count; i++)
        if (graph->pending_exits.items[i].state != SN_NONE)
            graph->final.items[graph->pending_exits.items[i].state] =
                graph->pending_exits.items[i].log_prob;
    graph->hmm = (sn_hmm_graph){.state_count = (uint32_t)graph->output.count,
                                .first_arc = graph->first_arc.items,
                                .source = graph->source.items,
                                .log_prob = graph->log_prob.items,
                                .initial = graph->initial.items,
                                .final = graph->final.items,
                                .output = graph->output.items};
    return true;
}

void sn_alignment_graph_free(sn_alignment_graph *graph)
{
    SN_FREE_ARRAYS(&graph->phones, &graph->first_arc, &graph->source, &graph->output,
                   &graph->log_prob, &graph->initial, &graph->final, &graph->pending_exits,
                   &graph->next_pending_exits, &graph->predecessors, &graph->garbage_states);
    *graph = (sn_alignment_graph){};
}
