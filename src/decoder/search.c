#include "decoder/search.h"

#include "decoder/word_transition_costs.h"

#include <math.h>

constexpr int32_t INFINITE_COST = 1 << 30;
constexpr int32_t MAX_BEAM = 1 << 28;
constexpr int HISTOGRAM_BINS = 128;

/* A cost in the high 32 bits and a backpointer in the low 32, so that one comparison selects both.
 * The backpointer indexes a word start or, if FIRST_PHONE_EXIT_FLAG is set, a first-phone exit. */
typedef int64_t packed_path;
constexpr uint32_t FIRST_PHONE_EXIT_FLAG = 1u << 31;

static inline packed_path extend_path(packed_path from, int32_t cost)
{
    return from + (packed_path)cost * ((packed_path)1 << 32);
}

static inline int32_t get_path_cost(packed_path path)
{
    return (int32_t)(path >> 32);
}

/* An active HMM instance. */
typedef struct {
    packed_path paths[SN_HMM_STATES];
    uint16_t states[SN_HMM_STATES];
    uint16_t fanout_hmm;  /* within the node's fan-out */
    uint32_t node;        /* SN_NONE when the token is free */
    int32_t pruning_cost; /* minimum over its states of path cost plus look-ahead cost */
} token;

typedef struct {
    packed_path path;
    uint32_t token;
} hmm_exit;

/* The best path into a word entry at the current frame. */
typedef struct {
    int32_t cost; /* excluding the entry's LM look-ahead */
    uint32_t entry, word_end_index;
} entry_candidate;

struct sn_search {
    const sn_decoding_graph *graph;
    sn_search_network network;
    sn_acoustic_lookahead lookahead;
    sn_backpointer_table backpointers;
    sn_search_config config;
    sn_search_options options;
    int32_t beam, phone_entry_margin, word_entry_margin; /* in acoustic cost units */
    sn_word_transition_costs transition_costs;
    SN_ARRAY(token) tokens; /* a token's index is stable while it is active */
    sn_indices active_tokens, free_tokens;
    SN_ARRAY(hmm_exit) hmm_exits;
    SN_ARRAY(entry_candidate) entry_candidates;
    size_t input_frame_count;
    bool failed;            /* an allocation failed */
    bool has_cost_overflow; /* path costs approach overflow, which implies a malformed model */

    /* State of the current frame. */
    const int16_t *frame_costs, *lookahead_costs;
    int32_t threshold;
    /* The threshold is kept within this of any path that enters a phone. Only phones that can end
     * after one frame need it, because their best path is often a new one. */
    int32_t entry_beam;
    int32_t min_entry_lookahead_cost; /* minimum look-ahead cost of any phone's first state */
};

static uint32_t get_first_phone_exit(packed_path path)
{
    return (uint32_t)path & FIRST_PHONE_EXIT_FLAG ? (uint32_t)path & ~FIRST_PHONE_EXIT_FLAG
                                                  : SN_NONE;
}

static uint32_t get_word_start(const sn_search *search, packed_path path)
{
    return get_first_phone_exit(path) == SN_NONE
               ? (uint32_t)path
               : search->backpointers.first_phone_exits.items[get_first_phone_exit(path)].start;
}

sn_search *sn_search_open_with_config(const sn_acoustic_model *acoustic,
                                      const sn_decoding_graph *graph,
                                      const sn_search_config *config, senone_error *error)
{
    if (!sn_search_config_check(config, error))
        return nullptr;
    sn_search *search = calloc(1, sizeof *search);
    if (!search || !sn_acoustic_lookahead_init(&search->lookahead, acoustic, config)) {
        sn_search_close(search);
        sn_fail_memory(error);
        return nullptr;
    }
    search->graph = graph;
    search->config = *config;
    search->network = (sn_search_network){
        .graph = graph, .config = &search->config, .tied_state_count = acoustic->tying.state_count};
    return search;
}

sn_search *sn_search_open(const sn_acoustic_model *acoustic, const sn_decoding_graph *graph,
                          senone_error *error)
{
    return sn_search_open_with_config(acoustic, graph,
                                      sn_acoustic_model_is_neural(acoustic)
                                          ? &sn_neural_search_config
                                          : &sn_default_search_config,
                                      error);
}

void sn_search_close(sn_search *search)
{
    if (!search)
        return;
    sn_search_network_free(&search->network);
    sn_acoustic_lookahead_free(&search->lookahead);
    SN_FREE_ARRAYS(&search->backpointers.starts, &search->backpointers.first_phone_exits,
                   &search->backpointers.ends, &search->tokens, &search->active_tokens,
                   &search->free_tokens, &search->hmm_exits, &search->entry_candidates);
    free(search);
}

void sn_search_start(sn_search *search, sn_scorer scorer, const sn_search_options *options)
{
    const float cost_per_nat = options->weights.lm_weight * SN_COST_SCALE;
    search->options = *options;
    search->beam = (int32_t)fminf(options->beam * cost_per_nat, (float)MAX_BEAM);
    search->phone_entry_margin = search->beam / search->config.phone_entry_margin_divisor;
    search->word_entry_margin = search->beam / 10 * search->config.word_entry_margin_tenths;
    search->transition_costs = sn_compute_word_transition_costs(options->weights);
    sn_search_network_prepare(&search->network, options->weights);
    search->backpointers.frame_count = 0;
    search->backpointers.starts.count = search->backpointers.ends.count = 0;
    search->backpointers.first_phone_exits.count = 0;
    search->tokens.count = search->active_tokens.count = search->free_tokens.count = 0;
    search->threshold = INFINITE_COST;
    search->entry_beam = 2 * MAX_BEAM;
    search->input_frame_count = 0;
    search->has_cost_overflow = false;
    search->failed = !sn_acoustic_lookahead_start(&search->lookahead, scorer);
}

/* The HMMs of a hybrid model: a path leaves the first state after one frame, for the second state
 * or for the next phone. */
static int32_t advance_two_state_tokens(sn_search *search)
{
    int32_t best_cost = INFINITE_COST;
    for (size_t i = 0; i < search->active_tokens.count; i++) {
        const uint32_t index = search->active_tokens.items[i];
        token *current = &search->tokens.items[index];
        const packed_path path = SN_MIN(current->paths[0], current->paths[1]);
        search->hmm_exits.items[i] = (hmm_exit){path, index};
        current->pruning_cost = get_path_cost(path) + search->lookahead_costs[current->states[1]];
        best_cost = SN_MIN(best_cost, current->pruning_cost);
        current->paths[0] = extend_path(0, INFINITE_COST);
        current->paths[1] = extend_path(path, search->frame_costs[current->states[1]]);
    }
    return best_cost;
}

/* Prunes the tokens above the previous frame's threshold, advances the others by one frame, and
 * fills `hmm_exits`. Returns the minimum pruning cost. */
static int32_t advance_tokens(sn_search *search)
{
    token *const tokens = search->tokens.items;
    uint32_t *const active_tokens = search->active_tokens.items;
    uint32_t *const free_tokens = search->free_tokens.items;
    size_t kept_count = 0, free_count = search->free_tokens.count;
    /* Branch-free, because the pruning decision is unpredictable. */
    for (size_t i = 0; i < search->active_tokens.count; i++) {
        const uint32_t index = active_tokens[i];
        const uint32_t is_pruned = tokens[index].pruning_cost > search->threshold;
        tokens[index].node |= 0 - is_pruned;
        active_tokens[kept_count] = free_tokens[free_count] = index;
        kept_count += 1 - is_pruned;
        free_count += is_pruned;
    }
    const int16_t *const frame_costs = search->frame_costs;
    const int16_t *const lookahead_costs = search->lookahead_costs;
    hmm_exit *const hmm_exits = search->hmm_exits.items;
    int32_t best_cost = INFINITE_COST;
    search->active_tokens.count = search->hmm_exits.count = kept_count;
    search->free_tokens.count = free_count;
    if (search->lookahead.layout.has_one_frame_phones)
        return advance_two_state_tokens(search);
    for (size_t i = 0; i < kept_count; i++) {
        token *current = &tokens[active_tokens[i]];
        const packed_path first = current->paths[0], second = SN_MIN(current->paths[1], first);
        const packed_path third = SN_MIN(current->paths[2], current->paths[1]);
        const size_t a = current->states[0], b = current->states[1], c = current->states[2];
        hmm_exits[i] = (hmm_exit){current->paths[2], active_tokens[i]};
        const int32_t min_first_two = SN_MIN(get_path_cost(first) + lookahead_costs[a],
                                             get_path_cost(second) + lookahead_costs[b]);
        current->pruning_cost = SN_MIN(min_first_two, get_path_cost(third) + lookahead_costs[c]);
        best_cost = SN_MIN(best_cost, current->pruning_cost);
        current->paths[0] = extend_path(first, frame_costs[a]);
        current->paths[1] = extend_path(second, frame_costs[b]);
        current->paths[2] = extend_path(third, frame_costs[c]);
    }
    return best_cost;
}

/* Histogram pruning: returns the beam that leaves about `max_tokens` tokens active. */
static int32_t compute_histogram_beam(const sn_search *search, int32_t best_cost)
{
    if (search->active_tokens.count <= search->options.max_tokens)
        return search->beam;
    const int32_t bin_width = search->beam / HISTOGRAM_BINS + 1;
    const float inverse_bin_width = 1 / (float)bin_width;
    uint32_t histogram[HISTOGRAM_BINS + 1] = {};
    for (size_t i = 0; i < search->active_tokens.count; i++) {
        const float bin =
            (float)(search->tokens.items[search->active_tokens.items[i]].pruning_cost - best_cost)
            * inverse_bin_width;
        histogram[(size_t)SN_MIN(bin, (float)HISTOGRAM_BINS)]++;
    }
    int32_t bin_count = 1;
    for (uint32_t cumulative_count = histogram[0]; bin_count < HISTOGRAM_BINS; bin_count++)
        if ((cumulative_count += histogram[bin_count]) > search->options.max_tokens)
            break;
    const int32_t min_beam = search->beam / search->config.min_histogram_beam_divisor;
    return SN_MIN(SN_MAX(bin_count * bin_width, min_beam), search->beam);
}

static bool allocate_token(sn_search *search)
{
    const size_t count = search->tokens.count + 1;
    if (!SN_RESERVE(search->tokens, count) || !SN_RESERVE(search->active_tokens, count)
        || !SN_RESERVE(search->free_tokens, count + 1) || !SN_RESERVE(search->hmm_exits, count)) {
        search->failed = true;
        return false;
    }
    search->free_tokens.items[search->free_tokens.count++] = (uint32_t)search->tokens.count++;
    return true;
}

/* Recombines `entry_path` into the node's token, or activates a new token. `*token_index` may be
 * stale; it is valid only if that token refers to the same `node` and `fanout_hmm`. */
static inline void enter_hmm(sn_search *search, uint32_t *token_index, uint32_t node,
                             uint16_t fanout_hmm, const uint16_t *states, packed_path entry_path)
{
    const int32_t pruning_cost = get_path_cost(entry_path) + search->lookahead_costs[states[0]];
    search->threshold = SN_MIN(search->threshold, pruning_cost + search->entry_beam);
    entry_path = extend_path(entry_path, search->frame_costs[states[0]]);
    if (*token_index < search->tokens.count) {
        token *current = &search->tokens.items[*token_index];
        if (current->node == node && current->fanout_hmm == fanout_hmm) {
            current->paths[0] = SN_MIN(current->paths[0], entry_path);
            current->pruning_cost = SN_MIN(current->pruning_cost, pruning_cost);
            return;
        }
    }
    if (search->free_tokens.count == 0 && !allocate_token(search))
        return;
    *token_index = search->active_tokens.items[search->active_tokens.count++] =
        search->free_tokens.items[--search->free_tokens.count];
    search->tokens.items[*token_index] =
        (token){.paths = {entry_path, extend_path(0, INFINITE_COST), extend_path(0, INFINITE_COST)},
                .states = {states[0], states[1], states[2]},
                .fanout_hmm = fanout_hmm,
                .node = node,
                .pruning_cost = pruning_cost};
}

static void enter_fanout(sn_search *search, uint32_t node_index, packed_path entry_path)
{
    const sn_lexical_tree *tree = &search->graph->tree;
    sn_indices *token_indices = &search->network.fanout_token_indices;
    sn_search_node *node = &search->network.nodes.items[node_index];
    const uint32_t *first = &tree->first_fanout_hmm.items[node->source];
    const sn_fanout_hmm *fanout_hmms = tree->fanout_hmms.items + first[0];
    const uint16_t hmm_count = (uint16_t)(first[1] - first[0]);
    /* A fan-out node has no arcs, so `arcs.first` holds its offset in `token_indices`. */
    if (node->arcs.first == SN_NONE) {
        if (!SN_RESERVE(*token_indices, token_indices->count + hmm_count)) {
            search->failed = true;
            return;
        }
        node->arcs.first = (uint32_t)token_indices->count;
        memset(token_indices->items + token_indices->count, 0xff,
               hmm_count * sizeof *token_indices->items);
        token_indices->count += hmm_count;
    }
    const int32_t beam_margin = search->threshold - get_path_cost(entry_path);
    for (uint16_t i = 0; i < hmm_count; i++) {
        const sn_phone_hmm *hmm = &fanout_hmms[i].hmm;
        if (hmm->transition_cost + search->lookahead_costs[hmm->states[0]] <= beam_margin)
            enter_hmm(search, &token_indices->items[node->arcs.first + i], node_index, i,
                      hmm->states, extend_path(entry_path, hmm->transition_cost));
    }
}

/* Extends `from` along each of `arcs` that is within the beam, and returns true if any is.
 * `min_lookahead_cost` is a lower bound on the look-ahead costs of their destinations. */
static inline bool follow_arcs(sn_search *search, sn_search_arc_list arcs, packed_path from,
                               int32_t min_lookahead_cost)
{
    const int32_t beam_margin = search->threshold - get_path_cost(from);
    const sn_search_arc *arc = search->network.arcs.items + arcs.first;
    bool is_any_taken = false;
    for (const sn_search_arc *end = arc + arcs.count;
         arc < end && arc->cost + min_lookahead_cost <= beam_margin; arc++) {
        if (arc->cost + search->lookahead_costs[arc->column] > beam_margin)
            continue;
        is_any_taken = true;
        sn_search_node *node = &search->network.nodes.items[arc->node];
        if (arc->column >= search->network.tied_state_count)
            enter_fanout(search, arc->node, extend_path(from, arc->cost));
        else
            enter_hmm(search, &node->token_index, arc->node, 0, node->states,
                      extend_path(from, arc->cost));
    }
    return is_any_taken;
}

/* Propagates the word end `word_end_index` to the word entry `entry_index` and along its back-off
 * chain. Returns true if, at any entry, the cost plus the LM look-ahead is at most `cost_limit`. */
static bool propagate_to_backoff_states(sn_search *search, uint32_t entry_index, int32_t cost,
                                        int32_t cost_limit, uint32_t word_end_index)
{
    bool is_within_beam = false;
    while (entry_index != SN_NONE) {
        sn_word_entry *entry = &search->network.entries.items[entry_index];
        if (entry->arcs.lm_lookahead != SN_NO_WORDS_COST
            && cost + entry->arcs.lm_lookahead <= cost_limit) {
            is_within_beam = true;
            const entry_candidate candidate = {
                .cost = cost, .entry = entry_index, .word_end_index = word_end_index};
            if (entry->candidate_index >= search->entry_candidates.count
                || search->entry_candidates.items[entry->candidate_index].entry != entry_index) {
                entry->candidate_index = (uint32_t)search->entry_candidates.count;
                search->failed |= !SN_PUSH(search->entry_candidates, candidate);
            } else if (cost < search->entry_candidates.items[entry->candidate_index].cost) {
                search->entry_candidates.items[entry->candidate_index] = candidate;
            }
        }
        cost += entry->backoff_cost;
        entry_index = entry->backoff_entry;
    }
    return is_within_beam;
}

/* Propagates `end` to each phone of `right_contexts` that is within the word-entry beam. Returns
 * true if any word entry accepts it. */
static bool propagate_word_end(sn_search *search, const sn_word_end *end,
                               const sn_phone_set *right_contexts, sn_silence_costs silence_costs,
                               uint32_t word_end_index)
{
    const int16_t *lookahead_costs = search->lookahead_costs + search->network.tied_state_count;
    bool is_within_beam = false;
    for (uint32_t base = 0; base < search->graph->phone_count; base += 64) {
        uint64_t remaining_bits = right_contexts->bits[base / 64];
        for (; remaining_bits; remaining_bits &= remaining_bits - 1) {
            const uint32_t right = base + (uint32_t)__builtin_ctzll(remaining_bits);
            const int32_t cost_limit = search->threshold - lookahead_costs[right];
            const int32_t cost = end->cost
                                 + (right == SN_SILENCE ? silence_costs.silence_cost
                                                        : silence_costs.no_silence_cost);
            const uint8_t left = right == SN_SILENCE ? SN_SILENCE : end->phone;
            if (cost + search->word_entry_margin <= cost_limit)
                is_within_beam |= propagate_to_backoff_states(
                    search,
                    sn_search_network_find_or_add_entry(&search->network, end->lm_state, left,
                                                        (uint8_t)right),
                    cost, cost_limit, word_end_index);
        }
    }
    return is_within_beam;
}

static void record_word_end(sn_search *search, const sn_word_end *end,
                            sn_silence_costs silence_costs, bool is_last_frame)
{
    const sn_phone_set *right_contexts =
        &search->graph->tree.fanout_hmms.items[end->fanout_hmm].right_contexts;
    if (is_last_frame
        || propagate_word_end(search, end, right_contexts, silence_costs,
                              (uint32_t)search->backpointers.ends.count))
        search->failed |= !SN_PUSH(search->backpointers.ends, *end);
}

static void end_words(sn_search *search, const sn_search_node *node, hmm_exit exit_record,
                      bool is_last_frame)
{
    const sn_decoding_graph *graph = search->graph;
    const int32_t cost = get_path_cost(exit_record.path) - node->arcs.lm_lookahead;
    const uint32_t start = get_word_start(search, exit_record.path);
    sn_word_end end = {.frame = search->backpointers.frame_count,
                       .start = start,
                       .first_phone_exit = get_first_phone_exit(exit_record.path),
                       .rank = SN_NONE,
                       .fanout_hmm = graph->tree.first_fanout_hmm.items[node->source]
                                     + search->tokens.items[exit_record.token].fanout_hmm,
                       .lm_state = node->first_lm_arc,
                       .cost = cost,
                       .acoustic_cost = cost - search->backpointers.starts.items[start].cost,
                       .phone = node->phone};
    const int32_t cost_limit = is_last_frame ? INT32_MAX
                                             : search->threshold - search->min_entry_lookahead_cost
                                                   - search->word_entry_margin
                                                   - search->transition_costs.word_penalty;
    if (node->kind == SN_SEARCH_NODE_SILENCE)
        record_word_end(search, &end, sn_compute_silence_costs(&search->transition_costs, nullptr),
                        is_last_frame);
    for (uint32_t a = node->first_lm_arc; a < node->end_lm_arc; a++) { /* homophones */
        const sn_graph_arc arc = graph->arcs.items[a];
        const int32_t cost_with_lm =
            cost + sn_search_network_scale_lm_cost(&search->network, sn_graph_arc_get_cost(arc));
        if (cost_with_lm > cost_limit) /* prunes most words without a lexicon access */
            continue;
        end.rank = sn_graph_arc_get_rank(arc);
        end.lm_state = sn_graph_arc_get_next_state(arc);
        const sn_pronunciation *pronunciation =
            sn_decoding_graph_get_pronunciation(graph, end.rank);
        end.cost = cost_with_lm + sn_compute_word_cost(&search->transition_costs, pronunciation);
        record_word_end(search, &end,
                        sn_compute_silence_costs(&search->transition_costs, pronunciation),
                        is_last_frame);
    }
}

static void start_words(sn_search *search)
{
    sn_search_network *network = &search->network;
    for (size_t i = 0; i < search->entry_candidates.count; i++) {
        const entry_candidate candidate = search->entry_candidates.items[i];
        const sn_word_entry *entry = &network->entries.items[candidate.entry];
        if (entry->arcs.first == SN_NONE)
            sn_search_network_expand_entry(network, candidate.entry);
        const sn_word_start start = {.frame = search->backpointers.frame_count,
                                     .previous_word_end = candidate.word_end_index,
                                     .lm_state = entry->lm_state,
                                     .cost = candidate.cost,
                                     .left = entry->left,
                                     .right = entry->right};
        const packed_path from = extend_path((packed_path)search->backpointers.starts.count,
                                             candidate.cost + entry->arcs.lm_lookahead);
        if (follow_arcs(search, entry->arcs, from,
                        search->lookahead_costs[network->tied_state_count + entry->right]))
            search->failed |= !SN_PUSH(search->backpointers.starts, start);
    }
    search->entry_candidates.count = 0;
}

static void record_first_phone_exit(sn_search *search, const sn_search_node *node,
                                    packed_path exit_path)
{
    const uint32_t start = (uint32_t)exit_path;
    const sn_first_phone_exit first_phone_exit = {
        .frame = search->backpointers.frame_count,
        .start = start,
        .acoustic_cost = get_path_cost(exit_path) - node->arcs.lm_lookahead
                         - search->backpointers.starts.items[start].cost,
        .states = {node->states[0], node->states[1], node->states[2]}};
    search->failed |= !SN_PUSH(search->backpointers.first_phone_exits, first_phone_exit);
}

/* Each exit causes a chain of dependent cache misses. A separate pass over all exits lets the
 * misses of different exits overlap. */
static void prefetch_hmm_exits(const sn_search *search, size_t exit_count)
{
    const sn_search_network *network = &search->network;
    for (size_t i = 0; i < exit_count; i++) {
        const sn_search_node *node =
            &network->nodes.items[search->tokens.items[search->hmm_exits.items[i].token].node];
        const uintptr_t arc_address =
            (uintptr_t)network->arcs.items + node->arcs.first * sizeof(sn_search_arc);
        const uintptr_t lm_arc_address =
            (uintptr_t)search->graph->arcs.items + node->first_lm_arc * sizeof(sn_graph_arc);
        const bool has_arcs = node->kind < SN_SEARCH_NODE_LAST && node->arcs.first != SN_NONE;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is only prefetched
        __builtin_prefetch((const void *)(has_arcs ? arc_address : lm_arc_address));
    }
}

static void propagate_hmm_exits(sn_search *search)
{
    const int32_t min_entry_lookahead_cost = search->min_entry_lookahead_cost;
    sn_search_network *network = &search->network;
    const int32_t cost_limit = search->threshold - min_entry_lookahead_cost;
    size_t exit_count = 0;
    for (size_t i = 0; i < search->hmm_exits.count; i++) {
        const hmm_exit exit_record = search->hmm_exits.items[exit_count] =
            search->hmm_exits.items[i];
        exit_count += get_path_cost(exit_record.path) <= cost_limit;
    }
    prefetch_hmm_exits(search, exit_count);
    for (size_t i = 0; i < exit_count; i++) {
        const hmm_exit exit_record = search->hmm_exits.items[i];
        const uint32_t node_index = search->tokens.items[exit_record.token].node;
        if (network->nodes.items[node_index].kind >= SN_SEARCH_NODE_LAST) {
            end_words(search, &network->nodes.items[node_index], exit_record, false);
            continue;
        }
        if (network->nodes.items[node_index].arcs.first == SN_NONE)
            sn_search_network_expand_node(network, node_index);
        const sn_search_node *node = &network->nodes.items[node_index];
        const packed_path successor_path =
            node->kind == SN_SEARCH_NODE_FIRST
                ? extend_path(FIRST_PHONE_EXIT_FLAG
                                  | (packed_path)search->backpointers.first_phone_exits.count,
                              get_path_cost(exit_record.path))
                : exit_record.path;
        if (follow_arcs(search, node->arcs, successor_path, min_entry_lookahead_cost)
            && node->kind == SN_SEARCH_NODE_FIRST)
            record_first_phone_exit(search, node, exit_record.path);
    }
}

static void search_frame(sn_search *search)
{
    search->frame_costs =
        sn_acoustic_lookahead_get_frame_costs(&search->lookahead, search->backpointers.frame_count);
    search->lookahead_costs = sn_acoustic_lookahead_get_lookahead_costs(
        &search->lookahead, search->backpointers.frame_count);
    search->min_entry_lookahead_cost = INT16_MAX;
    for (uint32_t phone = 0; phone < search->graph->phone_count; phone++)
        search->min_entry_lookahead_cost =
            SN_MIN(search->min_entry_lookahead_cost,
                   search->lookahead_costs[search->network.tied_state_count + phone]);
    if (search->backpointers.frame_count == 0) {
        const sn_word_end start = {.lm_state = search->graph->summary.start_state,
                                   .phone = SN_SILENCE};
        const sn_lexical_tree *tree = &search->graph->tree;
        const sn_phone_set *all_phones =
            &tree->fanout_hmms.items[tree->first_fanout_hmm.items[SN_SILENCE_FANOUT]]
                 .right_contexts;
        search->threshold =
            search->lookahead_costs[search->network.tied_state_count + SN_SILENCE] + search->beam;
        propagate_word_end(search, &start, all_phones, (sn_silence_costs){}, SN_NONE);
    } else {
        const int32_t best_cost = advance_tokens(search);
        search->has_cost_overflow =
            search->active_tokens.count && abs(best_cost) > INFINITE_COST / 2;
        const int32_t beam = compute_histogram_beam(search, best_cost) - search->phone_entry_margin;
        search->threshold = best_cost + beam;
        if (search->lookahead.layout.has_one_frame_phones)
            search->entry_beam = beam;
        propagate_hmm_exits(search);
    }
    start_words(search);
    search->threshold += search->phone_entry_margin;
    search->backpointers.frame_count++;
}

static void search_scored_frames(sn_search *search, bool is_final)
{
    while (!search->failed && !search->has_cost_overflow
           && sn_acoustic_lookahead_advance(&search->lookahead, is_final))
        while (search->backpointers.frame_count < search->lookahead.ready_frame_count
               && !search->has_cost_overflow && !(search->failed |= search->network.failed))
            search_frame(search);
}

static bool search_ready_frames(sn_search *search, bool is_final, senone_error *error)
{
    for (size_t frame_count = 1;
         frame_count > 0 && !search->failed && !search->has_cost_overflow;) {
        search->failed |=
            !sn_acoustic_lookahead_score_block(&search->lookahead, is_final, &frame_count);
        search_scored_frames(search, is_final && frame_count == 0);
    }
    if (search->has_cost_overflow)
        return sn_fail_corrupt_model(error, "graph");
    return !(search->failed || search->network.failed) || sn_fail_memory(error);
}

bool sn_search_feed(sn_search *search, const float *features, size_t frame_count,
                    senone_error *error)
{
    const size_t total_frame_count = search->input_frame_count += frame_count;
    if (total_frame_count > SN_MAX_SEARCH_FRAMES)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "an utterance of %zu frames exceeds the limit of %d frames (%d seconds)",
                       total_frame_count, SN_MAX_SEARCH_FRAMES,
                       SN_MAX_SEARCH_FRAMES / SN_FRAMES_PER_SECOND);
    if (search->failed)
        return sn_fail_memory(error);
    for (size_t accepted_count = 0; accepted_count < frame_count;) {
        accepted_count += sn_scoring_accept_frames(&search->lookahead.session,
                                                   features + accepted_count * SN_FEATURE_STRIDE,
                                                   frame_count - accepted_count);
        if (!search_ready_frames(search, false, error))
            return false;
    }
    return true;
}

bool sn_search_finish(sn_search *search, senone_error *error)
{
    if (!search_ready_frames(search, true, error))
        return false;
    for (size_t i = 0; i < search->active_tokens.count; i++) {
        const token *current = &search->tokens.items[search->active_tokens.items[i]];
        const sn_search_node *node = &search->network.nodes.items[current->node];
        const hmm_exit exit_record = {search->lookahead.layout.has_one_frame_phones
                                          ? SN_MIN(current->paths[0], current->paths[1])
                                          : current->paths[SN_HMM_STATES - 1],
                                      search->active_tokens.items[i]};
        if (node->kind >= SN_SEARCH_NODE_LAST
            && get_path_cost(exit_record.path) < INFINITE_COST / 2 + INFINITE_COST / 4)
            end_words(search, node, exit_record, true);
    }
    return !search->failed || sn_fail_memory(error);
}

const sn_search_config *sn_search_get_config(const sn_search *search)
{
    return &search->config;
}

const sn_backpointer_table *sn_search_get_backpointer_table(const sn_search *search)
{
    return &search->backpointers;
}

uint32_t sn_search_get_best_backpointer(const sn_search *search)
{
    const token *best_token = nullptr;
    for (size_t i = 0; i < search->active_tokens.count; i++) {
        const token *current = &search->tokens.items[search->active_tokens.items[i]];
        best_token =
            !best_token || current->pruning_cost < best_token->pruning_cost ? current : best_token;
    }
    return best_token
               ? get_word_start(search, SN_MIN(SN_MIN(best_token->paths[0], best_token->paths[1]),
                                               best_token->paths[2]))
               : SN_NONE;
}

sn_acoustic_lookahead *sn_search_get_acoustic_lookahead(sn_search *search)
{
    return &search->lookahead;
}
