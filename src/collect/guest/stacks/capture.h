/* Captures the calling thread's stack inside the traced process: native frames from the CUDA call out to
 * the interpreter, if there is one, and Python frames from there on.
 *
 * Any thread may call. All state is per thread, so none waits for another. errno is kept. */
#pragma once

#include "collect/common/stack_record.h"

/* Once, before any capture, and not from a CUDA callback: it may wait for the loader's lock. */
void stack_capture_start(void);

/* Returns false if it could not keep the record (record.h). */
typedef bool stack_sink(void *context, uint64_t key, const void *record, size_t size);

/* Returns the stack's key, which is positive as an int64_t and depends only on its record; or 0 if there is
 * no stack. A stack that this thread has not sent lately goes to `sink` first. */
uint64_t stack_capture(stack_sink *sink, void *context);
