#include "db/model.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "db/counters.h"

#define NAME_OF(value, ...)                           \
    static const char *const names[] = {__VA_ARGS__}; \
    return (uint64_t)(value) < COUNT_OF(names) ? names[(uint64_t)(value)] : NULL

static const struct {
    const char *kind, *name;
} CATEGORY_WORDS[CATEGORY_COUNT] = {
    [CATEGORY_KERNEL] = {"kernel", "kernel"},
    [CATEGORY_UPLOAD] = {"memcpy", "upload"},
    [CATEGORY_DOWNLOAD] = {"memcpy", "download"},
    [CATEGORY_COPY] = {"memcpy", "copy"},
    [CATEGORY_MEMSET] = {"memset", "memset"},
    [CATEGORY_GRAPH] = {"graph", "graph"},
    [CATEGORY_CALL_LAUNCH] = {"call", "launch"},
    [CATEGORY_CALL_COPY] = {"call", "transfer"},
    [CATEGORY_CALL_SYNC] = {"call", "sync"},
    [CATEGORY_CALL_QUERY] = {"call", "query"},
    [CATEGORY_CALL_ORDER] = {"call", "order"},
    [CATEGORY_CALL_MEMORY] = {"call", "memory"},
    [CATEGORY_CALL_OTHER] = {"call", "other"},
    [CATEGORY_CALL_FAILED] = {"call", "failed"},
    [CATEGORY_CALL_BOOKKEEPING] = {"call", "bookkeeping"},
    [CATEGORY_RANGE] = {"range", "range"},
    [CATEGORY_MARK] = {"mark", "mark"},
    [CATEGORY_OPERATOR] = {"operator", "operator"},
    [CATEGORY_LOADING] = {"overhead", "loading"},
    [CATEGORY_QUEUE_FULL] = {"overhead", "queue_full"},
    [CATEGORY_PROFILER] = {"overhead", "profiler"},
};

const char *category_name(enum category category)
{
    return CATEGORY_WORDS[category].name;
}

const char *category_kind(enum category category)
{
    return CATEGORY_WORDS[category].kind;
}

const char *direction_name(int64_t direction)
{
    NAME_OF(direction, NULL, "HtoD", "DtoH", "DtoD", "HtoH", "PtoP");
}

const char *memory_kind_name(int64_t kind)
{
    NAME_OF(kind, NULL, "pageable", "pinned", "device", "array", "managed", "device static",
            "managed static");
}

const char *channel_type_name(int64_t type)
{
    NAME_OF(type, NULL, "compute", "copy engine", "decompression");
}

const char *migration_name(int64_t migration)
{
    NAME_OF(migration, "unstated", "prefetch", "page fault", "speculative", "eviction", "access counters");
}

const char *track_kind_name(int64_t kind)
{
    NAME_OF(kind, NULL, "calls", "ranges", "operators", "overhead", "stream");
}

const char *stream_kind_name(int64_t kind)
{
    NAME_OF(kind, NULL, "blocking", "non-blocking", "legacy default", "per-thread default");
}

const char *measurement_state_name(int64_t state)
{
    NAME_OF(state, NULL, "measured", "skipped", "failed", "unfinished");
}

const char *notice_kind_name(int64_t kind)
{
    NAME_OF(kind, "other", "incomplete", "dropped", "gpu_not_traced", "api_not_traced", "clock_skew",
            "untimed", "distorted", "partial", "no_counters", "samples_lost", "predicted", "unmatched");
}

/* By position, so that -Wextra reports a field that is added to a struct and not here. */
#define UNKNOWN_3 UNKNOWN, UNKNOWN, UNKNOWN
#define UNKNOWN_9 UNKNOWN_3, UNKNOWN_3, UNKNOWN_3
const struct call_detail NO_CALL_DETAIL = {UNKNOWN_9, UNKNOWN_9, UNKNOWN_3, UNKNOWN, UNKNOWN};
const struct op_detail NO_OP_DETAIL = {UNKNOWN_9, UNKNOWN_9, UNKNOWN_3, UNKNOWN_3, UNKNOWN};
const struct process NO_PROCESS = {UNKNOWN_3, NULL, NULL, NULL};
const struct track NO_TRACK = {UNKNOWN_9, NULL, NULL};
const struct device NO_DEVICE = {UNKNOWN, UNKNOWN, NULL, NULL, UNKNOWN_9};
const struct graph_node NO_GRAPH_NODE = {UNKNOWN_3, UNKNOWN_3, UNKNOWN};

struct quantity process_title(const struct process *process)
{
    if (process->rank != UNKNOWN)
        return units_format("rank %" PRId64, process->rank);
    return units_format("process %" PRId64, process->pid != UNKNOWN ? process->pid : process->id);
}
