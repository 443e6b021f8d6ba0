/* What cost a trace the most time, grouped by cause and enclosing range. It reads the whole trace once.
 * The text holds names from the trace: clean it (base/text.h) before showing it. */
#pragma once

#include "base/progress.h"
#include "explain/explainer.h"

struct finding {
    const struct cause_row *row; /* of findings/causes.h */
    const char *cause;           /* a fixed word for scripts, such as "hidden_sync" */
    char *title;                 /* one line: "cudaFree waited for the GPU" */
    char *text;                  /* what was seen, in sentences */
    char *remedy;
    char *range; /* the enclosing range's name, or NULL */
    char *site;  /* the user's source line, or NULL */
    int64_t count, lost_ns;
    int64_t example; /* the id of the costliest case */
    bool inferred;   /* the cause is likely, not certain */
    bool error;      /* a failure or a hazard, which ranks above any loss of time */
};

/* Zeroed means empty. */
struct findings {
    VEC(struct finding) list; /* worst first */
    char *summary; /* what the trace shows as a whole, what it cannot show, and whether it is clean */
};

/* Returns false, with `out` empty, if `progress` cancelled it. `progress` may be NULL. */
bool findings_of(struct explainer *explainer, const struct progress *progress, struct findings *out);
void findings_free(struct findings *findings);
