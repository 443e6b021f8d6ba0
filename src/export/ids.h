/* Process and thread ids that a foreign format can hold. It tells processes apart by pid alone and has only
 * so many bits, so an id that is unknown, too large or taken by another host's process gets a free one.
 * It also tells GPUs apart by number alone, so the same goes for a number that another GPU has. */
#pragma once

#include "base/map.h"
#include "base/string_list.h"
#include "db/trace.h"

struct foreign_ids {
    int64_t *pids;      /* by process id */
    int64_t *tids;      /* by track id; 0 for a stream */
    string_list names;  /* by process id; may be NULL */
    struct map devices; /* process, its number for a GPU -> the file's */
};

/* Every id is below `limit`. */
struct foreign_ids foreign_ids_assign(const struct trace *trace, int64_t limit, bool keep_arguments);
/* The number to write for a process's GPU; UNKNOWN stays so. */
int64_t foreign_ids_device(const struct foreign_ids *ids, int64_t process, int64_t device);
void foreign_ids_free(struct foreign_ids *ids);

/* Whether a call belongs to CUDA's driver API, which both formats file apart from the runtime's. */
bool is_driver_call(const char *name);
