/* Integers in seven bits a byte, low bits first. Signed ones fold the sign into the lowest bit. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define VARINT_MAX_BYTES 10

static inline void varint_put(struct buffer *out, uint64_t value)
{
    if (out->size + VARINT_MAX_BYTES >= out->capacity)
        buffer_reserve(out, VARINT_MAX_BYTES);
    char *at = out->data + out->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->size = (size_t)(at - out->data);
}

/* Writes value - base. Differences wrap, so that damaged input cannot overflow. */
static inline void varint_put_delta(struct buffer *out, int64_t value, int64_t base)
{
    uint64_t delta = (uint64_t)value - (uint64_t)base;
    varint_put(out, delta << 1 ^ -(delta >> 63));
}

/* Reading past the end gives zeros and sets `overrun`. */
struct varint_reader {
    const uint8_t *at, *end;
    bool overrun;
};

static inline uint64_t varint_get(struct varint_reader *in)
{
    if (in->at < in->end && *in->at < 0x80) /* as most are */
        return *in->at++;
    uint64_t value = 0;
    for (int shift = 0; in->at < in->end && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->overrun = true;
    return 0;
}

static inline int64_t varint_get_delta(struct varint_reader *in, int64_t base)
{
    uint64_t folded = varint_get(in);
    return (int64_t)((uint64_t)base + (folded >> 1 ^ -(folded & 1)));
}
