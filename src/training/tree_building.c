#include "training/tree_building.h"

#include <math.h>

typedef struct {
    uint32_t node, tree;
    size_t first, end; /* range in `order` */
    sn_gaussian_stats stats;
    double gain; /* of its best question, or 0 */
    uint16_t question_index, kind;
} tree_leaf;

typedef struct {
    const sn_context_stats *contexts;
    const sn_tree_options *options;
    uint32_t *order;                   /* context indices, grouped by leaf */
    SN_ARRAY(sn_phone_set) phone_sets; /* the questions; word-position questions come first */
    SN_ARRAY(sn_tying_node) nodes;
    SN_ARRAY(tree_leaf) leaves;
    sn_gaussian_stats *value_stats; /* scratch, [SN_MAX_PHONES][SN_HMM_STATES] */
    sn_cluster_merge *merges;
    sn_arena arena;
} tree_builder;

enum { POSITION_SET_COUNT = 7 }; /* binary partitions of the four word positions */

static bool add_question(tree_builder *builder, sn_phone_set phone_set)
{
    for (size_t i = POSITION_SET_COUNT; i < builder->phone_sets.count; i++)
        if (memcmp(&builder->phone_sets.items[i], &phone_set, sizeof phone_set) == 0)
            return true;
    return SN_PUSH(builder->phone_sets, phone_set);
}

/* Clusters the phones by HMM states [first_hmm_state, first_hmm_state + width), and adds every
 * intermediate cluster as a question. */
static bool cluster_phones(tree_builder *builder, size_t context_count, uint32_t first_hmm_state,
                           uint32_t width)
{
    const uint32_t phone_count = builder->options->phone_count;
    memset(builder->value_stats, 0, (size_t)phone_count * width * sizeof *builder->value_stats);
    for (const sn_context_stats *entry = builder->contexts;
         entry < builder->contexts + context_count; entry++)
        if (entry->hmm_state_index - first_hmm_state < width)
            sn_gaussian_stats_add(&builder->value_stats[entry->triphone.phone * width
                                                        + entry->hmm_state_index - first_hmm_state],
                                  &entry->stats, 1);
    /* Cap the occupancies, or rare phones would merge first regardless of acoustic similarity. */
    for (sn_gaussian_stats *entry = builder->value_stats;
         entry < builder->value_stats + (size_t)phone_count * width; entry++) {
        const sn_gaussian_stats raw = *entry;
        const float occupancy = raw.sum[SN_OCCUPANCY_INDEX];
        sn_gaussian_stats_add(entry, &raw, occupancy > 100 ? 100 / occupancy - 1 : 0);
    }
    const uint32_t merge_count =
        sn_cluster_bottom_up(builder->value_stats, phone_count, width,
                             &builder->options->clustering, INFINITY, builder->merges);
    sn_phone_set members[SN_MAX_PHONES] = {};
    bool ok = merge_count != SN_NONE;
    for (uint32_t phone = 0; ok && phone < phone_count; phone++) {
        sn_phone_set_add(&members[phone], (uint8_t)phone);
        ok = add_question(builder, members[phone]);
    }
    for (uint32_t j = 0; ok && j < merge_count; j++) {
        for (size_t i = 0; i < SN_COUNT(members->bits); i++)
            members[builder->merges[j].target].bits[i] |=
                members[builder->merges[j].source].bits[i];
        ok = add_question(builder, members[builder->merges[j].target]);
    }
    return ok;
}

static bool find_questions(tree_builder *builder, size_t context_count)
{
    for (uint64_t bits = 1; bits <= POSITION_SET_COUNT; bits++)
        if (!SN_PUSH(builder->phone_sets, (sn_phone_set){{bits}}))
            return false;
    for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++)
        if (!cluster_phones(builder, context_count, hmm_state_index, 1))
            return false;
    return cluster_phones(builder, context_count, 0, SN_HMM_STATES);
}

static void evaluate_questions(tree_builder *builder, tree_leaf *leaf, uint16_t kind,
                               double parent_log_likelihood)
{
    uint8_t values[SN_MAX_PHONES];
    uint32_t value_count = 0;
    sn_phone_set present = {};
    for (size_t i = leaf->first; i < leaf->end; i++) {
        const sn_context_stats *entry = &builder->contexts[builder->order[i]];
        const uint8_t value = entry->triphone.context[kind];
        if (!sn_phone_set_contains(&present, value))
            builder->value_stats[values[value_count++] = value] = (sn_gaussian_stats){};
        sn_phone_set_add(&present, value);
        sn_gaussian_stats_add(&builder->value_stats[value], &entry->stats, 1);
    }
    const size_t end =
        kind == SN_QUESTION_POSITION ? POSITION_SET_COUNT : builder->phone_sets.count;
    for (size_t question_index = kind == SN_QUESTION_POSITION ? 0 : POSITION_SET_COUNT;
         question_index < end && value_count > 1; question_index++) {
        uint8_t members[SN_MAX_PHONES];
        uint32_t member_count = 0;
        float occupancy = 0;
        for (uint32_t i = 0; i < value_count; i++) {
            members[member_count] = values[i];
            member_count +=
                sn_phone_set_contains(&builder->phone_sets.items[question_index], values[i]);
        }
        for (uint32_t i = 0; i < member_count; i++)
            occupancy += builder->value_stats[members[i]].sum[SN_OCCUPANCY_INDEX];
        if (SN_MIN(occupancy, leaf->stats.sum[SN_OCCUPANCY_INDEX] - occupancy)
            < builder->options->min_frames)
            continue;
        sn_gaussian_stats yes = {}, no = leaf->stats;
        for (uint32_t i = 0; i < member_count; i++)
            sn_gaussian_stats_add(&yes, &builder->value_stats[members[i]], 1);
        sn_gaussian_stats_add(&no, &yes, -1);
        const double gain =
            sn_gaussian_stats_compute_log_likelihood(&yes, &builder->options->clustering)
            + sn_gaussian_stats_compute_log_likelihood(&no, &builder->options->clustering)
            - parent_log_likelihood;
        if (gain > leaf->gain) {
            leaf->gain = gain;
            leaf->question_index = (uint16_t)question_index;
            leaf->kind = kind;
        }
    }
}

static tree_leaf create_leaf(tree_builder *builder, uint32_t node, uint32_t tree, size_t first,
                             size_t end)
{
    tree_leaf leaf = {.node = node, .tree = tree, .first = first, .end = end};
    for (size_t i = first; i < end; i++)
        sn_gaussian_stats_add(&leaf.stats, &builder->contexts[builder->order[i]].stats, 1);
    const double parent_log_likelihood =
        sn_gaussian_stats_compute_log_likelihood(&leaf.stats, &builder->options->clustering);
    for (uint16_t kind = 0; kind < SN_QUESTION_KIND_COUNT && tree / SN_HMM_STATES != SN_SILENCE;
         kind++)
        evaluate_questions(builder, &leaf, kind, parent_log_likelihood);
    return leaf;
}

static bool initialize_roots(tree_builder *builder, size_t context_count)
{
    const uint32_t tree_count = builder->options->phone_count * SN_HMM_STATES;
    size_t starts[SN_MAX_PHONES * SN_HMM_STATES + 2] = {};
    for (const sn_context_stats *entry = builder->contexts;
         entry < builder->contexts + context_count; entry++)
        starts[entry->triphone.phone * SN_HMM_STATES + entry->hmm_state_index + 2]++;
    for (uint32_t tree = 2; tree <= tree_count; tree++)
        starts[tree + 1] += starts[tree];
    for (uint32_t i = 0; i < context_count; i++)
        builder->order[starts[builder->contexts[i].triphone.phone * SN_HMM_STATES
                              + builder->contexts[i].hmm_state_index + 1]++] = i;
    for (uint32_t tree = 0; tree < tree_count; tree++)
        if (!SN_PUSH(builder->nodes, (sn_tying_node){.kind = SN_QUESTION_KIND_COUNT})
            || !SN_PUSH(builder->leaves,
                        create_leaf(builder, tree, tree, starts[tree], starts[tree + 1])))
            return false;
    return true;
}

static bool split_leaf(tree_builder *builder, size_t index)
{
    const tree_leaf parent = builder->leaves.items[index];
    size_t middle = parent.first;
    for (size_t i = parent.first; i < parent.end; i++) {
        const uint32_t context = builder->order[i];
        if (!sn_phone_set_contains(&builder->phone_sets.items[parent.question_index],
                                   builder->contexts[context].triphone.context[parent.kind])) {
            builder->order[i] = builder->order[middle];
            builder->order[middle++] = context;
        }
    }
    const uint32_t no_node = (uint32_t)builder->nodes.count;
    const sn_tying_node unsplit = {.kind = SN_QUESTION_KIND_COUNT};
    builder->nodes.items[parent.node] = (sn_tying_node){
        .next = no_node, .question_index = parent.question_index, .kind = parent.kind};
    builder->leaves.items[index] = create_leaf(builder, no_node, parent.tree, parent.first, middle);
    return SN_PUSH(builder->nodes, unsplit) && SN_PUSH(builder->nodes, unsplit)
           && SN_PUSH(builder->leaves,
                      create_leaf(builder, no_node + 1, parent.tree, middle, parent.end));
}

/* Returns the threshold for merging leaves, which is the smallest accepted gain, or a negative
 * value if out of memory. */
static double split_best_first(tree_builder *builder)
{
    double min_gain = INFINITY;
    while (builder->leaves.count < builder->options->max_states) {
        size_t best = 0;
        for (size_t i = 1; i < builder->leaves.count; i++)
            best = builder->leaves.items[i].gain > builder->leaves.items[best].gain ? i : best;
        if (builder->leaves.items[best].gain <= builder->options->min_gain)
            return builder->options->min_gain;
        min_gain = fmin(min_gain, builder->leaves.items[best].gain);
        if (!split_leaf(builder, best))
            return -1;
    }
    return min_gain;
}

static bool merge_leaves(tree_builder *builder, double max_loss, uint32_t *first_state)
{
    sn_gaussian_stats *clusters = SN_NEW(&builder->arena, sn_gaussian_stats, builder->leaves.count);
    uint32_t *nodes = SN_NEW(&builder->arena, uint32_t, builder->leaves.count);
    uint32_t *merge_targets = SN_NEW(&builder->arena, uint32_t, builder->leaves.count);
    sn_cluster_merge *merges = SN_NEW(&builder->arena, sn_cluster_merge, builder->leaves.count);
    for (uint32_t tree = 0, state = 0;
         !builder->arena.failed && tree < builder->options->phone_count * SN_HMM_STATES; tree++) {
        uint32_t leaf_count = 0;
        for (const tree_leaf *leaf = builder->leaves.items;
             leaf < builder->leaves.items + builder->leaves.count; leaf++) {
            if (leaf->tree == tree) {
                clusters[leaf_count] = leaf->stats;
                merge_targets[leaf_count] = SN_NONE;
                nodes[leaf_count++] = leaf->node;
            }
        }
        const uint32_t merge_count = sn_cluster_bottom_up(
            clusters, leaf_count, 1, &builder->options->clustering, max_loss, merges);
        if (merge_count == SN_NONE)
            return false;
        for (uint32_t j = 0; j < merge_count; j++)
            merge_targets[merges[j].source] = merges[j].target;
        for (uint32_t i = 0; i < leaf_count; i++)
            builder->nodes.items[nodes[i]].next =
                merge_targets[i] == SN_NONE ? state++
                                            : builder->nodes.items[nodes[merge_targets[i]]].next;
        first_state[tree + 1] = state;
    }
    return !builder->arena.failed;
}

bool sn_build_trees(sn_tying *tying, const sn_context_stats *contexts, size_t context_count,
                    const sn_tree_options *options, senone_error *error)
{
    const uint32_t tree_count = options->phone_count * SN_HMM_STATES;
    tree_builder builder = {.contexts = contexts, .options = options};
    builder.order = SN_NEW(&builder.arena, uint32_t, context_count);
    builder.value_stats = SN_NEW(&builder.arena, sn_gaussian_stats, SN_MAX_PHONES * SN_HMM_STATES);
    builder.merges = SN_NEW(&builder.arena, sn_cluster_merge, SN_MAX_PHONES);
    *tying = (sn_tying){.phone_count = options->phone_count};
    uint32_t *first_state = SN_NEW(&tying->arena, uint32_t, tree_count + 1);
    bool ok = first_state && !builder.arena.failed && find_questions(&builder, context_count)
              && initialize_roots(&builder, context_count);
    const double min_gain = ok ? split_best_first(&builder) : -1;
    ok = min_gain >= 0 && merge_leaves(&builder, min_gain, first_state);
    if (ok) {
        tying->first_state = first_state;
        tying->state_count = first_state[tree_count];
        tying->node_count = (uint32_t)builder.nodes.count;
        tying->phone_set_count = (uint32_t)builder.phone_sets.count;
        tying->nodes = sn_arena_copy(&tying->arena, builder.nodes.items, builder.nodes.count,
                                     sizeof *builder.nodes.items);
        tying->phone_sets =
            sn_arena_copy(&tying->arena, builder.phone_sets.items, builder.phone_sets.count,
                          sizeof *builder.phone_sets.items);
    }
    SN_FREE_ARRAYS(&builder.phone_sets, &builder.nodes, &builder.leaves);
    sn_arena_free(&builder.arena);
    return (ok && !tying->arena.failed) || sn_fail_memory(error);
}
