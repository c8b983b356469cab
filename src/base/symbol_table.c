#include "base/symbol_table.h"

#include <string.h>
#define XXH_INLINE_ALL /* the call overhead equals the cost of hashing a word */
#include <xxhash.h>

/* Returns the slot that holds `name`, or the free slot for it. */
static uint32_t *find_slot(const sn_symbol_table *table, const char *name, size_t length)
{
    const uint32_t mask = table->slot_count - 1;
    for (uint32_t position = (uint32_t)XXH3_64bits(name, length);; position++) {
        uint32_t *slot = &table->slots[position & mask];
        if (*slot == 0
            || (sn_symbol_table_get_length(table, *slot - 1) == length
                && memcmp(sn_symbol_table_get_name(table, *slot - 1), name, length) == 0))
            return slot;
    }
}

static bool grow_slots(sn_symbol_table *table)
{
    const uint32_t slot_count = table->slot_count ? 2 * table->slot_count : 64;
    uint32_t *slots = slot_count ? calloc(slot_count, sizeof *slots) : nullptr;
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t i = 0; i < table->count; i++)
        *find_slot(table, sn_symbol_table_get_name(table, i),
                   sn_symbol_table_get_length(table, i)) = i + 1;
    return true;
}

uint32_t sn_symbol_table_add(sn_symbol_table *table, const char *name, size_t length)
{
    assert(!table->is_memory_mapped);
    if (table->count >= table->slot_count / 2 && !grow_slots(table))
        return SN_NONE;
    uint32_t *slot = find_slot(table, name, length);
    if (*slot)
        return *slot - 1;
    if (table->text.count + length >= UINT32_MAX || !SN_RESERVE(table->ends, table->count + 1)
        || !sn_chars_append(&table->text, name, length))
        return SN_NONE;
    table->ends.items[table->ends.count++] = (uint32_t)++table->text.count;
    *slot = ++table->count;
    return *slot - 1;
}

uint32_t sn_symbol_table_find(const sn_symbol_table *table, const char *name, size_t length)
{
    return table->count ? *find_slot(table, name, length) - 1 : SN_NONE;
}

bool sn_symbol_table_add_all(sn_symbol_table *table, const sn_symbol_table *source)
{
    for (uint32_t i = 0; i < source->count; i++)
        if (sn_symbol_table_add(table, sn_symbol_table_get_name(source, i),
                                sn_symbol_table_get_length(source, i))
            == SN_NONE)
            return false;
    return true;
}

void sn_symbol_table_free(sn_symbol_table *table)
{
    if (!table->is_memory_mapped) {
        SN_FREE_ARRAYS(&table->text, &table->ends);
        free(table->slots);
    }
    *table = (sn_symbol_table){};
}

void sn_symbol_table_store(const sn_symbol_table *table, sn_container_writer *writer,
                           const char *group)
{
    sn_container_add(writer, group, "text", table->text.items, table->text.count, 1);
    sn_container_add(writer, group, "ends", table->ends.items, table->count, sizeof(uint32_t));
    sn_container_add(writer, group, "slots", table->slots, table->slot_count, sizeof(uint32_t));
}

static bool is_consistent(const sn_symbol_table *table)
{
    uint32_t start = 0, used_slot_count = 0, max_slot_value = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        const uint32_t end = table->ends.items[i];
        if (end <= start || end > table->text.count || table->text.items[end - 1])
            return false;
        start = end;
    }
    for (uint32_t i = 0; i < table->slot_count; i++) {
        used_slot_count += table->slots[i] != 0;
        max_slot_value = SN_MAX(max_slot_value, table->slots[i]);
    }
    return max_slot_value <= table->count && (table->slot_count & (table->slot_count - 1)) == 0
           && (used_slot_count < table->slot_count || table->count == 0);
}

bool sn_symbol_table_load_mapped(sn_symbol_table *table, const sn_container *container,
                                 const char *group, senone_error *error)
{
    size_t slot_count;
    *table = (sn_symbol_table){.is_memory_mapped = true};
    table->text.items =
        (char *)sn_container_find_section(container, group, "text", 1, &table->text.count);
    table->ends.items = (uint32_t *)sn_container_find_section(container, group, "ends",
                                                              sizeof(uint32_t), &table->ends.count);
    table->slots = (uint32_t *)sn_container_find_section(container, group, "slots",
                                                         sizeof(uint32_t), &slot_count);
    table->count = (uint32_t)table->ends.count;
    table->slot_count = (uint32_t)slot_count;
    if (table->text.items && table->ends.items && table->slots && is_consistent(table))
        return true;
    *table = (sn_symbol_table){};
    return sn_fail_corrupt_model(error, group);
}
