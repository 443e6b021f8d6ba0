/* The private folder that holds a recording's spool, and the link beside the trace that leads to it.
 * Whoever has it open holds its lock, so a folder that can be locked has lost its recorder. */
#pragma once

#include "base/error.h"
#include "collect/common/spool.h"

struct spool_folder {
    char *path, *link;
    int lock;
    struct spool_settings *settings; /* shared with the traced processes */
};

/* Makes it inside `parent`; with NULL, in memory if there is plenty, and else among temporary files. */
bool spool_folder_create(struct spool_folder *folder, const char *parent, const char *trace_path,
                         const struct spool_settings *settings, struct error *error);

enum spool_claim {
    SPOOL_ABSENT, /* or not this user's, or gone with a restart, or on another machine */
    SPOOL_IN_USE,
    SPOOL_ORPHANED
};

/* Unless it is absent, `folder` is open and must be closed; only an orphaned one may be changed. */
enum spool_claim spool_folder_claim(struct spool_folder *folder, const char *trace_path);
void spool_folder_close(struct spool_folder *folder);
/* Removes the folder and the link, and closes it. */
void spool_folder_remove(struct spool_folder *folder);

/* How many of this user's spools in `parent` have lost their recorder. */
int spool_count_orphans(const char *parent);
const char *spool_default_parent(void);
int64_t free_disk_bytes(const char *path); /* INT64_MAX if it cannot be told */
