/* Statistics by name, of the whole trace or the measured range, sorted by any column. */
#include "base/text.h"
#include "explain/reports/reports.h"
#include "tui/state/selection.h"
#include "tui/views/keymap.h"
#include "tui/widgets/cut_names.h"
#include "tui/widgets/list.h"

enum {
    LIST_Y = 4,
    NUMBER_WIDTH = 10,
    SHARE_WIDTH = 17,
    MIN_NAME_WIDTH = 36,
    MAX_NAME_WIDTH = 80
};

/* The report is the view's variant. */
struct table {
    struct stats stats;
    const struct report *report; /* these three are what `stats` was computed for */
    struct stats_scope scope;
    int revision;
    enum stats_key key;
    bool reversed;
    struct list list;
};

static void release(void *own)
{
    stats_free(&((struct table *)own)->stats);
}

static const char *report_name(int report)
{
    return reports_at(report, true) ? reports_at(report, true)->name : NULL;
}

static struct table *table_of(struct viewer *viewer)
{
    struct table *table = view_state(viewer)->own;
    table->list.count = (int)table->stats.rows.count;
    table->list.y = LIST_Y;
    table->list.height = viewer->layout.body.height + 1 - LIST_Y;
    return table;
}

static void sort_by(struct table *table, enum stats_key key, bool reversed)
{
    table->key = key;
    table->reversed = reversed;
    table->list.index = 0;
    stats_sort(&table->stats, key, reversed);
}

static bool open_table(struct viewer *viewer)
{
    struct table *table = table_of(viewer);
    struct stats_scope scope = measure_scope(&viewer->measure);
    const struct report *report = reports_at(view_state(viewer)->variant, true);
    if (table->revision == viewer->revision && table->report == report &&
        table->scope.by_time == scope.by_time && table->scope.from_ns == scope.from_ns &&
        table->scope.to_ns == scope.to_ns)
        return true;
    table->report = report;
    table->scope = scope;
    table->revision =
        stats_compute(viewer->trace, report, &scope, viewer->progress, &table->stats) ? viewer->revision : 0;
    sort_by(table, table->key, table->reversed);
    return table->revision;
}

/* The keys before STATS_BY_NAME are the columns of numbers; a narrow screen has the first few. */
static int number_columns(const struct viewer *viewer)
{
    return CLAMP((viewer->width - MIN_NAME_WIDTH - 2) / NUMBER_WIDTH, 1, STATS_BY_NAME);
}

static int name_x(const struct viewer *viewer)
{
    int x = 1 + number_columns(viewer) * NUMBER_WIDTH + 2;
    return x + (viewer->width - x >= SHARE_WIDTH + MIN_NAME_WIDTH * 3 / 2 ? SHARE_WIDTH : 0);
}

static struct quantity figure(const struct figures *time, enum stats_key key)
{
    return (key == STATS_BY_COUNT ? units_count : units_duration)(stats_figure(time, key));
}

static void draw_share(struct canvas *canvas, int x, int y, const struct stats_row *row, int64_t total_ns,
                       struct style style)
{
    double share = total_ns > 0 ? (double)row->time.total_ns / (double)total_ns : 0;
    x += canvas_printf(canvas, x, y, SHARE_WIDTH, style, "%5.1f%% ", 100 * share);
    style.ink = theme_category(row->category, false);
    for (int eighths = (int)(share * 64 + 0.5); eighths > 0; eighths -= 8)
        canvas_put(canvas, x++, y, canvas_left_block(canvas, eighths), style);
}

static void draw_row(struct viewer *viewer, struct canvas *canvas, int y, int index)
{
    const struct table *table = table_of(viewer);
    const struct stats_row *row = &table->stats.rows.items[index];
    struct style style = list_begin_line(canvas, y, index == table->list.index, false);
    int x = 1, name = name_x(viewer);
    for (int key = 0; key < number_columns(viewer); key++)
        canvas_text_right(canvas, x += NUMBER_WIDTH, y, NUMBER_WIDTH - 1, style,
                          figure(&row->time, key).text);
    if (name > x + 2)
        draw_share(canvas, x + 2, y, row, table->stats.total_ns, style);
    struct buffer extras = {0};
    size_t alike = 0;
    for (int i = table->list.top; i < MIN(table->list.top + table->list.height, table->list.count); i++)
        alike = MAX(alike, cut_names_alike(row->name, table->stats.rows.items[i].name));
    if (table->report->note)
        table->report->note(row, &extras);
    x = name +
        cut_names_draw(canvas, name, y, MIN(viewer->width - name - 1, MAX_NAME_WIDTH), style, row->name,
                       alike) +
        2;
    list_draw_note(canvas, x, y, style, buffer_text(&extras));
    buffer_free(&extras);
}

static int report_x(int report)
{
    int x = 1;
    for (int before = 0; before < report && report_name(before); before++)
        x += text_width(report_name(before)) + 2;
    return x;
}

static void draw_titles(struct viewer *viewer, struct canvas *canvas)
{
    const struct table *table = table_of(viewer);
    const struct measure *measure = &viewer->measure;
    for (int report = 0; report_name(report); report++)
        canvas_printf(canvas, report_x(report), 1, viewer->width,
                      report == view_state(viewer)->variant ? BOLD_INK(COLOUR_ACCENT) : INK(COLOUR_DIM),
                      report == view_state(viewer)->variant ? "[%s]" : " %s ", report_name(report));
    if (measure->state != MEASURE_OFF)
        canvas_printf(canvas, report_x(INT32_MAX) + 1, 1, viewer->width, INK(COLOUR_ACCENT),
                      "in the measured %s", units_duration(measure->end_ns - measure->start_ns).text);
    int x = 2;
    if (table->report->measures)
        x += 2 + canvas_text(canvas, x, 2, viewer->width, INK(COLOUR_DIM), table->report->measures);
    if (table->stats.left_out)
        canvas_printf(canvas, x, 2, viewer->width, INK(COLOUR_WARNING), "%s without both times left out",
                      units_count(table->stats.left_out).text);
    for (enum stats_key key = 0; key < STATS_KEY_COUNT; key++) {
        bool is_sorted = key == table->key, rises = table->reversed != (key == STATS_BY_NAME);
        struct style style = is_sorted ? BOLD_INK(COLOUR_ACCENT) : INK(COLOUR_DIM);
        char *title = xasprintf("%s%s", !is_sorted ? "" : rises ? "↑" : "↓", stats_key_name(key));
        if (key == STATS_BY_NAME)
            canvas_text(canvas, name_x(viewer), LIST_Y - 1, viewer->width, style, title);
        else if ((int)key < number_columns(viewer))
            canvas_text_right(canvas, 1 + ((int)key + 1) * NUMBER_WIDTH, LIST_Y - 1, NUMBER_WIDTH, style,
                              title);
        free(title);
    }
}

static void draw(struct viewer *viewer, struct canvas *canvas)
{
    struct table *table = table_of(viewer);
    static const char *const hints[] = {"Enter", "go to the longest", "r",   "next report", "←→", "sort",
                                        "R",     "reverse",           "Tab", "next view",   NULL};
    viewer->hints = hints;
    draw_titles(viewer, canvas);
    for (int end = list_scroll(&table->list), i = table->list.top; i < end; i++)
        draw_row(viewer, canvas, LIST_Y + i - table->list.top, i);
    if (!table->list.count && table->revision)
        canvas_printf(canvas, 2, LIST_Y, viewer->width, INK(COLOUR_DIM), "There are no %s here.",
                      table->report->subjects ? table->report->subjects : table->report->name);
}

static void sort_by_next_column(struct viewer *viewer, int direction)
{
    int key = (int)table_of(viewer)->key;
    do
        key = (key + direction + STATS_KEY_COUNT) % STATS_KEY_COUNT;
    while (key != STATS_BY_NAME && key >= number_columns(viewer));
    sort_by(table_of(viewer), key, false);
}

static void reverse(struct viewer *viewer)
{
    struct table *table = table_of(viewer);
    sort_by(table, table->key, !table->reversed);
}

static void next_report(struct viewer *viewer, int distance)
{
    int report = view_state(viewer)->variant + distance;
    view_state(viewer)->variant = report_name(report) ? report : 0;
    view_switch(viewer, viewer->view);
}

static void show_example(struct viewer *viewer)
{
    const struct table *table = table_of(viewer);
    struct event event;
    if (!table->revision) {
        view_switch(viewer, viewer->view);
    } else if (table->stats.rows.count &&
               events_get(viewer->trace, table->stats.rows.items[table->list.index].example_id, &event)) {
        selection_show(viewer, &event);
        viewer_say(viewer, "This %s%s. n goes to the next %s.",
                   table->report->longest ? table->report->longest : "is the longest",
                   viewer->measure.state != MEASURE_OFF ? " in the range" : "",
                   viewer->search.pattern ? "match" : "of this name");
    }
}

static void take_input(struct viewer *viewer, struct input input)
{
    struct table *table = table_of(viewer);
    int line = input.key == INPUT_PRESS ? input.y : -1, column = (input.x - 1) / NUMBER_WIDTH;
    for (int report = 0; report_name(report) && line == 1; report++)
        if (input.x >= report_x(report) && input.x < report_x(report + 1))
            next_report(viewer, report - view_state(viewer)->variant);
    enum stats_key key = column < number_columns(viewer) ? (enum stats_key)column : STATS_BY_NAME;
    if (line == LIST_Y - 1)
        sort_by(table, key, key == table->key && !table->reversed);
    else if (list_input(&table->list, input))
        show_example(viewer);
}

static const struct binding BINDINGS[] = {
    {.help = "Statistics"},
    {{INPUT_LEFT, 'h'}, "sort by the column to the left", BACKWARDS(sort_by_next_column)},
    {{INPUT_RIGHT, 'l'}, "sort by the column to the right", FORWARDS(sort_by_next_column)},
    {{'R'}, "reverse the order", .run = reverse},
    {{'r'}, "next report", FORWARDS(next_report)},
    {{INPUT_ENTER}, "go to the longest", .run = show_example},
    {.help = NULL}};

const struct view view_stats = {"stats",
                                BINDINGS,
                                draw,
                                open_table,
                                take_input,
                                .variant_name = report_name,
                                .state_size = sizeof(struct table),
                                .release = release};
