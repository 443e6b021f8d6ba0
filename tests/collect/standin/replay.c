/* Plays a tape (tape.h) from standard input through the stand-in, each of its threads on a thread of its
 * own. The collector sees the tape's times, moved to the present. */
#include "fake_cuda.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_THREADS = 64,
    BLOCK_BYTES = 4096,
    MAX_BLOCKS = 256
};

struct player {
    uint64_t taped_tid;
    uint32_t tid;
    sem_t go;
    pthread_t thread;
};

static struct player players[MAX_THREADS];
static size_t player_count;
static sem_t done;
static char *rest; /* of the line being played */
static void (*action)(void);
static const char *name;
static int64_t shift_ns, boot_shift_ns; /* from the tape's times to CUPTI's, and to CLOCK_BOOTTIME */
static _Thread_local int64_t taped_now_ns;
static _Alignas(8) char blocks[MAX_BLOCKS][BLOCK_BYTES];
static size_t block_count;

/* Takes the place of libc's for the whole process. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_BOOTTIME || !taped_now_ns)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){taped_now_ns / 1000000000, taped_now_ns % 1000000000};
    return 0;
}

static uint64_t next_number(void)
{
    return strtoull(rest, &rest, 16);
}

static void *next_handle(void)
{
    return (void *)next_number();
}

static void read_bytes(char *to)
{
    for (; *rest && *rest != ' '; rest += 2)
        *to++ = (char)strtoul((char[]){rest[0], rest[1], 0}, NULL, 16);
}

static char *new_block(void)
{
    if (block_count == MAX_BLOCKS)
        abort();
    return memset(blocks[block_count++], 0, BLOCK_BYTES);
}

static void apply_patch(char *block)
{
    char *place = block + next_number();
    if (*rest++ == '=') {
        read_bytes(place);
        return;
    }
    char **pointer = (char **)place;
    if (*pointer < blocks[0] ||
        *pointer >= blocks[MAX_BLOCKS - 1]) /* it still holds the real run's address */
        *pointer = new_block();
    apply_patch(*pointer);
}

static void play_call(void)
{
    int64_t time_ns = (int64_t)next_number();
    if (!boot_shift_ns) {
        struct timespec now;
        clock_gettime(CLOCK_BOOTTIME, &now);
        taped_now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
        boot_shift_ns = taped_now_ns - time_ns;
        shift_ns = fake_now_ns() - time_ns;
    }
    CUpti_CallbackDomain domain = next_number();
    CUpti_CallbackId id = next_number();
    CUpti_CallbackData data = {.callbackSite = next_number(), .symbolName = name};
    data.correlationId = next_number();
    data.context = next_handle();
    data.contextUid = next_number();
    int result = (int)next_number();
    data.functionReturnValue = &result;
    rest += 1 + strcspn(rest + 1, " ");
    block_count = 0;
    char *parameters = new_block();
    while (*rest)
        apply_patch(parameters);
    data.functionParams = parameters;
    taped_now_ns = time_ns + boot_shift_ns;
    standin_callback(domain, id, &data);
    taped_now_ns = 0;
    name = NULL;
}

static void play_resource(void)
{
    CUpti_CallbackId id = next_number();
    CUpti_GraphData graph;
    CUpti_ResourceData data = {.context = next_handle(), .resourceDescriptor = &graph};
    data.resourceHandle.stream = next_handle();
    graph.graph = next_handle();
    graph.originalGraph = next_handle();
    graph.node = next_handle();
    graph.originalNode = next_handle();
    graph.nodeType = next_number();
    graph.dependency = next_handle();
    graph.graphExec = next_handle();
    standin_callback(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

static void play_id(void)
{
    void *handle = next_handle();
    standin_set_id(handle, next_number());
}

static void play_sizes(void)
{
    static size_t sizes[MAX_BLOCKS];
    void *function = next_handle();
    for (size_t i = 0; i < MAX_BLOCKS - 1 && (sizes[i] = next_number()); i++) {
    }
    standin_set_parameters(function, sizes);
}

static void shift_times(void *place)
{
    uint64_t times[2];
    memcpy(times, place, sizeof times);
    for (int i = 0; i < 2; i++)
        times[i] += times[i] ? shift_ns : 0;
    memcpy(place, times, sizeof times);
}

static void play_record(void)
{
    union standin_any_record record = {.words = {0}};
    rest++;
    read_bytes((char *)&record);
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        record.kernel.name = name;
    if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) {
        record.device.name = name;
    } else if (record.kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
        shift_times((char *)&record + offsetof(CUpti_ActivityOverhead, start));
        for (size_t i = 0; i < player_count; i++)
            if (players[i].taped_tid == record.overhead.objectId.pt.threadId) {
                record.overhead.objectId.pt.threadId = players[i].tid;
                break;
            }
    } else if (record.kind != CUPTI_ACTIVITY_KIND_CONTEXT && record.kind != CUPTI_ACTIVITY_KIND_STREAM) {
        shift_times((char *)&record + offsetof(CUpti_ActivityKernel9, start));
    }
    standin_record(&record, false);
    name = NULL;
}

static void *play_when_told(void *context)
{
    struct player *player = context;
    player->tid = gettid();
    for (;;) {
        sem_wait(&player->go);
        action();
        sem_post(&done);
    }
    return NULL;
}

/* The tape's first thread is played by the main one. */
static void play_on_its_thread(void (*play)(void))
{
    uint64_t tid = next_number();
    size_t i = 0;
    while (i < player_count && players[i].taped_tid != tid)
        i++;
    if (i == MAX_THREADS)
        abort();
    if (i == player_count) {
        players[player_count++] = (struct player){.taped_tid = tid, .tid = getpid()};
        sem_init(&players[i].go, 0, 0);
        if (i)
            pthread_create(&players[i].thread, NULL, play_when_told, &players[i]);
    }
    if (!i) {
        play();
        return;
    }
    action = play;
    sem_post(&players[i].go);
    sem_wait(&done);
}

static bool is_kind(const char *kind)
{
    bool matches = strncmp(rest, kind, strlen(kind)) == 0;
    rest += matches ? strlen(kind) : 0;
    return matches;
}

int main(void)
{
    sem_init(&done, 0, 0);
    fake_inject();
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        rest = line;
        if (is_kind("name "))
            name = strdup(rest); /* CUPTI's names last as long as the process */
        else if (is_kind("call"))
            play_on_its_thread(play_call);
        else if (is_kind("resource"))
            play_on_its_thread(play_resource);
        else if (is_kind("id"))
            play_on_its_thread(play_id);
        else if (is_kind("sizes"))
            play_sizes();
        else if (is_kind("record"))
            play_record();
    }
    free(line);
    return 0;
}
