/* A grammar with its rules expanded: a weighted nondeterministic automaton with epsilon arcs. */
#ifndef SN_LM_GRAMMAR_NFA_H
#define SN_LM_GRAMMAR_NFA_H

#include "lm/grammar/rules.h"

/* Costs are integers, so that equal sums compare equal. */
constexpr int SN_NFA_COST_SCALE = 4096; /* units per nat */
constexpr int SN_NFA_FINAL_STATE = 0;

typedef struct {
    uint32_t word; /* SN_NONE for an epsilon arc */
    uint32_t from, to, cost;
    uint32_t next; /* next arc with the same source state, or SN_NONE */
} sn_grammar_nfa_arc;

/* Zero-initialize before use, and release both arrays. */
typedef struct {
    sn_indices first_arcs; /* by state */
    SN_ARRAY(sn_grammar_nfa_arc) arcs;
    uint32_t start;
} sn_grammar_nfa;

/* Builds in `nfa` the equally weighted alternation of `rules`, which index the rules of the linked
 * `grammar`. */
[[nodiscard]] bool sn_grammar_nfa_expand(sn_grammar_nfa *nfa, const sn_grammar *grammar,
                                         const uint32_t *rules, size_t rule_count,
                                         senone_error *error);
/* Unlinks the arcs that are on no successful path. Adds the words of the others to `used_words`,
 * and converts their ids from `words` to it. Returns false on allocation failure. */
[[nodiscard]] bool sn_grammar_nfa_trim(sn_grammar_nfa *nfa, const sn_symbol_table *words,
                                       sn_symbol_table *used_words);
/* Sets the states and arcs, but not the words, of `lm`. A sentence's score is that of its best path
 * in `nfa`. Free `lm` even on failure. */
[[nodiscard]] bool sn_grammar_nfa_determinize(const sn_grammar_nfa *nfa, sn_lm_fsa *lm,
                                              senone_error *error);

#endif
