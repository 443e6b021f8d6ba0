/* Traces for the viewer's tests, and a viewer that is driven by key scripts and read as text. */
#pragma once

#include "db/writer.h"
#include "explain/findings/findings.h"
#include "support/test.h"
#include "tui/views/view.h"

#define US INT64_C(1000)
#define UNICODE ((struct look){0})
#define COLOURED ((struct look){.colour = true})

struct scene {
    const char *path;
    struct writer *writer;
    int32_t process, calls, ranges;
    int64_t pid, correlation;
};

struct scene scene_begin(enum writer_mode mode);
/* Later events belong to this process. */
void scene_process(struct scene *scene, int64_t pid);
int32_t scene_stream(struct scene *scene, int64_t stream);
int64_t scene_event(struct scene *scene, int32_t track, enum category category, const char *name,
                    int64_t start_ns, int64_t end_ns);
/* `detail` may be NULL. */
int64_t scene_call(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns,
                   const struct call_detail *detail);
/* Work of the last call. */
int64_t scene_op(struct scene *scene, int64_t stream, enum category category, const char *name,
                 int64_t start_ns, int64_t end_ns, const struct op_detail *detail);
/* A call of 6 µs, and its kernel. Returns the kernel's id. */
int64_t scene_launch(struct scene *scene, int64_t stream, const char *name, int64_t call_ns, int64_t start_ns,
                     int64_t end_ns);
struct trace *scene_open(const struct scene *scene);
struct trace *scene_finish(struct scene *scene);

/* One step of a small program on three streams, with a little of everything. */
struct trace *scene_step(void);
/* Processes with a thread and many streams each. */
struct trace *scene_crowd(int processes, int streams);

struct viewer *scene_view(struct trace *trace, int width, int height, struct look look);
void scene_press(struct viewer *viewer, const char *script);
/* It lasts until the next call. */
const char *scene_screen(struct viewer *viewer);
/* Closes the viewer and its trace. */
void scene_close(struct viewer *viewer);

/* The findings view's state starts with them. */
static inline struct findings *shown_findings(struct viewer *viewer)
{
    return view_state(viewer)->own;
}
