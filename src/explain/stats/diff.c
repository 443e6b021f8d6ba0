#include "explain/stats/diff.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "explain/stats/stats_scope.h"
#include "explain/work/gaps.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    AMBIGUOUS = -1
};

/* Ways to pair rows, strictest first. Rows with equal keys of one kind have equal keys of the next. */
enum key_kind {
    KEY_FULL_NAME,
    KEY_SKELETON,
    KEY_SHORT_NAME,
    KEY_KIND_COUNT
};

/* Rows by key, as index + 1 or AMBIGUOUS. */
struct index {
    struct bytemap rows[KEY_KIND_COUNT];
    struct buffer key;
};

static void append_word(struct buffer *out, const char *word, size_t length)
{
    static const char *const spellings[][2] = {
        {"true", "1"}, {"false", "0"}, {"const", ""}, {"void", ""}, {"unnamed", ""}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strlen(spellings[i][0]) == length && strncmp(word, spellings[i][0], length) == 0) {
            buffer_printf(out, "%s%s", spellings[i][1], *spellings[i][1] ? " " : "");
            return;
        }
    }
    buffer_append(out, word, isdigit((unsigned char)*word) ? strspn(word, "0123456789") : length);
    buffer_puts(out, " ");
}

/* The words that NVIDIA's demangler and GNU's agree on. One writes f<(int)4, (bool)1, [lambda() (instance
 * 2)]>(T1) where the other writes f<4, true, {lambda()#2}>(int): nearly all that differs is in parentheses.
 */
static void append_skeleton(struct buffer *out, const char *name)
{
    int depth = 0;
    while (*name) {
        size_t length = 0;
        while (isalnum((unsigned char)name[length]) || name[length] == '_')
            length++;
        if (length && !depth)
            append_word(out, name, length);
        else if (!depth && text_starts_with(name, "(instance "))
            name += strlen("(instance");
        else
            depth += (*name == '(') - (*name == ')' && depth);
        name += MAX(length, 1);
    }
}

static int64_t *slot(struct index *index, const struct stats_row *row, enum key_kind kind)
{
    buffer_clear(&index->key);
    buffer_printf(&index->key, "%s%c%s%c", row->domain ? row->domain : "", 0, stats_stored_name(row), 0);
    if (kind == KEY_FULL_NAME)
        buffer_puts(&index->key, row->full_name);
    else if (kind == KEY_SKELETON)
        append_skeleton(&index->key, row->full_name);
    return bytemap_slot(&index->rows[kind], index->key.data, index->key.size);
}

static struct index index_rows(const struct stats *stats)
{
    struct index index = {0};
    for (size_t i = 0; i < stats->rows.count; i++) {
        for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++) {
            int64_t *number = slot(&index, &stats->rows.items[i], kind);
            *number = *number ? AMBIGUOUS : (int64_t)i + 1;
        }
    }
    return index;
}

static void index_free(struct index *index)
{
    for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
        bytemap_free(&index->rows[kind]);
    buffer_free(&index->key);
}

/* The index + 1 of a row's partner among `others`, or 0. */
static int64_t find_partner(const struct stats_row *row, struct index *own, struct index *others)
{
    int64_t number = 0;
    for (enum key_kind kind = 0; kind < KEY_KIND_COUNT && !number && *slot(own, row, kind) != AMBIGUOUS;
         kind++)
        number = *slot(others, row, kind);
    return MAX(number, 0);
}

static int by_change(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(llabs(b->after_ns - b->before_ns), llabs(a->after_ns - a->before_ns));
    return order ? order : strcmp(a->named->full_name, b->named->full_name);
}

static struct change compare(const struct stats_row *before, const struct stats_row *after,
                             enum stats_key key)
{
    return (struct change){before, after, before ? stats_figure(&before->time, key) : 0,
                           after ? stats_figure(&after->time, key) : 0, after ? after : before};
}

change_list diff_stats(const struct stats *before, const struct stats *after, enum stats_key key)
{
    change_list changes = {0};
    struct index old = index_rows(before), new = index_rows(after);
    vec_each (row, &before->rows) {
        int64_t partner = find_partner(row, &old, &new);
        vec_push(&changes, compare(row, partner ? &after->rows.items[partner - 1] : NULL, key));
    }
    vec_each (row, &after->rows) {
        if (!find_partner(row, &new, &old))
            vec_push(&changes, compare(NULL, row, key));
    }
    index_free(&old);
    index_free(&new);
    vec_sort(&changes, by_change);
    return changes;
}

static const struct notice *find_notice(const struct trace *trace, enum notice_kind kind)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    for (size_t i = 0; i < count; i++)
        if (notices[i].kind == kind)
            return &notices[i];
    return NULL;
}

static size_t count_workers(struct trace *trace)
{
    struct gpus gpus;
    struct map processes = {0};
    gpus_open(&gpus, trace, true);
    vec_each (gpu, &gpus.list)
        map_slot(&processes, gpu->process, 0);
    size_t count = processes.count;
    map_free(&processes);
    gpus_close(&gpus);
    return count;
}

static bool has_category(const struct trace *trace, uint32_t categories)
{
    return (trace_extent(trace, 0).categories & categories) != 0;
}

char *diff_unfitness(struct trace *trace, struct trace *other, bool of_gpu)
{
    /* Two runs can be compared if both left the same thing out. An import is partial whenever its profiler
     * started with work in flight, which varies from run to run. */
    bool recorded = !trace_is_imported(trace);
    const struct {
        enum notice_kind kind;
        bool excused;
    } faults[] = {{NOTICE_INCOMPLETE, false},
                  {NOTICE_DROPPED, false},
                  {NOTICE_UNTIMED, false},
                  {NOTICE_PREDICTED, false},
                  {NOTICE_GPU_NOT_TRACED, !of_gpu && find_notice(other, NOTICE_GPU_NOT_TRACED)},
                  {NOTICE_API_NOT_TRACED, find_notice(other, NOTICE_API_NOT_TRACED)},
                  {NOTICE_DISTORTED, find_notice(other, NOTICE_DISTORTED)},
                  {NOTICE_PARTIAL, !recorded || find_notice(other, NOTICE_PARTIAL)}};
    if (trace_is_live(trace))
        return xstrdup("It is still being recorded, or its recorder was killed.");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const struct notice *notice = faults[i].excused ? NULL : find_notice(trace, faults[i].kind);
        if (notice)
            return xstrdup(notice->text ? notice->text : notice_kind_name(notice->kind));
    }
    if (trace_failed_status(trace))
        return xasprintf("Its program failed, with exit status %s.", trace_failed_status(trace));
    if (!has_category(trace, CATEGORIES_OP) && has_category(other, CATEGORIES_OP))
        return xstrdup("It has no GPU work, and the other trace has.");
    if (!has_category(trace, CATEGORIES_CALL) && has_category(other, CATEGORIES_CALL))
        return xstrdup("It has no CUDA calls, and the other trace has.");
    if (count_workers(trace) < count_workers(other))
        return xstrdup("Fewer of its processes ran GPU work than in the other trace.");
    return NULL;
}

double diff_percent(const struct change *change)
{
    if (!change->before || !change->after || !change->before_ns)
        return NAN;
    return 100.0 * (double)(change->after_ns - change->before_ns) / (double)change->before_ns;
}

bool diff_exceeds(const struct change *change, double percent)
{
    return change->before && change->after &&
           100.0 * (double)(change->after_ns - change->before_ns) > percent * (double)change->before_ns;
}

/* To the steps of the first and the last window that have any, which leaves start-up and the ending out. */
static bool choose_steps(struct trace *trace, struct stats_scope scopes[2])
{
    loop_list loops = {0};
    struct steps_request request = stats_steps_request(scopes);
    steps_find(trace, &request, NULL, &loops);
    const struct loop *loop = steps_main_loop(&loops);
    bool found = loop && loop->windows.count;
    for (int side = 0; found && side < 2; side++) {
        const struct step_window *window = side ? vec_last(&loop->windows) : loop->windows.items;
        const struct step *first = window->first;
        while (first->phase == STEP_WARM_UP)
            first++;
        scopes[side].by_time = true;
        scopes[side].from_ns = first->start_ns;
        scopes[side].to_ns = window->first[window->count - 1].end_ns;
    }
    steps_free(&loops);
    return found;
}

bool diff_choose_windows(struct trace *trace, struct stats_scope scopes[2], struct error *error)
{
    if (choose_steps(trace, scopes))
        return true;
    interval_list unrecorded = gaps_unrecorded(trace);
    struct extent all = trace_extent(trace, 0);
    int64_t from_ns = scopes->by_time ? scopes->from_ns : all.start_ns,
            to_ns = scopes->by_time ? scopes->to_ns : all.end_ns;
    size_t first = FIRST_WHERE(i, unrecorded.count, unrecorded.items[i].start_ns > from_ns);
    size_t end = FIRST_WHERE(i, unrecorded.count, unrecorded.items[i].end_ns >= to_ns);
    for (int side = 0; first < end && side < 2; side++) {
        scopes[side].by_time = true;
        scopes[side].from_ns = side ? unrecorded.items[end - 1].end_ns : from_ns;
        scopes[side].to_ns = side ? to_ns : unrecorded.items[first].start_ns;
    }
    vec_free(&unrecorded);
    return first < end ||
           error_set(error, "diff needs two traces, or one with several windows of GPU work, as "
                            "`cutline record --every` makes");
}
