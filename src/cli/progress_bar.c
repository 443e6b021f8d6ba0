#include "cli/progress_bar.h"

#include "base/alloc.h"
#include "base/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_DRAW_NS = 250000000,
    REDRAW_NS = 100000000,
    BAR_COLUMNS = 24
};

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught;
static struct sigaction saved[COUNT_OF(SIGNALS)];
static int64_t next_draw_ns;
static bool on_terminal, drawn;

static void catch_signal(int number)
{
    caught = number;
}

static void draw(const char *what, int64_t done, int64_t total)
{
    struct buffer line = {0}, fitted = {0};
    if (total > 0) {
        double share = CLAMP((double)done / (double)total, 0.0, 1.0);
        buffer_printf(&line, "%3d%% ", (int)(share * 100));
        for (int column = 0; column < BAR_COLUMNS; column++)
            buffer_puts(&line, column < (int)(share * BAR_COLUMNS) ? "=" : ".");
        buffer_puts(&line, " ");
    }
    buffer_puts(&line, what);
    /* One column is spared, since writing to the last one wraps on some terminals. */
    text_fit(&fitted, buffer_text(&line), text_terminal_columns(stderr, 80) - 1, !text_locale_is_utf8());
    fprintf(stderr, "\r%s\033[K", buffer_text(&fitted));
    buffer_free(&line);
    buffer_free(&fitted);
}

static bool report(void *context, const char *what, int64_t done, int64_t total)
{
    (void)context;
    if (on_terminal && monotonic_ns() >= next_draw_ns) {
        draw(what, done, total);
        drawn = true;
        next_draw_ns = monotonic_ns() + REDRAW_NS;
    }
    return !caught;
}

const struct progress *progress_bar_show(void)
{
    static const struct progress progress = {report, NULL};
    const char *terminal = getenv("TERM");
    next_draw_ns = monotonic_ns() + FIRST_DRAW_NS;
    on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    drawn = false;
    /* The handler lasts for one signal, so that a second Ctrl-C ends work that has stopped reporting. */
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESETHAND};
    caught = 0;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        sigaction(SIGNALS[i], NULL, &saved[i]);
        if (saved[i].sa_handler != SIG_IGN) /* as under nohup */
            sigaction(SIGNALS[i], &action, NULL);
    }
    return &progress;
}

void progress_bar_hide(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaction(SIGNALS[i], &saved[i], NULL);
    if (caught)
        raise(caught);
}
