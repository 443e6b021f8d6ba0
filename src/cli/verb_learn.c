/* cutline learn: guided walks through recordings of short CUDA programs. */
#include "base/text.h"
#include "cli/edges_table.h"
#include "cli/input.h"
#include "cli/verb.h"
#include "learn/menu.h"
#include "learn/record_lesson.h"
#include "learn/transcript.h"
#include "learn/walk.h"
#include "tui/terminal/terminal.h"

#include <string.h>

struct request {
    bool list, check, record, force;
    const char *trace, *output;
    int64_t slide;
    struct tui_options view;
    struct walk walk; /* the last one, which tells how it ended */
};

static int present(const struct lesson_run *run, struct trace *trace, struct request *request)
{
    if (request->check) {
        transcript_print_claims(run, &request->view);
        return run->results.counts[OUTCOME_HOLDS] == (int)run->results.slides.count ? EXIT_DONE : EXIT_FAILED;
    }
    if (request->view.print) {
        transcript_print_walk(run, trace, &request->view);
        return EXIT_DONE;
    }
    if (request->trace) /* it stays on the screen after the walk */
        transcript_print_claims(run, &request->view);
    fflush(stdout);
    struct walk *walk = &request->walk;
    struct error error;
    walk_begin(walk, run, (int)request->slide);
    request->view.guide = &walk->guide;
    int status = tui_run(trace, &request->view, &error) ? EXIT_DONE : verb_fail(&error);
    walk_end(walk);
    return status;
}

static int run_lesson(const struct lesson *lesson, struct request *request)
{
    char *path = xstrdup(request->trace ? request->trace : lesson->trace);
    struct trace *trace = input_open(1, &path);
    struct buffer files = {0};
    text_shell_path(&files, path);
    request->view.title = lesson->name;
    request->view.files = files.data;
    int status = EXIT_FAILED;
    if (trace) {
        struct lesson_run run = {.lesson = lesson};
        struct error error;
        bool compares = request->trace && lesson->has_trace;
        bool is_read =
            evaluation_make(lesson, trace_path(trace), &EDGES_TABLE, &run.results, &error) &&
            (!compares || evaluation_make(lesson, lesson->trace, &EDGES_TABLE, &run.usual, &error));
        status = input_close(trace, is_read ? present(&run, trace, request) : verb_fail(&error));
        evaluation_free(&run.results);
        evaluation_free(&run.usual);
    }
    buffer_free(&files);
    free(path);
    return status;
}

static int teach(const struct lesson *lesson, struct request *request)
{
    char *fresh = xasprintf("%s.db", lesson->name);
    struct error error;
    bool is_ready =
        request->slide <= (int64_t)lesson->slides.count ||
        error_set(&error, "%s has %zu slides; choose one of them", lesson->name, lesson->slides.count);
    if (is_ready && request->record) {
        request->trace = request->output ? request->output : fresh;
        is_ready = record_lesson(lesson, request->trace, request->force, verb_say, &error);
    }
    if (is_ready && !request->trace && !lesson->has_trace)
        is_ready =
            error_set(&error, "%s has no recording yet; make one on a GPU with --record", lesson->name);
    int status = is_ready ? run_lesson(lesson, request) : verb_fail(&error);
    free(fresh);
    return status;
}

static int teach_folder(const char *folder, struct request *request)
{
    struct lesson lesson;
    struct error error;
    int status = lesson_read(folder, &lesson, &error) ? teach(&lesson, request) : verb_fail(&error);
    lesson_free(&lesson);
    return status;
}

static int offer_menu(const lesson_list *lessons, struct request *request)
{
    bool *finished = xcalloc(lessons->count, sizeof *finished);
    struct error error;
    int chosen = 0, status = EXIT_DONE;
    while (status == EXIT_DONE && !request->walk.is_interrupted) {
        if (!menu_choose(lessons, finished, &request->view, &chosen, &error))
            status = verb_fail(&error);
        if (status != EXIT_DONE || chosen < 0)
            break;
        status = teach(&lessons->items[chosen], request);
        finished[chosen] |= request->walk.is_finished;
        chosen = MIN(chosen + request->walk.is_finished, (int)lessons->count - 1);
    }
    free(finished);
    return status;
}

static int list(const lesson_list *lessons)
{
    int width = 0;
    vec_each (lesson, lessons)
        width = MAX(width, text_width(lesson->name));
    vec_each (lesson, lessons)
        text_print(stdout, "%s%*s  %s%s\n", lesson->name, width - text_width(lesson->name), "", lesson->title,
                   lesson->has_trace ? "" : " (needs --record)");
    return EXIT_DONE;
}

static int teach_from_catalogue(const char *name, struct request *request)
{
    lesson_list lessons = {0};
    catalogue_read(&lessons, verb_say);
    const struct lesson *lesson = name ? catalogue_find(&lessons, name) : NULL;
    int status = EXIT_FAILED;
    if (lesson)
        status = teach(lesson, request);
    else if (name && lesson_is_in(name))
        status = teach_folder(name, request);
    else if (!lessons.count)
        verb_say("there are no lessons in ../share/cutline/lessons, seen from this program; install all of "
                 "cutline, or set CUTLINE_LESSONS to their folder");
    else if (name)
        verb_say("there is no lesson '%s'; 'cutline learn --list' names them", name);
    else
        status = request->list || request->view.print ? list(&lessons) : offer_menu(&lessons, request);
    catalogue_free(&lessons);
    return status;
}

static bool check(struct request *request, int lessons, const char *theme, struct error *error)
{
    if (lessons > !request->list)
        return error_set(error, request->list ? "--list takes no lesson" : "name one lesson");
    if (!lessons && (request->check || request->record || request->trace || request->slide))
        return error_set(error, "name a lesson; 'cutline learn --list' names them");
    if (request->record ? request->trace != NULL : request->output || request->force)
        return error_set(error, "use --record, perhaps with -o and --force, or else --trace");
    if (request->slide < 0)
        return error_set(error, "--step counts from 1");
    return theme_choose(theme, &request->view.theme, error);
}

static int run_verb(const struct verb *verb, int argc, char **argv)
{
    struct request request = {0};
    const char *theme = NULL;
    const struct flag flags[] = {
        {"list", .help = "print the lessons, one a line", .on = &request.list},
        {"print", .help = "print the whole walk as text", .on = &request.view.print},
        {"step", .value = "N", .help = "begin the walk at this slide", .integer = &request.slide},
        {"record", .help = "build the lesson's program and record it on this GPU", .on = &request.record},
        {"output", 'o', "FILE", "where that recording goes (LESSON.db)", .text = &request.output},
        {"force", 'f', .help = "replace an existing file", .on = &request.force},
        {"trace", .value = "FILE", .help = "use this recording of the program", .text = &request.trace},
        {"check", .help = "only test the claims; fail unless all hold", .on = &request.check},
        {"ascii", .help = "draw with ASCII characters only", .on = &request.view.ascii},
        {"theme", .value = "NAME", .help = "auto, dark, light, basic (8 colours) or mono", .text = &theme},
        {0},
    };
    int width, height;
    struct error error;
    argc = verb_arguments(verb, flags, argc, argv);
    if (!check(&request, argc, theme, &error))
        return verb_misused(verb, "%s", error.message);
    request.view.print |= !terminal_size(&width, &height);
    return argc && strchr(argv[0], '/') ? teach_folder(argv[0], &request)
                                        : teach_from_catalogue(argc ? argv[0] : NULL, &request);
}

const struct verb verb_learn = {
    .name = "learn",
    .usage = "[--list] [LESSON | FOLDER] [OPTIONS]",
    .summary = "learn how CUDA synchronises, from real recordings; needs no GPU",
    .run = run_verb,
};
