/* Chrome's trace-event JSON, spelt as the PyTorch profiler spells it so that tools for those files read it.
 * What that dialect cannot say goes into further args, which our own importer reads back. */
#include "base/api.h"
#include "db/copy.h"
#include "db/events.h"
#include "export/chrome_rows.h"
#include "export/export.h"
#include "export/named_args.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    MAX_TIED_EVENTS = 4096
};

struct chrome {
    struct trace *trace;
    struct json json;
    struct chrome_rows rows;
    struct map moved_calls; /* by id, to the tid of the extra row that holds it */
    int64_t zero_ns;        /* viewers drop negative times */
};

static void put_microseconds(struct json *json, const char *key, int64_t ns)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRId64 ".%03d", ns / 1000, (int)(ns % 1000));
    json_raw(json, key, digits);
}

static void put_known(struct json *json, const char *key, int64_t value)
{
    if (value != UNKNOWN)
        json_integer(json, key, value);
}

static void put_shape(struct json *json, const char *key, int64_t x, int64_t y, int64_t z)
{
    if (x == UNKNOWN || y == UNKNOWN || z == UNKNOWN)
        return;
    json_array(json, key);
    json_integer(json, NULL, x);
    json_integer(json, NULL, y);
    json_integer(json, NULL, z);
    json_array_end(json);
}

static void put_op_args(struct chrome *chrome, const struct event *op, const struct track *track)
{
    struct json *json = &chrome->json;
    const struct op_detail *detail = trace_op_detail(chrome->trace, op);
    json_integer(json, "pid", chrome->rows.ids.pids[track->process]);
    json_integer(json, "device",
                 MAX(foreign_ids_device(&chrome->rows.ids, track->process, track->device), -1));
    json_integer(json, "stream", track->stream == UNKNOWN ? -1 : track->stream);
    put_known(json, "stream kind", track->stream_kind);
    put_known(json, "context", detail->context);
    put_known(json, "bytes", detail->bytes);
    put_shape(json, "grid", detail->grid_x, detail->grid_y, detail->grid_z);
    put_shape(json, "block", detail->block_x, detail->block_y, detail->block_z);
    put_known(json, "registers per thread", detail->registers);
    int64_t shared_bytes;
    if (detail->static_shared_bytes >= 0 &&
        !__builtin_add_overflow(detail->static_shared_bytes, MAX(detail->dynamic_shared_bytes, 0),
                                &shared_bytes))
        json_integer(json, "shared memory", shared_bytes);
    put_known(json, "graph id", detail->graph);
    put_known(json, "graph node id", detail->graph_node);
    put_known(json, "migration", detail->migration);
    put_known(json, "fromDevice",
              foreign_ids_device(&chrome->rows.ids, track->process, detail->source_device));
    put_known(json, "toDevice",
              foreign_ids_device(&chrome->rows.ids, track->process, detail->destination_device));
    put_known(json, "channel", detail->channel);
    put_known(json, "channel_type", detail->channel_type);
}

static void put_call_args(struct chrome *chrome, const struct event *call)
{
    const struct call_detail *detail = trace_call_detail(chrome->trace, call);
    put_known(&chrome->json, "result", detail->result);
    put_known(&chrome->json, "stream", detail->stream);
    put_known(&chrome->json, "event", detail->event);
    put_known(&chrome->json, "bytes", detail->bytes);
}

static void put_args(struct chrome *chrome, const struct event *event, struct place place)
{
    struct json *json = &chrome->json;
    const struct track *track = trace_track(chrome->trace, event->track);
    json_object(json, "args");
    named_args_write(json, chrome->trace, event); /* first, so that the columns win if a key repeats */
    if (event->correlation)
        json_integer(json, "correlation", event->correlation);
    if (event_is(event, CATEGORIES_OP))
        put_op_args(chrome, event, track);
    else if (place.tid != chrome->rows.ids.tids[event->track])
        json_integer(json, "tid", chrome->rows.ids.tids[event->track]);
    if (event_is(event, CATEGORIES_CALL))
        put_call_args(chrome, event);
    if (track->domain)
        json_string(json, "domain", track->domain);
    if (event->unfinished)
        json_bool(json, "unfinished", true);
    if (event->untimed)
        json_bool(json, "untimed", true);
    json_object_end(json);
}

static const char *memory_word(int64_t kind)
{
    static const char *const words[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                        "Array",   "Managed",  "Device Static", "Managed Static"};
    return words[kind > 0 && kind < (int64_t)COUNT_OF(words) ? kind : 0];
}

/* The name is where this dialect states a copy's direction and kinds of memory. */
static const char *name_of(struct chrome *chrome, const struct event *event, char *room, size_t size)
{
    const char *full_name = trace_full_name(chrome->trace, event->name);
    if (event_is(event, CATEGORIES_CALL))
        return api_is_per_thread(full_name) ? full_name : trace_name(chrome->trace, event->name);
    if (!event_is(event, CATEGORIES_MEMCPY | CATEGORY_BIT(CATEGORY_MEMSET)))
        return full_name;
    const struct op_detail *detail = trace_op_detail(chrome->trace, event);
    const char *direction = direction_name(detail->direction);
    if (event->category == CATEGORY_MEMSET)
        snprintf(room, size, "Memset (%s)", memory_word(detail->destination_kind));
    else
        snprintf(room, size, "Memcpy %s (%s -> %s)", direction ? direction : "Unknown",
                 memory_word(detail->source_kind), memory_word(detail->destination_kind));
    return room;
}

static const char *category_of(const struct event *event, const char *name)
{
    static const char *const categories[CATEGORY_COUNT] = {
        [CATEGORY_KERNEL] = "kernel",   [CATEGORY_MEMSET] = "gpu_memset",
        [CATEGORY_GRAPH] = "gpu_graph", [CATEGORY_RANGE] = "user_annotation",
        [CATEGORY_MARK] = "mark",       [CATEGORY_OPERATOR] = "cpu_op"};
    if (event_is(event, CATEGORIES_CALL))
        return is_driver_call(name) ? "cuda_driver" : "cuda_runtime";
    if (event_is(event, CATEGORIES_MEMCPY))
        return "gpu_memcpy";
    return categories[event->category] ? categories[event->category] : "overhead";
}

static void write_arrow_end(struct chrome *chrome, const char *phase, int64_t id, struct place place,
                            int64_t at_ns)
{
    chrome_begin_event(&chrome->json, phase, "ac2g", place);
    json_string(&chrome->json, "cat", "ac2g");
    json_integer(&chrome->json, "id", id);
    put_microseconds(&chrome->json, "ts", at_ns - chrome->zero_ns);
    if (*phase == 'f')
        json_string(&chrome->json, "bp", "e"); /* to the slice that is open then, not to the next */
    json_object_end(&chrome->json);
}

/* An arrow has one end, so it goes by the operation's id: a graph's nodes all share one correlation. */
static void write_arrow(struct chrome *chrome, const struct event *op, struct place place)
{
    struct event call;
    if (op->untimed || !events_call_of(chrome->trace, op, &call) || call.untimed ||
        call.start_ns > op->start_ns)
        return;
    const struct foreign_ids *ids = &chrome->rows.ids;
    const int64_t *moved = map_find(&chrome->moved_calls, call.id, 0);
    struct place caller = {ids->pids[trace_track(chrome->trace, call.track)->process],
                           moved ? *moved : ids->tids[call.track]};
    write_arrow_end(chrome, "s", op->id, caller, call.start_ns);
    write_arrow_end(chrome, "f", op->id, place, op->start_ns);
}

static void write_event(struct chrome *chrome, const struct event *event)
{
    struct json *json = &chrome->json;
    char room[80];
    const char *name = name_of(chrome, event, room, sizeof room);
    struct place place = chrome_rows_place(&chrome->rows, event);
    chrome_begin_event(json, event->category == CATEGORY_MARK ? "i" : "X", name, place);
    json_string(json, "cat", category_of(event, name));
    put_microseconds(json, "ts",
                     (event->untimed ? trace_extent(chrome->trace, 0).start_ns : event->start_ns) -
                         chrome->zero_ns);
    if (event->category == CATEGORY_MARK)
        json_string(json, "s", "t");
    else
        put_microseconds(json, "dur", event_duration_ns(event));
    put_args(chrome, event, place);
    json_object_end(json);
    if (event_is(event, CATEGORIES_OP))
        write_arrow(chrome, event, place);
    else if (event_is(event, CATEGORIES_CALL) && place.tid != chrome->rows.ids.tids[event->track])
        *map_slot(&chrome->moved_calls, event->id, 0) = place.tid;
}

/* Among events with one start, outer slices come before inner ones, and calls before their work. */
static int outermost_first(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    int order = COMPARE(event_is(a, CATEGORIES_OP), event_is(b, CATEGORIES_OP));
    order = order ? order : COMPARE(b->end_ns, a->end_ns);
    order = order ? order : COMPARE(event_is(a, CATEGORIES_CALL), event_is(b, CATEGORIES_CALL));
    return order ? order : COMPARE(a->id, b->id);
}

static bool write_events(struct chrome *chrome, const struct progress *progress)
{
    struct cursor *cursor = events_open(chrome->trace, &(struct filter){.untimed = true});
    VEC(struct event) tied = {0};
    int64_t done = 0, total = trace_extent(chrome->trace, 0).count;
    bool more = true, going = true;
    while (more && going) {
        struct event event;
        more = events_read(cursor, &event);
        if (tied.count &&
            (!more || event.start_ns != tied.items[0].start_ns || tied.count == MAX_TIED_EVENTS)) {
            vec_sort(&tied, outermost_first);
            vec_each (next, &tied)
                write_event(chrome, next);
            tied.count = 0;
        }
        if (more)
            vec_push(&tied, event);
        going = ++done % 4096 ||
                (!ferror(chrome->json.out) && progress_report(progress, "exporting", done, total));
    }
    vec_free(&tied);
    events_close(cursor);
    return going;
}

static void write_devices(struct chrome *chrome)
{
    struct json *json = &chrome->json;
    struct map listed = {0};
    size_t count;
    const struct device *devices = trace_devices(chrome->trace, &count);
    json_array(json, "deviceProperties");
    for (const struct device *device = devices; device && device < devices + count; device++) {
        const int64_t *number = map_find(&chrome->rows.ids.devices, device->process, device->device);
        if (!number || !device->name || (*map_slot(&listed, *number, 0))++)
            continue;
        json_object(json, NULL);
        json_integer(json, "id", *number);
        json_string(json, "name", device->name);
        if (device->uuid) /* the real one stays private: this only tells who shared it */
            json_string(
                json, "cutlineGpu",
                units_format("%" PRIx64 "-%" PRId64, trace_number(chrome->trace, PROPERTY_EPOCH_NS), *number)
                    .text);
        put_known(json, "totalGlobalMem", device->memory_bytes);
        put_known(json, "computeMajor", device->compute_major);
        put_known(json, "computeMinor", device->compute_minor);
        put_known(json, "numSms", device->sm_count);
        json_object_end(json);
    }
    json_array_end(json);
    map_free(&listed);
}

static void write_notice(struct json *json, const struct notice *notice)
{
    json_object(json, NULL);
    json_string(json, "kind", notice_kind_name(notice->kind));
    json_integer(json, "count", notice->count);
    json_string(json, "text", notice->text);
    json_object_end(json);
}

static void write_notices(struct chrome *chrome)
{
    notice_list notices = copy_notices_for_export(chrome->trace);
    json_array(&chrome->json, "cutlineNotices");
    vec_each (notice, &notices)
        write_notice(&chrome->json, notice);
    vec_free(&notices);
    json_array_end(&chrome->json);
}

static bool has_one_clock(const struct trace *trace)
{
    for (int32_t id = 1; id <= trace_process_count(trace); id++) {
        const char *host = trace_process(trace, id)->host;
        if (!host || strcmp(host, trace_process(trace, 1)->host) != 0)
            return !trace_property(trace, id, PROPERTY_PART) && !trace_may_be_joined(trace, id);
    }
    return true;
}

static void write_header(struct chrome *chrome)
{
    int64_t base_ns = trace_number(chrome->trace, PROPERTY_EPOCH_NS);
    json_integer(&chrome->json, "schemaVersion", 1);
    json_string(&chrome->json, "displayTimeUnit", "ns");
    if (base_ns > 0)
        json_integer(&chrome->json, "baseTimeNanoseconds", base_ns + chrome->zero_ns);
    if (has_one_clock(chrome->trace))
        json_bool(&chrome->json, "cutlineOneClock", true);
    write_notices(chrome);
}

bool export_chrome(struct trace *trace, bool keep_arguments, FILE *out, const struct progress *progress,
                   struct error *error)
{
    struct chrome chrome = {
        .trace = trace, .json.out = out, .zero_ns = MIN(trace_extent(trace, 0).start_ns, 0)};
    json_object(&chrome.json, NULL);
    write_header(&chrome);
    json_array(&chrome.json, "traceEvents");
    chrome_rows_open(&chrome.rows, trace, &chrome.json, keep_arguments);
    bool finished = write_events(&chrome, progress);
    if (finished) {
        json_array_end(&chrome.json);
        write_devices(&chrome); /* by the numbers that its rows gave them */
        json_object_end(&chrome.json);
    }
    json_finish(&chrome.json);
    chrome_rows_close(&chrome.rows);
    map_free(&chrome.moved_calls);
    if (fflush(out) != 0 || ferror(out))
        return error_set(error, "%s", strerror(errno));
    return finished || error_set(error, "cancelled");
}
