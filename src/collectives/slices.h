/* Processes on one GPU take turns of about 2.1 ms. */
#pragma once

enum {
    SHORTEST_SLICE_NS = 1900000,
    LONGEST_SLICE_NS = 2400000,
    USUAL_SLICE_NS = (SHORTEST_SLICE_NS + LONGEST_SLICE_NS) / 2
};
