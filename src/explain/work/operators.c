#include "explain/work/operators.h"

#include "db/args.h"

#include <string.h>

bool operator_shapes(struct buffer *out, struct trace *trace, const struct event *op)
{
    static const char SIZES[] = ", sizes = ";
    const char *shapes = args_text(trace, op, "Input Dims");
    shapes = shapes ? shapes : args_text(trace, op, "Input dims"); /* until 2021 */
    const char *in_name = shapes ? NULL : strstr(trace_stored_name(trace, op->name), SIZES);
    shapes = in_name ? in_name + strlen(SIZES) : shapes;
    if (!shapes || *shapes != '[' || shapes[1] == ']')
        return false;
    size_t length = 0;
    for (int depth = 0; shapes[length] && (depth || !length); length++)
        depth += (shapes[length] == '[') - (shapes[length] == ']');
    buffer_append(out, shapes, length);
    return true;
}
