/* The file is read in blocks, of which memory holds each one's first key and a few recent ones whole. */
#include "import/common/link_table.h"

#include "base/vec.h"
#include "db/model.h"
#include "import/common/sorter.h"

#include <unistd.h>

enum {
    BLOCK_ENTRIES = 128,
    CACHED_BLOCKS = 64
};

struct key {
    int64_t process, key;
};

struct entry {
    struct key key;
    struct call_links fields;
};

struct block {
    size_t number; /* from 1 */
    struct entry entries[BLOCK_ENTRIES];
};

struct link_table {
    struct job *job;
    struct sorter *sorter; /* until the first look-up */
    FILE *file;
    size_t count;
    VEC(struct key) first_keys;
    struct key gap_after, gap_before; /* no entry lies between them, which answers most look-ups */
    struct block blocks[CACHED_BLOCKS];
};

struct link_table *link_table_create(struct job *job)
{
    struct link_table *links = xcalloc(1, sizeof *links);
    links->job = job;
    links->sorter = sorter_create(job, sizeof(struct entry), SORTER_MEMORY_BYTES);
    return links;
}

void link_table_add(struct link_table *links, int32_t process, int64_t key, struct call_links fields)
{
    sorter_add(links->sorter, &(struct entry){{process, key}, fields});
}

static bool is_before(struct key a, struct key b)
{
    return a.process != b.process ? a.process < b.process : a.key < b.key;
}

static int64_t known_or(int64_t later, int64_t earlier)
{
    return later != UNKNOWN ? later : earlier;
}

static struct call_links combine(struct call_links earlier, struct call_links later)
{
    return (struct call_links){known_or(later.context, earlier.context),
                               known_or(later.stream, earlier.stream), known_or(later.event, earlier.event),
                               known_or(later.recorded_by, earlier.recorded_by),
                               known_or(later.stack, earlier.stack)};
}

static void write_entries(struct link_table *links)
{
    const struct entry *next = sorter_next(links->sorter);
    if (!next || !(links->file = job_scratch_file(links->job)))
        return;
    while (next) {
        struct entry entry = *next;
        while ((next = sorter_next(links->sorter)) && !is_before(entry.key, next->key))
            entry.fields = combine(entry.fields, next->fields);
        if (links->count++ % BLOCK_ENTRIES == 0)
            vec_push(&links->first_keys, entry.key);
        fwrite_unlocked(&entry, sizeof entry, 1, links->file);
    }
    if (fflush(links->file) != 0 || ferror(links->file))
        job_fail_scratch(links->job, "sort its rows in");
}

static const struct entry *entry_at(struct link_table *links, size_t index)
{
    size_t number = index / BLOCK_ENTRIES, first = number * BLOCK_ENTRIES;
    struct block *block = &links->blocks[number % CACHED_BLOCKS];
    if (block->number != number + 1) {
        size_t bytes = MIN(links->count - first, BLOCK_ENTRIES) * sizeof(struct entry);
        if (pread(fileno(links->file), block->entries, bytes, (off_t)(first * sizeof(struct entry))) !=
            (ssize_t)bytes)
            job_fail_scratch(links->job, "sort its rows in");
        block->number = number + 1;
    }
    return &block->entries[index - first];
}

/* The index of the first entry that is not before `wanted`. */
static size_t lower_bound(struct link_table *links, struct key wanted)
{
    size_t later = FIRST_WHERE(i, links->first_keys.count, is_before(wanted, links->first_keys.items[i]));
    size_t first = later ? (later - 1) * BLOCK_ENTRIES : 0, count = MIN(BLOCK_ENTRIES, links->count - first);
    return first + FIRST_WHERE(i, count, !is_before(entry_at(links, first + i)->key, wanted));
}

const struct call_links *link_table_find(struct link_table *links, int32_t process, int64_t key)
{
    if (links->sorter) {
        write_entries(links);
        sorter_free(links->sorter);
        links->sorter = NULL;
    }
    struct key wanted = {process, key};
    if (is_before(links->gap_after, wanted) && is_before(wanted, links->gap_before))
        return NULL;
    size_t index = lower_bound(links, wanted);
    links->gap_after = index ? entry_at(links, index - 1)->key : (struct key){INT64_MIN, 0};
    links->gap_before = index < links->count ? entry_at(links, index)->key : (struct key){INT64_MAX, 0};
    return is_before(wanted, links->gap_before) || links->job->failed ? NULL
                                                                      : &entry_at(links, index)->fields;
}

void link_table_free(struct link_table *links)
{
    if (links->sorter)
        sorter_free(links->sorter);
    if (links->file)
        fclose(links->file);
    vec_free(&links->first_keys);
    free(links);
}
