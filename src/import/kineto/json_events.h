/* Streams a file of Chrome trace events through a window of memory, and finds its feet again after damage. */
#pragma once

#include "import/common/job.h"
#include "import/common/json_scan.h"

struct json_handlers {
    /* Reads the event whose opening brace the scan has passed, keeping nothing. It may be asked again. */
    void (*read_event)(void *context, struct scan *scan);
    /* The event that was last read is sound. Its tokens last until this returns. */
    void (*keep_event)(void *context);
    /* Any member of the outermost object but traceEvents. */
    void (*keep_member)(void *context, struct token key, struct token value);
};

struct json_outcome {
    bool found_events, ended_events; /* the array of events began, and was closed */
    int64_t lost_events;
    const char *bad_end; /* why reading stopped early, or NULL */
};

struct json_outcome json_events_read(struct job *job, const struct json_handlers *handlers, void *context);
