#include "explain/captions/phrases.h"

#include "base/buffer.h"
#include "base/text.h"
#include "explain/calls/site.h"

#include <inttypes.h>

enum {
    LONGEST_NAME_COLUMNS = 60
};

struct phrase phrase_format(const char *format, ...)
{
    struct phrase phrase;
    array_print_arguments(phrase.text, format);
    return phrase;
}

struct phrase phrase_name(struct trace *trace, int64_t name)
{
    struct buffer fitted = {0};
    text_fit(&fitted, trace_name(trace, name), LONGEST_NAME_COLUMNS, false);
    struct phrase phrase = phrase_format("%s", buffer_text(&fitted));
    buffer_free(&fitted);
    return phrase;
}

const char *phrase_noun(enum category category)
{
    return CATEGORY_BIT(category) & CATEGORIES_MEMCPY ? "copy" : category_kind(category);
}

struct phrase phrase_op(struct trace *trace, const struct event *op)
{
    int64_t stream = trace_track(trace, op->track)->stream, bytes = trace_op_detail(trace, op)->bytes;
    struct phrase where =
        stream == UNKNOWN ? (struct phrase){0} : phrase_format(" in stream %" PRId64, stream);
    if (op->category == CATEGORY_KERNEL)
        return phrase_format("kernel %s%s", phrase_name(trace, op->name).text, where.text);
    const char *noun = category_name(op->category);
    if (bytes == UNKNOWN || op->category == CATEGORY_GRAPH)
        return phrase_format("the %s%s", noun, where.text);
    return phrase_format("the %s %s%s", units_bytes(bytes).text, noun, where.text);
}

static const char *side_name(int64_t kind, int64_t direction, bool is_source)
{
    if (memory_kind_name(kind))
        return memory_kind_name(kind);
    enum direction one_way = is_source ? DIRECTION_HOST_TO_DEVICE : DIRECTION_DEVICE_TO_HOST;
    return direction == one_way || direction == DIRECTION_HOST_TO_HOST ? "host" : "device";
}

static struct phrase route(const struct op_detail *detail, bool is_memset)
{
    if (is_memset && memory_kind_name(detail->destination_kind))
        return phrase_format("%s memory", memory_kind_name(detail->destination_kind));
    if (is_memset || !direction_name(detail->direction))
        return (struct phrase){0};
    if (detail->direction == DIRECTION_PEER && detail->source_device != UNKNOWN &&
        detail->destination_device != UNKNOWN)
        return phrase_format("GPU %" PRId64 " → GPU %" PRId64, detail->source_device,
                             detail->destination_device);
    return phrase_format("%s → %s", side_name(detail->source_kind, detail->direction, true),
                         side_name(detail->destination_kind, detail->direction, false));
}

struct phrase phrase_transfer(const struct op_detail *detail, bool is_memset)
{
    struct phrase way = route(detail, is_memset);
    if (detail->bytes == UNKNOWN)
        return way;
    return phrase_format("%s%s%s", units_bytes(detail->bytes).text, *way.text ? "  " : "", way.text);
}

const char *phrase_engine(const struct op_detail *detail, enum category category)
{
    if (category == CATEGORY_KERNEL || category == CATEGORY_GRAPH)
        return "";
    switch (detail->channel_type) {
    case CHANNEL_COMPUTE:
        return " on the compute channel, not a copy engine";
    case CHANNEL_COPY_ENGINE:
        return " on a copy engine";
    case CHANNEL_DECOMPRESSION:
        return " on the decompression engine";
    default:
        return "";
    }
}

struct phrase phrase_site(struct trace *trace, const struct event *call)
{
    return phrase_stack_site(trace, trace_call_detail(trace, call)->stack);
}

struct phrase phrase_stack_site(struct trace *trace, int64_t stack)
{
    const struct frame *frame = site_of_stack(trace, stack);
    struct buffer text = {0};
    bool named = frame && frame->function && !text_starts_with(frame->function, "0x");
    if (frame && (named || frame->file || frame->module)) /* a bare address helps nobody */
        site_describe(&text, frame, SITE_BRIEF);
    struct phrase phrase = phrase_format("%s", buffer_text(&text));
    buffer_free(&text);
    return phrase;
}

struct phrase phrase_share(int64_t part, int64_t whole)
{
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (percent < 1 && part > 0)
        return phrase_format("under 1%%");
    return percent > 99 && part < whole ? phrase_format("over 99%%") : phrase_format("%.0f%%", percent);
}
