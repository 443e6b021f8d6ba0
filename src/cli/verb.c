#include "cli/verb.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

#include <string.h>

static void say(const char *format, va_list arguments)
{
    struct buffer message = {0};
    buffer_vprintf(&message, format, arguments);
    text_print(stderr, "cutline: %s\n", buffer_text(&message));
    buffer_free(&message);
}

void verb_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int verb_fail(const struct error *error)
{
    verb_say("%s", error->message);
    return EXIT_FAILED;
}

int verb_misused(const struct verb *verb, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    text_print(stderr, "usage: cutline %s %s\n'cutline %s --help' lists the options.\n", verb->name,
               verb->usage, verb->name);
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

/* Also finds a value given in the same word, as in --size=80x24 or -oFILE. */
static const struct flag *find_flag(const struct flag *flags, const char *word, const char **value)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (word[1] == flag->letter) {
            *value = word[2] ? word + 2 : NULL;
            return flag;
        }
        size_t length = strcspn(word + 2, "=");
        if (word[1] == '-' && strlen(flag->name) == length && strncmp(word + 2, flag->name, length) == 0) {
            *value = word[2 + length] ? word + 3 + length : NULL;
            return flag;
        }
    }
    return NULL;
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
    if (flag->on) {
        *flag->on = true;
        return !value || error_set(error, "--%s takes no value", flag->name);
    }
    if (!value)
        return error_set(error, "--%s needs a value: %s", flag->name, flag->value ? flag->value : "");
    if (is_repeated && flag->once)
        return error_set(error, "--%s was given twice, and takes only one value; leave one out", flag->name);
    if (is_repeated && flag->joint && (!*value || !**flag->text))
        return error_set(error, "one --%s is empty; leave it out", flag->name);
    if (flag->integer && !units_parse_integer(value, flag->integer))
        return error_set(error, "--%s needs a whole number, not '%s'", flag->name, value);
    if (flag->duration_ns && !units_parse_duration(value, 1000000000, flag->duration_ns))
        return error_set(error, "--%s needs a time such as 2s, 1.5ms or 20us, not '%s'", flag->name, value);
    if (flag->text)
        *flag->text = is_repeated && flag->joint ? join(*flag->text, flag->joint, value) : value;
    return true;
}

bool verb_parse(const struct verb *verb, const struct flag *flags, int *argc, char **argv, int *status)
{
    int kept = 0;
    bool options_ended = false;
    uint64_t given = 0; /* a bit for each of `flags` */
    for (int i = 0; i < *argc; i++) {
        const char *word = argv[i], *value = NULL;
        bool is_comment = strncmp(word, "-- ", 3) == 0; /* how a query may begin */
        if (options_ended || word[0] != '-' || !word[1] || is_comment) {
            argv[kept++] = argv[i];
            options_ended |= verb->takes_command;
            continue;
        }
        if (strcmp(word, "--") == 0) {
            options_ended = true;
            continue;
        }
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(verb, flags);
            *status = EXIT_DONE;
            return false;
        }
        struct error error;
        const struct flag *flag = find_flag(flags, word, &value);
        if (flag && !flag->on && !value && i + 1 < *argc)
            value = argv[++i];
        uint64_t bit = flag ? UINT64_C(1) << (flag - flags) : 0;
        if (!(flag ? store(flag, value, given & bit, &error)
                   : error_set(&error, "unknown option %s", word))) {
            *status = verb_misused(verb, "%s", error.message);
            return false;
        }
        given |= bit;
    }
    argv[kept] = NULL;
    *argc = kept;
    return true;
}
