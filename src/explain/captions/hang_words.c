#include "explain/captions/hang_words.h"

#include "explain/calls/in_flight.h"
#include "explain/captions/caption_parts.h"
#include "explain/captions/phrases.h"

#define MOST_STRETCHES_READ 100000

/* "AllReduce of 1 MiB in group 0" */
static struct phrase phrase_collective(const struct collectives *all, const struct member *member)
{
    struct phrase size = phrase_format(" of %s", units_bytes(MAX(member->bytes, 0)).text);
    return phrase_format("%s%s%s%.60s", operation_name(member->operation),
                         member->bytes == UNKNOWN ? "" : size.text,
                         member->group == NOBODY ? "" : " in group ",
                         member->group == NOBODY ? "" : all->groups.items[member->group].name);
}

static struct activity main_activity(struct host *host, struct trace *trace, const struct hang *hang)
{
    int32_t process = (int32_t)hang->culprit->process;
    struct idle_gap gap = {hang->since_ns, .end_ns = hang->until_ns};
    struct activities all = {0};
    struct activity most = {0};
    if (events_previous(trace, &(struct filter){.categories = CATEGORIES_OP, .process = process}, INT64_MAX,
                        INT64_MAX, &gap.before))
        host_explain(host, &gap, MOST_STRETCHES_READ, &all);
    /* Nothing is known of the time after a process has ended, however long that is. */
    vec_each (activity, &all.list)
        if (activity->kind < ACTIVITY_OUTSIDE && activity->idle_ns > most.idle_ns)
            most = *activity;
    activities_free(&all);
    return most;
}

static void say_whereabouts(struct buffer *out, struct trace *trace, const struct hang *hang,
                            const struct activity *where)
{
    int32_t process = (int32_t)hang->culprit->process;
    const char *status = trace_property(trace, process, PROPERTY_EXIT_STATUS);
    struct event call;
    if (where->idle_ns) {
        buffer_printf(out, " For %s of that time it was ", units_duration(where->idle_ns).text);
        activity_describe(out, trace, where, false);
        buffer_puts(out, ".");
    } else if (events_previous(
                   trace,
                   &(struct filter){.categories = CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_SYNC),
                                    .process = process},
                   INT64_MAX, INT64_MAX, &call)) {
        struct phrase site = phrase_site(trace, &call);
        buffer_printf(out, " Its last launch, copy or wait was %s%s%s, at %s.", trace_name(trace, call.name),
                      *site.text ? " from " : "", site.text, units_time(call.start_ns).text);
    }
    if (status)
        buffer_printf(out, " It exited with status %.20s.", status);
}

/* Names a rank whose kernel is queued behind other work that never ended, unless that is so on every rank. */
static void say_blocked_rank(struct buffer *out, struct explainer *explainer,
                             const struct collective *collective)
{
    const struct ranks *ranks = explainer_ranks(explainer);
    struct trace *trace = explainer_trace(explainer);
    struct in_flight first = {0};
    int32_t blocked = 0, kernel = NOBODY;
    for (int32_t seat = 0; seat < collective->count; seat++) {
        struct in_flight ahead = {0};
        struct event launch;
        if (!ranks_launch_of(trace, collective_kernel(&ranks->all, collective, seat), &launch))
            continue;
        launch.unfinished = true; /* so that only work that never ended counts */
        in_flight_at(explainer, &launch, UNKNOWN, &ahead);
        if (ahead.count && !blocked++) {
            first = ahead;
            kernel = collective_member(&ranks->all, collective, seat)->kernel;
        }
    }
    if (!blocked || blocked == collective->count)
        return;
    buffer_printf(out, " On %s, earlier work never ended either: ",
                  participant_label(ranks_participant(ranks, kernel)).text);
    in_flight_describe(out, trace, &first);
    buffer_puts(out, ".");
}

void hang_describe(struct buffer *out, struct explainer *explainer, struct host *host,
                   const struct hang *hang, struct activity *where)
{
    struct trace *trace = explainer_trace(explainer);
    const struct ranks *ranks = explainer_ranks(explainer);
    const struct collectives *all = &ranks->all;
    struct quantity culprit = hang->culprit ? participant_label(hang->culprit) : (struct quantity){""};
    *where = (struct activity){0};
    int32_t others =
        hang->kind == HANG_MISMATCH || hang->kind == HANG_ALL_THERE ? 0 : hang->collective->count - 1;
    struct phrase company =
        phrase_format(" (and %s other%s)", units_count(others).text, units_plural(others));
    buffer_printf(out, "%s was launched by %s%s at %s, and had not ended %s later, where the trace ends.",
                  phrase_collective(all, hang->waiting).text,
                  participant_label(ranks_participant(ranks, hang->waiting->kernel)).text,
                  others ? company.text : "", units_time(hang->since_ns).text,
                  units_duration(hang->until_ns - hang->since_ns).text);
    if (hang->kind == HANG_ALL_THERE) {
        buffer_puts(out, " Every rank launched it.");
        say_blocked_rank(out, explainer, hang->collective);
    } else if (hang->kind == HANG_UNSEEN) {
        buffer_puts(out, " Who never arrived is unknown, since the trace lacks some of its ranks.");
    } else if (hang->kind == HANG_MISMATCH) {
        buffer_printf(out, " In its place %s launched %s.", culprit.text,
                      phrase_collective(all, hang->instead).text);
    } else if (hang->kind == HANG_ELSEWHERE) {
        buffer_printf(out, " It needs %s, which is stuck in %s: the ranks call these in different orders.",
                      culprit.text, phrase_collective(all, hang->instead).text);
    } else if (hang->culprit) {
        if (hang->missing_count > 1)
            buffer_printf(out, " It lacks %s ranks.", units_count(hang->missing_count).text);
        buffer_printf(out, " It needs %s, which never launched it.", culprit.text);
        *where = main_activity(host, trace, hang);
        say_whereabouts(out, trace, hang, where);
    }
}

bool caption_hang(struct explainer *explainer, const struct event *event, struct caption *caption)
{
    struct trace *trace = explainer_trace(explainer);
    const struct ranks *ranks = explainer_ranks(explainer);
    if (!ranks_is_stuck(ranks, trace_track(trace, event->track)->process))
        return false;
    struct hang hang = ranks_hang(ranks, trace);
    if (!hang.kind)
        return false;
    struct host *host = host_open(explainer);
    struct buffer text = {0};
    hang_describe(&text, explainer, host, &hang, &(struct activity){0});
    caption_say(caption, hang.collective->inferred ? CLAIM_LIKELY : CLAIM_SEEN, "%s", buffer_text(&text));
    buffer_free(&text);
    host_close(host);
    return true;
}
