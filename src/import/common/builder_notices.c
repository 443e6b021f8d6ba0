/* Says when an imported trace would mislead. */
#include "base/buffer.h"
#include "import/common/builder_state.h"

#include <string.h>

enum {
    /* A recording that is stopped in mid-run always loses the work of its last few launches. */
    MANY_LAST_LAUNCHES = 100
};

static void add_notice(struct builder *builder, struct notice notice, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    notice.text = buffer_text(&text);
    writer_notice(builder->writer, &notice);
    buffer_free(&text);
}

void builder_notice(struct builder *builder, enum notice_kind kind, int64_t count, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_notice(builder, (struct notice){kind, UNKNOWN, count, NULL}, format, arguments);
    va_end(arguments);
}

void builder_exported_notice(struct builder *builder, const char *kind, int64_t count, const char *text)
{
    static const enum notice_kind KEPT[] = {NOTICE_OTHER, NOTICE_INCOMPLETE, NOTICE_DROPPED,
                                            NOTICE_DISTORTED};
    for (size_t i = 0; kind && text && i < COUNT_OF(KEPT); i++)
        if (strcmp(kind, notice_kind_name(KEPT[i])) == 0)
            builder_notice(builder, KEPT[i], count, "%.1000s", text);
}

__attribute__((format(printf, 4, 5))) static void notice_on(struct builder *builder, int32_t process,
                                                            enum notice_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_notice(builder, (struct notice){kind, process, UNKNOWN, NULL}, format, arguments);
    va_end(arguments);
}

void builder_explain_missing_work(struct builder *builder, const char *sentence)
{
    builder->missing_work = sentence;
}

static void audit_times(struct builder *builder, int32_t process)
{
    const struct process_tally *tally = &builder->processes.items[process - 1];
    struct skew skew = clock_check_verdict(builder->clocks, process);
    const char *evidence[] = {
        [SKEW_BEFORE_CALL] = "before the call that launched it",
        [SKEW_AFTER_WAIT] = "after the synchronisation that waited for it",
        [SKEW_AFTER_ALL_CALLS] = "after the last call",
    };
    if (skew.kind != SKEW_NONE)
        notice_on(builder, process, NOTICE_CLOCK_SKEW,
                  "The host's and the GPU's clocks disagree: work %s up to %s %s. Durations hold, but "
                  "calls and GPU work cannot be compared in time.",
                  skew.kind == SKEW_AFTER_WAIT ? "ends" : "starts", units_duration(skew.worst_ns).text,
                  evidence[skew.kind]);
    else if (tally->kernels && tally->launches_since_op >= MANY_LAST_LAUNCHES)
        notice_on(builder, process, NOTICE_PARTIAL,
                  "The GPU's records stop early: the last %s launches have no work in the trace, so the "
                  "GPU's empty end is not idle time.",
                  units_count(tally->launches_since_op).text);
}

static void audit_process(struct builder *builder, int32_t process)
{
    const struct process_tally *tally = &builder->processes.items[process - 1];
    if (tally->calls && !tally->ops && builder->missing_work)
        notice_on(builder, process, NOTICE_GPU_NOT_TRACED, "%s", builder->missing_work);
    else if (tally->work_calls && !tally->ops)
        notice_on(builder, process, NOTICE_GPU_NOT_TRACED,
                  "%s call%s launched GPU work, but the trace holds none of it: the GPU was not traced, or "
                  "its records were lost. It was not idle.",
                  units_count(tally->work_calls).text, units_plural(tally->work_calls));
    else if (tally->launches && !tally->kernels)
        notice_on(builder, process, NOTICE_GPU_NOT_TRACED,
                  "%s call%s launched a kernel, but the trace holds none: kernels were not traced, or their "
                  "records were lost. The GPU was busier than it looks.",
                  units_count(tally->launches).text, units_plural(tally->launches));
    else if (tally->ops && !tally->calls)
        notice_on(builder, process, NOTICE_API_NOT_TRACED,
                  "The trace holds GPU work but no API calls, so nothing shows what launched it or "
                  "waited for it.");
    else if (tally->calls && tally->first_op_correlation < tally->first_correlation)
        notice_on(builder, process, NOTICE_PARTIAL,
                  "The recording began in mid-run: some GPU work was launched before it, and has no call.");
    audit_times(builder, process);
}

void builder_audit(struct builder *builder, const char *no_cuda)
{
    int64_t cuda_events = 0;
    for (int32_t process = 1; process <= builder_process_count(builder); process++) {
        audit_process(builder, process);
        cuda_events +=
            builder->processes.items[process - 1].calls + builder->processes.items[process - 1].ops;
    }
    if (!cuda_events)
        builder_notice(builder, NOTICE_GPU_NOT_TRACED, UNKNOWN, "%s", no_cuda);
    if (builder->untimed)
        builder_notice(builder, NOTICE_UNTIMED, builder->untimed,
                       "Some rows have no usable times (missing, out of range, or ending before they "
                       "start). They are counted, but not drawn or timed.");
}
