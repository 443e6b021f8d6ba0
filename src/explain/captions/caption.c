#include "db/events.h"
#include "explain/calls/captured.h"
#include "explain/captions/caption_parts.h"
#include "explain/work/operators.h"

#include <string.h>

const char *claim_name(enum claim claim)
{
    static const char *const NAMES[CLAIM_COUNT] = {"seen", "CUDA says", "likely"};
    return NAMES[claim];
}

void caption_free(struct caption *caption)
{
    free(caption->headline);
    free(caption->verdict);
    vec_each (line, &caption->lines)
        free(line->text);
    vec_free(&caption->lines);
    *caption = (struct caption){0};
}

static struct caption_line *line_for(struct caption *caption, enum claim claim)
{
    size_t place = 0;
    while (place < caption->lines.count && caption->lines.items[place].claim < claim)
        place++;
    if (place == caption->lines.count || caption->lines.items[place].claim != claim) {
        vec_push(&caption->lines, (struct caption_line){0});
        struct caption_line *line = &caption->lines.items[place];
        memmove(line + 1, line, (caption->lines.count - 1 - place) * sizeof *line);
        *line = (struct caption_line){.claim = claim};
    }
    return &caption->lines.items[place];
}

void caption_say(struct caption *caption, enum claim claim, const char *format, ...)
{
    struct caption_line *line = line_for(caption, claim);
    struct buffer text = {0};
    if (line->text)
        buffer_printf(&text, "%s ", line->text);
    buffer_print_arguments(&text, format);
    free(line->text);
    line->text = buffer_take(&text);
}

void caption_set_verdict(struct caption *caption, enum tone tone, const char *format, ...)
{
    struct buffer text = {0};
    buffer_print_arguments(&text, format);
    free(caption->verdict);
    caption->verdict = buffer_take(&text);
    caption->tone = tone;
}

void caption_surroundings(struct explainer *explainer, const struct event *event, struct caption *caption)
{
    struct trace *trace = explainer->trace;
    struct event around, operator;
    bool borrowed;
    struct buffer shapes = {0};
    if (ranges_operator(explainer->ranges, event, &operator))
        caption_say(caption, CLAIM_SEEN, "Inside operator %s%s.", phrase_name(trace, operator.name).text,
                    operator_shapes(&shapes, trace, &operator)
                        ? phrase_format(", on shapes %s", shapes.data).text
                        : "");
    buffer_free(&shapes);
    if (!ranges_innermost(explainer->ranges, event, &around, &borrowed) || around.id == operator.id)
        return;
    if (borrowed)
        caption_say(caption, CLAIM_LIKELY, "It belongs to range \"%s\", which another thread had open.",
                    phrase_name(trace, around.name).text);
    else
        caption_say(caption, CLAIM_SEEN, "In range \"%s\".", phrase_name(trace, around.name).text);
}

void caption_of(struct explainer *explainer, const struct event *event, struct caption *out)
{
    caption_free(out);
    if (event_is(event, CATEGORIES_CALL)) {
        struct verdict verdict;
        verdict_of(explainer, event, &verdict);
        caption_of_call(explainer, event, &verdict, out);
    } else if (event_is(event, CATEGORIES_OP)) {
        caption_op(explainer, event, out);
    } else if (event_is(event, CATEGORIES_OVERHEAD)) {
        caption_overhead(explainer, event, out);
    } else {
        caption_annotation(explainer, event, out);
    }
    if (!out->verdict)
        out->verdict = xstrdup("");
}

static size_t partners_of_call(struct explainer *explainer, const struct event *call, struct event *out,
                               size_t limit)
{
    struct filter work = events_work_of(explainer->trace, call);
    struct event op = {.start_ns = INT64_MIN};
    size_t count = 0;
    while (count < limit && events_next(explainer->trace, &work, op.start_ns, op.id, &op))
        if (!op.untimed)
            out[count++] = op;
    if (op.id)
        return count;
    struct verdict verdict;
    verdict_of(explainer, call, &verdict);
    bool made_node = verdict.no_work == NO_WORK_CAPTURED ||
                     trace_call_detail(explainer->trace, call)->graph_node != UNKNOWN;
    return made_node ? captured_executions(explainer, call, out, limit) : 0;
}

size_t caption_partners(struct explainer *explainer, const struct event *event, struct event *out,
                        size_t limit)
{
    if (event_is(event, CATEGORIES_CALL))
        return partners_of_call(explainer, event, out, limit);
    size_t count = 0;
    if (count < limit && event_is(event, CATEGORIES_OP | CATEGORIES_OVERHEAD))
        count += events_call_of(explainer->trace, event, &out[count]) && !out[count].untimed;
    if (count < limit && event_is(event, CATEGORIES_OP))
        count += captured_call_of(explainer, event, &out[count]);
    return count;
}
