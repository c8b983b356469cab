#include "decoder/search_network.h"

#include <math.h>

constexpr int MAX_ARC_COST = 16000;

typedef struct {
    uint32_t first, end;
} lm_arc_range;

void sn_search_network_prepare(sn_search_network *network, sn_lm_weights weights)
{
    const size_t byte_count =
        network->nodes.count * sizeof(sn_search_node) + network->arcs.count * sizeof(sn_search_arc)
        + network->entries.count * (sizeof(sn_word_entry) + 2 * sizeof(sn_index_slot));
    if (byte_count < (size_t)network->config->max_network_bytes && !network->failed
        && weights.lm_weight == network->weights.lm_weight) {
        network->weights = weights;
        return;
    }
    network->weights = weights;
    network->lm_scale =
        (int32_t)lrintf(weights.lm_weight * (1 << 16) * SN_COST_SCALE / SN_LM_SCALE);
    network->nodes.count = network->entries.count = network->arcs.count = 0;
    network->fanout_token_indices.count = 0;
    sn_index_map_clear(&network->entry_map);
    sn_index_map_clear(&network->successor_map);
    network->failed = false;
}

void sn_search_network_free(sn_search_network *network)
{
    SN_FREE_ARRAYS(&network->nodes, &network->entries, &network->arcs,
                   &network->fanout_token_indices);
    sn_index_map_free(&network->entry_map);
    sn_index_map_free(&network->successor_map);
}

static uint32_t record_failure(sn_search_network *network)
{
    network->failed = true;
    return SN_NONE;
}

static int16_t clamp_cost(int32_t cost)
{
    return (int16_t)SN_CLAMP(cost, -MAX_ARC_COST, MAX_ARC_COST);
}

/* Returns the scaled cost of the summed probability of `words`. Compared with the maximum, the sum
 * applies a rare word's cost more gradually, so the word survives narrower beams. exp and log are
 * approximated through the bit pattern of a float, which is nearly linear in its logarithm. */
static int16_t compute_lm_lookahead(const sn_search_network *network, lm_arc_range words)
{
    constexpr int32_t ZERO_COST_BITS = 0x3f800000 + (40 << 23);
    constexpr int32_t BITS_PER_COST = 47274; /* 2^23 / (SN_LM_SCALE ln 2) */
    const sn_graph_arc *arcs = network->graph->arcs.items;
    float sum = 0;
    for (uint32_t a = words.first; a < words.end; a++) {
        const int32_t bits = ZERO_COST_BITS - sn_graph_arc_get_cost(arcs[a]) * BITS_PER_COST;
        float probability;
        memcpy(&probability, &bits, sizeof bits);
        sum += probability;
    }
    int32_t bits;
    memcpy(&bits, &sum, sizeof bits);
    const float cost_per_bit = network->config->lm_lookahead_scale / BITS_PER_COST;
    return clamp_cost(sn_search_network_scale_lm_cost(
        network, (int32_t)((float)(ZERO_COST_BITS - bits) * cost_per_bit)));
}

/* Returns the LM look-ahead of the union of two word sets whose look-aheads are `a` and `b`. */
static int16_t combine_lookaheads(const sn_search_network *network, int16_t a, int16_t b)
{
    const float cost_per_nat = network->weights.lm_weight * SN_COST_SCALE;
    return clamp_cost(SN_MIN(a, b)
                      - (int32_t)(cost_per_nat * log1pf(expf((float)-abs(a - b) / cost_per_nat))));
}

/* Iterates over the children of a tree node that cover any word in a range of LM arcs. */
typedef struct {
    uint32_t child, end_child;
    lm_arc_range words; /* of the current child */
    uint32_t end;       /* of the parent's LM arcs */
} child_iterator;

static child_iterator make_child_iterator(const sn_search_network *network, uint32_t parent,
                                          lm_arc_range words)
{
    const sn_tree_node *node = &network->graph->tree.nodes.items[parent];
    return (child_iterator){.child = node->first_child - 1,
                            .end_child = node->first_child + node->child_count,
                            .words = {words.first, words.first},
                            .end = words.end};
}

static const sn_tree_node *get_next_child(const sn_search_network *network,
                                          child_iterator *iterator)
{
    const sn_decoding_graph *graph = network->graph;
    const uint32_t first = iterator->words.end;
    if (first == iterator->end)
        return nullptr;
    const uint32_t rank = sn_graph_arc_get_rank(graph->arcs.items[first]);
    while (++iterator->child < iterator->end_child) {
        const sn_tree_node *node = &graph->tree.nodes.items[iterator->child];
        if (node->end_rank > rank) {
            iterator->words = (lm_arc_range){
                first, sn_decoding_graph_find_arc(graph, first + 1, iterator->end, node->end_rank)};
            return node;
        }
    }
    return nullptr;
}

static sn_search_node make_node(sn_search_node_kind kind, uint8_t phone, uint32_t source,
                                lm_arc_range words, int32_t cost)
{
    return (sn_search_node){.kind = kind,
                            .phone = phone,
                            .arcs = {.first = SN_NONE, .lm_lookahead = clamp_cost(cost)},
                            .source = source,
                            .first_lm_arc = words.first,
                            .end_lm_arc = words.end};
}

/* Returns an arc into `node_index`; `hmm` is nullptr for a fan-out. The arc's cost includes the
 * node's full LM look-ahead until assign_arcs subtracts that of the source. */
static sn_search_arc make_arc(const sn_search_network *network, uint32_t node_index,
                              const sn_phone_hmm *hmm)
{
    const sn_search_node *node = &network->nodes.items[node_index];
    return (sn_search_arc){
        .node = node_index,
        .column = hmm ? hmm->states[0] : (uint16_t)(network->tied_state_count + node->phone),
        .cost = (int16_t)(node->arcs.lm_lookahead + (hmm ? hmm->transition_cost : 0))};
}

static void add_successor(sn_search_network *network, sn_search_node node, const sn_phone_hmm *hmm)
{
    if (hmm)
        memcpy(node.states, hmm->states, sizeof node.states);
    if (!SN_PUSH(network->nodes, node)
        || !SN_PUSH(network->arcs, make_arc(network, (uint32_t)network->nodes.count - 1, hmm)))
        record_failure(network);
}

static void add_last_phone(sn_search_network *network, uint8_t phone, uint32_t fanout,
                           lm_arc_range words)
{
    const int32_t cost =
        compute_lm_lookahead(network, words)
        + sn_search_network_scale_lm_cost(network, network->config->last_phone_lookahead_cost);
    add_successor(network, make_node(SN_SEARCH_NODE_LAST, phone, fanout, words, cost), nullptr);
}

static void add_children(sn_search_network *network, uint32_t parent, lm_arc_range words)
{
    child_iterator iterator = make_child_iterator(network, parent, words);
    for (const sn_tree_node *child; (child = get_next_child(network, &iterator));) {
        if (child->kind == SN_TREE_WORD_FINAL)
            add_last_phone(network, child->phone, child->value, iterator.words);
        else if (child->kind == SN_TREE_WORD_INTERNAL)
            add_successor(network,
                          make_node(SN_SEARCH_NODE_INNER, child->phone, iterator.child,
                                    iterator.words, compute_lm_lookahead(network, iterator.words)),
                          &network->graph->tree.hmms.items[child->value]);
    }
}

/* Assigns the arcs from index `first` onward to `owner`, and sorts them by cost. The sort is
 * stable, so that results are independent of the order in which the network was expanded. */
static void assign_arcs(sn_search_network *network, size_t first, sn_search_arc_list *owner)
{
    sn_search_arc *arcs = network->arcs.items + first;
    const size_t arc_count = SN_MIN(network->arcs.count - first, (size_t)UINT16_MAX);
    for (size_t i = 0; i < arc_count; i++) {
        sn_search_arc arc = arcs[i];
        arc.cost = (int16_t)(arc.cost - owner->lm_lookahead);
        size_t position = i;
        for (; position > 0 && arcs[position - 1].cost > arc.cost; position--)
            arcs[position] = arcs[position - 1];
        arcs[position] = arc;
    }
    owner->first = (uint32_t)first;
    owner->count = (uint16_t)arc_count;
}

static const sn_phone_hmm *get_initial_hmm(const sn_search_network *network,
                                           const sn_tree_node *initial_node, uint8_t left)
{
    const sn_lexical_tree *tree = &network->graph->tree;
    return &tree->hmms.items[tree->by_left_context.items[initial_node->value + left]];
}

/* Second phones do not depend on the phone before the word, so every left context shares them. */
static void add_second_phones(sn_search_network *network, uint32_t initial_node, lm_arc_range words)
{
    uint32_t *existing = sn_index_map_find_or_insert(&network->successor_map, words.first);
    if (!existing) {
        record_failure(network);
        return;
    }
    if (*existing == SN_NONE) {
        *existing = (uint32_t)network->nodes.count;
        add_children(network, initial_node, words);
        return;
    }
    const sn_lexical_tree *tree = &network->graph->tree;
    /* The existing nodes are consecutive, in order of LM arc. */
    uint32_t next_lm_arc = words.first;
    for (uint32_t n = *existing; n < network->nodes.count && next_lm_arc < words.end; n++) {
        const sn_search_node *node = &network->nodes.items[n];
        if (node->first_lm_arc != next_lm_arc || node->kind == SN_SEARCH_NODE_FIRST
            || node->kind == SN_SEARCH_NODE_SILENCE)
            break;
        next_lm_arc = node->end_lm_arc;
        const sn_phone_hmm *hmm = node->kind == SN_SEARCH_NODE_INNER
                                      ? &tree->hmms.items[tree->nodes.items[node->source].value]
                                      : nullptr;
        if (!SN_PUSH(network->arcs, make_arc(network, n, hmm)))
            record_failure(network);
    }
}

void sn_search_network_expand_node(sn_search_network *network, uint32_t node_index)
{
    const sn_search_node node = network->nodes.items[node_index];
    const lm_arc_range words = {node.first_lm_arc, node.end_lm_arc};
    const size_t first = network->arcs.count;
    if (node.kind == SN_SEARCH_NODE_INNER) {
        add_children(network, node.source, words);
    } else {
        child_iterator iterator = make_child_iterator(network, node.source, words);
        for (const sn_tree_node *initial_node; (initial_node = get_next_child(network, &iterator));)
            if (initial_node->kind == SN_TREE_WORD_INITIAL
                && memcmp(get_initial_hmm(network, initial_node, node.phone)->states, node.states,
                          sizeof node.states)
                       == 0)
                add_second_phones(network, iterator.child, iterator.words);
    }
    assign_arcs(network, first, &network->nodes.items[node_index].arcs);
}

/* Words share a first-phone node whenever their second phones give it the same tied states. */
static void add_first_phone(sn_search_network *network, const sn_word_entry *entry,
                            size_t first_search_arc, const sn_phone_hmm *hmm, lm_arc_range words)
{
    const int16_t cost = compute_lm_lookahead(network, words);
    for (size_t e = first_search_arc; e < network->arcs.count; e++) {
        sn_search_arc *arc = &network->arcs.items[e];
        sn_search_node *node = &network->nodes.items[arc->node];
        if (arc->column == hmm->states[0]
            && memcmp(node->states, hmm->states, sizeof node->states) == 0) {
            node->end_lm_arc = words.end;
            node->arcs.lm_lookahead = combine_lookaheads(network, node->arcs.lm_lookahead, cost);
            *arc = make_arc(network, arc->node, hmm);
            return;
        }
    }
    add_successor(network, make_node(SN_SEARCH_NODE_FIRST, entry->left, entry->right, words, cost),
                  hmm);
}

void sn_search_network_expand_entry(sn_search_network *network, uint32_t entry_index)
{
    sn_word_entry *entry = &network->entries.items[entry_index];
    const size_t first = network->arcs.count;
    if (entry->right == SN_SILENCE) {
        /* Silence keeps the history and has no context, so one node serves each LM state. */
        uint32_t *existing = sn_index_map_find_or_insert(&network->successor_map,
                                                         (uint64_t)1 << 32 | entry->lm_state);
        if (existing && *existing == SN_NONE) {
            *existing = (uint32_t)network->nodes.count;
            add_successor(network,
                          make_node(SN_SEARCH_NODE_SILENCE, SN_SILENCE, SN_SILENCE_FANOUT,
                                    (lm_arc_range){entry->lm_state, entry->lm_state},
                                    sn_search_network_scale_lm_cost(
                                        network, network->config->silence_lookahead_cost)),
                          nullptr);
        } else if (!existing || network->failed
                   || !SN_PUSH(network->arcs, make_arc(network, *existing, nullptr))) {
            record_failure(network);
        }
    }
    child_iterator iterator = make_child_iterator(
        network, entry->right, (lm_arc_range){entry->first_lm_arc, entry->end_lm_arc});
    for (const sn_tree_node *child; (child = get_next_child(network, &iterator));) {
        if (child->kind == SN_TREE_WORD_INITIAL)
            add_first_phone(network, entry, first, get_initial_hmm(network, child, entry->left),
                            iterator.words);
        else if (child->kind == SN_TREE_SINGLE_PHONE_WORD)
            add_last_phone(network, child->phone,
                           network->graph->tree.by_left_context.items[child->value + entry->left],
                           iterator.words);
    }
    assign_arcs(network, first, &entry->arcs);
}

uint32_t sn_search_network_add_entry(sn_search_network *network, uint32_t state, uint8_t left,
                                     uint8_t right)
{
    const sn_decoding_graph *graph = network->graph;
    sn_word_entry entry = {.arcs = {.first = SN_NONE},
                           .backoff_entry = SN_NONE,
                           .left = left,
                           .right = right,
                           .lm_state = state};
    if (right != SN_SILENCE) {
        const sn_graph_state *history = &graph->states.items[state];
        const sn_tree_node *phone = &graph->tree.nodes.items[right];
        const uint32_t end = history[1].first_arc;
        entry.first_lm_arc =
            sn_decoding_graph_find_arc(graph, history->first_arc, end, phone[-1].end_rank);
        entry.end_lm_arc =
            sn_decoding_graph_find_arc(graph, entry.first_lm_arc, end, phone->end_rank);
        entry.arcs.lm_lookahead = SN_NO_WORDS_COST;
        if (entry.first_lm_arc < entry.end_lm_arc)
            entry.arcs.lm_lookahead =
                compute_lm_lookahead(network, (lm_arc_range){entry.first_lm_arc, entry.end_lm_arc});
        entry.backoff_cost =
            clamp_cost(sn_search_network_scale_lm_cost(network, history->backoff_cost));
        if (history->backoff_state != SN_NONE)
            entry.backoff_entry =
                sn_search_network_find_or_add_entry(network, history->backoff_state, left, right);
    }
    uint32_t *index = sn_index_map_find_or_insert(&network->entry_map,
                                                  sn_make_word_entry_key(state, left, right));
    if (!index || !SN_PUSH(network->entries, entry))
        return record_failure(network);
    return *index = (uint32_t)network->entries.count - 1;
}
