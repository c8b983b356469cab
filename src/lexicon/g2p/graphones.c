#include "lexicon/g2p/graphones.h"

#include "base/index_map.h"

#include <math.h>

constexpr int MAX_ENTRY_LENGTH = 48; /* letters or phones; longer entries are skipped */
constexpr int ITERATION_COUNT = 10;  /* all but the last use a sample */
constexpr int SAMPLE_SIZE = 12000;   /* pronunciations */
/* Integer costs break the tie in "ll" identically in every word. */
constexpr int COST_SCALE = 1 << 10;
constexpr int MAX_EDGES = MAX_ENTRY_LENGTH * (MAX_ENTRY_LENGTH + 1) * (SN_MAX_GRAPHONE_PHONES + 1);
constexpr int MAX_NODES = (MAX_ENTRY_LENGTH + 1) * (MAX_ENTRY_LENGTH + 1);

typedef struct {
    sn_graphone graphone;
    double weight, count;
    int32_t cost;
    uint32_t token; /* SN_NONE until it is on a best path */
} candidate;

/* A lattice node is a pair of consumed letter and phone counts. */
typedef struct {
    uint16_t from, to;
    uint32_t candidate;
} edge;

typedef struct {
    const sn_lexicon *lexicon;
    uint32_t default_max_span; /* maximum phones per letter, unless the word needs more */
    double mean_span, unseen_weight;
    sn_index_map candidate_indices;
    SN_ARRAY(candidate) candidates;
    uint32_t edge_count, node_count;
    edge edges[MAX_EDGES]; /* all alignments of one pronunciation, in topological order */
    double forward[MAX_NODES], backward[MAX_NODES];
    int32_t costs[MAX_NODES];
    uint32_t best_edges[MAX_NODES];
} graphone_aligner;

/* Slightly below 1 for an alphabet; higher for syllabaries and ideographs. */
static double compute_phones_per_letter(const sn_lexicon *lexicon)
{
    size_t letter_count = 1, phone_count = 0;
    for (uint32_t word = 0; word < lexicon->words.count; word++) {
        sn_code_points code_points;
        sn_decompose_text(sn_get_symbol_span(&lexicon->words, word), &code_points);
        letter_count += code_points.count;
        phone_count +=
            lexicon->pronunciations.items[lexicon->first_pronunciation.items[word]].length;
    }
    return fmin((double)phone_count / (double)letter_count, SN_MAX_GRAPHONE_PHONES);
}

static uint32_t find_candidate(graphone_aligner *aligner, sn_graphone graphone, uint32_t span)
{
    uint32_t *candidate_index = sn_index_map_find_or_insert(&aligner->candidate_indices, graphone);
    if (candidate_index && *candidate_index == SN_NONE) {
        /* The prior favors spans near the mean. It initializes EM, and dominates for a tiny
         * dictionary. */
        const double prior = exp(-2 * (span - aligner->mean_span) * (span - aligner->mean_span));
        const candidate new_candidate = {
            .graphone = graphone, .weight = aligner->unseen_weight * prior, .token = SN_NONE};
        if (SN_PUSH(aligner->candidates, new_candidate))
            *candidate_index = (uint32_t)aligner->candidates.count - 1;
    }
    return candidate_index ? *candidate_index : SN_NONE;
}

/* Produces no edges for an entry that cannot be aligned. */
static bool build_edges(graphone_aligner *aligner, uint32_t pronunciation)
{
    const sn_pronunciation *entry = &aligner->lexicon->pronunciations.items[pronunciation];
    const uint8_t *phones = sn_lexicon_get_phones(aligner->lexicon, pronunciation);
    sn_code_points code_points;
    sn_decompose_text(sn_get_symbol_span(&aligner->lexicon->words, entry->word), &code_points);
    const uint32_t n = code_points.count, m = entry->length;
    aligner->edge_count = 0;
    if (n > MAX_ENTRY_LENGTH || m > MAX_ENTRY_LENGTH || m > n * SN_MAX_GRAPHONE_PHONES || n == 0)
        return true;
    const uint32_t max_span = SN_MAX(aligner->default_max_span, (m + n - 1) / n);
    aligner->node_count = (n + 1) * (m + 1);
    for (uint32_t i = 0; i < n; i++) {
        const uint32_t remaining_capacity =
            (n - i - 1) * max_span; /* maximum phone count of the later letters */
        for (uint32_t j = m - SN_MIN(m, remaining_capacity + max_span);
             j <= SN_MIN(m, i * max_span); j++) {
            sn_graphone graphone = (sn_graphone)code_points.items[i] << SN_GRAPHONE_LETTER_SHIFT;
            for (uint32_t span = 0; span <= SN_MIN(max_span, m - j); span++) {
                if (span > 0)
                    graphone |= (sn_graphone)phones[j + span - 1] << 8 * (span - 1);
                if (j + span + remaining_capacity < m)
                    continue;
                const uint32_t from = i * (m + 1) + j,
                               candidate_index = find_candidate(aligner, graphone, span);
                if (candidate_index == SN_NONE)
                    return false;
                aligner->edges[aligner->edge_count++] =
                    (edge){.from = (uint16_t)from,
                           .to = (uint16_t)(from + m + 1 + span),
                           .candidate = candidate_index};
            }
        }
    }
    return true;
}

static void add_expected_counts(graphone_aligner *aligner)
{
    candidate *candidates = aligner->candidates.items;
    memset(aligner->forward, 0, aligner->node_count * sizeof *aligner->forward);
    memset(aligner->backward, 0, aligner->node_count * sizeof *aligner->backward);
    aligner->forward[0] = 1;
    for (const edge *e = aligner->edges; e < aligner->edges + aligner->edge_count; e++)
        aligner->forward[e->to] += aligner->forward[e->from] * candidates[e->candidate].weight;
    if (aligner->forward[aligner->node_count - 1] < 1e-280)
        return;
    aligner->backward[aligner->node_count - 1] = 1 / aligner->forward[aligner->node_count - 1];
    for (uint32_t i = aligner->edge_count; i-- > 0;) {
        const edge *e = &aligner->edges[i];
        const double backward_term = candidates[e->candidate].weight * aligner->backward[e->to];
        aligner->backward[e->from] += backward_term;
        candidates[e->candidate].count += aligner->forward[e->from] * backward_term;
    }
}

static bool run_em_iteration(graphone_aligner *aligner, size_t stride)
{
    for (size_t i = 0; i < aligner->lexicon->pronunciations.count; i += stride) {
        if (!build_edges(aligner, (uint32_t)i))
            return false;
        if (aligner->edge_count)
            add_expected_counts(aligner);
    }
    double total = 1;
    for (size_t i = 0; i < aligner->candidates.count; i++)
        total += aligner->candidates.items[i].count;
    aligner->unseen_weight = 0.01 / total;
    for (size_t i = 0; i < aligner->candidates.count; i++) {
        candidate *current = &aligner->candidates.items[i];
        current->weight = (current->count + 1e-4) / total;
        current->cost = (int32_t)(-log(current->weight) * COST_SCALE);
        current->count = 0;
    }
    return true;
}

/* Appends candidate indices as tokens; assign_token_ids converts them to graphone ids. */
static bool add_best_path(graphone_aligner *aligner, sn_graphone_corpus *corpus)
{
    assert(aligner->node_count > 0);
    for (uint32_t i = 0; i < aligner->node_count; i++)
        aligner->costs[i] = i ? INT32_MAX : 0;
    for (uint32_t i = 0; i < aligner->edge_count; i++) {
        const edge *e = &aligner->edges[i];
        const int32_t cost = aligner->costs[e->from] + aligner->candidates.items[e->candidate].cost;
        if (cost < aligner->costs[e->to]) {
            aligner->costs[e->to] = cost;
            aligner->best_edges[e->to] = i;
        }
    }
    uint32_t path[MAX_ENTRY_LENGTH], length = 0, new_graphone_count = 0;
    for (uint32_t node = aligner->node_count - 1; node > 0;
         node = aligner->edges[aligner->best_edges[node]].from) {
        path[length] = aligner->edges[aligner->best_edges[node]].candidate;
        new_graphone_count += aligner->candidates.items[path[length++]].token == SN_NONE;
    }
    if (corpus->graphones.count + new_graphone_count > SN_MAX_GRAPHONES)
        return true;
    for (uint32_t i = 0; i < length; i++) {
        candidate *current = &aligner->candidates.items[path[i]];
        if ((current->token == SN_NONE && !SN_PUSH(corpus->graphones, current->graphone))
            || !SN_PUSH(corpus->tokens, path[i]))
            return false;
        current->token = 0;
    }
    return SN_PUSH(corpus->tokens, SN_NONE);
}

static void assign_token_ids(graphone_aligner *aligner, sn_graphone_corpus *corpus)
{
    qsort(corpus->graphones.items, corpus->graphones.count, sizeof(sn_graphone), sn_compare_uint64);
    for (uint32_t i = 0; i < corpus->graphones.count; i++)
        aligner->candidates
            .items[sn_index_map_find(&aligner->candidate_indices, corpus->graphones.items[i])]
            .token = i;
    for (size_t i = 0; i < corpus->tokens.count; i++)
        if (corpus->tokens.items[i] != SN_NONE)
            corpus->tokens.items[i] = aligner->candidates.items[corpus->tokens.items[i]].token;
}

bool sn_graphones_align(sn_graphone_corpus *corpus, const sn_lexicon *lexicon)
{
    graphone_aligner *aligner = calloc(1, sizeof *aligner);
    if (!aligner)
        return false;
    aligner->lexicon = lexicon;
    aligner->mean_span = compute_phones_per_letter(lexicon);
    aligner->default_max_span =
        (uint32_t)SN_CLAMP(2 * aligner->mean_span + 0.5, 2, SN_MAX_GRAPHONE_PHONES);
    aligner->unseen_weight = 1;
    const size_t pronunciation_count = lexicon->pronunciations.count;
    bool ok = true;
    for (int i = 1; ok && i <= ITERATION_COUNT; i++)
        ok = run_em_iteration(aligner,
                              i < ITERATION_COUNT ? 1 + pronunciation_count / SAMPLE_SIZE : 1);
    for (uint32_t i = 0; ok && i < pronunciation_count; i++)
        ok =
            build_edges(aligner, i) && (aligner->edge_count == 0 || add_best_path(aligner, corpus));
    if (ok && corpus->tokens.count > 0)
        assign_token_ids(aligner, corpus);
    sn_index_map_free(&aligner->candidate_indices);
    SN_FREE_ARRAYS(&aligner->candidates);
    free(aligner);
    return ok;
}
