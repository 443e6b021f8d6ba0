#include "tui/widgets/cut_names.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    TELLING_COLUMNS = 3, /* of the difference, and the ellipsis after it */
    LEAST_WIDTH = 6
};

size_t cut_names_alike(const char *name, const char *neighbour)
{
    size_t size = 0;
    while (name != neighbour && name[size] && name[size] == neighbour[size])
        size++;
    return name[size] == neighbour[size] ? 0 : size;
}

static bool starts_word(const char *at)
{
    unsigned char before = (unsigned char)at[-1], own = (unsigned char)*at;
    return isalnum(own) && (!isalnum(before) || (islower(before) && isupper(own)));
}

/* The start of the word in which the names part, unless that is far back. */
static const char *telling_part(const char *name, size_t alike, int reach)
{
    const char *at = name + alike - !name[alike];
    for (const char *word = at; word > name && at - word <= reach; word--)
        if (starts_word(word))
            return word;
    while (at > name && (*at & 0xc0) == 0x80)
        at--;
    return at;
}

int cut_names_draw(struct canvas *canvas, int x, int y, int width, struct style style, const char *name,
                   size_t alike)
{
    width = MIN(width, canvas->width - x);
    if (width < LEAST_WIDTH || alike + TELLING_COLUMNS <= (size_t)width || text_width(name) <= width)
        return canvas_text(canvas, x, y, width, style, name);
    const char *part = telling_part(name, alike, width - width / 3 - TELLING_COLUMNS);
    int used = canvas_text(canvas, x, y, MAX(width / 3, width - text_width(part)), style, name);
    return used + canvas_text(canvas, x + used, y, width - used, style, part);
}
