/* The rows of a report while its events are being read, for the reports' own use. */
#pragma once

#include "explain/explainer.h"
#include "explain/stats/stats_scope.h"
#include "explain/stats/stats_series.h"

struct group {
    struct stats_row row;
    struct series time, *parts; /* STATS_PARTS of those, once one is used */
    int64_t count;              /* to sort by, in a row that is no set of durations */
};

struct grouping {
    const struct report *report;
    struct trace *trace;
    struct explainer *explainer;
    struct selection *selection;
    void *own;
    /* Exact medians can take several passes over the events. In the later ones only times may be added. */
    bool again;
    bool sampled; /* set by a report that read only a sample */
    struct with_outliers with_outliers;
    struct typical_step typical_step;

    char *caveat; /* as in struct stats, which takes it over */

    VEC(struct group) groups;
    int64_t *by_name;      /* the quick way to a group: a name id, to its index + 1 */
    struct bytemap by_key; /* different ids may mean the same text */
    int64_t budget, left_out;
};

/* Each makes the group if it is new. It stays in place until the next one is made. */
struct group *grouping_by_text(struct grouping *grouping, const char *domain, const char *name,
                               const char *full_name);
struct group *grouping_by_name(struct grouping *grouping, const struct event *event);

void grouping_add(struct grouping *grouping, struct group *group, const struct event *event, int64_t time_ns);
void grouping_add_part(struct grouping *grouping, struct group *group, int part, int64_t time_ns);
/* Adds the event's duration under its name, which is all that some reports do. */
void grouping_add_duration(struct grouping *grouping, const struct event *event);
/* Whether the event has both times. One that does not is counted as left out. */
bool grouping_is_timed(struct grouping *grouping, const struct event *event);
