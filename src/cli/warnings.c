#include "cli/warnings.h"

#include "cli/verb.h"
#include "explain/stats/totals.h"

void warnings_say(const struct trace *trace, const char *file)
{
    string_list warnings = totals_warnings(trace);
    vec_each (warning, &warnings)
        verb_say("warning: %s%s%s", file ? file : "", file ? ": " : "", *warning);
    strings_free(&warnings);
}

void warnings_say_other(const struct trace *trace)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    for (size_t i = 0; i < count; i++)
        if ((notices[i].kind == NOTICE_OTHER || notices[i].kind == NOTICE_UNMATCHED) &&
            notices[i].process <= 0)
            verb_say("warning: %s", notices[i].text);
}

void warnings_say_distortion(const struct trace *trace)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    while (count && notices[count - 1].kind != NOTICE_DISTORTED &&
           notices[count - 1].kind != NOTICE_PREDICTED)
        count--;
    if (count)
        verb_say("warning: %s", notices[count - 1].text);
}
