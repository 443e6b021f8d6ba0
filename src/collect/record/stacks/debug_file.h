/* Finds a module's separate debugging information, on this machine only. libdw's own search would also ask
 * the servers in DEBUGINFOD_URLS, which can take minutes and tells them what is being run. */
#pragma once

#include <elfutils/libdwfl.h>

/* A Dwfl_Callbacks.find_debuginfo. It uses the module's user data. */
int debug_file_find(Dwfl_Module *module, void **user_data, const char *module_name, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word link_checksum, char **found_path);

/* A descriptor, or -1 if the path is not that of a regular file. */
int debug_file_open(const char *path);
/* In hex, or "" if it has none. The caller frees it. */
char *debug_file_build_id(Elf *elf);
