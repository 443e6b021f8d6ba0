/* Probes linearly in a power-of-two table that is at most three quarters full. */
#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <stdlib.h>

static size_t home_of(const struct map *map, int64_t a, int64_t b)
{
    return XXH3_64bits((const int64_t[]){a, b}, 2 * sizeof a) & (map->capacity - 1);
}

static inline struct map_entry *probe(const struct map *map, int64_t a, int64_t b)
{
    size_t at = home_of(map, a, b);
    while (map->entries[at].used && (map->entries[at].a != a || map->entries[at].b != b))
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

int64_t *map_find(const struct map *map, int64_t a, int64_t b)
{
    struct map_entry *entry = map->count ? probe(map, a, b) : NULL;
    return entry && entry->used ? &entry->value : NULL;
}

/* Apart, so that a look-up saves no registers for it. */
__attribute__((noinline)) static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].used)
            *probe(map, old.entries[i].a, old.entries[i].b) = old.entries[i];
    free(old.entries);
}

int64_t *map_slot(struct map *map, int64_t a, int64_t b)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_entry *entry = probe(map, a, b);
    if (!entry->used) {
        *entry = (struct map_entry){.a = a, .b = b, .used = true};
        map->count++;
    }
    return &entry->value;
}

void map_remove(struct map *map, int64_t a, int64_t b)
{
    if (!map_find(map, a, b))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(probe(map, a, b) - map->entries);
    /* Pull back every later entry of the run that probing would otherwise no longer reach. */
    for (size_t at = (hole + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
        size_t home = home_of(map, map->entries[at].a, map->entries[at].b);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

int64_t *bytemap_find(const struct bytemap *map, const void *key, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(key, size);
    return map_find(&map->by_hash, (int64_t)hash.low64, (int64_t)hash.high64);
}

int64_t *bytemap_slot(struct bytemap *map, const void *key, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(key, size);
    int64_t *slot = map_slot(&map->by_hash, (int64_t)hash.low64, (int64_t)hash.high64);
    map->count = map->by_hash.count;
    return slot;
}

void bytemap_free(struct bytemap *map)
{
    map_free(&map->by_hash);
    map->count = 0;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
