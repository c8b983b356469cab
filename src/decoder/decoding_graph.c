/* Conversion between a language model and its form indexed by the lexical tree. */
#include "decoder/decoding_graph.h"

#include <math.h>

constexpr int MAX_ARC_COST = (1 << SN_ARC_COST_BITS) - 1 - SN_ARC_BIAS;
constexpr int MAX_INSERTION_SORT_COUNT = 24;

static int16_t convert_to_cost(float log_prob)
{
    if (log_prob == -INFINITY)
        return SN_LM_INFINITE_COST;
    return (int16_t)lrintf(SN_CLAMP(-log_prob * SN_LM_SCALE, -SN_ARC_BIAS, MAX_ARC_COST));
}

static float convert_to_log_prob(int32_t cost)
{
    return cost == SN_LM_INFINITE_COST ? -INFINITY : (float)-cost / SN_LM_SCALE;
}

static int compare_arcs(const void *a, const void *b)
{
    const sn_graph_arc x = *(const sn_graph_arc *)a, y = *(const sn_graph_arc *)b;
    return (x > y) - (x < y);
}

static void sort_arcs(sn_graph_arc *arcs, size_t count)
{
    if (count > MAX_INSERTION_SORT_COUNT) {
        qsort(arcs, count, sizeof *arcs, compare_arcs);
        return;
    }
    for (size_t i = 1; i < count; i++) { /* most states have a few arcs */
        const sn_graph_arc arc = arcs[i];
        size_t position = i;
        for (; position > 0 && arcs[position - 1] > arc; position--)
            arcs[position] = arcs[position - 1];
        arcs[position] = arc;
    }
}

/* Lists the pronunciations of all LM words. Those of word w are at indices
 * [first_pronunciation[w], first_pronunciation[w + 1]). */
static bool list_pronunciations(sn_decoding_graph *graph, const sn_lm_fsa *lm,
                                uint32_t *first_pronunciation)
{
    const sn_lexicon *lexicon = graph->lexicon;
    for (uint32_t w = 0; w < lm->words.count; w++) {
        const uint32_t word =
            sn_symbol_table_find(&lexicon->words, sn_symbol_table_get_name(&lm->words, w),
                                 sn_symbol_table_get_length(&lm->words, w));
        graph->summary.word_count += word != SN_NONE;
        for (uint32_t p = word == SN_NONE ? SN_NONE : lexicon->first_pronunciation.items[word];
             p != SN_NONE; p = lexicon->pronunciations.items[p].next)
            if (!SN_PUSH(graph->tree.pronunciation_by_rank, p))
                return false;
        first_pronunciation[w + 1] = (uint32_t)graph->tree.pronunciation_by_rank.count;
    }
    return true;
}

static bool index_arcs(sn_decoding_graph *graph, const sn_lm_fsa *lm,
                       const uint32_t *first_pronunciation, const uint32_t *ranks)
{
    size_t arc_count = 0;
    for (uint32_t a = 0; a < lm->states[lm->state_count].first_arc; a++)
        arc_count +=
            first_pronunciation[lm->arcs[a].word + 1] - first_pronunciation[lm->arcs[a].word];
    if (arc_count >= UINT32_MAX || !SN_RESERVE(graph->arcs, arc_count)
        || !SN_RESERVE(graph->states, (size_t)lm->state_count + 1))
        return false;
    for (const sn_lm_state *state = lm->states; state < lm->states + lm->state_count; state++) {
        const uint32_t first_arc = (uint32_t)graph->arcs.count;
        const bool has_backoff = state->backoff_state != SN_NONE && state->backoff > -INFINITY;
        graph->states.items[graph->states.count++] = (sn_graph_state){
            first_arc, has_backoff ? state->backoff_state : SN_NONE,
            convert_to_cost(has_backoff ? state->backoff : 0), convert_to_cost(state->final)};
        for (uint32_t a = state->first_arc; a < state[1].first_arc; a++) {
            const sn_lm_arc arc = lm->arcs[a];
            const uint64_t state_and_cost =
                (uint64_t)arc.next << SN_ARC_COST_BITS
                | (uint64_t)(SN_MIN(convert_to_cost(arc.log_prob), MAX_ARC_COST) + SN_ARC_BIAS);
            graph->summary.ngram_count +=
                first_pronunciation[arc.word] < first_pronunciation[arc.word + 1];
            for (uint32_t i = first_pronunciation[arc.word]; i < first_pronunciation[arc.word + 1];
                 i++)
                graph->arcs.items[graph->arcs.count++] =
                    (uint64_t)ranks[i] << (SN_STATE_BITS + SN_ARC_COST_BITS) | state_and_cost;
        }
        sort_arcs(graph->arcs.items + first_arc, graph->arcs.count - first_arc);
    }
    graph->states.items[graph->states.count++] =
        (sn_graph_state){(uint32_t)arc_count, SN_NONE, 0, SN_LM_INFINITE_COST};
    return true;
}

static bool build_graph(sn_decoding_graph *graph, const sn_lm_fsa *lm,
                        const sn_acoustic_model *acoustic, sn_arena *scratch, senone_error *error)
{
    const sn_indices *pronunciations = &graph->tree.pronunciation_by_rank;
    uint32_t *first_pronunciation = SN_NEW(scratch, uint32_t, (size_t)lm->words.count + 1);
    uint32_t *rank_by_pronunciation =
        SN_NEW(scratch, uint32_t, graph->lexicon->pronunciations.count);
    if (scratch->failed || !list_pronunciations(graph, lm, first_pronunciation))
        return sn_fail_memory(error);
    if (pronunciations->count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "no word of the language model has a pronunciation; check that it and the "
                       "dictionary are in one language");
    if (pronunciations->count >= 1 << SN_RANK_BITS || lm->state_count >= 1 << SN_STATE_BITS)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "the language model has %zu pronunciations and %u histories; expected fewer "
                       "than %d and %d; prune it with `senone lm train`",
                       pronunciations->count, lm->state_count, 1 << SN_RANK_BITS,
                       1 << SN_STATE_BITS);
    uint32_t *ranks =
        sn_arena_copy(scratch, pronunciations->items, pronunciations->count, sizeof *ranks);
    if (!ranks || !sn_lexical_tree_build(&graph->tree, graph->lexicon, acoustic))
        return sn_fail_memory(error);
    for (uint32_t rank = 0; rank < pronunciations->count; rank++)
        rank_by_pronunciation[pronunciations->items[rank]] = rank;
    for (size_t i = 0; i < pronunciations->count; i++)
        ranks[i] = rank_by_pronunciation[ranks[i]];
    return index_arcs(graph, lm, first_pronunciation, ranks) || sn_fail_memory(error);
}

bool sn_decoding_graph_build(sn_decoding_graph *graph, const sn_lm_fsa *lm,
                             const sn_lexicon *lexicon, const sn_acoustic_model *acoustic,
                             senone_error *error)
{
    *graph = (sn_decoding_graph){.lexicon = lexicon,
                                 .phone_count = acoustic->tying.phone_count,
                                 .summary = {.start_state = lm->start, .order = lm->order}};
    SN_AUTO_ARENA sn_arena scratch = {};
    const bool ok = build_graph(graph, lm, acoustic, &scratch, error);
    if (!ok)
        sn_decoding_graph_free(graph);
    return ok;
}

/* Assigns a word id to the rank of each word's first pronunciation, and SN_NONE to other ranks. */
static bool assign_word_ids(const sn_decoding_graph *graph, sn_symbol_table *words,
                            uint32_t *word_by_rank)
{
    const sn_lexicon *lexicon = graph->lexicon;
    for (size_t rank = 0; rank < graph->tree.pronunciation_by_rank.count; rank++) {
        const uint32_t p = graph->tree.pronunciation_by_rank.items[rank];
        const uint32_t word = lexicon->pronunciations.items[p].word;
        word_by_rank[rank] = SN_NONE;
        if (lexicon->first_pronunciation.items[word] != p)
            continue;
        word_by_rank[rank] =
            sn_symbol_table_add(words, sn_symbol_table_get_name(&lexicon->words, word),
                                sn_symbol_table_get_length(&lexicon->words, word));
        if (word_by_rank[rank] == SN_NONE)
            return false;
    }
    return true;
}

bool sn_decoding_graph_extract_lm(const sn_decoding_graph *graph, sn_lm_fsa *lm,
                                  senone_error *error)
{
    *lm = (sn_lm_fsa){.state_count = (uint32_t)graph->states.count - 1,
                      .start = graph->summary.start_state,
                      .order = graph->summary.order};
    sn_lm_state *states = SN_NEW(&lm->arena, sn_lm_state, graph->states.count);
    sn_lm_arc *arcs = SN_NEW(&lm->arena, sn_lm_arc, graph->arcs.count);
    uint32_t *word_by_rank = SN_NEW(&lm->arena, uint32_t, graph->tree.pronunciation_by_rank.count);
    if (lm->arena.failed || !assign_word_ids(graph, &lm->words, word_by_rank)) {
        sn_lm_fsa_free(lm);
        return sn_fail_memory(error);
    }
    uint32_t arc_count = 0;
    for (uint32_t s = 0; s < lm->state_count; s++) {
        const sn_graph_state *state = &graph->states.items[s];
        states[s] =
            (sn_lm_state){arc_count, state->backoff_state, convert_to_log_prob(state->backoff_cost),
                          convert_to_log_prob(state->final_cost)};
        for (uint32_t a = state->first_arc; a < state[1].first_arc; a++) {
            const sn_graph_arc arc = graph->arcs.items[a];
            if (word_by_rank[sn_graph_arc_get_rank(arc)]
                != SN_NONE) /* ids increase with rank, so the arcs remain sorted */
                arcs[arc_count++] = (sn_lm_arc){word_by_rank[sn_graph_arc_get_rank(arc)],
                                                sn_graph_arc_get_next_state(arc),
                                                convert_to_log_prob(sn_graph_arc_get_cost(arc))};
        }
    }
    states[lm->state_count].first_arc = arc_count;
    lm->states = states;
    lm->arcs = arcs;
    return true;
}

void sn_decoding_graph_free(sn_decoding_graph *graph)
{
    if (!graph->is_memory_mapped) {
        sn_lexical_tree *tree = &graph->tree;
        SN_FREE_ARRAYS(&tree->nodes, &tree->hmms, &tree->by_left_context, &tree->first_fanout_hmm,
                       &tree->fanout_hmms, &tree->pronunciation_by_rank, &graph->states,
                       &graph->arcs);
    }
    *graph = (sn_decoding_graph){};
}

bool sn_decoding_graph_score_word(const sn_decoding_graph *graph, uint32_t state, uint32_t rank,
                                  int32_t *cost, uint32_t *next_state)
{
    for (*cost = 0; state != SN_NONE; state = graph->states.items[state].backoff_state) {
        const sn_graph_state *current = &graph->states.items[state];
        const uint32_t end = current[1].first_arc;
        const uint32_t position = sn_decoding_graph_find_arc(graph, current->first_arc, end, rank);
        if (position < end && sn_graph_arc_get_rank(graph->arcs.items[position]) == rank) {
            *cost += sn_graph_arc_get_cost(graph->arcs.items[position]);
            *next_state = sn_graph_arc_get_next_state(graph->arcs.items[position]);
            return true;
        }
        *cost += current->backoff_cost;
    }
    return false;
}
