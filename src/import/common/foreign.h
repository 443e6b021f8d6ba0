/* Reads somebody else's SQLite file without trusting it: only stored columns of real tables are read, so
 * none of its views, triggers or expressions run, and the work done is bounded by the file's size.
 * One thread per handle. Any fault fails the job, and queries then come back empty. */
#pragma once

#include "import/common/job.h"

#include <sqlite3.h>

#define CUPTI_TABLE(kind) "CUPTI_ACTIVITY_KIND_" kind

struct foreign {
    struct job *job;
    sqlite3 *db;
    int64_t work_left;
    const _Atomic bool *stop; /* another thread may end a query through this */
    sqlite3_stmt *string_query;
};

/* Close it whatever the result. */
bool foreign_open(struct foreign *foreign, struct job *job);
void foreign_close(struct foreign *foreign);
bool foreign_has_table(struct foreign *foreign, const char *table);

/* The list "a,b|c,!d" as SQL: a, then b or else c, then d, which must exist; NULL stands for others that
 * do not. The caller frees it. Gives NULL if there is no such table. */
char *foreign_columns(struct foreign *foreign, const char *table, const char *columns);
/* NULL on failure. */
sqlite3_stmt *foreign_prepare(struct foreign *foreign, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Selects these columns, which `clauses` (WHERE, ORDER BY, ...) may call c1, c2, ... NULL if there is no
 * such table. */
sqlite3_stmt *foreign_select(struct foreign *foreign, const char *table, const char *columns,
                             const char *clauses);
/* For `while (foreign_step(foreign, &query))`. At the end it finalises the query and sets it to NULL. */
bool foreign_step(struct foreign *foreign, sqlite3_stmt **query);
/* The first column of the first row, or UNKNOWN. Finalises the query. */
int64_t foreign_scalar(struct foreign *foreign, sqlite3_stmt *query);

/* UNKNOWN for NULL and for text that is no number. A blob gives its first eight bytes, low byte first. */
int64_t foreign_value(sqlite3_value *value);
int64_t foreign_integer(sqlite3_stmt *query, int column);
const char *foreign_text(sqlite3_stmt *query, int column);

/* Says which table holds the strings, in its column `value`. */
bool foreign_use_strings(struct foreign *foreign, const char *table, const char *id_column);
/* NULL if there is none. It lasts until the next call. */
const char *foreign_string(struct foreign *foreign, int64_t id);
