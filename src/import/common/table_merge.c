#include "import/common/table_merge.h"

#include "base/units.h"
#include "base/vec.h"
#include "import/common/foreign.h"
#include "import/common/sorter.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

enum {
    BATCH_ROWS = 256,
    CHUNK_WORDS = 16384,
    CHUNK_COUNT = 64,
    SAMPLE_WINDOWS = 64,
    SAMPLE_ROWS = 256,
    REPORT_EVERY_NS = 50000000
};

struct table {
    sqlite3_stmt *query;
    struct sorter *sorter;
    size_t width;
    int64_t *batch;
    size_t at, count;    /* rows of the batch */
    const int64_t *head; /* the next row, or NULL */
};

/* Rows on their way between the threads, each as its table's index and then its columns. */
struct chunk {
    int64_t words[CHUNK_WORDS];
    size_t size, rows;
};

struct merge {
    const struct table_source *sources;
    size_t count;
    /* The reading thread's own. */
    struct job job;
    struct foreign foreign;
    struct table *tables, *filling;
    /* Shared. Each row counts twice towards the total: when it is decoded and when it is taken. */
    _Atomic int64_t total_rows, decoded_rows;
    _Atomic bool stop;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t produced, consumed;
    bool ended;
    struct chunk chunks[CHUNK_COUNT];
};

static size_t width_of(const struct table_source *source)
{
    size_t width = 1;
    for (const char *at = source->columns; *at; at++)
        width += *at == ',';
    return width;
}

/* The SQL function in "SELECT 1 FROM t WHERE take(a, b, c)": it keeps the row, and is true once the batch
 * is full. That costs about half as much as stepping to each row and asking for each column. */
static void take_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct table *table = ((struct merge *)sqlite3_user_data(context))->filling;
    if (table->count < BATCH_ROWS && (size_t)count == table->width) {
        int64_t *row = table->batch + table->count++ * table->width;
        for (int i = 0; i < count; i++)
            row[i] = foreign_value(values[i]);
    }
    sqlite3_result_int(context, table->count == BATCH_ROWS);
}

static const int64_t *next_stored_row(struct merge *merge, struct table *table)
{
    if (table->at == table->count) {
        table->at = table->count = 0;
        merge->filling = table;
        foreign_step(&merge->foreign, &table->query);
        merge->decoded_rows += (int64_t)table->count;
    }
    return table->at < table->count ? table->batch + table->at++ * table->width : NULL;
}

static void advance(struct merge *merge, struct table *table)
{
    table->head = table->sorter ? sorter_next(table->sorter) : next_stored_row(merge, table);
}

/* The greatest rowid, which is the number of rows unless some were deleted. UNKNOWN without rowids. */
static int64_t last_rowid(struct foreign *foreign, const char *table)
{
    if (sqlite3_table_column_metadata(foreign->db, "main", table, "rowid", NULL, NULL, NULL, NULL, NULL))
        return UNKNOWN;
    int64_t last = foreign_scalar(foreign, foreign_prepare(foreign, "SELECT max(rowid) FROM %s", table));
    return CLAMP(last, 0, INT64_C(1) << 48);
}

static bool looks_sorted(struct foreign *foreign, const char *table, const char *columns, int64_t rows)
{
    if (rows < SAMPLE_WINDOWS * SAMPLE_ROWS)
        return false; /* sorting it costs less than looking */
    int64_t previous = INT64_MIN, stride = rows / SAMPLE_WINDOWS;
    bool sorted = true;
    for (int64_t from = 0; sorted && from < rows; from += stride) {
        sqlite3_stmt *query =
            foreign_prepare(foreign, "SELECT %s FROM %s WHERE rowid >= %lld AND rowid < %lld LIMIT %d",
                            columns, table, (long long)from, (long long)from + stride, SAMPLE_ROWS);
        while (foreign_step(foreign, &query)) {
            sorted &= foreign_integer(query, 0) >= previous;
            previous = foreign_integer(query, 0);
        }
    }
    return sorted;
}

static void open_table(struct merge *merge, const struct table_source *source, struct table *table)
{
    char *columns = foreign_columns(&merge->foreign, source->table, source->columns);
    if (!columns)
        return;
    int64_t rows = last_rowid(&merge->foreign, source->table);
    merge->total_rows += MAX(rows, 0);
    table->width = width_of(source);
    table->batch = xcalloc(BATCH_ROWS * table->width, sizeof *table->batch);
    if (!looks_sorted(&merge->foreign, source->table, columns, rows))
        table->sorter = sorter_create(&merge->job, table->width * sizeof *table->batch, SORTER_MEMORY_BYTES);
    table->query = foreign_prepare(&merge->foreign, "SELECT 1 FROM %s NOT INDEXED WHERE take(%s)",
                                   source->table, columns);
    free(columns);
}

static void open_tables(struct merge *merge)
{
    if (!foreign_open(&merge->foreign, &merge->job))
        return;
    merge->foreign.stop = &merge->stop;
    sqlite3_create_function(merge->foreign.db, "take", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, merge, take_row,
                            NULL, NULL);
    for (size_t i = 0; i < merge->count; i++)
        open_table(merge, &merge->sources[i], &merge->tables[i]);
    for (struct table *table = merge->tables; table < merge->tables + merge->count; table++) {
        for (const int64_t *row; table->sorter && (row = next_stored_row(merge, table));)
            sorter_add(table->sorter, row);
        advance(merge, table);
    }
}

/* Returns false once no rows are left. */
static bool fill_chunk(struct merge *merge, struct chunk *chunk)
{
    for (chunk->size = chunk->rows = 0;; chunk->rows++) {
        struct table *first = NULL;
        for (struct table *table = merge->tables; table < merge->tables + merge->count; table++)
            if (table->head && (!first || table->head[0] < first->head[0]))
                first = table;
        if (!first || chunk->size + first->width >= CHUNK_WORDS)
            return first != NULL;
        chunk->words[chunk->size++] = first - merge->tables;
        memcpy(chunk->words + chunk->size, first->head, first->width * sizeof *first->head);
        chunk->size += first->width;
        advance(merge, first);
    }
}

static void *read_tables(void *context)
{
    struct merge *merge = context;
    open_tables(merge);
    for (bool more = true; more;) {
        more = fill_chunk(merge, &merge->chunks[merge->produced % CHUNK_COUNT]);
        pthread_mutex_lock(&merge->lock);
        merge->produced++;
        more &= !merge->stop && !merge->job.failed;
        merge->ended = !more;
        pthread_cond_broadcast(&merge->changed);
        while (more && !merge->stop && merge->produced - merge->consumed == CHUNK_COUNT)
            pthread_cond_wait(&merge->changed, &merge->lock);
        more &= !merge->stop;
        pthread_mutex_unlock(&merge->lock);
    }
    return NULL;
}

/* The next chunk; NULL at the end, or if none has come within the time between two reports. */
static const struct chunk *await_chunk(struct merge *merge, bool *ended)
{
    int64_t deadline_ns = monotonic_ns() + REPORT_EVERY_NS;
    struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
    pthread_mutex_lock(&merge->lock);
    if (merge->consumed == merge->produced && !merge->ended)
        pthread_cond_timedwait(&merge->changed, &merge->lock, &deadline);
    bool ready = merge->consumed < merge->produced;
    *ended = merge->ended && !ready;
    pthread_mutex_unlock(&merge->lock);
    return ready ? &merge->chunks[merge->consumed % CHUNK_COUNT] : NULL;
}

static void tell_reader(struct merge *merge, size_t consumed, bool stop)
{
    pthread_mutex_lock(&merge->lock);
    merge->consumed += consumed;
    merge->stop = stop;
    /* Woken for every chunk, the reader tends to take turns with us on one core. */
    if (stop || merge->produced - merge->consumed <= CHUNK_COUNT / 2)
        pthread_cond_broadcast(&merge->changed);
    pthread_mutex_unlock(&merge->lock);
}

static void take_rows(struct merge *merge, struct job *job, void *context)
{
    size_t *widths = xcalloc(merge->count, sizeof *widths);
    for (size_t i = 0; i < merge->count; i++)
        widths[i] = width_of(&merge->sources[i]);
    int64_t taken = 0;
    bool ended = false;
    while (!ended && job_report(job, "importing", merge->decoded_rows + taken, 2 * merge->total_rows)) {
        const struct chunk *chunk = await_chunk(merge, &ended);
        if (!chunk)
            continue;
        for (const int64_t *at = chunk->words; at < chunk->words + chunk->size; at += 1 + widths[*at])
            merge->sources[*at].take(context, at + 1);
        taken += (int64_t)chunk->rows;
        tell_reader(merge, 1, false);
    }
    tell_reader(merge, 0, true);
    free(widths);
}

static struct merge *create_merge(const struct job *job, const struct table_source *sources, size_t count)
{
    struct merge *merge = xcalloc(1, sizeof *merge);
    merge->sources = sources;
    merge->count = count;
    merge->job = *job;
    merge->job.progress = NULL;
    merge->tables = xcalloc(count, sizeof *merge->tables);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&merge->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&merge->lock, NULL);
    return merge;
}

static void free_merge(struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        sqlite3_finalize(merge->tables[i].query);
        sorter_free(merge->tables[i].sorter);
        free(merge->tables[i].batch);
    }
    foreign_close(&merge->foreign);
    pthread_cond_destroy(&merge->changed);
    pthread_mutex_destroy(&merge->lock);
    free(merge->tables);
    free(merge);
}

bool table_merge(struct job *job, const struct table_source *sources, size_t count, void *context)
{
    struct merge *merge = create_merge(job, sources, count);
    pthread_t reader;
    int fault = pthread_create(&reader, NULL, read_tables, merge);
    if (fault) {
        job_format(job, "no thread could be started to read it: %s", strerror(fault));
    } else {
        take_rows(merge, job, context);
        pthread_join(reader, NULL);
        job_adopt_failure(job, &merge->job);
    }
    free_merge(merge);
    return !job->failed;
}
