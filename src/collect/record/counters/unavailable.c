/* Takes the place of planning and listing in a build without CUPTI's counter headers. */
#include "collect/record/counters/counters.h"

static enum counters_outcome refuse(struct error *error)
{
    error_format(error,
                 "this cutline was built without the headers for counters; install the CUDA Toolkit 12.6 "
                 "Update 2 or later with CUPTI, and build again");
    return COUNTERS_UNAVAILABLE;
}

enum counters_outcome counters_plan(const struct counters_request *request, struct counters_plan *plan,
                                    struct error *error)
{
    (void)request, (void)plan;
    return refuse(error);
}

enum counters_outcome counters_list(const struct counters_request *request, const char *pattern,
                                    void (*visit)(void *context, const struct listed_metric *listed),
                                    void *context, struct error *error)
{
    (void)request, (void)pattern, (void)visit, (void)context;
    return refuse(error);
}
