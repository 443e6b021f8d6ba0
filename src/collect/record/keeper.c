#include "collect/record/keeper.h"

#include "base/text.h"
#include "collect/record/description.h"
#include "collect/record/excerpt.h"
#include "collect/record/output_name.h"
#include "collect/record/requests.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define BUSY_INTERVAL_NS (SECOND_NS / 200)
#define OPENING_LIMIT_NS (5 * SECOND_NS)
#define LEASE_S 10
#define HELD_LONGER_NS (SECOND_NS / 2) /* work that ran in a span was launched a little before it */

static const char *const ALARM_NAMES[ALARM_KINDS] = {"fault", "hang", "slow"};

struct task {
    struct excerpt *excerpt;
    int asker;           /* -1 for a trigger's */
    int64_t duration_ns; /* of an attach whose window has yet to open; then 0 */
    struct alarm alarm;
};

struct keeper {
    const struct recording *recording;
    struct spool_settings *settings;
    struct ring ring;
    int listener;
    VEC(struct task) tasks;
    struct alarm told[ALARM_KINDS]; /* the latest of each kind */
    int64_t saved[ALARM_KINDS];
};

struct keeper *keeper_new(const struct recording *recording, struct spool_folder *folder, struct error *error)
{
    int listener = requests_listen(folder->path, error);
    if (listener < 0)
        return NULL;
    struct keeper *keeper = xcalloc(1, sizeof *keeper);
    *keeper = (struct keeper){recording,
                              folder->settings,
                              {.folder = folder, .limits = recording->limits, .say = recording->say},
                              .listener = listener};
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    close(keeper->listener);
    ring_free(&keeper->ring);
    vec_free(&keeper->tasks);
    free(keeper);
}

const struct ring *keeper_ring(const struct keeper *keeper)
{
    return &keeper->ring;
}

/* The last seconds, and also those before `trouble_ns` or before the GPU stood still, so that a hang does not
 * push its own cause out. */
static struct spool_spans last_spans(const struct keeper *keeper, int64_t now_ns, int64_t trouble_ns)
{
    int64_t worked_ns = 0, last_ns = keeper->settings->last_ns;
    vec_each (process, &keeper->ring.processes) {
        worked_ns = MAX(worked_ns, triggers_last_work_ns(process->triggers));
        if (!process->has_ended)
            trouble_ns = MIN(trouble_ns, triggers_stalled_since_ns(process->triggers));
    }
    trouble_ns = MIN(trouble_ns, worked_ns ? worked_ns : now_ns);
    struct spool_span earlier = {MAX(trouble_ns - last_ns, keeper->ring.whole_from_ns),
                                 trouble_ns + SECOND_NS};
    struct spool_span latest = {MAX(now_ns - last_ns, keeper->ring.whole_from_ns), now_ns};
    if (earlier.until_ns >= latest.from_ns)
        return (struct spool_spans){.latest = {MIN(earlier.from_ns, latest.from_ns), now_ns}};
    return (struct spool_spans){earlier.from_ns < earlier.until_ns ? earlier : (struct spool_span){0},
                                latest};
}

static void describe_spans(const struct keeper *keeper, struct writer *writer,
                           const struct spool_spans *spans)
{
    int64_t from_ns = spans->earlier.until_ns ? spans->earlier.from_ns : spans->latest.from_ns;
    if (from_ns == keeper->ring.whole_from_ns)
        writer_noticef(writer, NOTICE_PARTIAL, UNKNOWN, UNKNOWN,
                       "Less was kept than --last asked for, because the spool had no room for more. Raise "
                       "--spool-size.");
    else if (spans->latest.from_ns > keeper->settings->epoch_ns)
        writer_noticef(writer, NOTICE_PARTIAL, UNKNOWN, UNKNOWN,
                       "--last kept only the final %s of the run%s.",
                       units_duration(keeper->settings->last_ns).text,
                       spans->earlier.until_ns ? ", and as much from before the GPU's work stopped" : "");
}

static struct excerpt *begin_excerpt(struct keeper *keeper, struct spool_spans spans, const char *path,
                                     bool force, struct error *error)
{
    if ((force || access(path, F_OK) != 0) && !recover_before_replacing(path, error))
        return NULL;
    struct excerpt *excerpt = excerpt_begin(&keeper->ring, spans, path, force, error);
    if (excerpt)
        description_write(excerpt->drain.writer, keeper->recording->command, keeper->settings);
    return excerpt;
}

static void take_request(struct keeper *keeper, int asker, const struct request *request, int64_t now_ns)
{
    struct answer answer = {0};
    int64_t duration_ns = CLAMP(request->duration_ns, 0, TIME_LIMIT_NS / 8);
    struct spool_spans spans = {.latest = {now_ns, now_ns + OPENING_LIMIT_NS + duration_ns}};
    if (!duration_ns)
        spans = last_spans(keeper, now_ns, now_ns);
    char *path = request->takes_free_name ? output_name_unused(request->path, NULL) : xstrdup(request->path);
    struct excerpt *excerpt = NULL;
    mode_t own_mask = umask(request->file_mask);
    if (!duration_ns && keeper->settings->stands_by)
        error_format(&answer.error, "the job stands by, and keeps nothing to save; use `cutline attach`, or "
                                    "start it with `cutline record --last 10s`");
    else
        excerpt = begin_excerpt(keeper, spans, path, request->force, &answer.error);
    umask(own_mask);
    free(path);
    if (excerpt) {
        snprintf(answer.path, sizeof answer.path, "%s", excerpt->path);
        snprintf(answer.draft, sizeof answer.draft, "%s", excerpt->draft);
    }
    requests_answer(asker, &answer);
    if (!excerpt)
        return;
    if (duration_ns)
        writer_noticef(excerpt->drain.writer, NOTICE_PARTIAL, UNKNOWN, UNKNOWN,
                       "Only part of the run was recorded, by attaching to it.");
    else
        describe_spans(keeper, excerpt->drain.writer, &spans);
    vec_push(&keeper->tasks, (struct task){.excerpt = excerpt, .asker = asker, .duration_ns = duration_ns});
}

/* One trouble shows in every process of a job, and a hang that ends was a slow step. A pause that recurs, as
 * for a checkpoint, must not use up the files. */
static bool is_worth_saving(const struct keeper *keeper, const struct alarm *alarm)
{
    const struct alarm *told = &keeper->told[alarm->kind], *hang = &keeper->told[ALARM_HANG];
    if (keeper->saved[alarm->kind] >= keeper->recording->snapshots ||
        (told->since_ns &&
         alarm->since_ns < told->since_ns + told->lasted_ns + keeper->settings->last_ns / 2))
        return false;
    return alarm->kind != ALARM_SLOW_STEP || (alarm->lasted_ns > told->lasted_ns + told->lasted_ns / 2 &&
                                              alarm->since_ns > hang->since_ns + hang->lasted_ns);
}

static void take_alarm(struct keeper *keeper, const struct alarm *alarm, int64_t pid, int64_t now_ns)
{
    keeper->told[alarm->kind] = *alarm;
    keeper->saved[alarm->kind]++;
    struct error error;
    struct spool_spans spans = last_spans(keeper, now_ns, alarm->since_ns);
    char *path = output_name_unused(keeper->recording->path, ALARM_NAMES[alarm->kind]);
    struct excerpt *excerpt = begin_excerpt(keeper, spans, path, false, &error);
    free(path);
    if (!excerpt) {
        keeper->recording->say("%s, but the last seconds were not saved: %s", alarm->text, error.message);
        return;
    }
    if (alarm->kind == ALARM_HANG)
        excerpt->patience_ns = 2 * keeper->settings->flush_interval_ns;
    describe_spans(keeper, excerpt->drain.writer, &spans);
    writer_noticef(excerpt->drain.writer, NOTICE_OTHER, UNKNOWN, UNKNOWN, "Saved because in process %lld %s.",
                   (long long)pid, alarm->text);
    vec_push(&keeper->tasks, (struct task){.excerpt = excerpt, .asker = -1, .alarm = *alarm});
}

static void check_triggers(struct keeper *keeper, int64_t now_ns)
{
    vec_each (process, &keeper->ring.processes) {
        struct alarm alarm = triggers_check(process->triggers, process->has_ended ? 0 : now_ns);
        if (alarm.since_ns && is_worth_saving(keeper, &alarm))
            take_alarm(keeper, &alarm, process->file->header->pid, now_ns);
    }
}

static bool all_are_recording(const struct keeper *keeper)
{
    vec_each (process, &keeper->ring.processes)
        if (!process->has_ended && process->file->header->used_cuda && !process->file->header->is_recording)
            return false;
    return true;
}

/* An attach's time counts from when the last process has started CUPTI. */
static void time_window(struct keeper *keeper, struct task *task, int64_t now_ns)
{
    struct spool_span *span = &task->excerpt->spans.latest;
    if (task->duration_ns && all_are_recording(keeper)) {
        span->until_ns = MIN(span->until_ns, spool_now_ns(keeper->settings) + task->duration_ns);
        task->duration_ns = 0;
    }
    if (task->asker >= 0 && requests_is_withdrawn(task->asker))
        span->until_ns = MIN(span->until_ns, now_ns);
}

/* The processes are given only a few seconds at a time, so they soon stop if this one dies. */
static void tell_processes(struct keeper *keeper)
{
    int64_t until_ns = 0;
    vec_each (task, &keeper->tasks)
        until_ns = MAX(until_ns, task->excerpt->spans.latest.until_ns);
    until_ns = MIN(until_ns, (spool_now_ns(keeper->settings) / SECOND_NS + LEASE_S) * SECOND_NS);
    if (!keeper->settings->stands_by || until_ns == keeper->settings->attached_until_ns)
        return;
    keeper->settings->attached_until_ns = until_ns;
    vec_each (process, &keeper->ring.processes)
        spool_ring_bell(process->file->header);
}

static void end_task(struct keeper *keeper, struct task *task)
{
    struct answer answer = {0};
    snprintf(answer.path, sizeof answer.path, "%s", task->excerpt->path);
    if (task->duration_ns && !all_are_recording(keeper))
        writer_noticef(task->excerpt->drain.writer, NOTICE_OTHER, UNKNOWN, UNKNOWN,
                       "A process's CUDA work was not recorded: the process is stopped, or CUPTI is waiting "
                       "for the driver.");
    answer.is_saved = excerpt_end(task->excerpt, &answer.totals, &answer.error);
    if (task->asker >= 0)
        requests_answer(task->asker, &answer);
    else if (answer.is_saved)
        keeper->recording->say("%s; wrote %s", task->alarm.text, answer.path);
    else
        keeper->recording->say("%s, but the last seconds were not saved: %s", task->alarm.text,
                               answer.error.message);
}

/* Returns whether every excerpt has read all that the ring has. */
static bool advance_tasks(struct keeper *keeper)
{
    size_t count = 0;
    bool caught_up = true;
    vec_each (task, &keeper->tasks) {
        if (excerpt_advance(task->excerpt)) {
            end_task(keeper, task);
        } else {
            caught_up &= task->excerpt->caught_up;
            keeper->tasks.items[count++] = *task;
        }
    }
    keeper->tasks.count = count;
    return caught_up;
}

static void release(struct keeper *keeper, int64_t now_ns)
{
    struct spool_spans held = {0};
    if (keeper->settings->last_ns) {
        keeper->settings->kept = last_spans(keeper, now_ns, now_ns);
        keeper->settings->kept.latest.until_ns = INT64_MAX;
        held = keeper->settings->kept;
        held.earlier.from_ns -= HELD_LONGER_NS;
        held.latest.from_ns -= HELD_LONGER_NS;
    }
    ring_release(&keeper->ring, &held);
}

int64_t keeper_tend(struct keeper *keeper)
{
    int64_t now_ns = spool_now_ns(keeper->settings);
    ring_read(&keeper->ring);
    struct request request;
    for (int asker; (asker = requests_accept(keeper->listener, &request)) >= 0;)
        take_request(keeper, asker, &request, now_ns = spool_now_ns(keeper->settings));
    if (keeper->settings->last_ns)
        check_triggers(keeper, now_ns);
    vec_each (task, &keeper->tasks)
        time_window(keeper, task, now_ns);
    tell_processes(keeper);
    if (!advance_tasks(keeper))
        return 0;
    release(keeper, now_ns);
    int64_t wait_ns = SECOND_NS;
    vec_each (task, &keeper->tasks)
        wait_ns = MIN(wait_ns, task->duration_ns ? 0 : task->excerpt->spans.latest.until_ns - now_ns);
    return MAX(wait_ns, BUSY_INTERVAL_NS);
}

void keeper_end(struct keeper *keeper)
{
    close(keeper->listener);
    keeper->listener = -1;
    int64_t now_ns = spool_now_ns(keeper->settings);
    vec_each (task, &keeper->tasks)
        task->excerpt->spans.latest.until_ns = MIN(task->excerpt->spans.latest.until_ns, now_ns);
    for (int64_t wait_ns; wait_ns = keeper_tend(keeper), keeper->tasks.count;)
        usleep((useconds_t)(wait_ns / 1000));
}

void keeper_describe(const struct keeper *keeper, struct writer *writer)
{
    describe_spans(keeper, writer, &keeper->settings->kept);
}
