#include "collect/guest/stacks/python_threads.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    MAX_THREADS = 4096,
    MAX_READINGS = 8,
    FRAME_BYTES = 112 /* the fields that we read lie within these */
};

static bool is_set(struct memory *memory, uintptr_t address)
{
    int32_t flag = 0;
    return memory_read(memory, address, &flag, sizeof flag) && flag == 1;
}

struct python_activity python_read_activity(const struct python *python, struct memory *memory)
{
    const struct python_runtime_layout *at = &python->offsets;
    uintptr_t interpreter =
        python->found && python->runtime
            ? memory_word(memory, python->runtime + at->interpreters + PYTHON_MAIN_INTERPRETER)
            : 0;
    if (!interpreter)
        return (struct python_activity){0};
    struct python_activity activity = {
        .interpreter = interpreter,
        .newest_thread = memory_word(memory, interpreter + at->threads),
        .gil = python->layout->minor < 12 ? python->runtime + at->gil
                                          : memory_word(memory, interpreter + at->gil),
        .collecting = is_set(memory, interpreter + at->collector + at->collecting)};
    if (is_set(memory, activity.gil + PYTHON_GIL_LOCKED))
        activity.holder = memory_word(memory, activity.gil + PYTHON_GIL_HOLDER);
    return activity;
}

uintptr_t python_thread_owner(const struct python *python, struct memory *memory,
                              const struct python_activity *activity, uintptr_t thread)
{
    bool belongs = thread && memory_word(memory, thread + PYTHON_THREAD_INTERPRETER) == activity->interpreter;
    return belongs ? memory_word(memory, thread + python->offsets.thread_id) : 0;
}

uintptr_t python_next_thread(struct memory *memory, uintptr_t thread, int *steps)
{
    return ++*steps < MAX_THREADS ? memory_word(memory, thread + PYTHON_THREAD_NEXT) : 0;
}

/* The pointer to the innermost frame is read a moment before the frames are, and a frame that has returned
 * meanwhile still lies there, beneath a caller that has moved on to another line. */
static bool has_returned(const struct python_layout *layout, struct memory *memory,
                         const struct python_frame *frame)
{
    uint8_t byte = 0;
    if (layout->minor == 10)
        return !memory_read(memory, frame->address + PYTHON_FRAME_STATE, &byte, 1) || byte != 0;
    return !memory_read(memory, frame->instruction, &byte, 1) || byte == layout->return_opcodes[0] ||
           byte == layout->return_opcodes[1];
}

/* What tells a code object from the next one at its address; 0 if it has been freed, which leaves no
 * references or a pointer in their place. From 3.14 the top 16 bits of their word are flags. */
static uint64_t identity_of(const struct python_layout *layout, struct memory *memory, uintptr_t code)
{
    uint64_t references = memory_word(memory, code + PYTHON_OBJECT_REFERENCES);
    uint64_t fields[] = {
        memory_word(memory, code + PYTHON_OBJECT_TYPE), memory_word(memory, code + layout->code_file),
        memory_word(memory, code + layout->code_name), memory_word(memory, code + layout->code_lines), 0};
    memory_read(memory, code + layout->code_first_line, &fields[4], sizeof(int32_t));
    return (uint32_t)references && !(uint16_t)(references >> 32) ? XXH3_64bits(fields, sizeof fields) : 0;
}

static void want_code(struct memory *memory, const struct python_chain *chain)
{
    for (int i = 0; i < chain->count; i++)
        memory_want(memory, chain->frames[i].code, PYTHON_CODE_BYTES);
}

static void drop_innermost(struct python_chain *chain, int count)
{
    chain->count -= count;
    memmove(chain->frames, chain->frames + count, (size_t)chain->count * sizeof *chain->frames);
}

/* In 3.10 a frame forgets its generator when that ends. Its code does not. */
static bool is_generator(const struct python_layout *layout, struct memory *memory,
                         const struct python_frame *frame)
{
    int32_t flags = 0;
    if (layout->minor == 10)
        memory_read(memory, frame->code + PYTHON_CODE_FLAGS, &flags, sizeof flags);
    return frame->is_generator || flags & PYTHON_CODE_YIELDS;
}

/* Frames that have been used again may lead in a circle, which looks like a deep stack. */
static bool is_circle(const struct python_chain *chain)
{
    for (int i = 0; i < chain->count - 1; i++)
        if (chain->frames[i].address == chain->frames[chain->count - 1].address)
            return true;
    return false;
}

static void read_afresh(struct python *python, struct memory *memory, uintptr_t thread,
                        struct python_chain *earlier)
{
    struct python_chain *chain = &python->chain;
    memory_begin_other(memory, 0, NULL, 0);
    want_code(memory, earlier);
    memory_want(memory, thread + python->layout->thread_frame, 1);
    for (int i = 0; i < earlier->count; i++) /* so that one system call brings them all */
        memory_want(memory, earlier->frames[i].address, FRAME_BYTES);
    for (int i = 0; i < earlier->count; i++)
        earlier->frames[i].identity = identity_of(python->layout, memory, earlier->frames[i].code);
    python_list_frames(python, memory, thread, PYTHON_MAX_FRAMES);
    chain->damaged |= chain->cut && is_circle(chain);
    int returned = 0;
    while (returned < chain->count && has_returned(python->layout, memory, &chain->frames[returned]))
        returned++;
    drop_innermost(chain, returned);
    /* A generator that has yielded has no caller. */
    chain->damaged |=
        chain->count ? !chain->cut && is_generator(python->layout, memory, &chain->frames[chain->count - 1])
                     : returned > 0;
}

/* Whether these are the same frame, reached through the same calls. */
static bool agree_from(const struct python_chain *first, int i, const struct python_chain *second, int j)
{
    for (bool is_caller = false; i < first->count && j < second->count; i++, j++, is_caller = true) {
        const struct python_frame *a = &first->frames[i], *b = &second->frames[j];
        if (a->address != b->address || a->code != b->code || (is_caller && a->instruction != b->instruction))
            return false;
    }
    return (i == first->count && j == second->count) || (i == first->count ? first->cut : second->cut);
}

static bool keep_agreed(struct python_chain *chain, const struct python_chain *earlier)
{
    if (chain->damaged || earlier->damaged)
        return false;
    for (int i = 0; i < chain->count; i++)
        for (int j = 0; j < earlier->count; j++)
            if (agree_from(chain, i, earlier, j)) {
                drop_innermost(chain, i);
                chain->cut |= chain->count > earlier->count - j;
                chain->count = MIN(chain->count, earlier->count - j);
                for (int kept = 0; kept < chain->count; kept++)
                    chain->frames[kept].identity = earlier->frames[j + kept].identity;
                return true;
            }
    return chain->count == 0 && earlier->count == 0;
}

static void list_running(struct python *python, struct memory *memory, uintptr_t thread,
                         struct python_chain *scratch)
{
    struct python_chain *chain = &python->chain;
    scratch->count = 0;
    scratch->damaged = true;
    for (int reading = 0; reading < MAX_READINGS; reading++) {
        read_afresh(python, memory, thread, scratch);
        if (keep_agreed(chain, scratch))
            return;
        if (scratch->damaged || !chain->damaged) /* even a damaged one says what to fetch */
            memcpy(scratch, chain, (size_t)((char *)&chain->frames[chain->count] - (char *)chain));
    }
    chain->damaged = true;
}

/* New code and its texts often get the very addresses of the old, so the names themselves are read again. */
static bool is_unchanged(struct python *python, struct memory *memory, const char *entries, const char *end)
{
    struct python_chain *chain = &python->chain;
    memory_begin_other(memory, 0, NULL, 0);
    want_code(memory, chain);
    python_want_names(memory, chain->frames, chain->count);
    struct list_entry entry;
    for (struct python_frame *frame = chain->frames; entry_list_next(&entries, end, &entry); frame++)
        if (!frame->identity || frame->identity != identity_of(python->layout, memory, frame->code) ||
            !python_name_frame(python, memory, frame) || strcmp(entry.first, python->file) != 0 ||
            strcmp(entry.second, python->name) != 0)
            return false;
    return true;
}

bool python_add_running(struct python *python, struct memory *memory, uintptr_t thread,
                        struct python_chain *scratch, struct entry_list *record)
{
    struct python_chain *chain = &python->chain;
    size_t earlier_bytes = record->size;
    list_running(python, memory, thread, scratch);
    if (chain->damaged || !python_add_listed(python, memory, record))
        return false;
    chain->damaged |=
        !is_unchanged(python, memory, record->bytes + earlier_bytes, record->bytes + record->size);
    return !chain->damaged;
}

bool python_is_backward_thread(const char *name)
{
    return strncmp(name, "pt_autograd_", strlen("pt_autograd_")) == 0;
}

static bool waits_for_backward(struct python *python, struct memory *memory, uintptr_t thread)
{
    python_list_frames(python, memory, thread, 1);
    return python->chain.count && python_name_frame(python, memory, python->chain.frames) &&
           strcmp(python->name, "_engine_run_backward") == 0;
}

uintptr_t python_backward_caller(struct python *python, struct memory *memory, uintptr_t own)
{
    uintptr_t caller = 0, thread = python_read_activity(python, memory).newest_thread;
    for (int steps = 0; thread; thread = python_next_thread(memory, thread, &steps)) {
        if (thread == own || !waits_for_backward(python, memory, thread))
            continue;
        if (caller)
            return 0;
        caller = thread;
    }
    return caller;
}
