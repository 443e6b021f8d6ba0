#include "db/samples.h"

#include "db/writer_internal.h"

#include <math.h>

/* A series up to some time. */
struct running {
    int64_t end_ns;     /* of the last reading that begins before it */
    int64_t sampled_ns; /* gaps do not count */
    double sum;         /* of values times nanoseconds */
};

static struct running running_at(struct store *store, int64_t series, int64_t time_ns)
{
    static const char SQL[] = "SELECT start_ns, duration_ns, value, sampled_before_ns, sum_before"
                              " FROM sample_values WHERE series_id = ? AND start_ns < ?"
                              " ORDER BY start_ns DESC LIMIT 1";
    struct running running = {.end_ns = -TIME_LIMIT_NS};
    sqlite3_stmt *row = store_query(store, SQL, series, time_ns);
    if (!store_step(store, row))
        return running;
    int64_t start_ns = CLAMP(sqlite3_column_int64(row, 0), -TIME_LIMIT_NS, TIME_LIMIT_NS);
    running.end_ns = start_ns + CLAMP(sqlite3_column_int64(row, 1), 0, TIME_LIMIT_NS);
    int64_t passed_ns = MIN(running.end_ns, MAX(time_ns, start_ns)) - start_ns;
    running.sampled_ns = CLAMP(sqlite3_column_int64(row, 3), 0, 2 * TIME_LIMIT_NS) + passed_ns;
    running.sum = sqlite3_column_double(row, 4) + sqlite3_column_double(row, 2) * (double)passed_ns;
    sqlite3_reset(row);
    return running;
}

static int64_t series_of(struct store *store, int64_t process, int64_t device, int64_t metric)
{
    static const char FIND[] =
        "SELECT id FROM sample_series WHERE process_id = ? AND device = ? AND metric_id = ?";
    int64_t id = store_run(store, FIND, process, device, metric);
    if (id != UNKNOWN)
        return id;
    store_run(store, "INSERT INTO sample_series VALUES (NULL, ?, ?, ?, 0)", process, device, metric);
    return sqlite3_last_insert_rowid(store->db);
}

static void put_reading(struct store *store, int64_t series, struct reading reading, struct running *running)
{
    int64_t duration_ns = reading.end_ns - reading.start_ns;
    sqlite3_stmt *row = store_query(store, "INSERT INTO sample_values VALUES (?, ?, ?, ?5, ?4, ?6)", series,
                                    reading.start_ns, duration_ns, running->sampled_ns);
    sqlite3_bind_double(row, 5, reading.value);
    sqlite3_bind_double(row, 6, running->sum);
    store_step(store, row);
    *running = (struct running){reading.end_ns, running->sampled_ns + duration_ns,
                                running->sum + reading.value * (double)duration_ns};
}

void samples_add(struct writer *writer, int64_t process, int64_t device, int64_t metric,
                 const struct reading *readings, size_t count)
{
    struct store *store = &writer->trace->store;
    int64_t series = series_of(store, process, device, metric);
    struct running running = running_at(store, series, TIME_LIMIT_NS);
    double peak = 0;
    for (size_t i = 0; i < count; i++) {
        struct reading reading = readings[i];
        reading.start_ns = MAX(reading.start_ns, running.end_ns);
        if (reading.end_ns <= reading.start_ns || reading.end_ns >= TIME_LIMIT_NS || !isfinite(reading.value))
            continue;
        put_reading(store, series, reading, &running);
        peak = MAX(peak, reading.value);
    }
    sqlite3_stmt *update =
        store_query(store, "UPDATE sample_series SET peak = max(peak, ?2) WHERE id = ?1", series);
    sqlite3_bind_double(update, 2, peak);
    store_step(store, update);
}

void samples_series(struct trace *trace, sample_series_list *out)
{
    static const char SQL[] = "SELECT s.id, process_id, device, metric_id, peak FROM sample_series s"
                              " JOIN metrics m ON m.id = metric_id ORDER BY process_id, device, metric_id";
    sqlite3_stmt *rows = store_query(&trace->store, SQL);
    out->count = 0;
    while (store_step(&trace->store, rows))
        vec_push(out, (struct sample_series){sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                                             store_column(rows, 2), sqlite3_column_int64(rows, 3),
                                             sqlite3_column_double(rows, 4)});
}

void samples_read(struct trace *trace, int64_t series, int64_t from_ns, int limit, reading_list *out)
{
    static const char SQL[] = "SELECT start_ns, duration_ns, value FROM sample_values"
                              " WHERE series_id = ? AND start_ns >= ? ORDER BY start_ns LIMIT ?";
    sqlite3_stmt *rows = store_query(&trace->store, SQL, series, MAX(from_ns, -TIME_LIMIT_NS), limit);
    out->count = 0;
    while (store_step(&trace->store, rows)) {
        int64_t start_ns = sqlite3_column_int64(rows, 0), duration_ns = sqlite3_column_int64(rows, 1);
        if (start_ns < MAX(from_ns, -TIME_LIMIT_NS) || start_ns >= TIME_LIMIT_NS || duration_ns <= 0 ||
            duration_ns >= TIME_LIMIT_NS - start_ns)
            store_damaged(&trace->store, "its samples make no sense");
        else
            vec_push(out, (struct reading){start_ns, start_ns + duration_ns, sqlite3_column_double(rows, 2)});
    }
}

void samples_means(struct trace *trace, int64_t series, const int64_t *edges_ns, int count, double *means)
{
    struct running left = running_at(&trace->store, series, edges_ns[0]);
    for (int i = 0; i < count; i++) {
        struct running right = running_at(&trace->store, series, edges_ns[i + 1]);
        int64_t sampled_ns = right.sampled_ns - left.sampled_ns;
        means[i] = sampled_ns > 0 ? (right.sum - left.sum) / (double)sampled_ns : NAN;
        left = right;
    }
}
