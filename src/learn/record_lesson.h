/* Builds a lesson's program with nvcc and records it on this machine's GPU. */
#pragma once

#include "learn/lesson.h"

/* Everything that the compiler and the program print goes to stderr. */
bool record_lesson(const struct lesson *lesson, const char *trace, bool force,
                   void (*say)(const char *format, ...), struct error *error);
