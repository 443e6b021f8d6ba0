/* cutline doctor: checks what recording and viewing need, and gives the remedy for each fault. */
#include "base/json.h"
#include "base/text.h"
#include "cli/verb.h"
#include "collect/record/diagnosis.h"
#include "tui/terminal/terminal.h"

#include <stdlib.h>

static const char *const HEALTH_NAMES[] = {"ok", "warning", "failed"};

static void check_terminal(diagnosis_list *list)
{
    const char *type = getenv("TERM") ? getenv("TERM") : "";
    int colours = terminal_described_colours();
    if (colours < 0)
        diagnosis_add(list, "terminal", HEALTH_WARNING,
                      "set TERM=xterm-256color, or install this terminal's terminfo",
                      "this machine has no description of a screen for TERM='%s'", type);
    else
        diagnosis_add(list, "terminal", colours >= 8 ? HEALTH_OK : HEALTH_WARNING,
                      "set TERM=xterm-256color if the terminal has colour", "%s, with %d colours", type,
                      colours);
    diagnosis_add(list, "locale", text_locale_is_utf8() ? HEALTH_OK : HEALTH_WARNING, "set LC_ALL=C.UTF-8",
                  text_locale_is_utf8() ? "UTF-8" : "not UTF-8, so bars are drawn coarsely, in ASCII");
}

static void print_json(const diagnosis_list *list)
{
    struct json json = {.out = stdout};
    vec_each (diagnosis, list) {
        json_object(&json, NULL);
        json_string(&json, "check", diagnosis->check);
        json_string(&json, "status", HEALTH_NAMES[diagnosis->health]);
        json_string(&json, "found", diagnosis->found);
        json_string(&json, "remedy", *diagnosis->remedy ? diagnosis->remedy : NULL);
        json_object_end(&json);
    }
    json_finish(&json);
}

static void print_text(const diagnosis_list *list)
{
    vec_each (diagnosis, list) {
        text_print(stdout, "%-8s %-12s %s\n", HEALTH_NAMES[diagnosis->health], diagnosis->check,
                   diagnosis->found);
        if (*diagnosis->remedy)
            text_print(stdout, "%-21s → %s\n", "", diagnosis->remedy);
    }
}

static int run(const struct verb *verb, int argc, char **argv)
{
    bool as_json = false;
    const char *cupti = NULL;
    const struct flag flags[] = {
        {.name = "cupti", .value = "PATH", .help = "the libcupti to check", .text = &cupti},
        {.name = "json", .help = "print one JSON object a line", .on = &as_json},
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (argc)
        return verb_misused(verb, "it takes no file");
    diagnosis_list list = {0};
    diagnose_recording(&list, cupti);
    check_terminal(&list);
    (as_json ? print_json : print_text)(&list);
    int status = EXIT_DONE;
    vec_each (diagnosis, &list)
        if (diagnosis->health == HEALTH_FAILED)
            status = EXIT_FAILED;
    vec_free(&list);
    return status;
}

const struct verb verb_doctor = {"doctor", "[--cupti PATH] [--json]",
                                 "check the driver, CUPTI, permissions and terminal", run, false};
