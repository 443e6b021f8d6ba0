/* NVTX's extended payloads: binary structs, which a library describes by registering schemas. This reads
 * their numbers, enumerations and strings as named arguments. Any thread may call.
 *
 * The structs are NVTX's ABI (nvToolsExtPayload.h), repeated here because CUDA 12's headers lack it while
 * NCCL brings its own copy. A domain is the address of its name, or NULL. */
#pragma once

#include "collect/common/entry_list.h"

struct payload {
    uint64_t schema;
    size_t bytes;
    const void *data;
};

struct payload_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length, offset;
    const void *semantics, *reserved;
};

struct payload_schema {
    uint64_t known_fields;
    const char *name;
    uint64_t type, flags;
    const struct payload_entry *entries;
    size_t count, bytes, packing;
    uint64_t id;
};

struct payload_enumeration {
    uint64_t known_fields;
    const char *name;
    const struct {
        const char *name;
        uint64_t value;
        int8_t is_flag;
    } * entries;
    size_t count, bytes;
    uint64_t id;
};

/* These copy what they need and return the id, or 0. */
uint64_t payloads_register_schema(const char *domain, const struct payload_schema *schema);
uint64_t payloads_register_enumeration(const char *domain, const struct payload_enumeration *enumeration);

struct payloads {
    const struct payload *items;
    size_t count;
};

/* The text that a schema marks as the event's message, copied into `room`; or NULL. */
const char *payloads_message(const char *domain, struct payloads payloads, char *room, size_t room_bytes);
/* Adds an entry for each value, as spool.h describes named arguments. */
void payloads_list(const char *domain, struct payloads payloads, struct entry_list *out);
