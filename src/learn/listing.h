/* A text file as lines, and the parts of a program that a slide points to. */
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/* Zeroed means empty. */
struct listing {
    char *path;
    string_list lines;
};

bool listing_read(const char *path, struct listing *out, struct error *error);
void listing_free(struct listing *listing);
bool listing_has(const struct listing *listing, const char *text);
/* The first line that is worth reading. */
int listing_after_includes(const struct listing *listing);

/* Lines count from 0. Zeroed means none. */
struct excerpt {
    int first, end;
    VEC(int) marked; /* in order */
};

/* Marks the line that `place` leads to. "a | b" is the first line with "b" at or after the first with "a".
 * The excerpt is the function around the line that was marked first, widened to reach the others. */
bool listing_mark(const struct listing *listing, const char *place, struct excerpt *excerpt,
                  struct error *error);
bool excerpt_marks(const struct excerpt *excerpt, int line);
