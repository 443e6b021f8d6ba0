/* Reads numbers one after another from untrusted memory. The first failure sticks, and gives zeros. */
#pragma once

#include "collect/guest/stacks/memory.h"

struct reader {
    struct memory *memory;
    uintptr_t at, end;
    bool failed;
    uintptr_t window_start; /* a copy of the bytes from here, so that most reads are an index */
    size_t window_bytes;
    uint8_t window[128];
};

static inline bool reader_has_more(const struct reader *reader)
{
    return !reader->failed && reader->at < reader->end;
}

static inline uint8_t reader_byte(struct reader *reader)
{
    if (!reader_has_more(reader)) {
        reader->failed = true;
        return 0;
    }
    if (reader->at - reader->window_start >= reader->window_bytes) {
        size_t left_in_block = MEMORY_BLOCK_BYTES - reader->at % MEMORY_BLOCK_BYTES;
        reader->window_start = reader->at;
        reader->window_bytes = left_in_block < sizeof reader->window ? left_in_block : sizeof reader->window;
        reader->failed = !memory_read(reader->memory, reader->at, reader->window, reader->window_bytes);
        if (reader->failed)
            return 0;
    }
    return reader->window[reader->at++ - reader->window_start];
}

/* Little-endian, as both supported processors are. */
static inline uint64_t reader_fixed(struct reader *reader, int bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)reader_byte(reader) << 8 * i;
    return value;
}

/* Groups of `bits` bits, lowest first, each with a bit above it that says whether another follows. */
static inline uint64_t reader_groups(struct reader *reader, int bits, bool extend_sign)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += bits) {
        uint8_t byte = reader_byte(reader);
        value |= (uint64_t)(byte & ((1 << bits) - 1)) << shift;
        if (byte >> bits & 1)
            continue;
        if (extend_sign && (byte >> (bits - 1) & 1) && shift + bits < 64)
            value |= UINT64_MAX << (shift + bits);
        return value;
    }
    reader->failed = true;
    return 0;
}
