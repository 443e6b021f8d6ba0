#include "tui/tui.h"

#include "base/text.h"
#include "tui/state/background.h"
#include "tui/state/comparison.h"
#include "tui/terminal/terminal.h"
#include "tui/views/picture.h"
#include "tui/views/status_lines.h"
#include "tui/views/view_flags.h"

#define MILLISECOND_NS INT64_C(1000000)

enum {
    DEFAULT_WIDTH = 100,
    DEFAULT_HEIGHT = 30,
    LIVE_INTERVAL_MS = 200,
    PROGRESS_INTERVAL_MS = 100,
    BACKGROUND_POLL_MS = 30,
    MAX_UNPAINTED_MS = 100,    /* however much input is waiting */
    EVENTS_AFTER_A_KEY = 4096, /* the budget of a frame that the user is waiting for */
    EVENTS_WHILE_IDLE = 16384
};

struct session {
    struct viewer *viewer;
    const struct guide *guide; /* or NULL */
    struct canvas canvas;
    struct progress progress;
    struct window painted_window;
    int64_t painted_ns; /* of the last key or progress bar */
    bool is_cancelled;  /* until the next input, so that one key stops all that the last one began */
};

static bool show_progress(void *context, const char *what, int64_t done, int64_t total)
{
    struct session *session = context;
    int64_t now_ns = monotonic_ns();
    if (session->is_cancelled || now_ns - session->painted_ns < PROGRESS_INTERVAL_MS * MILLISECOND_NS)
        return !session->is_cancelled;
    struct canvas footer = {0};
    canvas_reset(&footer, session->viewer->width, 1, session->viewer->look);
    status_lines_draw_progress(&footer, what, done, total);
    terminal_paint_footer(&footer);
    canvas_free(&footer);
    session->painted_ns = now_ns;
    session->is_cancelled = terminal_interrupted();
    return !session->is_cancelled;
}

/* Finishing a frame of a trace that is being followed would be in vain: it would be out of date by then. */
static bool has_work(const struct viewer *viewer)
{
    return viewer->budget.is_exceeded && !viewer->following;
}

static bool has_background_work(const struct session *session)
{
    return !session->guide && background_is_due(session->viewer);
}

static struct shift shift_since(const struct viewer *viewer, struct window before)
{
    const struct axis *axis = &viewer->axis;
    int64_t columns = before.cell_ns == axis->window.cell_ns
                          ? (axis->window.start_ns - before.start_ns) / before.cell_ns
                          : 0;
    return (struct shift){viewer->layout.timeline.x, llabs(columns) < axis->width ? (int)columns : 0};
}

/* Unless something has changed it goes on with a provisional frame, and paints that once it is finished. */
static void paint(struct session *session, bool has_changed)
{
    struct viewer *viewer = session->viewer;
    viewer->events_per_frame = has_changed && !viewer->following ? EVENTS_AFTER_A_KEY : EVENTS_WHILE_IDLE;
    if (session->guide)
        session->guide->draw(session->guide->context, viewer, &session->canvas);
    else
        views_draw(viewer, &session->canvas);
    if (has_changed || !has_work(viewer)) {
        session->canvas.shift = shift_since(viewer, session->painted_window);
        session->painted_window = viewer->axis.window;
        terminal_paint(&session->canvas);
    }
    if (viewer->clipboard.size)
        terminal_copy(buffer_text(&viewer->clipboard));
    buffer_clear(&viewer->clipboard);
}

/* Returns false when the terminal has gone. Everything that is waiting is handled before the next frame. */
static bool take_input(struct session *session, bool *has_changed)
{
    struct viewer *viewer = session->viewer;
    struct input input;
    enum terminal_event event = terminal_read(*has_changed || has_work(viewer) ? 0
                                              : has_background_work(session)   ? BACKGROUND_POLL_MS
                                              : viewer->following              ? LIVE_INTERVAL_MS
                                                                               : -1,
                                              &input);
    int64_t deadline_ns = monotonic_ns() + MAX_UNPAINTED_MS * MILLISECOND_NS;
    for (; event == TERMINAL_INPUT || event == TERMINAL_CHANGED; event = terminal_read(0, &input)) {
        int width, height;
        session->painted_ns = monotonic_ns();
        session->is_cancelled = false;
        *has_changed = true;
        viewer->theme = terminal_theme();
        if (event == TERMINAL_INPUT &&
            !(session->guide && session->guide->input(session->guide->context, viewer, input)))
            views_input(viewer, input);
        if (event == TERMINAL_CHANGED && terminal_size(&width, &height) &&
            (width != viewer->width || height != viewer->height))
            viewer_resize(viewer, width, height);
        if (viewer->quit || monotonic_ns() > deadline_ns)
            break;
    }
    return event != TERMINAL_GONE;
}

static void run_event_loop(struct session *session)
{
    struct viewer *viewer = session->viewer;
    struct error damage;
    int64_t refreshed_ns = monotonic_ns();
    for (bool has_changed = true; !viewer->quit && take_input(session, &has_changed); has_changed = false) {
        if (monotonic_ns() - refreshed_ns >= LIVE_INTERVAL_MS * MILLISECOND_NS) {
            refreshed_ns = monotonic_ns();
            has_changed |= viewer_refresh(viewer);
        }
        if (!has_changed && !has_work(viewer) && has_background_work(session))
            has_changed = background_poll(viewer);
        if ((has_changed || has_work(viewer)) && !viewer->quit)
            paint(session, has_changed);
        /* A damaged file gives empty answers, which would pass for idle time. The caller reports it. */
        viewer->quit |= !trace_ok(viewer->trace, &damage);
    }
}

bool tui_run(struct trace *trace, const struct tui_options *options, struct error *error)
{
    int width = DEFAULT_WIDTH, height = DEFAULT_HEIGHT;
    struct look look = {.ascii = options->ascii || !text_locale_is_utf8()};
    bool is_interactive = terminal_size(&width, &height) && !options->print && !options->picture;
    if (options->picture)
        look = look_of_theme(options->theme, options->ascii);
    if (is_interactive && !terminal_open(options->theme, options->ascii, &look, error))
        return false;
    struct viewer *viewer =
        viewer_open(trace, options->title, options->files, options->width ? options->width : width,
                    options->height ? options->height : height, look);
    struct session session = {viewer, options->guide, .progress = {show_progress, &session},
                              .painted_ns = monotonic_ns()};
    viewer->progress = is_interactive ? &session.progress : NULL;
    viewer->shows_hints = is_interactive;
    viewer->theme = is_interactive ? terminal_theme() : options->theme;
    if (!is_interactive) /* there will be no later frame */
        rank_lines_order(viewer);
    bool has_started = (!options->after || comparison_open(viewer, options->after, options->after_files,
                                                           options->windows, error)) &&
                       view_flags_apply(viewer, &options->start, error);
    if (has_started && options->keys)
        views_press(viewer, options->keys);
    if (has_started && !is_interactive)
        background_finish(viewer);
    if (has_started && is_interactive) {
        run_event_loop(&session);
    } else if (has_started && options->picture) {
        has_started = picture_write(viewer, options->picture, error);
    } else if (has_started) {
        views_draw(viewer, &session.canvas);
        canvas_write(&session.canvas);
    }
    if (is_interactive)
        terminal_close();
    if (viewer->exit_message.size)
        text_print(stdout, "%s\n", buffer_text(&viewer->exit_message));
    viewer_close(viewer);
    canvas_free(&session.canvas);
    return has_started;
}
