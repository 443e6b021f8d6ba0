/* A thread's Python frames, read without the GIL and without running Python code.
 *
 * Only a thread itself changes its chain of frames, and the calling one is busy here (for other threads, see
 * python_threads.h). The frames keep their code objects alive, and those never change their names or line
 * tables. So there is nothing to race with, except that an interpreter which is shutting down frees the state
 * of its daemon threads; and a frame may be half built or half torn down when an allocator or a destructor
 * calls CUDA. So every object's type is checked, and the kernel makes the reads (memory.h). That is most of a
 * stack's cost, so the main thread, whose state nobody else frees, reads directly once a first stack has
 * shown that the layout is right. */
#pragma once

#include "collect/common/stack_record.h"
#include "collect/guest/stacks/modules.h"
#include "collect/guest/stacks/python_layout.h"

#define PYTHON_MAX_FRAMES 128

/* One reading of a thread's chain of frames, innermost first. */
struct python_chain {
    int count;
    bool cut;     /* it goes on beyond these */
    bool damaged; /* what was read cannot be a stack */
    struct python_frame {
        uintptr_t address, code, instruction; /* from the frame */
        bool is_generator;
        uintptr_t file, name, lines; /* from its code */
        int64_t first_line, index;
        uint64_t identity; /* of its code, if another thread reads it */
    } frames[PYTHON_MAX_FRAMES];
};

/* What one thread knows of the interpreter. Zeroed means that it has seen none. */
struct python {
    bool found, layout_is_proven;       /* by frames that were read with it */
    const struct python_layout *layout; /* NULL if it is one that we do not know */
    char version[32];
    uintptr_t this_thread_state;          /* the function that gives it */
    uintptr_t runtime;                    /* _PyRuntime */
    struct python_runtime_layout offsets; /* as this release has them */
    uint32_t module_serial;
    uintptr_t own_start, own_end; /* native code that the Python frames stand for */
    uintptr_t code_type, text_type, bytes_type;
    struct python_chain chain;
    char file[MODULE_PATH_BYTES], name[256];
};

/* If the module is an interpreter, remembers it. */
void python_examine(struct python *python, struct memory *memory, const struct module *module);
/* The calling thread's PyThreadState, or 0. */
uintptr_t python_own_thread(const struct python *python);
/* Adds the frames, innermost first, or an entry that names an unknown interpreter. False if no frames. */
bool python_add_frames(struct python *python, struct memory *memory, struct entry_list *record);
/* The same from a given PyThreadState. */
bool python_add_frames_of(struct python *python, struct memory *memory, uintptr_t thread,
                          struct entry_list *record);

/* Its two halves, which fill and use python->chain. Either may find the chain cut or damaged. */
void python_list_frames(struct python *python, struct memory *memory, uintptr_t thread, int most);
bool python_add_listed(struct python *python, struct memory *memory, struct entry_list *record);
/* Has the next fetch bring the texts of frames whose code has been read. */
void python_want_names(struct memory *memory, const struct python_frame *frames, int count);
/* Reads python->file and python->name of a listed frame. */
bool python_name_frame(struct python *python, struct memory *memory, struct python_frame *frame);
