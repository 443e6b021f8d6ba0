#include "collect/guest/library.h"

#include "collect/common/cupti_search.h"
#include "collect/guest/chunks.h"
#include "collect/guest/definitions.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum {
    LOADING_LIMIT_S = 3
};

struct cupti_library cupti;

static struct {
    CUpti_CallbackFunc callback;
    bool has_searched, is_found, is_subscribed;
    char failure[512];
} attempt;

#define LOAD(member, symbol) ((cupti.member = (__typeof__(cupti.member))dlsym(library, #symbol)) != NULL)
#define LOAD_AND(member, name) LOAD(member, cupti##name) &&

static bool load_functions(void *library)
{
    cupti.handle = library;
    (void)LOAD(executable_graph_id, cuptiGetGraphExecId);
    return CUPTI_FUNCTIONS(LOAD_AND) true;
}

const char *library_result_name(CUptiResult result)
{
    const char *name = NULL;
    return cupti.result_string(result, &name) == CUPTI_SUCCESS && name ? name : "an unknown CUPTI error";
}

/* True ends the search, in success or because no other copy could do better. */
static bool try_subscribing(void)
{
    CUptiResult result = cupti.subscribe(&cupti.subscriber, attempt.callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        snprintf(attempt.failure, sizeof attempt.failure,
                 "another profiler or debugger holds CUPTI, which serves one at a time; turn that one off "
                 "and record again");
        return true;
    }
    if (result != CUPTI_SUCCESS)
        snprintf(attempt.failure, sizeof attempt.failure,
                 "libcupti does not work with this driver or GPU (%s); " CUPTI_ADVICE,
                 library_result_name(result));
    attempt.is_subscribed = result == CUPTI_SUCCESS;
    return attempt.is_subscribed;
}

static bool try_library(void *unused, void *library)
{
    (void)unused;
    CUptiResult (*get_version)(uint32_t *) = (__typeof__(get_version))dlsym(library, "cuptiGetVersion");
    if (!get_version || get_version(&cupti.version) != CUPTI_SUCCESS || !load_functions(library)) {
        snprintf(attempt.failure, sizeof attempt.failure,
                 "the library found is not a usable libcupti; " CUPTI_ADVICE);
        return false;
    }
    if (cupti.version < CUPTI_OLDEST_VERSION || cupti.version > CUPTI_NEWEST_VERSION) {
        snprintf(attempt.failure, sizeof attempt.failure,
                 "the libcupti found has interface version %u, which cutline cannot read; " CUPTI_ADVICE,
                 cupti.version);
        return false;
    }
    return try_subscribing();
}

/* A child that is forked while a library is half loaded cannot load any. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_loading;

static void before_fork(void)
{
    holds_loading =
        pthread_mutex_timedlock(&loading, &(struct timespec){.tv_sec = time(NULL) + LOADING_LIMIT_S}) == 0;
}

static void after_fork(void)
{
    if (holds_loading)
        pthread_mutex_unlock(&loading);
}

static void search_library(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
    pthread_mutex_lock(&loading);
    attempt.is_found = cupti_search(chunks_settings->cupti_path, try_library, NULL);
    pthread_mutex_unlock(&loading);
    attempt.has_searched = true;
    const char *cause = dlerror(); /* which also keeps the program from finding our failures there */
    if (!*attempt.failure)
        snprintf(attempt.failure, sizeof attempt.failure,
                 "libcupti could not be loaded (%.256s); " CUPTI_ADVICE,
                 cause && *chunks_settings->cupti_path ? cause : "none was found");
}

/* There is one search only: a library that turned up later would start late. */
static bool subscribe(CUpti_CallbackFunc callback)
{
    attempt.callback = callback;
    attempt.is_subscribed = false;
    if (!attempt.has_searched)
        search_library();
    else if (attempt.is_found)
        try_subscribing();
    return attempt.is_subscribed;
}

void library_start(CUpti_CallbackFunc callback)
{
    if (subscribe(callback)) {
        cupti.unsubscribe(cupti.subscriber);
    } else if (!attempt.is_found) {
        char remark[sizeof attempt.failure + 64];
        snprintf(remark, sizeof remark, "an attach will see no CUDA work: %s; then restart the job",
                 attempt.failure);
        definitions_write(&(struct spool_entry){.type = RECORD_REMARK, SPOOL_TEXT(remark)});
    }
}

bool library_subscribe(CUpti_CallbackFunc callback)
{
    if (!subscribe(callback)) {
        definitions_notice(NOTICE_GPU_NOT_TRACED, "No CUDA calls or GPU work could be recorded: %s.",
                           attempt.failure);
        return false;
    }
    char version[16];
    snprintf(version, sizeof version, "%u", cupti.version);
    definitions_property("cupti_version", version);
    return true;
}

void *library_driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD),
         *function = driver ? dlsym(driver, name) : NULL;
    dlerror();
    return function;
}
