#include "import/common/table_merge.h"

#include "base/units.h"
#include "base/vec.h"
#include "import/common/foreign.h"
#include "import/common/sorter.h"

#include <pthread.h>
#include <semaphore.h>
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
    bool is_last;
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
    sem_t filled, emptied; /* count the chunks of the ring */
    struct chunk chunks[CHUNK_COUNT];
};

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
    for (const char *at = source->columns; at; at = strchr(at + 1, ','))
        table->width++;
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
    for (size_t produced = 0, more = true; more; produced++) {
        while (sem_wait(&merge->emptied) != 0)
            continue;
        struct chunk *chunk = &merge->chunks[produced % CHUNK_COUNT];
        more = !merge->stop && fill_chunk(merge, chunk) && !merge->job.failed;
        chunk->is_last = !more;
        sem_post(&merge->filled);
    }
    return NULL;
}

/* Gives up after the time between two reports. */
static bool await_chunk(struct merge *merge)
{
    int64_t deadline_ns = clock_ns(CLOCK_REALTIME) + REPORT_EVERY_NS;
    return sem_timedwait(&merge->filled,
                         &(struct timespec){deadline_ns / 1000000000, deadline_ns % 1000000000}) == 0;
}

static void take_rows(struct merge *merge, struct job *job, void *context)
{
    int64_t taken = 0;
    bool ended = false;
    for (size_t consumed = 0;
         !ended && job_report(job, "importing", merge->decoded_rows + taken, 2 * merge->total_rows);) {
        if (!await_chunk(merge))
            continue;
        const struct chunk *chunk = &merge->chunks[consumed++ % CHUNK_COUNT];
        for (const int64_t *at = chunk->words; at < chunk->words + chunk->size;
             at += 1 + merge->tables[*at].width)
            merge->sources[*at].take(context, at + 1);
        taken += (int64_t)chunk->rows;
        ended = chunk->is_last;
        /* Woken for every chunk, the reader tends to take turns with us on one core. */
        for (int i = 0; consumed % (CHUNK_COUNT / 2) == 0 && i < CHUNK_COUNT / 2; i++)
            sem_post(&merge->emptied);
    }
    merge->stop = true;
    sem_post(&merge->emptied);
}

static void free_merge(struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        sqlite3_finalize(merge->tables[i].query);
        sorter_free(merge->tables[i].sorter);
        free(merge->tables[i].batch);
    }
    foreign_close(&merge->foreign);
    free(merge->tables);
    free(merge);
}

bool table_merge(struct job *job, const struct table_source *sources, size_t count, void *context)
{
    struct merge *merge = xcalloc(1, sizeof *merge);
    merge->sources = sources;
    merge->count = count;
    merge->job = *job;
    merge->tables = xcalloc(count, sizeof *merge->tables);
    sem_init(&merge->filled, 0, 0);
    sem_init(&merge->emptied, 0, CHUNK_COUNT);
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
