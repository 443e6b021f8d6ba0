/* Where each event of a Chrome trace is drawn. Viewers drop a slice that overlaps another in its row
 * without lying inside it, so such an event goes to an extra row beside its thread or stream. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "export/ids.h"

struct place {
    int64_t pid, tid;
};

struct chrome_rows {
    const struct trace *trace;
    struct json *json;
    struct foreign_ids ids;
    VEC(struct chrome_row) list;
    struct map first_row; /* by thread or stream, to its index + 1 */
    struct map gpu_pids;  /* by process and device */
    int64_t next_id;
};

void chrome_rows_open(struct chrome_rows *rows, const struct trace *trace, struct json *json,
                      bool keep_arguments);
void chrome_rows_close(struct chrome_rows *rows);
/* Events come by start, the longest first. A row's first use writes the events that name it. */
struct place chrome_rows_place(struct chrome_rows *rows, const struct event *event);

/* Starts an object of the traceEvents array on a line of its own. */
void chrome_begin_event(struct json *json, const char *phase, const char *name, struct place place);
