/* Tells what an unfinished trace lacks, and where that is, when there is no spool of its own to recover. */
#pragma once

#include "collect/record/recover.h"

/* Says nothing of any other file. */
void missing_say(const char *path, say_function *say);
