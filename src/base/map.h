/* Hash maps to int64_t values: `map` from a pair of integers, `bytemap` from a run of bytes.
 * Zeroed means empty. A slot's address holds until the next insertion or removal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    int64_t a, b, value;
    bool used;
};

struct map {
    struct map_entry *entries; /* to visit all: the `used` ones among `capacity` */
    size_t count, capacity;
};

int64_t *map_find(const struct map *map, int64_t a, int64_t b); /* NULL if absent */
int64_t *map_slot(struct map *map, int64_t a, int64_t b);       /* inserts 0 if absent */
void map_remove(struct map *map, int64_t a, int64_t b);
void map_free(struct map *map);

/* It keeps a key's 128-bit hash, not the key: a billion keys collide with a chance of one in 10^20. */
struct bytemap {
    struct map by_hash;
    size_t count;
};

int64_t *bytemap_find(const struct bytemap *map, const void *key, size_t size);
int64_t *bytemap_slot(struct bytemap *map, const void *key, size_t size);
void bytemap_free(struct bytemap *map);

uint64_t hash_bytes(const void *bytes, size_t size);
