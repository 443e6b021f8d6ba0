#include "tui/widgets/document.h"

#include "base/text.h"

#include <string.h>

enum {
    INDENT = 2,
    MAX_LABEL_WIDTH = 22,
    MAX_TEXT_WIDTH = 120 /* longer lines are hard to read */
};

struct paragraph *document_add(struct document *document, const char *label, const char *format, ...)
{
    struct buffer text = {0};
    buffer_print_arguments(&text, format);
    vec_push(&document->paragraphs, (struct paragraph){.label = label ? xstrdup(label) : NULL,
                                                       .text = buffer_take(&text),
                                                       .label_style = INK(COLOUR_DIM)});
    return vec_last(&document->paragraphs);
}

void document_gap(struct document *document)
{
    document_add(document, NULL, "%s", "");
}

void document_extend(struct document *document, const struct document *more)
{
    vec_each (paragraph, &more->paragraphs) {
        struct paragraph copy = *paragraph;
        copy.label = copy.label ? xstrdup(copy.label) : NULL;
        copy.text = xstrdup(copy.text);
        copy.aside = copy.aside ? xstrdup(copy.aside) : NULL;
        vec_push(&document->paragraphs, copy);
    }
}

void document_free(struct document *document)
{
    vec_each (paragraph, &document->paragraphs) {
        free(paragraph->label);
        free(paragraph->text);
        free(paragraph->aside);
    }
    vec_free(&document->paragraphs);
}

struct nib {
    struct canvas *canvas; /* NULL only counts lines */
    struct box box;
    int line; /* from the top of the box */
};

static void write_text(const struct nib *nib, int x, struct style style, const char *text, size_t length)
{
    if (!nib->canvas || nib->line < 0 || nib->line >= nib->box.height)
        return;
    canvas_printf(nib->canvas, nib->box.x + x, nib->box.y + nib->line, nib->box.width - x, style, "%.*s",
                  (int)length, text);
}

static void write_wrapped(struct nib *nib, int x, struct style style, const char *text)
{
    do {
        size_t length = text_line_length(text, CLAMP(nib->box.width - x, 1, MAX_TEXT_WIDTH));
        write_text(nib, x, style, text, length);
        text += length + strspn(text + length, " ");
        nib->line++;
    } while (*text);
}

static void write_paragraph(struct nib *nib, const struct paragraph *paragraph, int margin)
{
    int x = paragraph->label ? margin : 0, first_line = nib->line;
    if (paragraph->label) {
        write_text(nib, INDENT, paragraph->label_style, paragraph->label, strlen(paragraph->label));
        nib->line += *paragraph->label && INDENT + text_width(paragraph->label) >= margin;
    }
    int aside_x =
        paragraph->aside ? MIN(nib->box.width, MAX_TEXT_WIDTH + margin) - text_width(paragraph->aside) : 0;
    bool beside = paragraph->aside && aside_x >= x + text_width(paragraph->text) + 2;
    if (beside)
        write_text(nib, aside_x, paragraph->aside_style, paragraph->aside, strlen(paragraph->aside));
    write_wrapped(nib, x, paragraph->style, paragraph->text);
    if (paragraph->aside && !beside)
        write_wrapped(nib, INDENT, paragraph->aside_style, paragraph->aside);
    if (paragraph->mark && nib->canvas && first_line >= 0 && first_line < nib->box.height) {
        struct glyph *marked =
            canvas_at(nib->canvas, nib->box.x + x + paragraph->mark - 1, nib->box.y + first_line);
        if (marked && x + paragraph->mark <= nib->box.width)
            marked->style = BOLD_INK(COLOUR_LINK);
    }
}

int document_draw(const struct document *document, struct canvas *canvas, struct box box, int skip)
{
    int label_width = 0;
    vec_each (paragraph, &document->paragraphs) {
        int width = paragraph->label ? text_width(paragraph->label) : 0;
        label_width = MAX(label_width, MIN(width, MAX_LABEL_WIDTH));
    }
    struct nib nib = {canvas, box, -skip};
    vec_each (paragraph, &document->paragraphs)
        write_paragraph(&nib, paragraph, MIN(INDENT + label_width + 2, box.width / 3));
    return nib.line + skip;
}

int document_height(const struct document *document, int width)
{
    return document_draw(document, NULL, (struct box){.width = width}, 0);
}

void document_print(const struct document *document, struct buffer *out)
{
    vec_each (paragraph, &document->paragraphs) {
        if (paragraph->label) {
            buffer_puts(out, "  ");
            text_clean(out, paragraph->label, false);
            buffer_puts(out, *paragraph->label ? ": " : "  ");
        }
        text_clean(out, paragraph->text, false);
        if (paragraph->aside) {
            buffer_puts(out, ": ");
            text_clean(out, paragraph->aside, false);
        }
        buffer_puts(out, "\n");
    }
}

bool document_draw_scrolled(const struct document *document, struct canvas *canvas, struct box box,
                            int *scroll)
{
    int hidden = MAX(document_height(document, box.width) - box.height, 0);
    *scroll = CLAMP(*scroll, 0, hidden);
    document_draw(document, canvas, box, *scroll);
    return *scroll < hidden;
}
