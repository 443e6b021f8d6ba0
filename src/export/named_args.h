/* An event's named arguments (db/args.h) as the members of a JSON object, which both formats can hold. */
#pragma once

#include "base/json.h"
#include "db/args.h"

void named_args_write(struct json *json, struct trace *trace, const struct event *event);
