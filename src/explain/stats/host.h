/* What the host was doing while a GPU sat idle.
 *
 * Until the work that ends a gap is launched, the GPU waits for the thread that launches it. Where PyTorch's
 * backward thread and its caller take turns, it waits for the one whose turn it is. Each moment of that
 * thread goes to the best evidence that there is: a CUDA call, else a sample, else an operator, else a range.
 * An answer costs as much as the events and samples in the gap. */
#pragma once

#include "base/buffer.h"
#include "explain/explainer.h"
#include "explain/stats/places.h"
#include "explain/work/gaps.h"

enum activity_kind {
    ACTIVITY_CALL,
    ACTIVITY_SAMPLED,
    ACTIVITY_OPERATOR,
    ACTIVITY_RANGE,
    ACTIVITY_OUTSIDE, /* outside CUDA, and no more is known */
    ACTIVITY_QUEUED,  /* the work had been launched, so the GPU was not waiting for the host */
    ACTIVITY_UNKNOWN  /* the work has no call, or their times cannot be compared */
};

/* Its pointers last until host_close. */
struct activity {
    enum activity_kind kind;
    enum host_state state;
    int32_t name;              /* of the call, operator or range */
    const struct place *place; /* what it ran; or NULL */
    const struct place
        *site; /* has the user's line, which for the backward thread is its caller's; or NULL */

    int64_t idle_ns;
    double samples; /* that fell in that time; 0 where it was measured exactly */
    /* The longest stretch of it. */
    int64_t start_ns, end_ns;
    int32_t track;   /* of the thread's calls, or 0 */
    int64_t stack;   /* of the sample (host_stack), or 0 */
    int64_t gil_tid; /* who held the GIL, or UNKNOWN */
    bool is_cut;     /* its stack lacks the outermost frames */
};

/* Sums of equal activities. Zeroed means empty. */
struct activities {
    VEC(struct activity) list;
    struct bytemap numbers;
};

struct host;

/* Reads no events. It borrows the explainer; open it anew after explainer_refresh. */
struct host *host_open(struct explainer *explainer);
void host_close(struct host *host);

/* Whether the thread that has this track of calls has any samples. */
bool host_is_sampled(struct host *host, int32_t track);
/* Adds all of a gap's time to `sums`, unless that takes over `most` stretches. Returns how far it got. */
int64_t host_explain(struct host *host, const struct idle_gap *gap, int64_t most, struct activities *sums);
/* Where the samples of a process's main thread mostly were from `last_ns` on, with all of `time` that it
 * spent there. Its idle_ns is 0 if there are none. */
struct activity host_main_thread_mostly(struct host *host, int32_t process, struct interval time,
                                        int64_t last_ns);
/* What the thread that held the GIL was running during an activity's longest stretch, or NULL. */
const struct place *host_gil_holder(struct host *host, const struct activity *activity);

void activities_add(struct activities *sums, const struct activity *more);
/* Longest first. Nothing can be added afterwards. */
void activities_sort(struct activities *sums);
void activities_free(struct activities *sums);

/* The call's or the sampled function's name, or NULL. */
const char *activity_function(struct trace *trace, const struct activity *activity);
int64_t activity_samples(const struct activity *activity);
/* PyTorch's profiler knows where a function begins, and not which of its lines was running. */
bool activity_line_is_definition(struct trace *trace, const struct activity *activity);
/* Appends what completes "The host was ...": "waiting for the DataLoader at train.py:33". With `in_full`,
 * files have their folders. */
void activity_describe(struct buffer *out, struct trace *trace, const struct activity *activity,
                       bool in_full);
