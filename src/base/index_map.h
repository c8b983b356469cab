/* A hash table from 64-bit keys to indices. */
#ifndef SN_BASE_INDEX_MAP_H
#define SN_BASE_INDEX_MAP_H

#include "base/memory.h"

typedef struct {
    uint64_t key;
    uint32_t value;
    uint32_t generation; /* the slot is occupied if this equals the map's generation */
} sn_index_slot;

/* Open addressing with linear probing. Zero-initialize before use. */
typedef struct {
    sn_index_slot *slots;
    size_t count, capacity;
    uint32_t generation;
} sn_index_map;

/* Doubles the capacity. Returns false, with the map unchanged, if allocation fails. */
[[nodiscard]] bool sn_index_map_grow(sn_index_map *map);
/* Removes all entries in constant time, and retains the capacity. */
void sn_index_map_clear(sn_index_map *map);
/* Releases the slots and leaves the map empty. */
void sn_index_map_free(sn_index_map *map);

/* Returns the slot that holds `key`, or the free slot for it. The capacity must not be 0. */
static inline sn_index_slot *sn_index_map_probe(const sn_index_map *map, uint64_t key)
{
    for (size_t position = (size_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15u >> 32);; position++) {
        sn_index_slot *slot = &map->slots[position & (map->capacity - 1)];
        if (slot->generation != map->generation || slot->key == key)
            return slot;
    }
}

/* Returns the value of `key`, or SN_NONE if it is absent. */
static inline uint32_t sn_index_map_find(const sn_index_map *map, uint64_t key)
{
    if (map->count == 0)
        return SN_NONE;
    const sn_index_slot *slot = sn_index_map_probe(map, key);
    return slot->generation == map->generation ? slot->value : SN_NONE;
}

/* Returns a pointer to the value of `key`, which is SN_NONE for a new key, or nullptr if allocation
 * fails. The pointer is valid until the next insertion. */
static inline uint32_t *sn_index_map_find_or_insert(sn_index_map *map, uint64_t key)
{
    if (map->count >= map->capacity / 2 + map->capacity / 8 && !sn_index_map_grow(map))
        return nullptr;
    sn_index_slot *slot = sn_index_map_probe(map, key);
    if (slot->generation != map->generation) {
        *slot = (sn_index_slot){.key = key, .value = SN_NONE, .generation = map->generation};
        map->count++;
    }
    return &slot->value;
}

#endif
