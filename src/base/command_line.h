/* What a trace keeps of a command line. Arguments often hold tokens and passwords, so unless the user asks
 * for them, only the program and its script or module are kept, with any launchers in front:
 *
 *     env HF_TOKEN=x torchrun --nproc-per-node 8 train.py --api-key y   becomes   env torchrun train.py
 *
 * Where a word could be either a program or an option's value, it is left out. */
#pragma once

#include <stddef.h>

/* Shortens words that each end in a NUL, as in /proc/PID/cmdline, in place, and returns their new size.
 * It allocates nothing, so the guest may call it. */
size_t command_line_shorten(char *words, size_t bytes);

/* These are in command_text.c, which the guest does not link. The caller frees their results. */

/* Joins such words into one line, quoted for a shell. */
char *command_line_join(const char *words, size_t bytes);
/* Shortens a line that is quoted for a shell, or merely joined by spaces. NULL gives NULL. */
char *command_line_shorten_text(const char *line);
/* The same for a process's name if it looks like a command line, as one set by the process can. */
char *command_line_shorten_name(const char *name);
