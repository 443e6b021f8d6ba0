/* Where a thread takes a snapshot's signal. The kernel writes some kilobytes of registers there, which the
 * stack of a fibre, or one that is nearly full, has no room for. */
#pragma once

#include <signal.h>
#include <stdbool.h>

bool signal_stack_has_room(const stack_t *stack);
/* Gives the calling thread a stack for signals, and sets `*ours`, unless it has one of the program's. Returns
 * whether it now has one that is large enough. Keeps errno. */
bool signal_stack_provide(void **ours);
/* Frees it, if there is one. Its thread is the caller, or has been left behind by a fork. */
void signal_stack_free(void **ours);
