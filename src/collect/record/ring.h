/* Holds a job's recent records where they are, in the spool, and gives the older chunks back. Nothing is
 * written to a trace until somebody asks. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "collect/record/recover.h"
#include "collect/record/spool_folder.h"
#include "collect/record/triggers.h"

struct held_process {
    struct spool_file *file;
    struct triggers *triggers;
    VEC(struct spool_span) chunk_spans; /* the times that each chunk's records concern */
    /* From chunks that have gone, the records that later ones rest on: stacks, names of threads, graphs. */
    struct buffer lasting;
    struct map lasting_stacks;
    int64_t dropped, most_chunks;
    int64_t alive_ns; /* when it was last seen to run */
    bool has_ended;
};

/* Start with the first three fields set and the rest zeroed. */
struct ring {
    struct spool_folder *folder;
    struct trigger_limits limits;
    say_function *say;
    VEC(struct held_process) processes;
    int64_t running, ended;
    int64_t whole_from_ns; /* records before this were given up for lack of room */
};

/* Finds the processes and looks at their new records. */
void ring_read(struct ring *ring);
/* Gives back what has been read and lies outside the spans; and the oldest of the rest, if room is short. */
void ring_release(struct ring *ring, const struct spool_spans *spans);
/* Visits the lasting records of the process whose spool has this path. */
void ring_recall(const struct ring *ring, const char *path, spool_visitor *visit, void *context);
void ring_free(struct ring *ring);
