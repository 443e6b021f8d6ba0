/* Statements that a second thread runs while the writer makes the next ones, since inserting costs about as
 * much as all the rest of converting. They gather in a list, which is handed over when it is long. Any other
 * use of the store first finishes them, so no caller can tell, and the connection has one user at a time. */
#pragma once

#include "base/buffer.h"
#include "db/rows.h"

/* Without this, the statements of backlog_add run at once. */
void backlog_begin(struct store *store);
/* Binds the integers and then the blob, if there is one. `sql` must last as long as the store. No statement
 * of the store may be in use. */
void backlog_add(struct store *store, const char *sql, const int64_t *values, size_t count,
                 const struct buffer *blob);

/* For rows.c. It starts no thread, so a statement may be in use. */
void backlog_add_row(struct store *store, const struct table_layout *table, const void *row);
/* For store.c. */
void backlog_finish(struct store *store);
void backlog_free(struct store *store);
