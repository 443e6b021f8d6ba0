/* Every spelling of a flag, and what is said about a wrong one. */
#include "base/buffer.h"
#include "base/string_list.h"
#include "cli/verb.h"
#include "support/test.h"

#include <unistd.h>

/* Parses words parted by |. Gives the values and the other words, or else the status and the complaint. */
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
    char *argv[16] = {"try"}, said[200] = "";
    int argc = 0, status = -1, saved = dup(STDERR_FILENO);
    vec_each (word, &words)
        argv[++argc] = *word;
    FILE *log = tmpfile();
    dup2(fileno(log), STDERR_FILENO);
    bool parsed = verb_parse(&verb, flags, &argc, argv + 1, &status);
    dup2(saved, STDERR_FILENO);
    close(saved);
    buffer_clear(&result);
    if (parsed) {
        buffer_printf(&result, "f=%d o=%s id=%d", force, output, (int)id);
        vec_each (change, &faster)
            buffer_printf(&result, " +%s", *change);
        for (int i = 1; i <= argc; i++)
            buffer_printf(&result, " [%s]", argv[i]);
        assert_null(argv[argc + 1]);
    } else {
        fseek(log, 0, SEEK_SET);
        buffer_printf(&result, "%d %s", status, fgets(said, sizeof said, log));
    }
    fclose(log);
    vec_free(&faster);
    strings_free(&words);
    return buffer_text(&result);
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
        assert_contains(parse(cases[i][0], false), cases[i][1]);
        assert_contains(parse(cases[i][0], false), "2 cutline: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_spelling_works),
                                       cmocka_unit_test(a_command_keeps_its_own_flags),
                                       cmocka_unit_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
