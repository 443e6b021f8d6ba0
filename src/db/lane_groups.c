/* Chooses the lanes that a query must search. Lanes are grouped by process and by kind, so a query skips
 * other processes and other kinds of event at once.
 *
 * A group may still have thousands of lanes, one for each thread or stream, and visiting them all would make
 * every small query slow. So once queries have spent about as long visiting a group's lanes as it would take
 * to read all its events, those are merged into one lane in temporary storage, which is searched from then
 * on. A few queries, such as a frame's, never pay for that; millions pay once. */
#include "db/match.h"

enum {
    FEW_LANES = 12,      /* up to here, searching each is as quick as searching a merged one */
    VISITS_PER_EVENT = 2 /* merging one event costs about as much as this many visits to a lane */
};

static struct lane_group *group_of(struct index *index, int32_t process, int kind)
{
    while (index->groups.count <= (size_t)process)
        vec_push(&index->groups, (group_list){0});
    group_list *groups = &index->groups.items[process];
    vec_each (group, groups)
        if ((*group)->kind == kind)
            return *group;
    struct lane_group *group = xcalloc(1, sizeof *group);
    group->kind = kind;
    group->merged = (struct lane){.process = process, .number = MIN(kind, 0), .temporary = true};
    vec_push(groups, group);
    return group;
}

void lane_groups_add(struct trace *trace, struct lane *lane)
{
    int kind = lane->number < 0 ? lane->number : (int)trace_track(trace, lane->track)->kind;
    lane->groups[0] = group_of(&trace->index, 0, kind);
    lane->groups[1] = group_of(&trace->index, lane->process, kind);
    for (size_t i = 0; i < COUNT_OF(lane->groups); i++)
        vec_push(&lane->groups[i]->lanes, lane);
}

static void merge(struct trace *trace, struct lane_group *group)
{
    /* Building a tree reads calls' details, and the caller may be holding one from the cache. */
    struct call_detail_row *held = trace->call_details;
    trace->call_details = xcalloc(DETAIL_SLOTS, sizeof *held);
    lane_clear(&group->merged);
    struct cursor *cursor = events_open_lanes(trace, &group->lanes);
    for (struct event event; events_read(cursor, &event);)
        index_append(trace, &group->merged, &event);
    events_close(cursor);
    free(trace->call_details);
    trace->call_details = held;
    group->searched = &group->merged;
}

static lane_list lanes_of(struct trace *trace, struct lane_group *group)
{
    if (!group->searched && group->lanes.count > FEW_LANES) {
        if (group->visits > group->event_count * VISITS_PER_EVENT)
            merge(trace, group);
        group->visits += (int64_t)group->lanes.count;
    }
    return group->searched ? (lane_list){.items = &group->searched, .count = 1} : group->lanes;
}

size_t lane_groups_select(struct trace *trace, const struct filter *filter, lane_list out[MAX_GROUPS])
{
    if (filter->track) {
        const struct track *track = trace_track(trace, filter->track);
        out[0] = *index_track_lanes(trace, filter->track);
        return track && (!filter->process || filter->process == track->process);
    }
    if ((size_t)filter->process >= trace->index.groups.count)
        return 0;
    size_t count = 0;
    vec_each (group, &trace->index.groups.items[filter->process])
        if (match_categories(filter, (*group)->categories) &&
            (filter->untimed || (*group)->kind != LANE_UNTIMED))
            out[count++] = lanes_of(trace, *group);
    return count;
}

void lane_groups_free(struct index *index)
{
    vec_each (groups, &index->groups) {
        vec_each (group, groups) {
            lane_clear(&(*group)->merged);
            vec_free(&(*group)->lanes);
            free(*group);
        }
        vec_free(groups);
    }
    vec_free(&index->groups);
}
