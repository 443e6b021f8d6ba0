/* The changes that a replay can try, as the options of `cutline whatif` name them. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct replay;
struct change;

struct change_kind {
    const char *flag;  /* without its dashes */
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;
    /* Changes the replay's schedule, and states what it assumes. Fails if it finds nothing to change. */
    bool (*apply)(struct replay *replay, const struct change *change, struct error *error);
    bool has_factor; /* its value ends in =FACTOR */
};

/* In the order in which they are applied, and then a zeroed one. To add a kind, add a row there. */
extern const struct change_kind CHANGE_KINDS[];

struct change {
    const struct change_kind *kind;
    char *target;
    double factor;
};

/* Zeroed means empty. */
typedef VEC(struct change) change_list;

/* `flag` is one of CHANGE_KINDS, with or without its dashes. Failure is a misuse of the option. */
bool changes_add(change_list *changes, const char *flag, const char *value, struct error *error);
/* The same for options as a finding lists them: "--no-wait", "cudaFree", "--pinned". */
bool changes_add_options(change_list *changes, char *const *words, size_t count, struct error *error);
void changes_free(change_list *changes);
