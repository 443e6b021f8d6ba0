/* The names that someone may have meant by a word that matched none. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define NEAREST_NAMES 3

/* Start with `{.word = word}`. It borrows the word and the names. */
struct nearest {
    const char *word;
    const char *names[NEAREST_NAMES]; /* nearest first */
    size_t distances[NEAREST_NAMES], count;
};

/* Keeps a name that is a slip of the fingers away, and after those one that holds the whole word. */
void nearest_consider(struct nearest *nearest, const char *name);
/* Adds "; did you mean A, B or C?" to the message, each name after `prefix`; or only ";" if there is none. */
void nearest_offer(const struct nearest *nearest, const char *prefix, struct error *error);
