#include "explain/stats/totals.h"

#include "base/map.h"
#include "base/text.h"
#include "db/events.h"
#include "db/samples.h"
#include "explain/work/busy.h"
#include "explain/work/gaps.h"

#include <string.h>

struct census {
    struct trace *trace;
    const struct progress *progress;
    struct totals *totals;
    int64_t seen;
};

static bool keep_going(struct census *census)
{
    return ++census->seen % 8192 ||
           progress_report(census->progress, "counting", census->seen, trace_extent(census->trace, 0).count);
}

static bool count_host_event(void *context, const struct event *event)
{
    struct census *census = context;
    census->totals->api_calls += event_is(event, CATEGORIES_CALL);
    census->totals->failed_calls += event->category == CATEGORY_CALL_FAILED;
    census->totals->ranges += event->category == CATEGORY_RANGE && !event->unfinished;
    census->totals->marks += event->category == CATEGORY_MARK;
    census->totals->operators += event->category == CATEGORY_OPERATOR;
    return keep_going(census);
}

static void count_op(struct trace *trace, const struct event *op, struct totals *totals)
{
    struct event call;
    totals->gpu_without_api += !events_call_of(trace, op, &call);
    totals->memsets += op->category == CATEGORY_MEMSET;
    totals->graphs += op->category == CATEGORY_GRAPH;
    if (op->category == CATEGORY_KERNEL) {
        totals->kernels++;
        int64_t time_ns = op->unfinished ? 0 : event_duration_ns(op);
        totals->kernel_ns = saturating_add(totals->kernel_ns, time_ns);
        if (gpu_state_of(trace, op) == GPU_COMMUNICATION)
            totals->nccl_ns = saturating_add(totals->nccl_ns, time_ns);
    } else if (event_is(op, CATEGORIES_MEMCPY)) {
        const struct op_detail *detail = trace_op_detail(trace, op);
        totals->memcpys++;
        totals->unified_memcpys += detail->migration != UNKNOWN;
        totals->memcpy_bytes = saturating_add(totals->memcpy_bytes, MAX(detail->bytes, 0));
    }
}

static bool count_ops(struct census *census)
{
    struct totals *totals = census->totals;
    struct gpus gpus;
    gpus_open(&gpus, census->trace, false);
    struct cursor *cursor =
        events_open(census->trace, &(struct filter){.categories = CATEGORIES_OP, .untimed = true});
    bool going = true;
    for (struct event op; going && events_read(cursor, &op); going = keep_going(census)) {
        count_op(census->trace, &op, totals);
        if (!op.untimed)
            busy_add(&gpus_find(&gpus, &op)->busy, op.start_ns, op.end_ns);
    }
    events_close(cursor);
    totals->devices = (int64_t)gpus.list.count;
    struct extent span = trace_gpu_extent(census->trace);
    totals->gpu_span_ns =
        span.end_ns - span.start_ns - gaps_unrecorded_ns(census->trace, span.start_ns, span.end_ns);
    vec_each (gpu, &gpus.list) {
        totals->streams += gpu->streams;
        totals->gpu_busy_ns = saturating_add(totals->gpu_busy_ns, gpu->busy.total_ns);
    }
    gpus_close(&gpus);
    return going;
}

bool totals_compute(struct trace *trace, const struct progress *progress, struct totals *out)
{
    *out = (struct totals){0};
    struct census census = {.trace = trace, .progress = progress, .totals = out};
    struct filter host = {.categories = CATEGORIES_ALL & ~CATEGORIES_OP, .untimed = true};
    return events_each(trace, &host, count_host_event, &census) && count_ops(&census);
}

bool totals_complete(const struct trace *trace)
{
    return !trace_is_live(trace) && !trace_has_notice(trace, NOTICE_INCOMPLETE, 0);
}

int64_t totals_load_series(struct trace *trace)
{
    sample_series_list series = {0};
    samples_series(trace, &series);
    int64_t count = (int64_t)series.count;
    vec_free(&series);
    return count;
}

int64_t totals_dropped(const struct trace *trace)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    int64_t dropped = 0;
    for (size_t i = 0; i < count; i++)
        if (notices[i].kind == NOTICE_DROPPED)
            dropped = saturating_add(dropped, MAX(notices[i].count, 0));
    return dropped;
}

/* A merged trace puts the file's name first. */
static const char *bare_text(const struct trace *trace, const struct notice *notice)
{
    const char *text = notice->text ? notice->text : "", *colon = strstr(text, ": ");
    const char *file = colon ? trace_property(trace, notice->process, PROPERTY_FILE) : NULL;
    return file && text_starts_with(text, file) && colon == text + strlen(file) ? colon + 2 : text;
}

/* Every rank of a job tends to have the same trouble, which is then said once. */
static char *word_notice(const struct trace *trace, const struct notice *notice, int64_t processes)
{
    const char *text = notice->text ? notice->text : "";
    const struct process *process = trace_process(trace, notice->process);
    if (processes > 2)
        return xasprintf("%s processes: %s", units_count(processes).text, bare_text(trace, notice));
    if (process && process->pid != UNKNOWN && trace_process_count(trace) > 1)
        return xasprintf("Process %lld: %s", (long long)process->pid, text);
    return xstrdup(text);
}

string_list totals_warnings(const struct trace *trace)
{
    string_list warnings = {0};
    if (trace_is_live(trace))
        vec_push(&warnings,
                 xstrdup("The recording has not finished: it is still running, or its recorder was killed."));
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    struct bytemap said = {0}, alike = {0};
    for (size_t i = 0; i < count; i++) {
        const char *bare = bare_text(trace, &notices[i]);
        *bytemap_slot(&alike, bare, strlen(bare)) += notices[i].process > 0 && trace_process_count(trace) > 2;
    }
    for (size_t i = 0; i < count; i++) {
        const char *bare = bare_text(trace, &notices[i]);
        char *text = word_notice(trace, &notices[i], *bytemap_slot(&alike, bare, strlen(bare)));
        if ((*bytemap_slot(&said, text, strlen(text)))++)
            free(text);
        else
            vec_push(&warnings, text);
    }
    bytemap_free(&said);
    bytemap_free(&alike);
    return warnings;
}
