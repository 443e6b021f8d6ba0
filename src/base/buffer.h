/* A growable run of bytes, kept NUL-terminated so that it also serves as a string. Zeroed means empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);
/* Inside a function whose last parameters are `format, ...`, these print them: at the end of a buffer, or cut
 * to fit an array. The second allocates nothing. */
#define buffer_print_arguments(buffer, format) WITH_ARGUMENTS(buffer_vprintf(buffer, format, list_), format)
#define array_print_arguments(array, format) \
    WITH_ARGUMENTS(vsnprintf(array, sizeof(array), format, list_), format)
#define WITH_ARGUMENTS(call, format) \
    do {                             \
        va_list list_;               \
        va_start(list_, format);     \
        call;                        \
        va_end(list_);               \
    } while (0)

const char *buffer_text(const struct buffer *buffer); /* never NULL */
char *buffer_take(struct buffer *buffer);             /* the caller frees it; the buffer is left empty */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
