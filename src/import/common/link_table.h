/* What other records say of each call, gathered before the calls are read. There can be millions, so they
 * are kept sorted in a scratch file, and a failure there fails the job. */
#pragma once

#include "import/common/job.h"

/* Each may be UNKNOWN. */
struct call_links {
    int64_t context, stream, event, recorded_by, stack;
};

#define NO_LINKS ((struct call_links){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

struct link_table;

struct link_table *link_table_create(struct job *job);
/* The fields that are known replace those added earlier under the same key. */
void link_table_add(struct link_table *links, int32_t process, int64_t key, struct call_links fields);
/* NULL if nothing was added under the key. The first call ends the adding. It is
 * quickest with keys in nearly rising order. */
const struct call_links *link_table_find(struct link_table *links, int32_t process, int64_t key);
void link_table_free(struct link_table *links);
