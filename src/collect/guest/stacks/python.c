#include "collect/guest/stacks/python.h"

#include "collect/guest/stacks/python_objects.h"

#include <stdio.h>
#include <stdlib.h>

#define USUAL_TEXT_BYTES 64

/* As PY_VERSION_HEX. Before 3.11 only a function tells, which formats a constant and needs no GIL. */
static unsigned long read_version(struct memory *memory, const struct module *module, uintptr_t get_version)
{
    uintptr_t constant = module_symbol(module, memory, "Py_Version", NULL);
    if (constant)
        return memory_word(memory, constant);
    /* It writes the same text to the same buffer each time, but empties it first. */
    char copy[16] = "";
    for (int tries = 0; !copy[0] && tries < 100; tries++)
        memcpy(copy, ((const char *(*)(void))get_version)(), sizeof copy - 1);
    const char *text = copy;
    unsigned long version = 0;
    for (int part = 0; part < 3; part++) {
        char *end = NULL;
        version = (version | (strtoul(text, &end, 10) & 0xff)) << 8;
        text = end + (*end == '.');
    }
    return version | (*text >= 'a' && *text <= 'z' ? 0xa0 : 0xf0);
}

/* These builds have a longer object header. */
static const char *odd_build(struct memory *memory, const struct module *module, unsigned long minor)
{
    if (module_symbol(module, memory, "_Py_MergeZeroLocalRefcount", NULL))
        return " (free-threaded)";
    if (minor < 13 && module_symbol(module, memory, "_Py_ForgetReference", NULL))
        return " (tracing references)";
    return "";
}

/* An application that has the interpreter linked in keeps its other frames. */
static void find_own_code(struct python *python, struct memory *memory, const struct module *module)
{
    const char *file = module_file_name(module);
    size_t size = module->end - module->start;
    python->own_start = module->start;
    if (strncmp(file, "python", 6) != 0 && strncmp(file, "libpython", 9) != 0)
        python->own_start = module_symbol(module, memory, "_PyEval_EvalFrameDefault", &size);
    python->own_end = python->own_start ? python->own_start + size : 0;
}

static void find_runtime(struct python *python, struct memory *memory, const struct module *module)
{
    python->runtime = python->layout ? module_symbol(module, memory, "_PyRuntime", NULL) : 0;
    if (!python->runtime)
        return;
    struct python_runtime_layout *at = &python->offsets;
    *at = python->layout->runtime;
    int *fields[] = {&at->interpreters, &at->threads,   &at->thread_id,
                     &at->gil,          &at->collector, &at->collecting};
    for (size_t i = 0; python->layout->minor >= 13 && i < sizeof fields / sizeof *fields; i++)
        *fields[i] = (int)memory_word(memory, python->runtime + *fields[i]);
}

void python_examine(struct python *python, struct memory *memory, const struct module *module)
{
    uintptr_t get_state = module_symbol(module, memory, "PyGILState_GetThisThreadState", NULL);
    uintptr_t get_version = get_state ? module_symbol(module, memory, "Py_GetVersion", NULL) : 0;
    if (!get_version)
        return;
    unsigned long version = read_version(memory, module, get_version);
    unsigned long major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
    bool is_final = (version & 0xf0) == 0xf0;
    const char *oddity = is_final ? odd_build(memory, module, minor) : " (pre-release)";
    snprintf(python->version, sizeof python->version, "%lu.%lu%s", major, minor, oddity);
    python->found = true;
    python->layout_is_proven = false;
    python->layout = major == 3 && !oddity[0] ? python_layout_of((int)minor) : NULL;
    python->this_thread_state = get_state;
    python->module_serial = module->serial;
    python->code_type = python->text_type = python->bytes_type = 0;
    find_own_code(python, memory, module);
    find_runtime(python, memory, module);
}

/* Goes by the type's name, as its symbol may have been copied into the executable. */
static bool has_type(struct memory *memory, uintptr_t object, const char *name, uintptr_t *known_type)
{
    uintptr_t type = memory_word(memory, object + PYTHON_OBJECT_TYPE);
    if (!type || *known_type)
        return type && type == *known_type;
    char found[8];
    size_t size = strlen(name) + 1;
    if (!memory_read(memory, memory_word(memory, type + PYTHON_TYPE_NAME), found, size) ||
        memcmp(found, name, size) != 0)
        return false;
    *known_type = type;
    return true;
}

static int64_t read_int(struct memory *memory, uintptr_t address)
{
    int32_t value = 0;
    return memory_read(memory, address, &value, sizeof value) ? value : -1;
}

void python_list_frames(struct python *python, struct memory *memory, uintptr_t thread, int most)
{
    struct python_chain *chain = &python->chain;
    const struct python_layout *layout = python->layout;
    uintptr_t frame = memory_word(memory, thread + layout->thread_frame);
    if (layout->c_frame_frame >= 0)
        frame = memory_word(memory, frame + layout->c_frame_frame);
    /* From 3.11 the callers mostly lie just below. Nearest first, as a fetch ends at the first bad block. */
    for (uintptr_t block = 0; layout->minor > 10 && block < 3; block++)
        memory_want(memory, frame - block * MEMORY_BLOCK_BYTES, 1);
    chain->count = 0;
    chain->damaged = false;
    for (int step = 0; frame && step < 2 * PYTHON_MAX_FRAMES; step++) {
        unsigned char owner = 0;
        if (layout->frame_owner >= 0 && !memory_read(memory, frame + layout->frame_owner, &owner, 1)) {
            chain->damaged = true;
            break;
        }
        uintptr_t instruction = frame + layout->frame_instruction;
        if (owner < PYTHON_OWNER_C_STACK && chain->count == most)
            break;
        if (owner < PYTHON_OWNER_C_STACK)
            chain->frames[chain->count++] = (struct python_frame){
                .address = frame,
                .code = memory_word(memory, frame + layout->frame_code) & ~(uintptr_t)PYTHON_CODE_TAG,
                .instruction = layout->minor == 10 ? (uintptr_t)read_int(memory, instruction)
                                                   : memory_word(memory, instruction),
                .is_generator = owner == PYTHON_OWNER_GENERATOR};
        frame = memory_word(memory, frame + layout->frame_previous);
    }
    chain->cut = frame != 0;
}

/* False for a frame that has not begun to run, which Python's own tracebacks leave out too. */
static bool read_code(struct python *python, struct memory *memory, struct python_frame *frame)
{
    const struct python_layout *layout = python->layout;
    if (!has_type(memory, frame->code, "code", &python->code_type)) {
        python->chain.damaged = true;
        return false;
    }
    int64_t first = 0;
    frame->index = (int64_t)frame->instruction;
    if (layout->minor > 10) {
        frame->index = (int64_t)(frame->instruction - frame->code - layout->code_instructions) / 2;
        first = frame->is_generator ? 0 : read_int(memory, frame->code + layout->code_first_traceable);
    }
    frame->file = memory_word(memory, frame->code + layout->code_file);
    frame->name = memory_word(memory, frame->code + layout->code_name);
    frame->lines = memory_word(memory, frame->code + layout->code_lines);
    frame->first_line = read_int(memory, frame->code + layout->code_first_line);
    return frame->index >= first;
}

static bool read_names(struct python *python, struct memory *memory, const struct python_frame *frame)
{
    if (!has_type(memory, frame->file, "str", &python->text_type) ||
        !has_type(memory, frame->name, "str", &python->text_type) ||
        !has_type(memory, frame->lines, "bytes", &python->bytes_type)) {
        python->chain.damaged = true;
        return false;
    }
    python_read_text(memory, python->layout, frame->file, python->file, sizeof python->file);
    python_read_text(memory, python->layout, frame->name, python->name, sizeof python->name);
    return true;
}

bool python_name_frame(struct python *python, struct memory *memory, struct python_frame *frame)
{
    return read_code(python, memory, frame) && read_names(python, memory, frame);
}

static bool add_frame(struct python *python, struct memory *memory, const struct python_frame *frame,
                      struct entry_list *record)
{
    if (!read_names(python, memory, frame))
        return false;
    int64_t line = python_find_line(memory, python->layout, frame->lines, frame->first_line, frame->index);
    return entry_list_add(record, (struct list_entry){STACK_ENTRY_PYTHON, line, python->file, python->name});
}

void python_want_names(struct memory *memory, const struct python_frame *frames, int count)
{
    for (int i = 0; i < count; i++) {
        memory_want(memory, frames[i].file, 3 * USUAL_TEXT_BYTES);
        memory_want(memory, frames[i].name, USUAL_TEXT_BYTES);
        memory_want(memory, frames[i].lines, 3 * USUAL_TEXT_BYTES);
    }
}

/* In sweeps, over code objects and then their texts, so that each needs about one system call. */
bool python_add_listed(struct python *python, struct memory *memory, struct entry_list *record)
{
    struct python_chain *chain = &python->chain;
    struct python_frame *frames = chain->frames;
    int running = 0, added = 0;
    for (int i = 0; i < chain->count; i++)
        memory_want(memory, frames[i].code, PYTHON_CODE_BYTES);
    for (int i = 0; i < chain->count; i++)
        if (read_code(python, memory, &frames[i]))
            frames[running++] = frames[i];
    python_want_names(memory, frames, running);
    while (added < running && add_frame(python, memory, &frames[added], record))
        added++;
    chain->count = added;
    chain->cut |= added < running;
    return added > 0;
}

bool python_add_frames_of(struct python *python, struct memory *memory, uintptr_t thread,
                          struct entry_list *record)
{
    python_list_frames(python, memory, thread, PYTHON_MAX_FRAMES);
    return python_add_listed(python, memory, record);
}

/* This only reads a thread-local value, and is documented to need no GIL. */
uintptr_t python_own_thread(const struct python *python)
{
    return python->found && python->layout ? (uintptr_t)((void *(*)(void))python->this_thread_state)() : 0;
}

bool python_add_frames(struct python *python, struct memory *memory, struct entry_list *record)
{
    if (!python->layout) {
        entry_list_add(record, (struct list_entry){STACK_ENTRY_UNKNOWN_PYTHON, 0, python->version, ""});
        return false;
    }
    uintptr_t thread = python_own_thread(python);
    memory->trusts_pointers = memory->is_main_thread && python->layout_is_proven;
    bool added = thread && python_add_frames_of(python, memory, thread, record);
    memory->trusts_pointers = false;
    python->layout_is_proven |= added;
    return added;
}
