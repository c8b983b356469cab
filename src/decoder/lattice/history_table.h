/* History expansion, shared by lattice construction and rescoring: each source node is split into
 * one output node for each LM history that reaches it.
 *
 * The caller visits source nodes in topological order and assigns an output node to each history
 * that survives pruning. Meanwhile the `to` of an output arc holds a history index, which
 * sn_history_table_resolve_arcs finally converts to a node. */
#ifndef SN_DECODER_LATTICE_HISTORY_TABLE_H
#define SN_DECODER_LATTICE_HISTORY_TABLE_H

#include "decoder/lattice/lattice.h"

/* A source node reached in one LM state. */
typedef struct {
    uint32_t lm_state;
    uint32_t next; /* next history of the same source node, or SN_NONE */
    uint32_t node; /* output node; SN_NONE until it is expanded, and if it is pruned */
    double score;  /* Viterbi forward score */
} sn_lattice_history;

/* The histories of one source node, most recently added first. */
typedef struct {
    uint32_t first_history, history_count;
    double best_score;
} sn_history_list;

/* Zero-initialize before use. */
typedef struct {
    SN_ARRAY(sn_lattice_history) histories;
    SN_ARRAY(sn_history_list) lists; /* by source node */
    sn_index_map history_map;        /* from (source node, LM state) to history index */
} sn_history_table;

/* Empties the table and sizes it for `source_count` nodes. Returns false on allocation failure. */
[[nodiscard]] bool sn_history_table_reset(sn_history_table *table, size_t source_count);
/* Finds or adds the history of `lm_state` at node `source`, and raises its score to at least
 * `score`. Returns its index, or SN_NONE on allocation failure. May reallocate `histories`. */
[[nodiscard]] uint32_t sn_history_table_relax(sn_history_table *table, uint32_t source,
                                              uint32_t lm_state, double score);
/* Appends `node` to `output` as the output node of history `history_index`. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_history_table_add_node(sn_history_table *table, uint32_t history_index,
                                             sn_lattice_node node, sn_lattice *output);
/* Converts each arc's `to` from a history index to that history's output node, and from SN_NONE to
 * `final_node`. Removes the arcs into pruned histories. */
void sn_history_table_resolve_arcs(const sn_history_table *table, uint32_t final_node,
                                   sn_lattice *output);
/* Releases the table's memory and leaves it empty. */
void sn_history_table_free(sn_history_table *table);

#endif
