#include "base/json.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

enum {
    FLUSH_BYTES = 1 << 16,
    SHORT_STRING_BYTES = 64
};

static bool is_plain(char character)
{
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

/* Nearly every key and name is short and needs no escape. Returns false, having added nothing, for others. */
static bool put_short_string(struct buffer *out, const char *text)
{
    buffer_reserve(out, SHORT_STRING_BYTES + 2);
    char *start = out->data + out->size, *end = start + 1;
    while (is_plain(*text) && end - start <= SHORT_STRING_BYTES)
        *end++ = *text++;
    if (*text)
        return false;
    *start = *end++ = '"';
    *end = '\0';
    out->size += (size_t)(end - start);
    return true;
}

static void put_string(struct buffer *out, const char *text)
{
    if (put_short_string(out, text))
        return;
    buffer_append(out, "\"", 1);
    while (*text) {
        size_t plain = 0;
        while (is_plain(text[plain]))
            plain++;
        buffer_append(out, text, plain);
        text += plain;
        uint32_t character = text_decode(&text);
        if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", (char)character);
        else if (text_is_safe(character))
            text_encode(out, character);
        else if (character)
            buffer_printf(out, "\\u%04x", character);
    }
    buffer_append(out, "\"", 1);
}

static void flush(struct json *json)
{
    fwrite(buffer_text(&json->pending), 1, json->pending.size, json->out);
    buffer_clear(&json->pending);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        buffer_append(&json->pending, ",", 1);
    if (key) {
        put_string(&json->pending, key);
        buffer_append(&json->pending, ":", 1);
    }
}

static void end_value(struct json *json)
{
    json->needs_comma = json->depth > 0;
    if (json->depth == 0)
        buffer_append(&json->pending, "\n", 1);
    if (json->depth == 0 || json->pending.size > FLUSH_BYTES)
        flush(json);
}

static void open_nested(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    buffer_append(&json->pending, &bracket, 1);
    json->depth++;
    json->needs_comma = false;
}

static void close_nested(struct json *json, char bracket)
{
    buffer_append(&json->pending, &bracket, 1);
    json->depth--;
    end_value(json);
}

void json_object(struct json *json, const char *key)
{
    open_nested(json, key, '{');
}

void json_object_end(struct json *json)
{
    close_nested(json, '}');
}

void json_array(struct json *json, const char *key)
{
    open_nested(json, key, '[');
}

void json_array_end(struct json *json)
{
    close_nested(json, ']');
}

void json_raw(struct json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    buffer_puts(&json->pending, literal);
    end_value(json);
}

void json_string(struct json *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        put_string(&json->pending, value);
    else
        buffer_puts(&json->pending, "null");
    end_value(json);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    json_raw(json, key, value == UNKNOWN ? "null" : units_digits(value).text);
}

void json_real(struct json *json, const char *key, double value)
{
    json_raw(json, key, isfinite(value) ? units_format("%.15g", value).text : "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_raw(json, key, value ? "true" : "false");
}

void json_finish(struct json *json)
{
    flush(json);
    buffer_free(&json->pending);
}
