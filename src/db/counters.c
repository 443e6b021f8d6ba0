#include "db/counters.h"

#include "db/writer_internal.h"

#include <math.h>

const char *measurement_state_name(int64_t state)
{
    static const char *const NAMES[] = {NULL, "measured", "skipped", "failed", "unfinished"};
    return state >= 0 && state < (int64_t)COUNT_OF(NAMES) ? NAMES[state] : NULL;
}

int64_t counters_add_metric(struct writer *writer, const struct metric *metric)
{
    struct store *store = &writer->trace->store;
    struct metric row = *metric;
    row.id = store_integer(store, store_statement(store, "SELECT coalesce(max(id), 0) + 1 FROM metrics"));
    rows_put(store, &TABLE_METRICS, &row);
    return MAX(row.id, 0);
}

void counters_put_measurement(struct writer *writer, const struct measurement *measurement)
{
    rows_put(&writer->trace->store, &TABLE_MEASUREMENTS, measurement);
}

void counters_put(struct writer *writer, int64_t process, int64_t correlation, struct counter counter)
{
    struct store *store = &writer->trace->store;
    sqlite3_stmt *statement = store_query(store, "REPLACE INTO counter_values VALUES (?, ?, ?, ?)", process,
                                          correlation, counter.metric, UNKNOWN);
    if (statement && isfinite(counter.value))
        sqlite3_bind_double(statement, 4, counter.value);
    store_step(store, statement);
}

void counters_metrics(struct trace *trace, metric_list *out)
{
    struct store *store = &trace->store;
    rows_load(store, &TABLE_METRICS, rows_select(store, &TABLE_METRICS, "ORDER BY id", NULL, 0), out);
    vec_each (metric, out)
        if (metric->id != metric - out->items + 1 || !metric->name || !metric->unit)
            store_damaged(store, "its metrics make no sense");
    if (store->failed)
        counters_free_metrics(out);
}

void counters_free_metrics(metric_list *metrics)
{
    rows_free(&TABLE_METRICS, metrics->items, metrics->count);
    vec_free(metrics);
}

void counters_measurements(struct trace *trace, int64_t process, int64_t correlation, measurement_list *out)
{
    struct store *store = &trace->store;
    const char *clause =
        process ? "WHERE process_id = ? AND correlation = ?" : "ORDER BY process_id, correlation";
    const int64_t key[] = {process, correlation};
    rows_load(store, &TABLE_MEASUREMENTS,
              rows_select(store, &TABLE_MEASUREMENTS, clause, key, process ? 2 : 0), out);
    vec_each (measurement, out)
        if (!measurement_state_name(measurement->state))
            store_damaged(store, "its measurements make no sense");
    if (store->failed)
        counters_free_measurements(out);
}

void counters_free_measurements(measurement_list *measurements)
{
    rows_free(&TABLE_MEASUREMENTS, measurements->items, measurements->count);
    vec_free(measurements);
}

int64_t counters_count_measured(struct trace *trace)
{
    measurement_list all = {0};
    int64_t count = 0;
    counters_measurements(trace, 0, 0, &all);
    vec_each (measurement, &all)
        count += measurement->state == MEASUREMENT_DONE;
    counters_free_measurements(&all);
    return count;
}

void counters_of(struct trace *trace, const metric_list *metrics, int64_t process, int64_t correlation,
                 counter_list *out)
{
    static const char SQL[] =
        "SELECT metric_id, value FROM counter_values WHERE process_id = ? AND correlation = ?"
        " AND metric_id BETWEEN 1 AND ? ORDER BY metric_id";
    sqlite3_stmt *rows = store_query(&trace->store, SQL, process, correlation, (int64_t)metrics->count);
    out->count = 0;
    while (store_step(&trace->store, rows)) {
        struct counter counter = {sqlite3_column_int64(rows, 0), store_column_real(rows, 1)};
        if (counter.metric >= 1 && counter.metric <= (int64_t)metrics->count)
            vec_push(out, counter);
    }
}
