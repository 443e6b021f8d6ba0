/* Finds threads that spin on cudaEventQuery or cudaStreamQuery. */
#include "explain/findings/analysis.h"
#include "explain/rules/results.h"

/* Queries of one thread, with nothing else between them. */
struct polls {
    struct analysis *analysis;
    struct event first;
    int64_t count, end_ns;
    int64_t limit_ns; /* when the thread next makes another kind of call */
    bool answered;
};

static void close_loop(const struct polls *loop)
{
    if (loop->count < LEAST_POLLS)
        return;
    bool unstated = trace_call_detail(loop->analysis->trace, &loop->first)->result == UNKNOWN;
    if (!unstated || loop->count >= LEAST_POLLS_WITHOUT_RESULTS)
        losses_add(&loop->analysis->losses, &(struct loss){.cause = CAUSE_POLLING,
                                                           .subject = loop->first.name,
                                                           .lost_ns = loop->end_ns - loop->first.start_ns,
                                                           .calls = loop->count,
                                                           .overlapped = true,
                                                           .place = &loop->first,
                                                           .inferred = unstated});
}

static int64_t next_other_call_ns(struct trace *trace, const struct event *query)
{
    struct filter others = {.categories =
                                CATEGORIES_CALL & CATEGORIES_SHOWN & ~CATEGORY_BIT(CATEGORY_CALL_QUERY),
                            .track = query->track};
    struct event next;
    return events_next(trace, &others, query->start_ns, query->id, &next) ? next.start_ns : INT64_MAX;
}

static void see_query(void *context, const struct event *query)
{
    struct polls *loop = context;
    bool interrupted = !loop->count || query->start_ns > loop->limit_ns;
    if (interrupted || loop->answered || query->start_ns - loop->end_ns > POLL_GAP_NS) {
        close_loop(loop);
        loop->first = *query;
        loop->count = 0;
    }
    if (interrupted)
        loop->limit_ns = next_other_call_ns(loop->analysis->trace, query);
    int64_t result = trace_call_detail(loop->analysis->trace, query)->result;
    loop->count++;
    loop->end_ns = query->end_ns;
    loop->answered = result != UNKNOWN && result != RESULT_NOT_READY;
}

bool find_polling(struct analysis *analysis)
{
    bool going = true;
    for (int32_t track = 1; going && track <= trace_track_count(analysis->trace); track++) {
        struct filter queries = {.categories = CATEGORY_BIT(CATEGORY_CALL_QUERY), .track = track};
        struct polls loop = {.analysis = analysis};
        going = analysis_each(analysis, &queries, see_query, &loop);
        close_loop(&loop);
    }
    return going;
}
