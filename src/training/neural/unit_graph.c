#include "training/neural/unit_graph.h"

#include "acoustic/neural/network.h"
#include "training/training_set.h"
#include "training/tree_building.h"

enum { UNIT_STATES = 2, DELTA_COUNT = 12, DELTA_DISTANCE = 2 };

/* A pair of units, with the target's key in the upper half. */
typedef struct {
    uint64_t key;
    double occurrence_count;
    double loop_frames; /* 10 ms frames that the target spends in its loop state */
} bigram;

typedef struct {
    SN_ARRAY(bigram) bigrams;
    sn_index_map indices;
} bigram_table;

static void free_bigram_table(bigram_table *table)
{
    SN_FREE_ARRAYS(&table->bigrams);
    sn_index_map_free(&table->indices);
}

static bool add_bigram(bigram_table *table, bigram added)
{
    uint32_t *index = sn_index_map_find_or_insert(&table->indices, added.key);
    if (!index)
        return false;
    if (*index == SN_NONE) {
        *index = (uint32_t)table->bigrams.count;
        return SN_PUSH(table->bigrams, added);
    }
    bigram *total = &table->bigrams.items[*index];
    total->occurrence_count += added.occurrence_count;
    total->loop_frames += added.loop_frames;
    return true;
}

static bool merge_bigrams(void *table, uint32_t, const void *bytes, size_t byte_count,
                          senone_error *error)
{
    for (size_t i = 0; i < byte_count / sizeof(bigram); i++)
        if (!add_bigram(table, ((const bigram *)bytes)[i]))
            return sn_fail_memory(error);
    return true;
}

static int compare_bigrams(const void *left, const void *right)
{
    const uint64_t left_key = ((const bigram *)left)->key, right_key = ((const bigram *)right)->key;
    return (left_key > right_key) - (left_key < right_key);
}

/* Each utterance follows silence. The result is sorted by target, then by source. */
static bool count_bigrams(const sn_training_set *training_set, bigram_table *all,
                          senone_error *error)
{
    SN_AUTO(free_bigram_table) bigram_table local = {};
    if (!add_bigram(&local, (bigram){.occurrence_count = 1}))
        return sn_fail_memory(error);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        uint32_t source = 0;
        for (size_t p = 0; !utterance->drop_reason && p < utterance->alignment.phones.count; p++) {
            const sn_aligned_phone *phone = &utterance->alignment.phones.items[p];
            const uint32_t target = sn_get_unit_key(phone->phone_instance.triphone);
            if (!add_bigram(&local,
                            (bigram){.key = (uint64_t)target << 32 | source,
                                     .occurrence_count = 1,
                                     .loop_frames = sn_count_phone_frames(phone) - SN_SUBSAMPLING}))
                return sn_fail_memory(error);
            source = target;
        }
    }
    if (!sn_communicator_all_gather(&training_set->communicator, local.bigrams.items,
                                    local.bigrams.count * sizeof(bigram), merge_bigrams, all,
                                    error))
        return false;
    qsort(all->bigrams.items, all->bigrams.count, sizeof(bigram), compare_bigrams);
    return true;
}

static bool add_units(sn_unit_graph *graph, const bigram_table *table, sn_indices *keys)
{
    for (size_t i = 0; i < table->bigrams.count; i++) {
        const uint32_t key = (uint32_t)(table->bigrams.items[i].key >> 32);
        uint32_t *index = sn_index_map_find_or_insert(&graph->unit_indices, key);
        if (!index)
            return false;
        if (*index == SN_NONE) {
            *index = (uint32_t)graph->units.count;
            if (!SN_PUSH(graph->units, (sn_unit){}) || !SN_PUSH(*keys, key))
                return false;
        }
        graph->units.items[*index].end_arc = (uint32_t)i + 1;
    }
    return true;
}

static sn_triphone get_unit_triphone(uint32_t key)
{
    return (sn_triphone){.phone = (uint8_t)(key >> 16),
                         .context = {[SN_QUESTION_LEFT] = (uint8_t)(key >> 8),
                                     [SN_QUESTION_POSITION] = (uint8_t)key}};
}

/* The trees are built on cepstra and the first few of their differences. */
static void accumulate_utterance(const sn_unit_graph *graph, const sn_alignment *alignment,
                                 sn_cepstra_view cepstra, size_t dim, double *stats)
{
    size_t t = 0;
    for (size_t p = 0; p < alignment->phones.count; p++) {
        const sn_aligned_phone *phone = &alignment->phones.items[p];
        const size_t unit = sn_index_map_find(&graph->unit_indices,
                                              sn_get_unit_key(phone->phone_instance.triphone));
        for (uint32_t offset = 0; offset < sn_count_phone_frames(phone); offset++, t++) {
            double *sums =
                stats + (unit * UNIT_STATES + (offset >= SN_SUBSAMPLING)) * 2 * SN_FEATURE_STRIDE;
            const float *earlier = cepstra.values + (t - SN_MIN(t, (size_t)DELTA_DISTANCE)) * dim;
            const float *later =
                cepstra.values + SN_MIN(t + DELTA_DISTANCE, cepstra.frame_count - 1) * dim;
            for (size_t d = 0; d < dim + DELTA_COUNT; d++) {
                const double value = d < dim ? cepstra.values[t * dim + d] - cepstra.mean[d]
                                             : later[d - dim] - earlier[d - dim];
                sums[d] += value;
                sums[SN_FEATURE_STRIDE + d] += value * value;
            }
            sums[SN_OCCUPANCY_INDEX]++;
        }
    }
}

static bool build_trees(const sn_unit_graph *graph, const uint32_t *keys, sn_tying *tying,
                        const sn_training_set *training_set, uint32_t max_state_count,
                        senone_error *error)
{
    const size_t context_count = graph->units.count * UNIT_STATES;
    SN_AUTO_ARENA sn_arena arena = {};
    SN_AUTO_ARRAY sn_floats cepstra = {};
    double *stats = SN_NEW(&arena, double, context_count * 2 * SN_FEATURE_STRIDE);
    sn_context_stats *contexts = SN_NEW(&arena, sn_context_stats, context_count);
    if (arena.failed)
        return sn_fail_memory(error);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (utterance->drop_reason || utterance->alignment.phones.count == 0)
            continue;
        if (!sn_training_set_read_cepstra(training_set, utterance, 0, &cepstra, error))
            return false;
        const sn_cepstra_view view = {
            .values = cepstra.items,
            .frame_count = utterance->frame_count,
            .mean = sn_get_speaker_variant(training_set, utterance->speaker, 0)->cepstral_mean};
        accumulate_utterance(graph, &utterance->alignment, view, training_set->cepstrum_count,
                             stats);
    }
    if (!sn_communicator_all_reduce(&training_set->communicator, stats,
                                    context_count * 2 * SN_FEATURE_STRIDE, error))
        return false;
    sn_gaussian_stats total = {};
    for (size_t c = 0; c < context_count; c++) {
        contexts[c].triphone = get_unit_triphone(keys[c / UNIT_STATES]);
        contexts[c].hmm_state_index = (uint32_t)(c % UNIT_STATES);
        for (size_t d = 0; d < SN_FEATURE_STRIDE; d++) {
            contexts[c].stats.sum[d] = (float)stats[2 * c * SN_FEATURE_STRIDE + d];
            contexts[c].stats.sum_of_squares[d] = (float)stats[(2 * c + 1) * SN_FEATURE_STRIDE + d];
        }
        sn_gaussian_stats_add(&total, &contexts[c].stats, 1);
    }
    float variance_floor[SN_FEATURE_STRIDE];
    for (size_t d = 0; d < SN_FEATURE_STRIDE; d++)
        variance_floor[d] =
            0.025f * total.sum_of_squares[d] / total.sum[SN_OCCUPANCY_INDEX] + 1e-6f;
    const sn_tree_options options = {
        .phone_count = tying->phone_count,
        .max_states = max_state_count,
        .min_frames = 120,
        .min_gain = 100,
        .clustering = {.dim = training_set->cepstrum_count + DELTA_COUNT,
                       .variance_floor = variance_floor}};
    return sn_build_trees(tying, contexts, context_count, &options, error);
}

static bool set_probabilities(sn_unit_graph *graph, const bigram_table *table, const uint32_t *keys,
                              const sn_tying *tying)
{
    const size_t state_stride = SN_ROUND_UP(tying->state_count, SN_OUTPUT_GROUP);
    SN_AUTO_ARENA sn_arena scratch = {};
    double *exit_counts = SN_NEW(&scratch, double, graph->units.count);
    if (!exit_counts || !SN_RESERVE(graph->arcs, table->bigrams.count)
        || !SN_RESERVE(graph->state_priors, state_stride))
        return false;
    const bigram *bigrams = table->bigrams.items;
    float *priors = memset(graph->state_priors.items, 0, state_stride * sizeof *priors);
    double frame_count = 0;
    for (size_t a = 0; a < table->bigrams.count; a++) {
        const uint32_t source = sn_index_map_find(&graph->unit_indices, (uint32_t)bigrams[a].key);
        graph->arcs.items[graph->arcs.count++].source = source;
        exit_counts[source] += bigrams[a].occurrence_count;
        frame_count += bigrams[a].occurrence_count + bigrams[a].loop_frames / SN_SUBSAMPLING;
    }
    for (size_t u = 0, a = 0; u < graph->units.count; u++) {
        sn_unit *unit = &graph->units.items[u];
        uint16_t states[SN_HMM_STATES];
        sn_tying_get_states(tying, get_unit_triphone(keys[u]), states);
        unit->entry_state = states[0];
        unit->loop_state = states[1];
        for (; a < unit->end_arc; a++) {
            sn_unit_arc *arc = &graph->arcs.items[a];
            const float entry_fraction = (float)(bigrams[a].occurrence_count / frame_count);
            const float loop_fraction =
                (float)(bigrams[a].loop_frames / SN_SUBSAMPLING / frame_count);
            arc->probability = (float)(bigrams[a].occurrence_count / exit_counts[arc->source]);
            unit->initial_probability += entry_fraction + loop_fraction;
            priors[unit->entry_state] += entry_fraction;
            priors[unit->loop_state] += loop_fraction;
        }
    }
    for (size_t state = 0; state < tying->state_count; state++)
        priors[state] += 1e-5f;
    return true;
}

bool sn_unit_graph_build(sn_unit_graph *graph, sn_tying *tying, const sn_training_set *training_set,
                         uint32_t max_state_count, senone_error *error)
{
    SN_AUTO(free_bigram_table) bigram_table table = {};
    SN_AUTO_ARRAY sn_indices keys = {};
    return count_bigrams(training_set, &table, error)
           && (add_units(graph, &table, &keys) || sn_fail_memory(error))
           && (max_state_count == 0
               || build_trees(graph, keys.items, tying, training_set, max_state_count, error))
           && (set_probabilities(graph, &table, keys.items, tying) || sn_fail_memory(error));
}

float sn_unit_graph_score_arc(const sn_unit_graph *graph, uint32_t source, uint32_t target)
{
    const sn_unit *units = graph->units.items;
    for (uint32_t a = target ? units[target - 1].end_arc : 0; a < units[target].end_arc; a++)
        if (graph->arcs.items[a].source == source)
            return logf(graph->arcs.items[a].probability);
    return logf(SN_LEAK_PROBABILITY * units[target].initial_probability);
}

void sn_unit_graph_free(sn_unit_graph *graph)
{
    SN_FREE_ARRAYS(&graph->units, &graph->arcs, &graph->state_priors);
    sn_index_map_free(&graph->unit_indices);
    *graph = (sn_unit_graph){};
}
