#include "import/common/json_scan.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/units.h"
#include "import/common/bounds.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum {
    LONGEST_KEY = 200,
    LONGEST_NUMBER = 100
};

static bool fail(struct scan *scan)
{
    scan->failed = true;
    return false;
}

int scan_peek(struct scan *scan)
{
    const char *at = scan->at;
    while (at < scan->end && (unsigned char)*at <= ' ')
        at++;
    scan->at = at;
    return at < scan->end ? (unsigned char)*at : -1;
}

bool scan_take(struct scan *scan, char wanted)
{
    bool taken = scan_peek(scan) == wanted;
    scan->at += taken;
    return taken;
}

static bool is_escaped(const char *quote, const char *start)
{
    const char *at = quote;
    while (at > start && at[-1] == '\\')
        at--;
    return (quote - at) % 2;
}

static bool key_follows(struct scan rest)
{
    if (!scan_take(&rest, '"'))
        return false;
    const char *quote = memchr(rest.at, '"', (size_t)MIN(rest.end - rest.at, LONGEST_KEY));
    rest.at = quote ? quote + 1 : rest.end;
    return scan_peek(&rest) == ':';
}

/* Whether what comes after a quote is what would come after a string in this container. */
static bool could_end_string(const char *quote, const char *end, char container)
{
    struct scan rest = {.at = quote + 1, .end = end};
    bool comma = scan_take(&rest, ',');
    if (container == '[' && comma)
        return true;
    if (container == '{' && comma && key_follows(rest))
        return true;
    if (!scan_take(&rest, container == '{' ? '}' : ']'))
        return false;
    int next = scan_peek(&rest);
    return next == ',' || next == '}' || next == ']' || next == -1;
}

/* A guess that ran past one of these keys would have swallowed part of an event. */
static bool begins_event_key(const char *quote, const char *end)
{
    static const char *const KEYS[] = {"\"ph\":", "\"ts\":", "\"pid\":", "\"args\":", "\"traceEvents\":"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if ((size_t)(end - quote) >= strlen(KEYS[i]) && memcmp(quote, KEYS[i], strlen(KEYS[i])) == 0)
            return true;
    return false;
}

/* `container` is 0 for a key, which is always read strictly. */
static bool scan_string(struct scan *scan, struct token *string, char container)
{
    const char *start = ++scan->at;
    for (const char *quote = start; (quote = memchr(quote, '"', (size_t)(scan->end - quote))); quote++) {
        if (scan->lenient && container ? could_end_string(quote, scan->end, container)
                                       : !is_escaped(quote, start)) {
            *string = (struct token){start, (uint32_t)(quote - start), '"'};
            scan->at = quote + 1;
            return true;
        }
        if (scan->lenient && begins_event_key(quote, scan->end)) {
            scan->at = quote;
            return fail(scan);
        }
    }
    scan->at = scan->end;
    return fail(scan);
}

static bool ends_word(unsigned char byte)
{
    return byte <= ' ' || byte == ',' || byte == '}' || byte == ']' || byte == '"' || byte == '{' ||
           byte == '[' || byte == ':';
}

static bool scan_nested(struct scan *scan, struct token *value, char container, int depth)
{
    int first = scan_peek(scan);
    const char *start = scan->at;
    struct token inner;
    if (scan->failed || first == -1 || depth > MAX_JSON_DEPTH)
        return fail(scan);
    if (first == '"')
        return scan_string(scan, value, container);
    if (first == '{' || first == '[') {
        scan->at++;
        while (first == '{' ? scan_member(scan, &inner) : scan_item(scan))
            scan_nested(scan, &inner, (char)first, depth + 1);
    } else {
        while (scan->at < scan->end && !ends_word((unsigned char)*scan->at))
            scan->at++;
        if (scan->at == start && (container == '[' || (first != ',' && first != '}')))
            return fail(scan); /* but a member's value may be left out */
        first = 'w';
    }
    *value = (struct token){start, (uint32_t)(scan->at - start), (char)first};
    return !scan->failed;
}

bool scan_value(struct scan *scan, struct token *value)
{
    return scan_nested(scan, value, '{', 0);
}

/* The next byte that is neither white space nor a comma. */
static int skip_commas(struct scan *scan)
{
    int next;
    while ((next = scan_peek(scan)) == ',')
        scan->at++;
    return next;
}

bool scan_member(struct scan *scan, struct token *key)
{
    if (scan->failed)
        return false;
    int next = skip_commas(scan);
    if (next == '}') {
        scan->at++;
        return false;
    }
    return (next == '"' && scan_string(scan, key, 0) && scan_take(scan, ':')) || fail(scan);
}

bool scan_item(struct scan *scan)
{
    if (scan->failed)
        return false;
    int next = skip_commas(scan);
    scan->at += next == ']';
    return next == -1 || next == '}' ? fail(scan) : next != ']';
}

struct scan scan_into(struct token token, char type)
{
    if (token.type != type)
        return (struct scan){.failed = true};
    return (struct scan){.at = token.text + 1, .end = token.text + token.size};
}

/* Exponents come from scripts that rewrote the file through doubles, so nothing exact is lost here. */
static int64_t scale_loosely(const char *digits, int64_t scale)
{
    char *rest;
    long double value = strtold(digits, &rest) * (long double)scale;
    return rest > digits && !*rest && fabsl(value) < 9e18L ? (int64_t)llroundl(value) : UNKNOWN;
}

int64_t token_number(struct token token, int64_t scale)
{
    if (!token.size || token.size > LONGEST_NUMBER || (token.type != 'w' && token.type != '"'))
        return UNKNOWN;
    /* What follows a word or a string is never a digit, so this stays within the token. */
    int64_t value;
    if (units_parse_scaled(token.text, scale, &value) == token.text + token.size)
        return value;
    char digits[LONGEST_NUMBER + 1] = "";
    memcpy(digits, token.text, token.size);
    return scale_loosely(digits, scale);
}

static int32_t hex_quad(const char *at, const char *end)
{
    int32_t value = 0;
    for (int i = 0; i < 4; i++) {
        if (end - at <= i || !isxdigit((unsigned char)at[i]))
            return -1;
        value = value << 4 | (isdigit((unsigned char)at[i]) ? at[i] - '0' : tolower(at[i]) - 'a' + 10);
    }
    return value;
}

/* Appends the escape after a backslash and returns what follows it; NULL if JSON has no such escape. */
static const char *append_escape(struct buffer *out, const char *at, const char *end)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = at < end && *at ? strchr(LETTERS, *at) : NULL;
    if (letter) {
        buffer_append(out, &MEANINGS[letter - LETTERS], 1);
        return at + 1;
    }
    int32_t character = at < end && *at == 'u' ? hex_quad(at + 1, end) : -1;
    if (character < 0)
        return NULL;
    at += 5;
    int32_t low = end - at >= 6 && at[0] == '\\' && at[1] == 'u' ? hex_quad(at + 2, end) : -1;
    if (character >> 10 == 0x36 && low >> 10 == 0x37) {
        character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
        at += 6;
    }
    text_encode(out, character && character >> 11 != 0x1b ? (uint32_t)character : 0xfffd);
    return at;
}

const char *token_text(struct token token, struct buffer *out)
{
    if (token.type != '"' && token.type != 'w')
        return NULL;
    buffer_clear(out);
    const char *at = token.text, *end = at + token.size;
    for (const char *backslash; at && (backslash = memchr(at, '\\', (size_t)(end - at)));) {
        buffer_append(out, at, (size_t)(backslash - at));
        at = append_escape(out, backslash + 1, end);
    }
    if (!at) { /* nothing was escaped, so the \t of C:\logs\train is no tab either */
        buffer_clear(out);
        at = token.text;
    }
    buffer_append(out, at, (size_t)(end - at));
    for (char *nul = out->data; nul && (nul = memchr(nul, 0, out->size - (size_t)(nul - out->data)));)
        *nul = '?';
    return buffer_text(out);
}
