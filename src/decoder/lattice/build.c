/* Lattice construction from the search's backpointer table.
 *
 * The search recombines histories when it backs off, so its LM scores are approximate. Here a word
 * may follow any word that ends at its start frame with matching phone contexts, and LM scores are
 * recomputed with exact histories. */
#include "decoder/lattice/history_table.h"

constexpr int32_t UNREACHABLE_COST = INT32_MAX;
/* The beam narrows at a word boundary that has more LM histories than this. */
constexpr int MAX_HISTORIES = 64;

/* A frame and its context phones. These are the source nodes of history expansion. */
typedef struct {
    uint32_t frame;
    uint8_t left, right;
    uint32_t grammar_state;
    uint32_t first_candidate; /* head of a linked list */
    int32_t extra_cost;       /* minimum over its candidates */
} word_boundary;

/* A word end paired with one of its possible word starts. */
typedef struct {
    uint32_t start, end; /* indices in the backpointer table */
    uint32_t next;       /* next candidate that starts at the same boundary, or SN_NONE */
    int32_t acoustic_cost;
    int32_t extra_cost; /* cost of the best path through it, minus that of the best path overall */
} word_candidate;

typedef struct sn_lattice_scratch {
    SN_ARRAY(int32_t) start_extra_costs;
    SN_ARRAY(word_boundary) boundaries;
    SN_ARRAY(word_candidate) candidates;
    sn_indices first_boundary; /* by frame */
    sn_indices successor_starts;
    sn_history_table history_table;
} build_scratch;

typedef struct {
    sn_lattice *lattice;
    build_scratch *scratch;
    const sn_backpointer_table *backpointers;
    const sn_decoding_graph *graph;
    sn_lm_weights weights;
    float beam;         /* in LM nats */
    float cost_per_nat; /* acoustic cost units per LM nat */
    uint32_t last_frame;
    bool requires_final_silence; /* the last word must allow silence as its right context */
} lattice_builder;

static bool is_context_compatible(const lattice_builder *builder, const sn_word_end *end,
                                  uint8_t left, uint8_t right)
{
    return (end->phone == left || right == SN_SILENCE)
           && sn_phone_set_contains(
               &builder->graph->tree.fanout_hmms.items[end->fanout_hmm].right_contexts, right);
}

/* Any word may follow any n-gram history, so n-gram histories share boundaries and are pruned
 * against each other. A grammar's best state may have no completion, so its states stay separate.
 */
static uint32_t get_grammar_state(const lattice_builder *builder, uint32_t state)
{
    return sn_decoding_graph_is_grammar(builder->graph) ? state : 0;
}

static uint32_t get_start_grammar_state(const lattice_builder *builder, const sn_word_start *start)
{
    return get_grammar_state(
        builder, start->previous_word_end == SN_NONE
                     ? builder->graph->summary.start_state
                     : builder->backpointers->ends.items[start->previous_word_end].lm_state);
}

static float get_pronunciation_log_prob(const lattice_builder *builder, const sn_word_end *end,
                                        uint8_t right)
{
    const sn_pronunciation *pronunciation =
        end->rank == SN_NONE ? nullptr
                             : sn_decoding_graph_get_pronunciation(builder->graph, end->rank);
    const sn_word_transition_costs unscaled = {.lexicon_scale = 256};
    const sn_silence_costs silence_costs = sn_compute_silence_costs(&unscaled, pronunciation);
    const int32_t cost =
        (pronunciation ? pronunciation->cost : 0)
        + (right == SN_SILENCE ? silence_costs.silence_cost : silence_costs.no_silence_cost);
    return (float)-cost / SN_LEXICON_COST_SCALE;
}

static int32_t compute_final_cost(const lattice_builder *builder, const sn_word_end *end)
{
    const int16_t cost = builder->graph->states.items[end->lm_state].final_cost;
    if (cost == SN_LM_INFINITE_COST
        || (builder->requires_final_silence
            && !is_context_compatible(builder, end, end->phone, SN_SILENCE)))
        return UNREACHABLE_COST;
    return end->cost
           + (int32_t)(((float)cost / SN_LM_SCALE
                        - get_pronunciation_log_prob(builder, end, SN_SILENCE))
                       * builder->cost_per_nat);
}

static int32_t find_best_final_cost(const lattice_builder *builder)
{
    int32_t best = UNREACHABLE_COST;
    for (size_t i = builder->backpointers->ends.count;
         i-- > 0 && builder->backpointers->ends.items[i].frame == builder->last_frame;)
        best = SN_MIN(best, compute_final_cost(builder, &builder->backpointers->ends.items[i]));
    return best;
}

static bool add_candidate(lattice_builder *builder, word_candidate candidate)
{
    int32_t *extra_cost = &builder->scratch->start_extra_costs.items[candidate.start];
    *extra_cost = SN_MIN(*extra_cost, candidate.extra_cost);
    return SN_PUSH(builder->scratch->candidates, candidate);
}

/* Returns the word-initial tree node of pronunciation `rank`, or nullptr for a single-phone word.
 */
static const sn_tree_node *find_initial_node(const sn_lexical_tree *tree, uint8_t phone,
                                             uint32_t rank)
{
    const sn_tree_node *initial_node = &tree->nodes.items[tree->nodes.items[phone].first_child];
    for (const sn_tree_node *end = initial_node + tree->nodes.items[phone].child_count;
         initial_node < end; initial_node++)
        if (initial_node->end_rank > rank)
            return initial_node->kind == SN_TREE_WORD_INITIAL ? initial_node : nullptr;
    return nullptr;
}

/* Adds a copy of `candidate` for each other path that left the word's first phone at the same frame
 * and was recombined with this one. */
static bool add_alternative_starts(lattice_builder *builder, word_candidate candidate,
                                   int32_t max_extra_cost)
{
    const sn_backpointer_table *backpointers = builder->backpointers;
    const sn_lexical_tree *tree = &builder->graph->tree;
    const sn_word_end *end = &backpointers->ends.items[candidate.end];
    const sn_first_phone_exit *exits = backpointers->first_phone_exits.items,
                              *best_exit = exits + end->first_phone_exit, *other = best_exit;
    const sn_word_start *start = &backpointers->starts.items[candidate.start];
    const sn_tree_node *initial_node = find_initial_node(tree, start->right, end->rank);
    while (other > exits && other[-1].frame == best_exit->frame)
        other--;
    for (; initial_node && other < exits + backpointers->first_phone_exits.count
           && other->frame == best_exit->frame;
         other++) {
        const sn_word_start *other_start = &backpointers->starts.items[other->start];
        if (other_start == start || other_start->lm_state != start->lm_state
            || other_start->right != start->right)
            continue;
        const int32_t acoustic_difference = other->acoustic_cost - best_exit->acoustic_cost;
        const int32_t extra_cost =
            candidate.extra_cost + SN_MAX(other_start->cost - start->cost + acoustic_difference, 0);
        const sn_phone_hmm *hmm =
            &tree->hmms.items[tree->by_left_context.items[initial_node->value + other_start->left]];
        if (extra_cost <= max_extra_cost
            && memcmp(hmm->states, other->states, sizeof hmm->states) == 0
            && !add_candidate(builder, (word_candidate){.start = other->start,
                                                        .end = candidate.end,
                                                        .next = SN_NONE,
                                                        .acoustic_cost = candidate.acoustic_cost
                                                                         + acoustic_difference,
                                                        .extra_cost = extra_cost}))
            return false;
    }
    return true;
}

/* Backward pass that collects the candidates within the beam. The extra costs of a frame's word
 * starts are final before the word ends that precede them are visited. */
static bool compute_extra_costs(lattice_builder *builder, int32_t best)
{
    const sn_backpointer_table *backpointers = builder->backpointers;
    build_scratch *scratch = builder->scratch;
    const int32_t max_extra_cost = (int32_t)fminf(builder->beam * builder->cost_per_nat, 0x1p29f);
    int32_t *start_extra_costs = scratch->start_extra_costs.items;
    for (size_t s = 0; s < backpointers->starts.count; s++)
        start_extra_costs[s] = UNREACHABLE_COST;
    size_t start = backpointers->starts.count;
    scratch->candidates.count = 0;
    for (size_t e = backpointers->ends.count, frame = SIZE_MAX; e-- > 0;) {
        const sn_word_end *end = &backpointers->ends.items[e];
        if (end->frame != frame) {
            frame = end->frame;
            scratch->successor_starts.count = 0;
            for (; start > 0 && backpointers->starts.items[start - 1].frame >= frame; start--)
                if (backpointers->starts.items[start - 1].frame == frame
                    && start_extra_costs[start - 1] != UNREACHABLE_COST
                    && !SN_PUSH(scratch->successor_starts, (uint32_t)start - 1))
                    return false;
        }
        int32_t extra_cost =
            frame == builder->last_frame ? compute_final_cost(builder, end) : UNREACHABLE_COST;
        extra_cost -= extra_cost == UNREACHABLE_COST ? 0 : best;
        for (size_t i = 0; i < scratch->successor_starts.count; i++) {
            const sn_word_start *next =
                &backpointers->starts.items[scratch->successor_starts.items[i]];
            if (!is_context_compatible(builder, end, next->left, next->right)
                || get_start_grammar_state(builder, next)
                       != get_grammar_state(builder, end->lm_state))
                continue;
            const int32_t cost_deficit =
                SN_MAX(end->cost - backpointers->ends.items[next->previous_word_end].cost, 0);
            extra_cost = SN_MIN(extra_cost, start_extra_costs[scratch->successor_starts.items[i]]
                                                + cost_deficit);
        }
        const word_candidate candidate = {.start = end->start,
                                          .end = (uint32_t)e,
                                          .next = SN_NONE,
                                          .acoustic_cost = end->acoustic_cost,
                                          .extra_cost = extra_cost};
        if (extra_cost <= max_extra_cost
            && !(add_candidate(builder, candidate)
                 && (end->first_phone_exit == SN_NONE
                     || add_alternative_starts(builder, candidate, max_extra_cost))))
            return false;
    }
    return true;
}

/* Merges the word starts that differ only in LM state. Overwrites `start_extra_costs` with the
 * boundary index of each start. */
static bool merge_word_boundaries(lattice_builder *builder)
{
    build_scratch *scratch = builder->scratch;
    scratch->boundaries.count = scratch->first_boundary.count = 0;
    for (size_t s = 0; s < builder->backpointers->starts.count; s++) {
        const sn_word_start *start = &builder->backpointers->starts.items[s];
        const int32_t extra_cost = scratch->start_extra_costs.items[s];
        if (extra_cost == UNREACHABLE_COST)
            continue;
        while (scratch->first_boundary.count <= start->frame)
            if (!SN_PUSH(scratch->first_boundary, (uint32_t)scratch->boundaries.count))
                return false;
        const uint32_t grammar_state = get_start_grammar_state(builder, start);
        size_t boundary_index = scratch->first_boundary.items[start->frame];
        while (boundary_index < scratch->boundaries.count
               && (scratch->boundaries.items[boundary_index].left != start->left
                   || scratch->boundaries.items[boundary_index].right != start->right
                   || scratch->boundaries.items[boundary_index].grammar_state != grammar_state))
            boundary_index++;
        if (boundary_index == scratch->boundaries.count
            && !SN_PUSH(scratch->boundaries, (word_boundary){.frame = start->frame,
                                                             .left = start->left,
                                                             .right = start->right,
                                                             .grammar_state = grammar_state,
                                                             .first_candidate = SN_NONE,
                                                             .extra_cost = extra_cost}))
            return false;
        scratch->boundaries.items[boundary_index].extra_cost =
            SN_MIN(scratch->boundaries.items[boundary_index].extra_cost, extra_cost);
        scratch->start_extra_costs.items[s] = (int32_t)boundary_index;
    }
    while (scratch->first_boundary.count <= (size_t)builder->last_frame + 1)
        if (!SN_PUSH(scratch->first_boundary, (uint32_t)scratch->boundaries.count))
            return false;
    return true;
}

/* Links each boundary's candidates into a list, merging those that differ only in LM state. */
static void link_candidates(lattice_builder *builder)
{
    build_scratch *scratch = builder->scratch;
    const sn_word_end *ends = builder->backpointers->ends.items;
    for (uint32_t index = 0; index < scratch->candidates.count; index++) {
        word_candidate *candidate = &scratch->candidates.items[index], *duplicate = nullptr;
        word_boundary *from =
            &scratch->boundaries.items[scratch->start_extra_costs.items[candidate->start]];
        for (uint32_t w = from->first_candidate; w != SN_NONE && !duplicate;
             w = scratch->candidates.items[w].next) {
            const sn_word_end *other = &ends[scratch->candidates.items[w].end];
            if (other->frame != ends[candidate->end].frame) /* the list is sorted by end frame */
                break;
            if (other->rank == ends[candidate->end].rank
                && other->fanout_hmm == ends[candidate->end].fanout_hmm)
                duplicate = &scratch->candidates.items[w];
        }
        if (duplicate) {
            duplicate->extra_cost = SN_MIN(duplicate->extra_cost, candidate->extra_cost);
            duplicate->acoustic_cost = SN_MIN(duplicate->acoustic_cost, candidate->acoustic_cost);
        } else {
            candidate->next = from->first_candidate;
            from->first_candidate = index;
        }
    }
}

static float compute_arc_score(const sn_lattice_arc *arc, sn_lm_weights weights)
{
    return arc->lm_log_prob + arc->pronunciation_log_prob
           - (arc->word == SN_NONE ? 0 : weights.word_penalty)
           - (float)arc->acoustic_cost / (weights.lm_weight * SN_COST_SCALE);
}

/* Adds the arcs for `candidate` from history `from`. Their `to` is a history index, or SN_NONE for
 * the final node. */
static bool add_arcs(lattice_builder *builder, sn_lattice_history from,
                     const word_candidate *candidate)
{
    build_scratch *scratch = builder->scratch;
    const sn_word_end *end = &builder->backpointers->ends.items[candidate->end];
    sn_lattice_arc arc = {.from = from.node,
                          .to = SN_NONE,
                          .word = SN_NONE,
                          .pronunciation = SN_NONE,
                          .acoustic_cost = candidate->acoustic_cost};
    uint32_t state = from.lm_state;
    if (end->rank != SN_NONE) {
        int32_t cost;
        if (!sn_decoding_graph_score_word(builder->graph, from.lm_state, end->rank, &cost, &state))
            return true;
        arc.pronunciation = builder->graph->tree.pronunciation_by_rank.items[end->rank];
        arc.word = sn_decoding_graph_get_pronunciation(builder->graph, end->rank)->word;
        arc.lm_log_prob = (float)-cost / SN_LM_SCALE;
    }
    if (end->frame == builder->last_frame) {
        const int16_t cost = builder->graph->states.items[state].final_cost;
        arc.lm_log_prob -= (float)cost / SN_LM_SCALE;
        arc.pronunciation_log_prob = get_pronunciation_log_prob(builder, end, SN_SILENCE);
        arc.score = compute_arc_score(&arc, builder->weights);
        return cost == SN_LM_INFINITE_COST || SN_PUSH(builder->lattice->arcs, arc);
    }
    const uint32_t *first = &scratch->first_boundary.items[end->frame];
    for (uint32_t boundary_index = first[0]; boundary_index < first[1]; boundary_index++) {
        const word_boundary *to = &scratch->boundaries.items[boundary_index];
        if (!is_context_compatible(builder, end, to->left, to->right)
            || to->grammar_state != get_grammar_state(builder, state))
            continue;
        arc.pronunciation_log_prob = get_pronunciation_log_prob(builder, end, to->right);
        arc.score = compute_arc_score(&arc, builder->weights);
        const double best_score = scratch->history_table.lists.items[boundary_index].best_score;
        if (best_score - (from.score + arc.score) + (float)to->extra_cost / builder->cost_per_nat
            > builder->beam + 1e-3)
            continue;
        arc.to = sn_history_table_relax(&scratch->history_table, boundary_index, state,
                                        from.score + arc.score);
        if (arc.to == SN_NONE || !SN_PUSH(builder->lattice->arcs, arc))
            return false;
    }
    return true;
}

static bool expand_boundary(lattice_builder *builder, size_t boundary_index)
{
    build_scratch *scratch = builder->scratch;
    sn_history_table *table = &scratch->history_table;
    const word_boundary *from = &scratch->boundaries.items[boundary_index];
    const sn_history_list *list = &table->lists.items[boundary_index];
    const sn_lattice_node node = {.frame = from->frame, .left = from->left, .right = from->right};
    /* In noise the number of histories grows exponentially; a narrower beam bounds the work. */
    const double beam_scale =
        isinf(builder->beam) ? 1 : fmin(1, sqrt((double)MAX_HISTORIES / list->history_count));
    for (uint32_t h = list->first_history; h != SN_NONE; h = table->histories.items[h].next) {
        const double score_deficit =
            (list->best_score - table->histories.items[h].score) / beam_scale;
        const double beam_margin = (builder->beam + 1e-3 - score_deficit) * builder->cost_per_nat;
        if (from->extra_cost > beam_margin)
            continue;
        if (!sn_history_table_add_node(table, h, node, builder->lattice))
            return false;
        for (uint32_t w = from->first_candidate; w != SN_NONE;
             w = scratch->candidates.items[w].next)
            if (scratch->candidates.items[w].extra_cost <= beam_margin
                && !add_arcs(builder, table->histories.items[h], &scratch->candidates.items[w]))
                return false;
    }
    return true;
}

static bool expand_histories(lattice_builder *builder)
{
    build_scratch *scratch = builder->scratch;
    sn_history_table *table = &scratch->history_table;
    sn_lattice *lattice = builder->lattice;
    link_candidates(builder);
    if (!sn_history_table_reset(table, scratch->boundaries.count)
        || !SN_PUSH(lattice->nodes, (sn_lattice_node){}))
        return false;
    for (uint32_t i = 0; i < scratch->first_boundary.items[1]; i++) {
        const uint32_t to =
            sn_history_table_relax(table, i, builder->graph->summary.start_state, 0);
        if (to == SN_NONE
            || !SN_PUSH(lattice->arcs,
                        (sn_lattice_arc){.to = to, .word = SN_NONE, .pronunciation = SN_NONE}))
            return false;
    }
    for (size_t i = 0; i < scratch->boundaries.count; i++)
        if (!expand_boundary(builder, i))
            return false;
    sn_history_table_resolve_arcs(table, (uint32_t)lattice->nodes.count, lattice);
    return SN_PUSH(lattice->nodes, (sn_lattice_node){.frame = builder->last_frame});
}

bool sn_lattice_build(sn_lattice *lattice, const sn_backpointer_table *backpointers,
                      const sn_decoding_graph *graph, sn_lm_weights weights, float beam,
                      senone_error *error)
{
    lattice->nodes.count = lattice->arcs.count = 0;
    if (backpointers->ends.count == 0)
        return true;
    if (!lattice->scratch && !(lattice->scratch = calloc(1, sizeof *lattice->scratch)))
        return sn_fail_memory(error);
    /* If the audio is truncated within a word, the lattice ends at the last word end. */
    lattice_builder builder = {.lattice = lattice,
                               .scratch = lattice->scratch,
                               .backpointers = backpointers,
                               .graph = graph,
                               .weights = weights,
                               .beam = beam,
                               .cost_per_nat = weights.lm_weight * SN_COST_SCALE,
                               .last_frame =
                                   backpointers->ends.items[backpointers->ends.count - 1].frame,
                               .requires_final_silence = true};
    int32_t best = find_best_final_cost(&builder);
    if (best == UNREACHABLE_COST) {
        builder.requires_final_silence = false;
        best = find_best_final_cost(&builder);
    }
    if (best == UNREACHABLE_COST)
        return true;
    if (!SN_RESERVE(builder.scratch->start_extra_costs, backpointers->starts.count)
        || !compute_extra_costs(&builder, best) || !merge_word_boundaries(&builder)
        || !expand_histories(&builder)) {
        lattice->nodes.count = lattice->arcs.count = 0;
        return sn_fail_memory(error);
    }
    sn_lattice_prune(lattice, beam);
    return true;
}

void sn_lattice_apply_weights(sn_lattice *lattice, sn_lm_weights weights)
{
    for (size_t a = 0; a < lattice->arcs.count; a++)
        lattice->arcs.items[a].score = compute_arc_score(&lattice->arcs.items[a], weights);
}

void sn_lattice_free(sn_lattice *lattice)
{
    build_scratch *scratch = lattice->scratch;
    if (scratch) {
        SN_FREE_ARRAYS(&scratch->start_extra_costs, &scratch->boundaries, &scratch->candidates,
                       &scratch->first_boundary, &scratch->successor_starts);
        sn_history_table_free(&scratch->history_table);
        free(scratch);
    }
    SN_FREE_ARRAYS(&lattice->nodes, &lattice->arcs);
    *lattice = (sn_lattice){};
}
