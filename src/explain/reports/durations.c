/* Time by kernel, by call and by kind of copy. */
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

#include <math.h>
#include <string.h>

static const struct column KIND[] = {{"kind", NULL, COLUMN_PLAIN}, {0}};

static void fill_kind(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    values[0] = value_text(category_kind(row->category));
}

/* Template arguments are all that tells one template's rows apart. */
static void note_arguments(const struct stats_row *row, struct buffer *out)
{
    char *opening = xasprintf("%s<", row->name);
    const char *found = strstr(row->full_name, opening);
    buffer_puts(out, found ? found + strlen(row->name) : "");
    free(opening);
}

/* Whole graphs count too, where the trace does not have their kernels. */
const struct report report_kernels = {"kernels",
                                      "Kernel",
                                      .categories =
                                          CATEGORY_BIT(CATEGORY_KERNEL) | CATEGORY_BIT(CATEGORY_GRAPH),
                                      .add = grouping_add_duration,
                                      .columns = KIND,
                                      .fill = fill_kind,
                                      .note = note_arguments};

const struct report report_calls = {
    "calls",         "Call",           .categories = CATEGORIES_CALL, .add = grouping_add_duration,
    .columns = KIND, .fill = fill_kind};

/* Of the copies whose size is stated. */
struct sized {
    int64_t count, bytes, time_ns;
};

static void add_copy(struct grouping *grouping, const struct event *copy)
{
    grouping_add_duration(grouping, copy);
    struct sized *sized = grouping_by_name(grouping, copy)->row.own;
    int64_t bytes = trace_op_detail(grouping->trace, copy)->bytes;
    if (bytes >= 0 && !grouping->again)
        *sized = (struct sized){sized->count + 1, saturating_add(sized->bytes, bytes),
                                saturating_add(sized->time_ns, event_duration_ns(copy))};
}

static const struct column COPY[] = {{"kind", NULL, COLUMN_PLAIN},
                                     {"bytes", "Size", COLUMN_BYTES},
                                     {"bytes_per_second", "Rate", COLUMN_RATE},
                                     {0}};

static void fill_copy(struct trace *trace, const struct stats_row *row, struct value *values)
{
    const struct sized *sized = row->own;
    double rate = sized->time_ns > 0 ? (double)sized->bytes * 1e9 / (double)sized->time_ns : INFINITY;
    fill_kind(trace, row, values);
    values[1] = value_integer(sized->count ? sized->bytes : UNKNOWN);
    values[2] = value_integer(rate < 9e18 ? llround(rate) : UNKNOWN);
}

static void note_copy(const struct stats_row *row, struct buffer *out)
{
    const struct sized *sized = row->own;
    if (sized->count)
        buffer_printf(out, "%s at %s", units_bytes(sized->bytes).text,
                      units_rate(sized->bytes, sized->time_ns).text);
}

const struct report report_copies = {
    "copies",         "Operation",
    FIGURES_BRIEF,    .categories = CATEGORIES_MEMCPY | CATEGORY_BIT(CATEGORY_MEMSET),
    .add = add_copy,  .row_size = sizeof(struct sized),
    .columns = COPY,  .fill = fill_copy,
    .note = note_copy};
