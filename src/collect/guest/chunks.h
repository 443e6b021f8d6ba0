/* This process's spool file, and writing records into its chunks. Any thread may call; a writer belongs to
 * one thread at a time. Nothing here blocks on the recorder: without room, records are counted and lost. */
#pragma once

#include "collect/common/spool.h"

/* Both are NULL until chunks_open succeeds. */
extern struct spool_settings *chunks_settings;
extern struct spool_header *chunks_header;

/* False if no recorder is listening or the file cannot be made. Call from one thread at a time. */
bool chunks_open(void);
void chunks_forget_after_fork(void);

/* An idle chunk that is the caller's until spool_give_back, or NULL. */
struct spool_chunk *chunks_take(void);
/* Makes spare chunks ahead of need, so that the program's threads seldom have to. */
void chunks_replenish(void);
bool chunks_hold(const void *address);

/* The chunks of one writer, one after another. */
struct chunk_writer {
    struct spool_chunk *chunk;
    enum chunk_content content;
};

/* Returns the stored record, or NULL if it was dropped. */
const struct spool_record *chunks_write(struct chunk_writer *writer, const struct spool_entry *entry);

int64_t clock_now_ns(void); /* spool_now_ns, once chunks_open has succeeded */
