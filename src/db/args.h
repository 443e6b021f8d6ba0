/* Named arguments: facts about an event that need no column of their own, such as an operator's shapes or a
 * collective's size. Any event can carry them, and equal sets are stored once. To record a new fact, add it
 * where the event is written: the view `args`, the details pane and the exports show whatever is there. */
#pragma once

#include "db/trace.h"
#include "db/writer.h"

struct arg {
    const char *key;
    struct value value;
};

#define ARG_INTEGER(key, number) ((struct arg){key, {VALUE_INTEGER, .integer = (number)}})
#define ARG_REAL(key, number) ((struct arg){key, {VALUE_REAL, .real = (number)}})
#define ARG_TEXT(key, string) ((struct arg){key, {VALUE_TEXT, .text = (string)}})

/* Stores a set and returns the id for `event.args`; 0 if it is empty. The order is kept, and of a repeated
 * key the last value. UNKNOWN, NaN and NULL values are left out. Text is cut at MAX_NAME_BYTES. */
int32_t writer_args(struct writer *writer, const struct arg *args, size_t count);
/* Adds to the arguments of an unfinished event. Call it before writer_end_event. */
void writer_add_args(struct writer *writer, int64_t id, const struct arg *args, size_t count);

/* Sets are cached, so these are cheap in a loop. Pointers last until one of them is asked about another
 * set. Events with the same `args` id have the same arguments. */
const struct arg *args_of(struct trace *trace, const struct event *event, size_t *count);
const struct value *args_find(struct trace *trace, const struct event *event, const char *key); /* or NULL */
/* UNKNOWN and NULL if the key is absent or of another type. */
int64_t args_integer(struct trace *trace, const struct event *event, const char *key);
const char *args_text(struct trace *trace, const struct event *event, const char *key);
