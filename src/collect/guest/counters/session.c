/* The library's entry: reads the plan, and picks replay or sampling. */
#include "collect/guest/counters/session.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const struct counters_host *host;
const struct plan *plan;

static const char *subject(void)
{
    return plan_refusal(plan->mode == PLAN_SAMPLE);
}

void session_refused(CUptiResult result)
{
    host->notice(
        NOTICE_NO_COUNTERS, "%s: %s.", subject(),
        result == CUPTI_ERROR_INVALID_CHIP_NAME
            ? "the program uses a kind of GPU that the recorder did not see; set CUDA_VISIBLE_DEVICES "
              "for cutline, not inside the program"
            : perf_explain(result).text);
}

void session_overhead(const struct counted_call *call, int64_t start_ns, const char *name)
{
    struct spool_overhead overhead = {CATEGORY_PROFILER, host->now_ns()};
    host->write(&(struct spool_entry){.type = RECORD_OVERHEAD,
                                      .tid = call->tid,
                                      .time_ns = start_ns,
                                      .key = call->correlation,
                                      SPOOL_FIELDS(overhead),
                                      SPOOL_TEXT(name)});
}

static const struct plan *map_plan(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" PLAN_FILE, host->spool_folder);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat status;
    void *mapped = fstat(file, &status) == 0 && status.st_size >= (off_t)sizeof *plan
                       ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                       : MAP_FAILED;
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

__attribute__((visibility("default"))) const struct counters_guest *
cutline_counters_start(const struct counters_host *given)
{
    host = given;
    if (!(plan = map_plan())) {
        host->notice(NOTICE_NO_COUNTERS,
                     "Counters could not be read: their plan is missing from the spool; choose "
                     "another --spool-dir.");
        return NULL;
    }
    bool replays = plan->mode == PLAN_REPLAY;
    if (!perf_load(host->cupti,
                   replays ? CUPTI_PROFILER_TYPE_RANGE_PROFILER : CUPTI_PROFILER_TYPE_PM_SAMPLING)) {
        host->notice(NOTICE_NO_COUNTERS, "%s: " PERF_TOO_OLD ".", subject());
        return NULL;
    }
    if (!replays)
        return &SAMPLING_GUEST;
    return launches_start() ? &REPLAYING_GUEST : NULL;
}
