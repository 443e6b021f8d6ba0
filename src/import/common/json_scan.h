/* Walks JSON that lies in memory, without copying or allocating. It accepts what the PyTorch profiler
 * really writes: raw control bytes and unknown escapes in strings, NaN and other bare words, and spare
 * commas. A lenient scan also guesses where a string with unescaped quotes ends. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct scan {
    const char *at, *end; /* *end must be readable */
    bool lenient;
    bool failed; /* it sticks, and leaves `at` where the fault was found */
};

/* A piece of the scanned text. A string's is what lies between its quotes. */
struct token {
    const char *text;
    uint32_t size;
    char type; /* '"', '{', '[', 'w' for a number or other word, or 0 for none */
};

/* The next byte that is not white space, or -1 at the end. */
int scan_peek(struct scan *scan);
/* Steps past that byte if it is this one. */
bool scan_take(struct scan *scan, char wanted);
/* Steps over a value of any shape. */
bool scan_value(struct scan *scan, struct token *value);
/* Inside an object: steps to the next member's value, or past the closing brace and returns false. */
bool scan_member(struct scan *scan, struct token *key);
/* Inside an array: steps to the next item, or past the closing bracket and returns false. */
bool scan_item(struct scan *scan);
/* A scan that stands inside an object or array token; if the token is not of that type, a failed one. */
struct scan scan_into(struct token token, char type);

static inline bool token_is(struct token token, const char *text)
{
    return token.size == strlen(text) && memcmp(token.text, text, token.size) == 0;
}

/* A number, quoted or not, times `scale`, read exactly. UNKNOWN if it is none or does not fit. */
int64_t token_number(struct token token, int64_t scale);
/* A string with its escapes undone, or a word. The result lies in `out`; NULL for other tokens. */
const char *token_text(struct token token, struct buffer *out);
