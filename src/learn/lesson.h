/* A lesson as its folder's lesson.txt states it, before any trace is looked at. docs/lessons.md has the
 * format. Everything belongs to the lesson, and a field that the file leaves out is NULL. */
#pragma once

#include "base/error.h"
#include "learn/listing.h"

#include <stdint.h>

#define LESSON_FILE "lesson.txt"
#define LESSON_TRACE "trace.db"

enum {
    LESSON_MAX_CHOICES = 9 /* each has a digit for its key */
};

/* Names the first row of a query, for every slide to use. */
struct find {
    char *name, *query;
    int line;
};

struct slide {
    int line;
    char *title;
    char *select, *show; /* SQL: an event's id, and two times */
    char *streams;       /* SQL: the only streams to draw */
    char *keys;          /* to press in the viewer */
    struct excerpt excerpt;
    char *question;
    string_list choices;
    int answer;      /* the right choice, from 1 */
    string_list say; /* paragraphs; like `seen`, they may hold {figures} */
    char *seen;
    char *claim, *test; /* the same statement, in words and in SQL */
};

struct lesson {
    char *name, *folder;
    char *trace; /* where its recording belongs */
    bool has_trace;
    char *title;
    int64_t order;
    char *nvcc, *arguments; /* words for the compiler and for the program */
    string_list say;
    struct listing program;
    VEC(struct find) finds;
    VEC(struct slide) slides;
};

bool lesson_is_in(const char *folder);
/* Free the lesson even after a failure. */
bool lesson_read(const char *folder, struct lesson *out, struct error *error);
void lesson_free(struct lesson *lesson);

/* Puts the file and line before the error's message. Returns false. */
bool lesson_blame(const struct lesson *lesson, int line, struct error *error);
