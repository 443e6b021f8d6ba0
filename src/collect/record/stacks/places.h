/* Places in source code, and finding those of an address in DWARF. libdw's own look-ups need
 * .debug_aranges, which clang leaves out, and miss functions defined inside others, such as lambdas. */
#pragma once

#include "base/vec.h"

#include <elfutils/libdw.h>
#include <stdint.h>

/* It owns its texts, which may be NULL. */
struct place {
    char *function, *file;
    int64_t line; /* or UNKNOWN */
};

typedef VEC(struct place) place_list;

struct places;

struct places *places_open(Dwarf *dwarf);
/* Appends the place of the address and then, for inlined code, the place of each call that led there. */
void places_find(struct places *places, Dwarf_Addr address, place_list *out);
void places_close(struct places *places);
