/* Open addressing with linear probing, at most half full. */
#include "address_map.h"

#include <stdlib.h>

static struct md_address_entry *probe(const struct md_address_map *map, const void *key)
{
    for (size_t index = md_mix((uintptr_t)key);; index++) {
        struct md_address_entry *entry = &map->entries[index & (map->capacity - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

static bool grow(struct md_address_map *map)
{
    struct md_address_map grown = {.count = map->count, .capacity = md_max(2 * map->capacity, 64)};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

size_t *md_address_map_find(const struct md_address_map *map, const void *key)
{
    struct md_address_entry *entry = map->count ? probe(map, key) : NULL;
    return entry && entry->key ? &entry->value : NULL;
}

size_t *md_address_map_add(struct md_address_map *map, const void *key)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return NULL;
    struct md_address_entry *entry = probe(map, key);
    map->count += !entry->key;
    entry->key = key;
    return &entry->value;
}

void md_address_map_free(struct md_address_map *map)
{
    free(map->entries);
    *map = (struct md_address_map){0};
}
