/* Every spelling of a flag, and what is said about a wrong one. */
#include "base/buffer.h"
#include "base/string_list.h"
#include "cli/verb.h"
#include "support/test.h"

#include <sys/wait.h>
#include <unistd.h>

/* Parses words parted by |. Gives the values and the other words. */
static const char *parse(const char *line, bool takes_command)
{
    static struct buffer result;
    const struct verb verb = {.name = "try", .usage = "", .takes_command = takes_command};
    bool force = false;
    const char *output = "", *name = "";
    int64_t id = 0;
    word_list faster = {0};
    const struct flag flags[] = {{"force", 'f', .on = &force},
                                 {"output", 'o', "FILE", .text = &output},
                                 {"name", 0, "NAME", .text = &name, .once = true},
                                 {"id", 0, "N", .integer = &id},
                                 {"faster", 0, "CHANGE", .list = &faster},
                                 {0}};
    string_list words = {0};
    strings_split(&words, line, "|");
    char *argv[16] = {"try"};
    int argc = 0;
    vec_each (word, &words)
        argv[++argc] = *word;
    argc = verb_arguments(&verb, flags, argc, argv + 1);
    buffer_clear(&result);
    buffer_printf(&result, "f=%d o=%s id=%d", force, output, (int)id);
    vec_each (change, &faster)
        buffer_printf(&result, " +%s", *change);
    for (int i = 1; i <= argc; i++)
        buffer_printf(&result, " [%s]", argv[i]);
    assert_null(argv[argc + 1]);
    vec_free(&faster);
    strings_free(&words);
    return buffer_text(&result);
}

/* A mistake ends the program, so a child makes it. Gives its status and its complaint. */
static const char *complaint(const char *line)
{
    static char result[200];
    FILE *log = tmpfile();
    fflush(NULL);
    if (fork() == 0) {
        dup2(fileno(log), STDERR_FILENO);
        parse(line, false);
        _exit(0);
    }
    int status;
    wait(&status);
    int length = sprintf(result, "%d ", WEXITSTATUS(status));
    fseek(log, 0, SEEK_SET);
    assert_non_null(fgets(result + length, (int)sizeof result - length, log));
    fclose(log);
    return result;
}

static void every_spelling_works(void **state)
{
    static const char *const cases[][2] = {{"", "f=0 o= id=0"},
                                           {"a|-f|-|--output|x|b", "f=1 o=x id=0 [a] [-] [b]"},
                                           {"-ox|--id=-3", "f=0 o=x id=-3"},
                                           {"-o|x|--output=y=z|--id|-3", "f=0 o=y=z id=-3"},
                                           {"-fo|x", "f=1 o=x id=0"},
                                           {"--output=|a", "f=0 o= id=0 [a]"},
                                           {"a|--|-f|--", "f=0 o= id=0 [a] [-f] [--]"},
                                           {"-- a=b\nSELECT 1|-f", "f=1 o= id=0 [-- a=b\nSELECT 1]"},
                                           {"--faster|A=2|a|--faster=B=3", "f=0 o= id=0 +A=2 +B=3 [a]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parse(cases[i][0], false), cases[i][1]);
}

static void a_command_keeps_its_own_flags(void **state)
{
    assert_string_equal(parse("-f|app|-o|x|--", true), "f=1 o= id=0 [app] [-o] [x] [--]");
    assert_string_equal(parse("--|app|-f", true), "f=0 o= id=0 [app] [-f]");
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {{"a|--colour", "unknown option --colour"},
                                           {"-x", "unknown option -x"},
                                           {"-fx", "unknown option -fx"},
                                           {"--out=x", "unknown option --out=x"},
                                           {"--f", "unknown option --f"},
                                           {"--force=1", "--force takes no value"},
                                           {"-o", "--output needs a value: FILE"},
                                           {"--id", "--id needs a value: N"},
                                           {"--id|x", "--id needs a whole number, not 'x'"},
                                           {"--name|a|--name|b", "--name was given twice"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(complaint(cases[i][0]), cases[i][1]);
        assert_contains(complaint(cases[i][0]), "2 cutline: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_spelling_works),
                                       cmocka_unit_test(a_command_keeps_its_own_flags),
                                       cmocka_unit_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
