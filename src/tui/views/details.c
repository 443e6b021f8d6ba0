#include "tui/views/details.h"

#include "base/text.h"
#include "db/args.h"
#include "explain/calls/site.h"
#include "explain/work/ranges.h"
#include "tui/state/projection.h"
#include "tui/timeline/ruler.h"
#include "tui/views/counter_details.h"

#include <inttypes.h>
#include <string.h>

enum {
    HISTOGRAM_BINS = 24,
    BRIEF_NAMESAKES = 400, /* few enough to count on every press of an arrow */
    BRIEF_TEXT_COLUMNS = 200
};

/* One line of facts, of which only the known ones appear. */
struct facts {
    struct document *document;
    struct buffer text;
    bool complete;
};

__attribute__((format(printf, 3, 4))) static void fact(struct facts *facts, bool is_known, const char *format,
                                                       ...)
{
    if (!is_known)
        return;
    buffer_puts(&facts->text, facts->text.size ? ", " : "");
    buffer_print_arguments(&facts->text, format);
}

static void number(struct facts *facts, const char *name, int64_t value)
{
    fact(facts, value != UNKNOWN, "%s %" PRId64, name, value);
}

static void address(struct facts *facts, const char *name, int64_t value)
{
    fact(facts, value != UNKNOWN, "%s 0x%" PRIx64, name, (uint64_t)value);
}

static void amount(struct facts *facts, const char *name, int64_t bytes)
{
    fact(facts, bytes != UNKNOWN && bytes != 0, "%s %s", units_bytes(bytes).text, name);
}

static void shape(struct facts *facts, const char *name, int64_t x, int64_t y, int64_t z)
{
    fact(facts, x != UNKNOWN && y != UNKNOWN && z != UNKNOWN, "%s %" PRId64 "×%" PRId64 "×%" PRId64, name, x,
         y, z);
}

static void end_line(struct facts *facts, const char *label)
{
    if (facts->text.size)
        document_add(facts->document, label, "%s", buffer_text(&facts->text));
    buffer_free(&facts->text);
}

static void describe_place(struct viewer *viewer, const struct event *event, struct facts *facts)
{
    const struct track *track = trace_track(viewer->trace, event->track);
    const struct process *process = trace_process(viewer->trace, track->process);
    fact(facts, event->untimed, "not measured");
    fact(facts, !event->untimed, "%s%s from %s", event->unfinished ? "at least " : "",
         units_duration(event_duration_ns(event)).text,
         ruler_time(event->start_ns, event_duration_ns(event) / 10).text);
    number(facts, "id", event->id);
    number(facts, "correlation", event->correlation ? event->correlation : UNKNOWN);
    end_line(facts, "time");
    number(facts, "GPU", track->device);
    number(facts, "stream", track->stream);
    fact(facts, stream_kind_name(track->stream_kind), "%s", stream_kind_name(track->stream_kind));
    number(facts, "priority", track->priority ? track->priority : UNKNOWN);
    number(facts, "thread", tree_thread_number(track));
    fact(facts, track->name, "%s", track->name);
    fact(facts, track->domain, "domain %s", track->domain);
    number(facts, "process", process ? process->pid : UNKNOWN);
    end_line(facts, "where");
}

static void describe_op(struct viewer *viewer, const struct event *event, struct facts *facts)
{
    struct op_detail op = *trace_op_detail(viewer->trace, event);
    shape(facts, "grid", op.grid_x, op.grid_y, op.grid_z);
    shape(facts, "block", op.block_x, op.block_y, op.block_z);
    fact(facts, op.registers != UNKNOWN, "%" PRId64 " registers", op.registers);
    amount(facts, "static shared", op.static_shared_bytes);
    amount(facts, "dynamic shared", op.dynamic_shared_bytes);
    amount(facts, "local", op.local_bytes);
    end_line(facts, "launch");
    counter_details_describe(viewer->trace, event, facts->complete, facts->document);
    load_charts_describe_during(&viewer->tree.charts, viewer->trace, event, facts->document);
    const char *source = memory_kind_name(op.source_kind),
               *destination = memory_kind_name(op.destination_kind);
    fact(facts, op.bytes != UNKNOWN, "%s byte%s", units_count(op.bytes).text, units_plural(op.bytes));
    fact(facts, op.bytes != UNKNOWN && !event->unfinished && event_duration_ns(event) > 0, "%s",
         units_rate(op.bytes, event_duration_ns(event)).text);
    fact(facts, source, "from %s", source);
    fact(facts, destination, "to %s", destination);
    number(facts, "from GPU", op.direction == DIRECTION_PEER ? op.source_device : UNKNOWN);
    number(facts, "to GPU", op.direction == DIRECTION_PEER ? op.destination_device : UNKNOWN);
    number(facts, "value", op.value);
    fact(facts, op.copy_count > 1, "%" PRId64 " copies in one", op.copy_count);
    fact(facts, migration_name(op.migration), "migration: %s", migration_name(op.migration));
    end_line(facts, "data");
    number(facts, "context", op.context);
    number(facts, "channel", op.channel);
    fact(facts, channel_type_name(op.channel_type), "%s", channel_type_name(op.channel_type));
    number(facts, "graph", op.graph);
    number(facts, "node", op.graph_node);
    end_line(facts, "ran in");
}

static void describe_call(struct viewer *viewer, const struct event *event, struct facts *facts)
{
    struct call_detail call = *trace_call_detail(viewer->trace, event);
    fact(facts, call.kernel != UNKNOWN, "%s", trace_name(viewer->trace, call.kernel));
    shape(facts, "grid", call.grid_x, call.grid_y, call.grid_z);
    shape(facts, "block", call.block_x, call.block_y, call.block_z);
    amount(facts, "shared", call.shared_bytes);
    fact(facts, call.bytes != UNKNOWN, "%s byte%s", units_count(call.bytes).text, units_plural(call.bytes));
    fact(facts, direction_name(call.direction), "%s", direction_name(call.direction));
    address(facts, "from", call.source);
    address(facts, call.source == UNKNOWN ? "at" : "to", call.destination);
    number(facts, "stream", call.stream);
    address(facts, "event", call.event);
    address(facts, "flags", call.flags);
    number(facts, "graph", call.graph);
    number(facts, "node", call.graph_node);
    fact(facts, call.programmatic == 1, "may overlap the kernel before it");
    end_line(facts, "arguments");
    number(facts, "returned", call.result);
    end_line(facts, "result");
    counter_details_describe(viewer->trace, event, facts->complete, facts->document);
}

static void describe_args(struct trace *trace, const struct event *event, bool complete,
                          struct document *document)
{
    size_t count;
    const struct arg *args = args_of(trace, event, &count);
    for (size_t i = 0; i < count; i++) {
        struct value value = args[i].value;
        struct buffer text = {0};
        if (value.type == VALUE_INTEGER)
            buffer_printf(&text, "%" PRId64, value.integer);
        else if (value.type == VALUE_REAL)
            buffer_printf(&text, "%.15g", value.real);
        else if (value.type == VALUE_TEXT)
            text_fit(&text, value.text, complete ? INT32_MAX : BRIEF_TEXT_COLUMNS, false);
        /* Under one label, so that a key from the trace cannot pass for one of ours. */
        document_add(document, i ? "" : "args", "%s = %s", args[i].key, buffer_text(&text));
        buffer_free(&text);
    }
}

static void describe_projection(struct viewer *viewer, const struct event *range, struct facts *facts)
{
    struct projected projected;
    vec_each (node, &viewer->tree.nodes)
        if (node->kind == NODE_PROJECTION && node->track == range->track &&
            projection_of(viewer, range, node->device, &projected))
            fact(facts, true, "spans %s from %s on %s",
                 units_duration(projected.end_ns - projected.start_ns).text,
                 ruler_time(projected.start_ns, (projected.end_ns - projected.start_ns) / 100).text,
                 tree_gpu_of(&viewer->tree, node)->label);
    end_line(facts, "its work");
}

static void describe_surroundings(struct viewer *viewer, const struct event *call, struct facts *facts)
{
    struct ranges *ranges = explainer_ranges(viewer->explainer);
    struct event range, operator;
    bool borrowed;
    if (ranges_innermost(ranges, call, &range, &borrowed))
        fact(facts, true, "%s%s", trace_name(viewer->trace, range.name),
             borrowed ? " (another thread's)" : "");
    if (ranges_operator(ranges, call, &operator))
        fact(facts, true, "%s", trace_name(viewer->trace, operator.name));
    end_line(facts, "inside");
}

static void describe_namesakes(struct viewer *viewer, const struct event *event, bool complete,
                               struct document *document)
{
    int limit = complete ? HISTOGRAM_MAX_EVENTS : BRIEF_NAMESAKES;
    struct histogram histogram;
    if (!stats_histogram(viewer->trace, event, HISTOGRAM_BINS, limit, &histogram) || histogram.namesakes < 2)
        return;
    const struct figures *time = &histogram.time;
    document_add(document, "namesakes", "of %s%s, %s took longer and %s less time; median %s",
                 histogram.partial ? "the nearest " : "", units_count(time->count).text,
                 units_count(histogram.longer).text, units_count(histogram.shorter).text,
                 units_duration(time->median_ns).text);
    int64_t most = 1;
    for (int bin = 0; bin < histogram.bin_count; bin++)
        most = MAX(most, histogram.counts[bin]);
    struct buffer text = {0};
    struct quantity least = units_duration(time->min_ns), greatest = units_duration(time->max_ns);
    if (time->min_ns != time->max_ns && strcmp(least.text, greatest.text) == 0) {
        least = ruler_time(time->min_ns, time->max_ns - time->min_ns);
        greatest = ruler_time(time->max_ns, time->max_ns - time->min_ns);
    }
    buffer_printf(&text, "%s ", least.text);
    int first_column = text_width(buffer_text(&text));
    for (int bin = 0; bin < histogram.bin_count; bin++) {
        int eighths = (int)((histogram.counts[bin] * 8 + most - 1) / most);
        text_encode(&text,
                    eighths ? canvas_rising_block(&(struct canvas){.look = viewer->look}, eighths) : U'·');
    }
    document_add(document, "", "%s %s%s", buffer_text(&text), greatest.text,
                 histogram.logarithmic ? ", log scale" : "")
        ->mark = first_column + histogram.own_bin + 1;
    if (!viewer->look.colour)
        document_add(document, "", "%*s↑", first_column + histogram.own_bin, "");
    buffer_free(&text);
}

static void describe_stack(struct viewer *viewer, const struct event *call, bool complete,
                           struct document *document)
{
    size_t count = 0;
    int64_t stack = trace_call_detail(viewer->trace, call)->stack;
    const struct frame *site = site_of_stack(viewer->trace, stack);
    struct buffer text = {0};
    if (site) {
        site_describe(&text, site, SITE_BRIEF);
        document_add(document, "called at", "%s", buffer_text(&text));
        buffer_clear(&text);
    }
    if (site && site_source_line(&text, viewer->trace, site))
        document_add(document, "", "%s", buffer_text(&text))->style = INK(COLOUR_LINK);
    const struct frame *frames = stack > 0 ? trace_stack(viewer->trace, stack, &count) : NULL;
    site = site_in_frames(frames, count);
    for (size_t i = 0; i < count && complete; i++) {
        buffer_clear(&text);
        site_describe(&text, &frames[i], SITE_FULL);
        document_add(document, i ? "" : "stack", "%s", buffer_text(&text))->style =
            &frames[i] == site ? BOLD : PLAIN;
    }
    if (complete && site_lines_are_definitions(viewer->trace, frames, count))
        document_add(document, "", "These lines are where the functions begin, not where they made the call.")
            ->style = INK(COLOUR_DIM);
    if (count && !complete)
        document_add(document, site ? "" : "stack", "i shows all %zu frames", count)->style = INK(COLOUR_DIM);
    buffer_free(&text);
}

static void describe_name(struct viewer *viewer, const struct event *event, bool complete,
                          struct document *document)
{
    const char *full_name = trace_full_name(viewer->trace, event->name);
    struct buffer text = {0};
    text_fit(&text, full_name, complete ? INT32_MAX : BRIEF_TEXT_COLUMNS, false);
    if (strcmp(full_name, trace_name(viewer->trace, event->name)) != 0)
        document_add(document, "full name", "%s", buffer_text(&text));
    buffer_free(&text);
}

void details_describe(struct viewer *viewer, const struct event *event, bool complete,
                      struct document *document)
{
    struct facts facts = {.document = document, .complete = complete};
    struct event call = *event;
    bool has_call = event_is(event, CATEGORIES_CALL) ||
                    (event_is(event, CATEGORIES_OP) && events_call_of(viewer->trace, event, &call));
    describe_place(viewer, event, &facts);
    if (event_is(event, CATEGORIES_OP))
        describe_op(viewer, event, &facts);
    else if (event_is(event, CATEGORIES_CALL))
        describe_call(viewer, event, &facts);
    else
        describe_projection(viewer, event, &facts);
    describe_args(viewer->trace, event, complete, document);
    if (has_call && !call.untimed)
        describe_surroundings(viewer, &call, &facts);
    describe_namesakes(viewer, event, complete, document);
    if (has_call)
        describe_stack(viewer, &call, complete, document);
    describe_name(viewer, event, complete, document);
}
