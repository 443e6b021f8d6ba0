/* Gathers one event's named arguments (db/args.h) from a foreign file. Zeroed means empty. */
#pragma once

#include "base/string_list.h"
#include "db/args.h"
#include "import/common/json_scan.h"

struct arg_list {
    VEC(struct arg) args;
    string_list texts;
};

/* Copies the argument, unless it is text whose key suggests a secret or a command line. */
void arg_list_add(struct arg_list *list, struct arg arg);
/* A member of a JSON object. An array or an object becomes text, spaced as PyTorch does: [[8, 3], []]. */
void arg_list_add_json(struct arg_list *list, struct token key, struct token value);
/* Every member of the object in `json`, which may be NULL. Other text becomes the argument "payload". */
void arg_list_add_object(struct arg_list *list, const char *json);
/* Returns the id for `event.args`, and leaves the list empty and freed. */
int32_t arg_list_store(struct arg_list *list, struct writer *writer);
