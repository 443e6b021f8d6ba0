/* Copies a trace into one that is being written: the one way to merge traces, to cut one down, or to write
 * one with other times. Each process is added as a new one, so ids that are unique only within a process
 * stay as they are. Names, details, arguments, stacks, tracks and events get new ids. */
#pragma once

#include "base/string_list.h"
#include "db/host_samples.h"
#include "db/samples.h"
#include "db/windows.h"

/* Where a slice's windows were cut off. Unlike at a window's true start, no work runs unseen there. */
#define PROPERTY_CUT_NS "cut_ns"

enum copy_choice {
    COPY_KEEP,
    COPY_SKIP,
    COPY_STOP /* copy no more events */
};

/* Zeroed copies everything unchanged. The callbacks see the source's ids and times. */
struct copy_options {
    const int64_t *shifts_ns; /* added to every time of a process, by its id */
    /* Is shown each event in order of start, and may change its times and its lane. */
    enum copy_choice (*edit_event)(void *context, struct event *event);
    /* May give a line to a call that has no stack; or returns NULL. */
    const struct frame *(*site_of)(void *context, const struct event *call);
    bool keeps_ids; /* it goes by id instead, so a whole copy into an empty trace numbers its events alike */
    bool drops_arguments; /* of the processes' command lines (base/command_line.h) */
    /* Whether to keep a call's counters and its uses of buffers. It is asked after the last event. */
    bool (*keeps_call)(void *context, int64_t process, int64_t correlation);
    bool (*keeps_reading)(void *context, const struct reading *reading);
    /* May change a sample's times, and says whether to keep it. */
    bool (*edit_host_sample)(void *context, const struct host_thread *thread, struct host_sample *sample);
    bool (*edit_window)(void *context, struct recorded_window *window); /* likewise */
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
/* Appends "the table NAME" for each that no copy takes. */
void copy_list_other_tables(struct trace *trace, string_list *out);
/* For copying counters without their trace. Returns what was added to the metrics' ids. */
int64_t copy_metrics(struct writer *writer, struct trace *trace);
