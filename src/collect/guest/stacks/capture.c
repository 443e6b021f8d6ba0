#include "collect/guest/stacks/capture.h"

#include "base/hash.h"
#include "collect/guest/stacks/python.h"
#include "collect/guest/stacks/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#define MAX_NATIVE_FRAMES 128
#define MAX_NATIVE_BYTES (ENTRY_LIST_MAX_BYTES / 2)
#define SENT_SETS 2048
#define SENT_WAYS 4

/* Mapped on a thread's first capture, and mostly never touched. Nothing large goes on the thread's stack. */
struct capturer {
    bool busy;
    struct python python;
    struct modules modules;
    struct unwinder unwinder;
    struct entry_list record;
    uint64_t sent[SENT_SETS][SENT_WAYS];
    struct memory memory;
};

static pthread_key_t capturer_key;
static bool started;
/* An address in an interpreter that was there at the start, for stacks that cannot be unwound as far. */
static uintptr_t interpreter_hint;

static void free_capturer(void *capturer)
{
    munmap(capturer, sizeof(struct capturer));
}

void stack_capture_start(void)
{
    int saved_errno = errno;
    modules_start();
    interpreter_hint = (uintptr_t)dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    if (!interpreter_hint)
        dlerror(); /* or the program would find our error there */
    started = pthread_key_create(&capturer_key, free_capturer) == 0;
    errno = saved_errno;
}

static struct capturer *own_capturer(void)
{
    struct capturer *capturer = pthread_getspecific(capturer_key);
    if (capturer)
        return capturer;
    capturer = mmap(NULL, sizeof *capturer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (capturer == MAP_FAILED)
        return NULL;
    if (pthread_setspecific(capturer_key, capturer) != 0) {
        free_capturer(capturer);
        return NULL;
    }
    memory_init(&capturer->memory);
    return capturer;
}

static const struct module *find_module(struct capturer *capturer, uintptr_t address)
{
    struct module *module = modules_find(&capturer->modules, &capturer->memory, address);
    if (module && !module->examined) {
        module->examined = true;
        python_examine(&capturer->python, &capturer->memory, module);
    }
    return module;
}

/* We are about to call into the interpreter, so make sure that it has not been unloaded. */
static void check_interpreter(struct capturer *capturer)
{
    struct python *python = &capturer->python;
    uintptr_t address = python->found ? python->this_thread_state : interpreter_hint;
    const struct module *module = address ? find_module(capturer, address) : NULL;
    python->found = python->found && module && module->serial == python->module_serial;
}

static bool add_native(struct entry_list *record, const struct module *module, uintptr_t address,
                       uint32_t *named_serial)
{
    if (record->size > MAX_NATIVE_BYTES)
        return false;
    if (module->serial != *named_serial)
        entry_list_add(record,
                       (struct list_entry){STACK_ENTRY_MODULE, 0, module->path, module->build_id_text});
    *named_serial = module->serial;
    return entry_list_add(record,
                          (struct list_entry){STACK_ENTRY_NATIVE, (int64_t)(address - module->bias), "", ""});
}

/* The frames of the collector, and those of CUPTI and the driver that called it, are left out. */
static void add_frames(struct capturer *capturer, struct registers registers)
{
    struct python *python = &capturer->python;
    uint32_t own_serial = 0, named_serial = 0;
    bool python_tried = false;
    for (int depth = 0; depth < MAX_NATIVE_FRAMES; depth++) {
        const struct module *module = find_module(capturer, registers.address - 1);
        if (!module)
            break;
        if (python->found && !python_tried && registers.address > python->own_start &&
            registers.address <= python->own_end) {
            python_tried = true;
            if (python_add_frames(python, &capturer->memory, &capturer->record))
                break;
        }
        own_serial = depth == 0 ? module->serial : own_serial;
        bool is_ours = !named_serial && (module->serial == own_serial || module->is_cuda);
        if ((!is_ours && !add_native(&capturer->record, module, registers.address, &named_serial)) ||
            !unwind_step(&capturer->unwinder, &capturer->memory, module, &registers))
            break;
    }
    if (python->found && !python_tried)
        python_add_frames(python, &capturer->memory, &capturer->record);
}

static uint64_t send_record(struct capturer *capturer, stack_sink *sink, void *context)
{
    const struct entry_list *record = &capturer->record;
    if (record->size == 0)
        return 0;
    uint64_t key = XXH3_64bits(record->bytes, record->size) >> 1 | 1;
    uint64_t *set = capturer->sent[(key >> 1) % SENT_SETS];
    for (int i = 0; i < SENT_WAYS; i++)
        if (set[i] == key)
            return key;
    if (!sink(context, key, record->bytes, record->size))
        return 0;
    memmove(set + 1, set, (SENT_WAYS - 1) * sizeof *set);
    set[0] = key;
    return key;
}

__attribute__((noinline)) uint64_t stack_capture(stack_sink *sink, void *context)
{
    int saved_errno = errno;
    uint64_t key = 0;
    struct capturer *capturer = started ? own_capturer() : NULL;
    if (capturer && !capturer->busy) {
        capturer->busy = true;
        struct registers registers = unwind_here();
        capturer->record.size = 0;
        memory_begin(&capturer->memory, registers.stack_pointer);
        modules_begin(&capturer->modules);
        check_interpreter(capturer);
        add_frames(capturer, registers);
        key = send_record(capturer, sink, context);
        capturer->busy = false;
    }
    errno = saved_errno;
    return key;
}
