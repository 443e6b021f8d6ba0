/* The critical path, lit up on the timeline. */
#pragma once

#include "explain/graph/path.h"
#include "tui/timeline/axis.h"
#include "tui/widgets/document.h"

struct viewer;

typedef VEC(int64_t) time_list;

/* A range, or else a stretch of time; zeroed means the whole trace. */
struct critical_scope {
    struct event range;
    int64_t start_ns, end_ns;
};

/* Zeroed means none. */
struct critical_path {
    bool shown;
    struct critical_scope scope;
    struct path path;
    char *subject;           /* "the whole trace" */
    VEC(time_list) by_track; /* when the path reaches each of a track's events, in order */
};

/* Of the measured range, or else the selected range, or else the whole trace. */
void critical_path_toggle(struct viewer *viewer);
void critical_path_show(struct viewer *viewer, struct critical_scope scope);
void critical_path_clear(struct viewer *viewer);
/* Sets `lit` for each column in which the path reaches the track. */
void critical_path_light_columns(const struct critical_path *critical, const struct axis *axis, int32_t track,
                                 bool *lit);
void critical_path_describe(const struct critical_path *critical, struct document *document);
