#include "tui/terminal/theme.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT = -1,
    BLACK,
    RED,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN /* white would look like the selection, or like light paper */
};

static const struct {
    short dark, light, basic;
} PURPOSES[COLOUR_FIRST_CATEGORY] = {
    [COLOUR_NONE] = {DEFAULT, DEFAULT, DEFAULT},
    [COLOUR_TEXT] = {DEFAULT, DEFAULT, DEFAULT},
    [COLOUR_BACKGROUND] = {DEFAULT, DEFAULT, DEFAULT},
    [COLOUR_DIM] = {245, 242, DEFAULT},
    [COLOUR_FAINT] = {240, 249, DEFAULT},
    [COLOUR_BAND] = {238, 253, DEFAULT},
    [COLOUR_TROUGH] = {236, 255, DEFAULT},
    [COLOUR_ACCENT] = {75, 25, CYAN},
    [COLOUR_LINK] = {221, 130, YELLOW},
    [COLOUR_SEEN] = {79, 29, GREEN},
    [COLOUR_CUDA_SAYS] = {75, 25, CYAN},
    [COLOUR_LIKELY] = {182, 97, MAGENTA},
    [COLOUR_WARNING] = {215, 166, YELLOW},
    [COLOUR_ERROR] = {203, 160, RED},
    [COLOUR_ON_BAR] = {16, 16, BLACK},
    [COLOUR_MUTED] = {239, 252, DEFAULT},
    [COLOUR_BLOCKED] = {166, 166, RED},
    [COLOUR_HATCH] = {130, 130, BLACK},
};

/* Middle tones, which carry black labels and show on dark and light paper alike. Kernels, uploads,
 * downloads, memsets and blocked calls also differ in lightness, so they stay apart for people who confuse
 * red and green, or blue and yellow. A call is a paler relative of the work that it makes. */
static const struct {
    short shades[2], basic;
} CATEGORIES[CATEGORY_COUNT] = {
    [CATEGORY_KERNEL] = {{39, 75}, BLUE},
    [CATEGORY_UPLOAD] = {{78, 78}, GREEN},
    [CATEGORY_DOWNLOAD] = {{168, 168}, MAGENTA},
    [CATEGORY_COPY] = {{141, 141}, CYAN},
    [CATEGORY_MEMSET] = {{220, 220}, YELLOW},
    [CATEGORY_GRAPH] = {{37, 37}, BLUE},
    [CATEGORY_CALL_LAUNCH] = {{110, 110}, CYAN},
    [CATEGORY_CALL_COPY] = {{151, 151}, GREEN},
    [CATEGORY_CALL_SYNC] = {{216, 216}, YELLOW},
    [CATEGORY_CALL_QUERY] = {{187, 187}, YELLOW},
    [CATEGORY_CALL_ORDER] = {{183, 183}, MAGENTA},
    [CATEGORY_CALL_MEMORY] = {{180, 180}, MAGENTA},
    [CATEGORY_CALL_OTHER] = {{249, 249}, BLUE},
    [CATEGORY_CALL_FAILED] = {{196, 196}, RED},
    [CATEGORY_CALL_BOOKKEEPING] = {{244, 244}, BLUE},
    [CATEGORY_RANGE] = {{144, 187}, YELLOW},
    [CATEGORY_MARK] = {{179, 179}, MAGENTA},
    [CATEGORY_OPERATOR] = {{109, 146}, CYAN},
    [CATEGORY_LOADING] = {{174, 174}, MAGENTA},
    [CATEGORY_QUEUE_FULL] = {{173, 173}, RED},
    [CATEGORY_PROFILER] = {{246, 246}, BLUE},
};

bool theme_choose(const char *name, enum theme *theme, struct error *error)
{
    static const char *const names[THEME_COUNT] = {"auto", "dark", "light", "basic", "mono"};
    name = name ? name : getenv("CUTLINE_THEME");
    for (*theme = THEME_AUTO; *theme < THEME_COUNT; ++*theme)
        if (!name || !*name || strcmp(name, names[*theme]) == 0)
            return true;
    return error_set(error, "--theme and CUTLINE_THEME take auto, dark, light, basic or mono, not '%s'",
                     name);
}

enum colour theme_category(enum category category, bool second_shade)
{
    bool has_second = CATEGORIES[category].shades[0] != CATEGORIES[category].shades[1];
    return COLOUR_FIRST_CATEGORY + 2 * category + (second_shade && has_second);
}

int theme_number(enum theme theme, enum colour colour)
{
    if (theme == THEME_MONO)
        return DEFAULT;
    if (colour >= COLOUR_FIRST_CATEGORY) {
        int index = (int)colour - COLOUR_FIRST_CATEGORY;
        return theme == THEME_BASIC ? CATEGORIES[index / 2].basic : CATEGORIES[index / 2].shades[index % 2];
    }
    if (theme == THEME_BASIC)
        return PURPOSES[colour].basic;
    return theme == THEME_LIGHT ? PURPOSES[colour].light : PURPOSES[colour].dark;
}
