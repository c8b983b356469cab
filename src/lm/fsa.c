#include "lm/fsa.h"

#include <math.h>

float sn_lm_fsa_score_word(const sn_lm_fsa *lm, uint32_t state, uint32_t word, uint32_t *next_state)
{
    for (float score = 0; state != SN_NONE; state = lm->states[state].backoff_state) {
        const sn_lm_state *source_state = &lm->states[state];
        uint32_t arc = source_state->first_arc, arc_count = source_state[1].first_arc - arc;
        /* dense state: index directly */
        if (word < arc_count && lm->arcs[arc + word].word == word) {
            arc += word;
            arc_count = 1;
        }
        for (; arc_count > 1; arc_count -= arc_count / 2)
            arc += lm->arcs[arc + arc_count / 2].word <= word ? arc_count / 2 : 0;
        if (arc_count && lm->arcs[arc].word == word) {
            *next_state = lm->arcs[arc].next;
            return score + lm->arcs[arc].log_prob;
        }
        score += source_state->backoff;
    }
    *next_state = SN_NONE;
    return -INFINITY;
}

void sn_lm_fsa_free(sn_lm_fsa *lm)
{
    sn_symbol_table_free(&lm->words);
    sn_arena_free(&lm->arena);
    *lm = (sn_lm_fsa){};
}

static bool copy_with_words(sn_lm_fsa *lm, const sn_lm_fsa *source, const sn_symbol_table *words,
                            float log_prob)
{
    if (!sn_symbol_table_add_all(&lm->words, &source->words)
        || !sn_symbol_table_add_all(&lm->words, words))
        return false;
    const uint32_t added_count = lm->words.count - source->words.count;
    const uint32_t unigram_count = source->states[1].first_arc;
    const uint32_t arc_count = source->states[source->state_count].first_arc;
    sn_lm_state *states =
        sn_arena_copy(&lm->arena, source->states, (size_t)source->state_count + 1, sizeof *states);
    sn_lm_arc *arcs = SN_NEW(&lm->arena, sn_lm_arc, (size_t)arc_count + added_count);
    if (!states || !arcs)
        return false;
    memcpy(arcs, source->arcs, unigram_count * sizeof *arcs);
    for (uint32_t i = 0; i < added_count; i++)
        arcs[unigram_count + i] =
            (sn_lm_arc){.word = source->words.count + i, .next = 0, .log_prob = log_prob};
    memcpy(arcs + unigram_count + added_count, source->arcs + unigram_count,
           (arc_count - unigram_count) * sizeof *arcs);
    for (uint32_t state = 1; state <= source->state_count; state++)
        states[state].first_arc += added_count;
    lm->states = states;
    lm->arcs = arcs;
    return true;
}

bool sn_lm_fsa_copy_with_words(sn_lm_fsa *lm, const sn_lm_fsa *source, const sn_symbol_table *words,
                               float log_prob, senone_error *error)
{
    *lm = (sn_lm_fsa){
        .state_count = source->state_count, .start = source->start, .order = source->order};
    if (sn_lm_fsa_is_grammar(source))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "words cannot be added to a grammar");
    if (copy_with_words(lm, source, words, log_prob))
        return true;
    sn_lm_fsa_free(lm);
    return sn_fail_memory(error);
}
