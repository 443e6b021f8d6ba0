#include "import/common/arg_list.h"

#include "import/common/bounds.h"

#include <strings.h>

/* Such as HF_TOKEN, but not num_tokens. */
static bool is_secret(const char *key)
{
    static const char *const ENDINGS[] = {
        "token",      "secret",        "password",    "api_key", "api-key",      "apikey",
        "access_key", "authorization", "credentials", "command", "command line", "cmd",
        "cmdline",    "argv",          "env",         "environ", "environment"};
    size_t size = strlen(key);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (size >= strlen(ENDINGS[i]) && strcasecmp(key + size - strlen(ENDINGS[i]), ENDINGS[i]) == 0)
            return true;
    return false;
}

static const char *keep(struct arg_list *list, const char *text)
{
    vec_push(&list->texts, xstrndup(text, MAX_NAME_BYTES));
    return *vec_last(&list->texts);
}

void arg_list_add(struct arg_list *list, struct arg arg)
{
    if (!arg.key || list->args.count == MAX_IMPORTED_ARGS)
        return;
    if (arg.value.type == VALUE_TEXT && (!arg.value.text || is_secret(arg.key)))
        return;
    arg.key = keep(list, arg.key);
    arg.value.text = arg.value.type == VALUE_TEXT ? keep(list, arg.value.text) : NULL;
    vec_push(&list->args, arg);
}

static const char *respace(struct token value, struct buffer *out)
{
    bool is_quoted = false;
    for (const char *at = value.text, *end = at + value.size; at < end; at++) {
        size_t size = is_quoted && *at == '\\' && at + 1 < end ? 2 : 1;
        is_quoted ^= *at == '"';
        if (is_quoted || (unsigned char)*at > ' ')
            buffer_append(out, at, size);
        if (!is_quoted && (*at == ',' || *at == ':'))
            buffer_puts(out, " ");
        at += size - 1;
    }
    return buffer_text(out);
}

void arg_list_add_json(struct arg_list *list, struct token key, struct token value)
{
    struct buffer name = {0}, text = {0};
    struct arg arg = ARG_TEXT(token_text(key, &name), token_text(value, &text));
    if (!arg.value.text) {
        arg.value.text = respace(value, &text);
    } else if (value.type == 'w') { /* an integer too large to hold stays text, to keep its digits */
        char *rest;
        int64_t integer;
        double real = strtod(arg.value.text, &rest);
        if (units_parse_integer(arg.value.text, &integer))
            arg = ARG_INTEGER(arg.key, integer);
        else if (!*rest && strpbrk(arg.value.text, ".eE"))
            arg = ARG_REAL(arg.key, real);
        else if (!value.size || token_is(value, "null"))
            arg.value.text = NULL;
    }
    arg_list_add(list, arg);
    buffer_free(&name);
    buffer_free(&text);
}

void arg_list_add_object(struct arg_list *list, const char *json)
{
    struct scan scan = {.at = json, .end = json ? json + strlen(json) : NULL};
    if (!scan_take(&scan, '{'))
        arg_list_add(list, ARG_TEXT("payload", json));
    else
        for (struct token key, value; scan_member(&scan, &key) && scan_value(&scan, &value);)
            arg_list_add_json(list, key, value);
}

int32_t arg_list_store(struct arg_list *list, struct writer *writer)
{
    int32_t id = list->args.count ? writer_args(writer, list->args.items, list->args.count) : 0;
    vec_free(&list->args);
    strings_free(&list->texts);
    return id;
}
