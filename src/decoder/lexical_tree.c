/* Construction of the lexical prefix tree. A pronunciation is encoded as one key per tree level:
 * its first phone, its second phone, the HMM of each inner phone, and the fan-out of its last. */
#include "decoder/decoding_graph.h"

#include "base/index_map.h"

constexpr int KIND_SHIFT = 28;
constexpr uint32_t KEY_VALUE_MASK = (1u << KIND_SHIFT) - 1;

typedef struct {
    uint32_t pronunciation, length;
    size_t first_key;
} key_sequence;

typedef struct {
    sn_lexical_tree *tree;
    const sn_lexicon *lexicon;
    const sn_acoustic_model *acoustic;
    uint32_t phone_count;
    sn_index_map hmm_by_states, hmm_by_triphone, fanout_by_phones;
    sn_indices keys;
    key_sequence *key_sequences;
    bool failed;
} tree_builder;

static uint64_t make_states_key(sn_phone_hmm hmm)
{
    return (uint64_t)hmm.states[0] << 32 | (uint64_t)hmm.states[1] << 16 | hmm.states[2];
}

static uint32_t record_failure(tree_builder *builder)
{
    builder->failed = true;
    return 0;
}

static uint32_t find_or_add_hmm(tree_builder *builder, sn_triphone triphone)
{
    uint32_t packed;
    memcpy(&packed, &triphone, sizeof packed);
    uint32_t *existing = sn_index_map_find_or_insert(&builder->hmm_by_triphone, packed);
    if (!existing)
        return record_failure(builder);
    if (*existing != SN_NONE)
        return *existing;
    const sn_phone_hmm hmm = sn_acoustic_model_get_phone_hmm(builder->acoustic, triphone);
    uint32_t *index = sn_index_map_find_or_insert(&builder->hmm_by_states, make_states_key(hmm));
    if (!index || (*index == SN_NONE && !SN_PUSH(builder->tree->hmms, hmm)))
        return record_failure(builder);
    if (*index == SN_NONE)
        *index = (uint32_t)builder->tree->hmms.count - 1;
    return *existing = *index;
}

static int compare_fanout_hmms(const void *a, const void *b)
{
    const uint64_t x = make_states_key(((const sn_fanout_hmm *)a)->hmm);
    const uint64_t y = make_states_key(((const sn_fanout_hmm *)b)->hmm);
    return (x > y) - (x < y);
}

static uint32_t find_or_add_fanout(tree_builder *builder, uint8_t left, uint8_t phone,
                                   uint8_t position)
{
    sn_lexical_tree *tree = builder->tree;
    uint32_t *index =
        sn_index_map_find_or_insert(&builder->fanout_by_phones, left << 16 | phone << 8 | position);
    if (!index || !SN_RESERVE(tree->fanout_hmms, tree->fanout_hmms.count + builder->phone_count))
        return record_failure(builder);
    if (*index != SN_NONE)
        return *index;
    sn_fanout_hmm *fanout_hmms = tree->fanout_hmms.items + tree->fanout_hmms.count;
    size_t hmm_count = 0;
    for (uint32_t right = 0; right < builder->phone_count; right++) {
        const sn_phone_hmm hmm = sn_acoustic_model_get_phone_hmm(
            builder->acoustic, (sn_triphone){phone, {left, (uint8_t)right, position}});
        size_t i = 0;
        while (i < hmm_count && make_states_key(fanout_hmms[i].hmm) != make_states_key(hmm))
            i++;
        if (i == hmm_count)
            fanout_hmms[hmm_count++] = (sn_fanout_hmm){.hmm = hmm};
        sn_phone_set_add(&fanout_hmms[i].right_contexts, (uint8_t)right);
    }
    qsort(fanout_hmms, hmm_count, sizeof *fanout_hmms, compare_fanout_hmms);
    tree->fanout_hmms.count += hmm_count;
    if (!SN_PUSH(tree->first_fanout_hmm, (uint32_t)tree->fanout_hmms.count))
        return record_failure(builder);
    return *index = (uint32_t)tree->first_fanout_hmm.count - 2;
}

static void add_key(tree_builder *builder, sn_tree_kind kind, uint32_t value)
{
    if (!SN_PUSH(builder->keys, (uint32_t)kind << KIND_SHIFT | value))
        record_failure(builder);
}

static key_sequence encode_pronunciation_keys(tree_builder *builder, uint32_t pronunciation)
{
    const uint8_t *phones = sn_lexicon_get_phones(builder->lexicon, pronunciation);
    const uint32_t last = builder->lexicon->pronunciations.items[pronunciation].length - 1u;
    const key_sequence result = {pronunciation, last + 2, builder->keys.count};
    add_key(builder, SN_TREE_ROOT, phones[0]);
    add_key(builder, last ? SN_TREE_WORD_INITIAL : SN_TREE_SINGLE_PHONE_WORD, last ? phones[1] : 0);
    for (uint32_t i = 1; i < last; i++)
        add_key(
            builder, SN_TREE_WORD_INTERNAL,
            find_or_add_hmm(
                builder, (sn_triphone){phones[i], {phones[i - 1], phones[i + 1], SN_WORD_INSIDE}}));
    if (last)
        add_key(builder, SN_TREE_WORD_FINAL,
                find_or_add_fanout(builder, phones[last - 1], phones[last], SN_WORD_END));
    return result;
}

static int compare_key_sequences(const void *first, const void *second, void *all_keys)
{
    const key_sequence *a = first, *b = second;
    const uint32_t *keys = all_keys;
    for (uint32_t i = 0; i < a->length && i < b->length; i++)
        if (keys[a->first_key + i] != keys[b->first_key + i])
            return keys[a->first_key + i] < keys[b->first_key + i] ? -1 : 1;
    return (a->pronunciation > b->pronunciation) - (a->pronunciation < b->pronunciation);
}

static uint32_t get_key(const tree_builder *builder, uint32_t rank, uint32_t depth)
{
    return builder->keys.items[builder->key_sequences[rank].first_key + depth];
}

static sn_tree_node make_node(tree_builder *builder, uint32_t rank, uint32_t depth)
{
    const uint32_t key = get_key(builder, rank, depth);
    const uint8_t phone = sn_lexicon_get_phones(
        builder->lexicon, builder->key_sequences[rank].pronunciation)[depth - 1];
    sn_tree_node node = {
        .kind = (sn_tree_kind)(key >> KIND_SHIFT), .phone = phone, .value = key & KEY_VALUE_MASK};
    if (depth > 1)
        return node;
    const uint8_t second = (uint8_t)node.value;
    node.value = (uint32_t)builder->tree->by_left_context.count;
    for (uint32_t left = 0; left < builder->phone_count; left++) {
        const uint32_t entry =
            node.kind == SN_TREE_SINGLE_PHONE_WORD
                ? find_or_add_fanout(builder, (uint8_t)left, phone, SN_WHOLE_WORD)
                : find_or_add_hmm(builder,
                                  (sn_triphone){phone, {(uint8_t)left, second, SN_WORD_START}});
        if (!SN_PUSH(builder->tree->by_left_context, entry))
            record_failure(builder);
    }
    return node;
}

/* Depth-first, for locality of a word's nodes. The pronunciation length bounds the recursion. */
static void add_children(tree_builder *builder, uint32_t parent, uint32_t first_rank,
                         uint32_t depth)
{
    sn_lexical_tree *tree = builder->tree;
    const uint32_t end_rank = tree->nodes.items[parent].end_rank;
    const uint32_t first_child = (uint32_t)tree->nodes.count;
    for (uint32_t rank = first_rank; rank < end_rank && !builder->failed;) {
        sn_tree_node child = make_node(builder, rank, depth);
        const uint32_t key = get_key(builder, rank, depth);
        while (rank < end_rank && get_key(builder, rank, depth) == key)
            rank++;
        child.end_rank = rank;
        if (!SN_PUSH(tree->nodes, child))
            record_failure(builder);
    }
    const uint32_t end_child = (uint32_t)tree->nodes.count;
    tree->nodes.items[parent].first_child = first_child;
    tree->nodes.items[parent].child_count = (uint16_t)(end_child - first_child);
    for (uint32_t child = first_child; child < end_child; child++) {
        const sn_tree_node node = tree->nodes.items[child];
        if (node.kind == SN_TREE_WORD_INITIAL || node.kind == SN_TREE_WORD_INTERNAL)
            add_children(builder, child, first_rank, depth + 1);
        first_rank = node.end_rank;
    }
}

static void build_tree_nodes(tree_builder *builder, uint32_t pronunciation_count)
{
    sn_lexical_tree *tree = builder->tree;
    for (uint32_t phone = 0, rank = 0; phone < builder->phone_count; phone++) {
        while (rank < pronunciation_count && get_key(builder, rank, 0) == phone)
            rank++;
        tree->nodes.items[tree->nodes.count++] =
            (sn_tree_node){.end_rank = rank, .kind = SN_TREE_ROOT, .phone = (uint8_t)phone};
    }
    for (uint32_t phone = 1; phone < builder->phone_count; phone++)
        add_children(builder, phone, tree->nodes.items[phone - 1].end_rank, 1);
}

bool sn_lexical_tree_build(sn_lexical_tree *tree, const sn_lexicon *lexicon,
                           const sn_acoustic_model *acoustic)
{
    const uint32_t pronunciation_count = (uint32_t)tree->pronunciation_by_rank.count;
    tree_builder builder = {.tree = tree,
                            .lexicon = lexicon,
                            .acoustic = acoustic,
                            .phone_count = acoustic->tying.phone_count,
                            .key_sequences = calloc(pronunciation_count + 1, sizeof(key_sequence))};
    builder.failed = !builder.key_sequences || !SN_PUSH(tree->first_fanout_hmm, 0)
                     || !SN_RESERVE(tree->nodes, builder.phone_count);
    if (!builder.failed)
        find_or_add_fanout(&builder, SN_SILENCE, SN_SILENCE, SN_WHOLE_WORD);
    for (uint32_t i = 0; i < pronunciation_count && !builder.failed; i++)
        builder.key_sequences[i] =
            encode_pronunciation_keys(&builder, tree->pronunciation_by_rank.items[i]);
    if (!builder.failed) {
        qsort_r(builder.key_sequences, pronunciation_count, sizeof *builder.key_sequences,
                compare_key_sequences, builder.keys.items);
        for (uint32_t rank = 0; rank < pronunciation_count; rank++)
            tree->pronunciation_by_rank.items[rank] = builder.key_sequences[rank].pronunciation;
        build_tree_nodes(&builder, pronunciation_count);
    }
    free(builder.key_sequences);
    SN_FREE_ARRAYS(&builder.keys);
    sn_index_map_free(&builder.hmm_by_states);
    sn_index_map_free(&builder.hmm_by_triphone);
    sn_index_map_free(&builder.fanout_by_phones);
    return !builder.failed;
}
