/* Each memoryful is sorted and written out as a run; a heap then merges the runs. */
#include "import/common/sorter.h"

#include "base/vec.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    RUN_BUFFER_RECORDS = 512
};

struct key {
    int64_t first, second;
    size_t index; /* of the record, or in the heap of the run */
};

struct run {
    off_t offset;
    size_t unread; /* records still in the file */
    char *buffer;
    size_t at, count;
};

struct sorter {
    struct job *job;
    size_t record_bytes, most_records;
    VEC(char) records;
    VEC(struct key) keys; /* while runs are merged, the heap */
    VEC(struct run) runs;
    FILE *file;
    bool reading;
    size_t returned;
};

struct sorter *sorter_create(struct job *job, size_t record_bytes, size_t memory_bytes)
{
    struct sorter *sorter = xcalloc(1, sizeof *sorter);
    sorter->job = job;
    sorter->record_bytes = record_bytes;
    sorter->most_records = MAX(memory_bytes / (record_bytes + sizeof(struct key)), 1);
    return sorter;
}

static struct key key_of(const void *record, size_t index)
{
    const int64_t *words = record;
    return (struct key){words[0], words[1], index};
}

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = left, *b = right;
    if (a->first != b->first)
        return COMPARE(a->first, b->first);
    return a->second != b->second ? COMPARE(a->second, b->second) : COMPARE(a->index, b->index);
}

static void spill(struct sorter *sorter)
{
    if (sorter->file || (sorter->file = job_scratch_file(sorter->job))) {
        vec_sort(&sorter->keys, compare_keys);
        vec_push(&sorter->runs, (struct run){.offset = ftello(sorter->file), .unread = sorter->keys.count});
        vec_each (key, &sorter->keys)
            fwrite_unlocked(sorter->records.items + key->index * sorter->record_bytes, sorter->record_bytes,
                            1, sorter->file);
        if (fflush(sorter->file) != 0 || ferror(sorter->file))
            job_fail_scratch(sorter->job, "sort its rows in");
    }
    sorter->keys.count = sorter->records.count = 0;
}

void sorter_add(struct sorter *sorter, const void *record)
{
    if (sorter->keys.count == sorter->most_records)
        spill(sorter);
    vec_reserve(&sorter->records, sorter->records.count + sorter->record_bytes);
    memcpy(sorter->records.items + sorter->records.count, record, sorter->record_bytes);
    sorter->records.count += sorter->record_bytes;
    vec_push(&sorter->keys, key_of(record, sorter->keys.count));
}

/* The run's next record, or NULL. */
static const void *run_head(struct sorter *sorter, struct run *run)
{
    if (run->at == run->count) {
        size_t count = MIN(run->unread, RUN_BUFFER_RECORDS), bytes = count * sorter->record_bytes;
        if (!count)
            return NULL;
        if (pread(fileno(sorter->file), run->buffer, bytes, run->offset) != (ssize_t)bytes) {
            job_fail_scratch(sorter->job, "sort its rows in");
            return NULL;
        }
        run->offset += (off_t)bytes;
        run->unread -= count;
        run->at = 0;
        run->count = count;
    }
    return run->buffer + run->at * sorter->record_bytes;
}

static void start_merging(struct sorter *sorter)
{
    spill(sorter);
    vec_free(&sorter->records);
    vec_free(&sorter->keys);
    for (size_t i = 0; i < sorter->runs.count; i++) {
        sorter->runs.items[i].buffer = xcalloc(RUN_BUFFER_RECORDS, sorter->record_bytes);
        const void *head = run_head(sorter, &sorter->runs.items[i]);
        if (head)
            vec_push(&sorter->keys, key_of(head, i));
    }
}

/* Moves the first run past the record that was last returned, and restores the heap. */
static void advance_first_run(struct sorter *sorter)
{
    struct key *heap = sorter->keys.items;
    struct run *run = &sorter->runs.items[heap[0].index];
    run->at++;
    const void *head = run_head(sorter, run);
    struct key moved = head ? key_of(head, heap[0].index) : heap[--sorter->keys.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < sorter->keys.count; at = child) {
        child += child + 1 < sorter->keys.count && compare_keys(&heap[child + 1], &heap[child]) < 0;
        if (compare_keys(&moved, &heap[child]) < 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

const void *sorter_next(struct sorter *sorter)
{
    if (!sorter->reading) {
        sorter->reading = true;
        if (sorter->runs.items)
            start_merging(sorter);
        vec_sort(&sorter->keys, compare_keys); /* a sorted array is also a heap */
    }
    if (!sorter->runs.items) {
        if (sorter->returned >= sorter->keys.count)
            return NULL;
        return sorter->records.items + sorter->keys.items[sorter->returned++].index * sorter->record_bytes;
    }
    if (sorter->returned++ && sorter->keys.count)
        advance_first_run(sorter);
    return sorter->keys.count ? run_head(sorter, &sorter->runs.items[sorter->keys.items[0].index]) : NULL;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    vec_each (run, &sorter->runs)
        free(run->buffer);
    if (sorter->file)
        fclose(sorter->file);
    vec_free(&sorter->runs);
    vec_free(&sorter->keys);
    vec_free(&sorter->records);
    free(sorter);
}
