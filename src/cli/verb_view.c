/* cutline view: the timeline in a terminal, or one frame of it as text. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/verb.h"
#include "tui/tui.h"

#include <string.h>

enum {
    MAX_SIZE = 2000
};

static bool parse_size(const char *text, struct tui_options *options)
{
    char *rest;
    long width = strtol(text, &rest, 10), height = *rest == 'x' ? strtol(rest + 1, &rest, 10) : 0;
    options->width = (int)CLAMP(width, 0, MAX_SIZE);
    options->height = (int)CLAMP(height, 0, MAX_SIZE);
    return !*rest && width >= 1 && width <= MAX_SIZE && height >= 1 && height <= MAX_SIZE;
}

static bool check(const char *size, const char *theme, struct tui_options *options, struct error *error)
{
    if (size && !parse_size(size, options))
        return error_set(error, "--size takes columns and lines from 1 to %d, as in 100x30, not '%s'",
                         MAX_SIZE, size);
    if (!theme_choose(theme, &options->theme, error))
        return false;
    options->print |= size != NULL;
    return view_flags_check(&options->start, error) && keys_check(options->keys, error);
}

static int view(int count, char **paths, struct tui_options *options)
{
    struct trace *trace = input_open(count, paths);
    if (!trace)
        return EXIT_FAILED;
    const char *first = count ? paths[0] : DEFAULT_TRACE;
    struct buffer title = {0}, files = {0};
    buffer_printf(&title, count > 1 ? "%s and %d more" : "%s", basename(first), count - 1);
    for (int i = 0; i < count; i++)
        text_shell_path(&files, paths[i]);
    options->title = buffer_text(&title);
    options->files = buffer_text(&files);
    struct error error;
    int status = tui_run(trace, options, &error) ? EXIT_DONE : verb_fail(&error);
    buffer_free(&title);
    buffer_free(&files);
    return input_close(trace, status);
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct tui_options options = {.keys = ""};
    struct view_flags *start = &options.start;
    const char *size = NULL, *theme = NULL;
    const struct flag flags[] = {
        {"print", .help = "print one plain frame and exit", .on = &options.print},
        {"size", .value = "WxH", .help = "print a frame of this size", .text = &size},
        {"svg", .value = "FILE", .help = "write one frame, with its caption, as a new picture",
         .text = &options.picture},
        {"keys", .value = "KEYS", .help = "press these first, as in 'ww<Right><Enter>'",
         .text = &options.keys},
        {"ascii", .help = "draw with ASCII characters only", .on = &options.ascii},
        {"theme", .value = "NAME", .help = "auto, dark, light, basic (8 colours) or mono", .text = &theme},
        {"select", .value = "ID", .help = "select this event, and fit it with its partner",
         .integer = &start->select, .once = true},
        {"window", .value = "FROM..TO", .help = "show this time, as in 1ms..2.5ms", .text = &start->window},
        {"search", .value = "PATTERN", .help = "dim what does not match", .text = &start->search,
         .once = true},
        {"measure", .value = "FROM..TO", .help = "measure this time", .text = &start->measure},
        {"fold", .help = "fold idle time", .on = &start->fold},
        {"critical-path", .value = "OF",
         .help = "light up the critical path of trace, a range's ID or FROM..TO",
         .text = &start->critical_path},
        {"pane", .value = "NAME", .help = "what the pane describes: selection, measure or path",
         .text = &start->pane},
        {"all-calls", .help = "show bookkeeping calls too", .on = &start->all_calls},
        {"predict", .value = "N", .help = "draw what the remedy of the Nth finding would give",
         .integer = &start->predict},
        {"all-rows", .help = "show quiet rows and deep levels too", .on = &start->all_rows},
        {"view", .value = "NAME", .help = "timeline, events, stats, stats:REPORT, steps or findings",
         .text = &start->view},
        {"row", .value = "ROW", .help = "put the cursor here; Y in the viewer names the rows",
         .text = &start->row},
        {"collapse", .value = "ROWS", .help = "collapse exactly these, or none", .text = &start->collapse,
         .once = true},
        {"pin", .value = "ROWS", .help = "pin these to the top", .text = &start->pin, .once = true},
        {"scroll", .value = "LINES", .help = "scroll the rows down", .integer = &start->scroll},
        {0},
    };
    struct error error;
    argc = verb_arguments(verb, flags, argc, argv);
    return check(size, theme, &options, &error) ? view(argc, argv, &options)
                                                : verb_misused(verb, "%s", error.message);
}

const struct verb verb_view = {
    .name = "view",
    .usage = "[FILE...] [OPTIONS]",
    .summary = "show a trace's timeline, with a caption for whatever is selected",
    .run = run,
};
