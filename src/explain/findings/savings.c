#include "explain/findings/savings.h"

#include "explain/captions/phrases.h"
#include "explain/work/pattern.h"

#include <string.h>

#define WORTHWHILE (WORTHWHILE_PERCENT / 100.0)
#define NO_SAVING ((struct saving){.ns = UNKNOWN})
#define NOTABLE (NOTABLE_PERCENT / 100.0)

struct saving saving_of(struct replay *replay, const string_list *options, const string_list *more,
                        struct bottleneck *afterwards)
{
    struct saving saving = NO_SAVING;
    struct prediction prediction = {0};
    change_list changes = {0};
    struct error error;
    if (replay_goes_on(replay) && changes_add_options(&changes, options->items, options->count, &error) &&
        (!more || changes_add_options(&changes, more->items, more->count, &error)) &&
        replay_predict(replay, &changes, false, &prediction, &error)) {
        int64_t before_ns = prediction.steps ? prediction.step_before_ns : prediction.gpu_before_ns;
        saving.ns =
            MAX(before_ns - (prediction.steps ? prediction.step_after_ns : prediction.gpu_after_ns), 0);
        saving.share = (double)saving.ns / (double)MAX(before_ns, 1);
        saving.mean_ns = prediction.steps ? prediction.mean_before_ns - prediction.mean_after_ns : 0;
        saving.mean_share = (double)saving.mean_ns / (double)MAX(prediction.mean_before_ns, 1);
    }
    if (afterwards) {
        *afterwards = prediction.bottleneck;
        prediction.bottleneck = (struct bottleneck){0};
    }
    prediction_free(&prediction);
    changes_free(&changes);
    return saving;
}

static void add_sentence(struct finding *finding, struct phrase sentence)
{
    char *text = xasprintf("%s %s", finding->text, sentence.text);
    free(finding->text);
    finding->text = text;
}

static bool is_ranked(const struct finding *finding)
{
    return !finding->error && !finding->start_up && !finding->covered &&
           finding->row->rank != RANK_UNAVOIDABLE;
}

static bool is_replayed(const struct finding *finding)
{
    return is_ranked(finding) && finding->whatif.count && finding->saved_ns != UNKNOWN;
}

static int standing(const struct finding *finding)
{
    return finding->error ? 0 : is_ranked(finding) ? 1 : finding->covered ? 2 : !finding->start_up ? 3 : 4;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (standing(a) != standing(b))
        return COMPARE(standing(a), standing(b));
    /* A stuck collective is why the calls behind it never returned. */
    if ((a->row == &CAUSES[CAUSE_HUNG_COLLECTIVE]) != (b->row == &CAUSES[CAUSE_HUNG_COLLECTIVE]))
        return a->row == &CAUSES[CAUSE_HUNG_COLLECTIVE] ? -1 : 1;
    if (is_ranked(a) && a->worth != b->worth)
        return COMPARE(b->worth, a->worth);
    if (a->lost_ns != b->lost_ns)
        return COMPARE(b->lost_ns, a->lost_ns);
    return a->example != b->example ? COMPARE(a->example, b->example) : strcmp(a->cause, b->cause);
}

static void move_before(struct finding *finding, struct finding *place)
{
    struct finding moved = *finding;
    memmove(place + 1, place, (size_t)(finding - place) * sizeof *place);
    *place = moved;
}

/* Until a replay says better, a finding is worth the time that the GPU lost to it. */
static void estimate_worth(const struct analysis *analysis, struct finding *finding)
{
    int64_t whole_ns = analysis->loop ? analysis->steady_ns : analysis->span_ns + analysis->lead_in_ns;
    int64_t lost_ns = finding->gpu_lost_ns == UNKNOWN ? finding->lost_ns : finding->gpu_lost_ns;
    finding->worth = finding->saved_ns != UNKNOWN ? finding->saved_share
                     : whole_ns > 0               ? (double)lost_ns / (double)whole_ns
                                                  : 0;
}

static void set_saving(struct finding *finding, struct saving saving)
{
    finding->saved_ns = saving.ns;
    finding->saved_share = saving.share;
    finding->mean_saved_ns = UNKNOWN;
    if (saving.ns == UNKNOWN) {
        strings_free(&finding->whatif);
        return;
    }
    finding->worth = saving.share;
    /* A cost that only some steps pay does not show in the median. */
    if (saving.mean_share < (saving.share < LEAST_SAVING ? LEAST_SAVING : WORTHWHILE) ||
        saving.mean_ns <= 2 * saving.ns)
        return;
    finding->mean_saved_ns = saving.mean_ns;
    finding->mean_saved_share = saving.mean_share;
    if (finding->count >= LOOP_MIN_TURNS || saving.mean_share * 100 >= RARE_STALL_PERCENT)
        finding->worth = saving.mean_share;
}

static bool has_option(const string_list *options, const char *flag, const char *value)
{
    for (size_t i = 0; i < options->count; i++)
        if (strcmp(options->items[i], flag) == 0 &&
            (!value || (i + 1 < options->count && strcmp(options->items[i + 1], value) == 0)))
            return true;
    return false;
}

/* Whether `all` has every change that `some` has. */
static bool includes(const string_list *all, const string_list *some)
{
    for (size_t i = 0; i < some->count; i++) {
        const char *flag = some->items[i];
        bool has_value = i + 1 < some->count && strncmp(some->items[i + 1], "--", 2) != 0;
        if (!has_option(all, flag, has_value ? some->items[++i] : NULL))
            return false;
    }
    return true;
}

/* One change is listed once, under the first finding that it mends. */
static void cover_repeats(struct findings *findings)
{
    vec_each (finding, &findings->list)
        for (struct finding *earlier = findings->list.items;
             earlier < finding && earlier < findings->list.items + MOST_REMEDIES_REPLAYED &&
             is_ranked(finding) && finding->whatif.count;
             earlier++)
            if (is_ranked(earlier) && includes(&earlier->whatif, &finding->whatif)) {
                add_sentence(finding, phrase_format("The remedy for \"%s\" mends this too.", earlier->title));
                strings_free(&finding->whatif);
                finding->saved_ns = finding->mean_saved_ns = UNKNOWN;
                finding->covered = true;
            }
    vec_sort(&findings->list, compare_findings);
}

/* A call's name may also fit other calls or gaps than the finding's, and then a saving far above its loss is
 * theirs. A line or a sampled function is the finding's own: what it saves beyond the loss was hidden behind
 * the GPU's work. */
static struct saving own_saving(const struct analysis *analysis, const struct finding *finding,
                                struct saving saving)
{
    if (!(has_option(&finding->whatif, "--faster", NULL) || has_option(&finding->whatif, "--no-gap", NULL)) ||
        !strchr(finding->row->replay, '%') || finding->function ||
        pattern_is_line(*vec_last(&finding->whatif)))
        return saving;
    /* What only one rank loses delays the step by all of it. */
    int64_t steps =
        CLAMP(finding->count, analysis->steps / MAX((int64_t)analysis->loops.count, 1), analysis->steps);
    int64_t own_ns = 2 * finding->lost_ns / MAX(steps, 1);
    if (analysis->loops.count > 1) /* its count may include the other ranks' short cases */
        own_ns = MAX(own_ns, MIN(finding->worst_ns, own_ns * (int64_t)analysis->loops.count));
    if (saving.mean_ns > own_ns)
        saving = (struct saving){.ns = saving.ns, .share = saving.share};
    return saving.ns > own_ns ? NO_SAVING : saving;
}

static void replay_each(struct analysis *analysis, struct replay *replay)
{
    int64_t count = 0;
    vec_each (finding, &analysis->findings->list) {
        if (finding->saved_ns != UNKNOWN || !finding->whatif.count)
            continue;
        bool tried = replay && is_ranked(finding) && count < MOST_REMEDIES_REPLAYED;
        count += tried;
        double seen = finding->worth;
        struct saving saving = tried ? saving_of(replay, &finding->whatif, NULL, NULL) : NO_SAVING;
        set_saving(finding, own_saving(analysis, finding, saving));
        bool saves_more = finding->worth > 2 * seen && finding->worth >= NOTABLE;
        if (saves_more && has_option(&finding->whatif, "--no-wait", NULL))
            add_sentence(finding,
                         phrase_format(
                             "The saving is larger, as every wait also keeps the host from queueing ahead."));
        if (saves_more && has_option(&finding->whatif, "--pinned", NULL))
            add_sentence(finding, phrase_format("The saving is of pinning all pageable copies."));
        if (saves_more && has_option(&finding->whatif, "--no-gap", NULL))
            add_sentence(
                finding,
                phrase_format(
                    "That code also takes time that is counted under a wait, or hidden by the GPU's work."));
    }
    vec_sort(&analysis->findings->list, compare_findings);
}

/* Whether a larger remedy is so much better that the smaller is not worth giving by itself. */
static bool outdoes(struct saving larger, double share)
{
    return larger.share >= WORTHWHILE && larger.share > 2 * share;
}

/* Drops each --no-wait that adds little, the last first. */
static void drop_needless_waits(struct replay *replay, string_list *options, size_t kept,
                                struct saving *saving)
{
    double least_share = saving->share - NOTABLE;
    for (size_t at = options->count; at > kept; at -= 2) {
        string_list fewer = {0};
        for (size_t i = 0; i < options->count; i++)
            if (i != at - 1 && i != at - 2)
                strings_add(&fewer, options->items[i]);
        struct saving without = saving_of(replay, &fewer, NULL, NULL);
        if (without.share >= least_share) {
            strings_free(options);
            *options = fewer;
            *saving = without;
        } else {
            strings_free(&fewer);
        }
    }
}

/* Without one wait the host may only run into the next, which cost nothing as recorded and so is no finding.
 */
static void join_waits(struct findings *findings, struct replay *replay)
{
    struct finding *wait = NULL;
    vec_each (finding, &findings->list)
        if (!wait && is_replayed(finding) && has_option(&finding->whatif, "--no-wait", NULL))
            wait = finding;
    if (!wait)
        return;
    string_list options = {0}, waits = {0};
    strings_extend(&options, &wait->whatif);
    replay_waits(replay, true, MOST_WAITS_JOINED, &waits);
    vec_each (target, &waits)
        if (!has_option(&options, "--no-wait", *target)) {
            strings_add(&options, "--no-wait");
            strings_add(&options, *target);
        }
    struct saving all = saving_of(replay, &options, NULL, NULL);
    if (outdoes(all, wait->worth)) {
        drop_needless_waits(replay, &options, wait->whatif.count, &all);
        struct buffer others = {0};
        for (size_t i = wait->whatif.count + 1; i < options.count; i += 2)
            buffer_printf(&others, "%s%s", others.size ? ", " : "", options.items[i]);
        add_sentence(wait,
                     phrase_format("Removing only these saves %s: the host would then wait at %s, so the "
                                   "saving needs that removed too.",
                                   units_duration(wait->saved_ns).text, buffer_text(&others)));
        buffer_free(&others);
        strings_free(&wait->whatif);
        wait->whatif = options;
        options = (string_list){0};
        set_saving(wait, all);
        vec_sort(&findings->list, compare_findings);
    }
    strings_free(&options);
    strings_free(&waits);
}

static struct finding *first_ranked(struct findings *findings)
{
    vec_each (finding, &findings->list)
        if (is_ranked(finding))
            return finding;
    return NULL;
}

static bool recover_the_same(const struct finding *a, const struct finding *b, struct saving both)
{
    return both.ns != UNKNOWN && both.ns < MAX(a->saved_ns, b->saved_ns) + MIN(a->saved_ns, b->saved_ns) / 2;
}

/* Of two that recover the same time, the cause and the smaller change go first if they save nearly as much.
 */
static void put_causes_first(struct finding *first, struct finding *end, struct replay *replay)
{
    for (struct finding *later = first + 1; later < end; later++)
        for (struct finding *earlier = first; earlier < later; earlier++)
            if (is_replayed(earlier) && is_replayed(later) && later->row->rank > earlier->row->rank &&
                later->worth >= NOTABLE && later->worth * 100 >= earlier->worth * NEARLY_AS_MUCH_PERCENT &&
                recover_the_same(earlier, later, saving_of(replay, &earlier->whatif, &later->whatif, NULL))) {
                move_before(later, earlier);
                break;
            }
}

/* Says of the next few what each adds to the first, since savings do not simply add up. */
static void relate_to_first(struct finding *first, struct finding *end, struct replay *replay)
{
    for (struct finding *later = first + 1; is_replayed(first) && later < end; later++) {
        struct saving both =
            is_replayed(later) ? saving_of(replay, &first->whatif, &later->whatif, NULL) : NO_SAVING;
        /* What only some steps pay is measured by the mean, which does not compare with a median. */
        if (both.ns != UNKNOWN && later->mean_saved_ns == UNKNOWN && first->mean_saved_ns == UNKNOWN) {
            later->added_ns = MAX(both.ns - first->saved_ns, 0);
            later->added_share = MAX(both.share - first->saved_share, 0);
        }
    }
}

static void describe_afterwards(struct analysis *analysis, const struct finding *first, struct replay *replay)
{
    struct bottleneck after = {0};
    if (is_replayed(first) && saving_of(replay, &first->whatif, NULL, &after).ns != UNKNOWN)
        analysis->findings->afterwards = bottleneck_describe(analysis->trace, &after, true);
    vec_free(&after.work);
}

/* Work that starts late costs nothing while the host, which never waits for it, is the limit. */
static void discount_idle_delays(struct findings *findings, struct replay *replay)
{
    struct bottleneck path = {0};
    vec_each (finding, &findings->list) {
        if (finding->row != &CAUSES[CAUSE_QUEUED_IDLE] || !is_ranked(finding))
            continue;
        if (!path.length_ns)
            saving_of(replay, &(string_list){0}, NULL, &path);
        int64_t delays_ns = path.time_ns[SHARE_UNEXPLAINED] + path.time_ns[SHARE_LATENCY];
        double share = (double)delays_ns / (double)MAX(path.length_ns, 1);
        if (!path.length_ns || share * 2 > finding->worth)
            continue;
        finding->worth = share;
        add_sentence(finding, phrase_format("Little waits for that work: delays are %s of the critical path.",
                                            phrase_share(delays_ns, path.length_ns).text));
    }
    vec_free(&path.work);
    vec_sort(&findings->list, compare_findings);
}

static void compare_remedies(struct analysis *analysis, struct replay *replay)
{
    struct findings *findings = analysis->findings;
    discount_idle_delays(findings, replay);
    join_waits(findings, replay);
    cover_repeats(findings);
    struct finding *first = first_ranked(findings);
    if (first) {
        struct finding *end = MIN(first + MOST_REMEDIES_COMPARED, vec_last(&findings->list) + 1);
        put_causes_first(first, end, replay);
    }
    size_t count = findings->list.count;
    double most = 0;
    bool faulted = false;
    vec_each (finding, &findings->list) {
        most = is_ranked(finding) ? MAX(most, finding->worth) : most;
        faulted |= finding->row == &CAUSES[CAUSE_GPU_FAULT] ||
                   finding->row == &CAUSES[CAUSE_UNFINISHED_CALL] ||
                   finding->row == &CAUSES[CAUSE_HUNG_COLLECTIVE];
    }
    if (!faulted && !summary_start_up_in_span(analysis))
        bound_add(analysis, replay, most);
    if (findings->list.count > count) {
        for (first = findings->list.items; first->error;)
            first++;
        move_before(vec_last(&findings->list), first);
    } else if (first) {
        relate_to_first(first, MIN(first + MOST_REMEDIES_COMPARED, vec_last(&findings->list) + 1), replay);
        describe_afterwards(analysis, first, replay);
    }
}

/* NULL, with the reason in the analysis, if a prediction could not be trusted. */
static struct replay *open_replay(struct analysis *analysis)
{
    struct replay_scope scope = {&analysis->loops, analysis->replayed.from_ns, analysis->replayed.to_ns,
                                 analysis->loop ? MOST_EVENTS_TRIED : MOST_EVENTS_TRIED_WITHOUT_STEPS};
    struct replay *replay = NULL;
    struct error error;
    if (trace_has_notice(analysis->trace, NOTICE_DROPPED, 0) ||
        (double)analysis->unseen_ns > (double)analysis->span_ns * WORTHWHILE)
        error_format(&error, "the work that the trace lacks could take up all of them");
    else
        replay = replay_open(analysis->explainer, &scope, analysis->progress, &error);
    if (!replay && analysis->gpus)
        analysis->unpredicted = xstrdup(error.message);
    return replay;
}

bool savings_rank(struct analysis *analysis)
{
    struct findings *findings = analysis->findings;
    vec_each (finding, &findings->list)
        estimate_worth(analysis, finding);
    vec_sort(&findings->list, compare_findings);
    cover_repeats(findings);
    struct replay *replay = open_replay(analysis);
    replay_each(analysis, replay);
    findings->saves_per_step = replay ? replay_has_steps(replay) : findings->has_steps;
    if (replay)
        compare_remedies(analysis, replay);
    bool done =
        replay ? replay_goes_on(replay) : progress_report(analysis->progress, "trying remedies", 1, 1);
    replay_close(replay);
    return done;
}
