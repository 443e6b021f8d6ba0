/* Three tables say what host threads did, and become host samples: OS runtime calls, which have exact times
 * and so come first; then the time that a thread was off its core; then the samples taken while it ran. */
#include "base/pattern.h"
#include "db/host_samples.h"
#include "import/common/bounds.h"
#include "import/nsys/nsys.h"

enum source {
    SOURCE_OS_CALL,
    SOURCE_SWITCH,
    SOURCE_SAMPLE,
    SOURCE_COUNT
};

enum {
    USUAL_PERIOD_NS = 1000000, /* Nsight Systems' default, for a thread with one sample */
    LONGEST_PERIOD_NS = 10000000
};

struct sampling {
    struct nsys *nsys;
    struct foreign *foreign;
    struct host_writer *host;
    struct map stacks; /* source, chain -> stack */
    /* Each is at its next row, or NULL. They go by thread, which is read whole into the lists. */
    sqlite3_stmt *queries[SOURCE_COUNT];
    host_sample_list lists[SOURCE_COUNT];
};

static void store_chain(struct sampling *sampling, enum source source, int64_t chain, host_frame_list *frames)
{
    if (frames->count)
        *map_slot(&sampling->stacks, source, chain) =
            host_add_stack(sampling->host, frames->items, frames->count);
    frames->count = 0;
    job_report(sampling->nsys->source.job, "reading the samples of", 0, 0);
}

static void read_chains(struct sampling *sampling, enum source source, const char *table)
{
    sqlite3_stmt *query = foreign_select(sampling->foreign, table, NSYS_FRAME_COLUMNS, "ORDER BY c1, c2");
    host_frame_list frames = {0};
    int64_t chain = UNKNOWN;
    while (foreign_step(sampling->foreign, &query)) {
        if (foreign_integer(query, 0) != chain)
            store_chain(sampling, source, chain, &frames);
        chain = foreign_integer(query, 0);
        if (frames.count < MAX_IMPORTED_FRAMES)
            vec_push(&frames, nsys_read_frame(&sampling->nsys->source, query));
    }
    store_chain(sampling, source, chain, &frames);
    vec_free(&frames);
}

static int64_t stack_of(const struct sampling *sampling, enum source source, int64_t chain)
{
    const int64_t *stack = map_find(&sampling->stacks, source, chain);
    return stack ? *stack : 0;
}

static enum host_state state_of_call(const char *name)
{
    static const struct {
        enum host_state state;
        const char *patterns[14];
    } KINDS[] = {{HOST_LOCK, {"pthread_*lock", "pthread_*wait", "pthread_join", "sem_*wait", "futex"}},
                 {HOST_SLEEPING,
                  {"*sleep", "*poll", "epoll_*wait", "*select", "wait*", "pause", "sig*wait*", "accept*"}},
                 {HOST_IO,
                  {"read*", "?read", "pread*", "*write*", "*open*", "*sync", "fget*", "fput*", "fflush",
                   "fclose", "recv*", "send*", "*stat*"}}};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        for (const char *const *pattern = KINDS[i].patterns; *pattern; pattern++)
            if (pattern_matches(*pattern, name))
                return KINDS[i].state;
    return HOST_UNSTATED;
}

/* Only the longer calls have a chain. The others get their own name for a stack. */
static void take_os_call(struct sampling *sampling, sqlite3_stmt *row, struct host_sample *sample)
{
    const char *name = foreign_string(sampling->foreign, foreign_integer(row, 3));
    sample->end_ns = builder_time(sampling->nsys->source.builder, foreign_integer(row, 2));
    sample->state = name ? state_of_call(name) : HOST_UNSTATED;
    sample->stack = stack_of(sampling, SOURCE_OS_CALL, foreign_integer(row, 4));
    if (!sample->stack && name)
        sample->stack = host_add_frame(
            sampling->host, 0,
            &(struct frame){.language = "native", .function = name, .line = UNKNOWN, .offset = UNKNOWN});
}

/* A switch out begins a row, which the next switch in ends. Older files do not say why a thread left. */
static void take_switch(host_sample_list *list, sqlite3_stmt *row, struct host_sample *sample)
{
    static const enum host_state STATES[] = {
        [1] = HOST_RUNNABLE, [2] = HOST_SLEEPING, [3] = HOST_IO, [6] = HOST_RUNNABLE, [7] = HOST_SLEEPING};
    int64_t state = foreign_integer(row, 3);
    bool is_in = foreign_integer(row, 2) == 1;
    if (is_in && list->count && vec_last(list)->end_ns == UNKNOWN)
        vec_last(list)->end_ns = sample->start_ns;
    sample->end_ns = is_in ? sample->start_ns : UNKNOWN;
    sample->state = (uint64_t)state < COUNT_OF(STATES) ? STATES[state] : HOST_UNSTATED;
}

static void read_rows(struct sampling *sampling, enum source source, int64_t global_tid, bool is_wanted)
{
    sqlite3_stmt **row = &sampling->queries[source];
    host_sample_list *list = &sampling->lists[source];
    for (list->count = 0; *row && foreign_integer(*row, 0) == global_tid;
         foreign_step(sampling->foreign, row)) {
        struct host_sample sample = {builder_time(sampling->nsys->source.builder, foreign_integer(*row, 1)),
                                     .gil_tid = UNKNOWN};
        if (!is_wanted || sample.start_ns == UNKNOWN)
            continue;
        if (source == SOURCE_OS_CALL) {
            take_os_call(sampling, *row, &sample);
        } else if (source == SOURCE_SWITCH) {
            take_switch(list, *row, &sample);
        } else {
            sample.count = 1;
            sample.state = HOST_RUNNING;
            sample.stack = stack_of(sampling, source, foreign_integer(*row, 2));
        }
        vec_push(list, sample);
    }
}

/* A sample stands for the time until the next, but for no more than half again the thread's usual period. */
static void end_samples(host_sample_list *samples)
{
    VEC(struct period { int64_t ns; }) periods = {0};
    for (size_t i = 1; i < samples->count; i++)
        vec_push(&periods, (struct period){samples->items[i].start_ns - samples->items[i - 1].start_ns});
    vec_sort_by(&periods, RISING(ns));
    int64_t period_ns =
        periods.count ? MIN(periods.items[(periods.count - 1) / 2].ns, LONGEST_PERIOD_NS) : USUAL_PERIOD_NS;
    vec_each (sample, samples) {
        bool is_followed =
            sample < vec_last(samples) && sample[1].start_ns - sample->start_ns <= period_ns * 3 / 2;
        sample->end_ns = is_followed ? sample[1].start_ns : sample->start_ns + period_ns;
    }
    vec_free(&periods);
}

/* At each moment the first source that has a row wins. */
static void write_thread(struct sampling *sampling, int64_t thread)
{
    size_t next[SOURCE_COUNT] = {0};
    for (int64_t at_ns = -TIME_LIMIT_NS, until_ns; at_ns < INT64_MAX; at_ns = until_ns) {
        until_ns = INT64_MAX;
        for (enum source source = 0; source < SOURCE_COUNT; source++) {
            host_sample_list *list = &sampling->lists[source];
            while (next[source] < list->count && list->items[next[source]].end_ns <= at_ns)
                next[source]++;
            if (next[source] == list->count)
                continue;
            struct host_sample *row = &list->items[next[source]], part = *row;
            until_ns = MIN(until_ns, row->start_ns > at_ns ? row->start_ns : row->end_ns);
            if (row->start_ns > at_ns)
                continue;
            part.start_ns = at_ns;
            part.end_ns = until_ns;
            if (part.state || part.stack)
                host_add_sample(sampling->host, thread, part);
            row->end_ns = row->count ? until_ns : row->end_ns; /* so that a sample counts once */
            break;
        }
    }
}

static bool read_thread(struct sampling *sampling)
{
    sqlite3_stmt *first = NULL;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        sqlite3_stmt *row = sampling->queries[source];
        first = row && (!first || foreign_integer(row, 0) < foreign_integer(first, 0)) ? row : first;
    }
    if (!first)
        return false;
    int64_t global_tid = foreign_integer(first, 0);
    int32_t process = nsys_known_process(sampling->nsys, global_tid);
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        read_rows(sampling, source, global_tid, process != 0);
    end_samples(&sampling->lists[SOURCE_SAMPLE]);
    if (process)
        write_thread(sampling, host_add_thread(sampling->host, process, global_tid & NSYS_ID_MASK, NULL));
    return job_report(sampling->nsys->source.job, "reading the samples of", 0, 0);
}

void nsys_read_host_samples(struct nsys *nsys)
{
    /* A composite event with no cycles is a backtrace taken at a switch, and no sample of running time. */
    static const char *const TABLES[SOURCE_COUNT][3] = {
        {"OSRT_API", "globalTid,start,end,nameId,callchainId", "ORDER BY c1, c2"},
        {"SCHED_EVENTS", "globalTid,start,isSchedIn,threadState", "ORDER BY c1, c2"},
        {"COMPOSITE_EVENTS", "globalTid,start,id,cpuCycles", "WHERE c4 IS NOT 0 ORDER BY c1, c2"}};
    struct sampling sampling = {nsys, &nsys->source.foreign, .host = host_writer_new(nsys->source.writer)};
    read_chains(&sampling, SOURCE_OS_CALL, "OSRT_CALLCHAINS");
    read_chains(&sampling, SOURCE_SAMPLE, "SAMPLING_CALLCHAINS");
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        sampling.queries[source] =
            foreign_select(sampling.foreign, TABLES[source][0], TABLES[source][1], TABLES[source][2]);
        foreign_step(sampling.foreign, &sampling.queries[source]);
    }
    while (read_thread(&sampling))
        continue;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        sqlite3_finalize(sampling.queries[source]);
        vec_free(&sampling.lists[source]);
    }
    map_free(&sampling.stacks);
    host_writer_free(sampling.host);
}
