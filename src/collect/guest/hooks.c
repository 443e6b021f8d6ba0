/* Calls of libc that the collector must hear of first. `_exit` and `exec` run no exit handlers, yet the first
 * is the normal end of every worker that Python forks. `sigaltstack` may leave no room for the sampler's
 * signal. This library is loaded too late to take the symbols' places, so it redirects the slots through
 * which each loaded module calls them. */
#include "collect/guest/flusher.h"
#include "collect/guest/host/signal_stack.h"
#include "collect/guest/host/snapshot.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
#define IS_FUNCTION_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_FUNCTION_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#endif

static _Noreturn void flush_and_exit(int status)
{
    flusher_finish(status);
    _exit(status);
}

static int save_and_execve(const char *path, char *const *arguments, char *const *environment)
{
    flusher_save();
    return execve(path, arguments, environment);
}

static int save_and_execv(const char *path, char *const *arguments)
{
    return save_and_execve(path, arguments, environ);
}

static int save_and_execvp(const char *file, char *const *arguments)
{
    flusher_save();
    return execvp(file, arguments);
}

static int set_signal_stack(const stack_t *wanted, stack_t *before)
{
    if (wanted && !signal_stack_has_room(wanted))
        snapshots_spare_caller();
    return sigaltstack(wanted, before);
}

typedef void (*function)(void);

static const struct {
    const char *name;
    function replacement;
} HOOKS[] = {{"_exit", (function)flush_and_exit},   {"_Exit", (function)flush_and_exit},
             {"execve", (function)save_and_execve}, {"execv", (function)save_and_execv},
             {"execvp", (function)save_and_execvp}, {"sigaltstack", (function)set_signal_stack}};

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *module, Elf64_Word type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

static uintptr_t dynamic_value(const Elf64_Dyn *entry, Elf64_Sxword tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has relocated such addresses, unless the section is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *module, const Elf64_Dyn *dynamic,
                                 Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(dynamic, tag);
    return (const void *)(address < module->dlpi_addr ? address + module->dlpi_addr : address);
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void redirect(const struct dl_phdr_info *module, uintptr_t offset, function replacement)
{
    const Elf64_Phdr *relro = find_segment(module, PT_GNU_RELRO);
    uintptr_t page_bytes = (uintptr_t)getpagesize(), slot = module->dlpi_addr + offset;
    bool is_protected = relro && offset / page_bytes >= relro->p_vaddr / page_bytes &&
                        offset / page_bytes < (relro->p_vaddr + relro->p_memsz) / page_bytes;
    void *page = (void *)(slot - slot % page_bytes);
    if (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *(function *)slot = replacement;
    if (is_protected)
        mprotect(page, page_bytes, PROT_READ);
}

static void redirect_among(const struct dl_phdr_info *module, const Elf64_Dyn *dynamic,
                           Elf64_Sxword table_tag, Elf64_Sxword size_tag, size_t first)
{
    const Elf64_Rela *relocations = dynamic_table(module, dynamic, table_tag);
    const Elf64_Sym *symbols = dynamic_table(module, dynamic, DT_SYMTAB);
    const char *names = dynamic_table(module, dynamic, DT_STRTAB);
    size_t count = dynamic_value(dynamic, size_tag) / sizeof *relocations;
    for (size_t i = first; i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (!IS_FUNCTION_SLOT(ELF64_R_TYPE(relocations[i].r_info)) || symbol->st_shndx != SHN_UNDEF)
            continue;
        for (size_t hook = 0; hook < sizeof HOOKS / sizeof *HOOKS; hook++)
            if (strcmp(names + symbol->st_name, HOOKS[hook].name) == 0)
                redirect(module, relocations[i].r_offset, HOOKS[hook].replacement);
    }
}

static int redirect_in(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    const Elf64_Phdr *segment = find_segment(module, PT_DYNAMIC);
    const Elf64_Dyn *dynamic = segment ? (const void *)(module->dlpi_addr + segment->p_vaddr) : NULL;
    if (dynamic && dynamic != _DYNAMIC) { /* our own slot must still lead to libc */
        redirect_among(module, dynamic, DT_JMPREL, DT_PLTRELSZ, 0);
        /* The relocations that name no symbol come first, and a large library has a million. */
        redirect_among(module, dynamic, DT_RELA, DT_RELASZ, dynamic_value(dynamic, DT_RELACOUNT));
    }
    return 0;
}

/* A constructor runs under the loader's lock, so no module is half relocated. */
__attribute__((constructor)) static void install_hooks(void)
{
    dl_iterate_phdr(redirect_in, NULL);
}
