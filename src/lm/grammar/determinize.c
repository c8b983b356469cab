/* Weighted subset construction. A state is a set of NFA states, each with its residual: the cost of
 * its best path minus that of the best path into the set.
 *
 * Two loops that accept the same words at different costs make residuals unbounded, so only a
 * limited number of states, those nearest the start, retain theirs. Discarding residuals can raise
 * a sentence's score, but never changes the accepted language. */
#include "base/heap.h"
#include "lm/grammar/nfa.h"

#include <math.h>

constexpr int MAX_STATES = 1000000;
constexpr int MAX_VISITED_ARCS = 20000000;

typedef struct {
    uint32_t state, residual;
} subset_element;

typedef struct {
    uint32_t word, to;
    uint64_t cost;
} word_transition;

typedef struct {
    uint64_t cost;
    uint32_t state;
} queue_entry;

typedef struct {
    const sn_grammar_nfa *nfa;
    uint32_t exact_state_count; /* later states have zero residuals */
    bool has_discarded_residuals;
    size_t visited_arc_count;
    sn_symbol_table subsets; /* the bytes of each state's subset elements */
    SN_ARRAY(sn_lm_state) states;
    SN_ARRAY(sn_lm_arc) arcs;
    /* Scratch storage for the current state. */
    uint32_t *closure_stamps; /* by NFA state: id of the last subset that reached it, plus one */
    SN_ARRAY(queue_entry) heap;
    SN_ARRAY(word_transition) transitions;
    SN_ARRAY(subset_element) elements;
} subset_builder;

static bool has_lower_cost(const void *first, const void *second)
{
    return ((const queue_entry *)first)->cost < ((const queue_entry *)second)->cost;
}

static bool push_heap(subset_builder *builder, queue_entry entry)
{
    return SN_HEAP_PUSH(builder->heap, &entry, has_lower_cost);
}

static float convert_cost_to_log_prob(uint64_t cost)
{
    return -(float)cost / SN_NFA_COST_SCALE;
}

/* Collects the word transitions from the epsilon closure of `state_id`, by Dijkstra's algorithm. */
static bool collect_transitions(subset_builder *builder, uint32_t state_id, float *final)
{
    const char *bytes = sn_symbol_table_get_name(&builder->subsets, state_id);
    bool ok = true;
    for (size_t position = 0;
         ok && position < sn_symbol_table_get_length(&builder->subsets, state_id);
         position += sizeof(subset_element)) {
        subset_element element;
        memcpy(&element, bytes + position, sizeof element);
        ok = push_heap(builder, (queue_entry){.cost = element.residual, .state = element.state});
    }
    builder->transitions.count = 0;
    while (ok && builder->heap.count > 0) {
        queue_entry current;
        SN_HEAP_POP(builder->heap, &current, has_lower_cost);
        if (builder->closure_stamps[current.state] == state_id + 1)
            continue;
        builder->closure_stamps[current.state] = state_id + 1;
        if (current.state == SN_NFA_FINAL_STATE)
            *final = convert_cost_to_log_prob(current.cost);
        for (uint32_t i = builder->nfa->first_arcs.items[current.state]; ok && i != SN_NONE;
             builder->visited_arc_count++) {
            const sn_grammar_nfa_arc *arc = &builder->nfa->arcs.items[i];
            const uint64_t cost = current.cost + arc->cost;
            ok = arc->word == SN_NONE
                     ? push_heap(builder, (queue_entry){.cost = cost, .state = arc->to})
                     : SN_PUSH(builder->transitions,
                               (word_transition){.word = arc->word, .to = arc->to, .cost = cost});
            i = arc->next;
        }
    }
    return ok;
}

static int compare_transitions(const void *left, const void *right)
{
    const word_transition *first = left, *second = right;
    if (first->word != second->word)
        return first->word < second->word ? -1 : 1;
    if (first->to != second->to)
        return first->to < second->to ? -1 : 1;
    return (first->cost > second->cost) - (first->cost < second->cost);
}

/* Adds one arc for `transitions`, which all have the same word. */
static bool add_arc(subset_builder *builder, const word_transition *transitions,
                    size_t transition_count)
{
    uint64_t min_cost = UINT64_MAX;
    for (size_t i = 0; i < transition_count; i++)
        min_cost = SN_MIN(min_cost, transitions[i].cost);
    builder->elements.count = 0;
    for (size_t i = 0; i < transition_count; i++) {
        if (i > 0 && transitions[i].to == transitions[i - 1].to)
            continue;
        const uint32_t residual = (uint32_t)SN_MIN(transitions[i].cost - min_cost, UINT32_MAX);
        const subset_element element = {
            .state = transitions[i].to,
            .residual = builder->subsets.count < builder->exact_state_count ? residual : 0};
        builder->has_discarded_residuals |= element.residual != residual;
        if (!SN_PUSH(builder->elements, element))
            return false;
    }
    const uint32_t next =
        sn_symbol_table_add(&builder->subsets, (const char *)builder->elements.items,
                            builder->elements.count * sizeof(subset_element));
    return next != SN_NONE
           && SN_PUSH(builder->arcs, (sn_lm_arc){.word = transitions->word,
                                                 .next = next,
                                                 .log_prob = convert_cost_to_log_prob(min_cost)});
}

static sn_lm_state create_state(const subset_builder *builder)
{
    return (sn_lm_state){.first_arc = (uint32_t)builder->arcs.count,
                         .backoff_state = SN_NONE,
                         .backoff = -INFINITY,
                         .final = -INFINITY};
}

static bool add_state(subset_builder *builder, uint32_t state_id)
{
    sn_lm_state state = create_state(builder);
    if (!collect_transitions(builder, state_id, &state.final) || !SN_PUSH(builder->states, state))
        return false;
    word_transition *transitions = builder->transitions.items;
    if (builder->transitions.count > 1)
        qsort(transitions, builder->transitions.count, sizeof *transitions, compare_transitions);
    for (size_t first = 0, end = 0; first < builder->transitions.count; first = end) {
        while (end < builder->transitions.count && transitions[end].word == transitions[first].word)
            end++;
        if (!add_arc(builder, transitions + first, end - first))
            return false;
    }
    return true;
}

static bool copy_to_fsa(const subset_builder *builder, sn_lm_fsa *lm)
{
    sn_arena_free(&lm->arena);
    lm->states =
        sn_arena_copy(&lm->arena, builder->states.items, builder->states.count, sizeof *lm->states);
    lm->arcs =
        sn_arena_copy(&lm->arena, builder->arcs.items, builder->arcs.count, sizeof *lm->arcs);
    lm->state_count = builder->subsets.count;
    return !lm->arena.failed;
}

/* Replaces the states of `lm`, unless the result would exceed MAX_STATES or MAX_VISITED_ARCS. */
static senone_status try_determinize(subset_builder *builder, sn_lm_fsa *lm)
{
    const subset_element start = {.state = builder->nfa->start, .residual = 0};
    builder->closure_stamps =
        calloc(builder->nfa->first_arcs.count, sizeof *builder->closure_stamps);
    bool ok = builder->closure_stamps
              && sn_symbol_table_add(&builder->subsets, (const char *)&start, sizeof start) == 0;
    bool is_within_limits = true;
    for (uint32_t i = 0; ok && is_within_limits && i < builder->subsets.count; i++) {
        ok = add_state(builder, i);
        is_within_limits =
            builder->visited_arc_count <= MAX_VISITED_ARCS && builder->subsets.count <= MAX_STATES;
    }
    ok = ok
         && (!is_within_limits
             || (SN_PUSH(builder->states, create_state(builder)) && copy_to_fsa(builder, lm)));
    sn_symbol_table_free(&builder->subsets);
    free(builder->closure_stamps);
    SN_FREE_ARRAYS(&builder->states, &builder->arcs, &builder->heap, &builder->transitions,
                   &builder->elements);
    return !ok ? SENONE_ERROR_MEMORY : is_within_limits ? SENONE_OK : SENONE_ERROR_LIMIT;
}

bool sn_grammar_nfa_determinize(const sn_grammar_nfa *nfa, sn_lm_fsa *lm, senone_error *error)
{
    subset_builder unweighted = {.nfa = nfa};
    senone_status status = try_determinize(&unweighted, lm);
    if (status == SENONE_ERROR_LIMIT)
        return sn_fail(error, status,
                       "the grammar needs more than %d states or %d steps to compile; simplify its "
                       "optional and repeated parts, or use a language model",
                       MAX_STATES, MAX_VISITED_ARCS);
    /* The FSA is smallest without residuals. Exact scores may make it a few times larger. */
    if (status == SENONE_OK && unweighted.has_discarded_residuals)
        status = try_determinize(
            &(subset_builder){.nfa = nfa, .exact_state_count = 3 * lm->state_count + 2000}, lm);
    return status != SENONE_ERROR_MEMORY || sn_fail_memory(error);
}
