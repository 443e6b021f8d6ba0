/* The part of .eh_frame that covers one function: what cfi_entry.c finds and cfi.c runs. */
#pragma once

#include "collect/guest/stacks/reader.h"

struct cfi_entry {
    uintptr_t function_start;
    uint64_t code_factor, data_factor, return_register;
    uintptr_t common_start, common_end; /* instructions shared by many functions */
    uintptr_t own_start, own_end;
};

bool cfi_entry_find(struct memory *memory, uintptr_t index, uintptr_t address, struct cfi_entry *entry);

/* DWARF's LEB128. A signed one comes in two's complement, so that sums of wild values merely wrap. */
static inline uint64_t cfi_unsigned(struct reader *reader)
{
    return reader_groups(reader, 7, false);
}

static inline uint64_t cfi_signed(struct reader *reader)
{
    return reader_groups(reader, 7, true);
}
