/* Decodes CPython's strings and line tables from untrusted memory. */
#pragma once

#include "collect/guest/stacks/memory.h"
#include "collect/guest/stacks/python_layout.h"

/* Writes a str as UTF-8, cut to fit; "" if it cannot be read. */
void python_read_text(struct memory *memory, const struct python_layout *layout, uintptr_t text, char *out,
                      size_t size);
/* The line of an instruction, counted in code units, from a code object's table; 0 if it has none. */
int64_t python_find_line(struct memory *memory, const struct python_layout *layout, uintptr_t table,
                         int64_t first_line, int64_t instruction);
