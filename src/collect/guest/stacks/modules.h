/* The executable and libraries that one thread has seen on its stacks. They are looked up by address at
 * each capture, so those loaded later, or in the place of an unloaded one, need no notification.
 * From glibc 2.35 on this takes no lock. Zeroed means empty. */
#pragma once

#include "collect/guest/stacks/memory.h"

enum {
    MODULES_MAX = 64,
    MODULE_PATH_BYTES = 1024,
    MODULE_BUILD_ID_BYTES = 32
};

struct module {
    uint32_t serial;        /* never used again by this thread */
    uintptr_t bias;         /* an address in memory, less the same address in the file */
    uintptr_t start, end;   /* in memory, like those below */
    uintptr_t unwind_index; /* .eh_frame_hdr, or 0 */
    uintptr_t dynamic;      /* .dynamic, or 0 */
    uintptr_t build_id_at;  /* or 0 */
    size_t build_id_bytes;
    uint64_t name_hash;  /* of the loader's name for it */
    uint64_t checked_in; /* the last round in which it was seen to be still there */
    unsigned char build_id[MODULE_BUILD_ID_BYTES];
    char build_id_text[2 * MODULE_BUILD_ID_BYTES + 1];
    bool is_cuda;  /* the driver or CUPTI */
    bool examined; /* for the user of this table */
    char path[MODULE_PATH_BYTES];
};

struct modules {
    uint64_t round;
    uint32_t last_serial;
    int count;
    struct module entries[MODULES_MAX];
};

/* Once in a process, before the rest. It may wait for the loader's lock. */
void modules_start(void);
/* Starts a capture: what is known must be checked again. */
void modules_begin(struct modules *modules);
/* NULL if no module holds the address. The result lasts until the next call. */
struct module *modules_find(struct modules *modules, struct memory *memory, uintptr_t address);
/* The address of a symbol that the module exports, or 0. Unlike dlsym it takes no lock, and it sees into
 * libraries opened with RTLD_LOCAL. `size` may be NULL. */
uintptr_t module_symbol(const struct module *module, struct memory *memory, const char *name, size_t *size);
const char *module_file_name(const struct module *module);
