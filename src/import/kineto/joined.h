/* Whose GPU work is whose, in a file that a script has joined from several processes' files. The profiler
 * files GPU events under the GPU's number, and each process counts its correlations from the same start.
 * A GPU row here is the GPU events that share a pid and a device. Zeroed means empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "import/common/pool.h"

/* Ids from here up stand for a pid or tid that was a word: the rest is its number in a pool of texts. */
#define KINETO_NAMED_ID (INT64_C(1) << 40)

struct joined {
    struct map row_numbers; /* pid, device -> number */
    VEC(struct gpu_row) rows;
    VEC(int32_t) rows_since_call;
    struct map callers;        /* the pids that made calls */
    VEC(struct call_run) runs; /* in the file's order, until a caller comes back */
    bool is_interleaved;       /* one did, so the files were not laid end to end */
    uint32_t calls;
};

/* Where a GPU event lies in the file. Rows are numbered from 1. */
struct joined_place {
    int32_t row;
    uint32_t calls_before;
};

/* These two follow the file's order. */
void joined_call(struct joined *joined, int64_t pid, int64_t correlation);
struct joined_place joined_gpu_event(struct joined *joined, int64_t pid, int64_t device);
/* Settles the rows' owners, once all is read. */
void joined_resolve(struct joined *joined, const struct pool *texts);
/* The pid that the event belongs to, or UNKNOWN if the file does not show it. */
int64_t joined_owner(const struct joined *joined, struct joined_place place, int64_t correlation);
void joined_free(struct joined *joined);

/* A pid such as "[TP01] 501" is a label and then a number. */
struct labelled_pid {
    const char *label; /* not terminated */
    size_t label_size;
    int64_t number, rank; /* or UNKNOWN */
};

struct labelled_pid joined_parse_pid(const struct pool *texts, int64_t pid);
