/* Reads a trace, finished or still being written: opening it, and everything but the events themselves
 * (db/events.h). One thread per handle.
 *
 * Returned pointers belong to the trace. Names last until trace_close; the rest until trace_refresh.
 * Text is as the source gave it: clean it (base/text.h) before it reaches a terminal.
 * Damage found after opening makes queries come back empty; ask trace_ok before trusting a result. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "db/model.h"

struct trace;

struct interval {
    int64_t start_ns, end_ns;
};

typedef VEC(struct interval) interval_list;

/* Whether the file starts like a cutline trace of any version. */
bool trace_recognise(const char *path);
struct trace *trace_open(const char *path, struct error *error);
void trace_close(struct trace *trace);
bool trace_ok(const struct trace *trace, struct error *error);
const char *trace_path(const struct trace *trace);

/* True until the writer finishes; a writer that died leaves it so. */
bool trace_is_live(const struct trace *trace);
/* False only for one recording by cutline itself. */
bool trace_is_imported(const struct trace *trace);
/* Takes in what has been committed since, and says whether there was any. Close cursors first. */
bool trace_refresh(struct trace *trace);

/* Processes and tracks have the ids 1 to their count; any other id gives NULL. */
int32_t trace_process_count(const struct trace *trace);
const struct process *trace_process(const struct trace *trace, int64_t id);
int32_t trace_track_count(const struct trace *trace);
const struct track *trace_track(const struct trace *trace, int64_t id);
const struct track *trace_stream_track(const struct trace *trace, int64_t process, int64_t stream);
const struct device *trace_device(const struct trace *trace, int64_t process, int64_t device);
const struct device *trace_devices(const struct trace *trace, size_t *count);
const struct notice *trace_notices(const struct trace *trace, size_t *count);
/* Whether a notice of this kind covers the process; process 0 asks about any. */
bool trace_has_notice(const struct trace *trace, enum notice_kind kind, int64_t process);
const struct property *trace_properties(const struct trace *trace, size_t *count);
const char *trace_property(const struct trace *trace, int64_t process, const char *key); /* or NULL */
/* The exit status of the program, or of any of its processes, if that is not 0. Otherwise NULL. */
const char *trace_failed_status(const struct trace *trace);
/* Whether some of the process's work is missing or has no times, so that time without any may not be idle. */
static inline bool trace_lacks_work(const struct trace *trace, int64_t process)
{
    return trace_has_notice(trace, NOTICE_DROPPED, process) ||
           trace_has_notice(trace, NOTICE_UNTIMED, process);
}
/* Whether the process came in a file that a script may have joined from several machines' profiles. */
bool trace_may_be_joined(const struct trace *trace, int64_t process);
/* What merging added to a process's times, going by its collectives. */
int64_t trace_clock_offset_ns(const struct trace *trace, int64_t process);
/* A property of the whole trace that is an integer, or UNKNOWN. */
int64_t trace_number(const struct trace *trace, const char *key);

struct extent {
    int64_t count, start_ns, end_ns; /* of timed events; all 0 if there are none */
    uint32_t categories;
};

static inline void extent_widen(struct extent *extent, struct extent more)
{
    if (more.count)
        *extent = (struct extent){extent->count + more.count,
                                  extent->count ? MIN(extent->start_ns, more.start_ns) : more.start_ns,
                                  extent->count ? MAX(extent->end_ns, more.end_ns) : more.end_ns,
                                  extent->categories | more.categories};
}

/* Of one track, or of all for track 0. */
struct extent trace_extent(const struct trace *trace, int64_t track);
struct extent trace_gpu_extent(const struct trace *trace);
/* Its lanes are 0 to this count minus 1, not counting the two special ones. */
int trace_lane_count(const struct trace *trace, int64_t track);

/* Names have the ids 1 to their count; any other id gives "". */
int32_t trace_name_count(const struct trace *trace);
/* For people: the part that tells most (names_shown). */
const char *trace_name(struct trace *trace, int64_t name);
/* For programs: the `name` of SQL, JSON and CSV. */
const char *trace_stored_name(struct trace *trace, int64_t name);
const char *trace_full_name(struct trace *trace, int64_t name);
/* How many events of these categories bear the name. */
int64_t trace_name_uses(struct trace *trace, int64_t name, uint32_t categories);

/* Never NULL: an event without a detail gets the NO_... value. Cached, so cheap in a loop; the pointer
 * lasts until the next call of the same function. */
const struct call_detail *trace_call_detail(struct trace *trace, const struct event *call);
const struct op_detail *trace_op_detail(struct trace *trace, const struct event *op);

/* The functions below replace the contents of `out`, which the caller frees with vec_free. */
typedef VEC(struct graph_node) graph_node_list;
typedef VEC(struct graph_edge) graph_edge_list;
typedef VEC(struct buffer_use) buffer_use_list;

bool trace_graph_node(struct trace *trace, int64_t process, int64_t node, struct graph_node *out);
void trace_graph_nodes(struct trace *trace, int64_t process, int64_t graph, graph_node_list *out);
void trace_graph_nodes_of_call(struct trace *trace, int64_t process, int64_t correlation,
                               graph_node_list *out);
void trace_graph_clones(struct trace *trace, int64_t process, int64_t original, graph_node_list *out);
void trace_graph_parents(struct trace *trace, int64_t process, int64_t child_graph, graph_node_list *out);
void trace_graph_edges_into(struct trace *trace, int64_t process, int64_t node, graph_edge_list *out);
void trace_graph_edges_from(struct trace *trace, int64_t process, int64_t node, graph_edge_list *out);
/* All of them, by process, allocation and correlation. */
void trace_buffer_uses(struct trace *trace, buffer_use_list *out);
void trace_buffer_uses_of_call(struct trace *trace, int64_t process, int64_t correlation,
                               buffer_use_list *out);
/* The last `limit` uses of the same allocation before this one, latest first. */
void trace_buffer_uses_before(struct trace *trace, const struct buffer_use *use, int limit,
                              buffer_use_list *out);

/* Innermost first. They last until the next call. */
const struct frame *trace_stack(struct trace *trace, int64_t stack, size_t *count);
bool trace_has_stacks(struct trace *trace);
