/* The program that the collector's tests record. Its arguments are steps, done in order:
 * `standin_program init launch=1000 sleep=300 kill`. */
#include "fake_cuda.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **next_step;

static long number(const char *value)
{
    return strtol(value, NULL, 0);
}

static _Atomic long clock_step_s;

/* Takes the place of libc's for the whole process. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? clock_step_s : 0;
    return result;
}

static void step_clock(const char *seconds)
{
    clock_step_s += number(seconds);
}

static void init(const char *value)
{
    fake_init();
}

static void launch(const char *count)
{
    for (long i = number(count); i > 0; i--)
        fake_launch("_Z4workv", false);
}

static void launch_named(const char *name)
{
    fake_launch(name, false);
}

/* As after a module is reloaded: one address, two names. */
static void reuse_name(const char *value)
{
    static char name[16] = "first";
    fake_launch(name, false);
    cuptiActivityFlushAll(0);
    memcpy(name, "second", sizeof "second");
    fake_launch(name, false);
}

static void launch_stuck(const char *value)
{
    fake_launch("_Z5stuckv", true);
}

static void upload(const char *bytes)
{
    fake_upload(number(bytes));
}

static void synchronise(const char *result)
{
    fake_simple_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, number(result));
}

static void get_device(const char *value)
{
    fake_simple_call(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, 0);
}

/* May come before `init`, as in programs that begin with a reset. */
static void reset(const char *value)
{
    fake_inject();
    fake_simple_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020, 0);
}

static void profiler(const char *on)
{
    fake_simple_call(number(on) ? CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStart_v4000
                                : CUPTI_RUNTIME_TRACE_CBID_cudaProfilerStop_v4000,
                     0);
}

/* Gives up after a minute, so that a failed test leaves nothing running. */
static void await(const char *path)
{
    for (int i = 0; access(path, F_OK) != 0; i++) {
        if (i == 12000)
            _exit(98);
        usleep(5000);
    }
}

static void touch(const char *path)
{
    FILE *file = fopen(path, "w");
    if (file)
        fclose(file);
}

/* Stays inside a call until the file exists, having made "blocked" to say so. */
static void block(const char *path)
{
    struct fake_call call;
    fake_enter(&call, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, NULL, NULL);
    touch("blocked");
    await(path);
    fake_exit(&call);
}

static void step(useconds_t pause_us)
{
    nvtxRangePushA("step");
    fake_upload(64);
    for (int layer = 0; layer < 12; layer++)
        fake_launch("_Z5layerv", false);
    fake_launch("_Z6updatev", false);
    synchronise("0");
    nvtxRangePop();
    usleep(pause_us);
}

/* Turns a training loop until the file exists, having made "looping" to say so. */
static void loop(const char *path)
{
    touch("looping");
    for (int i = 0; access(path, F_OK) != 0; i++) {
        if (i == 30000)
            _exit(98);
        step(2000);
    }
}

static void *launch_until(void *path)
{
    while (access(path, F_OK) != 0) {
        struct fake_call call;
        fake_enter(&call, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, NULL, NULL);
        usleep(500);
        fake_exit(&call);
    }
    return NULL;
}

/* Starts a thread that is nearly always in a launch, until the file exists. */
static void launch_beside(const char *path)
{
    pthread_t thread;
    pthread_create(&thread, NULL, launch_until, (void *)path);
    pthread_detach(thread);
}

static void slow_steps(const char *count)
{
    for (long i = number(count); i > 0; i--)
        step(30000);
}

/* Steps of a deep model, in which each pass keeps an even pace and then pauses for the other. */
static void deep_steps(const char *count)
{
    for (long i = 0; i < number(count) * 24; i++) {
        fake_launch(i / 12 % 2 ? "backward" : "forward", false);
        usleep(12000);
    }
}

static void expect_unstarted(const char *value)
{
    if (standin_is_started)
        exit(97);
}

static void expect_untraced(const char *value)
{
    if (standin_is_subscribed() || standin_kind_is_enabled(CUPTI_ACTIVITY_KIND_CONTEXT))
        exit(97);
}

/* A cudaSetDevice that finds no context, and stays until the file exists. */
static void make_context(const char *path)
{
    CUpti_CallbackId id = CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = &(int){0},
                               .functionReturnValue = &(int){0},
                               .correlationId = 1000000};
    standin_callback(CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
    await(path);
    data.callbackSite = CUPTI_API_EXIT;
    standin_callback(CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
}

static void *launch_on_thread(void *count)
{
    pthread_setname_np(pthread_self(), "worker");
    nvtxRangePushA("on a thread");
    launch(count);
    nvtxRangePop();
    return NULL;
}

/* THREADS,LAUNCHES: at most 16 threads run at once. */
static void threads(const char *counts)
{
    for (long left = number(counts); left > 0; left -= 16) {
        pthread_t batch[16];
        for (long i = 0; i < 16 && i < left; i++)
            pthread_create(&batch[i], NULL, launch_on_thread, strchr(counts, ',') + 1);
        for (long i = 0; i < 16 && i < left; i++)
            pthread_join(batch[i], NULL);
    }
}

static void *end_range(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void use_nvtx(const char *value)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, "registered")};
    nvtxNameOsThreadA(gettid(), "trainer");
    int levels[] = {nvtxRangePushA("outer"), nvtxDomainRangePushEx(domain, &event),
                    nvtxRangePushW(L"wide \u00b5\u2192\U0001f600")};
    nvtxMarkA("mark");
    int popped[] = {nvtxRangePop(), nvtxRangePop(), nvtxDomainRangePop(nvtxDomainCreateA("library")),
                    nvtxRangePop()};
    printf("%d %d %d %d %d %d %d\n", levels[0], levels[1], levels[2], popped[0], popped[1], popped[2],
           popped[3]);
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_t other;
    pthread_create(&other, NULL, end_range, &id);
    pthread_join(other, NULL);
}

static void push(const char *name)
{
    nvtxRangePushA(name);
}

static void pop(const char *value)
{
    nvtxRangePop();
}

static void migrate(const char *bytes)
{
    union standin_any_record record = {
        .unified = {.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                    .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                    .value = number(bytes),
                    .start = fake_now_ns(),
                    .end = fake_now_ns() + 1000,
                    .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE}};
    standin_record(&record, false);
    record.unified.counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT;
    standin_record(&record, false);
}

static void fill_queue(const char *value)
{
    union standin_any_record record = {.overhead = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                                    .overheadKind = 6 << 16,
                                                    .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
                                                    .objectId.pt = {getpid(), gettid()},
                                                    .start = fake_now_ns(),
                                                    .end = fake_now_ns() + 1}};
    record.words[sizeof record.overhead / 8] = 1; /* correlationId, in the versions that have it */
    standin_record(&record, false);
}

static void lend(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    *buffer = malloc(*bytes = 1 << 16);
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes)
{
    free(buffer);
}

/* As PyTorch's profiler does, even when it could not subscribe. */
static void take_buffers(const char *value)
{
    cuptiActivityRegisterCallbacks(lend, take_back);
}

static void fail_fatally(const char *value)
{
    standin_callback((CUpti_CallbackDomain)6, 1, &(struct {
                         CUptiResult result;
                         const char *message;
                     }){CUPTI_ERROR_UNKNOWN, "fatal"});
    cuptiUnsubscribe(NULL);
}

static void drop(const char *count)
{
    standin_drop_records(number(count));
}

static void correlation(const char *next)
{
    fake_set_next_correlation(number(next));
}

/* Waits until the collector has stopped tracing GPU work. */
static void await_untraced(const char *value)
{
    for (int i = 0; standin_kind_is_enabled(CUPTI_ACTIVITY_KIND_MEMCPY); i++) {
        if (i == 4000)
            exit(97);
        usleep(5000);
    }
}

static void await_traced(const char *value)
{
    while (!standin_kind_is_enabled(CUPTI_ACTIVITY_KIND_OVERHEAD))
        usleep(5000);
    usleep(50000);
}

static void flush(const char *value)
{
    cuptiActivityFlushAll(0);
}

static void sleep_ms(const char *ms)
{
    usleep(number(ms) * 1000);
}

/* The child does the steps up to "join", and leaves through exit; the parent waits and goes on from there. */
static void fork_child(const char *detach)
{
    fflush(NULL);
    pid_t child = fork();
    if (!child)
        return;
    while (strcmp(*next_step++, "join") != 0) {
    }
    if (!number(detach))
        waitpid(child, NULL, 0);
}

static void leave(const char *status)
{
    exit((int)number(status));
}

static void leave_at_once(const char *status)
{
    _exit((int)number(status));
}

static void leave_quickly(const char *status)
{
    quick_exit((int)number(status));
}

/* Ends in a way that no library can see. */
static void vanish(const char *status)
{
    syscall(SYS_exit_group, number(status));
}

static void raise_signal(const char *signal_number)
{
    if (number(signal_number) != SIGTERM)
        signal((int)number(signal_number), SIG_DFL); /* a sanitizer's handler would turn it into an exit */
    raise((int)number(signal_number));
}

static void replace_self(const char *value)
{
    execv("/proc/self/exe", next_step - 1);
}

static void close_descriptors(const char *value)
{
    for (int descriptor = 3; descriptor < 256; descriptor++)
        close(descriptor);
}

/* Overwrites the first records of the first two chunks, as a wild pointer might. */
static void scribble(const char *value)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    while (maps && fgets(line, sizeof line, maps))
        for (long chunk = 0; strstr(line, ".spool") && chunk < 2; chunk++)
            memset((char *)strtoul(line, NULL, 16) + (64 << 10) + chunk * (256 << 10) + 128, 0xa5, 4096);
    if (maps)
        fclose(maps);
}

static const struct {
    const char *name;
    void (*run)(const char *value);
} STEPS[] = {{"init", init},
             {"launch", launch},
             {"kernel", launch_named},
             {"reuse-name", reuse_name},
             {"stuck", launch_stuck},
             {"upload", upload},
             {"sync", synchronise},
             {"get-device", get_device},
             {"reset", reset},
             {"profiler", profiler},
             {"await", await},
             {"touch", touch},
             {"block", block},
             {"loop", loop},
             {"steps", slow_steps},

             {"launch-beside", launch_beside},
             {"deep-steps", deep_steps},
             {"unstarted", expect_unstarted},
             {"untraced", expect_untraced},
             {"make-context", make_context},
             {"threads", threads},
             {"nvtx", use_nvtx},
             {"push", push},
             {"pop", pop},
             {"migrate", migrate},
             {"queue-full", fill_queue},
             {"take-buffers", take_buffers},
             {"fatal", fail_fatally},
             {"drop", drop},
             {"correlation", correlation},
             {"await-untraced", await_untraced},

             {"await-traced", await_traced},
             {"flush", flush},
             {"sleep", sleep_ms},
             {"fork", fork_child},
             {"join", leave},
             {"exit", leave},
             {"_exit", leave_at_once},
             {"quick_exit", leave_quickly},
             {"vanish", vanish},
             {"step-clock", step_clock},
             {"raise", raise_signal},
             {"exec", replace_self},
             {"close-all", close_descriptors},
             {"scribble", scribble}};

int main(int argc, char **argv)
{
    for (next_step = argv + 1; *next_step;) {
        const char *step = *next_step++;
        size_t length = strcspn(step, "="), i = 0;
        while (strlen(STEPS[i].name) != length || strncmp(STEPS[i].name, step, length) != 0)
            if (++i == sizeof STEPS / sizeof STEPS[0])
                return fprintf(stderr, "unknown step %s\n", step), 96;
        STEPS[i].run(step[length] ? step + length + 1 : "0");
    }
    return 0;
}
