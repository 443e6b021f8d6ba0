/* A list that travels from the traced process to the recorder inside one record: a stack's frames, or an
 * event's named arguments. Each entry is a kind byte, an unaligned int64_t, and two NUL-terminated texts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ENTRY_LIST_MAX_BYTES 16384

struct list_entry {
    int kind;
    int64_t number;
    const char *first, *second;
};

struct entry_list {
    size_t size;
    char bytes[ENTRY_LIST_MAX_BYTES];
};

/* False, adding nothing, if it does not fit. */
static inline bool entry_list_add(struct entry_list *list, struct list_entry entry)
{
    size_t first_bytes = strlen(entry.first) + 1, second_bytes = strlen(entry.second) + 1;
    size_t size = 1 + sizeof entry.number + first_bytes + second_bytes;
    if (size > sizeof list->bytes - list->size)
        return false;
    char *at = list->bytes + list->size;
    *at++ = (char)entry.kind;
    at = mempcpy(at, &entry.number, sizeof entry.number);
    at = mempcpy(at, entry.first, first_bytes);
    memcpy(at, entry.second, second_bytes);
    list->size += size;
    return true;
}

/* Reads the entry at *at and moves past it. False at the end, or where the bytes are damaged. */
static inline bool entry_list_next(const char **at, const char *end, struct list_entry *entry)
{
    if (end - *at < (ptrdiff_t)sizeof entry->number + 3)
        return false;
    entry->kind = (unsigned char)**at;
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
