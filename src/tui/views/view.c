#include "tui/views/view.h"

#include "tui/state/layout.h"
#include "tui/views/keymap.h"
#include "tui/views/page.h"
#include "tui/views/status_lines.h"

#include <string.h>

enum {
    MAX_CACHED = 1 << 16
};

#define EACH_VIEW(ROW) ROW(view_timeline) ROW(view_events) ROW(view_stats) ROW(view_steps) ROW(view_findings)

#define DECLARE(name) extern const struct view name;
#define ADDRESS(name) &(name),
EACH_VIEW(DECLARE)
const struct view *const VIEWS[] = {EACH_VIEW(ADDRESS) NULL};

struct view_state *view_state(struct viewer *viewer)
{
    for (const struct view *const *view = VIEWS + viewer->view_states.count; *view; view++)
        vec_push(&viewer->view_states,
                 (struct view_state){0, xcalloc((*view)->state_size + 1, 1), (*view)->release});
    return &viewer->view_states.items[viewer->view];
}

void view_switch(struct viewer *viewer, int view)
{
    viewer->view = view;
    viewer->page.key = 0;
    /* Lists are of the trace as it stood, and should not move while they are read. */
    viewer->following &= view == VIEW_TIMELINE;
    if (VIEWS[view]->open && !VIEWS[view]->open(viewer))
        viewer_say(viewer, "Cancelled. Enter tries again.");
}

void view_cycle(struct viewer *viewer, int direction)
{
    int count = COUNT_OF(VIEWS) - 1;
    view_switch(viewer, (viewer->view + direction + count) % count);
}

bool view_find(const char *name, int *view, int *variant, struct error *error)
{
    size_t length = strcspn(name, ":");
    struct buffer names = {0};
    for (*view = 0; VIEWS[*view]; ++*view) {
        const struct view *each = VIEWS[*view];
        bool is_named = strlen(each->name) == length && strncmp(each->name, name, length) == 0;
        for (*variant = 0;
             is_named && (!name[length] || (each->variant_name && each->variant_name(*variant))); ++*variant)
            if (!name[length] || strcmp(name + length + 1, each->variant_name(*variant)) == 0)
                return true;
    }
    for (const struct view *const *each = VIEWS; *each; each++) {
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*each)->name);
        for (int i = 0; (*each)->variant_name && (*each)->variant_name(i); i++)
            buffer_printf(&names, ", %s:%s", (*each)->name, (*each)->variant_name(i));
    }
    error_format(error, "--view takes one of %s, not '%s'", buffer_text(&names), name);
    buffer_free(&names);
    return false;
}

static void dispatch(struct viewer *viewer, struct input input)
{
    const struct binding *binding = keymap_find(viewer, input.key);
    if (binding && binding->run)
        binding->run(viewer);
    else if (binding)
        binding->move(viewer, binding->direction);
    else if (!viewer->page.key && VIEWS[viewer->view]->input)
        VIEWS[viewer->view]->input(viewer, input);
}

void views_input(struct viewer *viewer, struct input input)
{
    if (input.key == INPUT_NONE)
        return;
    buffer_clear(&viewer->message);
    if (viewer->prompt.kind != PROMPT_NONE)
        prompt_input(viewer, input.key);
    else if (input.key == INPUT_PRESS && input.y == 0)
        status_lines_click_title(viewer, input.x);
    else if (!viewer->page.key || !page_input(viewer, input.key))
        dispatch(viewer, input);
    layout_update(viewer);
}

void views_press(struct viewer *viewer, const char *script)
{
    input_list inputs = {0};
    keys_parse(script, &inputs, &(struct error){0});
    for (size_t i = 0; i < inputs.count && !viewer->quit; i++)
        views_input(viewer, inputs.items[i]);
    vec_free(&inputs);
}

void views_draw(struct viewer *viewer, struct canvas *canvas)
{
    canvas_reset(canvas, viewer->width, viewer->height + viewer->added_lines, viewer->look);
    viewer->pane.cut_lines = 0;
    /* A provisional frame needs all that is cached, or it might never be finished. */
    for (int cache = 0; cache < CACHE_COUNT && !viewer->budget.is_exceeded; cache++)
        if (viewer->caches[cache].count > MAX_CACHED)
            map_free(&viewer->caches[cache]);
    viewer->budget = (struct budget){viewer->events_per_frame, false};
    (viewer->page.key ? page_draw : VIEWS[viewer->view]->draw)(viewer, canvas);
    status_lines_draw(viewer, canvas);
}
