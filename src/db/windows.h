/* The stretches of a run in which a process was being recorded. A process without any was recorded from its
 * start to its end. Nothing is known of what it did before a window or between two: streams, events and
 * graphs may have been made there, and work queued there runs unseen in the window's first moments. Work and
 * calls that began inside a window may end after it. */
#pragma once

#include "db/trace.h"
#include "db/writer.h"

struct recorded_window {
    int64_t process, start_ns;
    int64_t end_ns; /* UNKNOWN if it was still open when the process or the recording ended */
};

typedef VEC(struct recorded_window) recorded_window_list;

/* Replaces the contents of `out` with the process's windows in order; process 0 asks for those of all. */
void trace_windows(struct trace *trace, int64_t process, recorded_window_list *out);
bool trace_has_windows(struct trace *trace, int64_t process);
/* Replaces a window with the same process and start. */
void writer_window(struct writer *writer, const struct recorded_window *window);

/* In one process's list, the last window to begin at or before this time, or NULL. */
static inline const struct recorded_window *recorded_window_at(const recorded_window_list *windows,
                                                               int64_t time_ns)
{
    size_t later = FIRST_WHERE(i, windows->count, windows->items[i].start_ns > time_ns);
    return later ? &windows->items[later - 1] : NULL;
}
