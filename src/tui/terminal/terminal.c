#include "tui/terminal/terminal.h"

#include "base/map.h"
#include "base/text.h"
#include "tui/terminal/clipboard.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* Buttons, drags, and reports that can name any column. We read them ourselves, as we do keys: what
 * ncurses makes of them depends on a terminfo entry that is often wrong under tmux or missing. */
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l\033[?1000l"
#define ASK_BACKGROUND "\033]11;?\033\\"

enum {
    ESCAPE_WAIT_MS = 25,    /* for what may follow a lone Escape */
    SEQUENCE_WAIT_MS = 500, /* for the rest of a sequence, which a slow link can split */
    MAX_SIZE = 2000,
    SHIFT_COST_CELLS = 8
};

static const int HANDLED_SIGNALS[] = {SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int FATAL_SIGNALS[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL,  SIGPIPE,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGTRAP};

static struct {
    SCREEN *screen;
    FILE *input;
    enum theme theme;
    bool theme_is_guess, has_escapes, can_shift, has_defaults, hung_up;
    struct map pairs; /* by ink and paper */
    struct buffer unread;
    struct canvas painted; /* the last frame */
    struct termios modes;
    char reset_sequence[256]; /* what restores the screen, ready for a signal handler */
    struct sigaction handlers[NSIG];
} terminal;

static volatile sig_atomic_t active, changed, stop_asked, ending_signal;

static void send_text(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = write(STDOUT_FILENO, text, left);
        if (written < 0 && errno != EINTR)
            return;
        text += MAX(written, 0);
        left -= (size_t)MAX(written, 0);
    }
}

static void restore_abruptly(void)
{
    if (!active)
        return;
    active = false;
    send_text(terminal.reset_sequence);
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
}

static void on_fatal_signal(int number)
{
    restore_abruptly();
    sigaction(number, &terminal.handlers[number], NULL);
    raise(number);
}

static void on_signal(int number)
{
    if (number == SIGWINCH || number == SIGCONT)
        changed = true;
    else if (number == SIGTSTP)
        stop_asked = true;
    else
        ending_signal = number;
}

/* A NULL handler puts back the ones from before. */
static void set_handlers(const int *numbers, size_t count, void (*handler)(int))
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction *before = &terminal.handlers[numbers[i]];
        if (handler)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, before);
        else
            sigaction(numbers[i], before, NULL);
    }
}

/* SSH forwards locale names that the server lacks, and ncurses then draws blanks for blocks. */
static bool use_utf8(void)
{
    static const char *const locales[] = {"", "C.UTF-8", "en_US.UTF-8"};
    for (size_t i = 0; text_locale_is_utf8() && i < COUNT_OF(locales); i++)
        if (setlocale(LC_CTYPE, locales[i]) && strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
            return true;
    return false;
}

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && value != (char *)-1 && !strstr(value, "$<") ? value : "";
}

/* SSH also forwards terminal names that the server has never heard of. Those are all modern. */
static bool start_curses(struct error *error)
{
    const char *own = getenv("TERM");
    const char *names[] = {own && *own ? own : "xterm", "xterm-256color", "xterm", "vt100"};
    for (size_t i = 0; i < COUNT_OF(names) && !terminal.screen; i++)
        terminal.screen = newterm(names[i], stdout, terminal.input);
    if (!terminal.screen)
        return error_set(error,
                         "this machine has no description of the terminal '%s' or of xterm; install "
                         "ncurses-base, set TERMINFO, or use --print",
                         names[0]);
    if (tigetstr("cup"))
        return true;
    endwin();
    return error_set(error, "the terminal '%s' cannot move its cursor; set TERM, or use --print", names[0]);
}

static enum theme choose_theme(enum theme wanted)
{
    const char *no_colour = getenv("NO_COLOR"), *colours = getenv("COLORFGBG");
    if (wanted == THEME_MONO || (wanted == THEME_AUTO && no_colour && *no_colour) || !has_colors())
        return THEME_MONO;
    start_color();
    terminal.has_defaults = use_default_colors() == OK;
    if (COLORS < 256 || COLORS > 256) /* with direct colour, only the first eight numbers are names */
        return THEME_BASIC;
    if (wanted != THEME_AUTO)
        return wanted;
    terminal.theme_is_guess = true;
    return colours && (text_ends_with(colours, ";15") || text_ends_with(colours, ";7")) ? THEME_LIGHT
                                                                                        : THEME_DARK;
}

static void enter(void)
{
    active = true;
    raw();
    noecho();
    curs_set(0);
    if (terminal.has_escapes)
        send_text(MOUSE_ON);
}

static void leave(void)
{
    if (terminal.has_escapes)
        send_text(MOUSE_OFF);
    endwin();
    tcflush(fileno(terminal.input), TCIFLUSH);
    active = false;
}

static void release(void)
{
    if (terminal.screen)
        delscreen(terminal.screen);
    if (terminal.input != stdin)
        fclose(terminal.input);
    set_handlers(HANDLED_SIGNALS, COUNT_OF(HANDLED_SIGNALS), NULL);
    set_handlers(FATAL_SIGNALS, COUNT_OF(FATAL_SIGNALS), NULL);
    map_free(&terminal.pairs);
    buffer_free(&terminal.unread);
    canvas_free(&terminal.painted);
    memset(&terminal, 0, sizeof terminal);
}

bool terminal_open(enum theme theme, bool ascii, struct look *look, struct error *error)
{
    terminal.input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.input)
        return error_set(error, "there is no keyboard to read: %s; use --print", strerror(errno));
    tcgetattr(STDOUT_FILENO, &terminal.modes);
    look->ascii = ascii || !use_utf8();
    /* Before ncurses starts, or it would install its own. */
    set_handlers(HANDLED_SIGNALS, COUNT_OF(HANDLED_SIGNALS), on_signal);
    set_handlers(FATAL_SIGNALS, COUNT_OF(FATAL_SIGNALS), on_fatal_signal);
    if (!start_curses(error)) {
        release();
        return false;
    }
    terminal.theme = choose_theme(theme);
    *look = look_of_theme(terminal.theme, look->ascii);
    terminal.has_escapes = text_starts_with(capability("cup"), "\033[");
    terminal.can_shift = strcmp(capability("dch"), "\033[%p1%dP") == 0 &&
                         strcmp(capability("ich"), "\033[%p1%d@") == 0 &&
                         strcmp(capability("sc"), "\0337") == 0;
    snprintf(terminal.reset_sequence, sizeof terminal.reset_sequence, "%s%s%s%s",
             terminal.has_escapes ? MOUSE_OFF : "", capability("sgr0"), capability("cnorm"),
             capability("rmcup"));
    atexit(restore_abruptly);
    typeahead(-1);
    leaveok(stdscr, true);
    enter();
    if (terminal.theme_is_guess && terminal.has_escapes)
        send_text(ASK_BACKGROUND);
    changed = true;
    return true;
}

void terminal_close(void)
{
    leave();
    release();
    if (ending_signal)
        raise(ending_signal);
}

enum theme terminal_theme(void)
{
    return terminal.theme;
}

bool terminal_size(int *width, int *height)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return false;
    *width = size.ws_col ? MIN(size.ws_col, MAX_SIZE) : 80; /* serial lines and some containers say 0 */
    *height = size.ws_row ? MIN(size.ws_row, MAX_SIZE) : 24;
    return true;
}

/* Pairs are numbered as they are needed, since few terminals have one for every combination. */
static short colour_pair(int ink, int paper)
{
    if (ink < 0 && paper < 0)
        return 0;
    int64_t *pair = map_slot(&terminal.pairs, ink, paper);
    if (!*pair && terminal.pairs.count < (size_t)MIN(COLOR_PAIRS, INT16_MAX)) {
        *pair = (int64_t)terminal.pairs.count;
        init_pair((short)*pair, (short)(ink < 0 && !terminal.has_defaults ? COLOR_WHITE : ink),
                  (short)(paper < 0 && !terminal.has_defaults ? COLOR_BLACK : paper));
    }
    return (short)*pair;
}

static cchar_t curses_glyph(struct glyph glyph)
{
    struct pen pen = theme_pen(terminal.theme, glyph.style);
    attr_t attributes = (pen.reversed ? A_REVERSE : 0) | (pen.bold ? A_BOLD : 0) |
                        (pen.underline ? A_UNDERLINE : 0) | (pen.faint ? A_DIM : 0);
    cchar_t result;
    setcchar(&result, (wchar_t[]){(wchar_t)glyph.character, 0}, attributes, colour_pair(pen.ink, pen.paper),
             NULL);
    return result;
}

static void paint_line(const struct canvas *canvas, int y, int screen_y)
{
    static cchar_t line[MAX_SIZE];
    const struct glyph *glyphs = canvas_at(canvas, 0, y);
    int count = 0;
    for (int x = 0; x < MIN(canvas->width, MAX_SIZE); x++) {
        if (!glyphs[x].character)
            continue;
        bool repeats = x > 0 && count > 0 && memcmp(&glyphs[x], &glyphs[x - 1], sizeof *glyphs) == 0;
        line[count] = repeats ? line[count - 1] : curses_glyph(glyphs[x]);
        count++;
    }
    mvadd_wchnstr(screen_y, 0, line, count);
}

/* Whether moving the line first leaves fewer cells to send. Not with wide characters, which it could split.
 */
static bool gains_by_shifting(const struct canvas *canvas, int y)
{
    const struct glyph *now = canvas_at(canvas, 0, y), *before = canvas_at(&terminal.painted, 0, y);
    int gain = 0;
    for (int x = 0; x < canvas->width; x++)
        if (!before[x].character)
            return false;
    for (int x = canvas->shift.x; x < canvas->width; x++) {
        int from = x + canvas->shift.columns;
        struct glyph moved =
            from >= canvas->shift.x && from < canvas->width ? before[from] : (struct glyph){.character = ' '};
        gain +=
            (memcmp(&now[x], &moved, sizeof moved) == 0) - (memcmp(&now[x], &before[x], sizeof moved) == 0);
    }
    return gain > SHIFT_COST_CELLS;
}

/* ncurses finds lines that moved up or down, but not those that moved sideways. So the terminal is told to
 * delete or insert characters, with its cursor and pen saved, and ncurses' own copy of the screen follows. */
static void shift_lines(const struct canvas *canvas)
{
    static cchar_t line[MAX_SIZE + 1];
    int x = canvas->shift.x, count = abs(canvas->shift.columns), kept = COLS - x - count;
    bool goes_left = canvas->shift.columns > 0;
    if (!count || kept <= 0 || !terminal.can_shift || canvas->width != COLS || COLS > MAX_SIZE ||
        canvas->height != LINES || terminal.painted.width != COLS || terminal.painted.height != LINES)
        return;
    struct buffer text = {0};
    for (int y = 0; y < LINES - 1; y++) {
        if (!gains_by_shifting(canvas, y))
            continue;
        buffer_printf(&text, "%s\033[%d;%dH\033[%d%c", text.size ? "" : "\0337\033[m", y + 1, x + 1, count,
                      goes_left ? 'P' : '@');
        for (int i = 0; i < kept + count; i++)
            setcchar(&line[i], L" ", 0, 0, NULL);
        cchar_t after = line[0];
        mvwin_wchnstr(curscr, y, goes_left ? x + count : x, line + (goes_left ? 0 : count), kept);
        line[goes_left ? kept : kept + count] = after; /* where that put its terminator */
        mvwadd_wchnstr(curscr, y, x, line, kept + count);
    }
    buffer_puts(&text, text.size ? "\0338" : "");
    send_text(buffer_text(&text));
    buffer_free(&text);
}

void terminal_paint(const struct canvas *canvas)
{
    shift_lines(canvas);
    bool is_same_size = terminal.painted.width == canvas->width && terminal.painted.height == canvas->height;
    for (int y = 0; y < canvas->height; y++) /* a progress bar may have covered the last */
        if (!is_same_size || y + 1 == canvas->height ||
            memcmp(canvas_at(canvas, 0, y), canvas_at(&terminal.painted, 0, y),
                   (size_t)canvas->width * sizeof *canvas->glyphs) != 0)
            paint_line(canvas, y, y);
    refresh();
    canvas_reset(&terminal.painted, canvas->width, canvas->height, canvas->look);
    memcpy(terminal.painted.glyphs, canvas->glyphs,
           (size_t)canvas->width * (size_t)canvas->height * sizeof *canvas->glyphs);
}

void terminal_paint_footer(const struct canvas *footer)
{
    paint_line(footer, 0, LINES - 1);
    refresh();
}

/* Signals get through only inside ppoll, so none can slip between the test of its flag and the wait. */
static bool receive(int timeout_ms)
{
    sigset_t handled, before;
    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT_OF(HANDLED_SIGNALS); i++)
        sigaddset(&handled, HANDLED_SIGNALS[i]);
    sigprocmask(SIG_BLOCK, &handled, &before);
    if (changed || stop_asked || ending_signal)
        timeout_ms = 0;
    struct pollfd wanted = {.fd = fileno(terminal.input), .events = POLLIN};
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    int ready = ppoll(&wanted, 1, timeout_ms < 0 ? NULL : &timeout, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (ready <= 0)
        return false;
    char bytes[4096];
    ssize_t size = read(wanted.fd, bytes, sizeof bytes);
    terminal.hung_up = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
    buffer_append(&terminal.unread, bytes, (size_t)MAX(size, 0));
    return size > 0;
}

static void discard(size_t size)
{
    terminal.unread.size -= size;
    memmove(terminal.unread.data, terminal.unread.data + size, terminal.unread.size);
}

static bool next_input(int timeout_ms, struct input *input)
{
    struct buffer *unread = &terminal.unread;
    if (!unread->size && !receive(timeout_ms))
        return false;
    size_t used = keys_decode(unread->data, unread->size, false, input);
    while (!used) {
        bool final = !receive(unread->size == 1 ? ESCAPE_WAIT_MS : SEQUENCE_WAIT_MS);
        used = keys_decode(unread->data, unread->size, final, input);
    }
    discard(used);
    return true;
}

/* The whole job stops, as it would have if the terminal had seen Ctrl-Z itself. */
static void suspend(void)
{
    struct sigaction ours;
    leave();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    kill(stop_asked ? getpid() : 0, SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    stop_asked = false;
    changed = true;
}

static enum terminal_event start_afresh(void)
{
    int width = COLS, height = LINES;
    changed = false;
    if (!active)
        refresh();
    enter();
    terminal_size(&width, &height);
    resize_term(height, width);
    clearok(curscr, true);
    canvas_free(&terminal.painted);
    return TERMINAL_CHANGED;
}

enum terminal_event terminal_read(int timeout_ms, struct input *input)
{
    bool arrived = !changed && next_input(timeout_ms, input);
    if (ending_signal || terminal.hung_up)
        return TERMINAL_GONE;
    uint32_t key = arrived ? input->key : INPUT_NONE;
    if (key == INPUT_DARK_BACKGROUND || key == INPUT_LIGHT_BACKGROUND) {
        if (terminal.theme_is_guess)
            terminal.theme = key == INPUT_LIGHT_BACKGROUND ? THEME_LIGHT : THEME_DARK;
        canvas_free(&terminal.painted);
        return TERMINAL_CHANGED;
    }
    if (key == INPUT_CTRL_Z || (!arrived && stop_asked))
        suspend();
    if (key == INPUT_CTRL_Z || key == INPUT_CTRL_L || (!arrived && changed))
        return start_afresh();
    return arrived ? TERMINAL_INPUT : TERMINAL_QUIET;
}

bool terminal_interrupted(void)
{
    receive(0);
    struct input input;
    for (size_t at = 0; at < terminal.unread.size;) {
        at += keys_decode(terminal.unread.data + at, terminal.unread.size - at, true, &input);
        if (input.key == INPUT_ESCAPE || input.key == INPUT_CTRL_C || input.key == 'q') {
            discard(at);
            return true;
        }
    }
    return ending_signal || terminal.hung_up;
}

void terminal_copy(const char *text)
{
    char *sequence = clipboard_sequence(text, getenv("STY") && !getenv("TMUX"));
    if (terminal.has_escapes)
        send_text(sequence);
    free(sequence);
    changed = true; /* a terminal that limits the length prints the rest, so paint everything again */
}
