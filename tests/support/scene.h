/* Builds a trace by hand. Times are nanoseconds.
 *
 *     struct scene scene;
 *     scene_begin(&scene, "cutline");
 *     scene_kernel(&scene, "gemm", 7, 0, 6 * US, 2 * MS)->op.grid_x = 4;
 *     scene_call(&scene, "cudaStreamSynchronize", 10 * US, 2 * MS + US)->call.stream = 7;
 *     struct trace *trace = scene_open(&scene);
 *     ...
 *     scene_end(&scene);
 *
 * Each function that adds an event returns its row, which may be changed until the scene is committed or
 * opened. What is not an event (graphs, properties, counters) goes straight to `scene.writer`. */
#pragma once

#include "base/vec.h"
#include "db/events.h"
#include "db/writer.h"
#include "support/test.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define MIB (INT64_C(1) << 20)
/* As an end: it never ended. As a start: it has no times. */
#define NEVER INT64_MIN

/* It lasts until scene_end. */
struct scene_row {
    struct event event; /* its id holds at once, unless rows are lost or shuffled: then once it is written */
    const char *name;   /* NULL lets the writer name a copy, a memset or a graph */
    struct call_detail call;
    struct op_detail op;
    bool lost; /* leaves it out of the trace */
};

struct scene {
    const char *path;
    struct writer *writer; /* NULL once the scene is open */
    struct trace *trace;   /* NULL until then */
    struct explainer *explainer;

    /* These apply to the rows that follow, and may be set. */
    int32_t process;     /* 1 at first, with pid 100 */
    int64_t thread;      /* 1 at first */
    int64_t correlation; /* of the last call */
    int64_t launch_ns;   /* how long the call of scene_kernel or scene_copy takes: 4 µs at first */

    uint64_t shuffle; /* if not 0, the seed of the order in which rows are written */
    VEC(struct scene_row *) rows;
    size_t written;
    VEC(struct track) streams;
};

/* `source` is "cutline", or the format that the trace pretends to come from. */
void scene_begin(struct scene *scene, const char *source);
/* A recording that can be read, with test_trace, after each scene_commit. */
void scene_begin_live(struct scene *scene);
void scene_commit(struct scene *scene);
/* Finishes the file and opens it, the first time. The scene owns the trace. */
struct trace *scene_open(struct scene *scene);
/* Fails the test if a query of the trace failed. Does nothing to a scene that is zeroed or has ended. */
void scene_end(struct scene *scene);

/* Adds a process, to which later rows belong, and returns its id. */
int32_t scene_process(struct scene *scene, int64_t pid);
/* Says that this GPU of the current process is an H100. */
void scene_device(struct scene *scene, int64_t number);
/* Returns the track. A stream that is used without this is non-blocking, and on GPU 0. */
int32_t scene_stream(struct scene *scene, int64_t stream, int64_t kind, int64_t device);
/* The current thread's track of this kind. */
int32_t scene_track(struct scene *scene, enum track_kind kind);
void scene_notice(struct scene *scene, enum notice_kind kind);

/* It succeeds, and takes the next correlation. */
struct scene_row *scene_call(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns);
/* A call of 1 µs with a stream and an event. */
struct scene_row *scene_command(struct scene *scene, const char *name, int64_t at_ns, int64_t stream,
                                int64_t event);
/* A kernel of the last call. Set event.category for other work. */
struct scene_row *scene_op(struct scene *scene, const char *name, int64_t stream, int64_t start_ns,
                           int64_t end_ns);
/* A cudaLaunchKernel and its kernel, which is returned. */
struct scene_row *scene_kernel(struct scene *scene, const char *name, int64_t stream, int64_t call_ns,
                               int64_t start_ns, int64_t end_ns);
/* A cudaMemcpyAsync and its copy, which is returned: a pinned upload, until scene_route says otherwise. */
struct scene_row *scene_copy(struct scene *scene, const char *name, int64_t stream, int64_t call_ns,
                             int64_t start_ns, int64_t end_ns);
/* Makes an operation a copy between these kinds of memory, and returns it. */
struct scene_row *scene_route(struct scene_row *op, int64_t from, int64_t to, int64_t bytes);
/* A range, a mark, an operator or an overhead, on the current thread. */
struct scene_row *scene_host(struct scene *scene, enum category category, const char *name, int64_t start_ns,
                             int64_t end_ns);
struct scene_row *scene_range(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns);
/* The latest call, as after scene_kernel or scene_copy. */
struct scene_row *scene_last_call(struct scene *scene);

/* These open the scene, and give an event as the trace has it: by its id, or the first of that name. */
struct event scene_get(struct scene *scene, int64_t id);
struct event scene_event(struct scene *scene, const char *name);

/* Opens any trace, or fails the test. The caller closes it. */
struct trace *test_trace(const char *path);
/* Runs SQL as any SQLite client would. Returns the first column, joined by spaces, until the next call. */
const char *test_sql(const char *path, const char *sql);
