/* cutline import: converts or merges files into a trace to keep. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/output_file.h"
#include "cli/progress_bar.h"
#include "cli/verb.h"
#include "cli/warnings.h"
#include "import/import.h"

static bool import_to(const char *output, bool force, int count, char *const *paths,
                      struct import_options options, struct error *error)
{
    string_list current = input_recover(count, paths);
    if (options.counted) /* an input too, which even --force must not replace */
        strings_add(&current, options.counted);
    const struct progress *progress = progress_bar_show();
    struct output_file file;
    bool done = output_file_begin(&file, output, force, (int)current.count, current.items, error);
    if (done) {
        done = import_files(count, current.items, options, file.draft, file.scratch, progress, error) ==
               IMPORT_DONE;
        done = output_file_end(&file, done, error);
    }
    progress_bar_hide();
    strings_free(&current);
    return done;
}

static bool import_apart(const char *folder, int count, char *const *paths, struct import_options options,
                         struct error *error)
{
    string_list current = input_recover(count, paths);
    string_list incomplete = {0};
    int64_t written;
    bool done = import_parts(count, current.items, options, folder, progress_bar_show(), &written,
                             &incomplete, error);
    progress_bar_hide();
    vec_each (name, &incomplete)
        verb_say("warning: %s is incomplete; `cutline info` says why", *name);
    strings_free(&incomplete);
    strings_free(&current);
    if (done)
        verb_say("wrote %s trace%s in %s", units_count(written).text, units_plural(written), folder);
    return done;
}

static bool summarise(const char *output, struct error *error)
{
    struct trace *trace = trace_open(output, error);
    if (!trace)
        return false;
    warnings_say(trace, NULL);
    int64_t events = trace_extent(trace, 0).count;
    verb_say("wrote %s, with %s event%s", output, units_count(events).text, units_plural(events));
    trace_close(trace);
    return true;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    const char *output = NULL;
    struct import_options options = {0};
    bool force = false;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the trace to write, or FOLDER/ for one for each file", .text = &output},
        {"force", 'f', NULL, "replace an existing file", .on = &force},
        {"counters", 0, "FILE", "lay the counters of this recording over the kernels",
         .text = &options.counted, .once = true},
        KEEP_ARGUMENTS_FLAG(&options.keep_arguments),
        {0},
    };
    argc = verb_arguments(verb, flags, argc, argv);
    if (!argc)
        return verb_misused(verb, "name the files to import");
    if (!output || !*output)
        return verb_misused(verb, "name the trace to write, with -o");
    bool is_folder = text_ends_with(output, "/");
    if (is_folder && (options.counted || force))
        return verb_misused(verb, "--counters and --force need -o to name a file");
    struct error error;
    bool done = is_folder
                    ? import_apart(output, argc, argv, options, &error)
                    : import_to(output, force, argc, argv, options, &error) && summarise(output, &error);
    return done ? EXIT_DONE : verb_fail(&error);
}

const struct verb verb_import = {
    .name = "import",
    .usage = "FILE... -o OUT [--force] [--counters FILE]",
    .summary = "convert or merge traces from Nsight Systems, PyTorch, JAX, nvprof or cutline",
    .run = run,
};
