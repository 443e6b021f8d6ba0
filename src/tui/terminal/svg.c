#include "tui/terminal/svg.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>
#include <wchar.h>

enum {
    CELL_WIDTH = 8, /* so that every eighth of a cell is a whole pixel */
    CELL_HEIGHT = 16,
    BASELINE = 12,
    MARGIN = 12
};

/* Monospace fonts are about 0.6 of their size wide. */
#define FONT "font-family=\"DejaVu Sans Mono,Menlo,Consolas,monospace\" font-size=\"13.288\""

struct paints {
    uint32_t ink, paper; /* as 0xRRGGBB */
    bool bold, underline;
};

struct picture {
    enum theme theme;
    struct paints own; /* the terminal's */
    struct buffer shapes, texts;
};

/* As xterm numbers them. */
static uint32_t rgb(int number, uint32_t otherwise)
{
    static const uint32_t basic[] = {0x000000, 0xcd3131, 0x0dbc79, 0xc5c510,
                                     0x2472c8, 0xbc3fbc, 0x11a8cd, 0xe5e5e5};
    static const uint32_t levels[] = {0, 95, 135, 175, 215, 255};
    if (number < 16)
        return number < 0 ? otherwise : basic[number % 8];
    if (number >= 232)
        return 0x010101U * (uint32_t)(8 + 10 * (number - 232));
    number -= 16;
    return levels[number / 36] << 16 | levels[number / 6 % 6] << 8 | levels[number % 6];
}

static struct paints paints_of(const struct picture *picture, struct style style)
{
    struct pen pen = theme_pen(picture->theme, style);
    uint32_t ink = rgb(pen.ink, picture->own.ink), paper = rgb(pen.paper, picture->own.paper);
    if (pen.faint)
        ink = (ink >> 1 & 0x7f7f7f) + (paper >> 1 & 0x7f7f7f);
    return (struct paints){pen.reversed ? paper : ink, pen.reversed ? ink : paper, pen.bold, pen.underline};
}

static void add_rectangle(struct picture *picture, struct box box, uint32_t colour)
{
    buffer_printf(&picture->shapes, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\"/>\n",
                  box.x, box.y, box.width, box.height, colour);
}

/* The sides that a line reaches: 1 up, 2 down, 4 left and 8 right. 0 if the character is no line. */
static int sides_of(uint32_t character)
{
    static const wchar_t lines[] = L"│┘┐┤└┌├─┴┬┼━";
    static const int sides[] = {3, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 12};
    const wchar_t *found = character ? wcschr(lines, (wchar_t)character) : NULL;
    return found ? sides[found - lines] : 0;
}

static bool is_shape(uint32_t character)
{
    return (character >= U'▁' && character <= U'▏') || character == U'╱' || sides_of(character);
}

/* Whether neighbours of this character make one rectangle. */
static bool joins(uint32_t character)
{
    return (character >= U'▁' && character <= U'█') || sides_of(character) == 12;
}

static void add_line(struct picture *picture, uint32_t character, struct box cell, uint32_t ink)
{
    int sides = sides_of(character), thickness = character == U'━' ? 3 : 1;
    int x = CELL_WIDTH / 2, y = CELL_HEIGHT / 2 - thickness / 2;
    int top = sides & 1 ? 0 : y, bottom = sides & 2 ? CELL_HEIGHT : y + 1;
    int left = sides & 4 ? 0 : x, right = sides & 8 ? cell.width : x + 1;
    if (sides & 3)
        add_rectangle(picture, (struct box){cell.x + x, cell.y + top, 1, bottom - top}, ink);
    if (sides & 12)
        add_rectangle(picture, (struct box){cell.x + left, cell.y + y, right - left, thickness}, ink);
}

static void add_shape(struct picture *picture, uint32_t character, struct box box, uint32_t ink)
{
    if (sides_of(character)) {
        add_line(picture, character, box, ink);
    } else if (character == U'╱') {
        buffer_printf(&picture->shapes,
                      "<path d=\"M%d %dl%d %d\" stroke=\"#%06x\" shape-rendering=\"auto\"/>\n", box.x,
                      box.y + CELL_HEIGHT, CELL_WIDTH, -CELL_HEIGHT, ink);
    } else if (character <= U'█') {
        int height = (int)(character - U'▁' + 1) * CELL_HEIGHT / 8;
        add_rectangle(picture, (struct box){box.x, box.y + CELL_HEIGHT - height, box.width, height}, ink);
    } else {
        box.width = (int)(U'▏' - character + 1) * CELL_WIDTH / 8;
        add_rectangle(picture, box, ink);
    }
}

/* XML forbids U+FFFE and U+FFFF, which a terminal does not mind. */
static void escape(struct buffer *out, uint32_t character)
{
    if (character == '<' || character == '>' || character == '&')
        buffer_puts(out, character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;");
    else
        text_encode(out, text_is_safe(character) && (character | 1) != 0xffff ? character : 0xfffd);
}

static void add_text(struct picture *picture, const struct glyph *glyphs, struct box box)
{
    struct paints paints = paints_of(picture, glyphs->style);
    buffer_printf(&picture->texts, "<text x=\"%d\" y=\"%d\" textLength=\"%d\" fill=\"#%06x\"%s>", box.x,
                  box.y + BASELINE, box.width, paints.ink, paints.bold ? " font-weight=\"bold\"" : "");
    for (int i = 0; i < box.width / CELL_WIDTH; i++)
        if (glyphs[i].character)
            escape(&picture->texts, glyphs[i].character);
    buffer_puts(&picture->texts, "</text>\n");
}

static bool same_style(const struct glyph *a, const struct glyph *b)
{
    return memcmp(&a->style, &b->style, sizeof a->style) == 0;
}

/* How many glyphs make one element: a run of a shape, or words with single spaces between them. */
static int run_length(const struct glyph *glyphs, int count)
{
    int length = 1, kept = 1;
    for (; length < count && same_style(glyphs, &glyphs[length]); length++) {
        uint32_t next = glyphs[length].character;
        if (is_shape(glyphs->character) ? next != glyphs->character || !joins(next)
                                        : is_shape(next) || (next == ' ' && kept < length))
            break;
        kept = next == ' ' ? kept : length + 1;
    }
    return kept;
}

static struct box cells(int x, int y, int count)
{
    return (struct box){MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT, count * CELL_WIDTH, CELL_HEIGHT};
}

static void add_paper(struct picture *picture, const struct glyph *line, int width, int y)
{
    for (int x = 0, end = 0; x < width; x = end) {
        struct paints paints = paints_of(picture, line[x].style);
        while (end < width && same_style(&line[x], &line[end]))
            end++;
        struct box box = cells(x, y, end - x);
        if (paints.paper != picture->own.paper)
            add_rectangle(picture, box, paints.paper);
        if (paints.underline)
            add_rectangle(picture, (struct box){box.x, box.y + CELL_HEIGHT - 2, box.width, 1}, paints.ink);
    }
}

static void add_ink(struct picture *picture, const struct glyph *line, int width, int y)
{
    for (int x = 0, length; x < width; x += length) {
        length = line[x].character == ' ' ? 1 : run_length(&line[x], width - x);
        if (is_shape(line[x].character))
            add_shape(picture, line[x].character, cells(x, y, length), paints_of(picture, line[x].style).ink);
        else if (line[x].character != ' ')
            add_text(picture, &line[x], cells(x, y, length));
    }
}

void svg_write(const struct canvas *canvas, enum theme theme, const char *title, struct buffer *out)
{
    struct picture picture = {theme == THEME_AUTO ? THEME_DARK : theme,
                              .own = theme == THEME_LIGHT ? (struct paints){.ink = 0x1e2024, 0xfdfdfb}
                                                          : (struct paints){.ink = 0xdcdfe4, 0x16181d}};
    int lines = canvas->height;
    while (lines > 1 && canvas_blank_columns(canvas, 0, lines - 1, canvas->width) == canvas->width)
        lines--;
    struct box all = {0, 0, canvas->width * CELL_WIDTH + 2 * MARGIN, lines * CELL_HEIGHT + 2 * MARGIN};
    add_rectangle(&picture, all, picture.own.paper);
    for (int y = 0; y < lines; y++) {
        add_paper(&picture, canvas_at(canvas, 0, y), canvas->width, y);
        add_ink(&picture, canvas_at(canvas, 0, y), canvas->width, y);
    }
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                  "viewBox=\"0 0 %d %d\">\n<title>",
                  all.width, all.height, all.width, all.height);
    for (uint32_t character; (character = text_decode(&title));)
        escape(out, character);
    buffer_printf(out, "</title>\n<g shape-rendering=\"crispEdges\">\n%s</g>\n<g " FONT ">\n%s</g>\n</svg>\n",
                  buffer_text(&picture.shapes), buffer_text(&picture.texts));
    buffer_free(&picture.shapes);
    buffer_free(&picture.texts);
}
