/* Says when an imported trace would mislead. */
#include "base/text.h"
#include "import/common/builder_state.h"

#include <string.h>

enum {
    /* A recording that is stopped in mid-run always loses the work of its last few launches. */
    MANY_LAST_LAUNCHES = 100,
    MOST_UNREAD_KINDS_BYTES = 120
};

void builder_lost_records(struct builder *builder, int64_t count, const char *sentence)
{
    writer_notice(builder->writer, &(struct notice){NOTICE_DROPPED, UNKNOWN, count, sentence});
    builder->has_losses = true;
}

void builder_exported_notice(struct builder *builder, const char *kind, int64_t count, const char *text)
{
    static const enum notice_kind KEPT[] = {NOTICE_OTHER, NOTICE_INCOMPLETE, NOTICE_DROPPED,
                                            NOTICE_DISTORTED};
    for (size_t i = 0; kind && text && i < COUNT_OF(KEPT); i++)
        if (strcmp(kind, notice_kind_name(KEPT[i])) == 0)
            writer_noticef(builder->writer, KEPT[i], UNKNOWN, count, "%.1000s", text);
    builder->has_losses |= kind && strcmp(kind, notice_kind_name(NOTICE_DROPPED)) == 0;
}

void builder_explain_missing_work(struct builder *builder, const char *sentence)
{
    builder->missing_work = sentence;
}

void builder_profiler_failed(struct builder *builder, const char *profiler, const char *line)
{
    const char *code = strstr(line, "CUPTI_ERROR_");
    if (builder->profiler_failure && (!code || strstr(builder->profiler_failure, "CUPTI_ERROR_")))
        return;
    int size = code ? (int)MIN(strspn(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"), 80) : 0;
    free(builder->profiler_failure);
    builder->profiler_failure = xasprintf(
        "%s reported that tracing CUDA through CUPTI failed%s%.*s, so calls and GPU work may be missing. Its "
        "own log has the details; check that it supports this driver and GPU, and that no other profiler is "
        "loaded.",
        profiler, code ? " with " : "", size, code ? code : "");
}

void builder_unread_rows(struct builder *builder, const char *kind, int64_t count, bool on_gpu)
{
    struct buffer *kinds = &builder->unread_kinds;
    if (count <= 0)
        return;
    builder->unread_rows += count;
    builder->unread_gpu_rows += on_gpu ? count : 0;
    char quoted[64];
    snprintf(quoted, sizeof quoted, "'%.60s'", kind);
    if (strstr(buffer_text(kinds), quoted) || text_ends_with(buffer_text(kinds), "others"))
        return;
    if (kinds->size > MOST_UNREAD_KINDS_BYTES)
        buffer_puts(kinds, " and others");
    else
        buffer_printf(kinds, "%s%s", kinds->size ? ", " : "", quoted);
}

static void audit_launches(struct builder *builder, int32_t process)
{
    struct process_tally *tally = &builder->processes.items[process - 1];
    if (!tally->calls)
        return;
    struct launch_verdict verdict = launch_check_verdict(&tally->launch_check, &builder->job->corrections);
    if (tally->uncorrelated_ops)
        writer_noticef(
            builder->writer, NOTICE_PARTIAL, process, tally->uncorrelated_ops,
            "The profiler gave no correlation to %s GPU operation%s, and nothing shows which call launched "
            "each. That work counts in the totals, but in no range or operator.",
            units_count(tally->uncorrelated_ops).text, units_plural(tally->uncorrelated_ops));
    if (tally->kernels && verdict.missing && !builder->has_losses && !builder->unread_gpu_rows)
        writer_noticef(
            builder->writer, verdict.surely_lost ? NOTICE_DROPPED : NOTICE_PARTIAL, process, verdict.missing,
            "The work of %s of the %s kernel and graph launches is not in the trace. Unless those "
            "launches failed or were empty, the GPU was busier than it looks, and the gaps after them "
            "are not idle time.",
            units_count(verdict.missing).text, units_count(tally->launch_check.launches).text);
}

static void audit_times(struct builder *builder, int32_t process)
{
    const struct process_tally *tally = &builder->processes.items[process - 1];
    struct skew skew = clock_check_verdict(builder->clocks, process, &builder->job->corrections);
    const char *evidence[] = {
        [SKEW_BEFORE_CALL] = "before the call that launched it",
        [SKEW_AFTER_WAIT] = "after the synchronisation that waited for it",
        [SKEW_AFTER_ALL_CALLS] = "after the last call",
    };
    if (skew.outlasts_sync)
        writer_noticef(
            builder->writer, NOTICE_OTHER, process, UNKNOWN,
            "Some GPU work runs on past a device synchronisation that followed its launch. Either that "
            "call was for another GPU, which the file does not say, or the work's duration is false.");
    if (skew.kind != SKEW_NONE)
        writer_noticef(builder->writer, NOTICE_CLOCK_SKEW, process, UNKNOWN,
                       "The host's and the GPU's clocks disagree: work %s up to %s %s. Durations hold, but "
                       "calls and GPU work cannot be compared in time.",
                       skew.kind == SKEW_AFTER_WAIT ? "ends" : "starts", units_duration(skew.worst_ns).text,
                       evidence[skew.kind]);
    else if (tally->kernels && tally->launches_since_op >= MANY_LAST_LAUNCHES)
        writer_noticef(builder->writer, NOTICE_PARTIAL, process, UNKNOWN,
                       "The GPU's records stop early: the last %s launches have no work in the trace, so the "
                       "GPU's empty end is not idle time.",
                       units_count(tally->launches_since_op).text);
}

static void audit_process(struct builder *builder, int32_t process)
{
    const struct process_tally *tally = &builder->processes.items[process - 1];
    if (tally->calls && !tally->ops && builder->missing_work)
        writer_noticef(builder->writer, NOTICE_GPU_NOT_TRACED, process, UNKNOWN, "%s", builder->missing_work);
    else if (tally->work_calls && !tally->ops)
        writer_noticef(
            builder->writer, NOTICE_GPU_NOT_TRACED, process, UNKNOWN,
            "%s call%s launched GPU work, but the trace holds none of it: the GPU was not traced, or "
            "its records were lost. It was not idle.",
            units_count(tally->work_calls).text, units_plural(tally->work_calls));
    else if (tally->launches && !tally->kernels)
        writer_noticef(
            builder->writer, NOTICE_GPU_NOT_TRACED, process, UNKNOWN,
            "%s call%s launched a kernel, but the trace holds none: kernels were not traced, or their "
            "records were lost. The GPU was busier than it looks.",
            units_count(tally->launches).text, units_plural(tally->launches));
    else if (tally->ops && !tally->calls)
        writer_noticef(builder->writer, NOTICE_API_NOT_TRACED, process, UNKNOWN,
                       "The trace holds GPU work but no API calls, so nothing shows what launched it or "
                       "waited for it.");
    else if (tally->calls && tally->first_op_correlation < tally->first_correlation)
        writer_noticef(
            builder->writer, NOTICE_PARTIAL, process, UNKNOWN,
            "The recording began in mid-run: some GPU work was launched before it, and has no call.");
    audit_launches(builder, process);
    audit_times(builder, process);
}

static void audit_rows(struct builder *builder)
{
    int64_t linked = builder->corrected[CORRECT_CORRELATION], impossible = builder->corrected[CORRECT_TIMES];
    if (linked)
        writer_noticef(builder->writer, NOTICE_OTHER, UNKNOWN, linked,
                       "The profiler gave no correlation to %s kernel%s. Each was tied, by their order, to a "
                       "launch that had no other work.",
                       units_count(linked).text, units_plural(linked));
    if (impossible)
        writer_noticef(
            builder->writer, NOTICE_UNTIMED, UNKNOWN, impossible,
            "The stated duration of %s GPU operation%s is impossible: later work of the same stream, "
            "or a wait for it, ended long before. Such work is counted, but not drawn or timed.",
            units_count(impossible).text, units_plural(impossible));
    if (builder->untimed > impossible)
        writer_noticef(builder->writer, NOTICE_UNTIMED, UNKNOWN, builder->untimed - impossible,
                       "Some rows have no usable times (missing, out of range, or ending before they "
                       "start). They are counted, but not drawn or timed.");
    if (builder->unread_rows)
        writer_noticef(builder->writer, NOTICE_OTHER, UNKNOWN, builder->unread_rows,
                       "Left out %s row%s of a kind that cutline does not read: %s.",
                       units_count(builder->unread_rows).text, units_plural(builder->unread_rows),
                       buffer_text(&builder->unread_kinds));
    if (builder->unread_gpu_rows)
        writer_noticef(builder->writer, NOTICE_DROPPED, UNKNOWN, builder->unread_gpu_rows,
                       "Of the rows left out, %s ran on a GPU, so it may have been busier than it looks.",
                       units_count(builder->unread_gpu_rows).text);
}

void builder_audit(struct builder *builder, const char *no_cuda)
{
    int64_t cuda_events = 0;
    audit_rows(builder);
    for (int32_t process = 1; process <= builder_process_count(builder); process++) {
        audit_process(builder, process);
        cuda_events +=
            builder->processes.items[process - 1].calls + builder->processes.items[process - 1].ops;
    }
    if (!cuda_events || builder->profiler_failure)
        writer_noticef(builder->writer, cuda_events ? NOTICE_OTHER : NOTICE_GPU_NOT_TRACED, UNKNOWN, UNKNOWN,
                       "%s", builder->profiler_failure ? builder->profiler_failure : no_cuda);
}
