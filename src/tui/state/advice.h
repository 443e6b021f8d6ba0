/* The trace's findings, and the one in hand, which the findings view and the timeline's pane share. */
#pragma once

#include "explain/findings/findings.h"
#include "tui/widgets/document.h"

struct viewer;

/* Zeroed means that they have not been looked for. */
struct advice {
    struct findings findings;
    bool is_known;
    int index;
    int predicted; /* the index of the one whose remedy the second run shows */
};

/* False if `progress` cancelled it. */
bool advice_find(struct viewer *viewer, const struct progress *progress);
/* NULL if there are none, or they are not known yet. */
const struct finding *advice_in_hand(const struct viewer *viewer);
/* "3.1 ms (13%)", or "" where no saving is predicted. */
struct quantity advice_saving(const struct finding *finding);
/* Unless `complete`, without the evidence and the command. */
void advice_describe(const struct viewer *viewer, const struct finding *finding, bool complete,
                     struct document *document);
