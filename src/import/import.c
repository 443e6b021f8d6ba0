#include "import/import.h"

#include "base/files.h"
#include "base/text.h"
#include "db/trace.h"
#include "import/common/bounds.h"
#include "import/formats.h"
#include "import/lock.h"
#include "import/merge/merge.h"
#include "import/merge/overlay.h"
#include "import/runs.h"
#include "import/workers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void copy_trace_file(struct job *job, struct writer *writer)
{
    struct merge_part part = {job->name, .path = job->path};
    merge_describe(job, &part);
    merge_traces(job, &part, 1, writer);
}

const struct format CUTLINE_FORMAT = {.import = copy_trace_file};

static bool is_unpacked(const struct job *job)
{
    return text_starts_with(job->path, job->scratch);
}

/* A failure names what the user gave, and not our copy of it. */
static struct trace *open_unpacked(struct job *job)
{
    struct error error;
    struct trace *trace = trace_open(job->path, &error);
    if (!trace && text_starts_with(error.message, job->path))
        job_format(job, "it%s", error.message + strlen(job->path));
    else if (!trace)
        job_format(job, "%s", error.message);
    return trace;
}

/* Points the job at a file that an importer can read. If that is a copy, *copy is set to its path. */
static const struct format *unwrap(struct job *job, int number, char **copy)
{
    for (int depth = 0; !job->failed; depth++) {
        const struct format *format = format_detect(job);
        if (format == &CUTLINE_FORMAT && is_unpacked(job))
            trace_close(open_unpacked(job));
        if (!format || format->import)
            return format;
        char *inner = xasprintf("%s/unpacked-%d-%d.sqlite", job->scratch, number, depth);
        if (depth == MAX_WRAPPINGS || !format->unwrap)
            job_format(job, WRAPPED_TOO_OFTEN);
        else
            format->unwrap(job, inner);
        if (*copy)
            unlink(*copy);
        free(*copy);
        job->path = *copy = inner;
    }
    return NULL;
}

static struct writer *start_output(struct job *job, const char *output)
{
    struct error error;
    struct writer *writer = job->failed ? NULL : writer_create(output, WRITER_BULK, &error);
    if (!writer && !job->failed)
        job_fail_writing(job, error.message);
    return writer;
}

static void end_output(struct job *job, struct writer *writer)
{
    struct error error;
    if (job->failed)
        writer_abandon(writer);
    else if (!writer_finish(writer, &error))
        job_fail_writing(job, error.message);
}

static void convert(struct job *job, const struct format *format, const char *output)
{
    struct writer *writer = start_output(job, output);
    if (!writer)
        return;
    format->import(job, writer);
    if (job->corrections.count && !job->failed) {
        writer_abandon(writer);
        unlink(output);
        if ((writer = start_output(job, output)))
            format->import(job, writer);
    }
    map_free(&job->corrections);
    if (writer)
        end_output(job, writer);
}

/* Gives the path of the source as a cutline trace, for the caller to free. */
static char *make_part(struct job *job, int number)
{
    char *copy = NULL;
    const struct format *format = unwrap(job, number, &copy);
    if (format == &CUTLINE_FORMAT)
        return copy ? copy : xstrdup(job->path);
    char *part = xasprintf("%s/part-%d.db", job->scratch, number);
    convert(job, format, part);
    if (copy)
        unlink(copy);
    free(copy);
    return part;
}

static void point_at(struct job *job, const struct source *source)
{
    job->name = source->name;
    job->path = source->path;
}

struct several {
    const source_list *sources;
    struct merge_part *parts;
};

static void convert_one_of_several(struct job *job, size_t index, void *context)
{
    const struct several *several = context;
    point_at(job, &several->sources->items[index]);
    job->keep_host = true;
    several->parts[index] = (struct merge_part){job->name, .path = make_part(job, (int)index)};
    merge_describe(job, &several->parts[index]);
}

static void import_several(struct job *job, const source_list *sources, const char *output)
{
    struct merge_part *parts = xcalloc(sources->count, sizeof *parts);
    workers_run(job, sources->count, convert_one_of_several, &(struct several){sources, parts});
    size_t count = runs_check(job, sources, parts);
    struct writer *writer = start_output(job, output);
    if (writer) {
        merge_traces(job, parts, count, writer);
        end_output(job, writer);
    }
    for (size_t i = 0; i < sources->count; i++)
        free((char *)parts[i].path);
    free(parts);
}

/* One that was never finished is copied instead, or readers would wait for the rest. */
static bool take_as_it_is(struct job *job, const char *output)
{
    struct trace *trace = is_unpacked(job) && !job->failed ? open_unpacked(job) : NULL;
    bool is_whole = trace && !trace_is_live(trace);
    trace_close(trace);
    return is_whole && rename(job->path, output) == 0;
}

/* A file that a script joined from several ranks' profiles has the clock of each. */
static void align_ranks(struct job *job, int number, const char *output)
{
    struct merge_part part = {job->name, .path = output};
    merge_describe(job, &part);
    if (!merge_would_move(job, &part))
        return;
    char *unaligned = xasprintf("%s/unaligned-%d.db", job->scratch, number);
    job->path = unaligned;
    if (rename(output, unaligned) == 0)
        convert(job, &CUTLINE_FORMAT, output);
    else
        job_fail_scratch(job, "move it into");
    unlink(unaligned);
    free(unaligned);
}

static void import_one(struct job *job, const struct source *source, int number, bool keeps_own_file,
                       const char *output)
{
    char *copy = NULL;
    point_at(job, source);
    const struct format *format = unwrap(job, number, &copy);
    if (format != &CUTLINE_FORMAT || !keeps_own_file || !take_as_it_is(job, output))
        convert(job, format, output);
    if (format == &KINETO_FORMAT)
        align_ranks(job, number, output);
    if (copy)
        unlink(copy);
    free(copy);
}

static void copy_with_counters(struct job *job, struct trace *counted, const char *output)
{
    struct writer *writer = start_output(job, output);
    if (!writer)
        return;
    copy_trace_file(job, writer);
    struct trace *timed = job->failed ? NULL : trace_open(job->path, &job->error);
    job->failed =
        !timed || !overlay_counters(timed, counted, basename(trace_path(counted)), writer, &job->error);
    trace_close(timed);
    end_output(job, writer);
}

static struct job job_for(const char *name, struct import_options options, const char *scratch,
                          const struct progress *progress, _Atomic int64_t *expansion_left_bytes)
{
    return (struct job){.name = name,
                        .path = name,
                        .scratch = scratch,
                        .keep_arguments = options.keep_arguments,
                        .keep_host = options.keep_host,
                        .progress = progress,
                        .expansion_left_bytes = expansion_left_bytes};
}

enum import_result import_files(int count, char *const *paths, struct import_options options,
                                const char *output, const char *scratch, const struct progress *progress,
                                struct error *error)
{
    _Atomic int64_t expansion_left_bytes = 2 * FREE_EXPANSION_BYTES;
    struct job job = job_for(paths[0], options, scratch, progress, &expansion_left_bytes);
    struct trace *counted = options.counted ? trace_open(options.counted, error) : NULL;
    if (options.counted && !counted)
        return IMPORT_REFUSED;
    char *timed = job_scratch_path(&job, "timed.db");
    source_list sources = sources_find(&job, count, paths);
    sources_unpack(&job, &sources);
    if (sources.count > 1)
        import_several(&job, &sources, counted ? timed : output);
    else if (!job.failed)
        import_one(&job, sources.items, 0, options.keeps_own_file, counted ? timed : output);
    job.path = timed;
    if (counted)
        copy_with_counters(&job, counted, output);
    free(timed);
    sources_free(&sources);
    trace_close(counted);
    *error = job.error;
    return !job.failed ? IMPORT_DONE : job.cannot_write ? IMPORT_CANNOT_WRITE : IMPORT_REFUSED;
}

struct parts {
    source_list sources;
    const char *folder;
    _Atomic int64_t written;
    bool *is_cut; /* by source */
};

static bool lies_in(const char *path, const char *folder)
{
    struct stat file, namesake;
    char *other = xasprintf("%s%s", folder, basename(path));
    bool is_same = stat(path, &file) == 0 && stat(other, &namesake) == 0 && file.st_dev == namesake.st_dev &&
                   file.st_ino == namesake.st_ino;
    free(other);
    return is_same;
}

/* Files on different machines may share a name, so a part is also named after its source's content. */
static void convert_unless_taken(struct job *job, size_t index, void *context)
{
    struct parts *parts = context;
    const struct source *source = &parts->sources.items[index];
    char *name = xasprintf("%.200s-%012llx.db", basename(source->name),
                           (unsigned long long)source_fingerprint(source->path) >> 16);
    char *path = xasprintf("%s%s", parts->folder, name), *draft = job_scratch_path(job, name);
    char *lock_path = xasprintf("%s.%s.lock", parts->folder, name);
    int lock = lock_try(lock_path);
    point_at(job, source);
    job->keep_host = true;
    if (lock < 0 && errno != EWOULDBLOCK)
        job_fail_scratch(job, "take a lock beside");
    /* The folder of parts may lie among the traces. */
    bool is_part = source->format == &CUTLINE_FORMAT && lies_in(source->path, parts->folder);
    if (lock >= 0 && !is_part && access(path, F_OK) != 0) {
        struct merge_part part = {source->name, .path = draft};
        import_one(job, source, (int)index, false, draft);
        merge_describe(job, &part);
        parts->is_cut[index] = part.is_cut;
        if (!job->failed && rename(draft, path) != 0)
            job_fail_scratch(job, "move it out of");
        parts->written++;
    }
    if (lock >= 0)
        lock_release(lock_path, lock);
    free(lock_path);
    free(draft);
    free(path);
    free(name);
}

bool import_parts(int count, char *const *paths, struct import_options options, const char *folder,
                  const struct progress *progress, int64_t *written, string_list *incomplete,
                  struct error *error)
{
    char *prefix = xasprintf("%s.cutline", folder);
    char *scratch = mkdir(folder, 0777) == 0 || errno == EEXIST ? scratch_create(prefix) : NULL;
    if (!scratch)
        error_format(error, "cannot write in %s: %s; choose another path with -o", folder, strerror(errno));
    free(prefix);
    if (!scratch)
        return false;
    _Atomic int64_t expansion_left_bytes = 2 * FREE_EXPANSION_BYTES;
    struct job job = job_for(paths[0], options, scratch, progress, &expansion_left_bytes);
    struct parts parts = {sources_find(&job, count, paths), .folder = folder};
    sources_unpack(&job, &parts.sources);
    parts.is_cut = xcalloc(parts.sources.count + 1, sizeof *parts.is_cut);
    workers_run(&job, parts.sources.count, convert_unless_taken, &parts);
    for (size_t i = 0; i < parts.sources.count; i++)
        if (parts.is_cut[i])
            strings_add(incomplete, parts.sources.items[i].name);
    free(parts.is_cut);
    sources_free(&parts.sources);
    scratch_remove(scratch);
    free(scratch);
    *written = parts.written;
    *error = job.error;
    return !job.failed;
}
