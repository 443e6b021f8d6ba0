#include "base/command_line.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

enum program_kind {
    PROGRAM_PLAIN,
    PROGRAM_PYTHON,
    PROGRAM_SHELL,
    PROGRAM_INTERPRETER,     /* of another language, whose options we do not know */
    PROGRAM_LAUNCHER,        /* runs the command that follows its options */
    PROGRAM_PYTHON_LAUNCHER, /* the same, and takes -m MODULE */
};

static const char *const PATTERNS[] = {
    [PROGRAM_PYTHON] = "@(python|pypy|ipython)*([0-9.])?([dmt])",
    [PROGRAM_SHELL] = "?(ba|da|z|k|a)sh",
    [PROGRAM_INTERPRETER] = "@(julia|perl|ruby|node|Rscript|lua|luajit|java|pytest)",
    [PROGRAM_LAUNCHER] = ("@(env|sudo|nohup|setsid|time|timeout|nice|stdbuf|taskset|numactl|srun|jsrun|aprun|"
                          "horovodrun|conda|mamba|micromamba|pixi|poetry|@(mpirun|mpiexec)?(.*))"),
    [PROGRAM_PYTHON_LAUNCHER] = "@(torchrun|deepspeed|accelerate|uv|torch.distributed.@(run|launch))"};

/* The kept words are moved to the front, so `end_of_kept` never passes `next`. */
struct scan {
    char *next, *end, *end_of_kept;
};

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static char *next_word(struct scan *scan)
{
    char *word = scan->next;
    char *nul = memchr(word, 0, (size_t)(scan->end - word));
    if (!nul)
        return NULL;
    scan->next = nul + 1;
    return word;
}

static const char *keep(struct scan *scan, const char *word)
{
    size_t bytes = strlen(word) + 1;
    const char *kept = memmove(scan->end_of_kept, word, bytes);
    scan->end_of_kept += bytes;
    return kept;
}

static enum program_kind kind_of(const char *path)
{
    for (enum program_kind kind = PROGRAM_PYTHON; kind <= PROGRAM_PYTHON_LAUNCHER; kind++)
        if (matches(PATTERNS[kind], basename(path)))
            return kind;
    return PROGRAM_PLAIN;
}

static bool is_assignment(const char *word)
{
    return word[strcspn(word, "=/")] == '=';
}

/* An address may hold a password, and a word with spaces may be code or a whole command. */
static bool is_bare_name(const char *word)
{
    return *word != '-' && !is_assignment(word) && !strstr(word, "://") && !strpbrk(word, " \t\n");
}

static bool is_script(const char *word)
{
    const char *dot = strrchr(word, '.');
    return is_bare_name(word) && dot && matches(".@(py|sh|jl|pl|rb|js|R|lua|jar)", dot);
}

/* Each of these three returns the word that names what the program runs, or NULL. */

static char *find_python_script(struct scan *scan)
{
    for (char *word; (word = next_word(scan));) {
        if (*word != '-')
            return word;
        if (!word[1])
            return NULL;                                              /* the script is on stdin */
        char *letter = word[1] == '-' ? NULL : strpbrk(word, "cmWX"); /* the options that take a value */
        if (!letter)
            continue;
        char option = *letter, *value = letter[1] ? letter + 1 : next_word(scan);
        if (option == 'c')
            return keep(scan, "-c"), NULL;
        if (option == 'm') /* "-mNAME" has no room to become two words */
            return value == letter + 1 ? word : (keep(scan, "-m"), value);
    }
    return NULL;
}

static char *find_shell_script(struct scan *scan)
{
    for (char *word; (word = next_word(scan));) {
        if (*word != '-' && *word != '+')
            return word;
        if (word[1] != '-' && strchr(word, 'c'))
            return keep(scan, "-c"), NULL;
        if (word[1] != '-' && strchr(word, 's'))
            return NULL; /* the script is on stdin */
        if (word[1] != '-' && strpbrk(word, "oO"))
            next_word(scan);
    }
    return NULL;
}

/* We do not know which of a launcher's options take a value. Once a word could have been either that or the
 * program, those after it may be the program's arguments, and only a known program is trusted, or a script
 * where only a script can be run. */
static char *find_launched(struct scan *scan, enum program_kind kind)
{
    bool unsure = kind == PROGRAM_INTERPRETER, after_option = false;
    for (char *word; (word = next_word(scan));) {
        bool is_bare = is_bare_name(word), is_certain = !unsure && !after_option;
        if ((is_script(word) && (!unsure || kind != PROGRAM_LAUNCHER)) ||
            (is_bare && kind_of(word) != PROGRAM_PLAIN))
            return word;
        if (kind == PROGRAM_PYTHON_LAUNCHER && !unsure && matches("@(-m|--module)", word))
            return keep(scan, "-m"), scan->next < scan->end && *scan->next != '-' ? next_word(scan) : NULL;
        bool could_be_program = is_bare && !isdigit((unsigned char)*word);
        if (is_certain && matches("@(run|launch)", word))
            keep(scan, word);
        else if (is_certain && could_be_program)
            return word;
        else
            unsure |= could_be_program || strpbrk(word, " \t\n") || strstr(word, "://");
        after_option = *word == '-' && !strchr(word, '=') && !matches("@(--|-?+([0-9]))", word);
    }
    return NULL;
}

/* A process may rewrite its first word into a title that holds its arguments. A folder's spaces are kept. */
static bool cut_title(char *word)
{
    char *space = strpbrk(word, " \t\n");
    if (!space)
        return false;
    bool is_path =
        strchr("/.", *word) && !strpbrk(word, "=:\t\n") && !strstr(word, " -") && !strstr(word, " /");
    if (is_path && strchr(strrchr(word, ' '), '/'))
        return false;
    *space = '\0';
    return true;
}

size_t command_line_shorten(char *words, size_t bytes)
{
    struct scan scan = {words, words + bytes, words};
    char *word = next_word(&scan);
    while (word && is_assignment(word))
        word = next_word(&scan);
    if (word && cut_title(word))
        scan.next = scan.end;
    while (word && !is_assignment(word) && !strstr(word, "://")) {
        enum program_kind kind = kind_of(keep(&scan, word));
        word = kind == PROGRAM_PLAIN    ? NULL
               : kind == PROGRAM_PYTHON ? find_python_script(&scan)
               : kind == PROGRAM_SHELL  ? find_shell_script(&scan)
                                        : find_launched(&scan, kind);
    }
    return (size_t)(scan.end_of_kept - words);
}
