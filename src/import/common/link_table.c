#include "import/common/link_table.h"

#include "base/vec.h"
#include "db/model.h"
#include "import/common/sorter.h"

#include <sys/mman.h>

struct key {
    int64_t process, key;
};

struct entry {
    struct key key;
    struct call_links fields;
};

struct link_table {
    struct job *job;
    struct sorter *sorter; /* until the first look-up */
    struct entry *entries; /* then a map of the scratch file, which the kernel pages in and out */
    size_t count;
    struct key gap_after, gap_before; /* no entry lies between them, which answers most look-ups */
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
    FILE *file = next ? job_scratch_file(links->job) : NULL;
    if (!file)
        return;
    for (; next; links->count++) {
        struct entry entry = *next;
        while ((next = sorter_next(links->sorter)) && !is_before(entry.key, next->key))
            entry.fields = combine(entry.fields, next->fields);
        fwrite_unlocked(&entry, sizeof entry, 1, file);
    }
    if (fflush(file) != 0 || ferror(file) ||
        (links->entries = mmap(NULL, links->count * sizeof *links->entries, PROT_READ, MAP_SHARED,
                               fileno(file), 0)) == MAP_FAILED) {
        job_fail_scratch(links->job, "sort its rows in");
        links->count = 0;
    }
    fclose(file);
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
    const struct entry *entries = links->entries;
    size_t index = FIRST_WHERE(i, links->count, !is_before(entries[i].key, wanted));
    links->gap_after = index ? entries[index - 1].key : (struct key){INT64_MIN, 0};
    links->gap_before = index < links->count ? entries[index].key : (struct key){INT64_MAX, 0};
    return is_before(wanted, links->gap_before) ? NULL : &entries[index].fields;
}

void link_table_free(struct link_table *links)
{
    sorter_free(links->sorter);
    if (links->count)
        munmap(links->entries, links->count * sizeof *links->entries);
    free(links);
}
