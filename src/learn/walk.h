/* The guided walk in the real viewer: an opening page, each slide after its question, and a closing page.
 * The student may leave it to explore, and come back. */
#pragma once

#include "learn/walk_text.h"
#include "tui/tui.h"

enum walk_page {
    WALK_OPENING,
    WALK_QUESTION,
    WALK_SLIDE,
    WALK_CLOSING
};

struct walk {
    const struct lesson_run *run;
    struct guide guide; /* for tui_options; it points back here, so a walk cannot be moved */
    enum walk_page page;
    int slide;
    int cursor;   /* among a question's choices, from 1 */
    int *guesses; /* for each slide: a choice from 1, or 0 */
    int scroll;
    bool is_exploring;
    int prepared_width, prepared_height; /* the size at which the viewer was set up for this slide, or 0 */
    bool is_finished;                    /* the student went past the closing page */
    bool is_interrupted;                 /* by Ctrl-C */
};

static inline const struct slide *walk_slide(const struct walk *walk)
{
    return &walk->run->lesson->slides.items[walk->slide];
}

/* `slide` counts from 1; 0 is the opening page. */
void walk_begin(struct walk *walk, const struct lesson_run *run, int slide);
void walk_end(struct walk *walk);

/* In walk_draw.c. */
void walk_draw(void *context, struct viewer *viewer, struct canvas *canvas);
/* Sets the viewer up for the slide, unless that has been done at this size. */
void walk_prepare_viewer(struct walk *walk, struct viewer *viewer);
