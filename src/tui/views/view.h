/* A view fills the screen between the title and the footer, and owns its state, keys and help. To add one,
 * define `view_NAME` in a file of its own and add its row to EACH_VIEW in view.c. */
#pragma once

#include "tui/state/viewer.h"

/* Tables of these feed both the dispatch of keys and the help, and end where `help` is NULL. One without keys
 * is a heading. */
struct binding {
    uint32_t keys[3];
    const char *help;
    void (*run)(struct viewer *viewer);
    void (*move)(struct viewer *viewer, int direction); /* in place of `run` */
    int direction;
};

/* Only the first three are required. */
struct view {
    const char *name;
    const struct binding *bindings;
    void (*draw)(struct viewer *viewer, struct canvas *canvas);
    /* Gets it ready, and returns false if the user cancelled that. */
    bool (*open)(struct viewer *viewer);
    /* Takes the mouse, and any key without a binding. */
    void (*input)(struct viewer *viewer, struct input input);
    /* Writes what `i` shows and `y` copies, in place of the pane's topic. */
    void (*describe)(struct viewer *viewer, struct document *document);
    /* The name of a variant, as in "--view stats:calls"; NULL past the last. */
    const char *(*variant_name)(int variant);
    bool shows_events;          /* so the keys that search, follow edges and bookmark work in it */
    size_t state_size;          /* of its own state, which starts zeroed */
    void (*release)(void *own); /* frees what that state points to */
};

/* In the order of Tab, ending with NULL. */
extern const struct view *const VIEWS[];

/* The current view's. */
struct view_state *view_state(struct viewer *viewer);
void view_switch(struct viewer *viewer, int view);
void view_cycle(struct viewer *viewer, int direction);

/* `name` is as --view takes it. */
bool view_find(const char *name, int *view, int *variant, struct error *error);

void views_input(struct viewer *viewer, struct input input);
/* Gives it the inputs of a script that keys_check has passed. */
void views_press(struct viewer *viewer, const char *script);
void views_draw(struct viewer *viewer, struct canvas *canvas);
