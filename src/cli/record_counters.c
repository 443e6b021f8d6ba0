#include "cli/record_counters.h"

#include "cli/counter_report.h"
#include "collect/common/counter_plan.h"
#include "explain/stats/totals.h"

#include <inttypes.h>

#define DEFAULT_INTERVAL_NS INT64_C(200000)
#define SHORTEST_INTERVAL_NS INT64_C(10000)
#define LONGEST_INTERVAL_NS INT64_C(1000000000)
#define MANY_PASSES 20

static bool check(struct counters_request *choice, struct error *error)
{
    if (choice->metrics && choice->sampling)
        return error_set(error, "--metrics and --gpu-metrics need the same hardware; record once with each");
    if (!choice->metrics && (choice->kernels || choice->excluded || choice->launch_skip != UNKNOWN ||
                             choice->launch_count != UNKNOWN))
        return error_set(error,
                         "--kernel, --exclude-kernel, --launch-skip and --launch-count need --metrics");
    if (!choice->sampling && choice->interval_ns != UNKNOWN)
        return error_set(error, "--gpu-metrics-interval needs --gpu-metrics");
    choice->launch_skip = choice->launch_skip == UNKNOWN ? 0 : choice->launch_skip;
    choice->launch_count = choice->launch_count == UNKNOWN ? INT64_MAX : choice->launch_count;
    choice->interval_ns = choice->interval_ns == UNKNOWN ? DEFAULT_INTERVAL_NS : choice->interval_ns;
    if (choice->launch_skip < 0 || choice->launch_count < 1)
        return error_set(error, "--launch-skip takes 0 or more, and --launch-count 1 or more");
    if (choice->interval_ns < SHORTEST_INTERVAL_NS || choice->interval_ns > LONGEST_INTERVAL_NS)
        return error_set(error, "--gpu-metrics-interval takes a time from 10us to 1s");
    return true;
}

static void announce(const struct counters_request *choice, const struct counters_plan *plan)
{
    vec_each (chip, &plan->chips) {
        bool is_slow = chip->passes >= MANY_PASSES && choice->launch_count == INT64_MAX;
        verb_say("reading %s metric%s on the %s takes %" PRId64 " pass%s of each chosen kernel%s",
                 units_count(chip->metrics).text, units_plural(chip->metrics), chip->name, chip->passes,
                 chip->passes == 1 ? "" : "es", is_slow ? "; --kernel and --launch-count choose fewer" : "");
    }
}

bool record_counters_plan(const struct verb *verb, struct counters_request choice,
                          struct recording *recording)
{
    struct error error;
    if (!check(&choice, &error)) {
        verb_misused(verb, "%s", error.message);
        return false;
    }
    if (!choice.metrics && !choice.sampling)
        return true;
    choice.cupti = recording->settings.cupti_path;
    enum counters_outcome outcome = counters_plan(&choice, &recording->counters, &error);
    recording->settings.counters = outcome == COUNTERS_READY;
    if (outcome == COUNTERS_MISUSED)
        verb_say("%s", error.message);
    else if (outcome == COUNTERS_UNAVAILABLE)
        error_format(&recording->counters.obstacle, "%s: %s.", plan_refusal(choice.sampling), error.message);
    else if (!choice.sampling)
        announce(&choice, &recording->counters);
    return outcome != COUNTERS_MISUSED;
}

static void summarise_samples(struct trace *trace)
{
    if (!totals_load_series(trace) && !trace_has_notice(trace, NOTICE_NO_COUNTERS, 0))
        verb_say("there are no samples: either the GPU was in use for less than two intervals (lower "
                 "--gpu-metrics-interval), or a signal or _exit ended the process before they were flushed "
                 "(lower --flush-interval)");
}

static void summarise_launches(struct trace *trace)
{
    int64_t measured = counter_report_omissions(trace);
    if (measured)
        verb_say("read the counters of %s launch%s; see them with: cutline stats --report counters",
                 units_count(measured).text, measured == 1 ? "" : "es");
    else if (!trace_has_notice(trace, NOTICE_NO_COUNTERS, 0))
        verb_say("no launch was measured; check --kernel and --launch-skip against `cutline stats`");
}

void record_counters_summarise(const struct recording *recording, struct trace *trace)
{
    if (!recording->settings.counters)
        return;
    if (((const struct plan *)recording->counters.file.data)->mode == PLAN_SAMPLE)
        summarise_samples(trace);
    else
        summarise_launches(trace);
}
