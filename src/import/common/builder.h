/* What every importer does between its source's rows and the trace's writer: finds the tracks, joins
 * records to their calls, and notices when the result would mislead. Events should come by start time,
 * with a call before what lies inside it. A failure fails the job, and later events are ignored. */
#pragma once

#include "base/api.h"
#include "db/writer.h"
#include "import/common/link_table.h"

/* A time beyond this (the year 2001) counts from Unix's epoch, and an earlier one from something else. */
#define EARLIEST_DATE_NS INT64_C(1000000000000000000)

struct builder;

/* What all events have. Times are the source's own, and may be UNKNOWN. */
struct span {
    int32_t process, name;
    int64_t start_ns, end_ns, correlation;
    bool unfinished;
    int32_t args; /* from writer_args, or 0 */
};

struct builder *builder_create(struct job *job, struct writer *writer);
/* Describes the streams and adds the notices, with the sentence `no_cuda` if there was no call or GPU work.
 */
void builder_finish(struct builder *builder, const char *no_cuda);
void builder_free(struct builder *builder);
/* The source's time that becomes the trace's 0, and its epoch if it is a date. With one,
 * a time of 0 or less counts as missing. */
void builder_set_origin(struct builder *builder, int64_t origin_ns);
/* The time in the trace, or UNKNOWN. */
int64_t builder_time(const struct builder *builder, int64_t source_ns);
/* Says that records are missing, after which missing launches need no notice of their own. */
void builder_lost_records(struct builder *builder, int64_t count, const char *sentence);
/* A notice that cutline's own export carries. Those that the rows show are left to be found again. */
void builder_exported_notice(struct builder *builder, const char *kind, int64_t count, const char *text);
/* Replaces the general notice for calls whose GPU work is missing. */
void builder_explain_missing_work(struct builder *builder, const char *sentence);

/* For a line of the profiler's own log that tells of a failure. Only CUPTI's name for the error is kept,
 * since such lines quote paths and settings. */
void builder_profiler_failed(struct builder *builder, const char *profiler, const char *line);
/* Counts rows that the importer does not understand. Those `on_gpu` may be work. */
void builder_unread_rows(struct builder *builder, const char *kind, int64_t count, bool on_gpu);

/* The process that the source knows by `key`, added if it is new. Ids run from 1 to the count. */
int32_t builder_process(struct builder *builder, int64_t key, int64_t pid);
int32_t builder_find_process(const struct builder *builder, int64_t key); /* 0 if there is none */
int32_t builder_process_count(const struct builder *builder);
int64_t builder_pid(const struct builder *builder, int32_t process);
/* NULL and UNKNOWN leave a field as it is. */
void builder_describe_process(struct builder *builder, int32_t process, const char *name, int64_t rank,
                              const char *host);

/* A call's name must come from here, so that its class is known. */
int32_t builder_call_name(struct builder *builder, const char *text);
enum api_class builder_call_class(const struct builder *builder, int32_t name);
/* By correlation; they must be added before any call is. */
struct link_table *builder_links(struct builder *builder);

void builder_call(struct builder *builder, const struct span *span, int64_t tid, struct call_detail *detail);
void builder_op(struct builder *builder, const struct span *span, enum category category, int64_t device,
                int64_t stream, const struct op_detail *detail);
/* A range, a mark or an operator. */
void builder_range(struct builder *builder, const struct span *span, enum category category, int64_t tid,
                   const char *domain);
/* Without a correlation it takes that of the call around it on its thread. If the tid is UNKNOWN and the
 * overhead is of a kind that arises `in_call`, it goes to the call around it if there is only one. */
void builder_overhead(struct builder *builder, const struct span *span, enum category category, int64_t tid,
                      bool in_call);

/* These describe what the events have used, and ignore the rest. */
void builder_name_thread(struct builder *builder, int32_t process, int64_t tid, const char *name);
void builder_describe_context(struct builder *builder, int32_t process, int64_t context, int64_t device);
void builder_describe_stream(struct builder *builder, int32_t process, int64_t stream, int64_t kind,
                             int64_t priority);
void builder_name_stream(struct builder *builder, int32_t process, int64_t stream, const char *name);
/* Asks `describe` about each GPU that a process used. Its answer's first two fields are ignored. */
void builder_describe_devices(struct builder *builder,
                              struct device (*describe)(void *context, int32_t process, int64_t device),
                              void *context);

/* A size, or UNKNOWN for one that no copy could have and that would overflow a total. */
static inline int64_t builder_bytes(int64_t stated)
{
    return stated >= 0 && stated < INT64_C(1) << 44 ? stated : UNKNOWN;
}

/* Loading, a full queue, or else the profiler's own, going by the name that CUPTI's tools give it. */
enum category builder_overhead_category(const char *name);
