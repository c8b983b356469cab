/* Storing, loading and validating the decoding graph's sections of a model file. */
#include "decoder/decoding_graph.h"

constexpr int MAX_BACKOFF_DEPTH = 32;

#define EACH_ARRAY(DO)                                                                             \
    DO(tree.nodes, "tree")                                                                         \
    DO(tree.hmms, "hmms")                                                                          \
    DO(tree.by_left_context, "by_left")                                                            \
    DO(tree.first_fanout_hmm, "first_ending")                                                      \
    DO(tree.fanout_hmms, "endings")                                                                \
    DO(tree.pronunciation_by_rank, "ranks")                                                        \
    DO(states, "states")                                                                           \
    DO(arcs, "arcs")

void sn_decoding_graph_store(const sn_decoding_graph *graph, sn_container_writer *writer,
                             const char *group)
{
    sn_container_add(writer, group, "summary", &graph->summary, 1, sizeof graph->summary);
#define STORE(array, name)                                                                         \
    sn_container_add(writer, group, name, graph->array.items, graph->array.count,                  \
                     sizeof *graph->array.items);
    EACH_ARRAY(STORE)
}

static bool is_valid_hmm(sn_phone_hmm hmm, uint32_t state_count)
{
    return hmm.states[0] < state_count && hmm.states[1] < state_count
           && hmm.states[2] < state_count;
}

static bool is_valid_fanout_hmm(const sn_fanout_hmm *fanout_hmm, uint32_t phone_count,
                                uint32_t state_count)
{
    uint64_t out_of_range_bits =
        fanout_hmm->right_contexts.bits[phone_count / 64] >> phone_count % 64;
    for (size_t i = phone_count / 64 + 1; i < SN_COUNT(fanout_hmm->right_contexts.bits); i++)
        out_of_range_bits |= fanout_hmm->right_contexts.bits[i];
    return !out_of_range_bits && is_valid_hmm(fanout_hmm->hmm, state_count);
}

/* Children must follow their parent, which excludes cycles. Ranks are not checked against the LM
 * arcs: a mismatch causes recognition errors but no invalid memory access. */
static bool is_valid_node(const sn_decoding_graph *graph, uint32_t index)
{
    const sn_lexical_tree *tree = &graph->tree;
    const sn_tree_node node = tree->nodes.items[index];
    const size_t fanout_count = tree->first_fanout_hmm.count - 1;
    if (node.phone >= graph->phone_count
        || (index < graph->phone_count) != (node.kind == SN_TREE_ROOT)
        || (node.child_count && node.first_child <= index)
        || (size_t)node.first_child + node.child_count > tree->nodes.count)
        return false;
    if (node.kind == SN_TREE_WORD_INITIAL || node.kind == SN_TREE_SINGLE_PHONE_WORD) {
        const size_t bound = node.kind == SN_TREE_WORD_INITIAL ? tree->hmms.count : fanout_count;
        bool ok = (size_t)node.value + graph->phone_count <= tree->by_left_context.count;
        for (uint32_t left = 0; ok && left < graph->phone_count; left++)
            ok = tree->by_left_context.items[node.value + left] < bound;
        return ok;
    }
    return node.kind == SN_TREE_ROOT
           || node.value < (node.kind == SN_TREE_WORD_INTERNAL ? tree->hmms.count
                            : node.kind == SN_TREE_WORD_FINAL  ? fanout_count
                                                               : 0);
}

static bool is_valid_tree(const sn_decoding_graph *graph, uint32_t state_count)
{
    const sn_lexical_tree *tree = &graph->tree;
    const uint32_t *first = tree->first_fanout_hmm.items;
    bool ok = tree->nodes.count >= graph->phone_count && tree->first_fanout_hmm.count >= 2;
    for (size_t i = 1; ok && i < tree->first_fanout_hmm.count; i++)
        ok = first[i] - first[i - 1] - 1 < graph->phone_count && first[i - 1] < first[i]
             && first[i] <= tree->fanout_hmms.count;
    for (size_t i = 0; ok && i < tree->fanout_hmms.count; i++)
        ok = is_valid_fanout_hmm(&tree->fanout_hmms.items[i], graph->phone_count, state_count);
    for (size_t i = 0; ok && i < tree->hmms.count; i++)
        ok = is_valid_hmm(tree->hmms.items[i], state_count);
    for (size_t i = 0; ok && i < tree->pronunciation_by_rank.count; i++)
        ok = tree->pronunciation_by_rank.items[i] < graph->lexicon->pronunciations.count;
    for (uint32_t i = 0; ok && i < tree->nodes.count; i++)
        ok = is_valid_node(graph, i);
    return ok;
}

/* Unsorted arcs only make words unreachable, so order is not checked. */
static bool is_valid_lm(const sn_decoding_graph *graph, uint8_t *depth)
{
    const size_t state_count = graph->states.count - 1;
    const sn_graph_state *states = graph->states.items;
    bool ok = graph->summary.start_state < state_count
              && states[state_count].first_arc == graph->arcs.count;
    for (size_t s = 0; ok && s < state_count; s++) {
        const uint32_t backoff_state = states[s].backoff_state;
        depth[s] = backoff_state < s ? depth[backoff_state] + 1 : 0;
        ok = states[s].first_arc <= states[s + 1].first_arc
             && (backoff_state < s || backoff_state == SN_NONE) && depth[s] < MAX_BACKOFF_DEPTH;
    }
    const uint32_t last_rank = (uint32_t)graph->tree.pronunciation_by_rank.count - 1;
    uint32_t sign_bits = 0; /* branch-free, so that millions of arcs take a millisecond */
    for (size_t a = 0; a < graph->arcs.count; a++)
        sign_bits |=
            (last_rank - sn_graph_arc_get_rank(graph->arcs.items[a]))
            | ((uint32_t)state_count - 1 - sn_graph_arc_get_next_state(graph->arcs.items[a]));
    return ok && sign_bits >> 31 == 0;
}

bool sn_decoding_graph_load_mapped(sn_decoding_graph *graph, const sn_container *container,
                                   const char *group, const sn_lexicon *lexicon,
                                   const sn_acoustic_model *acoustic, senone_error *error)
{
    *graph = (sn_decoding_graph){
        .lexicon = lexicon, .phone_count = acoustic->tying.phone_count, .is_memory_mapped = true};
#define MAP(array, name)                                                                           \
    graph->array.items = (void *)sn_container_find_section(                                        \
        container, group, name, sizeof *graph->array.items, &graph->array.count);
    EACH_ARRAY(MAP)
    const sn_graph_summary *summary =
        sn_container_find_exact_section(container, group, "summary", sizeof *summary, 1);
    if (!summary || graph->states.count < 2)
        return sn_fail_corrupt_model(error, group);
    graph->summary = *summary;
    SN_AUTO_ARENA sn_arena scratch = {};
    uint8_t *depth = SN_NEW(&scratch, uint8_t, graph->states.count);
    if (!depth)
        return sn_fail_memory(error);
    const bool ok = is_valid_tree(graph, acoustic->tying.state_count) && is_valid_lm(graph, depth);
    return ok || sn_fail_corrupt_model(error, group);
}
