#include "tui/views/page.h"

#include "tui/views/keymap.h"
#include "tui/views/pane.h"
#include "tui/widgets/list.h"

enum {
    HELP_COLUMN_WIDTH = 64,
    KEPT_LINES = 4 /* of one page, on the next */
};

static struct document *open_page(struct viewer *viewer, uint32_t key)
{
    document_free(&viewer->page.document);
    viewer->page = (struct page){.key = key};
    return &viewer->page.document;
}

static void describe_selection(struct viewer *viewer, struct document *document)
{
    (VIEWS[viewer->view]->describe ? VIEWS[viewer->view]->describe : pane_describe)(viewer, document);
}

void page_copy_details(struct viewer *viewer)
{
    struct document document = {0};
    describe_selection(viewer, &document);
    buffer_clear(&viewer->clipboard);
    document_print(&document, &viewer->clipboard);
    viewer_say(viewer, "Sent %zu lines to your terminal's clipboard.", document.paragraphs.count);
    document_free(&document);
}

void page_show_details(struct viewer *viewer)
{
    describe_selection(viewer, open_page(viewer, 'i'));
}

void page_show_help(struct viewer *viewer)
{
    struct document *document = open_page(viewer, '?');
    keymap_describe(document);
    document_gap(document);
    document_heading(document, "Mouse");
    document_add(document, "click", "select; on a group's name, collapse it");
    document_add(document, "wheel", "zoom; over the names, scroll");
    document_add(document, "drag", "pan; along the ruler, measure");
    document_gap(document);
    document_heading(document, "A caption keeps three kinds of claim apart");
    document_add(document, "seen", "in this trace")->label_style = INK(COLOUR_SEEN);
    document_add(document, "CUDA says", "promised by CUDA's manual")->label_style = INK(COLOUR_CUDA_SAYS);
    document_add(document, "likely", "the probable cause")->label_style = INK(COLOUR_LIKELY);
}

/* Help flows through as many columns as fit. */
void page_draw(struct viewer *viewer, struct canvas *canvas)
{
    static const char *const help[] = {"↑↓", "scroll", "Esc", "close", NULL};
    static const char *const details[] = {"↑↓", "scroll", "y", "copy", "Esc", "close", NULL};
    struct page *page = &viewer->page;
    struct box box = {1, 2, MAX(viewer->width - 2, 1), viewer->layout.body.height - 1};
    bool is_help = page->key == '?';
    int columns = is_help ? MAX(box.width / HELP_COLUMN_WIDTH, 1) : 1;
    box.width /= columns;
    viewer->hints = is_help ? help : details;
    int lines = document_height(&page->document, box.width), hidden = MAX(lines - columns * box.height, 0);
    page->scroll = CLAMP(page->scroll, 0, hidden);
    for (int column = 0; column < columns; column++, box.x += box.width)
        document_draw(&page->document, canvas, box, page->scroll + column * box.height);
    if (page->scroll < hidden)
        canvas_text_right(canvas, viewer->width - 1, box.y + box.height - 1, viewer->width,
                          INK(COLOUR_ACCENT), " ↓ more");
}

bool page_input(struct viewer *viewer, uint32_t key)
{
    struct page *page = &viewer->page;
    int lines = list_distance(key == ' ' ? INPUT_PAGE_DOWN : key, viewer->layout.body.height - KEPT_LINES);
    page->scroll = CLAMP(page->scroll + lines, 0, INT32_MAX / 2);
    if (key == page->key || key == INPUT_ESCAPE || key == 'q' || key == INPUT_CTRL_C || key == INPUT_ENTER)
        page->key = 0;
    return lines || !page->key;
}
