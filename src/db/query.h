/* Runs a user's own SQL on a trace. Neither is trusted: a query can only read, and the views that it sees
 * are this program's, whatever the file holds under their names. One query per opened trace. */
#pragma once

#include "db/trace.h"

struct query;

/* A table that is not in the file but worked out from it, and only for a query that reads it. */
struct computed_table {
    const char *name;
    const char *columns; /* as in CREATE TABLE */
    /* Calls query_add_row for each row. Returns false if it gave up. */
    bool (*fill)(struct query *query, struct trace *trace, struct error *error);
    const struct computed_table *next; /* another such table, or NULL */
};

/* `sql` is one statement; `computed` may be NULL. */
struct query *query_open(struct trace *trace, const char *sql, const struct computed_table *computed,
                         struct error *error);
/* Returns false if the query failed part of the way through. */
bool query_close(struct query *query, struct error *error);

int query_column_count(const struct query *query);
const char *query_column_name(const struct query *query, int column);
/* The next row's values, which last until the next call; NULL after the last row or a failure. A blob
 * reads as hexadecimal text. */
const struct value *query_next(struct query *query);

/* For `fill`: one value for each column. Returns false if the row could not be stored. */
bool query_add_row(struct query *query, const struct value *values);

/* A query that lists the views and tables with their columns. */
extern const char QUERY_CONTENTS[];
