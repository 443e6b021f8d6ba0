/* The state that all views share. The other modules of this folder change it, and none of them draws or knows
 * of a terminal: a key, a script, a test and a lesson all drive it in the same way. */
#pragma once

#include "base/map.h"
#include "base/progress.h"
#include "explain/explainer.h"
#include "tui/state/advice.h"
#include "tui/state/critical_path.h"
#include "tui/state/links.h"
#include "tui/state/loops.h"
#include "tui/state/measure.h"
#include "tui/state/prompt.h"
#include "tui/state/rank_lines.h"
#include "tui/state/search.h"
#include "tui/state/second_run.h"
#include "tui/terminal/keys.h"
#include "tui/timeline/axis.h"
#include "tui/timeline/budget.h"
#include "tui/timeline/communication.h"
#include "tui/timeline/kept_rows.h"
#include "tui/timeline/rows.h"
#include "tui/timeline/stacks.h"

/* Where the user is; what `u` and bookmarks go back to. */
struct position {
    struct window window;
    struct event selected;  /* id 0 for none */
    struct interval picked; /* or else a gap or a bar of stacks, on the cursor's row; empty for none */
    struct node_key node;   /* the cursor's row */
    int lane;
    int64_t cursor_ns; /* the time that moving between rows keeps to, or UNKNOWN */
    int scroll;
};

/* Follows from the size and the rest of the state. A line that has no room is at -1. */
struct layout {
    int overview_y, ruler_y, steps_y, marks_y, rule_y, footer_y;
    struct box body;     /* all between the title and the footer */
    struct box timeline; /* the rows, without their labels */
    struct box pane;
    int fixed_rows; /* the pinned rows that do not scroll */
    int heading;    /* the row of a group that has scrolled away, shown over the first that scrolls; or -1 */
    int cursor;     /* an index into the rows, or -1 if there are none */
};

struct drag {
    enum {
        DRAG_NONE,
        DRAG_PRESSED,
        DRAG_PANNING,
        DRAG_MEASURING,
        DRAG_OVERVIEW
    } state;
    int x, y;
};

enum topic {
    TOPIC_SELECTION, /* with none, the trace as a whole */
    TOPIC_MEASURE,
    TOPIC_PATH
};

/* The text below the rows. Its documents are written when first drawn. */
struct pane {
    enum topic topic;
    struct document main, details;
    int scroll;
    int cut_lines; /* of `main`, when it was last drawn */
};

/* Help or details, over the whole view. */
struct page {
    uint32_t key; /* that opened it, or 0 while it is closed */
    struct document document;
    int scroll;
};

/* What one view remembers (views/view.h). */
struct view_state {
    int variant;
    void *own;
    void (*release)(void *own);
};

enum {
    VIEW_TIMELINE /* the first in the table of views */
};

/* Answers about the trace that the next frame is likely to need again. */
enum cache {
    CACHE_BLOCKED, /* the stretch in which a call was blocked */
    CACHE_LAUNCHES,
    CACHE_PROJECTIONS,
    CACHE_UTILISATION,
    CACHE_COUNT
};

struct viewer {
    struct trace *trace; /* borrowed */
    struct explainer *explainer;
    const char *title, *files;       /* borrowed; `files` are as a shell takes them, each after a space */
    const struct progress *progress; /* for long work; may be NULL */
    int width, height;
    struct look look;
    enum theme theme; /* for pictures */
    bool shows_hints;
    int64_t events_per_frame; /* the budget that each frame starts with */
    int pane_lines;           /* the least that the pane gets, if a guide wants more than usual */
    int added_lines;          /* below `height`, which all go to the pane of a picture */

    int view; /* an index into the table of views */
    VEC(struct view_state) view_states;
    struct position place;
    VEC(struct position) history;
    VEC(struct position) bookmarks;
    struct tree tree;
    bool all_calls, all_rows, shows_legend;
    bool following; /* a live trace */
    struct prompt prompt;
    struct search search;
    struct measure measure;
    struct critical_path critical;
    struct drag drag;
    struct page page;
    int revision; /* from 1; rises whenever a live trace has grown */

    /* For whoever runs the viewer. */
    struct buffer message;      /* on the last line, until the next key */
    struct buffer clipboard;    /* to be copied, and then cleared */
    struct buffer exit_message; /* to be printed at the end */
    const char *const *hints; /* keys and their meanings in turn, then NULL; the view sets them as it draws */
    bool quit;

    /* Derived from the above. */
    struct layout layout;
    struct rows rows;
    struct axis axis;
    int64_t window_number; /* rises whenever the axis changes */
    int cursor_node;       /* where the place's node was last found */
    struct loops loops;
    struct advice advice;
    struct second_run second;
    const struct viewer *leader; /* the viewer that this one follows, or NULL */
    enum side side;
    struct communication communication;
    struct stacks stacks;
    struct rank_lines ranks;
    struct links links;
    struct pane pane;
    struct map caches[CACHE_COUNT];
    struct kept_rows kept_rows;
    VEC(struct event) open_calls;  /* in which a thread still is, earliest first */
    struct background *background; /* while its thread runs; or NULL */
    struct overview {
        struct axis axis;
        struct cell *cells; /* of this node of the tree, or of all for -1 */
        int node;
        bool is_known;
    } overview;
    struct budget budget;    /* of the frame being drawn, or the last one */
    struct window automatic; /* the window that the viewer last chose itself */
};

/* Opens on a call that never returned, or else a steady step, or else the first to the last GPU work. */
struct viewer *viewer_open(struct trace *trace, const char *title, const char *files, int width, int height,
                           struct look look);
void viewer_close(struct viewer *viewer);

void viewer_resize(struct viewer *viewer, int width, int height);
/* Call it when the order of the tracks, or which of them show, has changed. */
void viewer_rebuild_tree(struct viewer *viewer);
/* Takes in what a live trace has gained, unless paused, and says whether to draw again. */
bool viewer_refresh(struct viewer *viewer);

void viewer_set_topic(struct viewer *viewer, enum topic topic);
void viewer_say(struct viewer *viewer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The categories of event on show. */
static inline uint32_t viewer_categories(const struct viewer *viewer)
{
    return viewer->all_calls ? CATEGORIES_ALL : CATEGORIES_LISTED;
}

static inline enum colour viewer_colour(const struct viewer *viewer, const struct event *event)
{
    bool communicates = gpu_communicates(viewer->trace, event->name, event->category);
    return communicates ? COLOUR_COMMUNICATION : theme_category(event->category, false);
}

static inline struct node *viewer_node(const struct viewer *viewer, const struct row *row)
{
    return &viewer->tree.nodes.items[row->node];
}

/* Itself, unless it follows another. */
static inline const struct viewer *viewer_leader(const struct viewer *viewer)
{
    return viewer->leader ? viewer->leader : viewer;
}

static inline bool viewer_has_picked(const struct viewer *viewer)
{
    return viewer->place.picked.end_ns > viewer->place.picked.start_ns;
}

static inline bool viewer_has_selection(const struct viewer *viewer)
{
    return viewer->place.selected.id || viewer_has_picked(viewer);
}

/* NULL if the trace is empty. */
static inline const struct row *viewer_cursor(const struct viewer *viewer)
{
    return viewer->layout.cursor < 0 ? NULL : &viewer->rows.list.items[viewer->layout.cursor];
}
