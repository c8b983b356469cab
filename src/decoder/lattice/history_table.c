#include "decoder/lattice/history_table.h"

bool sn_history_table_reset(sn_history_table *table, size_t source_count)
{
    if (!SN_RESERVE(table->lists, source_count))
        return false;
    for (size_t i = 0; i < source_count; i++)
        table->lists.items[i] =
            (sn_history_list){.first_history = SN_NONE, .best_score = -INFINITY};
    table->lists.count = source_count;
    table->histories.count = 0;
    sn_index_map_clear(&table->history_map);
    return true;
}

uint32_t sn_history_table_relax(sn_history_table *table, uint32_t source, uint32_t lm_state,
                                double score)
{
    assert(source < table->lists.count);
    sn_history_list *list = &table->lists.items[source];
    uint32_t *index =
        sn_index_map_find_or_insert(&table->history_map, (uint64_t)source << 32 | lm_state);
    if (!index)
        return SN_NONE;
    if (*index == SN_NONE) {
        const sn_lattice_history added = {
            .lm_state = lm_state, .next = list->first_history, .node = SN_NONE, .score = score};
        if (!SN_PUSH(table->histories, added))
            return SN_NONE;
        list->first_history = *index = (uint32_t)table->histories.count - 1;
        list->history_count++;
    }
    sn_lattice_history *history = &table->histories.items[*index];
    history->score = SN_MAX(history->score, score);
    list->best_score = SN_MAX(list->best_score, score);
    return *index;
}

bool sn_history_table_add_node(sn_history_table *table, uint32_t history_index,
                               sn_lattice_node node, sn_lattice *output)
{
    table->histories.items[history_index].node = (uint32_t)output->nodes.count;
    return SN_PUSH(output->nodes, node);
}

void sn_history_table_resolve_arcs(const sn_history_table *table, uint32_t final_node,
                                   sn_lattice *output)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < output->arcs.count; i++) {
        sn_lattice_arc arc = output->arcs.items[i];
        arc.to = arc.to == SN_NONE ? final_node : table->histories.items[arc.to].node;
        if (arc.to != SN_NONE)
            output->arcs.items[kept_count++] = arc;
    }
    output->arcs.count = kept_count;
}

void sn_history_table_free(sn_history_table *table)
{
    SN_FREE_ARRAYS(&table->histories, &table->lists);
    sn_index_map_free(&table->history_map);
    *table = (sn_history_table){};
}
