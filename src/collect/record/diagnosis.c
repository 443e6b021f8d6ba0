#include "collect/record/diagnosis.h"

#include "base/buffer.h"
#include "base/units.h"
#include "collect/common/cupti_search.h"
#include "collect/record/launch.h"
#include "collect/record/spool_folder.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROOMY_SPOOL_BYTES (INT64_C(256) << 20)

/* The few CUDA and CUPTI functions used here take plain integers, so this needs no Toolkit to build. */
enum {
    CUDA_NO_DEVICE = 100,
    CUPTI_HAS_SUBSCRIBER = 39,
    CUPTI_KIND_CONCURRENT_KERNEL = 10,
    PROBE_LIMIT_S = 60
};

void diagnosis_add(diagnosis_list *list, const char *check, enum health health, const char *remedy,
                   const char *format, ...)
{
    struct diagnosis diagnosis = {.health = health};
    snprintf(diagnosis.check, sizeof diagnosis.check, "%s", check);
    snprintf(diagnosis.remedy, sizeof diagnosis.remedy, "%s", health == HEALTH_OK ? "" : remedy);
    array_print_arguments(diagnosis.found, format);
    vec_push(list, diagnosis);
}

static void check_collector(diagnosis_list *list)
{
    struct error error;
    char *library = launch_find_library(&error);
    if (!library)
        diagnosis_add(list, "collector", HEALTH_FAILED, error.message, "the injected library is missing");
    else if (!dlopen(library, RTLD_NOW))
        diagnosis_add(list, "collector", HEALTH_FAILED, "build cutline on this machine", "%s", dlerror());
    else
        diagnosis_add(list, "collector", HEALTH_OK, "", "%s", library);
    free(library);
}

static bool check_driver(diagnosis_list *list)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*initialise)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int (*get_count)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int version = 0, count = 0, result;
    if (!initialise || !get_version || !get_count)
        diagnosis_add(list, "driver", HEALTH_FAILED,
                      "install NVIDIA's driver, or start the container with access to a GPU; reading traces "
                      "needs neither",
                      "libcuda.so.1 could not be loaded");
    else if ((result = initialise(0)) || (result = get_version(&version)) || (result = get_count(&count)))
        diagnosis_add(list, "driver", HEALTH_FAILED,
                      result == CUDA_NO_DEVICE
                          ? "check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists a GPU"
                          : "run nvidia-smi; after a driver upgrade, restart the machine",
                      "the driver does not start (CUDA error %d)", result);
    else
        diagnosis_add(list, "driver", version >= 12000 ? HEALTH_OK : HEALTH_FAILED,
                      "install driver 525 or later", "supports CUDA %d.%d, with %d GPU%s", version / 1000,
                      version % 1000 / 10, count, units_plural(count));
    return count > 0;
}

static void ignore_callback(void)
{
}

/* Only the last library that was tried is reported. */
struct cupti_probe {
    bool has_driver;
    diagnosis_list attempts;
};

static bool probe_cupti(void *context, void *library)
{
    struct cupti_probe *probe = context;
    int (*get_version)(uint32_t *) = dlsym(library, "cuptiGetVersion");
    int (*subscribe)(void **, void (*)(void), void *) = dlsym(library, "cuptiSubscribe");
    int (*enable)(int) = dlsym(library, "cuptiActivityEnable");
    Dl_info where;
    uint32_t version = 0;
    void *subscriber;
    if (!get_version || !subscribe || !enable || !dladdr(subscribe, &where))
        return false;
    if (!probe->has_driver) { /* some versions crash when called without one */
        diagnosis_add(&probe->attempts, "cupti", HEALTH_WARNING, "mend the driver first",
                      "%s, which cannot be tried without a GPU", where.dli_fname);
        return true;
    }
    int result = get_version(&version);
    bool readable = version >= CUPTI_OLDEST_VERSION && version <= CUPTI_NEWEST_VERSION;
    if (!result && readable && !(result = subscribe(&subscriber, ignore_callback, NULL)))
        result = enable(CUPTI_KIND_CONCURRENT_KERNEL);
    if (result)
        diagnosis_add(&probe->attempts, "cupti", HEALTH_FAILED,
                      result == CUPTI_HAS_SUBSCRIBER ? "leave the other profiler or debugger" : CUPTI_ADVICE,
                      "%s does not work with this driver or GPU (CUPTI error %d)", where.dli_fname, result);
    else
        diagnosis_add(&probe->attempts, "cupti", readable ? HEALTH_OK : HEALTH_FAILED, CUPTI_ADVICE,
                      "%s, interface version %u", where.dli_fname, version);
    return readable && !result;
}

static void check_cupti(diagnosis_list *list, const char *path, bool has_driver)
{
    struct cupti_probe probe = {.has_driver = has_driver};
    cupti_search(path, probe_cupti, &probe);
    if (probe.attempts.count)
        vec_push(list, *vec_last(&probe.attempts));
    else
        diagnosis_add(
            list, "cupti", path ? HEALTH_FAILED : HEALTH_WARNING, CUPTI_ADVICE, "%s",
            path ? "that file is not a libcupti that can be loaded"
                 : "none was found, so only programs that bring their own, as PyTorch does, can be recorded");
    vec_free(&probe.attempts);
}

/* In a child, since a mismatched driver or CUPTI may crash or hang whoever loads it. */
static void check_libraries(diagnosis_list *list, const char *cupti_path)
{
    int results[2], status = -1;
    pid_t child = pipe2(results, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        diagnosis_list found = {0};
        alarm(PROBE_LIMIT_S);
        unsetenv("CUDA_INJECTION64_PATH");
        check_collector(&found);
        check_cupti(&found, cupti_path, check_driver(&found));
        _exit(write(results[1], found.items, found.count * sizeof *found.items) < 0);
    }
    if (child > 0) {
        close(results[1]);
        waitpid(child, &status, 0);
        for (struct diagnosis next; read(results[0], &next, sizeof next) == sizeof next;)
            vec_push(list, next);
        close(results[0]);
    }
    if (status)
        diagnosis_add(list, "cupti", HEALTH_FAILED, CUPTI_ADVICE,
                      "loading the driver and CUPTI crashed or hung");
}

static void check_permissions(diagnosis_list *list)
{
    static const char DEVICE[] = "/dev/nvidiactl";
    if (access(DEVICE, R_OK | W_OK) != 0 && errno == EACCES)
        diagnosis_add(list, "permissions", HEALTH_FAILED, "join the group that owns it, often video",
                      "%s is closed to this user", DEVICE);
    else if (access(".", W_OK) != 0)
        diagnosis_add(list, "permissions", HEALTH_WARNING, "record with -o and a path elsewhere",
                      "this folder is not writable");
    else
        diagnosis_add(list, "permissions", HEALTH_OK, "",
                      "this folder is writable, and tracing needs no privilege");
}

static void check_spool(diagnosis_list *list)
{
    const char *parent = spool_default_parent(), *remedy = "record with --spool-dir and a roomy local folder";
    int64_t room_bytes = free_disk_bytes(parent);
    spool_folder_list unowned = spool_folder_orphans(parent);
    int orphans = 0;
    vec_each (folder, &unowned) {
        orphans += spool_folder_has_processes(folder);
        spool_folder_close(folder);
    }
    vec_free(&unowned);
    if (access(parent, W_OK | X_OK) != 0)
        diagnosis_add(list, "spool", HEALTH_FAILED, remedy, "%s: %s", parent, strerror(errno));
    else if (orphans)
        diagnosis_add(list, "spool", HEALTH_WARNING,
                      "open their traces to recover them, or remove the folders cutline-spool-* there",
                      "%s holds %d spool%s whose recorder died", parent, orphans, units_plural(orphans));
    else
        diagnosis_add(list, "spool", room_bytes < ROOMY_SPOOL_BYTES ? HEALTH_WARNING : HEALTH_OK, remedy,
                      "%s, with %s free", parent, units_bytes(room_bytes).text);
}

static void check_environment(diagnosis_list *list)
{
    const char *tool = getenv("CUDA_INJECTION64_PATH"), *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (tool && *tool && strcmp(tool, "none") != 0)
        diagnosis_add(list, "environment", HEALTH_WARNING,
                      "leave that tool, or let `cutline record` take its place",
                      "CUDA_INJECTION64_PATH already loads %s", tool);
    else if (blocking && strcmp(blocking, "1") == 0)
        diagnosis_add(list, "environment", HEALTH_WARNING, "unset it to see the program's real overlap",
                      "CUDA_LAUNCH_BLOCKING=1 makes every launch wait");
    else
        diagnosis_add(list, "environment", HEALTH_OK, "", "no other tool is injected");
}

void diagnose_recording(diagnosis_list *list, const char *cupti_path)
{
    check_libraries(list, cupti_path);
    check_permissions(list);
    check_spool(list);
    check_environment(list);
}
