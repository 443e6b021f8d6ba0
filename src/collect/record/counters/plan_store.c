/* Hands a plan to the traced processes and to the trace. */
#include "collect/common/counter_plan.h"
#include "collect/record/counters/counters.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool counters_store_plan(const struct counters_plan *plan, const char *folder, struct writer *writer,
                         struct error *error)
{
    if (*plan->obstacle.message)
        writer_notice(writer, &(struct notice){NOTICE_NO_COUNTERS, UNKNOWN, UNKNOWN, plan->obstacle.message});
    if (!plan->file.size)
        return true;
    vec_each (metric, &plan->metrics)
        counters_add_metric(writer, metric);
    char *path = xasprintf("%s/" PLAN_FILE, folder);
    FILE *file = fopen(path, "wxe");
    bool written = file && fwrite(plan->file.data, 1, plan->file.size, file) == plan->file.size;
    written = file && fclose(file) == 0 && written;
    if (!written)
        error_format(error, "cannot write %s: %s; choose another folder with --spool-dir", path,
                     strerror(errno));
    free(path);
    return written;
}

void counters_free_plan(struct counters_plan *plan)
{
    buffer_free(&plan->file);
    counters_free_metrics(&plan->metrics);
    vec_free(&plan->chips);
}
