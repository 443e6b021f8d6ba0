/* The inside of a writer, shared by its files. */
#pragma once

#include "db/internal.h"
#include "db/packed_rows.h"
#include "db/writer.h"

/* SQLite waits for the write lock only before a transaction has read, and a reader that opens a log holds
 * that lock for a moment. */
#define BEGIN_WRITING "BEGIN IMMEDIATE"

enum {
    BATCH_ROWS = 256,              /* a statement of many rows costs less than half as much a row */
    EVENT_FIELDS = PACKED_COLUMNS, /* all but the id */
    RECENT_CALLS = 16384
};

/* Most operations follow their call closely. Finding it here spares a search of every lane. */
struct recent_call {
    int64_t correlation, id;
    int64_t process;
};

/* The correlations of a process's operations that have come before their calls. */
struct orphans {
    int64_t min_correlation, max_correlation;
};

/* Gives equal rows one id. It forgets now and then to bound memory, which only costs a repeated row. */
struct interned {
    struct bytemap ids;
    int64_t count;
};

struct writer {
    struct trace *trace;
    enum writer_mode mode;

    struct interned names, call_details, op_details, stacks, arg_sets;
    VEC(uint8_t) call_categories; /* by name id: what a call of that name is, unless it fails */
    struct bytemap track_ids;
    struct bytemap earlier_names; /* in a resumed trace: full name, a NUL and short name, to their id */
    struct map newest_tracks;     /* (process, tid) to the thread's newest track */
    VEC(int64_t) earlier_tracks;  /* by track id, from 0: the same thread's track before it, or 0 */
    struct buffer scratch;

    int64_t last_id, bad_times;
    int64_t batch[BATCH_ROWS][EVENT_FIELDS];
    int batched;
    struct map unfinished;       /* an event's id to its lane's */
    VEC(struct orphans) orphans; /* by process id, from 0 */
    struct recent_call recent_calls[RECENT_CALLS];
};

/* Finds or assigns the key's id. Returns whether it is new. */
bool writer_intern(struct interned *interned, const void *key, size_t size, int64_t *id);
void writer_link_args(struct writer *writer, const struct event *event);
/* Takes an unfinished event out of the index, for the caller to change and add again. */
bool writer_take_unfinished(struct writer *writer, int64_t id, struct event *out);
/* Writes the events that are waiting for their batch to fill. */
void writer_flush_events(struct writer *writer);
/* For writer_resume: each takes in a row that the file has. Names come in the order of their ids. */
void writer_resume_name(struct writer *writer, const char *full, const char *brief);
void writer_resume_track(struct writer *writer, const struct track *track);
