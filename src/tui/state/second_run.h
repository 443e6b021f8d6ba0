/* Two runs of a job, one above the other at the same scale. Each has a viewer. The one that takes the keys
 * leads, and the other follows its window. */
#pragma once

#include "db/trace.h"
#include "tui/state/run_changes.h"
#include "tui/widgets/document.h"

struct viewer;

/* A moment that is the same in both runs, such as the start of one step. */
struct meeting {
    int64_t start_ns[2]; /* by side */
    int64_t length_ns;   /* of the longer of the two steps, or 0 */
};

/* Zeroed means that there is none. */
struct second_run {
    struct viewer *viewer;
    bool is_prediction;           /* made by the viewer, which then owns its trace */
    VEC(struct meeting) meetings; /* in order; at least one */
    size_t meeting, opening;      /* the one at which they are aligned, and were at first */
    struct document summary;      /* for the pane */
    struct run_changes differences;
    int32_t processes[2]; /* by side: whose steps those are of */
    VEC(bool) collapsed;  /* the upper run's nodes, before they made room */
};

/* Puts `trace` below. The caller then adds the meetings and the summary. */
struct second_run *second_run_open(struct viewer *viewer, struct trace *trace, const char *files,
                                   bool is_prediction);
/* Shares the lines out between the two runs. */
void second_run_make_room(struct viewer *viewer);
void second_run_close(struct viewer *viewer);
/* Makes `viewer` that of the run on this side. Nothing moves on the screen, and the selection is dropped. */
void second_run_lead(struct viewer *viewer, enum side side);
/* Aligns the runs at the first meeting from a time of the leader's on. */
void second_run_align(struct viewer *viewer, int64_t ns);
/* The meeting at which they are aligned, if its step is in the window; otherwise NULL. */
const struct meeting *second_run_meeting_in_view(const struct viewer *viewer);
/* Gives the follower the leader's window. They are aligned anew once the window has left their step. */
void second_run_follow(struct viewer *viewer);
