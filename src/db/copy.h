/* Copies a trace into one that is being written: the one way to merge traces, to cut one down, or to write
 * one with other times. Each process is added as a new one, so ids that are unique only within a process
 * stay as they are. Names, details, arguments, stacks, tracks and events get new ids. */
#pragma once

#include "db/host_samples.h"
#include "db/samples.h"

enum copy_choice {
    COPY_KEEP,
    COPY_SKIP,
    COPY_STOP /* copy no more events */
};

/* Zeroed copies everything unchanged. The callbacks see the source's ids and times. */
struct copy_options {
    int64_t shift_ns; /* added to every time */
    /* Is shown each event in order of start, and may change its times and its lane. */
    enum copy_choice (*edit_event)(void *context, struct event *event);
    bool drops_arguments; /* of the processes' command lines (base/command_line.h) */
    bool (*keeps_reading)(void *context, const struct reading *reading);
    /* May change a sample's times, and says whether to keep it. A copy that edits events and lacks this gets
     * no host samples, since they might no longer fit. */
    bool (*edit_host_sample)(void *context, const struct host_thread *thread, struct host_sample *sample);
    void *context;
};

extern const struct notice COPIED_WHILE_LIVE;
typedef VEC(struct notice) notice_list;
/* The notices for a file of another format, which has no other place to say that the run was unfinished or
 * failed. */
notice_list copy_notices_for_export(const struct trace *trace);

/* Everything but the notices and properties. Returns what was added to the processes' ids. Failures stick
 * in the writer and the trace. */
int32_t copy_trace(struct writer *writer, struct trace *trace, const struct copy_options *options);
/* The notices and properties but the command line, for a copy whose processes kept their ids. */
void copy_notes(struct writer *writer, struct trace *trace);
/* For copying counters without their trace. Returns what was added to the metrics' ids. */
int64_t copy_metrics(struct writer *writer, struct trace *trace);
