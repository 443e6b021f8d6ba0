/* Finds, in a module's .eh_frame, how to get from a frame to its caller's. Compilers write that section
 * for exceptions, so it is there without -g and after strip.
 *
 * libgcc's unwinder reads the same, but faults or aborts on bad data, takes locks, and works each frame out
 * afresh. This one follows only the three registers that a backtrace needs, so that a rule is small enough
 * to keep, and gives up on anything else. */
#pragma once

#include "collect/guest/stacks/memory.h"

enum cfi_place {
    CFI_LOST,
    CFI_UNCHANGED,
    CFI_AT_CFA,           /* saved at this offset from the CFA: the caller's stack pointer */
    CFI_AT_FRAME_POINTER, /* saved at this offset from the frame pointer, in a realigned frame */
    CFI_STACK_POINTER,    /* is the register plus the offset */
    CFI_FRAME_POINTER
};

struct cfi_value {
    int32_t offset;
    uint8_t place;
};

struct cfi_rule {
    struct cfi_value cfa, return_address, frame_pointer;
};

/* `index` is the address of .eh_frame_hdr. If there is no usable rule, its CFA is CFI_LOST. */
struct cfi_rule cfi_find_rule(struct memory *memory, uintptr_t index, uintptr_t address);
