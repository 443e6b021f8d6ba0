/* stack_host TRACE STEP...: records stacks into a trace with no CUDA. A step is `LIBRARY:FUNCTION`, which
 * loads the library, calls the function for a stack and unloads it, or `FROM>TO`, which renames a file. */
#include "base/hash.h"
#include "base/vec.h"
#include "collect/common/stack_record.h"
#include "collect/record/stacks/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

size_t probe_record(char *bytes);

static bool take_stack(char *step, struct entry_list *record)
{
    const char *path = strsep(&step, ":");
    void *library = dlopen(path, RTLD_NOW);
    size_t (*function)(size_t(*)(char *), char *) = library ? dlsym(library, step) : NULL;
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
        return false;
    }
    errno = EDOM;
    record->size = function(probe_record, record->bytes);
    bool errno_kept = errno == EDOM;
    return dlclose(library) == 0 && errno_kept;
}

int main(int argc, char **argv)
{
    static struct entry_list records[8];
    size_t count = 0;
    for (int i = 2; i < argc && count < COUNT_OF(records); i++) {
        char *step = argv[i];
        if (strchr(step, '>')) {
            const char *from = strsep(&step, ">");
            if (rename(from, step) != 0)
                return 1;
        } else if (!take_stack(step, &records[count++])) {
            return 1;
        }
    }
    struct error error;
    struct writer *writer = writer_create(argv[1], WRITER_BULK, &error);
    if (!writer)
        return 1;
    struct stack_store *store = stack_store_open(writer, 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = XXH3_64bits(records[i].bytes, records[i].size);
        stack_store_add(store, key, records[i].bytes, records[i].size);
        printf("%lld\n", (long long)stack_store_find(store, key));
    }
    stack_store_finish(store);
    stack_store_free(store);
    return !writer_finish(writer, &error);
}
