/* The lexicon as a prefix tree of HMMs, and the language model indexed by that tree.
 *
 * Pronunciations are ranked depth first, so a tree node covers a range of ranks. Each LM state's
 * arcs are sorted by rank, so the words below a node are a contiguous range of them, and LM
 * look-ahead is computed over a range that shrinks with depth. */
#ifndef SN_DECODER_DECODING_GRAPH_H
#define SN_DECODER_DECODING_GRAPH_H

#include "acoustic/acoustic_model.h"
#include "lm/fsa.h"

typedef enum : uint8_t {
    /* All words that start with one phone. Node p is the root for phone p. */
    SN_TREE_ROOT,
    /* A first phone before a given second phone. Its HMM is by_left_context[value + left phone]. */
    SN_TREE_WORD_INITIAL,
    /* A single-phone word. Its fan-out is by_left_context[value + left phone]. */
    SN_TREE_SINGLE_PHONE_WORD,
    /* An inner phone. `value` is its HMM. */
    SN_TREE_WORD_INTERNAL,
    /* A last phone. `value` is its fan-out. */
    SN_TREE_WORD_FINAL
} sn_tree_kind;

typedef struct {
    uint32_t end_rank; /* the rank range starts at the previous sibling's `end_rank` */
    uint32_t first_child, value;
    uint16_t child_count;
    sn_tree_kind kind;
    uint8_t phone;
} sn_tree_node;

static_assert(sizeof(sn_tree_node) == 16);
static_assert(offsetof(sn_tree_node, end_rank) == 0);
static_assert(offsetof(sn_tree_node, first_child) == 4);
static_assert(offsetof(sn_tree_node, value) == 8);
static_assert(offsetof(sn_tree_node, child_count) == 12);
static_assert(offsetof(sn_tree_node, kind) == 14);
static_assert(offsetof(sn_tree_node, phone) == 15);

/* The HMM of a word's last phone for a set of right contexts that share tied states. */
typedef struct {
    sn_phone_set right_contexts;
    sn_phone_hmm hmm;
} sn_fanout_hmm;

static_assert(sizeof(sn_fanout_hmm) == 40);
static_assert(offsetof(sn_fanout_hmm, right_contexts) == 0);
static_assert(offsetof(sn_fanout_hmm, hmm) == 32);

constexpr int SN_SILENCE_FANOUT = 0;

typedef struct {
    SN_ARRAY(sn_tree_node) nodes;
    SN_ARRAY(sn_phone_hmm) hmms;
    sn_indices by_left_context;
    sn_indices first_fanout_hmm; /* by fan-out, plus a sentinel entry */
    SN_ARRAY(sn_fanout_hmm) fanout_hmms;
    sn_indices pronunciation_by_rank;
} sn_lexical_tree;

/* LM costs are negative natural logs, in units of 1 / SN_LM_SCALE. */
constexpr int SN_LM_SCALE = 256;
constexpr int SN_LM_INFINITE_COST = INT16_MAX;

typedef struct {
    uint32_t first_arc, backoff_state;
    int16_t backoff_cost, final_cost;
} sn_graph_state;

static_assert(sizeof(sn_graph_state) == 12);
static_assert(offsetof(sn_graph_state, first_arc) == 0);
static_assert(offsetof(sn_graph_state, backoff_state) == 4);
static_assert(offsetof(sn_graph_state, backoff_cost) == 8);
static_assert(offsetof(sn_graph_state, final_cost) == 10);

/* Bit fields, most significant first: rank, next state, and cost plus SN_ARC_BIAS. */
typedef uint64_t sn_graph_arc;
constexpr int SN_RANK_BITS = 22;
constexpr int SN_STATE_BITS = 27;
constexpr int SN_ARC_COST_BITS = 15;
constexpr int SN_ARC_BIAS = 4096;
static_assert(SN_RANK_BITS + SN_STATE_BITS + SN_ARC_COST_BITS == 64);

static inline uint32_t sn_graph_arc_get_rank(sn_graph_arc arc)
{
    return (uint32_t)(arc >> (SN_STATE_BITS + SN_ARC_COST_BITS));
}

static inline uint32_t sn_graph_arc_get_next_state(sn_graph_arc arc)
{
    return (uint32_t)(arc >> SN_ARC_COST_BITS) & ((1u << SN_STATE_BITS) - 1);
}

static inline int32_t sn_graph_arc_get_cost(sn_graph_arc arc)
{
    return (int32_t)(arc & ((1u << SN_ARC_COST_BITS) - 1)) - SN_ARC_BIAS;
}

/* Stored in models. */
typedef struct {
    uint32_t start_state, order; /* as in sn_lm_fsa */
    uint32_t word_count, ngram_count;
} sn_graph_summary;

static_assert(sizeof(sn_graph_summary) == 16);
static_assert(offsetof(sn_graph_summary, start_state) == 0);
static_assert(offsetof(sn_graph_summary, order) == 4);
static_assert(offsetof(sn_graph_summary, word_count) == 8);
static_assert(offsetof(sn_graph_summary, ngram_count) == 12);

typedef struct {
    const sn_lexicon *lexicon;
    uint32_t phone_count;
    sn_lexical_tree tree;
    SN_ARRAY(sn_graph_state) states; /* plus a sentinel entry that ends the last state's arcs */
    SN_ARRAY(sn_graph_arc) arcs;
    sn_graph_summary summary;
    bool is_memory_mapped;
} sn_decoding_graph;

/* Returns true if `graph` was built from a grammar, whose states are not histories of words. */
static inline bool sn_decoding_graph_is_grammar(const sn_decoding_graph *graph)
{
    return graph->summary.order == 0;
}

/* Builds `graph` from `lm`, omitting words that are not in `lexicon`. `lexicon` must outlive the
 * graph. On failure, returns false, sets `error` and leaves `graph` empty. */
[[nodiscard]] bool sn_decoding_graph_build(sn_decoding_graph *graph, const sn_lm_fsa *lm,
                                           const sn_lexicon *lexicon,
                                           const sn_acoustic_model *acoustic, senone_error *error);
/* Reconstructs the graph's LM, with quantized costs, in `lm`, which the caller releases with
 * sn_lm_fsa_free. Returns false and sets `error` on allocation failure. */
[[nodiscard]] bool sn_decoding_graph_extract_lm(const sn_decoding_graph *graph, sn_lm_fsa *lm,
                                                senone_error *error);
/* Releases the arrays, unless they are memory-mapped, and leaves `graph` empty. */
void sn_decoding_graph_free(sn_decoding_graph *graph);

/* Builds `tree` from the pronunciations listed in `tree->pronunciation_by_rank`, and sorts that
 * array by rank. Returns false on allocation failure. */
[[nodiscard]] bool sn_lexical_tree_build(sn_lexical_tree *tree, const sn_lexicon *lexicon,
                                         const sn_acoustic_model *acoustic);

/* Returns the lexicon entry of the pronunciation with `rank`. */
static inline const sn_pronunciation *
sn_decoding_graph_get_pronunciation(const sn_decoding_graph *graph, uint32_t rank)
{
    return &graph->lexicon->pronunciations.items[graph->tree.pronunciation_by_rank.items[rank]];
}

/* Returns the first arc in [first_arc, end_arc) whose rank is at least `rank`, or `end_arc`. */
static inline uint32_t sn_decoding_graph_find_arc(const sn_decoding_graph *graph,
                                                  uint32_t first_arc, uint32_t end_arc,
                                                  uint32_t rank)
{
    uint32_t count = end_arc - first_arc;
    while (count > 0) {
        const uint32_t half = count / 2;
        const bool is_below = sn_graph_arc_get_rank(graph->arcs.items[first_arc + half]) < rank;
        first_arc += is_below ? count - half : 0;
        count = half;
    }
    return first_arc;
}

/* Sets `*cost` and `*next_state` for the word of pronunciation `rank` in LM `state`, with exact
 * back-off. Returns false if the LM does not allow the word in that state. */
[[nodiscard]] bool sn_decoding_graph_score_word(const sn_decoding_graph *graph, uint32_t state,
                                                uint32_t rank, int32_t *cost, uint32_t *next_state);

/* Adds the graph's sections to `writer`. */
void sn_decoding_graph_store(const sn_decoding_graph *graph, sn_container_writer *writer,
                             const char *group);
/* Points `graph` at the sections of `container` and validates them. `container` and `lexicon` must
 * outlive the graph. Returns false and sets `error` on corruption or allocation failure. */
[[nodiscard]] bool sn_decoding_graph_load_mapped(sn_decoding_graph *graph,
                                                 const sn_container *container, const char *group,
                                                 const sn_lexicon *lexicon,
                                                 const sn_acoustic_model *acoustic,
                                                 senone_error *error);

#endif
