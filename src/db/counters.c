#include "db/counters.h"

#include "db/writer_internal.h"

#include <math.h>

int64_t counters_add_metric(struct writer *writer, const struct metric *metric)
{
    struct store *store = &writer->trace->store;
    struct metric row = *metric;
    row.id = store_run(store, "SELECT coalesce(max(id), 0) + 1 FROM metrics");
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
    if (isfinite(counter.value))
        sqlite3_bind_double(statement, 4, counter.value);
    store_step(store, statement);
}

void counters_metrics(struct trace *trace, metric_list *out)
{
    struct store *store = &trace->store;
    rows_load(store, &TABLE_METRICS, out, "ORDER BY id");
    vec_each (metric, out)
        if (metric->id != metric - out->items + 1 || !metric->name || !metric->unit)
            store_damaged(store, "its metrics make no sense");
    if (store->failed)
        counters_free_metrics(out);
}

void counters_free_metrics(metric_list *metrics)
{
    rows_unload(&TABLE_METRICS, metrics);
}

void counters_measurements(struct trace *trace, int64_t process, int64_t correlation, measurement_list *out)
{
    struct store *store = &trace->store;
    if (process)
        rows_load(store, &TABLE_MEASUREMENTS, out, "WHERE process_id = ? AND correlation = ?", process,
                  correlation);
    else
        rows_load(store, &TABLE_MEASUREMENTS, out, "ORDER BY process_id, correlation");
    vec_each (measurement, out)
        if (!measurement_state_name(measurement->state))
            store_damaged(store, "its measurements make no sense");
    if (store->failed)
        counters_free_measurements(out);
}

void counters_free_measurements(measurement_list *measurements)
{
    rows_unload(&TABLE_MEASUREMENTS, measurements);
}

int64_t counters_count_measured(struct trace *trace)
{
    int64_t count =
        store_run(&trace->store, "SELECT count(*) FROM measurements WHERE state = ?", MEASUREMENT_DONE);
    return MAX(count, 0);
}

void counters_of(struct trace *trace, const metric_list *metrics, int64_t process, int64_t correlation,
                 counter_list *out)
{
    static const char SQL[] = "SELECT metric_id, value FROM counter_values WHERE process_id = ? AND "
                              "correlation = ? ORDER BY metric_id";
    sqlite3_stmt *rows = store_query(&trace->store, SQL, process, correlation);
    out->count = 0;
    while (store_step(&trace->store, rows)) {
        struct counter counter = {sqlite3_column_int64(rows, 0), store_column_real(rows, 1)};
        if (counter.metric >= 1 && counter.metric <= (int64_t)metrics->count)
            vec_push(out, counter);
    }
}
