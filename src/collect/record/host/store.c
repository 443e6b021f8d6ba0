#include "collect/record/host/store.h"

#include "base/map.h"
#include "db/host_samples.h"

#include <string.h>

enum {
    AWAITS_NAMES = -1
};

struct waiting_run {
    int64_t thread;
    struct host_run run;
};

struct host_store {
    struct host_writer *writer;
    struct stack_store *symbolizer;
    struct map stacks;                /* by key: the trace's id, or AWAITS_NAMES */
    struct map threads, thread_names; /* by process and tid: the trace's id, and a hash */
    VEC(struct waiting_run) waiting;
};

struct host_store *host_store_open(struct writer *writer, struct stack_store *stacks)
{
    struct host_store *store = xcalloc(1, sizeof *store);
    store->writer = host_writer_new(writer);
    store->symbolizer = stacks;
    return store;
}

/* A running thread is at another address in every sample, so a frame with a name goes by that and its line.
 */
static void store_named(void *context, uint64_t key, struct frame *frames, size_t count)
{
    struct host_store *store = context;
    for (size_t i = 0; i < count; i++)
        if (frames[i].function)
            frames[i].offset = UNKNOWN;
    *map_slot(&store->stacks, (int64_t)key, 0) = host_add_stack(store->writer, frames, count);
}

void host_store_add_stack(struct host_store *store, uint64_t key, const void *record, size_t size)
{
    if (size == 0 || map_find(&store->stacks, (int64_t)key, 0))
        return;
    *map_slot(&store->stacks, (int64_t)key, 0) = AWAITS_NAMES;
    stack_store_name(store->symbolizer, key, record, size, store_named, store);
}

void host_store_add_run(struct host_store *store, int32_t process, int64_t tid, const char *thread_name,
                        const struct host_run *run)
{
    int64_t *thread = map_slot(&store->threads, process, tid),
            *known = map_slot(&store->thread_names, process, tid);
    int64_t name = (int64_t)hash_bytes(thread_name, strlen(thread_name));
    if (!*thread || *known != name)
        *thread = host_add_thread(store->writer, process, tid, thread_name[0] ? thread_name : NULL);
    *known = name;
    vec_push(&store->waiting, (struct waiting_run){*thread, *run});
}

void host_store_update(struct host_store *store)
{
    size_t written = 0;
    vec_each (waiting, &store->waiting) {
        const struct host_run *run = &waiting->run;
        const int64_t *stack = map_find(&store->stacks, run->stack, 0);
        if (stack && *stack == AWAITS_NAMES)
            break;
        host_add_sample(store->writer, waiting->thread,
                        (struct host_sample){run->start_ns, run->end_ns, MAX(run->count, 1), run->state,
                                             stack ? *stack : 0, run->gil_tid > 0 ? run->gil_tid : UNKNOWN,
                                             .cut = stack && run->cut});
        written++;
    }
    store->waiting.count -= written;
    if (written)
        memmove(store->waiting.items, store->waiting.items + written,
                store->waiting.count * sizeof *store->waiting.items);
}

void host_store_free(struct host_store *store)
{
    if (!store)
        return;
    host_writer_free(store->writer);
    map_free(&store->stacks);
    map_free(&store->threads);
    map_free(&store->thread_names);
    vec_free(&store->waiting);
    free(store);
}
