/* What a report is: which events it counts, how they become rows, and how the rows read. `stats`, `diff` and
 * the viewer know reports only through this. The reports themselves are in explain/reports. */
#pragma once

#include "base/buffer.h"
#include "base/column.h"
#include "db/model.h"

struct grouping;
struct stats_row;
struct trace;

enum {
    REPORT_MAX_COLUMNS = 24
};

struct report {
    const char *name;
    const char *label; /* heads the column of names */
    enum {
        FIGURES_ALL,
        FIGURES_BRIEF, /* text leaves some out, to make room for its own columns */
        FIGURES_NONE   /* its rows are no sets of durations: they have an order of their own, and cannot be
                          compared */
    } figures;
    bool is_whole_and_parts; /* the first row is a typical something, and the rest are its parts */

    /* `add` gets the events of these categories that are in scope and have both times; if `in_order`, by
     * start and with the unfinished ones. `finish` follows each pass, and returns false if cancelled. */
    uint32_t categories;
    bool in_order;
    bool looks_up_calls;    /* of its operations, which is quicker in order */
    bool names_are_its_own; /* the scope's name is not that of those events, so the report applies it */
    void (*add)(struct grouping *grouping, const struct event *event);
    bool (*finish)(struct grouping *grouping);
    size_t row_size, state_size; /* of stats_row.own and grouping.own, which start zeroed */

    /* Its own columns, ending with a zeroed one, and a row's value for each. */
    const struct column *columns;
    void (*fill)(struct trace *trace, const struct stats_row *row, struct value *values);

    /* These are optional. */
    void (*note)(const struct stats_row *row, struct buffer *out); /* follows a row's name in the viewer */
    const char *measures;                                          /* what its time is, if not a duration */
    const char *longest;  /* completes "This ..." of a row's example */
    const char *subjects; /* what there is none of when it is empty, if not its name */
};
