/* A stack as it travels from the traced process to the recorder. It names its own modules, by path and
 * build id, so it needs nothing that came before it and equal stacks of different processes are equal.
 *
 * It is a run of entries: a kind byte, an unaligned int64_t, and two NUL-terminated texts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define STACK_RECORD_MAX_BYTES 16384

enum stack_entry_kind {
    STACK_ENTRY_MODULE = 1,    /* path, build id in hex or ""; holds the native frames that follow */
    STACK_ENTRY_NATIVE,        /* number: a return address, as the module's file counts addresses */
    STACK_ENTRY_PYTHON,        /* file, function; number: the line, or 0 */
    STACK_ENTRY_UNKNOWN_PYTHON /* the version of an interpreter whose frames cannot be read */
};

struct stack_entry {
    enum stack_entry_kind kind;
    int64_t number;
    const char *first, *second;
};

struct stack_record {
    size_t size;
    char bytes[STACK_RECORD_MAX_BYTES];
};

/* False, adding nothing, if it does not fit. */
static inline bool stack_record_add(struct stack_record *record, struct stack_entry entry)
{
    size_t first_bytes = strlen(entry.first) + 1, second_bytes = strlen(entry.second) + 1;
    size_t size = 1 + sizeof entry.number + first_bytes + second_bytes;
    if (size > sizeof record->bytes - record->size)
        return false;
    char *at = record->bytes + record->size;
    *at++ = (char)entry.kind;
    at = mempcpy(at, &entry.number, sizeof entry.number);
    at = mempcpy(at, entry.first, first_bytes);
    memcpy(at, entry.second, second_bytes);
    record->size += size;
    return true;
}

/* Reads the entry at *at and moves past it. False at the end, or where the bytes are damaged. */
static inline bool stack_record_next(const char **at, const char *end, struct stack_entry *entry)
{
    if (end - *at < (ptrdiff_t)sizeof entry->number + 3)
        return false;
    entry->kind = (enum stack_entry_kind)(unsigned char)**at;
    memcpy(&entry->number, *at + 1, sizeof entry->number);
    entry->first = *at + 1 + sizeof entry->number;
    const char *first_end = memchr(entry->first, 0, (size_t)(end - entry->first));
    const char *second_end = first_end ? memchr(first_end + 1, 0, (size_t)(end - first_end - 1)) : NULL;
    if (!second_end)
        return false;
    entry->second = first_end + 1;
    *at = second_end + 1;
    return true;
}
