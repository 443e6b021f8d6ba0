/* The inside of a trace, for this folder alone. A writer has one too, kept up to date as it goes,
 * and asks it the same questions that a reader does. */
#pragma once

#include "db/args.h"
#include "db/events.h"
#include "db/node.h"
#include "db/schema.h"

/* The version of the index_ tables. A reader that finds another rebuilds them for itself. */
#define INDEX_VERSION 1

enum axis {
    AXIS_TIME,
    AXIS_CORRELATION,
    AXIS_COUNT
};

/* A lane has no event strictly between the two. Zeroed says nothing. */
struct gap {
    int64_t after, before;
};

struct lane {
    int32_t track, process;
    int number;
    struct summary total;
    summary_list roots; /* oldest first; fewer than FANOUT of each level */
    struct node tail;   /* the events in no stored leaf: the newest, and every unfinished one */
    struct summary tail_summary;
    size_t unfinished;
    bool unsaved;
    struct gap gaps[AXIS_COUNT]; /* see gaps.h; forgotten whenever the lane changes */
};

typedef VEC(struct lane *) lane_list;

#define RECENT_NODES 4096

/* Decoded nodes, least recently used first out. */
struct node_cache {
    struct map by_id;
    /* A short cut by id, small enough to stay in the processor's cache. */
    struct node *recent[RECENT_NODES];
    struct node *newest, *oldest;
    size_t bytes;
};

struct index {
    lane_list lanes;
    lane_list host_lanes;       /* those that are not a stream's */
    VEC(lane_list) track_lanes; /* by track id */
    struct map lane_numbers;    /* (track, lane) to its place in `lanes`, from 1 */
    struct node_cache cache;
    int64_t end_ns; /* where unfinished events end */
    struct {
        struct lane *lane;
        struct summary leaf;
    } last_call; /* where events_call_of last found one */

    /* While building. */
    int64_t last_node;
    struct map unsaved_uses; /* (name, category) to a change in its count */
    struct cell *buckets;
    struct buffer encoded;
};

struct arg_set {
    int32_t id;
    VEC(struct arg) args; /* which own their text */
};

struct trace {
    struct store store;
    char *path;
    bool live;
    int64_t revision;
    VEC(struct process) processes;
    VEC(struct track) tracks;
    struct map stream_tracks; /* (process, stream) to a track id */
    VEC(struct device) devices;
    VEC(struct notice) notices;
    VEC(struct property) properties;
    int32_t name_count;
    VEC(struct name_row) names; /* by id; loaded when asked for */
    struct call_detail_row *call_details;
    struct op_detail_row *op_details;
    struct arg_set *arg_sets;
    VEC(struct frame) frames;
    struct index index;
};

/* trace.c */
struct trace *trace_new(void);

/* args.c */
void args_free_cache(struct trace *trace);

/* Details and sets of arguments are cached in DETAIL_SLOTS places, by id. */
enum {
    DETAIL_SLOTS = 8192
};

static inline size_t detail_slot(int64_t id)
{
    return (size_t)id % DETAIL_SLOTS;
}

/* index.c: lanes, and loading their nodes. */
struct lane *index_lane(struct trace *trace, int32_t track, int number); /* adds it if need be */
struct lane *index_find_lane(const struct trace *trace, int64_t track, int number);
const lane_list *index_track_lanes(const struct trace *trace, int64_t track);
void index_resurvey(struct lane *lane);
/* The node, pinned in memory until index_release; NULL if the file is damaged. */
struct node *index_node(struct trace *trace, struct lane *lane, const struct summary *summary);
void index_release(struct node *node);
/* Takes a newly built node into the cache. */
void index_adopt(struct trace *trace, struct node *node);
/* Reads the lanes saved after `revision`. */
void index_load(struct trace *trace, int64_t revision);
void index_free(struct index *index);

/* index_build.c: growing the trees. `prefix` is "" or "temp.". */
void index_create_tables(struct trace *trace, const char *prefix);
void index_add(struct trace *trace, const struct event *event);
/* Takes an unfinished event back out. */
struct event index_take(struct trace *trace, struct lane *lane, int64_t id);
void index_save(struct trace *trace);
/* Builds the index from `events` into temporary tables, if the file's own is missing or of another version.
 */
void index_ensure(struct trace *trace);

/* cells.c */
void cells_add_node(struct trace *trace, struct lane *lane, const struct summary *summary, struct grid grid,
                    struct cell *cells);
void cells_encode(const struct cell *cells, int count, uint32_t categories, struct buffer *out);

/* The lane's nodes, as roots and then the tail. */
static inline const struct summary *lane_root(const struct lane *lane, size_t i)
{
    return i < lane->roots.count ? &lane->roots.items[i] : &lane->tail_summary;
}
