#include "acoustic/tying.h"

bool sn_tying_create_monophone(sn_tying *tying, uint32_t phone_count, senone_error *error)
{
    const uint32_t tree_count = phone_count * SN_HMM_STATES;
    *tying =
        (sn_tying){.phone_count = phone_count, .state_count = tree_count, .node_count = tree_count};
    sn_tying_node *nodes = SN_NEW(&tying->arena, sn_tying_node, tree_count);
    uint32_t *first_state = SN_NEW(&tying->arena, uint32_t, tree_count + 1);
    if (tying->arena.failed)
        return sn_fail_memory(error);
    for (uint32_t tree = 0; tree < tree_count; tree++) {
        nodes[tree] = (sn_tying_node){.next = tree, .kind = SN_QUESTION_KIND_COUNT};
        first_state[tree + 1] = tree + 1;
    }
    tying->nodes = nodes;
    tying->first_state = first_state;
    return true;
}

void sn_tying_get_states(const sn_tying *tying, sn_triphone triphone,
                         uint16_t states[SN_HMM_STATES])
{
    assert(triphone.phone < tying->phone_count);
    for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++) {
        const sn_tying_node *node = &tying->nodes[triphone.phone * SN_HMM_STATES + hmm_state_index];
        while (node->kind != SN_QUESTION_KIND_COUNT)
            node = &tying->nodes[node->next
                                 + sn_phone_set_contains(&tying->phone_sets[node->question_index],
                                                         triphone.context[node->kind])];
        states[hmm_state_index] = (uint16_t)node->next;
    }
}

void sn_tying_free(sn_tying *tying)
{
    sn_arena_free(&tying->arena);
    *tying = (sn_tying){};
}

void sn_tying_store(const sn_tying *tying, sn_container_writer *writer, const char *group)
{
    sn_container_add(writer, group, "nodes", tying->nodes, tying->node_count, sizeof *tying->nodes);
    sn_container_add(writer, group, "sets", tying->phone_sets, tying->phone_set_count,
                     sizeof *tying->phone_sets);
    sn_container_add(writer, group, "first_state", tying->first_state,
                     tying->phone_count * SN_HMM_STATES + 1, sizeof(uint32_t));
}

bool sn_tying_load_mapped(sn_tying *tying, const sn_container *container, const char *group,
                          uint32_t phone_count, senone_error *error)
{
    const uint32_t tree_count = phone_count * SN_HMM_STATES;
    size_t node_count, phone_set_count;
    *tying = (sn_tying){.phone_count = phone_count,
                        .nodes = sn_container_find_section(container, group, "nodes",
                                                           sizeof(sn_tying_node), &node_count),
                        .phone_sets = sn_container_find_section(
                            container, group, "sets", sizeof(sn_phone_set), &phone_set_count),
                        .first_state = sn_container_find_exact_section(
                            container, group, "first_state", sizeof(uint32_t), tree_count + 1)};
    if (!tying->nodes || !tying->phone_sets || !tying->first_state || node_count < tree_count
        || tying->first_state[0] != 0 || tying->first_state[tree_count] > SN_MAX_TIED_STATES)
        return sn_fail_corrupt_model(error, group);
    tying->state_count = tying->first_state[tree_count];
    tying->node_count = (uint32_t)node_count;
    tying->phone_set_count = (uint32_t)phone_set_count;
    bool ok = true;
    for (uint32_t tree = 0; ok && tree < tree_count; tree++)
        ok = tying->first_state[tree] < tying->first_state[tree + 1];
    for (uint32_t i = 0; ok && i < node_count; i++) {
        const sn_tying_node node = tying->nodes[i];
        ok = node.kind == SN_QUESTION_KIND_COUNT
                 ? node.next < tying->state_count
                 : node.kind < SN_QUESTION_KIND_COUNT && node.question_index < phone_set_count
                       && node.next > i && node.next < node_count - 1;
    }
    return ok || sn_fail_corrupt_model(error, group);
}
