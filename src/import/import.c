#include "import/import.h"

#include "base/alloc.h"
#include "import/formats.h"
#include "import/merge/merge.h"
#include "import/merge/overlay.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_WRAPPINGS 3 /* a report in a gzip in a gzip */

static void copy_trace_file(struct job *job, struct writer *writer)
{
    merge_traces(job, &(struct merge_part){job->name, job->path}, 1, writer);
}

const struct format CUTLINE_FORMAT = {.import = copy_trace_file};

/* Points the job at a file that an importer can read. If that is a copy, *copy is set to its path. */
static const struct format *unwrap(struct job *job, int number, char **copy)
{
    for (int depth = 0; !job->failed; depth++) {
        const struct format *format = format_detect(job);
        if (!format || format->import)
            return format;
        char *inner = xasprintf("%s/unpacked-%d-%d.sqlite", job->scratch, number, depth);
        if (depth == MOST_WRAPPINGS)
            job_format(job, "it is compressed again and again; unpack it with gunzip first");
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

static void import_several(struct job *job, int count, char *const *paths, const char *output)
{
    struct merge_part *parts = xcalloc((size_t)count, sizeof *parts);
    job->keep_host = true;
    for (int i = 0; i < count && !job->failed; i++) { /* a mistyped last name should not cost minutes */
        job->name = job->path = paths[i];
        format_detect(job);
    }
    for (int i = 0; i < count && !job->failed; i++) {
        job->name = job->path = paths[i];
        parts[i] = (struct merge_part){paths[i], make_part(job, i)};
    }
    struct writer *writer = start_output(job, output);
    if (writer) {
        merge_traces(job, parts, (size_t)count, writer);
        end_output(job, writer);
    }
    for (int i = 0; i < count; i++)
        free((char *)parts[i].path);
    free(parts);
}

static void import_all(struct job *job, int count, char *const *paths, const char *output)
{
    char *copy = NULL;
    if (count > 1)
        import_several(job, count, paths, output);
    else
        convert(job, unwrap(job, 0, &copy), output);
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

enum import_result import_files(int count, char *const *paths, struct import_options options,
                                const char *output, const char *scratch, const struct progress *progress,
                                struct error *error)
{
    struct job job = {.name = paths[0],
                      .path = paths[0],
                      .scratch = scratch,
                      .keep_arguments = options.keep_arguments,
                      .progress = progress};
    struct trace *counted = options.counted ? trace_open(options.counted, error) : NULL;
    if (options.counted && !counted)
        return IMPORT_REFUSED;
    char *timed = job_scratch_path(&job, "timed.db");
    import_all(&job, count, paths, counted ? timed : output);
    job.path = timed;
    if (counted)
        copy_with_counters(&job, counted, output);
    free(timed);
    trace_close(counted);
    *error = job.error;
    return !job.failed ? IMPORT_DONE : job.cannot_write ? IMPORT_CANNOT_WRITE : IMPORT_REFUSED;
}
