/* cutline export: a trace as Chrome's JSON, for Perfetto, or as a Nsight Systems SQLite export. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/output_file.h"
#include "cli/progress_bar.h"
#include "cli/verb.h"
#include "cli/warnings.h"
#include "db/counters.h"
#include "explain/stats/totals.h"
#include "export/export.h"

#include <errno.h>
#include <string.h>

struct request {
    struct trace *trace;
    const char *path;
    bool as_nsys, force, keep_arguments;
    int64_t left_out;
};

static bool write_chrome(struct request *request, const struct output_file *file,
                         const struct progress *progress, struct error *error)
{
    FILE *out = text_ends_with(file->path, ".gz") ? export_open_gzip(file->draft) : fopen(file->draft, "w");
    if (!out)
        return error_set(error, "%s", strerror(errno));
    bool written = export_chrome(request->trace, request->keep_arguments, out, progress, error);
    bool closed = fclose(out) == 0;
    return written && (closed || error_set(error, "%s", strerror(errno)));
}

static int export_to_file(struct request *request, int input_count, char *const *inputs)
{
    struct output_file file;
    struct error error, damage;
    const struct progress *progress = progress_bar_show();
    bool done = output_file_begin(&file, request->path, request->force, input_count, inputs, &error);
    if (done) {
        done = request->as_nsys ? export_nsys(request->trace, request->keep_arguments, file.draft, progress,
                                              &request->left_out, &error)
                                : write_chrome(request, &file, progress, &error);
        if (!done)
            error_format(&error, "cannot write %s: %s; choose another path with -o", request->path,
                         error.message);
        done = output_file_end(&file, done && trace_ok(request->trace, &damage), &error);
    }
    progress_bar_hide();
    if (!done)
        return trace_ok(request->trace, &damage) ? verb_fail(&error) : EXIT_FAILED;
    if (request->left_out)
        verb_say("left out %s row%s with no end or no times, which this format cannot hold",
                 units_count(request->left_out).text, units_plural(request->left_out));
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct request request = {0};
    const char *format = "";
    const struct flag flags[] = {
        {"format", 0, "NAME", "chrome (JSON for Perfetto) or nsys (SQLite for 'nsys stats')",
         .text = &format},
        {"output", 'o', "FILE", "where to write; for chrome, a name in .gz compresses and - is stdout",
         .text = &request.path},
        {"force", 'f', NULL, "replace an existing file", .on = &request.force},
        KEEP_ARGUMENTS_FLAG(&request.keep_arguments),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    request.as_nsys = strcmp(format, "nsys") == 0;
    if (!request.as_nsys && strcmp(format, "chrome") != 0)
        return verb_misused(verb, "choose --format chrome or --format nsys");
    if (!request.path || !*request.path)
        return verb_misused(verb, "name the file to write with -o");
    bool to_stdout = strcmp(request.path, "-") == 0;
    if (to_stdout && request.as_nsys)
        return verb_misused(verb, "a database cannot go to stdout; name a file with -o");
    if (!(request.trace = input_open(argc, argv)))
        return EXIT_FAILED;
    warnings_say(request.trace, NULL);
    if (counters_count_measured(request.trace))
        verb_say("the hardware counters are not exported; 'cutline sql --csv' reads them from `counters`");
    if (totals_load_series(request.trace))
        verb_say("the GPU's load is not exported; 'cutline sql --csv' reads it from `samples`");
    char *default_input[] = {DEFAULT_TRACE};
    int status;
    if (to_stdout) /* a failure to write is reported with that of any other verb's output */
        status = export_chrome(request.trace, request.keep_arguments, stdout, NULL, &(struct error){0})
                     ? EXIT_DONE
                     : EXIT_FAILED;
    else
        status = export_to_file(&request, MAX(argc, 1), argc ? argv : default_input);
    return input_close(request.trace, status);
}

const struct verb verb_export = {.name = "export",
                                 .usage = "[FILE...] --format chrome|nsys -o OUT [--force]",
                                 .summary = "write a trace for Perfetto or for Nsight Systems' reports",
                                 .run = run};
