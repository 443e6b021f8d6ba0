#include "tui/state/arrange.h"

#include "tui/state/layout.h"
#include "tui/state/selection.h"

void arrange_collapse(struct viewer *viewer)
{
    if (!viewer_cursor(viewer))
        return;
    struct node *node = viewer_node(viewer, viewer_cursor(viewer));
    if (!node_can_collapse(node))
        node = &viewer->tree.nodes.items[node->parent];
    node->collapsed = !node->collapsed;
    /* The cursor keeps its own row, so that it is back there when the group opens again. */
    layout_scroll_to_cursor(viewer);
}

void arrange_pin(struct viewer *viewer)
{
    if (!viewer_cursor(viewer))
        return;
    struct node *node = viewer_node(viewer, viewer_cursor(viewer));
    node->pinned = !node->pinned;
    viewer->place.node = node->key;
    layout_scroll_to_cursor(viewer);
}

void arrange_all_calls(struct viewer *viewer)
{
    if (!(trace_extent(viewer->trace, 0).categories & ~CATEGORIES_LISTED)) {
        viewer_say(viewer, "This trace holds no bookkeeping calls. cutline record --all-calls keeps them.");
        return;
    }
    viewer->all_calls = !viewer->all_calls;
    if (!event_is(&viewer->place.selected, viewer_categories(viewer)))
        selection_clear(viewer);
    tree_build(&viewer->tree, viewer->trace, viewer->all_calls);
    viewer->overview.width = 0;
    search_refresh(viewer);
    layout_scroll_to_cursor(viewer);
    viewer_say(viewer, "Bookkeeping calls are %s.", viewer->all_calls ? "shown, below the others" : "hidden");
}
