#include "db/host_samples.h"

#include "db/writer_internal.h"

#include <string.h>

const char *host_state_name(int64_t state)
{
    static const char *const NAMES[HOST_STATE_COUNT] = {NULL,  "running", "runnable", "sleeping", "lock",
                                                        "gil", "gc",      "io",       "cuda"};
    return (uint64_t)state < HOST_STATE_COUNT ? NAMES[state] : NULL;
}

static char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? xstrdup(text) : NULL;
}

void host_threads_free(host_thread_list *threads)
{
    vec_each (thread, threads)
        free((char *)thread->name);
    vec_free(threads);
}

void host_threads(struct trace *trace, host_thread_list *out)
{
    host_threads_free(out);
    sqlite3_stmt *row =
        store_query(&trace->store, "SELECT id, process_id, tid, name FROM host_threads ORDER BY 2, 3");
    while (store_step(&trace->store, row))
        if (trace_process(trace, store_column(row, 1)))
            vec_push(out, (struct host_thread){store_column(row, 0), store_column(row, 1),
                                               store_column(row, 2), column_text(row, 3)});
}

int64_t host_find_thread(struct trace *trace, int64_t process, int64_t tid)
{
    int64_t id = store_run(&trace->store, "SELECT id FROM host_threads WHERE process_id = ? AND tid = ?",
                           process, tid);
    return MAX(id, 0);
}

void host_samples(struct trace *trace, int64_t thread, int64_t from_ns, int64_t to_ns, int limit,
                  host_sample_list *out)
{
    static const char SQL[] =
        "SELECT start_ns, duration_ns, samples, state, stack_id, gil_tid, cut FROM host_runs"
        " WHERE thread_id = ?1 AND start_ns < ?3 AND start_ns + duration_ns > ?2 AND start_ns >= coalesce("
        "(SELECT max(start_ns) FROM host_runs WHERE thread_id = ?1 AND start_ns <= ?2), ?2)"
        " ORDER BY start_ns LIMIT ?4";
    sqlite3_stmt *row = store_query(&trace->store, SQL, thread, MAX(from_ns, -TIME_LIMIT_NS), to_ns, limit);
    out->count = 0;
    for (int64_t end_ns = -TIME_LIMIT_NS; store_step(&trace->store, row);) {
        int64_t start_ns = sqlite3_column_int64(row, 0), duration_ns = sqlite3_column_int64(row, 1);
        int64_t count = sqlite3_column_int64(row, 2), state = sqlite3_column_int64(row, 3);
        if (start_ns < end_ns || start_ns >= TIME_LIMIT_NS || duration_ns <= 0 ||
            duration_ns >= TIME_LIMIT_NS - start_ns || count < 0 || count > duration_ns || state < 0) {
            store_damaged(&trace->store, "its host samples make no sense");
            break;
        }
        end_ns = start_ns + duration_ns;
        vec_push(out, (struct host_sample){start_ns, end_ns, count,
                                           state < HOST_STATE_COUNT ? state : HOST_UNSTATED,
                                           sqlite3_column_int64(row, 4), store_column(row, 5),
                                           .cut = sqlite3_column_int(row, 6) != 0});
    }
}

int64_t host_sample_count(const struct host_sample *sample, int64_t from_ns, int64_t to_ns)
{
    if (to_ns <= sample->start_ns || from_ns >= sample->end_ns || to_ns <= from_ns || !sample->count)
        return 0;
    int64_t within_ns = MIN(sample->end_ns, to_ns) - MAX(sample->start_ns, from_ns);
    double share = (double)within_ns / (double)(sample->end_ns - sample->start_ns);
    return MAX((int64_t)((double)sample->count * share + 0.5), 1);
}

void host_stack_free(host_frame_list *frames)
{
    rows_unload(&TABLE_STACK_FRAMES, frames);
}

void host_stack(struct trace *trace, int64_t stack, host_frame_list *out)
{
#define TEXT(column) " (SELECT text FROM host_texts WHERE id = " column "_id),"
    static const char SQL[] = "SELECT" TEXT("language") TEXT("function") TEXT("file")
        TEXT("module") " line, module_offset, caller_id FROM host_stacks WHERE id = ?";
#undef TEXT
    host_stack_free(out);
    while (stack > 0 && out->count < HOST_MAX_DEPTH) {
        sqlite3_stmt *row = store_query(&trace->store, SQL, stack);
        if (!store_step(&trace->store, row))
            break;
        vec_push(out, (struct frame){stack, (int64_t)out->count, column_text(row, 0), column_text(row, 1),
                                     column_text(row, 2), column_text(row, 3), store_column(row, 4),
                                     store_column(row, 5)});
        int64_t caller = store_column(row, 6);
        sqlite3_reset(row);
        stack = caller < stack ? caller : 0; /* a caller is stored first, so only damage makes a loop */
    }
}

struct host_writer {
    struct trace *trace;
    struct interned texts, stacks;
    host_sample_list newest;   /* each thread's last row, which an equal sample extends */
    struct map newest_numbers; /* by thread */
};

struct host_writer *host_writer_new(struct writer *writer)
{
    struct host_writer *host = xcalloc(1, sizeof *host);
    host->trace = writer->trace;
    return host;
}

void host_writer_free(struct host_writer *host)
{
    if (!host)
        return;
    bytemap_free(&host->texts.ids);
    bytemap_free(&host->stacks.ids);
    vec_free(&host->newest);
    map_free(&host->newest_numbers);
    free(host);
}

int64_t host_add_thread(struct host_writer *host, int64_t process, int64_t tid, const char *name)
{
    static const char SQL[] = "INSERT INTO host_threads VALUES (NULL, ?, ?, ?)"
                              " ON CONFLICT (process_id, tid) DO UPDATE SET name = coalesce(?3, name)";
    sqlite3_stmt *insert = store_query(&host->trace->store, SQL, process, tid);
    store_bind_value(insert, 3, (struct value){VALUE_TEXT, .text = name});
    store_step(&host->trace->store, insert);
    return host_find_thread(host->trace, process, tid);
}

/* The file chooses the ids, since a trace may have several of these writers, or be resumed. */
static int64_t *id_slot(struct interned *interned, const void *key, size_t size)
{
    int64_t unused;
    bool is_new = writer_intern(interned, key, size, &unused);
    int64_t *id = bytemap_slot(&interned->ids, key, size);
    *id = is_new ? 0 : *id;
    return id;
}

static int64_t insert_row(struct store *store, sqlite3_stmt *insert)
{
    store_step(store, insert);
    return sqlite3_last_insert_rowid(store->db);
}

static int64_t text_id(struct host_writer *host, const char *text)
{
    if (!text)
        return UNKNOWN;
    int64_t *id = id_slot(&host->texts, text, strnlen(text, MAX_NAME_BYTES));
    if (!*id) {
        sqlite3_stmt *insert = store_query(&host->trace->store, "INSERT INTO host_texts VALUES (NULL, ?)");
        store_bind_value(insert, 1, (struct value){VALUE_TEXT, .text = text});
        *id = insert_row(&host->trace->store, insert);
    }
    return *id;
}

int64_t host_add_frame(struct host_writer *host, int64_t caller, const struct frame *frame)
{
    static const char SQL[] = "INSERT INTO host_stacks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
    int64_t row[] = {caller > 0 ? caller : UNKNOWN, 0, 0, 0, frame->line, 0, frame->offset};
    row[1] = text_id(host, frame->language);
    row[2] = text_id(host, frame->function);
    row[3] = text_id(host, frame->file);
    row[5] = text_id(host, frame->module);
    struct store *store = &host->trace->store;
    int64_t *id = id_slot(&host->stacks, row, sizeof row);
    if (!*id)
        *id = insert_row(store, store_query_array(store, SQL, row, COUNT_OF(row)));
    return *id;
}

int64_t host_add_stack(struct host_writer *host, const struct frame *innermost_first, size_t count)
{
    int64_t stack = 0;
    while (count--)
        stack = host_add_frame(host, stack, &innermost_first[count]);
    return stack;
}

static struct host_sample *newest_run(struct host_writer *host, int64_t thread)
{
    static const char SQL[] =
        "SELECT start_ns + duration_ns FROM host_runs WHERE thread_id = ? ORDER BY start_ns DESC LIMIT 1";
    int64_t *number = map_slot(&host->newest_numbers, thread, 0);
    int64_t end_ns = *number ? 0 : store_run(&host->trace->store, SQL, thread);
    struct host_sample none = {.end_ns = MAX(end_ns, -TIME_LIMIT_NS), .state = UNKNOWN};
    return vec_at_slot(&host->newest, number, none);
}

void host_add_sample(struct host_writer *host, int64_t thread, struct host_sample sample)
{
    struct host_sample *run = newest_run(host, thread);
    sample.start_ns = MAX(sample.start_ns, run->end_ns);
    if (sample.end_ns <= sample.start_ns || sample.end_ns >= TIME_LIMIT_NS)
        return;
    sample.count = CLAMP(sample.count, 0, sample.end_ns - sample.start_ns);
    if (sample.start_ns == run->end_ns && sample.state == run->state && sample.stack == run->stack &&
        sample.gil_tid == run->gil_tid && sample.cut == run->cut && !sample.count == !run->count) {
        sample.start_ns = run->start_ns;
        sample.count += run->count;
    }
    *run = sample;
    store_run(&host->trace->store, "REPLACE INTO host_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", thread,
              run->start_ns, run->end_ns - run->start_ns, run->count, run->state,
              run->stack > 0 ? run->stack : UNKNOWN, run->gil_tid, run->cut);
}
