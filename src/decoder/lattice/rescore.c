#include "decoder/lattice/rescore.h"

#include "decoder/lattice/history_table.h"

#include <xxhash.h>

/* Histories expanded per node. Without a limit, homophones multiply them exponentially. */
constexpr int MAX_HISTORIES = 32;

/* The preceding words as factored-LM ids, with capacity for the predicted word. */
typedef struct {
    uint32_t count, words[SN_MAX_DISTANCE + 1];
} lm_context;

/* The cached result of scoring a word in a context. Arcs that differ only in time share one. */
typedef struct {
    uint32_t next; /* index of the resulting context */
    float score;
} transition;

typedef struct sn_rescore_scratch {
    SN_ARRAY(lm_context) contexts;
    SN_ARRAY(transition) transitions;
    sn_index_map context_index, transition_index;
    sn_history_table history_table; /* its LM states are indices in `contexts` */
    sn_indices ranked;              /* the current node's histories, by decreasing score */
    sn_indices words;               /* factored-LM word id, by input arc */
    sn_lattice output;
} rescore_scratch;

typedef struct {
    const sn_lattice *input;
    const sn_factored_lm *lm;
    rescore_scratch *scratch;
    uint32_t history_length; /* number of preceding words that `lm` conditions on */
    float beam;
} rescore_job;

/* Returns the index of `words` in `contexts`, or SN_NONE on allocation failure. */
static uint32_t find_or_add_context(rescore_scratch *scratch, lm_context words)
{
    uint32_t *index = sn_index_map_find_or_insert(
        &scratch->context_index, XXH3_64bits(words.words, words.count * sizeof *words.words));
    if (index && *index == SN_NONE && SN_PUSH(scratch->contexts, words))
        *index = (uint32_t)scratch->contexts.count - 1;
    return index ? *index : SN_NONE;
}

/* Advances the context `*from` by `word`, and adds the word's log probability to `*score`. */
static bool score_word(const rescore_job *job, uint32_t *from, uint32_t word, float *score)
{
    rescore_scratch *scratch = job->scratch;
    uint32_t *index =
        sn_index_map_find_or_insert(&scratch->transition_index, (uint64_t)*from << 32 | word);
    if (!index)
        return false;
    if (*index == SN_NONE) {
        lm_context words = scratch->contexts.items[*from];
        words.words[words.count] = word;
        const float factored_log_prob =
            sn_factored_lm_score_word(job->lm, words.words, words.count);
        if (words.count < job->history_length)
            words.count++;
        else
            memmove(words.words, words.words + 1, words.count * sizeof *words.words);
        const transition added = {.next = find_or_add_context(scratch, words),
                                  .score = factored_log_prob};
        if (added.next == SN_NONE || !SN_PUSH(scratch->transitions, added))
            return false;
        *index = (uint32_t)scratch->transitions.count - 1;
    }
    *from = scratch->transitions.items[*index].next;
    *score += scratch->transitions.items[*index].score;
    return true;
}

/* Adds a rescored copy of input arc `arc_index` from history `from`; its `to` is a history index.
 * The LM score of an arc into the final node includes the sentence end, so the word and the
 * sentence end are interpolated as one event. */
static bool add_arc(const rescore_job *job, sn_lattice_history from, size_t arc_index)
{
    sn_lattice_arc arc = job->input->arcs.items[arc_index];
    const uint32_t word = job->scratch->words.items[arc_index],
                   first_marker_id = job->lm->words.count;
    const bool is_final_arc = arc.to + 1 == job->input->nodes.count;
    float factored_log_prob = 0;
    if ((word != SN_NONE && !score_word(job, &from.lm_state, word, &factored_log_prob))
        || (is_final_arc
            && !score_word(job, &from.lm_state, first_marker_id + SN_SENTENCE_END,
                           &factored_log_prob)))
        return false;
    /* A word that is OOV for the factored LM retains its n-gram score: it may be a user's word. */
    if ((word != SN_NONE || is_final_arc) && word != first_marker_id + SN_UNKNOWN_WORD) {
        const float interpolated =
            sn_factored_lm_interpolate_scores(job->lm, factored_log_prob, arc.lm_log_prob);
        arc.score += interpolated - arc.lm_log_prob;
        arc.lm_log_prob = interpolated;
    }
    arc.from = from.node;
    arc.to = sn_history_table_relax(&job->scratch->history_table, arc.to,
                                    is_final_arc ? 0 : from.lm_state, from.score + arc.score);
    return arc.to != SN_NONE && SN_PUSH(job->scratch->output.arcs, arc);
}

/* Fills `ranked` with the best `max_count` histories of `node`. */
static bool rank_histories(rescore_scratch *scratch, uint32_t node, size_t max_count)
{
    const sn_lattice_history *histories = scratch->history_table.histories.items;
    sn_indices *ranked = &scratch->ranked;
    ranked->count = 0;
    for (uint32_t h = scratch->history_table.lists.items[node].first_history; h != SN_NONE;
         h = histories[h].next) {
        if (!SN_RESERVE(*ranked, ranked->count + 1))
            return false;
        size_t position = ranked->count;
        for (; position > 0 && histories[ranked->items[position - 1]].score < histories[h].score;
             position--)
            ranked->items[position] = ranked->items[position - 1];
        ranked->items[position] = h;
        ranked->count = SN_MIN(ranked->count + 1, max_count);
    }
    return true;
}

/* Expands the histories of `node` over its arcs [first_arc, end_arc), pruning with the input
 * lattice's Viterbi scores. The best history follows every arc, so a complete path always remains.
 */
static bool expand_node(const rescore_job *job, uint32_t node, size_t first_arc, size_t end_arc)
{
    rescore_scratch *scratch = job->scratch;
    sn_history_table *table = &scratch->history_table;
    const sn_lattice_node *nodes = job->input->nodes.items;
    if (!rank_histories(scratch, node, isinf(job->beam) ? SIZE_MAX : MAX_HISTORIES))
        return false;
    for (size_t rank = 0; rank < scratch->ranked.count; rank++) {
        const uint32_t history_index = scratch->ranked.items[rank];
        const double score_deficit =
            table->lists.items[node].best_score - table->histories.items[history_index].score;
        const double beam_margin =
            job->beam - score_deficit + nodes[node].forward - nodes[0].backward;
        if (rank > 0 && beam_margin + nodes[node].backward < 0)
            break;
        if (!sn_history_table_add_node(table, history_index, nodes[node], &scratch->output))
            return false;
        /* Copied, because add_arc may reallocate the histories. */
        const sn_lattice_history from = table->histories.items[history_index];
        for (size_t a = first_arc; a < end_arc; a++) {
            const sn_lattice_arc *arc = &job->input->arcs.items[a];
            if ((rank == 0 || beam_margin + arc->score + nodes[arc->to].backward >= 0)
                && !add_arc(job, from, a))
                return false;
        }
    }
    return true;
}

static bool initialize_rescoring(const rescore_job *job, const sn_symbol_table *words)
{
    rescore_scratch *scratch = job->scratch;
    if (!sn_history_table_reset(&scratch->history_table, job->input->nodes.count)
        || !SN_RESERVE(scratch->words, job->input->arcs.count))
        return false;
    for (size_t a = 0; a < job->input->arcs.count; a++) {
        const uint32_t word = job->input->arcs.items[a].word;
        scratch->words.items[a] =
            word == SN_NONE ? SN_NONE
                            : sn_get_word_id(&job->lm->words, sn_get_word_name(words, word));
    }
    scratch->contexts.count = scratch->transitions.count = 0;
    scratch->output.nodes.count = scratch->output.arcs.count = 0;
    sn_index_map_clear(&scratch->context_index);
    sn_index_map_clear(&scratch->transition_index);
    return find_or_add_context(scratch, (lm_context){}) != SN_NONE
           && sn_history_table_relax(&scratch->history_table, 0, 0, 0) != SN_NONE;
}

static bool expand_histories(const rescore_job *job)
{
    size_t end = 0;
    for (uint32_t node = 0; node < job->input->nodes.count; node++) {
        const size_t first = end;
        while (end < job->input->arcs.count && job->input->arcs.items[end].from == node)
            end++;
        if (!expand_node(job, node, first, end))
            return false;
    }
    sn_history_table_resolve_arcs(&job->scratch->history_table, SN_NONE, &job->scratch->output);
    return true;
}

bool sn_lattice_rescore(sn_lattice *lattice, const sn_symbol_table *words, const sn_factored_lm *lm,
                        float beam, sn_rescorer *rescorer)
{
    if (sn_lattice_compute_viterbi(lattice) == -INFINITY)
        return true;
    if (!rescorer->scratch && !(rescorer->scratch = calloc(1, sizeof *rescorer->scratch)))
        return false;
    const rescore_job job = {.input = lattice,
                             .lm = lm,
                             .scratch = rescorer->scratch,
                             .history_length = sn_flm_spec_get_history_length(&lm->spec),
                             .beam = beam};
    if (!initialize_rescoring(&job, words) || !expand_histories(&job))
        return false;
    const sn_lattice rescored = job.scratch->output;
    job.scratch->output = (sn_lattice){.nodes = lattice->nodes, .arcs = lattice->arcs};
    lattice->nodes = rescored.nodes;
    lattice->arcs = rescored.arcs;
    sn_lattice_prune(lattice, beam);
    return true;
}

void sn_rescorer_free(sn_rescorer *rescorer)
{
    rescore_scratch *scratch = rescorer->scratch;
    if (!scratch)
        return;
    SN_FREE_ARRAYS(&scratch->contexts, &scratch->transitions, &scratch->ranked, &scratch->words);
    sn_index_map_free(&scratch->context_index);
    sn_index_map_free(&scratch->transition_index);
    sn_history_table_free(&scratch->history_table);
    sn_lattice_free(&scratch->output);
    free(scratch);
    rescorer->scratch = nullptr;
}
