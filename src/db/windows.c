#include "db/windows.h"

#include "db/writer_internal.h"

void trace_windows(struct trace *trace, int64_t process, recorded_window_list *out)
{
    rows_load(&trace->store, &TABLE_WINDOWS, out,
              "WHERE process_id BETWEEN ?1 AND ?2 AND start_ns > -?3 AND start_ns < ?3"
              " AND coalesce(end_ns, start_ns) BETWEEN start_ns AND ?3 ORDER BY process_id, start_ns",
              process, process ? process : INT32_MAX, TIME_LIMIT_NS);
}

bool trace_has_windows(struct trace *trace, int64_t process)
{
    recorded_window_list windows = {0};
    trace_windows(trace, process, &windows);
    bool any = windows.count;
    vec_free(&windows);
    return any;
}

void writer_window(struct writer *writer, const struct recorded_window *window)
{
    rows_put(&writer->trace->store, &TABLE_WINDOWS, window);
}
