/* N-best A* search of a lattice. The heuristic is the exact Viterbi backward score, so complete
 * hypotheses leave the priority queue in score order. */
#include "base/heap.h"
#include "decoder/lattice/lattice.h"

typedef struct {
    double bound; /* score of its best completion */
    double score; /* of the partial path */
    uint32_t node, prefix;
} hypothesis;

/* A node in a trie of word sequences. Paths that differ only in their times share one. */
typedef struct {
    uint32_t parent, word, length;
} prefix;

typedef struct {
    const sn_lattice *lattice;
    uint32_t *first_arc, *visit_counts; /* by node */
    SN_ARRAY(hypothesis) heap;
    SN_ARRAY(prefix) prefixes;
    sn_index_map prefix_index, visited;
} nbest_search;

static bool has_higher_bound(const void *first, const void *second)
{
    return ((const hypothesis *)first)->bound > ((const hypothesis *)second)->bound;
}

static bool push_hypothesis(nbest_search *search, hypothesis entry)
{
    return SN_HEAP_PUSH(search->heap, &entry, has_higher_bound);
}

static bool extend_hypothesis(nbest_search *search, hypothesis from, const sn_lattice_arc *arc)
{
    hypothesis next = {.score = from.score + arc->score, .node = arc->to, .prefix = from.prefix};
    next.bound = next.score + search->lattice->nodes.items[arc->to].backward;
    if (arc->word != SN_NONE) {
        const prefix extended = {.parent = from.prefix,
                                 .word = arc->word,
                                 .length = search->prefixes.items[from.prefix].length + 1};
        uint32_t *index = sn_index_map_find_or_insert(&search->prefix_index,
                                                      (uint64_t)from.prefix << 32 | arc->word);
        if (!index || (*index == SN_NONE && !SN_PUSH(search->prefixes, extended)))
            return false;
        if (*index == SN_NONE)
            *index = (uint32_t)search->prefixes.count - 1;
        next.prefix = *index;
    }
    return next.bound == -INFINITY || push_hypothesis(search, next);
}

static bool add_nbest_entry(const nbest_search *search, hypothesis complete, sn_nbest_list *list)
{
    const prefix *prefixes = search->prefixes.items;
    const sn_nbest_entry entry = {.first_word = list->words.count,
                                  .word_count = prefixes[complete.prefix].length,
                                  .score = complete.score};
    if (!SN_RESERVE(list->words, entry.first_word + entry.word_count)
        || !SN_PUSH(list->entries, entry))
        return false;
    for (uint32_t p = complete.prefix; p != 0; p = prefixes[p].parent)
        list->words.items[entry.first_word + prefixes[p].length - 1] = prefixes[p].word;
    list->words.count += entry.word_count;
    return true;
}

static bool run_search(nbest_search *search, size_t max_entry_count, sn_nbest_list *list)
{
    const sn_lattice *lattice = search->lattice;
    for (size_t a = 0; a < lattice->arcs.count; a++)
        search->first_arc[lattice->arcs.items[a].from + 1]++;
    for (size_t n = 0; n < lattice->nodes.count; n++)
        search->first_arc[n + 1] += search->first_arc[n];
    bool ok = SN_PUSH(search->prefixes, (prefix){}) && push_hypothesis(search, (hypothesis){});
    while (ok && search->heap.count > 0 && list->entries.count < max_entry_count) {
        hypothesis best;
        SN_HEAP_POP(search->heap, &best, has_higher_bound);
        /* Only a node's best `max_entry_count` prefixes can contribute to the list. */
        if (search->visit_counts[best.node] == max_entry_count)
            continue;
        uint32_t *visited =
            sn_index_map_find_or_insert(&search->visited, (uint64_t)best.prefix << 32 | best.node);
        if (!visited)
            return false;
        if (*visited != SN_NONE)
            continue;
        *visited = ++search->visit_counts[best.node];
        if (best.node + 1 == lattice->nodes.count)
            ok = add_nbest_entry(search, best, list);
        for (uint32_t a = search->first_arc[best.node]; ok && a < search->first_arc[best.node + 1];
             a++)
            ok = extend_hypothesis(search, best, &lattice->arcs.items[a]);
    }
    return ok;
}

bool sn_lattice_get_nbest(sn_lattice *lattice, size_t max_entry_count, sn_nbest_list *list)
{
    list->entries.count = list->words.count = 0;
    if (sn_lattice_compute_viterbi(lattice) == -INFINITY)
        return true;
    nbest_search search = {.lattice = lattice,
                           .first_arc = calloc(lattice->nodes.count + 1, sizeof(uint32_t)),
                           .visit_counts = calloc(lattice->nodes.count, sizeof(uint32_t))};
    const bool ok =
        search.first_arc && search.visit_counts && run_search(&search, max_entry_count, list);
    free(search.first_arc);
    free(search.visit_counts);
    SN_FREE_ARRAYS(&search.heap, &search.prefixes);
    sn_index_map_free(&search.prefix_index);
    sn_index_map_free(&search.visited);
    return ok;
}
