/* NVTX_EVENTS: ranges and marks, among rows that only name things. */
#include "import/common/pool.h"
#include "import/common/sorter.h"
#include "import/nsys/nsys.h"

#include <stdio.h>
#include <string.h>

enum event_type {
    CATEGORY_NAMED = 33,
    MARK = 34,
    THREAD_NAMED = 39,
    PUSHED_RANGE = 59,
    STARTED_RANGE = 60,
    IMPORTED_MARK = 65,
    IMPORTED_PUSHED_RANGE = 70,
    IMPORTED_STARTED_RANGE = 71,
    DOMAIN_CREATED = 75,
    DOMAIN_DESTROYED = 76
};

enum column {
    TYPE,
    TEXT,
    TEXT_ID,
    GLOBAL_TID,
    DOMAIN_ID,
    START,
    END
};

struct range {
    int64_t start_ns, inverted_end_ns; /* which sorts a range before those inside it */
    int64_t global_tid, domain;
    int32_t name;
    bool is_mark, unfinished;
};

struct ranges {
    struct nsys *nsys;
    struct sorter *sorter;
    int64_t count;
    struct map domain_numbers; /* process key, domain -> its name in the pool */
    struct pool domains;
};

static const char *name_domain(struct ranges *ranges, int64_t global_tid, int64_t domain, const char *name)
{
    int32_t number = pool_add(&ranges->domains, name, MIN(strlen(name), MAX_NAME_BYTES));
    *map_slot(&ranges->domain_numbers, global_tid >> NSYS_ID_BITS, domain) = number;
    return pool_get(&ranges->domains, number);
}

static const char *domain_name(struct ranges *ranges, const struct range *range)
{
    if (range->domain <= 0)
        return NULL;
    const int64_t *number =
        map_find(&ranges->domain_numbers, range->global_tid >> NSYS_ID_BITS, range->domain);
    if (number)
        return pool_get(&ranges->domains, (int32_t)*number);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "domain %lld", (long long)range->domain);
    return name_domain(ranges, range->global_tid, range->domain, unnamed);
}

static void read_row(struct ranges *ranges, sqlite3_stmt *query)
{
    struct cupti_source *source = &ranges->nsys->source;
    int64_t type = foreign_integer(query, TYPE), end_ns = foreign_integer(query, END);
    const char *text = foreign_text(query, TEXT);
    type = type == IMPORTED_MARK ? MARK : type;
    struct range range = {.start_ns = foreign_integer(query, START),
                          .global_tid = foreign_integer(query, GLOBAL_TID),
                          .domain = foreign_integer(query, DOMAIN_ID),
                          .is_mark = type == MARK,
                          .unfinished = type != MARK && end_ns == UNKNOWN};
    if (type == DOMAIN_CREATED) {
        text = text && *text ? text : foreign_string(&source->foreign, foreign_integer(query, TEXT_ID));
        if (text)
            name_domain(ranges, range.global_tid, range.domain, text);
    } else if (type == MARK || type == PUSHED_RANGE || type == STARTED_RANGE ||
               type == IMPORTED_PUSHED_RANGE || type == IMPORTED_STARTED_RANGE) {
        range.inverted_end_ns = ~(range.is_mark ? range.start_ns : range.unfinished ? INT64_MAX : end_ns);
        range.name = text && *text ? writer_name(source->writer, text, NAME_PLAIN)
                                   : cupti_name(source, foreign_integer(query, TEXT_ID), NAME_PLAIN);
        sorter_add(ranges->sorter, &range);
        ranges->count++;
    } else if (type != CATEGORY_NAMED && type != THREAD_NAMED && type != DOMAIN_DESTROYED) {
        char kind[48];
        snprintf(kind, sizeof kind, "NVTX event of type %lld", (long long)type);
        builder_unread_rows(source->builder, kind, 1, false);
    }
}

static void write_ranges(struct ranges *ranges)
{
    struct cupti_source *source = &ranges->nsys->source;
    const struct range *range;
    for (int64_t done = 0; (range = sorter_next(ranges->sorter)); done++) {
        if (done % 4096 == 0 && !job_report(source->job, "importing the ranges of", done, ranges->count))
            return;
        struct span span = {.process = nsys_process(source, range->global_tid),
                            .name = range->name,
                            .start_ns = range->start_ns,
                            .end_ns = ~range->inverted_end_ns,
                            .unfinished = range->unfinished};
        builder_range(source->builder, &span, range->is_mark ? CATEGORY_MARK : CATEGORY_RANGE,
                      range->global_tid & NSYS_ID_MASK, domain_name(ranges, range));
    }
}

void nsys_read_ranges(struct nsys *nsys)
{
    struct cupti_source *source = &nsys->source;
    struct ranges ranges = {.nsys = nsys,
                            .sorter = sorter_create(source->job, sizeof(struct range), SORTER_MEMORY_BYTES)};
    sqlite3_stmt *query = foreign_select(&source->foreign, "NVTX_EVENTS",
                                         "!eventType,text,textId,globalTid,domainId,!start,!end", "");
    for (int64_t row = 0; foreign_step(&source->foreign, &query); row++) {
        read_row(&ranges, query);
        if (row % 4096 == 0)
            job_report(source->job, "reading the ranges of", 0, 0);
    }
    write_ranges(&ranges);
    pool_free(&ranges.domains);
    map_free(&ranges.domain_numbers);
    sorter_free(ranges.sorter);
}
