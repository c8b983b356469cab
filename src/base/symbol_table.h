/* String interning: assigns ids to distinct strings, from 0 in insertion order. */
#ifndef SN_BASE_SYMBOL_TABLE_H
#define SN_BASE_SYMBOL_TABLE_H

#include "base/container.h"

/* Zero-initialize before use. */
typedef struct {
    uint32_t count;
    sn_chars text;   /* the concatenated, null-terminated names */
    sn_indices ends; /* offset in `text` after each name's terminator */
    uint32_t *slots; /* open addressing: symbol id plus 1, or 0 if free */
    uint32_t slot_count;
    bool is_memory_mapped; /* points into a container, and is read-only */
} sn_symbol_table;

/* Returns the id of `name`, copying it into the table if absent; SN_NONE if allocation fails. */
uint32_t sn_symbol_table_add(sn_symbol_table *table, const char *name, size_t length);
/* Returns the id of `name`, or SN_NONE if it is absent. */
uint32_t sn_symbol_table_find(const sn_symbol_table *table, const char *name, size_t length);
/* Adds every name in `source`; an empty `table` becomes a mutable copy. Returns false if allocation
 * fails. */
[[nodiscard]] bool sn_symbol_table_add_all(sn_symbol_table *table, const sn_symbol_table *source);
/* Releases the table's memory and leaves it empty. */
void sn_symbol_table_free(sn_symbol_table *table);

/* Returns the null-terminated name of `symbol_id`, valid until the next insertion. */
static inline const char *sn_symbol_table_get_name(const sn_symbol_table *table, uint32_t symbol_id)
{
    return table->text.items + (symbol_id ? table->ends.items[symbol_id - 1] : 0);
}

/* Returns the length in bytes of the name of `symbol_id`. */
static inline size_t sn_symbol_table_get_length(const sn_symbol_table *table, uint32_t symbol_id)
{
    return table->ends.items[symbol_id] - (symbol_id ? table->ends.items[symbol_id - 1] : 0) - 1;
}

/* Adds the table's sections to `writer` under `group`. The writer borrows the table's arrays. */
void sn_symbol_table_store(const sn_symbol_table *table, sn_container_writer *writer,
                           const char *group);
/* Points `table` at the sections of `group` and validates them. `container` must outlive it. */
[[nodiscard]] bool sn_symbol_table_load_mapped(sn_symbol_table *table,
                                               const sn_container *container, const char *group,
                                               senone_error *error);

#endif
