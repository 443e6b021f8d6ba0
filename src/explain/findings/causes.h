/* The kinds of finding. cause_table.h lists them. */
#pragma once

#include "db/trace.h"

struct analysis;

enum cause {
#define CAUSE(id, ...) CAUSE_##id,
#include "explain/findings/cause_table.h"
#undef CAUSE
    CAUSE_COUNT
};

#define CAUSE(id, finder, ...) bool finder(struct analysis *analysis);
#include "explain/findings/cause_table.h"
#undef CAUSE

/* Findings are listed by rank, the highest first, and then by the time lost. */
enum rank {
    RANK_UNAVOIDABLE = -1, /* no change to the program mends it */
    RANK_LOSS = 0,
    RANK_ERROR = 1
};

/* What a finding says of its costliest case. */
enum example {
    EXAMPLE_PLAIN,
    EXAMPLE_QUOTED,  /* the call's verdict */
    EXAMPLE_ENDS_GAP /* that the call ended a gap, and so is not where the time went */
};

/* Part of a remedy. It is left out for a program that follows it already. */
struct advice {
    const char *text;
    const char *unless_seen; /* a pattern for the name of a call or a kernel */
    const char *unless_set;  /* VARIABLE=VALUE */
};

struct cause_row {
    /* Looks through the whole trace, and returns false if it was cancelled. Rows may share one, which then
     * runs once. None relies on another. */
    bool (*find)(struct analysis *analysis);
    const char *name;           /* a fixed word for scripts; rows may share one */
    const char *title;          /* %s stands for the subject, mostly a call's name */
    const char *unit, *measure; /* "12 calls" + "blocked the host for" + the time lost */
    enum rank rank;
    enum example example;
    int least_count; /* fewer cases are no pattern */
    bool warm_up;    /* it happens once, so a trace can be clean in spite of it */
    struct advice remedy[3];
};

extern const struct cause_row CAUSES[CAUSE_COUNT];

/* The caller frees these. */
char *cause_title(enum cause cause, const char *subject);
char *cause_remedy(enum cause cause, struct trace *trace);
