/* Turns CUPTI's activity records into spool entries. Compiled into the injected library, for the buffers
 * that CUPTI delivers, and into the recorder, for those that a dead process left behind. */
#pragma once

#include "collect/common/spool.h"

struct activity_sink {
    struct spool_header *header;
    void *context;
    /* The text id of a name that lies in the traced process, or 0. */
    uint32_t (*name)(void *context, const char *pointer);
    void (*entry)(void *context, const struct spool_entry *entry);
};

/* Ignores kinds that the collector did not ask for. */
void activity_convert(const struct activity_sink *sink, const void *record);

/* Marks a record of a lent buffer as spooled, and says whether it had not been. */
bool activity_take(struct spool_activity_buffer *buffer, const void *record);

/* Converts what lies in a buffer that CUPTI has not delivered. NVIDIA documents nothing about such a
 * buffer, so this stops at the first record that looks wrong. */
void activity_salvage(const struct activity_sink *sink, struct spool_activity_buffer *buffer,
                      bool unfinished_too);
