/* NVTX ranges, marks and names. Implemented here and not through CUPTI, which loses whatever comes
 * before the first CUDA call. A domain's or registered string's handle is the address of its text. */
#include "collect/guest/streams.h"
#include "collect/guest/threads.h"
#include "collect/guest/window.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <pthread.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    LONGEST_WIDE_TEXT = 1024
};

/* The values in a row of a thread's `range_depths`. */
enum {
    DEPTH_PUSHED,
    DEPTH_RECORDED
};

/* A started range's id is its start time, with these flags in bits that no time uses. */
#define ID_IS_TRIGGER (UINT64_C(1) << 63)
#define ID_NOT_RECORDED 1

struct wide_text {
    char text[LONGEST_WIDE_TEXT + 5];
};

struct kept_text {
    struct kept_text *next;
    char text[];
};

static _Atomic(struct kept_text *) domains;
static _Atomic int64_t last_start_ns;

/* To UTF-8, whatever the program's locale. */
static const char *narrow(const wchar_t *wide, struct wide_text *out)
{
    char *end = out->text;
    for (; wide && *wide && end < out->text + LONGEST_WIDE_TEXT; wide++) {
        uint32_t character = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : 0xfffd;
        int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
        *end++ = (char)((following ? 0xff80 >> following : 0) | character >> 6 * following);
        while (following--)
            *end++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    }
    *end = '\0';
    return out->text;
}

static const char *message_of(const nvtxEventAttributes_t *event, struct wide_text *room)
{
    if (!event || event->size < offsetof(nvtxEventAttributes_t, message) + sizeof event->message)
        return NULL;
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        return narrow(event->message.unicode, room);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        return (const char *)event->message.registered;
    return event->messageType == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL;
}

/* A range goes by its start, so no two may share one. */
static int64_t unique_start_ns(void)
{
    int64_t now_ns = clock_now_ns(), last_ns = last_start_ns, start_ns;
    do
        start_ns = now_ns <= last_ns ? last_ns + 1 : now_ns;
    while (!atomic_compare_exchange_weak(&last_start_ns, &last_ns, start_ns));
    return start_ns;
}

static bool write_text(struct guest_thread *thread, struct spool_entry entry, const char *domain,
                       const char *text)
{
    entry.name = domain ? definitions_cached_text(&thread->texts, domain) : 0;
    entry.text = text ? text : "";
    entry.text_bytes = spool_text_length(entry.text);
    return thread_write(thread, &entry);
}

static bool is_trigger(const char *domain, const char *text)
{
    const struct spool_settings *settings = chunks_settings;
    return settings->trigger == TRIGGER_NVTX && text && strcmp(text, settings->trigger_range) == 0 &&
           (strcmp(settings->trigger_domain, "*") == 0 ||
            strcmp(settings->trigger_domain, domain ? domain : "") == 0);
}

static struct open_range begin_range(struct guest_thread *thread, const char *domain, const char *text,
                                     int depth)
{
    struct open_range range = {.domain = domain, .is_trigger = is_trigger(domain, text)};
    if (range.is_trigger)
        window_enter_range();
    window_poll();
    if (window_is_open()) {
        struct spool_entry entry = {.type = RECORD_RANGE_BEGIN, .time_ns = unique_start_ns(), .key = depth};
        range.start_ns = write_text(thread, entry, domain, text) ? entry.time_ns : 0;
    }
    return range;
}

static void end_range(struct guest_thread *thread, struct open_range range)
{
    if (range.start_ns)
        thread_write(thread, &(struct spool_entry){
                                 .type = RECORD_RANGE_END, .time_ns = clock_now_ns(), .key = range.start_ns});
    if (range.is_trigger)
        window_leave_range();
}

/* Counted and not searched for, as a program that forgets to pop may have millions of ranges open. */
static int64_t *depths_in(struct guest_thread *thread, const char *domain)
{
    return table_insert(&thread->range_depths, (uintptr_t)domain + 1);
}

static int recorded_depth(struct guest_thread *thread, const char *domain)
{
    const int64_t *depths = depths_in(thread, domain);
    return depths ? (int)depths[DEPTH_RECORDED] : 0;
}

static int push(const char *domain, const char *text)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    if (thread->range_count == thread->range_capacity) {
        struct open_range *larger =
            realloc(thread->ranges, (thread->range_capacity * 2 + 16) * sizeof *larger);
        if (!larger)
            return NVTX_FAIL;
        thread->ranges = larger;
        thread->range_capacity = thread->range_capacity * 2 + 16;
    }
    int64_t *depths = depths_in(thread, domain);
    if (!depths)
        return NVTX_FAIL;
    struct open_range range = begin_range(thread, domain, text, (int)depths[DEPTH_RECORDED]);
    thread->ranges[thread->range_count++] = range;
    depths[DEPTH_RECORDED] += range.start_ns != 0;
    return (int)depths[DEPTH_PUSHED]++;
}

static int NVTX_API domain_pop(const char *domain)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return NVTX_NO_PUSH_POP_TRACKING;
    int64_t *depths = depths_in(thread, domain);
    if (!depths || !depths[DEPTH_PUSHED])
        return -1;
    size_t after = thread->range_count;
    while (thread->ranges[after - 1].domain != domain)
        after--;
    depths[DEPTH_RECORDED] -= thread->ranges[after - 1].start_ns != 0;
    end_range(thread, thread->ranges[after - 1]);
    memmove(&thread->ranges[after - 1], &thread->ranges[after],
            (thread->range_count-- - after) * sizeof *thread->ranges);
    return (int)--depths[DEPTH_PUSHED];
}

static nvtxRangeId_t start(const char *domain, const char *text)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return ID_NOT_RECORDED;
    struct open_range range = begin_range(thread, domain, text, recorded_depth(thread, domain));
    return (range.start_ns ? (uint64_t)range.start_ns : ID_NOT_RECORDED) |
           (range.is_trigger ? ID_IS_TRIGGER : 0);
}

static void NVTX_API range_end(nvtxRangeId_t id)
{
    struct guest_thread *thread = threads_current();
    int64_t start_ns = (int64_t)(id & ~ID_IS_TRIGGER);
    if (thread)
        end_range(thread, (struct open_range){.start_ns = start_ns == ID_NOT_RECORDED ? 0 : start_ns,
                                              .is_trigger = id & ID_IS_TRIGGER});
}

static void mark(const char *domain, const char *text)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return;
    window_poll();
    if (window_is_open())
        write_text(thread,
                   (struct spool_entry){
                       .type = RECORD_MARK, .time_ns = clock_now_ns(), .key = recorded_depth(thread, domain)},
                   domain, text);
}

static const char *NVTX_API register_string(const char *domain, const char *text)
{
    (void)domain;
    return strdup(text ? text : "");
}

/* Libraries each create the domains that they share, and expect one stack of ranges in them. */
static const char *NVTX_API create_domain(const char *name)
{
    if (!name)
        return NULL;
    struct kept_text *first = domains;
    for (struct kept_text *domain = first; domain; domain = domain->next)
        if (strcmp(domain->text, name) == 0)
            return domain->text;
    struct kept_text *domain = malloc(sizeof *domain + strlen(name) + 1);
    if (!domain)
        return NULL;
    memcpy(domain->text, name, strlen(name) + 1);
    domain->next = first;
    while (!atomic_compare_exchange_weak(&domains, &domain->next, domain)) {
    }
    return domain->text;
}

static void NVTX_API name_thread(uint32_t tid, const char *name)
{
    struct guest_thread *thread = threads_current();
    if (!thread || !name)
        return;
    /* Many programs pass pthread_self() where the manual asks for the system's id. */
    lane_write(&thread->lane,
               &(struct spool_entry){.type = RECORD_THREAD_NAME,
                                     .tid = tid == (uint32_t)pthread_self() ? thread->tid : tid,
                                     .key = 1,
                                     SPOOL_TEXT(name)});
}

static void NVTX_API name_stream(void *stream, const char *name)
{
    if (name && threads_current() && chunks_header->used_cuda)
        streams_name(stream, name);
}

/* The four spellings of each action that takes a message. `give` is `return`, or nothing for void. */
#define SPELLINGS(type, give, action)                                                               \
    static type NVTX_API action##_ascii(const char *text)                                           \
    {                                                                                               \
        give action(NULL, text);                                                                    \
    }                                                                                               \
    static type NVTX_API action##_wide(const wchar_t *text)                                         \
    {                                                                                               \
        struct wide_text room;                                                                      \
        give action(NULL, narrow(text, &room));                                                     \
    }                                                                                               \
    static type NVTX_API action##_in_domain(const char *domain, const nvtxEventAttributes_t *event) \
    {                                                                                               \
        struct wide_text room;                                                                      \
        give action(domain, message_of(event, &room));                                              \
    }                                                                                               \
    static type NVTX_API action##_event(const nvtxEventAttributes_t *event)                         \
    {                                                                                               \
        give action##_in_domain(NULL, event);                                                       \
    }

SPELLINGS(int, return, push)
SPELLINGS(nvtxRangeId_t, return, start)
SPELLINGS(void, , mark)

static int NVTX_API pop(void)
{
    return domain_pop(NULL);
}

static void NVTX_API domain_range_end(const char *domain, nvtxRangeId_t id)
{
    (void)domain;
    range_end(id);
}

static const char *NVTX_API register_wide_string(const char *domain, const wchar_t *text)
{
    struct wide_text room;
    return register_string(domain, narrow(text, &room));
}

static const char *NVTX_API create_wide_domain(const wchar_t *name)
{
    struct wide_text room;
    return create_domain(narrow(name, &room));
}

static void NVTX_API name_thread_wide(uint32_t tid, const wchar_t *name)
{
    struct wide_text room;
    name_thread(tid, narrow(name, &room));
}

static void NVTX_API name_stream_wide(void *stream, const wchar_t *name)
{
    struct wide_text room;
    name_stream(stream, narrow(name, &room));
}

#define HANDLER(module, id, function)                                                  \
    {                                                                                  \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (void (*)(void))(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    void (*function)(void);
} HANDLERS[] = {
    HANDLER(CORE, MarkEx, mark_event),
    HANDLER(CORE, MarkA, mark_ascii),
    HANDLER(CORE, MarkW, mark_wide),
    HANDLER(CORE, RangeStartEx, start_event),
    HANDLER(CORE, RangeStartA, start_ascii),
    HANDLER(CORE, RangeStartW, start_wide),
    HANDLER(CORE, RangeEnd, range_end),
    HANDLER(CORE, RangePushEx, push_event),
    HANDLER(CORE, RangePushA, push_ascii),
    HANDLER(CORE, RangePushW, push_wide),
    HANDLER(CORE, RangePop, pop),
    HANDLER(CORE, NameOsThreadA, name_thread),
    HANDLER(CORE, NameOsThreadW, name_thread_wide),
    HANDLER(CORE2, DomainMarkEx, mark_in_domain),
    HANDLER(CORE2, DomainRangeStartEx, start_in_domain),
    HANDLER(CORE2, DomainRangeEnd, domain_range_end),
    HANDLER(CORE2, DomainRangePushEx, push_in_domain),
    HANDLER(CORE2, DomainRangePop, domain_pop),
    HANDLER(CORE2, DomainRegisterStringA, register_string),
    HANDLER(CORE2, DomainRegisterStringW, register_wide_string),
    HANDLER(CORE2, DomainCreateA, create_domain),
    HANDLER(CORE2, DomainCreateW, create_wide_domain),
    HANDLER(CUDA, NameCuStreamA, name_stream),
    HANDLER(CUDA, NameCuStreamW, name_stream_wide),
    HANDLER(CUDART, NameCudaStreamA, name_stream),
    HANDLER(CUDART, NameCudaStreamW, name_stream_wide),
};

/* Every shared object that uses NVTX has a table of its own, and calls this once to have it filled. */
__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    for (size_t i = 0; i < sizeof HANDLERS / sizeof HANDLERS[0]; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(HANDLERS[i].module, &table, &size) && HANDLERS[i].id <= size &&
            table[HANDLERS[i].id])
            *table[HANDLERS[i].id] = (NvtxFunctionPointer)HANDLERS[i].function;
    }
    return 1;
}
