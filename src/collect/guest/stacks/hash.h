/* A quick 64-bit hash, for the traced process, where src/base is not to be had. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t stack_hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

static inline uint64_t stack_hash(const char *bytes, size_t size)
{
    uint64_t hash = stack_hash_mix(1, size), word = 0;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = stack_hash_mix(hash, word);
    }
    word = 0;
    memcpy(&word, bytes, size);
    return stack_hash_mix(hash, word);
}
