/* What the ways of finding a loop are given, and what they give back. Private to the steps. */
#pragma once

#include "explain/steps/steps.h"
#include "explain/work/ranges.h"

/* Steps: which repetition is a loop, which loop's turn is a step, and which steps are odd. */
enum {
    /* Anything done twice would otherwise be a loop. */
    LOOP_MIN_TURNS = 3,
    /* Of a loop's turns, this share is of about one length. A kernel of two layers gets just under half. */
    LOOP_REGULAR_PERCENT = 60,
    /* Turns of any length from half to twice the usual one come about by chance, unless there are this many
     * and this share of them is such. */
    LOOP_MIN_LOOSE_TURNS = 8,
    LOOP_LOOSE_PERCENT = 80,
    /* A loop with less of the work is a detail of start-up or of something that runs once. */
    LOOP_MIN_PERCENT = 30,
    /* A few turns that update no weights must be this much of it, since start-up repeats things too. */
    LOOP_MOST_PERCENT = 60,
    /* Turns that share less of their launches are different parts of one. */
    LOOP_ALIKE_PERCENT = 75,
    /* Loops that nest run through the same work. The layers of a backward pass have about two thirds of it.
     */
    LOOP_NESTED_PERCENT = 70,
    /* Training's regular turns may have less: evaluation, and the step after it, take the rest. */
    LOOP_TRAINING_PERCENT = 40,
    /* With this few inner turns, the outer loop's own work would make too many of them outliers. */
    LOOP_FEW_TURNS = 8,
    /* No model has more layers, so more turns than this in a loop that seldom repeats are steps. */
    LOOP_MOST_LAYERS = 256,
    /* An outlier differs from the median step by more than each of these: a share that is worth a look, a
     * time beyond the jitter of one launch, and a multiple of the median deviation (four standard ones). */
    OUTLIER_PERCENT = 10,
    OUTLIER_MIN_NS = 10000,
    OUTLIER_SPREADS = 6,
    STEPS_FOR_SPREAD = 6,
    /* A compiler that records a graph on the third call is slow again after a usual step or two. */
    STEPS_TO_SETTLE = 3,
    /* A smaller part of a step's difference from the median is not worth naming. */
    WHY_MIN_PERCENT = 20,
    /* Reading this many operations takes about a second. Past it the steps are of a sample. */
    STEPS_MAX_OPS = 2000000,
    /* A process's sample holds several steps of even a large model, however many ranks there are. */
    STEPS_MIN_SAMPLE_OPS = 100000,
};

/* Of an operation, as much as steps need. */
struct op {
    int64_t id, start_ns, end_ns, correlation;
    int32_t name, track;
    int32_t graph; /* of a whole graph */
    uint8_t category, state;
    bool unfinished;
};

struct step_search {
    struct trace *trace;
    struct ranges *ranges;
    const struct progress *progress;
    VEC(struct op) ops; /* of one process, by start */
    struct loop *loop;
    bool cancelled;
};

static inline bool step_search_goes_on(struct step_search *search, size_t done, size_t total)
{
    if (done % 16384 == 0 &&
        !progress_report(search->progress, "finding steps", (int64_t)done, (int64_t)total))
        search->cancelled = true;
    return !search->cancelled;
}

/* Each appends a step for every turn that has work, in the order of launching, with its end, its last
 * operation, its range and host_end_ns. Only the first needs its two starts. */
void steps_from_ranges(struct step_search *search, const char *pattern); /* NULL tries the usual names */
void steps_from_launches(struct step_search *search);

/* Sets the phases and the median, and says why. Only a run seen `from_start` has a warm-up. */
void steps_classify(struct step_search *search, bool from_start);
