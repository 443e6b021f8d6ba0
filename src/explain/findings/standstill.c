/* The findings for time in which a process gave the GPU nothing, and which is no gap between its work: a
 * whole window, as when one attaches to a job that hangs, or a long pause at the edge of one. */
#include "db/windows.h"
#include "explain/captions/phrases.h"
#include "explain/findings/host_stalls.h"

#define LAST_PLACE_NS INT64_C(500000000) /* longer than a process takes to die */

/* Processes whose main threads were mostly at one place. */
struct gathering {
    int64_t count, first, rank; /* the id and the rank of the first */
    struct activity where;
};

typedef VEC(struct gathering) gathering_list;

static void join(gathering_list *gatherings, struct bytemap *numbers, struct trace *trace, int64_t process,
                 const struct activity *where)
{
    struct buffer words = {0};
    activity_describe(&words, trace, where, true);
    vec_at_slot(gatherings, bytemap_slot(numbers, words.data, words.size),
                (struct gathering){0, process, trace_process(trace, process)->rank, *where})
        ->count++;
    buffer_free(&words);
}

static void describe(struct buffer *text, struct trace *trace, const struct gathering *gathering)
{
    int64_t samples = activity_samples(&gathering->where);
    buffer_printf(text, " For %s (%s sample%s) the main thread",
                  units_duration(gathering->where.idle_ns).text, units_count(samples).text,
                  units_plural(samples));
    if (trace_process_count(trace) > 1)
        buffer_printf(text, " of %s", process_title(trace_process(trace, gathering->first)).text);
    buffer_puts(text, " was ");
    activity_describe(text, trace, &gathering->where, false);
    if (gathering->count > 1)
        buffer_printf(text, ". So was that of %s more", units_count(gathering->count - 1).text);
    buffer_puts(text, ".");
}

/* The rarest place comes first: it is mostly one rank that keeps the others waiting. */
static struct finding *add_finding(struct analysis *analysis, gathering_list *gatherings, enum cause cause,
                                   int64_t recorded_ns)
{
    struct finding *finding = analysis_add(analysis, cause, units_duration(recorded_ns).text, NULL);
    struct buffer text = {0};
    vec_sort_by(gatherings, RISING(count), RISING(rank), RISING(first));
    const struct activity *where = &gatherings->items->where;
    const char *function = activity_function(analysis->trace, where);
    buffer_puts(
        &text,
        cause == CAUSE_PAUSE
            ? "The recording begins or ends in that pause, so the steps and the idle time leave it out."
            : "No launch, copy or wait began. Any that began earlier is not in the trace.");
    for (size_t i = 0; i < MIN(gatherings->count, MOST_STALL_LINES); i++)
        describe(&text, analysis->trace, &gatherings->items[i]);
    if (gatherings->count > MOST_STALL_LINES)
        buffer_puts(&text, " The other processes were elsewhere.");
    finding->text = buffer_take(&text);
    finding->count = 1;
    finding->lost_ns = recorded_ns;
    finding->function = function ? xstrdup(function) : NULL;
    finding->state = host_state_name(where->state);
    if (where->site)
        host_stalls_place(analysis, where, finding);
    return finding;
}

#define FEEDING (CATEGORIES_OP | CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_SYNC))

static int64_t length_ns(struct interval time)
{
    return time.end_ns - time.start_ns;
}

/* The whole of a time without the process's work, or else the longer of the pauses at its ends. */
static struct interval pause_in(const struct analysis *analysis, int32_t process, struct interval time,
                                bool has_start, bool has_end)
{
    struct filter feeding = {FEEDING, process, .by_time = true, .from_ns = time.start_ns,
                             .to_ns = time.end_ns};
    struct event first, last;
    if (!events_next(analysis->trace, &feeding, INT64_MIN, 0, &first) ||
        !events_last_to_end(analysis->trace, &feeding, &last))
        return has_start ? time : (struct interval){0};
    struct interval head = {time.start_ns, has_start ? first.start_ns : time.start_ns},
                    tail = {has_end ? last.end_ns : time.end_ns, time.end_ns};
    struct interval pause = length_ns(head) > length_ns(tail) ? head : tail;
    int64_t step_ns = analysis->loop ? step_duration_ns(analysis->loop->median) : 0;
    return length_ns(pause) >= MAX(length_ns(time) / 100 * RARE_STALL_PERCENT, SHORTEST_PAUSE_NS) &&
                   length_ns(pause) / LOOP_MIN_TURNS > step_ns
               ? pause
               : (struct interval){0};
}

/* Of the window that is explained and those after it. A run that was recorded from its start has only an end
 * to cut a pause, and only if it is still going on, failed or was killed. */
static struct interval longest_pause(const struct analysis *analysis, int32_t process)
{
    struct trace *trace = analysis->trace;
    int64_t end_ns = MAX(trace_number(trace, PROPERTY_END_NS), trace_extent(trace, 0).end_ns);
    recorded_window_list windows = {0};
    struct interval longest = {0};
    struct extent gpu = trace_gpu_extent(trace);
    trace_windows(trace, process, &windows);
    bool has_windows = windows.count;
    bool is_cut_short = trace_is_live(trace) || trace_failed_status(trace) ||
                        trace_has_notice(trace, NOTICE_INCOMPLETE, process);
    if (!has_windows && is_cut_short && !trace_is_imported(trace))
        vec_push(&windows, (struct recorded_window){process, 0, UNKNOWN});
    vec_each (window, &windows) {
        struct interval time = {MAX(window->start_ns, analysis->scope.from_ns),
                                window->end_ns == UNKNOWN ? end_ns : window->end_ns};
        time.end_ns =
            analysis->scope.to_ns == UNKNOWN ? time.end_ns : MIN(time.end_ns, analysis->scope.to_ns);
        if (time.end_ns <= MAX(time.start_ns, analysis->replayed.from_ns) ||
            (gpu.count && time.end_ns <= gpu.start_ns)) /* a window of start-up */
            continue;
        /* What a job does after its last work, if it then exits as it should, is its ending. */
        bool ends_well = !is_cut_short && trace_number(trace, PROPERTY_EXIT_STATUS) == 0 &&
                         time.end_ns >= end_ns - SHORTEST_PAUSE_NS;
        struct interval pause = pause_in(analysis, process, time, has_windows, !ends_well);
        longest = length_ns(pause) > length_ns(longest) ? pause : longest;
    }
    vec_free(&windows);
    return longest;
}

/* A process that has no rank and no work, in a job that has work, may be a helper whose part is to wait. */
static bool may_be_helper(struct trace *trace, int32_t process)
{
    return trace_process(trace, process)->rank == UNKNOWN && trace_gpu_extent(trace).count &&
           !events_count(trace, &(struct filter){FEEDING, .process = process}, 1);
}

bool find_standstill(struct analysis *analysis)
{
    struct trace *trace = analysis->trace;
    if (!analysis_trusts_gaps(trace, 0) || trace_has_notice(trace, NOTICE_API_NOT_TRACED, 0))
        return true;
    struct host *host = host_open(analysis->explainer);
    gathering_list gatherings = {0};
    struct bytemap numbers = {0};
    struct interval longest = {0};
    bool has_work = trace_extent(trace, 0).categories & FEEDING, only_helpers = true;
    for (int32_t process = 1; process <= trace_process_count(trace); process++) {
        struct interval pause = longest_pause(analysis, process);
        struct filter later = {FEEDING, process, .by_time = true, .from_ns = pause.end_ns,
                               .to_ns = INT64_MAX};
        bool goes_on = events_count(trace, &later, 1);
        /* If it is stuck, it is where it was last. */
        int64_t last_ns = goes_on ? pause.start_ns : MAX(pause.start_ns, pause.end_ns - LAST_PLACE_NS);
        struct activity where = host_main_thread_mostly(host, process, pause, last_ns);
        /* Before its first work, a process that is inside CUDA waits for work that the trace lacks. */
        if (!where.idle_ns || (where.state == HOST_CUDA && goes_on))
            continue;
        join(&gatherings, &numbers, trace, process, &where);
        longest = length_ns(pause) > length_ns(longest) ? pause : longest;
        only_helpers &= may_be_helper(trace, process);
    }
    if (gatherings.count) {
        struct finding *finding = add_finding(analysis, &gatherings,
                                              !has_work      ? CAUSE_STANDSTILL
                                              : only_helpers ? CAUSE_IDLE_PROCESS
                                                             : CAUSE_PAUSE,
                                              length_ns(longest));
        finding->gpu_lost_ns = only_helpers ? 0 : UNKNOWN;
    }
    bytemap_free(&numbers);
    vec_free(&gatherings);
    host_close(host);
    return true;
}
