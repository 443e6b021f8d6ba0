/* The words under any selected event: what happened, and why. Its lines keep three kinds of claim apart.
 * The text is UTF-8, unwrapped, and holds names from the trace: clean it (base/text.h) before showing it. */
#pragma once

#include "explain/explainer.h"

enum claim {
    CLAIM_SEEN,      /* in this trace */
    CLAIM_CUDA_SAYS, /* promised by the manual */
    CLAIM_LIKELY,
    CLAIM_COUNT
};

/* How the verdict should stand out. */
enum tone {
    TONE_PLAIN,
    TONE_NOTABLE, /* returned early, or made no work */
    TONE_BLOCKED,
    TONE_ERROR
};

struct caption_line {
    enum claim claim;
    char *text; /* whole sentences */
};

/* Zeroed means empty. */
struct caption {
    char *headline; /* "cudaMemcpy  3.2 KiB  pageable → device" */
    char *verdict;  /* "returned 1.4 µs BEFORE its copy began"; may be "" */
    enum tone tone;
    /* At most one line for each claim, in the enumeration's order; its main sentence comes first. */
    VEC(struct caption_line) lines;
};

/* Replaces the contents of `out`. */
void caption_of(struct explainer *explainer, const struct event *event, struct caption *out);
/* The same for a call whose verdict is already at hand. */
struct verdict;
void caption_of_call(struct explainer *explainer, const struct event *call, const struct verdict *verdict,
                     struct caption *caption);
/* The same for a stretch in which a GPU was idle (explain/work/gaps.h). */
struct idle_gap;
void caption_of_gap(struct explainer *explainer, const struct idle_gap *gap, struct caption *out);
void caption_free(struct caption *caption);
const char *claim_name(enum claim claim); /* "seen", "CUDA says", "likely" */

/* For the modules that write captions. caption_say adds sentences to the claim's line. */
void caption_say(struct caption *caption, enum claim claim, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void caption_set_verdict(struct caption *caption, enum tone tone, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Where Enter leads: from a call to its work, from a captured call to its node's executions, and from an
 * operation or overhead to its call, then to the captured call that made its node. Fills `out` with at most
 * `limit` timed events, the preferred one first, and returns how many. */
size_t caption_partners(struct explainer *explainer, const struct event *event, struct event *out,
                        size_t limit);
