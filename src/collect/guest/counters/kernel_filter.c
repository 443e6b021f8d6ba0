#include "collect/guest/counters/kernel_filter.h"

#include "base/name_span.h"
#include "collect/guest/counters/session.h"

#include <regex.h>
#include <stdio.h>

#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

enum {
    MAX_FULL_BYTES = 16384,
    MAX_BARE_BYTES = 1024
};

struct demangled {
    char text[MAX_FULL_BYTES];
    size_t size;
};

static regex_t wanted, excluded, communicating;

bool kernel_filter_start(void)
{
    int flags = REG_EXTENDED | REG_NOSUB;
    return regcomp(&wanted, plan->kernels, flags) == 0 && regcomp(&excluded, plan->excluded, flags) == 0 &&
           regcomp(&communicating, "^nccl|nvshmem|^cross_device_reduce", flags) == 0;
}

static void collect(const char *piece, size_t size, void *context)
{
    struct demangled *name = context;
    size = size < sizeof name->text - 1 - name->size ? size : sizeof name->text - 1 - name->size;
    memcpy(name->text + name->size, piece, size);
    name->size += size;
    name->text[name->size] = '\0';
}

static bool matches(const regex_t *pattern, const char *bare, const char *full)
{
    return regexec(pattern, bare, 0, NULL, 0) == 0 || regexec(pattern, full, 0, NULL, 0) == 0;
}

enum kernel_match kernel_filter_match(const char *symbol)
{
    struct demangled full = {.size = 0};
    symbol = symbol ? symbol : "(unnamed)";
    if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > MAX_FULL_BYTES ||
        !cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect,
                                    &full)) {
        full.size = 0;
        collect(symbol, strlen(symbol), &full);
    }
    size_t length;
    const char *start = name_span_bare(full.text, &length);
    char bare[MAX_BARE_BYTES];
    snprintf(bare, sizeof bare, "%.*s", (int)length, start);
    if (*plan->excluded && matches(&excluded, bare, full.text))
        return KERNEL_EXCLUDED;
    if (regexec(&communicating, bare, 0, NULL, 0) == 0)
        return KERNEL_COMMUNICATES;
    return matches(&wanted, bare, full.text) ? KERNEL_WANTED : KERNEL_UNWANTED;
}
