#include "explain/findings/causes.h"

#include "base/buffer.h"
#include "base/text.h"
#include "db/host_samples.h"
#include "explain/thresholds.h"
#include "explain/work/pattern.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* a row states only what it needs */

const struct cause_row CAUSES[CAUSE_COUNT] = {
#define CAUSE(id, ...) [CAUSE_##id] = {__VA_ARGS__},
#include "explain/findings/cause_table.h"
#undef CAUSE
};

static char *fill_in(const char *text, const char *word)
{
    const char *slot = strstr(text, "%s");
    return slot ? xasprintf("%.*s%s%s", (int)(slot - text), text, word, slot + 2) : xstrdup(text);
}

char *cause_title(enum cause cause, const char *subject)
{
    return fill_in(CAUSES[cause].title, subject);
}

void cause_replay(const struct cause_row *row, const char *target, string_list *options)
{
    string_list words = {0};
    strings_split(&words, row->replay, " ");
    vec_each (word, &words)
        vec_push(options, fill_in(*word, target));
    strings_free(&words);
}

static bool has_pytorch(const struct frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].module && text_starts_with(basename(frames[i].module), "libtorch"))
            return true;
    return false;
}

/* A job may run only cuBLAS's or cuDNN's kernels, as any framework does. */
static bool stacks_show_pytorch(struct trace *trace)
{
    host_frame_list sampled = {0};
    bool found = false;
    for (int64_t stack = 1; !found && stack <= MOST_STACKS_READ; stack++) {
        size_t count;
        const struct frame *frames = trace_stack(trace, stack, &count);
        host_stack(trace, stack, &sampled);
        found = has_pytorch(frames, count) || has_pytorch(sampled.items, sampled.count);
    }
    host_stack_free(&sampled);
    return found;
}

enum framework framework_of(struct trace *trace)
{
    static const struct {
        const char *pattern;
        enum framework framework;
    } SIGNS[] = {{"*at::native::*", FOR_PYTORCH},    {"aten::*", FOR_PYTORCH},
                 {"triton_???_fused*", FOR_PYTORCH}, {"cupy_*", FOR_CUPY},
                 {"*XlaModule*", FOR_JAX},           {"loop_*fusion*", FOR_JAX},
                 {"input_*fusion*", FOR_JAX},        {"gemm_fusion*", FOR_JAX}};
    int64_t uses[FOR_CUPY + 1] = {0};
    enum framework most = FOR_CUDA;
    for (int32_t name = 1; name <= trace_name_count(trace); name++)
        for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
            if (pattern_matches(SIGNS[i].pattern, trace_full_name(trace, name))) {
                uses[SIGNS[i].framework] += trace_name_uses(trace, name, CATEGORIES_ALL);
                most = uses[SIGNS[i].framework] > uses[most] ? SIGNS[i].framework : most;
            }
    return most == FOR_CUDA && stacks_show_pytorch(trace) ? FOR_PYTORCH : most;
}

static bool is_seen(const char *text, struct trace *trace)
{
    string_list patterns = {0};
    bool seen = false;
    strings_split(&patterns, text, " ");
    vec_each (pattern, &patterns)
        for (int32_t name = 1; !seen && name <= trace_name_count(trace); name++)
            seen = (pattern_matches(*pattern, trace_name(trace, name)) ||
                    pattern_matches(*pattern, trace_full_name(trace, name))) &&
                   trace_name_uses(trace, name, CATEGORIES_CALL | CATEGORIES_OP);
    strings_free(&patterns);
    return seen;
}

static bool is_followed(const struct advice *advice, struct trace *trace)
{
    if (is_seen(advice->unless_seen, trace))
        return true;
    if (!advice->unless_set)
        return false;
    const char *wanted = strchr(advice->unless_set, '=');
    char *key = xasprintf(PROPERTY_ENV_PREFIX "%.*s", (int)(wanted - advice->unless_set), advice->unless_set);
    bool set = true;
    for (int32_t process = 1; set && process <= trace_process_count(trace); process++) {
        const char *value = trace_property(trace, process, key);
        set = value && strcmp(value, wanted + 1) == 0;
    }
    free(key);
    return set;
}

char *cause_remedy(enum cause cause, struct trace *trace, enum framework framework)
{
    const struct advice *remedy = CAUSES[cause].remedy;
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(CAUSES[cause].remedy) && remedy[i].text; i++)
        if ((!remedy[i].only || remedy[i].only & framework) &&
            (!remedy[i].if_seen || is_seen(remedy[i].if_seen, trace)) && !is_followed(&remedy[i], trace))
            buffer_printf(&text, "%s%s", text.size ? " " : "", remedy[i].text);
    return buffer_take(&text);
}
