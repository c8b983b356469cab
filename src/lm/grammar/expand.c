/* Each subtree is built backward from the state that follows it. A rule referenced again with the
 * same next state reuses its NFA fragment, which shares sentence suffixes and turns right recursion
 * into a loop. */
#include "lm/grammar/nfa.h"

#include <math.h>

typedef struct {
    sn_grammar_nfa *nfa;
    const sn_grammar *grammar;
    sn_index_map entry_states; /* by rule and next state */
    bool *is_expanding;        /* by rule */
    uint32_t file, depth, expanded_node_count;
    senone_error *error;
} rule_expander;

static bool add_state(rule_expander *expander, uint32_t *state)
{
    *state = (uint32_t)expander->nfa->first_arcs.count;
    return SN_PUSH(expander->nfa->first_arcs, SN_NONE) || sn_fail_memory(expander->error);
}

static bool add_arc(rule_expander *expander, uint32_t from, uint32_t to, uint32_t word,
                    double probability)
{
    sn_grammar_nfa *nfa = expander->nfa;
    const uint32_t cost = (uint32_t)lrint(-log(fmax(probability, 1e-30)) * SN_NFA_COST_SCALE);
    if (!SN_PUSH(nfa->arcs, (sn_grammar_nfa_arc){.word = word,
                                                 .from = from,
                                                 .to = to,
                                                 .cost = cost,
                                                 .next = nfa->first_arcs.items[from]}))
        return sn_fail_memory(expander->error);
    nfa->first_arcs.items[from] = (uint32_t)nfa->arcs.count - 1;
    return true;
}

static bool expand_subtree(rule_expander *expander, uint32_t node, uint32_t next_state,
                           uint32_t *entry_state);

static bool fail_in_file(const rule_expander *expander, uint32_t line)
{
    return sn_fail_with_location(
        expander->error, "%s:%u: ", expander->grammar->files.items[expander->file].path, line);
}

static bool expand_rule(rule_expander *expander, uint32_t rule_index, uint32_t line,
                        uint32_t next_state, uint32_t *entry_state)
{
    const sn_grammar_rule *rule = &expander->grammar->rules.items[rule_index];
    uint32_t *cached_entry = sn_index_map_find_or_insert(
        &expander->entry_states, sn_grammar_make_key(rule_index, next_state));
    if (!cached_entry)
        return sn_fail_memory(expander->error);
    if ((*entry_state = *cached_entry) != SN_NONE)
        return true;
    if (expander->is_expanding[rule_index]) {
        sn_fail(expander->error, SENONE_ERROR_FORMAT,
                "<%.80s> is left-recursive or self-embedding; "
                "only right recursion is supported: put the reference last, or repeat with * or +",
                sn_symbol_table_get_name(&expander->grammar->names, rule->name));
        return fail_in_file(expander, line);
    }
    if (!add_state(expander, entry_state))
        return false;
    *cached_entry = *entry_state;
    const uint32_t outer_file = expander->file;
    uint32_t body;
    expander->file = rule->file;
    expander->is_expanding[rule_index] = true;
    const bool ok = expand_subtree(expander, rule->body, next_state, &body)
                    && add_arc(expander, *entry_state, body, SN_NONE, 1);
    expander->is_expanding[rule_index] = false;
    expander->file = outer_file;
    return ok;
}

static bool expand_alternation(rule_expander *expander, uint32_t last_child, uint32_t next_state,
                               uint32_t *entry_state)
{
    const sn_grammar_node *nodes = expander->grammar->nodes.items;
    double weight_sum = 0;
    for (uint32_t child = last_child; child != SN_NONE; child = nodes[child].previous)
        weight_sum += nodes[child].weight;
    bool ok = add_state(expander, entry_state);
    for (uint32_t child = last_child, child_entry; ok && child != SN_NONE;
         child = nodes[child].previous)
        ok = expand_subtree(expander, child, next_state, &child_entry)
             && (nodes[child].weight == 0
                 || add_arc(expander, *entry_state, child_entry, SN_NONE,
                            nodes[child].weight / weight_sum));
    return ok;
}

static bool add_branch(rule_expander *expander, uint32_t from, uint32_t first_target,
                       uint32_t second_target)
{
    return add_arc(expander, from, first_target, SN_NONE, 0.5)
           && add_arc(expander, from, second_target, SN_NONE, 0.5);
}

static bool expand_node(rule_expander *expander, const sn_grammar_node *node, uint32_t next_state,
                        uint32_t *entry_state)
{
    uint32_t inner;
    switch (node->kind) {
    case SN_GRAMMAR_NODE_WORD:
        return add_state(expander, entry_state)
               && add_arc(expander, *entry_state, next_state, node->value, 1);
    case SN_GRAMMAR_NODE_REFERENCE:
        return expand_rule(expander, node->value, node->line, next_state, entry_state);
    case SN_GRAMMAR_NODE_ALTERNATION:
        return expand_alternation(expander, node->value, next_state, entry_state);
    case SN_GRAMMAR_NODE_OPTIONAL:
        return expand_subtree(expander, node->value, next_state, &inner)
               && add_state(expander, entry_state)
               && add_branch(expander, *entry_state, inner, next_state);
    case SN_GRAMMAR_NODE_REPEAT:
        return add_state(expander, &inner)
               && expand_subtree(expander, node->value, inner, entry_state)
               && add_branch(expander, inner, *entry_state, next_state);
    default:
        *entry_state = next_state;
        for (inner = node->value; inner != SN_NONE;
             inner = expander->grammar->nodes.items[inner].previous)
            if (!expand_subtree(expander, inner, *entry_state, entry_state))
                return false;
        return true;
    }
}

static bool expand_subtree(rule_expander *expander, uint32_t node, uint32_t next_state,
                           uint32_t *entry_state)
{
    const sn_grammar_node *item = &expander->grammar->nodes.items[node];
    if (++expander->expanded_node_count > SN_GRAMMAR_MAX_SIZE) {
        sn_fail_grammar_size(expander->error);
        return fail_in_file(expander, item->line);
    }
    if (++expander->depth > SN_GRAMMAR_MAX_DEPTH) {
        sn_fail(expander->error, SENONE_ERROR_LIMIT,
                "rules and groups are nested more than %d deep", SN_GRAMMAR_MAX_DEPTH);
        return fail_in_file(expander, item->line);
    }
    const bool ok = expand_node(expander, item, next_state, entry_state);
    expander->depth--;
    return ok;
}

bool sn_grammar_nfa_expand(sn_grammar_nfa *nfa, const sn_grammar *grammar, const uint32_t *rules,
                           size_t rule_count, senone_error *error)
{
    rule_expander expander = {.nfa = nfa,
                              .grammar = grammar,
                              .is_expanding = calloc(grammar->rules.count, sizeof(bool)),
                              .error = error};
    uint32_t final, entry_state;
    bool ok = (expander.is_expanding || sn_fail_memory(error)) && add_state(&expander, &final)
              && add_state(&expander, &nfa->start);
    for (size_t i = 0; ok && i < rule_count; i++)
        ok = expand_rule(&expander, rules[i], 0, final, &entry_state)
             && add_arc(&expander, nfa->start, entry_state, SN_NONE, 1.0 / (double)rule_count);
    sn_index_map_free(&expander.entry_states);
    free(expander.is_expanding);
    return ok;
}
