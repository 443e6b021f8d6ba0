#include "collect/record/stacks/source_lines.h"

#include "base/names.h"
#include "base/units.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#define MAX_NESTING 128

struct span {
    Dwarf_Addr start, end;
    Dwarf_Die die;
    size_t unit;
};

typedef VEC(struct span) span_list;

struct unit {
    Dwarf_Die die;      /* has the lines */
    Dwarf_Die contents; /* has the functions: another one, with -gsplit-dwarf */
    bool indexed;
    span_list functions;
};

struct source_lines {
    VEC(struct unit) units;
    span_list spans;
};

static void add_spans(span_list *spans, Dwarf_Die *die, size_t unit)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 0) /* the linker moves discarded functions to 0 */
            vec_push(spans, (struct span){start, end, *die, unit});
}

static struct span *find_span(span_list *spans, Dwarf_Addr address)
{
    vec_each (span, spans)
        if (address >= span->start && address < span->end)
            return span;
    return NULL;
}

struct source_lines *source_lines_open(Dwarf *dwarf)
{
    struct source_lines *lines = xcalloc(1, sizeof *lines);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        add_spans(&lines->spans, &die, lines->units.count);
        vec_push(&lines->units, (struct unit){.die = die, .contents = die});
    }
    return lines;
}

void source_lines_close(struct source_lines *lines)
{
    if (!lines)
        return;
    vec_each (unit, &lines->units)
        vec_free(&unit->functions);
    vec_free(&lines->units);
    vec_free(&lines->spans);
    free(lines);
}

static void index_functions(span_list *functions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_spans(functions, &die, 0);
        index_functions(functions, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void index_unit(struct unit *unit)
{
    if (unit->indexed)
        return;
    unit->indexed = true;
    uint8_t type = 0;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        unit->contents = split;
    index_functions(&unit->functions, &unit->contents, 0);
}

/* Moves to the block or inlined call within `scope` that holds the address. */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&die, address) == 1) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static char *function_name(Dwarf_Die *die)
{
    static const int ATTRIBUTES[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < COUNT_OF(ATTRIBUTES); i++) {
        Dwarf_Attribute attribute;
        const char *name = dwarf_formstring(dwarf_attr_integrate(die, ATTRIBUTES[i], &attribute));
        if (name)
            return names_demangle(name);
    }
    return NULL;
}

/* Absolute where possible, and without the ".." that build folders bring. */
static char *source_path(struct unit *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    char *path =
        file[0] != '/' && folder && folder[0] == '/' ? xasprintf("%s/%s", folder, file) : xstrdup(file);
    char *resolved = path[0] == '/' && strstr(path, "./") ? realpath(path, NULL) : NULL;
    if (!resolved)
        return path;
    free(path);
    return resolved;
}

static struct location location_at(struct unit *unit, const char *file, int64_t line)
{
    return (struct location){.file = file ? source_path(unit, file) : NULL,
                             .line = file && line > 0 ? line : UNKNOWN};
}

static struct location location_of_address(struct unit *unit, Dwarf_Addr address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    bool known = row && dwarf_lineno(row, &line) == 0;
    return location_at(unit, known ? dwarf_linesrc(row, NULL, NULL) : NULL, line);
}

static struct location location_of_call(struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    bool known = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
                 dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
                 dwarf_getsrcfiles(&unit->die, &files, NULL) == 0;
    return location_at(unit, known ? dwarf_filesrc(files, file, NULL, NULL) : NULL, (int64_t)line);
}

void source_lines_find(struct source_lines *lines, Dwarf_Addr address, location_list *out)
{
    const struct span *span = find_span(&lines->spans, address);
    if (!span)
        return;
    struct unit *unit = &lines->units.items[span->unit];
    index_unit(unit);
    struct location location = location_of_address(unit, address);
    const struct span *function = find_span(&unit->functions, address);
    if (function) {
        Dwarf_Die calls[MAX_NESTING], scope = function->die;
        int count = 0;
        for (int depth = 0; depth < MAX_NESTING && enter_scope(&scope, address); depth++)
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                calls[count++] = scope;
        while (count-- > 0) {
            location.function = function_name(&calls[count]);
            vec_push(out, location);
            location = location_of_call(unit, &calls[count]);
        }
        scope = function->die;
        location.function = function_name(&scope);
    }
    vec_push(out, location);
}
