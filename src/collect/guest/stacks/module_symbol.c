/* Looks a name up in a loaded module's GNU hash table. */
#include "collect/guest/stacks/modules.h"

#include <elf.h>
#include <string.h>

#define MAX_STEPS 1024

struct tables {
    uintptr_t hash, symbols, names;
};

static struct tables find_tables(const struct module *module, struct memory *memory)
{
    struct tables tables = {0};
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_STEPS; i++) {
        if (!memory_read(memory, module->dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        /* The loader has relocated these, unless the section is read-only. */
        uintptr_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < module->start ? module->bias : 0);
        if (entry.d_tag == DT_GNU_HASH)
            tables.hash = address;
        else if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.names = address;
    }
    return tables;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static bool is_named(struct memory *memory, uintptr_t address, const char *name)
{
    char text[64];
    size_t size = strlen(name) + 1;
    return size <= sizeof text && memory_read(memory, address, text, size) && memcmp(text, name, size) == 0;
}

uintptr_t module_symbol(const struct module *module, struct memory *memory, const char *name, size_t *size)
{
    struct tables tables = find_tables(module, memory);
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } header;
    if (!memory_read(memory, tables.hash, &header, sizeof header) || header.buckets == 0)
        return 0;
    uintptr_t buckets = tables.hash + sizeof header + header.filter_words * sizeof(uint64_t);
    uintptr_t chains = buckets + header.buckets * sizeof(uint32_t);
    uint32_t hash = gnu_hash(name), index = 0, link = 0;
    if (!memory_read(memory, buckets + hash % header.buckets * sizeof index, &index, sizeof index) ||
        index < header.first_symbol)
        return 0;
    for (int step = 0; step < MAX_STEPS && !(link & 1); step++, index++) {
        Elf64_Sym symbol;
        if (!memory_read(memory, chains + (index - header.first_symbol) * sizeof link, &link, sizeof link))
            return 0;
        if ((link | 1) == (hash | 1) &&
            memory_read(memory, tables.symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
            symbol.st_shndx != SHN_UNDEF && is_named(memory, tables.names + symbol.st_name, name)) {
            if (size)
                *size = symbol.st_size;
            return module->bias + symbol.st_value;
        }
    }
    return 0;
}
