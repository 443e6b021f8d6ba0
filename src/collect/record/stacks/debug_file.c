#include "collect/record/stacks/debug_file.h"

#include "base/alloc.h"
#include "base/buffer.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

int debug_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *debug_file_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    struct buffer text = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_printf(&text, "%02x", ((const unsigned char *)bytes)[i]);
    char *copy = xstrdup(buffer_text(&text));
    buffer_free(&text);
    return copy;
}

static bool belongs(int file, const char *build_id, GElf_Word checksum)
{
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (!elf)
        return false;
    bool same = false;
    if (build_id[0]) {
        char *found = debug_file_build_id(elf);
        same = strcmp(found, build_id) == 0;
        free(found);
    } else {
        size_t size = 0;
        const char *bytes = elf_rawfile(elf, &size);
        same = bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
    }
    elf_end(elf);
    return same;
}

/* The places that gdb looks in. */
static size_t list_candidates(char **candidates, const char *path, const char *link, const char *build_id)
{
    size_t count = 0;
    if (strlen(build_id) > 2)
        candidates[count++] = xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (link && slash) {
        int folder_length = (int)(slash - path);
        candidates[count++] = xasprintf("%.*s/.debug/%s", folder_length, path, link);
        candidates[count++] = xasprintf(DEBUG_FOLDER "%.*s/%s", folder_length, path, link);
        candidates[count++] = xasprintf("%.*s/%s", folder_length, path, link);
    }
    return count;
}

int debug_file_find(Dwfl_Module *module, void **user_data, const char *module_name, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word link_checksum, char **found_path)
{
    (void)module_name, (void)base;
    /* A second request is for the file that dwz shares between modules, which libdw finds by itself. */
    if (*user_data)
        return -1;
    *user_data = module;
    Dwarf_Addr bias = 0;
    char *build_id = debug_file_build_id(dwfl_module_getelf(module, &bias));
    char *candidates[4];
    size_t count = list_candidates(candidates, path, link, build_id);
    int found = -1;
    for (size_t i = 0; i < count; i++) {
        int file = found < 0 ? debug_file_open(candidates[i]) : -1;
        if (file >= 0 && belongs(file, build_id, link_checksum)) {
            found = file;
            *found_path = xstrdup(candidates[i]);
        } else if (file >= 0) {
            close(file);
        }
        free(candidates[i]);
    }
    free(build_id);
    return found;
}
