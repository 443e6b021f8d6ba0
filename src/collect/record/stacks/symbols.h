/* Turns return addresses into functions, files and lines, from the modules' files on this machine.
 * Reading a large library's tables can take seconds. One thread per handle. */
#pragma once

#include "collect/record/stacks/source_lines.h"

#include <stdbool.h>

struct symbols;
struct symbols_module;

struct symbols *symbols_open(void);
void symbols_close(struct symbols *symbols);

/* Never NULL. `build_id` is in hex, and "" for a module that has none. */
struct symbols_module *symbols_module(struct symbols *symbols, const char *path, const char *build_id);
/* Whether the file is now another build than the one that ran. It then gives no names. */
bool symbols_module_changed(const struct symbols_module *module);
/* The locations of the call that returns to this address, innermost first: several if it was inlined, and
 * none if nothing is known. They last until the next call. */
const struct location *symbols_find(struct symbols_module *module, uint64_t return_address, size_t *count);
