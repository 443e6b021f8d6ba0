#include "explain/calls/enclosing.h"

#include "explain/explainer_state.h"

bool enclosing_range(struct explainer *explainer, const struct event *event, struct enclosing *out)
{
    return ranges_innermost(explainer->ranges, event, &out->range, &out->inferred);
}

bool enclosing_operator(struct explainer *explainer, const struct event *event, struct event *out)
{
    return ranges_operator(explainer->ranges, event, out);
}
