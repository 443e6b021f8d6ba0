/* Shows long work on stderr, and lets Ctrl-C stop it tidily. One bar at a time.
 *
 *     bool done = work(..., progress_bar_show(), &error);
 *     progress_bar_hide();
 *
 * Nothing is drawn for work that ends quickly, or when stderr is no terminal. */
#pragma once

#include "base/progress.h"

/* From here on SIGINT, SIGTERM and SIGHUP make the returned progress cancel the work. */
const struct progress *progress_bar_show(void);
/* Erases the bar. If a signal came, the program now ends by it, so remove unfinished files first. */
void progress_bar_hide(void);
