/* Places in source code, and finding those of an address in DWARF. libdw's own look-ups need
 * .debug_aranges, which clang leaves out, and miss functions defined inside others, such as lambdas. */
#pragma once

#include "base/vec.h"

#include <elfutils/libdw.h>
#include <stdint.h>

/* It owns its texts, which may be NULL. */
struct location {
    char *function, *file;
    int64_t line; /* or UNKNOWN */
};

typedef VEC(struct location) location_list;

struct source_lines;

struct source_lines *source_lines_open(Dwarf *dwarf);
/* Appends the location of the address and then, for inlined code, that of each call that led there. */
void source_lines_find(struct source_lines *lines, Dwarf_Addr address, location_list *out);
void source_lines_close(struct source_lines *lines);
