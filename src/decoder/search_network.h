/* The visited part of the search space: pairs of an LM state and a tree node, expanded lazily and
 * cached, so that the search follows array indices as it would in a static graph. */
#ifndef SN_DECODER_SEARCH_NETWORK_H
#define SN_DECODER_SEARCH_NETWORK_H

#include "base/index_map.h"
#include "decoder/decoding_graph.h"
#include "decoder/search_config.h"
#include "decoder/word_transition_costs.h"

typedef struct {
    uint32_t node;
    uint16_t column; /* look-ahead column: the node's first state, or its phone for a fan-out */
    int16_t cost;
} sn_search_arc;

/* The outgoing arcs of a node or word entry, by increasing cost. `first` is SN_NONE until the owner
 * is expanded. */
typedef struct {
    uint32_t first;
    uint16_t count;
    int16_t lm_lookahead; /* LM cost already included in the paths within the owner */
} sn_search_arc_list;

typedef enum : uint8_t {
    SN_SEARCH_NODE_FIRST,
    SN_SEARCH_NODE_INNER,
    SN_SEARCH_NODE_LAST,
    SN_SEARCH_NODE_SILENCE
} sn_search_node_kind;

typedef struct {
    uint16_t states[SN_HMM_STATES]; /* unused for last phones and silence, which have a fan-out */
    sn_search_node_kind kind;
    uint8_t phone;        /* for a first phone, its left context */
    uint32_t token_index; /* cached by the search; may be stale */
    sn_search_arc_list arcs;
    uint32_t source;                   /* a tree node, or a fan-out */
    uint32_t first_lm_arc, end_lm_arc; /* reachable words; for silence, both hold the LM state */
} sn_search_node;

/* Entry to the words of one LM state that start with phone `right`, in left context `left`. */
typedef struct {
    sn_search_arc_list arcs;
    uint32_t backoff_entry; /* or SN_NONE */
    int16_t backoff_cost;
    uint8_t left, right;
    uint32_t candidate_index; /* cached by the search; may be stale */
    uint32_t lm_state, first_lm_arc, end_lm_arc;
} sn_word_entry;

/* The LM look-ahead of a word entry that has no words. */
constexpr int SN_NO_WORDS_COST = INT16_MAX;

typedef struct {
    const sn_decoding_graph *graph;
    const sn_search_config *config;
    uint32_t tied_state_count; /* also the look-ahead column of phone 0 */
    sn_lm_weights weights;
    int32_t lm_scale; /* converts LM costs to acoustic costs; 16 fractional bits */
    SN_ARRAY(sn_search_node) nodes;
    SN_ARRAY(sn_word_entry) entries;
    SN_ARRAY(sn_search_arc) arcs;
    sn_indices fanout_token_indices; /* `token_index` for each HMM of each fan-out node */
    sn_index_map entry_map, successor_map;
    bool failed; /* an allocation failed; the requested item is then empty or SN_NONE */
} sn_search_network;

/* Sets `weights` for the next utterance. Clears the cache if the LM weight changed, if an
 * allocation failed, or if the cache reached `config->max_network_bytes`. */
void sn_search_network_prepare(sn_search_network *network, sn_lm_weights weights);
/* Releases the cache. */
void sn_search_network_free(sn_search_network *network);

/* Converts `lm_cost` to acoustic cost units, applying the LM weight. */
static inline int32_t sn_search_network_scale_lm_cost(const sn_search_network *network,
                                                      int32_t lm_cost)
{
    return (int32_t)(((int64_t)lm_cost * network->lm_scale + (1 << 15)) >> 16);
}

/* Adds the word entry for LM `state` and phones `left` and `right`, and those on its back-off
 * chain. Returns its index, or SN_NONE on allocation failure. */
uint32_t sn_search_network_add_entry(sn_search_network *network, uint32_t state, uint8_t left,
                                     uint8_t right);

static inline uint64_t sn_make_word_entry_key(uint32_t state, uint8_t left, uint8_t right)
{
    return (uint64_t)state << 16 | (uint32_t)left << 8 | right;
}

/* As sn_search_network_add_entry, but returns the existing entry if there is one. */
static inline uint32_t sn_search_network_find_or_add_entry(sn_search_network *network,
                                                           uint32_t state, uint8_t left,
                                                           uint8_t right)
{
    const uint32_t entry =
        sn_index_map_find(&network->entry_map, sn_make_word_entry_key(state, left, right));
    return entry != SN_NONE ? entry : sn_search_network_add_entry(network, state, left, right);
}

/* These create the outgoing arcs of a word entry or node. They may reallocate `nodes` and `arcs`,
 * and set `failed` on allocation failure. */
void sn_search_network_expand_entry(sn_search_network *network, uint32_t entry_index);
void sn_search_network_expand_node(sn_search_network *network, uint32_t node_index);

#endif
