/* NVTX_EVENTS: ranges and marks, among rows that only name things. */
#include "import/nsys/nsys.h"

#include <stdio.h>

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
    END,
    INTEGER,
    REAL,
    JSON,
    JSON_ID,
    BLOB
};

/* Domains go by process and id, to a text in the source's pool. */
static void read_domains(struct nsys *nsys, struct map *domains)
{
    struct foreign *foreign = &nsys->source.foreign;
    sqlite3_stmt *query =
        foreign_select(foreign, "NVTX_EVENTS", "!eventType,text,textId,globalTid,domainId", "WHERE c1 = 75");
    while (foreign_step(foreign, &query)) {
        const char *text = foreign_text(query, TEXT);
        text = text && *text ? text : foreign_string(foreign, foreign_integer(query, TEXT_ID));
        if (text)
            *map_slot(domains, foreign_integer(query, GLOBAL_TID) >> NSYS_ID_BITS,
                      foreign_integer(query, DOMAIN_ID)) =
                pool_add(&nsys->source.texts, text, strnlen(text, MAX_NAME_BYTES));
    }
}

static const char *domain_of(struct nsys *nsys, struct map *domains, sqlite3_stmt *query)
{
    int64_t domain = foreign_integer(query, DOMAIN_ID);
    if (domain <= 0)
        return NULL;
    int64_t *text = map_slot(domains, foreign_integer(query, GLOBAL_TID) >> NSYS_ID_BITS, domain);
    char unnamed[32];
    if (!*text)
        *text = pool_add(&nsys->source.texts, unnamed,
                         (size_t)snprintf(unnamed, sizeof unnamed, "domain %lld", (long long)domain));
    return pool_get(&nsys->source.texts, (int32_t)*text);
}

static int32_t payload_of(struct nsys *nsys, sqlite3_stmt *query)
{
    if (foreign_integer(query, JSON_ID) != UNKNOWN)
        return cupti_args(&nsys->source, foreign_integer(query, JSON_ID));
    struct arg_list args = {0};
    if (sqlite3_column_type(query, INTEGER) != SQLITE_NULL)
        arg_list_add(&args, ARG_INTEGER("payload", foreign_integer(query, INTEGER)));
    if (sqlite3_column_type(query, REAL) != SQLITE_NULL)
        arg_list_add(&args, ARG_REAL("payload", sqlite3_column_double(query, REAL)));
    arg_list_add_object(&args, foreign_text(query, JSON));
    const char *blob = sqlite3_column_blob(query, BLOB);
    nsys_add_payload(nsys, blob, (size_t)sqlite3_column_bytes(query, BLOB), &args);
    return arg_list_store(&args, nsys->source.writer);
}

static void read_row(struct nsys *nsys, struct map *domains, sqlite3_stmt *query)
{
    struct cupti_source *source = &nsys->source;
    int64_t type = foreign_integer(query, TYPE), global_tid = foreign_integer(query, GLOBAL_TID);
    bool is_mark = type == MARK || type == IMPORTED_MARK;
    if (is_mark || type == PUSHED_RANGE || type == STARTED_RANGE || type == IMPORTED_PUSHED_RANGE ||
        type == IMPORTED_STARTED_RANGE) {
        const char *text = foreign_text(query, TEXT);
        struct span span = {.process = nsys_process(source, global_tid),
                            .name = text && *text
                                        ? writer_name(source->writer, text, NAME_PLAIN)
                                        : cupti_name(source, foreign_integer(query, TEXT_ID), NAME_PLAIN),
                            .start_ns = foreign_integer(query, START),
                            .end_ns = foreign_integer(query, END),
                            .unfinished = foreign_integer(query, END) == UNKNOWN,
                            .args = payload_of(nsys, query)};
        cupti_add_range(source, span, is_mark, global_tid & NSYS_ID_MASK, domain_of(nsys, domains, query));
    } else if (type != CATEGORY_NAMED && type != THREAD_NAMED && type != DOMAIN_CREATED &&
               type != DOMAIN_DESTROYED) {
        char kind[48];
        snprintf(kind, sizeof kind, "NVTX event of type %lld", (long long)type);
        builder_unread_rows(source->builder, kind, 1, false);
    }
}

void nsys_read_ranges(struct nsys *nsys)
{
    struct map domains = {0};
    read_domains(nsys, &domains);
    sqlite3_stmt *query =
        foreign_select(&nsys->source.foreign, "NVTX_EVENTS",
                       "!eventType,text,textId,globalTid,domainId,!start,!end,"
                       "uint64Value|int64Value|uint32Value|int32Value,doubleValue|floatValue,"
                       "jsonText,jsonTextId,binaryData",
                       "");
    for (int64_t row = 0; foreign_step(&nsys->source.foreign, &query); row++) {
        read_row(nsys, &domains, query);
        if (row % 4096 == 0)
            job_report(nsys->source.job, "reading the ranges of", 0, 0);
    }
    map_free(&domains);
    cupti_write_ranges(&nsys->source);
}
