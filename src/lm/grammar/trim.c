/* Removes the dead-end paths that <VOID>, zero weights and non-terminating recursion create. */
#include "lm/grammar/nfa.h"

enum { UNVISITED, COACCESSIBLE, CONNECTED };

static bool mark_coaccessible_states(const sn_grammar_nfa *nfa, uint8_t *marks, uint32_t *stack,
                                     sn_arena *arena)
{
    /* Linked lists of each state's incoming arcs, as arc index plus one. */
    uint32_t *first_incoming = SN_NEW(arena, uint32_t, nfa->first_arcs.count);
    uint32_t *next_incoming = SN_NEW(arena, uint32_t, nfa->arcs.count);
    if (arena->failed)
        return false;
    const sn_grammar_nfa_arc *arcs = nfa->arcs.items;
    for (uint32_t i = 0; i < nfa->arcs.count; i++) {
        next_incoming[i] = first_incoming[arcs[i].to];
        first_incoming[arcs[i].to] = i + 1;
    }
    size_t stack_size = 0;
    marks[stack[stack_size++] = SN_NFA_FINAL_STATE] = COACCESSIBLE;
    while (stack_size > 0)
        for (uint32_t link = first_incoming[stack[--stack_size]]; link;
             link = next_incoming[link - 1])
            if (marks[arcs[link - 1].from] == UNVISITED)
                marks[stack[stack_size++] = arcs[link - 1].from] = COACCESSIBLE;
    return true;
}

bool sn_grammar_nfa_trim(sn_grammar_nfa *nfa, const sn_symbol_table *words,
                         sn_symbol_table *used_words)
{
    SN_AUTO_ARENA sn_arena arena = {};
    uint8_t *marks = SN_NEW(&arena, uint8_t, nfa->first_arcs.count);
    uint32_t *stack = SN_NEW(&arena, uint32_t, nfa->first_arcs.count);
    bool ok = !arena.failed && mark_coaccessible_states(nfa, marks, stack, &arena);
    size_t stack_size = 0;
    if (ok)
        marks[stack[stack_size++] = nfa->start] = CONNECTED;
    while (ok && stack_size > 0)
        for (uint32_t *link = &nfa->first_arcs.items[stack[--stack_size]];
             ok && *link != SN_NONE;) {
            sn_grammar_nfa_arc *arc = &nfa->arcs.items[*link];
            if (marks[arc->to] == UNVISITED) {
                *link = arc->next;
                continue;
            }
            if (marks[arc->to] == COACCESSIBLE)
                marks[stack[stack_size++] = arc->to] = CONNECTED;
            if (arc->word != SN_NONE) {
                arc->word =
                    sn_symbol_table_add(used_words, sn_symbol_table_get_name(words, arc->word),
                                        sn_symbol_table_get_length(words, arc->word));
                ok = arc->word != SN_NONE;
            }
            link = &arc->next;
        }
    return ok;
}
