/* cutline record: runs a program and writes what it did with CUDA. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/output_file.h"
#include "cli/record_counters.h"
#include "cli/recorded.h"
#include "cli/verb.h"
#include "cli/warnings.h"
#include "collect/record/output_name.h"
#include "collect/record/recorder.h"
#include "collect/record/stacks/setting.h"

#include <unistd.h>

#define DEFAULT_FLUSH_INTERVAL_NS INT64_C(100000000)
#define DEFAULT_HANG_NS INT64_C(30000000000)
#define DEFAULT_SLOW_FACTOR 3
#define DEFAULT_SNAPSHOTS 3
#define FLUSHES_BEFORE_HANG 5
#define SHORTEST_TIME_NS INT64_C(1000000)
#define LONGEST_TIME_NS (INT64_C(1) << 58)
#define DEFAULT_SPOOL_SIZE "1G"
#define SMALLEST_SIZE_BYTES (INT64_C(1) << 20)

/* The options that need more than storing. */
struct choices {
    const char *output, *capture_range, *nvtx_capture, *capture_end, *max_size, *spool_size, *cupti, *stacks;
};

static bool choose_nvtx_range(const char *choice, struct spool_settings *settings, struct error *error)
{
    const char *at = strrchr(choice, '@');
    size_t length = at ? (size_t)(at - choice) : strlen(choice);
    if (!length || strlen(choice) >= sizeof settings->trigger_range)
        return error_set(error, "--nvtx-capture takes RANGE or RANGE@DOMAIN, of at most %zu bytes",
                         sizeof settings->trigger_range - 1);
    memcpy(settings->trigger_range, choice, length);
    snprintf(settings->trigger_domain, sizeof settings->trigger_domain, "%s", at ? at + 1 : "*");
    settings->trigger = TRIGGER_NVTX;
    return true;
}

static bool choose_trigger(const struct choices *choices, struct spool_settings *settings,
                           struct error *error)
{
    const char *range = choices->capture_range  ? choices->capture_range
                        : choices->nvtx_capture ? "nvtx"
                                                : "none";
    bool is_nvtx = strcmp(range, "nvtx") == 0;
    if (strcmp(range, "cudaProfilerApi") == 0)
        settings->trigger = TRIGGER_PROFILER_API;
    else if (!is_nvtx && strcmp(range, "none") != 0)
        return error_set(error, "--capture-range takes cudaProfilerApi, nvtx or none, not '%s'", range);
    if (is_nvtx != (choices->nvtx_capture != NULL))
        return error_set(error, "--capture-range nvtx and --nvtx-capture RANGE go together");
    if (is_nvtx && !choose_nvtx_range(choices->nvtx_capture, settings, error))
        return false;
    if (!choices->capture_end)
        return true;
    settings->trigger_once = strcmp(choices->capture_end, "stop") == 0;
    if (!settings->trigger_once && strcmp(choices->capture_end, "repeat") != 0)
        return error_set(error, "--capture-range-end takes stop or repeat, not '%s'", choices->capture_end);
    return settings->trigger != TRIGGER_NONE ||
           error_set(error, "--capture-range-end needs a --capture-range");
}

static bool choose_limits(const struct choices *choices, struct recording *recording, struct error *error)
{
    struct spool_settings *settings = &recording->settings;
    int64_t size_bytes;
    if (choices->max_size && (!units_parse_bytes(choices->max_size, &settings->max_trace_bytes) ||
                              settings->max_trace_bytes < SMALLEST_SIZE_BYTES))
        return error_set(error, "--max-size takes a size of 1M or more, such as 500M, not '%s'",
                         choices->max_size);
    if (!units_parse_bytes(choices->spool_size, &size_bytes) || size_bytes < SMALLEST_SIZE_BYTES ||
        size_bytes / SPOOL_CHUNK_BYTES > SPOOL_MAX_CHUNKS)
        return error_set(error, "--spool-size takes a size from 1M to 2G, not '%s'", choices->spool_size);
    settings->max_chunks = size_bytes / SPOOL_CHUNK_BYTES;
    if (settings->delay_ns < 0 || settings->delay_ns > LONGEST_TIME_NS || settings->duration_ns < 0 ||
        settings->duration_ns > LONGEST_TIME_NS)
        return error_set(error, "--delay and --duration take a time such as 30 (seconds) or 500ms");
    if (settings->flush_interval_ns < SHORTEST_TIME_NS || settings->flush_interval_ns > LONGEST_TIME_NS)
        return error_set(error, "--flush-interval takes a time of 1ms or more");
    if (!stack_setting_parse(choices->stacks, &settings->stacks))
        return error_set(error,
                         "--stacks takes a time with its unit, such as 200us, or all, none or auto, not '%s'",
                         choices->stacks);
    if (recording->live && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
        return error_set(error,
                         "--live needs a terminal; without one, run `cutline view` on the file from another");
    return true;
}

static bool choose_mode(const struct choices *choices, const struct recording *recording, bool counts,
                        struct error *error)
{
    const struct spool_settings *settings = &recording->settings;
    const char *mode = settings->stands_by  ? "--standby"
                       : settings->last_ns  ? "--last"
                       : settings->every_ns ? "--every"
                                            : NULL;
    bool keeps = settings->stands_by || settings->last_ns;
    const struct {
        const char *option;
        bool clashes;
    } others[] = {{"--last", settings->stands_by && settings->last_ns},
                  {"--every", keeps && settings->every_ns},
                  {"--delay", keeps && settings->delay_ns},
                  {"--duration", keeps && settings->duration_ns},
                  {"--live", keeps && recording->live},
                  {"--max-size", keeps && choices->max_size},
                  {"counters", keeps && counts},
                  {"--data", keeps && settings->data},
                  {"--unified-memory", settings->stands_by && settings->unified_memory},
                  {"--capture-range", settings->trigger != TRIGGER_NONE}};
    for (size_t i = 0; mode && i < COUNT_OF(others); i++)
        if (others[i].clashes)
            return error_set(error, "%s does not go with %s; leave one of them out", mode, others[i].option);
    if (settings->is_cold && !settings->stands_by)
        return error_set(error, "--cold needs --standby");
    if (settings->every_ns && (!settings->duration_ns || settings->duration_ns >= settings->every_ns))
        return error_set(error, "--every needs a shorter --duration, as in --every 60s -d 1s");
    if (!settings->last_ns && (recording->limits.hang_ns != UNKNOWN ||
                               recording->limits.slow_factor != UNKNOWN || recording->snapshots != UNKNOWN))
        return error_set(error, "--hang-after, --slow-step and --snapshots need --last, as in --last 10s");
    return true;
}

/* A time that was not given is UNKNOWN until here, so that a zero can be refused. */
static bool choose_time(const char *option, int64_t *time_ns, int64_t default_ns, struct error *error)
{
    bool is_given = *time_ns != UNKNOWN;
    *time_ns = is_given ? *time_ns : default_ns;
    return !is_given || (*time_ns >= SHORTEST_TIME_NS && *time_ns <= LONGEST_TIME_NS) ||
           error_set(error, "%s takes a time of 1ms or more, such as 10s", option);
}

static bool choose_triggers(struct recording *recording, struct error *error)
{
    struct trigger_limits *limits = &recording->limits;
    limits->slow_factor = limits->slow_factor == UNKNOWN ? DEFAULT_SLOW_FACTOR : limits->slow_factor;
    recording->snapshots = recording->snapshots == UNKNOWN ? DEFAULT_SNAPSHOTS : recording->snapshots;
    if (limits->slow_factor < 2)
        return error_set(error, "--slow-step takes a whole number of 2 or more");
    if (recording->snapshots < 0)
        return error_set(error, "--snapshots takes a number of files, or 0 for none");
    if (!choose_time("--hang-after", &limits->hang_ns, DEFAULT_HANG_NS, error))
        return false;
    /* GPU work is seen to finish only at a flush, or some flushes later if a long kernel holds it back. */
    int64_t least_ns = FLUSHES_BEFORE_HANG * recording->settings.flush_interval_ns;
    return !recording->settings.last_ns || limits->hang_ns >= least_ns ||
           error_set(error, "--hang-after takes %s or more; for less, shorten --flush-interval",
                     units_duration(least_ns).text);
}

static void summarise(const struct recording *recording, const struct recording_outcome *outcome)
{
    const struct drain_totals *totals = &outcome->totals;
    const struct spool_settings *settings = &recording->settings;
    if (!outcome->has_trace && !totals->processes) {
        verb_say("%s never initialised CUDA, so no trace was written; if it should have, run "
                 "`cutline doctor`, and check that no script clears CUDA_INJECTION64_PATH",
                 recording->command[0]);
        return;
    }
    if (settings->stands_by)
        return;
    struct trace *trace = outcome->has_trace ? trace_open(recording->path, &(struct error){0}) : NULL;
    if (trace) {
        warnings_say(trace, NULL);
        record_counters_summarise(recording, trace);
    }
    trace_close(trace);
    if (totals->processes && !totals->cuda_processes)
        verb_say("%s used NVTX but never initialised CUDA", recording->command[0]);
    else if (!totals->calls && spool_has_windows(settings))
        verb_say("no CUDA call fell in the part to be recorded; check --capture-range, --delay and --every");
    if (outcome->has_trace)
        recorded_say(recording->path, totals);
}

static int record(const struct verb *verb, struct recording *recording, const char *cupti,
                  struct counters_request counters)
{
    const char *other = getenv("CUDA_INJECTION64_PATH");
    if (cupti && !realpath(cupti, recording->settings.cupti_path)) {
        verb_say("cannot find %s; give --cupti the path of libcupti.so.12 or libcupti.so.13", cupti);
        return EXIT_FAILED;
    }
    if (!record_counters_plan(verb, counters, recording))
        return EXIT_USAGE;
    if (other && *other && strcmp(other, "none") != 0)
        verb_say("taking the place of %s, since CUDA loads one tool at a time", other);
    struct error error;
    struct recording_outcome outcome;
    bool recorded = recorder_run(recording, &outcome, &error);
    if (outcome.rescued_path)
        recording->path = outcome.rescued_path;
    if (recorded)
        summarise(recording, &outcome);
    else
        verb_fail(&error);
    free(outcome.rescued_path);
    return recorded || outcome.status ? outcome.status : EXIT_FAILED;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct choices choices = {.output = DEFAULT_TRACE, .spool_size = DEFAULT_SPOOL_SIZE, .stacks = "auto"};
    struct recording recording = {
        .settings = {.flush_interval_ns = DEFAULT_FLUSH_INTERVAL_NS, .every_ns = UNKNOWN, .last_ns = UNKNOWN},
        .limits = {UNKNOWN, UNKNOWN},
        .snapshots = UNKNOWN,
        .spool_parent = spool_default_parent(),
        .wait_ns = UNKNOWN,
        .say = verb_say};
    struct spool_settings *settings = &recording.settings;
    struct counters_request counters = NO_COUNTER_CHOICE;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the trace; %h is the host, %p the pid, %r the rank",
         .text = &choices.output},
        {"force", 'f', NULL, "replace an existing file", .on = &recording.force},
        KEEP_ARGUMENTS_FLAG(&settings->keep_arguments),
        {"live", 0, NULL, "watch in the viewer; the program's output goes to FILE.log",
         .on = &recording.live},
        {"capture-range", 'c', "KIND", "record only inside cudaProfilerApi or nvtx ranges",
         .text = &choices.capture_range},
        {"nvtx-capture", 'p', "RANGE", "that NVTX range, as NAME or NAME@DOMAIN",
         .text = &choices.nvtx_capture, .once = true},
        {"capture-range-end", 0, "THEN", "repeat (the default), or stop after the first",
         .text = &choices.capture_end},
        {"delay", 'y', "TIME", "start recording after this long", .duration_ns = &settings->delay_ns},
        {"duration", 'd', "TIME", "stop recording after this long", .duration_ns = &settings->duration_ns},
        {"every", 0, "TIME", "record for --duration again and again, this often",
         .duration_ns = &settings->every_ns},
        {"standby", 0, NULL, "record nothing until `cutline attach` asks", .on = &settings->stands_by},
        {"cold", 0, NULL, "with --standby, load no CUPTI until then, at the risk of a hang",
         .on = &settings->is_cold},
        {"last", 0, "TIME", "keep only this much, for `cutline snapshot`, a trigger or the end",
         .duration_ns = &settings->last_ns},
        {"hang-after", 0, "TIME", "with --last, save when a call or kernel is stuck this long (30s)",
         .duration_ns = &recording.limits.hang_ns},
        {"slow-step", 0, "FACTOR", "with --last, save when a step is this many times slower (3)",
         .integer = &recording.limits.slow_factor},
        {"snapshots", 0, "COUNT", "with --last, the most files that each trigger saves (3)",
         .integer = &recording.snapshots},
        {"wait", 0, "TIME", "how long to wait for leftover processes to use CUDA (10s)",
         .duration_ns = &recording.wait_ns},
        {"max-size", 0, "SIZE", "stop recording before the trace outgrows this", .text = &choices.max_size},
        {"all-calls", 0, NULL, "include bookkeeping calls such as cudaGetDevice", .on = &settings->all_calls},
        {"stacks", 0, "WHICH", "stacks of calls slower than a time such as 1ms, or all, none or auto",
         .text = &choices.stacks},
        {"no-host-samples", 0, NULL, "do not sample what the program's threads are doing",
         .on = &settings->no_host_samples},
        {"data", 0, NULL, "note which buffers each copy, memset and kernel touches", .on = &settings->data},
        {"unified-memory", 0, NULL, "record migrations and page faults", .on = &settings->unified_memory},
        COUNTER_FLAGS(&counters),
        {"flush-interval", 0, "TIME", "how often GPU times are collected (100ms)",
         .duration_ns = &settings->flush_interval_ns},
        {"spool-dir", 0, "FOLDER", "where records wait for the recorder", .text = &recording.spool_parent},
        {"spool-size", 0, "SIZE", "the most that may wait, for each process (1G)",
         .text = &choices.spool_size},
        {"cupti", 0, "PATH", "the libcupti to load", .text = &choices.cupti},
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (!argc)
        return verb_misused(verb, "name the program to record");
    argv[argc] = NULL;
    recording.command = argv;
    struct error error;
    char *path = NULL;
    if (!choose_trigger(&choices, settings, &error) || !choose_limits(&choices, &recording, &error) ||
        !choose_time("--every", &settings->every_ns, 0, &error) ||
        !choose_time("--last", &settings->last_ns, 0, &error) ||
        !choose_mode(&choices, &recording, counters.metrics || counters.sampling, &error) ||
        !choose_triggers(&recording, &error) ||
        !(recording.path = path = output_name_expand(choices.output, &error)))
        return verb_misused(verb, "%s", error.message);
    if (settings->stands_by && strcmp(choices.output, DEFAULT_TRACE) != 0)
        verb_say("--standby writes no trace itself; give -o to `cutline attach`");
    if (settings->stands_by)
        recording.path = NULL;
    int status = record(verb, &recording, choices.cupti, counters);
    counters_free_plan(&recording.counters);
    free(path);
    return status;
}

const struct verb verb_record = {"record", "[-o FILE] [OPTIONS] -- COMMAND...",
                                 "run a program and record its CUDA calls and GPU work", run, true};
