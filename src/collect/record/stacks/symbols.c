#include "collect/record/stacks/symbols.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/names.h"
#include "base/units.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct function {
    uint64_t start, size;
    const char *name;
    bool is_local;
};

struct symbols_module {
    char *path, *build_id;
    bool changed;
    Dwfl *session;
    Dwarf_Addr bias, dwarf_bias; /* libdw's addresses, less the file's and less the DWARF's */
    struct source_lines *lines;
    VEC(struct function) functions; /* by start: libdw would scan them all for each address */
    location_list found;
    struct map answers; /* address to the first of its locations in `found`, and to their count */
};

enum {
    ANSWER_FIRST,
    ANSWER_COUNT
};

struct symbols {
    VEC(struct symbols_module *) modules;
};

struct symbols *symbols_open(void)
{
    elf_version(EV_CURRENT);
    return xcalloc(1, sizeof(struct symbols));
}

static void close_module(struct symbols_module *module)
{
    vec_each (location, &module->found) {
        free(location->function);
        free(location->file);
    }
    vec_free(&module->found);
    vec_free(&module->functions);
    map_free(&module->answers);
    source_lines_close(module->lines);
    dwfl_end(module->session);
    free(module->path);
    free(module->build_id);
    free(module);
}

void symbols_close(struct symbols *symbols)
{
    vec_each (module, &symbols->modules)
        close_module(*module);
    vec_free(&symbols->modules);
    free(symbols);
}

/* Of several names for one address, an exported one comes last and is chosen. */
static int compare_functions(const void *first, const void *second)
{
    const struct function *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->is_local, a->is_local);
}

static void list_functions(struct symbols_module *module, Dwfl_Module *file)
{
    int count = dwfl_module_getsymtab(file);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name = dwfl_module_getsym_info(file, i, &symbol, &start, NULL, NULL, NULL);
        if (name && name[0] && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
            vec_push(&module->functions, (struct function){start - module->bias, symbol.st_size, name,
                                                           GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    }
    vec_sort(&module->functions, compare_functions);
}

static bool has_build_id(Dwfl_Module *file, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr address;
    struct buffer text = {0};
    for (int i = 0, size = dwfl_module_build_id(file, &bytes, &address); i < size; i++)
        buffer_printf(&text, "%02x", bytes[i]);
    bool same = strcmp(buffer_text(&text), wanted) == 0;
    buffer_free(&text);
    return same;
}

static void read_module(struct symbols_module *module)
{
    static const Dwfl_Callbacks CALLBACKS = {.find_debuginfo = dwfl_standard_find_debuginfo};
    module->session = dwfl_begin(&CALLBACKS);
    int descriptor = module->session ? open(module->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    Dwfl_Module *file = dwfl_report_elf(module->session, module->path, module->path, descriptor, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    if (!file) {
        close(descriptor);
        return;
    }
    dwfl_module_getelf(file, &module->bias);
    module->changed = module->build_id[0] && !has_build_id(file, module->build_id);
    if (module->changed)
        return;
    list_functions(module, file);
    Dwarf *dwarf = dwfl_module_getdwarf(file, &module->dwarf_bias);
    module->lines = dwarf ? source_lines_open(dwarf) : NULL;
}

struct symbols_module *symbols_module(struct symbols *symbols, const char *path, const char *build_id)
{
    vec_each (known, &symbols->modules)
        if (strcmp((*known)->path, path) == 0 && strcmp((*known)->build_id, build_id) == 0)
            return *known;
    struct symbols_module *module = xcalloc(1, sizeof *module);
    module->path = xstrdup(path);
    module->build_id = xstrdup(build_id);
    read_module(module);
    vec_push(&symbols->modules, module);
    return module;
}

bool symbols_module_changed(const struct symbols_module *module)
{
    return module->changed;
}

/* Only a symbol that covers the address counts: in a stripped file the nearest one is some other function. */
static char *function_at(const struct symbols_module *module, uint64_t address)
{
    size_t low = FIRST_WHERE(i, module->functions.count, module->functions.items[i].start > address);
    const struct function *function = low > 0 ? &module->functions.items[low - 1] : NULL;
    if (!function || address - function->start >= function->size)
        return NULL;
    char *unversioned = xstrndup(function->name, strcspn(function->name, "@"));
    char *name = names_demangle(unversioned);
    free(unversioned);
    return name;
}

static void look_up(struct symbols_module *module, uint64_t address)
{
    size_t first = module->found.count;
    if (module->lines)
        source_lines_find(module->lines, address + module->bias - module->dwarf_bias, &module->found);
    if (module->found.count == first) {
        char *function = function_at(module, address);
        if (function)
            vec_push(&module->found, (struct location){.function = function, .line = UNKNOWN});
    } else if (!vec_last(&module->found)->function) {
        vec_last(&module->found)->function = function_at(module, address);
    }
    *map_slot(&module->answers, (int64_t)address, ANSWER_FIRST) = (int64_t)first;
    *map_slot(&module->answers, (int64_t)address, ANSWER_COUNT) = (int64_t)(module->found.count - first);
}

const struct location *symbols_find(struct symbols_module *module, uint64_t return_address, size_t *count)
{
    uint64_t address =
        return_address - 1; /* within the call, where the next instruction may be a later line's */
    if (!map_find(&module->answers, (int64_t)address, ANSWER_FIRST))
        look_up(module, address);
    *count = (size_t)*map_slot(&module->answers, (int64_t)address, ANSWER_COUNT);
    return *count ? &module->found.items[*map_slot(&module->answers, (int64_t)address, ANSWER_FIRST)] : NULL;
}
