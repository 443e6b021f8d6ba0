#include "collect/guest/counters.h"

#include "collect/common/counter_plan.h"
#include "collect/guest/library.h"
#include "collect/guest/streams.h"
#include "collect/guest/window.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

const struct counters_guest *counters;

static _Thread_local bool calling;

static void write_entry(const struct spool_entry *entry)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct chunk_writer writer = {.content = CONTENT_GPU};
    pthread_mutex_lock(&lock);
    chunks_write(&writer, entry);
    pthread_mutex_unlock(&lock);
}

static void pause_kernel_records(bool paused)
{
    if (paused)
        cupti.disable_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    else if (window_is_open())
        cupti.enable_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void *open_beside_self(void)
{
    Dl_info self;
    char path[PATH_MAX];
    const char *slash = dladdr(&counters, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    snprintf(path, sizeof path, "%.*s/" PLAN_LIBRARY, (int)(slash - self.dli_fname), self.dli_fname);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void counters_start(void)
{
    static struct counters_host host = {.now_ns = clock_now_ns,
                                        .is_recording = window_is_open,
                                        .is_over = window_is_over,
                                        .write = write_entry,
                                        .text_id = definitions_text,
                                        .notice = definitions_notice,
                                        .pause_kernel_records = pause_kernel_records};
    host.cupti = cupti.handle;
    host.spool_folder = getenv(SPOOL_VARIABLE);
    host.flush_interval_ns = chunks_settings->flush_interval_ns;
    void *library = open_beside_self();
    __typeof__(cutline_counters_start) *start =
        library ? (__typeof__(start))dlsym(library, COUNTERS_ENTRY) : NULL;
    if (start)
        counters = start(&host);
    else
        definitions_notice(NOTICE_NO_COUNTERS,
                           "Counters could not be read: " PLAN_LIBRARY
                           " could not be loaded; copy it from the build folder to lie beside "
                           "libcutline-inject.so.");
    dlerror(); /* the program must not find our failures there */
}

void counters_call(struct guest_thread *thread, const struct call_kind *kind, bool is_driver,
                   const CUpti_CallbackData *data)
{
    struct counted_call call = {.data = data,
                                .class = kind->class,
                                .is_driver = is_driver,
                                .tid = thread->tid,
                                .correlation = thread->call.correlation,
                                .detail = &thread->call.arguments.detail};
    if (is_driver && kind->class == API_LAUNCH) {
        struct arguments launch;
        arguments_read(kind, data->functionParams, &launch);
        call.function = launch.function;
        call.is_captured = streams_is_capturing(call.detail->stream);
        call.stream = !launch.stream && kind->per_thread ? CU_STREAM_PER_THREAD : launch.stream;
    }
    calling = true;
    counters->call(&call);
    calling = false;
}

bool counters_are_calling(void)
{
    return calling;
}
