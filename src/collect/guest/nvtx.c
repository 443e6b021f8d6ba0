/* NVTX ranges, marks and names. Implemented here and not through CUPTI, which loses whatever comes
 * before the first CUDA call. A domain's or registered string's handle is the address of its text. */
#include "collect/guest/payloads.h"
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

#define PAYLOAD_TYPE_EXTENDED ((int32_t)0xDFBD0009)

struct wide_text {
    char text[LONGEST_WIDE_TEXT + 5];
};

/* What the program says of an event. */
struct description {
    const char *domain, *text;
    const nvtxEventAttributes_t *attributes; /* or NULL */
    struct payloads payloads;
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

static struct description describe_payloads(const char *domain, const struct payload *items, size_t count,
                                            struct wide_text *room)
{
    struct payloads payloads = {items, count};
    return (struct description){domain, payloads_message(domain, payloads, room->text, sizeof room->text),
                                NULL, payloads};
}

static struct description describe(const char *domain, const nvtxEventAttributes_t *event,
                                   struct wide_text *room)
{
    struct description description = {.domain = domain};
    if (!event || event->size < offsetof(nvtxEventAttributes_t, message) + sizeof event->message)
        return description;
    if (event->payloadType == PAYLOAD_TYPE_EXTENDED && event->reserved0 > 0)
        description =
            describe_payloads(domain, (const void *)event->payload.ullValue, (size_t)event->reserved0, room);
    description.attributes = event;
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        description.text = narrow(event->message.unicode, room);
    else if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        description.text = (const char *)event->message.registered;
    else if (event->messageType == NVTX_MESSAGE_TYPE_ASCII)
        description.text = event->message.ascii;
    return description;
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

/* The one number that plain NVTX lets an event carry. */
static void list_number(const nvtxEventAttributes_t *event, struct entry_list *out)
{
    struct list_entry entry = {VALUE_INTEGER, event->payload.llValue, "payload", ""};
    if (event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT32)
        entry.number = event->payload.uiValue;
    else if (event->payloadType == NVTX_PAYLOAD_TYPE_INT32)
        entry.number = event->payload.iValue;
    else if (event->payloadType == NVTX_PAYLOAD_TYPE_FLOAT)
        memcpy(&entry.number, &(double){event->payload.fValue}, sizeof entry.number);
    if (event->payloadType == NVTX_PAYLOAD_TYPE_FLOAT || event->payloadType == NVTX_PAYLOAD_TYPE_DOUBLE)
        entry.kind = VALUE_REAL;
    if (event->payloadType > NVTX_PAYLOAD_UNKNOWN && event->payloadType <= NVTX_PAYLOAD_TYPE_FLOAT)
        entry_list_add(out, entry);
}

static bool write_event(struct guest_thread *thread, struct spool_entry entry, const struct description *said)
{
    entry.name = said->domain ? definitions_cached_text(&thread->texts, said->domain) : 0;
    entry.text = said->text ? said->text : "";
    entry.text_bytes = spool_text_length(entry.text);
    if (said->payloads.count || (said->attributes && said->attributes->payloadType)) {
        struct entry_list *args = thread_begin_args(thread, entry.text);
        payloads_list(said->domain, said->payloads, args);
        if (said->attributes)
            list_number(said->attributes, args);
        entry.text = args->bytes;
        entry.text_bytes = args->size;
    }
    return thread_write(thread, &entry);
}

static bool is_trigger(const char *domain, const char *text)
{
    const struct spool_settings *settings = chunks_settings;
    return settings->trigger == TRIGGER_NVTX && text && strcmp(text, settings->trigger_range) == 0 &&
           (strcmp(settings->trigger_domain, "*") == 0 ||
            strcmp(settings->trigger_domain, domain ? domain : "") == 0);
}

static struct open_range begin_range(struct guest_thread *thread, const struct description *said, int depth)
{
    struct open_range range = {.domain = said->domain, .is_trigger = is_trigger(said->domain, said->text)};
    if (range.is_trigger)
        window_enter_range();
    window_poll();
    if (window_is_open()) {
        struct spool_entry entry = {.type = RECORD_RANGE_BEGIN, .time_ns = unique_start_ns(), .key = depth};
        range.start_ns = write_event(thread, entry, said) ? entry.time_ns : 0;
    }
    return range;
}

static void end_range(struct guest_thread *thread, struct open_range range, struct payloads payloads)
{
    if (range.start_ns)
        write_event(
            thread,
            (struct spool_entry){.type = RECORD_RANGE_END, .time_ns = clock_now_ns(), .key = range.start_ns},
            &(struct description){.domain = range.domain, .payloads = payloads});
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

static int push(struct description said)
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
    int64_t *depths = depths_in(thread, said.domain);
    if (!depths)
        return NVTX_FAIL;
    struct open_range range = begin_range(thread, &said, (int)depths[DEPTH_RECORDED]);
    thread->ranges[thread->range_count++] = range;
    depths[DEPTH_RECORDED] += range.start_ns != 0;
    return (int)depths[DEPTH_PUSHED]++;
}

static int NVTX_API pop_payloads(const char *domain, const struct payload *items, size_t count)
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
    end_range(thread, thread->ranges[after - 1], (struct payloads){items, count});
    memmove(&thread->ranges[after - 1], &thread->ranges[after],
            (thread->range_count-- - after) * sizeof *thread->ranges);
    return (int)--depths[DEPTH_PUSHED];
}

static nvtxRangeId_t start(struct description said)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return ID_NOT_RECORDED;
    struct open_range range = begin_range(thread, &said, recorded_depth(thread, said.domain));
    return (range.start_ns ? (uint64_t)range.start_ns : ID_NOT_RECORDED) |
           (range.is_trigger ? ID_IS_TRIGGER : 0);
}

static void NVTX_API end_payloads(const char *domain, nvtxRangeId_t id, const struct payload *items,
                                  size_t count)
{
    struct guest_thread *thread = threads_current();
    int64_t start_ns = (int64_t)(id & ~ID_IS_TRIGGER);
    if (thread)
        end_range(thread,
                  (struct open_range){.domain = domain,
                                      .start_ns = start_ns == ID_NOT_RECORDED ? 0 : start_ns,
                                      .is_trigger = id & ID_IS_TRIGGER},
                  (struct payloads){items, count});
}

static void mark(struct description said)
{
    struct guest_thread *thread = threads_current();
    if (!thread)
        return;
    window_poll();
    if (window_is_open())
        write_event(thread,
                    (struct spool_entry){.type = RECORD_MARK,
                                         .time_ns = clock_now_ns(),
                                         .key = recorded_depth(thread, said.domain)},
                    &said);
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
    chunks_write(&thread->writer,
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

/* The five spellings of each action that takes a message. `give` is `return`, or nothing for void. */
#define SPELLINGS(type, give, action)                                                                     \
    static type NVTX_API action##_ascii(const char *text)                                                 \
    {                                                                                                     \
        give action((struct description){.text = text});                                                  \
    }                                                                                                     \
    static type NVTX_API action##_wide(const wchar_t *text)                                               \
    {                                                                                                     \
        struct wide_text room;                                                                            \
        give action((struct description){.text = narrow(text, &room)});                                   \
    }                                                                                                     \
    static type NVTX_API action##_in_domain(const char *domain, const nvtxEventAttributes_t *event)       \
    {                                                                                                     \
        struct wide_text room;                                                                            \
        give action(describe(domain, event, &room));                                                      \
    }                                                                                                     \
    static type NVTX_API action##_payloads(const char *domain, const struct payload *items, size_t count) \
    {                                                                                                     \
        struct wide_text room;                                                                            \
        give action(describe_payloads(domain, items, count, &room));                                      \
    }                                                                                                     \
    static type NVTX_API action##_event(const nvtxEventAttributes_t *event)                               \
    {                                                                                                     \
        give action##_in_domain(NULL, event);                                                             \
    }

SPELLINGS(int, return, push)
SPELLINGS(nvtxRangeId_t, return, start)
SPELLINGS(void, , mark)

static int NVTX_API domain_pop(const char *domain)
{
    return pop_payloads(domain, NULL, 0);
}

static int NVTX_API pop(void)
{
    return domain_pop(NULL);
}

static void NVTX_API domain_range_end(const char *domain, nvtxRangeId_t id)
{
    end_payloads(domain, id, NULL, 0);
}

static void NVTX_API range_end(nvtxRangeId_t id)
{
    domain_range_end(NULL, id);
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

/* NVTX's nvtxExtModuleInfo_t, which CUDA 12's headers lack. */
struct extension {
    uint16_t version, bytes, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

static uint8_t NVTX_API domain_is_enabled(const char *domain)
{
    (void)domain;
    return 1;
}

/* The same for each extension that it uses. Payloads bring their own pushes and pops, which pair with the
 * plain ones. */
__attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(struct extension *extension);
int InitializeInjectionNvtxExtension(struct extension *extension)
{
    enum {
        MODULE_PAYLOAD = 2
    };
    const intptr_t by_slot[] = {(intptr_t)payloads_register_schema,
                                (intptr_t)payloads_register_enumeration,
                                (intptr_t)mark_payloads,
                                (intptr_t)push_payloads,
                                (intptr_t)pop_payloads,
                                (intptr_t)start_payloads,
                                (intptr_t)end_payloads,
                                (intptr_t)domain_is_enabled};
    if (extension->module != MODULE_PAYLOAD || !extension->segment_count)
        return 0;
    for (size_t i = 0; i < sizeof by_slot / sizeof by_slot[0] && i < extension->segments->slot_count; i++)
        extension->segments->slots[i] = by_slot[i];
    return 1;
}
