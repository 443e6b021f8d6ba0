/* Bounds what one frame reads. Whatever it cannot afford is drawn from the summaries alone, and the frame is
 * marked as provisional. Answers are cached, so drawing it again gets further. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct budget {
    int64_t events_left;
    bool is_exceeded;
};

static inline bool budget_spend(struct budget *budget, int64_t events)
{
    budget->is_exceeded |= budget->events_left <= 0;
    budget->events_left -= events;
    return !budget->is_exceeded;
}
