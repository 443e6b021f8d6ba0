#include "import/runs.h"

#include "base/text.h"

#include <string.h>

#define RANK_SKEW_NS (INT64_C(60) * 1000000000) /* how far apart the clocks of a job's machines may be */

enum {
    LISTED_RUNS = 6,
    LIST_BYTES = 600
};

struct file {
    const struct source *source;
    struct merge_part part;
    int64_t start_ns, end_ns; /* by the wall clock, if it states one */
    bool is_dated, is_copy;
    int64_t run; /* from 1 */
};

typedef VEC(struct file *) file_list;

static struct file file_of(const struct source *source, const struct merge_part *part)
{
    bool is_dated = part->epoch_ns > 0 && part->epoch_ns < TIME_LIMIT_NS;
    int64_t epoch_ns = is_dated ? part->epoch_ns : 0;
    return (struct file){source, *part, part->extent.start_ns + epoch_ns, part->extent.end_ns + epoch_ns,
                         .is_dated = is_dated};
}

static int folder_length(const struct file *file)
{
    return (int)(basename(file->source->name) - file->source->name);
}

static bool share_folder(const struct file *a, const struct file *b)
{
    return folder_length(a) == folder_length(b) &&
           strncmp(a->source->name, b->source->name, (size_t)folder_length(a)) == 0;
}

static bool is_same_process(const struct merge_part *a, const struct merge_part *b)
{
    if (a->rank != UNKNOWN || b->rank != UNKNOWN)
        return a->rank == b->rank;
    return a->pid == b->pid && (a->host == b->host || !a->host || !b->host);
}

/* `a` begins no later than `b`. */
static bool ran_together(const struct file *a, const struct file *b)
{
    bool are_ranks = a->part.rank != UNKNOWN && b->part.rank != UNKNOWN;
    if (a->is_dated && b->is_dated && a->part.extent.count && b->part.extent.count)
        return b->start_ns - (are_ranks ? RANK_SKEW_NS : 0) <= a->end_ns;
    return are_ranks || (a->part.is_of_a_host && b->part.is_of_a_host && share_folder(a, b));
}

/* Puts files[index] into the latest run that it fits, or a new one. Returns how many runs there now are. */
static int64_t place(struct file **files, size_t index, int64_t runs)
{
    enum {
        FITS = 1,
        CLASHES = 2
    };
    struct file *file = files[index];
    char *fit = xcalloc((size_t)runs + 1, 1);
    for (size_t i = 0; i < index; i++) {
        const struct file *other = files[i];
        bool is_same = is_same_process(&other->part, &file->part);
        file->is_copy |= is_same && file->part.extent.count &&
                         other->part.extent.count == file->part.extent.count &&
                         other->start_ns == file->start_ns && other->end_ns == file->end_ns;
        fit[other->run] |= is_same && !file->part.is_of_a_host ? CLASHES
                           : ran_together(other, file)         ? FITS
                                                               : 0;
    }
    for (int64_t run = 1; run <= runs && !file->is_copy; run++)
        file->run = fit[run] == FITS ? run : file->run;
    free(fit);
    return file->run || file->is_copy ? runs : (file->run = runs + 1);
}

/* Its folder, if that holds nothing else; otherwise as many of its files as there is room for. */
static void name_run(struct buffer *out, const struct file *files, size_t count, int64_t run, size_t room)
{
    const struct file *first = files;
    while (first->run != run)
        first++;
    size_t members = 0, limit = out->size + room, left_out = 0;
    bool is_folder = true;
    for (const struct file *file = files; file < files + count; file++) {
        members += file->run == run;
        bool is_inside = strncmp(file->source->name, first->source->name, (size_t)folder_length(first)) == 0;
        is_folder &= file->is_copy || is_inside == (file->run == run);
    }
    if (is_folder && (members > 1 || (size_t)folder_length(first) > strlen(first->source->named) + 1)) {
        buffer_printf(out, " %.*s", folder_length(first), first->source->name);
        return;
    }
    for (const struct file *file = first; file < files + count; file++)
        if (file == first || (file->run == run && out->size + strlen(file->source->name) < limit))
            buffer_printf(out, " %s%s", file->source->name,
                          file->part.is_cut ? " (cut short, so it may belong to another)" : "");
        else
            left_out += file->run == run;
    if (left_out)
        buffer_printf(out, " and %zu more", left_out);
}

static int compare_starts(const void *a, const void *b)
{
    const struct file *first = *(struct file *const *)a, *second = *(struct file *const *)b;
    return first->start_ns != second->start_ns ? COMPARE(first->start_ns, second->start_ns)
                                               : COMPARE(first, second);
}

static void check_one_run(struct job *job, struct file *files, size_t count)
{
    file_list by_start = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&by_start, &files[i]);
    vec_sort(&by_start, compare_starts);
    int64_t runs = 0;
    for (size_t i = 0; i < count; i++)
        runs = place(by_start.items, i, runs);
    vec_free(&by_start);
    if (runs < 2)
        return;
    struct buffer list = {0};
    for (int64_t run = 1; run <= MIN(runs, LISTED_RUNS); run++) {
        buffer_printf(&list, " (%d)", (int)run);
        name_run(&list, files, count, run, LIST_BYTES / (size_t)MIN(runs, LISTED_RUNS));
    }
    job->name = files->source->named;
    job_format(job, "it holds %s runs; %sname one of them:%s%s", units_count(runs).text,
               strcmp(files->source->name, files->source->path) == 0 ? "" : "unpack it and ",
               buffer_text(&list), runs > LISTED_RUNS ? " ..." : "");
    buffer_free(&list);
}

size_t runs_check(struct job *job, const source_list *sources, struct merge_part *parts)
{
    struct file *files = xcalloc(sources->count, sizeof *files);
    for (size_t first = 0, end = 0; first < sources->count && !job->failed; first = end) {
        while (end < sources->count && sources->items[end].named == sources->items[first].named)
            end++;
        for (size_t i = first; i < end; i++)
            files[i] = file_of(&sources->items[i], &parts[i]);
        check_one_run(job, files + first, end - first);
    }
    size_t kept = 0;
    for (size_t i = 0; i < sources->count; i++) {
        struct merge_part part = parts[i];
        if (!files[i].is_copy) {
            parts[i] = parts[kept];
            parts[kept++] = part;
        }
    }
    free(files);
    return kept;
}
