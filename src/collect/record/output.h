/* The file that a recording goes to. Its recorder holds a lock on it. The trace begins as a draft, which
 * takes the place of an earlier file only once there is something to record. On a network filesystem, where
 * SQLite's log is unsafe, it grows in a local stand-in until it is finished. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct output {
    const char *path;
    const char *live_path; /* where the trace grows: `path` or `stand_in` */
    char *stand_in;
    int lock; /* stays with the file that was at `path`, so it tells whether that is still there */
    bool has_earlier_file;
    mode_t mode;
};

/* Locks the file, after making an empty one if there is none. An existing one is refused unless `force`. */
bool output_claim(struct output *output, const char *path, bool force, struct error *error);
/* Moves the draft to `live_path`. */
bool output_place(struct output *output, const char *draft, struct error *error);
/* If the file was removed or replaced meanwhile, makes an empty one to take the trace, as near to it as can
 * be, and returns its absolute path for the caller to free. Otherwise NULL. */
char *output_rescue_path(const struct output *output);
/* Removes what the claim and the recording made, and leaves an earlier file as it was. */
void output_discard(struct output *output);
/* Call it after closing the trace: closing any descriptor of a file gives up SQLite's locks on it. */
void output_close(struct output *output);

/* Whether a recorder has claimed the file, under any name. */
bool output_is_claimed(const char *path);
/* Renames `draft` to `path`, keeping the mode and group of a file that is there. Sets errno if it fails. */
bool output_replace(const char *draft, const char *path);
/* Moves a finished stand-in to `path`, which shows either the old file or the whole new one. */
bool output_move(const char *stand_in, const char *path, struct error *error);
void output_remove(const char *path);          /* with its log */
void output_remove_stand_in(const char *path); /* with its folder; takes "" */
