#include "explain/shorthand.h"

#include "base/buffer.h"
#include "db/events.h"

#include <string.h>

struct scene scene;

static bool imported;
static struct buffer caption_text;
static struct findings found;

int finish(void **state)
{
    (void)state;
    findings_free(&found);
    buffer_free(&caption_text);
    scene_end(&scene);
    return 0;
}

void begin(const char *source)
{
    finish(NULL);
    scene_begin(&scene, source);
    imported = strcmp(source, "cutline") != 0;
    scene_stream(&scene, LEGACY, STREAM_LEGACY_DEFAULT, 0);
    scene_stream(&scene, BLOCKING, STREAM_BLOCKING, 0);
    scene_stream(&scene, A, STREAM_NON_BLOCKING, 0);
    scene_stream(&scene, B, STREAM_NON_BLOCKING, 0);
    scene_stream(&scene, FAR, STREAM_NON_BLOCKING, 1);
}

static int64_t ns(int64_t us)
{
    return us == NEVER ? NEVER : us * US;
}

int64_t call(const char *name, int64_t start, int64_t end, struct call_detail detail)
{
    struct scene_row *row = scene_call(&scene, name, ns(start), ns(end));
    row->call = detail;
    return row->event.id;
}

int64_t op(enum category category, const char *name, int64_t stream, int64_t start, int64_t end,
           struct op_detail detail)
{
    struct scene_row *row = scene_op(&scene, name, stream, ns(start), ns(end));
    row->event.category = category;
    row->op = detail;
    if (detail.migration != UNKNOWN)
        row->event.correlation = 0;
    return row->event.id;
}

int64_t host_event(enum category category, const char *name, int64_t start, int64_t end)
{
    return scene_host(&scene, category, name, ns(start), ns(end))->event.id;
}

int64_t lone_launch(const char *kernel, int64_t stream, int64_t at)
{
    if (imported)
        return call("cudaLaunchKernel", at, at + 4, NO_CALL_DETAIL);
    return call("cudaLaunchKernel", at, at + 4,
                ARGUMENTS(d.stream = stream, d.kernel = writer_name(scene.writer, kernel, NAME_KERNEL)));
}

int64_t launch(const char *kernel, int64_t stream, int64_t at, int64_t start, int64_t end)
{
    int64_t id = lone_launch(kernel, stream, at);
    op(CATEGORY_KERNEL, kernel, stream, start, end, NO_OP_DETAIL);
    return id;
}

int64_t copy(const char *name, int64_t stream, int64_t start, int64_t end, struct op_detail route,
             int64_t copy_start, int64_t copy_end)
{
    int64_t id = call(name, start, end, ARGUMENTS(d.stream = imported ? UNKNOWN : stream));
    op(strstr(name, "Memset") ? CATEGORY_MEMSET : CATEGORY_COPY, NULL, stream, copy_start, copy_end, route);
    return id;
}

struct op_detail route(int64_t from, int64_t to, int64_t bytes)
{
    struct scene_row row = {.op = NO_OP_DETAIL};
    return scene_route(&row, from, to, bytes)->op;
}

struct event event_of(int64_t id)
{
    return scene_get(&scene, id);
}

const struct verdict *verdict(int64_t id)
{
    static struct verdict result;
    struct event event = event_of(id);
    verdict_of(scene.explainer, &event, &result);
    int64_t total_ns = 0;
    for (int share = 0; share < TIME_COUNT; share++) {
        assert_true(result.time_ns[share] >= 0);
        total_ns += result.time_ns[share];
    }
    assert_int_equal(total_ns, event_duration_ns(&event));
    assert_true(event.start_ns <= result.blocked_start_ns &&
                result.blocked_start_ns <= result.blocked_end_ns && result.blocked_end_ns <= event.end_ns);
    return &result;
}

const char *waited_for(int64_t id)
{
    const struct verdict *result = verdict(id);
    assert_int_equal(result->waited_for.id != 0, result->time_ns[TIME_EARLIER_WORK] != 0);
    return trace_name(scene.trace, result->waited_for.name);
}

const char *caption(int64_t id)
{
    struct event event = event_of(id);
    struct caption words = {0};
    caption_of(scene.explainer, &event, &words);
    buffer_clear(&caption_text);
    buffer_printf(&caption_text, "%s | %s", words.headline, words.verdict);
    vec_each (line, &words.lines)
        buffer_printf(&caption_text, " | %s: %s", claim_name(line->claim), line->text);
    caption_free(&words);
    return buffer_text(&caption_text);
}

const struct findings *findings(void)
{
    scene_open(&scene);
    if (!found.summary)
        assert_true(findings_of(scene.explainer, NULL, &found));
    return &found;
}

const struct finding *finding(const char *cause)
{
    const struct findings *all = findings();
    vec_each (one, &all->list)
        if (strcmp(one->cause, cause) == 0)
            return one;
    return NULL;
}
