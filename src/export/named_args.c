#include "export/named_args.h"

#include <math.h>

void named_args_write(struct json *json, struct trace *trace, const struct event *event)
{
    size_t count;
    for (const struct arg *arg = args_of(trace, event, &count); count--; arg++) {
        char digits[32];
        if (arg->value.type == VALUE_TEXT) {
            json_string(json, arg->key, arg->value.text);
        } else if (arg->value.type == VALUE_INTEGER) {
            json_integer(json, arg->key, arg->value.integer);
        } else if (isfinite(arg->value.real)) { /* every digit, and a point so that it reads back as a real */
            snprintf(digits, sizeof digits, "%.16e", arg->value.real);
            json_raw(json, arg->key, digits);
        }
    }
}
