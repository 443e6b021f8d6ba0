#include "export/chrome_rows.h"

/* Viewers keep ids in 32 bits. Those that we make up lie above every real one. */
#define FIRST_MADE_UP_ID INT64_C(2100000000)

struct chrome_row {
    struct place place;
    VEC(int64_t) open_ends_ns; /* of the slices that are open, outermost first */
    size_t next;               /* the index + 1 of the extra row beside it */
};

void chrome_begin_event(struct json *json, const char *phase, const char *name, struct place place)
{
    buffer_puts(&json->pending, json->needs_comma ? ",\n" : "\n");
    json->needs_comma = false;
    json_object(json, NULL);
    json_string(json, "ph", phase);
    json_string(json, "name", name);
    json_integer(json, "pid", place.pid);
    json_integer(json, "tid", place.tid);
}

static void write_name(struct json *json, const char *what, struct place place, const char *name,
                       int64_t rank)
{
    chrome_begin_event(json, "M", what, place);
    json_object(json, "args");
    json_string(json, "name", name);
    if (rank != UNKNOWN)
        json_integer(json, "rank", rank);
    json_object_end(json);
    json_object_end(json);
}

void chrome_rows_open(struct chrome_rows *rows, const struct trace *trace, struct json *json,
                      bool keep_arguments)
{
    *rows = (struct chrome_rows){.trace = trace,
                                 .json = json,
                                 .ids = foreign_ids_assign(trace, FIRST_MADE_UP_ID, keep_arguments),
                                 .next_id = FIRST_MADE_UP_ID};
    for (int32_t id = 1; id <= trace_process_count(trace); id++) {
        const char *name = rows->ids.names.items[id];
        int64_t rank = trace_process(trace, id)->rank;
        if (name || rank != UNKNOWN)
            write_name(json, "process_name", (struct place){rows->ids.pids[id], 0}, name ? name : "", rank);
    }
}

void chrome_rows_close(struct chrome_rows *rows)
{
    vec_each (row, &rows->list)
        vec_free(&row->open_ends_ns);
    vec_free(&rows->list);
    map_free(&rows->first_row);
    map_free(&rows->gpu_pids);
    foreign_ids_free(&rows->ids);
}

static int64_t gpu_pid(struct chrome_rows *rows, const struct track *track)
{
    int64_t *pid = map_slot(&rows->gpu_pids, track->process, track->device);
    if (*pid)
        return *pid;
    *pid = rows->next_id++;
    const struct device *device = trace_device(rows->trace, track->process, track->device);
    struct buffer name = {0};
    buffer_puts(&name, "GPU");
    if (track->device != UNKNOWN)
        buffer_printf(&name, " %lld", (long long)track->device);
    if (device && device->name)
        buffer_printf(&name, " (%s)", device->name);
    if (trace_process_count(rows->trace) > 1)
        buffer_printf(&name, " of process %lld", (long long)rows->ids.pids[track->process]);
    write_name(rows->json, "process_name", (struct place){*pid, 0}, name.data, UNKNOWN);
    buffer_free(&name);
    return *pid;
}

/* Returns its index + 1. */
static size_t add_row(struct chrome_rows *rows, const struct track *track, bool extra)
{
    bool is_stream = track->kind == TRACK_STREAM;
    int64_t own_id = is_stream ? track->stream : rows->ids.tids[track->id];
    struct place place = {is_stream ? gpu_pid(rows, track) : rows->ids.pids[track->process], own_id};
    if (extra || own_id <= 0 || own_id >= FIRST_MADE_UP_ID)
        place.tid = rows->next_id++;
    struct buffer name = {0};
    if ((is_stream || extra) && own_id != UNKNOWN)
        buffer_printf(&name, "%s %lld", is_stream ? "stream" : "thread", (long long)own_id);
    if (track->name)
        buffer_printf(&name, "%s%s", name.size ? " " : "", track->name);
    buffer_puts(&name, extra ? " (overlapping)" : "");
    if (name.size)
        write_name(rows->json, "thread_name", place, name.data, UNKNOWN);
    buffer_free(&name);
    vec_push(&rows->list, (struct chrome_row){.place = place});
    return rows->list.count;
}

/* Host events nest, but an operation drawn inside another would seem to be part of it. */
static bool take_slice(struct chrome_row *row, const struct event *event)
{
    while (row->open_ends_ns.count && *vec_last(&row->open_ends_ns) <= event->start_ns)
        row->open_ends_ns.count--;
    if (row->open_ends_ns.count &&
        (event_is(event, CATEGORIES_OP) || *vec_last(&row->open_ends_ns) < event->end_ns))
        return false;
    vec_push(&row->open_ends_ns, event->end_ns);
    return true;
}

struct place chrome_rows_place(struct chrome_rows *rows, const struct event *event)
{
    const struct track *track = trace_track(rows->trace, event->track);
    int64_t *first = track->kind == TRACK_STREAM
                         ? map_slot(&rows->first_row, 0, track->id)
                         : map_slot(&rows->first_row, track->process, rows->ids.tids[track->id]);
    if (!*first)
        *first = (int64_t)add_row(rows, track, false);
    size_t number = (size_t)*first;
    for (int tried = 1;
         tried < MAX_LANES && !event->untimed && !take_slice(&rows->list.items[number - 1], event); tried++) {
        size_t next = rows->list.items[number - 1].next;
        next = next ? next : add_row(rows, track, true);
        number = rows->list.items[number - 1].next = next;
    }
    return rows->list.items[number - 1].place;
}
