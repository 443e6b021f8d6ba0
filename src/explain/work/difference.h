/* How the GPU's work in one stretch differs from that in another: of two steps, or of two ranks. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "db/trace.h"

/* Zeroed means empty. Free `by_name`. */
struct work_profile {
    struct map by_name;
    int64_t idle_ns;
};

void work_profile_add(struct work_profile *profile, int32_t name, int64_t time_ns);

enum difference_kind {
    EXTRA_WORK,
    MISSING_WORK,
    SLOWER_WORK,
    FASTER_WORK,
    IDLE_TIME,
    DIFFERENCE_COUNT
};

struct difference {
    enum difference_kind kind;
    double ns;     /* what it adds to the stretch */
    int64_t count; /* of operations added or missing */
    int32_t name;  /* that has the greatest part in it */
    double name_ns;
};

/* Those that have a notable part in `change_ns`, largest first. Returns how many there are. */
size_t differences_find(const struct work_profile *own, const struct work_profile *usual, double change_ns,
                        struct difference out[DIFFERENCE_COUNT]);
/* Of any kind but IDLE_TIME: "work ran 2 ms slower: mostly gemm". Its figures are divided by `each`. */
void difference_describe(struct buffer *out, struct trace *trace, const struct difference *difference,
                         int64_t each);
