#include "questions.h"

#include "base/buffer.h"
#include "explain/captions/caption.h"

#include <string.h>

static struct buffer text;

void scene_open_shuffled(struct scene *scene, uint64_t seed)
{
    scene->shuffle = seed;
    scene_open(scene);
}

const char *scene_holder(struct scene *scene, const char *name)
{
    struct event op = scene_event(scene, name);
    struct needs needs = {0};
    needs_of(scene->explainer, &op, &needs);
    needs_free(&needs);
    if (!needs.holder.from.id)
        return edge_kind_name(needs.holder.kind);
    buffer_clear(&text);
    buffer_printf(&text, "%s %s %s", edge_kind_name(needs.holder.kind),
                  trace_name(scene->trace, needs.holder.from.name), edge_certainty(&needs.holder));
    return buffer_text(&text);
}

const char *scene_caption(struct scene *scene, const char *name)
{
    struct event event = scene_event(scene, name);
    struct caption caption = {0};
    caption_of(scene->explainer, &event, &caption);
    buffer_clear(&text);
    buffer_puts(&text, caption.verdict);
    vec_each (line, &caption.lines)
        buffer_printf(&text, "\n%s", line->text);
    caption_free(&caption);
    return buffer_text(&text);
}

const struct finding *scene_finding(struct scene *scene, const char *cause)
{
    static struct findings findings;
    assert_true(findings_of(scene->explainer, NULL, &findings));
    vec_each (finding, &findings.list)
        if (strcmp(finding->cause, cause) == 0)
            return finding;
    return NULL;
}

void scene_check_path(const struct path *path)
{
    int64_t reached_ns = path->start_ns, shared_ns = 0;
    vec_each (step, &path->segments) {
        assert_int_equal(step->start_ns, reached_ns);
        assert_true(step->end_ns >= step->start_ns);
        reached_ns = step->end_ns;
    }
    for (int share = 0; share < SHARE_COUNT; share++)
        shared_ns += path->time_ns[share];
    assert_int_equal(reached_ns, path->end_ns);
    assert_int_equal(shared_ns, path->end_ns - path->start_ns);
}
