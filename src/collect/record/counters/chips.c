#include "collect/record/counters/chips.h"

#include "collect/common/cupti_search.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct opening {
    CUpti_ProfilerType type;
    bool found_any;
};

static bool accept_library(void *context, void *library)
{
    struct opening *opening = context;
    opening->found_any = true;
    return perf_load(library, opening->type);
}

static bool open_library(const struct counters_request *request, struct error *error)
{
    struct opening opening = {chips_profiler(request), false};
    return cupti_search(request->cupti, accept_library, &opening) ||
           error_set(error, "%s",
                     opening.found_any ? PERF_TOO_OLD : "libcupti could not be loaded; " CUPTI_ADVICE);
}

static enum counters_outcome name_chip(const char *chip, struct chips *chips, struct error *error)
{
    CUpti_Profiler_Host_GetSupportedChips_Params known =
        PARAMS(Profiler_Host_GetSupportedChips, .numChips = 0);
    CUptiResult result = perf.ProfilerHostGetSupportedChips(&known);
    if (result) {
        error_format(error,
                     "CUPTI cannot list its chips (%s); check that libnvperf_host.so lies beside libcupti",
                     perf_result_name(result));
        return COUNTERS_UNAVAILABLE;
    }
    error_format(error, "CUPTI knows no chip '%.64s'; choose one of", chip);
    for (size_t i = 0; i < known.numChips; i++) {
        if (strcasecmp(chip, known.ppChipNames[i]) == 0) {
            snprintf(chips->names[chips->count++], PLAN_CHIP_BYTES, "%s", known.ppChipNames[i]);
            return COUNTERS_READY;
        }
        error_format(error, "%s %s", error->message, known.ppChipNames[i]);
    }
    return COUNTERS_MISUSED;
}

static int count_devices(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuInit) *initialise = driver ? (__typeof__(initialise))dlsym(driver, "cuInit") : NULL;
    __typeof__(cuDeviceGetCount) *get_count =
        driver ? (__typeof__(get_count))dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    return initialise && get_count && initialise(0) == CUDA_SUCCESS && get_count(&count) == CUDA_SUCCESS
               ? count
               : 0;
}

static void add_chip(struct chips *chips, const char *name)
{
    for (size_t i = 0; i < chips->count; i++)
        if (strcmp(chips->names[i], name) == 0)
            return;
    if (chips->count < PLAN_MAX_CHIPS)
        snprintf(chips->names[chips->count++], PLAN_CHIP_BYTES, "%s", name);
}

struct probe {
    struct chips chips;
    struct error error;
};

/* A chip may have a name even where its counters are forbidden; the traced process then reports that. */
static void look_at_devices(struct probe *probe)
{
    unsetenv("CUDA_INJECTION64_PATH");
    int devices = count_devices();
    CUptiResult first = devices ? perf.ProfilerInitialize(&PARAMS(Profiler_Initialize, .pPriv = NULL)) : 0;
    for (int device = 0; device < devices; device++) {
        const char *name;
        CUptiResult result = perf_chip_name((size_t)device, &name);
        if (!result)
            add_chip(&probe->chips, name);
        first = first ? first : result;
    }
    error_format(&probe->error, "%s",
                 devices ? perf_explain(first).text : "no NVIDIA GPU was found; run `cutline doctor`");
}

/* In a child, because starting CUDA makes threads, which would take the recorder's signals. */
static bool probe_machine(struct chips *chips, struct error *error)
{
    struct probe probe = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error,
                         "the GPUs could not be examined, for lack of file descriptors; raise ulimit -n");
    pid_t child = fork();
    if (child == 0) {
        look_at_devices(&probe);
        _exit(write(ends[1], &probe, sizeof probe) != sizeof probe);
    }
    close(ends[1]);
    bool answered = child > 0 && read(ends[0], &probe, sizeof probe) == sizeof probe;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (!answered)
        return error_set(error, "CUDA or CUPTI crashed while examining the GPUs; run `cutline doctor`");
    *chips = probe.chips;
    *error = probe.error;
    return chips->count > 0;
}

enum counters_outcome chips_find(const struct counters_request *request, struct chips *chips,
                                 struct error *error)
{
    *chips = (struct chips){0};
    if (!open_library(request, error))
        return COUNTERS_UNAVAILABLE;
    if (request->chip)
        return name_chip(request->chip, chips, error);
    return probe_machine(chips, error) ? COUNTERS_READY : COUNTERS_UNAVAILABLE;
}
