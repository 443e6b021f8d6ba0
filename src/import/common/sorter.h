/* Sorts records of one size in bounded memory. A record begins with two int64_t, by which it is ordered;
 * equal ones keep their order. What does not fit goes to a nameless file in the job's scratch folder,
 * and a failure there fails the job. */
#pragma once

#include "import/common/job.h"

#include <stddef.h>

#define SORTER_MEMORY_BYTES ((size_t)24 << 20)

struct sorter;

struct sorter *sorter_create(struct job *job, size_t record_bytes, size_t memory_bytes);
void sorter_add(struct sorter *sorter, const void *record);
/* The first call ends the adding. The record lasts until the next call; NULL at the end. */
const void *sorter_next(struct sorter *sorter);
void sorter_free(struct sorter *sorter);
