/* Paragraphs with labels in the margin, wrapped when drawn: captions, details and help. */
#pragma once

#include "base/vec.h"
#include "tui/terminal/canvas.h"

struct paragraph {
    char *label, *text; /* with no label the text starts at the left edge */
    char *aside;        /* at the right of the first line if there is room, and otherwise below; or NULL */
    struct style label_style, style, aside_style;
    int mark; /* 1 + the one column of the text to stand out, or 0 */
};

/* Zeroed means empty. */
struct document {
    VEC(struct paragraph) paragraphs;
};

/* The result, for changing its styles, lasts until the next addition. */
struct paragraph *document_add(struct document *document, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define document_heading(document, ...) ((void)(document_add(document, NULL, __VA_ARGS__)->style = BOLD))
void document_gap(struct document *document);
void document_extend(struct document *document, const struct document *more);
void document_free(struct document *document);

/* Draws what fits after skipping `skip` lines, and returns the number of lines in all. */
int document_draw(const struct document *document, struct canvas *canvas, struct box box, int skip);
/* Draws it from line *scroll, which is first kept within the document. Says whether there is more below. */
bool document_draw_scrolled(const struct document *document, struct canvas *canvas, struct box box,
                            int *scroll);
int document_height(const struct document *document, int width);
/* Appends it as clean text, a paragraph a line. */
void document_print(const struct document *document, struct buffer *out);
