/* Why a call that should have made GPU work has none in the trace. */
#pragma once

#include "explain/calls/verdict.h"

/* For a call with no operations. */
enum no_work no_work_reason(struct explainer *explainer, const struct event *call, enum rule_id rule);
/* The reason as a phrase: "captured into a graph", with "likely" unless the trace states the capture. */
const char *no_work_phrase(enum no_work no_work, bool capture_stated);

struct no_work_group {
    int32_t call_name, kernel_name; /* kernel_name is 0 if there is none, or the trace does not say */
    enum no_work reason;            /* NO_WORK_NONE stands for work that was launched but not measured */
    int64_t result;                 /* of failed calls; otherwise UNKNOWN */
    bool capture_stated;
    int64_t count, example; /* the example is the id of the first */
};

struct no_work_digest {
    VEC(struct no_work_group) groups; /* largest first; free with vec_free */
    int64_t with_work;                /* calls whose work is in the trace, with times */
};

void no_work_digest(struct explainer *explainer, struct no_work_digest *out);
