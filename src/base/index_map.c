#include "base/index_map.h"

#include <string.h>

bool sn_index_map_grow(sn_index_map *map)
{
    sn_index_map grown = {
        .count = map->count, .capacity = map->capacity ? 2 * map->capacity : 64, .generation = 1};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const sn_index_slot *old_slot = &map->slots[i];
        if (old_slot->generation == map->generation)
            *sn_index_map_probe(&grown, old_slot->key) =
                (sn_index_slot){.key = old_slot->key, .value = old_slot->value, .generation = 1};
    }
    free(map->slots);
    *map = grown;
    return true;
}

void sn_index_map_clear(sn_index_map *map)
{
    map->count = 0;
    if (map->capacity && ++map->generation == 0) {
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
        map->generation = 1;
    }
}

void sn_index_map_free(sn_index_map *map)
{
    free(map->slots);
    *map = (sn_index_map){};
}
