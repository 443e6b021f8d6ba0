#include "tui/terminal/keys.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_SEQUENCE_BYTES = 64,
    MAX_POSITION = 9999
};

static const struct {
    const char *name;
    uint32_t key;
} NAMES[] = {
    {"Enter", INPUT_ENTER},
    {"Tab", INPUT_TAB},
    {"Shift-Tab", INPUT_BACK_TAB},
    {"Esc", INPUT_ESCAPE},
    {"Space", ' '},
    {"Backspace", INPUT_BACKSPACE},
    {"Up", INPUT_UP},
    {"Down", INPUT_DOWN},
    {"Left", INPUT_LEFT},
    {"Right", INPUT_RIGHT},
    {"Home", INPUT_HOME},
    {"End", INPUT_END},
    {"PgUp", INPUT_PAGE_UP},
    {"PgDn", INPUT_PAGE_DOWN},
    {"Ctrl-C", INPUT_CTRL_C},
    {"Ctrl-U", INPUT_CTRL_U},
    {"lt", '<'},
    {"Click", INPUT_PRESS}, /* and a release */
    {"Press", INPUT_PRESS},
    {"Drag", INPUT_DRAG},
    {"Release", INPUT_RELEASE},
    {"WheelUp", INPUT_WHEEL_UP},
    {"WheelDown", INPUT_WHEEL_DOWN},
};

static struct input mouse_input(long button, long column, long line, bool released)
{
    struct input input = {INPUT_NONE, (int)CLAMP(column, 1, MAX_POSITION) - 1,
                          (int)CLAMP(line, 1, MAX_POSITION) - 1};
    button &= ~28L; /* Shift, Alt and Ctrl */
    if (button == 64 || button == 65)
        input.key = button == 64 ? INPUT_WHEEL_UP : INPUT_WHEEL_DOWN;
    else if (button == 32)
        input.key = INPUT_DRAG;
    else if (button == 0 || button == 3)
        input.key = released || button == 3 ? INPUT_RELEASE : INPUT_PRESS;
    return input;
}

/* `text` follows "ESC [" or "ESC O", and ends with `last`. */
static struct input control_sequence(const char *text, char last)
{
    static const char letters[] = "ABCDHFZM";
    static const uint32_t by_letter[] = {INPUT_UP,   INPUT_DOWN, INPUT_RIGHT,    INPUT_LEFT,
                                         INPUT_HOME, INPUT_END,  INPUT_BACK_TAB, INPUT_ENTER};
    static const uint32_t by_number[] = {[1] = INPUT_HOME,      [4] = INPUT_END,  [5] = INPUT_PAGE_UP,
                                         [6] = INPUT_PAGE_DOWN, [7] = INPUT_HOME, [8] = INPUT_END};
    long numbers[3] = {0};
    char *next = (char *)text + (*text == '<');
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = strtol(next, &next, 10);
        next += *next == ';';
    }
    if (*text == '<')
        return mouse_input(numbers[0], numbers[1], numbers[2], last == 'm');
    if (last == '~' && numbers[0] >= 0 && numbers[0] < (long)COUNT_OF(by_number))
        return (struct input){.key = by_number[numbers[0]]};
    const char *letter = strchr(letters, last);
    return (struct input){.key = letter ? by_letter[letter - letters] : INPUT_NONE};
}

/* "11;rgb:RRRR/GGGG/BBBB". Green is most of a colour's brightness, and its first digit is enough. */
static struct input background_report(const char *text)
{
    const char *green = strchr(text, '/');
    if (!text_starts_with(text, "11;rgb") || !green)
        return (struct input){0};
    return (struct input){.key = green[1] >= '8' ? INPUT_LIGHT_BACKGROUND : INPUT_DARK_BACKGROUND};
}

static size_t decode_escape(const char *text, size_t size, struct input *out)
{
    if (size < 2)
        return 0;
    if (text[1] == '[' && text[2] == 'M') { /* the mouse, on terminals without mode 1006 */
        if (size < 6)
            return 0;
        const unsigned char *report = (const unsigned char *)text + 3;
        *out = mouse_input(report[0] - 32, report[1] - 32, report[2] - 32, false);
        return 6;
    }
    if (text[1] == '[' || text[1] == 'O') {
        for (size_t i = 2; i < size; i++)
            if (text[i] >= '@' && text[i] <= '~') {
                *out = control_sequence(text + 2, text[i]);
                return i + 1;
            }
        return 0;
    }
    if (text[1] == ']' && (size == 2 || text[2] == '1')) {
        size_t end = 2 + strcspn(text + 2, "\a\\");
        if (end >= size)
            return 0;
        *out = background_report(text + 2);
        return end + 1;
    }
    out->key = INPUT_ESCAPE;
    return 1;
}

static size_t decode_character(const char *text, size_t size, bool final, struct input *out)
{
    unsigned char lead = (unsigned char)*text;
    size_t needed = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (size < needed && !final)
        return 0;
    const char *next = text;
    uint32_t character = text_decode(&next);
    out->key = character == '\n' ? INPUT_ENTER : character == '\b' ? INPUT_BACKSPACE : character;
    return MAX((size_t)(next - text), 1);
}

size_t keys_decode(const char *bytes, size_t size, bool final, struct input *out)
{
    char text[MAX_SEQUENCE_BYTES + 1] = {0};
    *out = (struct input){0};
    if (size == 0)
        return 0;
    size = MIN(size, MAX_SEQUENCE_BYTES);
    memcpy(text, bytes, size);
    if (*text != INPUT_ESCAPE)
        return decode_character(text, size, final, out);
    size_t used = decode_escape(text, size, out);
    if (used || !(final || size == MAX_SEQUENCE_BYTES))
        return used;
    /* Escape, perhaps with an ordinary key after it; anything longer is a broken sequence. */
    out->key = size <= 2 ? INPUT_ESCAPE : INPUT_NONE;
    return size <= 2 ? 1 : size;
}

static bool parse_position(const char *text, struct input *input)
{
    char *next;
    if (*text != ':')
        return false;
    long x = strtol(text + 1, &next, 10);
    if (*next != ',')
        return false;
    long y = strtol(next + 1, &next, 10);
    input->x = (int)CLAMP(x, 0, MAX_POSITION);
    input->y = (int)CLAMP(y, 0, MAX_POSITION);
    return *next == '>';
}

/* `text` follows a '<'. */
static bool parse_name(const char *text, input_list *out)
{
    size_t length = strcspn(text, ":>");
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strlen(NAMES[i].name) != length || strncasecmp(NAMES[i].name, text, length) != 0)
            continue;
        struct input input = {.key = NAMES[i].key};
        if (input.key >= INPUT_PRESS ? !parse_position(text + length, &input) : text[length] != '>')
            return false;
        vec_push(out, input);
        if (strcmp(NAMES[i].name, "Click") == 0)
            vec_push(out, (struct input){INPUT_RELEASE, input.x, input.y});
        return true;
    }
    return false;
}

bool keys_parse(const char *script, input_list *out, struct error *error)
{
    while (*script) {
        struct input input;
        if (*script != '<') {
            script += keys_decode(script, strlen(script), true, &input);
            vec_push(out, input);
        } else if (parse_name(script + 1, out)) {
            script += strcspn(script, ">") + 1;
        } else {
            return error_set(error,
                             "no key is called %.*s; write <Enter>, <Esc>, <Tab>, <Left>, <Click:X,Y> and "
                             "the like, or <lt> for a < itself",
                             (int)strcspn(script, ">") + 1, script);
        }
    }
    return true;
}

bool keys_check(const char *script, struct error *error)
{
    input_list keys = {0};
    bool is_valid = keys_parse(script, &keys, error);
    vec_free(&keys);
    return is_valid;
}

struct key_name keys_name(uint32_t key)
{
    struct key_name name = {{(char)key}};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (NAMES[i].key == key)
            snprintf(name.text, sizeof name.text, "%s", NAMES[i].name);
    return name;
}
