#include "learn/transcript.h"

#include "base/text.h"
#include "learn/slide_view.h"

enum {
    WIDEST = 100,
    SOURCE_WIDTH = 400, /* so that code is never cut */
    CONTEXT_LINES = 3,
    VIEWER_HEIGHT = 44 /* room for a lesson's rows; only those are printed */
};

static struct look look_of(const struct tui_options *options)
{
    return (struct look){.ascii = options->ascii || !text_locale_is_utf8()};
}

/* Frees the document. */
static void print_document(struct document *document, const struct tui_options *options)
{
    struct canvas page = {0};
    int width = MIN(text_terminal_columns(stdout, WIDEST), WIDEST);
    canvas_reset(&page, width, document_height(document, width), look_of(options));
    document_draw(document, &page, (struct box){0, 0, page.width, page.height}, 0);
    canvas_write(&page);
    canvas_free(&page);
    document_free(document);
}

static void print_source(const struct lesson *lesson, const struct excerpt *excerpt,
                         const struct tui_options *options)
{
    int first = MAX(excerpt->marked.items[0] - CONTEXT_LINES, excerpt->first);
    int end = MIN(*vec_last(&excerpt->marked) + 1 + CONTEXT_LINES, excerpt->end);
    struct canvas page = {0};
    canvas_reset(&page, SOURCE_WIDTH, end - first, look_of(options));
    walk_text_draw_source(&lesson->program, excerpt, &page, (struct box){0, 0, page.width, page.height},
                          first);
    canvas_write(&page);
    canvas_free(&page);
    putchar('\n');
}

static void print_picture(struct viewer *viewer, const struct slide *slide, const struct slide_result *result)
{
    struct canvas page = {0};
    slide_view_show(viewer, slide, result);
    views_draw(viewer, &page);
    if (viewer->view == VIEW_TIMELINE && !viewer->page.key)
        page.height = viewer->layout.rule_y + 1;
    canvas_write(&page);
    canvas_free(&page);
}

static void print_slide(const struct lesson_run *run, int index, struct viewer *viewer,
                        const struct tui_options *options)
{
    const struct slide *slide = &run->lesson->slides.items[index];
    struct document words = {0};
    text_print(stdout, "\n== Slide %d of %zu\n\n", index + 1, run->lesson->slides.count);
    if (slide->excerpt.marked.count)
        print_source(run->lesson, &slide->excerpt, options);
    if (slide->question) {
        walk_text_question(run, index, 0, &words);
        print_document(&words, options);
        putchar('\n');
    }
    print_picture(viewer, slide, &run->results.slides.items[index]);
    walk_text_slide(run, index, 0, &words);
    print_document(&words, options);
}

void transcript_print_claims(const struct lesson_run *run, const struct tui_options *options)
{
    struct document words = {0};
    walk_text_claims(run, &words);
    print_document(&words, options);
}

void transcript_print_walk(const struct lesson_run *run, struct trace *trace,
                           const struct tui_options *options)
{
    struct document words = {0};
    walk_text_opening(run, &words);
    print_document(&words, options);
    text_print(stdout, "The program is %s\n", run->lesson->program.path);
    int width = MIN(text_terminal_columns(stdout, WIDEST), WIDEST);
    struct viewer *viewer =
        viewer_open(trace, options->title, options->files, width, VIEWER_HEIGHT, look_of(options));
    for (int index = 0; index < (int)run->lesson->slides.count; index++)
        print_slide(run, index, viewer, options);
    viewer_close(viewer);
    putchar('\n');
    transcript_print_claims(run, options);
}
