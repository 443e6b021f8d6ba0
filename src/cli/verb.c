#include "cli/verb.h"

#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_FLAGS = 64
};

void verb_say(const char *format, ...)
{
    struct buffer message = {0};
    buffer_print_arguments(&message, format);
    text_print(stderr, "cutline: %s\n", message.data);
    buffer_free(&message);
}

int verb_fail(const struct error *error)
{
    verb_say("%s", error->message);
    return EXIT_FAILED;
}

int verb_misused(const struct verb *verb, const char *format, ...)
{
    struct buffer message = {0};
    buffer_print_arguments(&message, format);
    text_print(stderr, "cutline: %s\nusage: cutline %s %s\n'cutline %s --help' lists the options.\n",
               message.data, verb->name, verb->usage, verb->name);
    buffer_free(&message);
    return EXIT_USAGE;
}

static void print_help(const struct verb *verb, const struct flag *flags)
{
    text_print(stdout, "usage: cutline %s %s\n\n%s\n\n", verb->name, verb->usage, verb->summary);
    struct buffer spelling = {0};
    for (const struct flag *flag = flags; flag->name; flag++) {
        buffer_clear(&spelling);
        if (flag->letter)
            buffer_printf(&spelling, "-%c, ", flag->letter);
        buffer_printf(&spelling, "--%s %s", flag->name, flag->value ? flag->value : "");
        text_print(stdout, "  %-26s %s\n", buffer_text(&spelling), flag->help ? flag->help : "");
    }
    buffer_free(&spelling);
}

/* Like the command line's own words, the result lasts until the program ends. */
static const char *join(const char *first, char joint, const char *second)
{
    static VEC(char *) joined;
    vec_push(&joined, xasprintf("%s%c%s", first, joint, second));
    return *vec_last(&joined);
}

static bool store(const struct flag *flag, const char *value, bool is_repeated, struct error *error)
{
    if (is_repeated && flag->once)
        return error_set(error, "--%s was given twice, and takes only one value; leave one out", flag->name);
    if (is_repeated && flag->joint && (!*value || !**flag->text))
        return error_set(error, "one --%s is empty; leave it out", flag->name);
    if (flag->integer && !units_parse_integer(value, flag->integer))
        return error_set(error, "--%s needs a whole number, not '%s'", flag->name, value);
    if (flag->duration_ns && !units_parse_duration(value, 1000000000, flag->duration_ns))
        return error_set(error, "--%s needs a time such as 2s, 1.5ms or 20us, not '%s'", flag->name, value);
    if (flag->format && *flag->format != TABLE_TEXT && !is_repeated)
        return error_set(error, "choose one of --csv and --json");
    if (flag->format)
        *flag->format = strcmp(flag->name, "csv") == 0 ? TABLE_CSV : TABLE_JSON;
    if (flag->on)
        *flag->on = true;
    if (flag->text)
        *flag->text = is_repeated && flag->joint ? join(*flag->text, flag->joint, value) : value;
    if (flag->list)
        vec_push(flag->list, value);
    return true;
}

/* What getopt_long returns for the flag. */
static int code_of(const struct flag *flags, const struct flag *flag)
{
    return flag->letter ? flag->letter : UCHAR_MAX + 1 + (int)(flag - flags);
}

/* Takes what getopt_long made of `word`. Abbreviations are refused, since a later flag could break them. */
static bool take(const struct flag *flags, const char *word, int code, bool *given, struct error *error)
{
    const struct flag *flag = flags;
    while (flag->name && code_of(flags, flag) != (code == '?' || code == ':' ? optopt : code))
        flag++;
    if (!flag->name || (word[1] == '-' && strcspn(word + 2, "=") != strlen(flag->name)))
        return error_set(error, "unknown option %s", word);
    if (code == '?')
        return error_set(error, "--%s takes no value", flag->name);
    if (code == ':')
        return error_set(error, "--%s needs a value: %s", flag->name, flag->value ? flag->value : "");
    return store(flag, optarg, given[flag - flags], error) && (given[flag - flags] = true);
}

void verb_exit(int status)
{
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        exit(status);
    verb_say("cannot write the output: %s; check where it was sent", errno ? strerror(errno) : "write error");
    exit(status == EXIT_DONE ? EXIT_FAILED : status);
}

int verb_arguments(const struct verb *verb, const struct flag *flags, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    /* With +, options end at the first other word. With -, other words come back in order, as the code 1. */
    char letters[2 * MAX_FLAGS + 4] = {verb->takes_command ? '+' : '-', ':', 'h'};
    for (const struct flag *flag = flags; flag->name; flag++) {
        options[flag - flags + 1] =
            (struct option){flag->name, !flag->on && !flag->format, NULL, code_of(flags, flag)};
        if (flag->letter)
            sprintf(strchr(letters, '\0'), "%c%s", flag->letter, flag->on ? "" : ":");
    }
    struct error error;
    bool given[MAX_FLAGS] = {false};
    int kept = 0;
    char **words = argv - 1; /* getopt_long skips the first */
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc + 1, words, letters, options, NULL)) != -1; at = optind) {
        if (code == 1 || text_starts_with(words[at], "-- ")) { /* a query may begin with a comment */
            argv[kept++] = words[at];
        } else if (code == 'h') {
            print_help(verb, flags);
            verb_exit(EXIT_DONE);
        } else if (!take(flags, words[at], code, given, &error)) {
            verb_exit(verb_misused(verb, "%s", error.message));
        }
    }
    while (optind <= argc)
        argv[kept++] = words[optind++];
    argv[kept] = NULL;
    return kept;
}
