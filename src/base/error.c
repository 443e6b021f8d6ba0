#include "base/error.h"

#include <stdio.h>

#include "base/buffer.h"

void error_format(struct error *error, const char *format, ...)
{
    struct error fresh;
    array_print_arguments(fresh.message, format);
    *error = fresh;
}
