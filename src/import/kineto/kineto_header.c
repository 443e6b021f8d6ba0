/* The members around traceEvents. They come in any order, and most are the owner's private business. */
#include "import/common/bounds.h"
#include "import/kineto/kineto.h"

enum {
    MOST_DEVICES = 4096,
    THREADS_PER_WARP = 32
};

static struct token member_of(struct token object, const char *name)
{
    struct scan scan = scan_into(object, '{');
    struct token key, value;
    while (scan_member(&scan, &key) && scan_value(&scan, &value))
        if (token_is(key, name))
            return value;
    return (struct token){0};
}

static int64_t count_in(struct token object, const char *name)
{
    int64_t value = token_number(member_of(object, name), 1);
    return value >= 0 ? value : UNKNOWN;
}

static const char *copy_text(struct kineto *kineto, struct token string)
{
    return string.type == '"' ? pool_text(&kineto->texts, token_text(string, &kineto->text)) : NULL;
}

static void read_device(struct kineto *kineto, struct token object)
{
    struct device device = NO_DEVICE;
    int64_t threads = count_in(object, "maxThreadsPerMultiprocessor"), warp = count_in(object, "warpSize");
    device.device = count_in(object, "id");
    device.name = copy_text(kineto, member_of(object, "name"));
    device.uuid = copy_text(kineto, member_of(object, "cutlineGpu"));
    device.memory_bytes = count_in(object, "totalGlobalMem");
    device.compute_major = count_in(object, "computeMajor");
    device.compute_minor = count_in(object, "computeMinor");
    device.sm_count = count_in(object, "numSms");
    device.registers_per_sm = count_in(object, "regsPerMultiprocessor");
    device.shared_bytes_per_sm = count_in(object, "sharedMemPerMultiprocessor");
    if (threads > 0 && warp == THREADS_PER_WARP) /* the trace's limits count NVIDIA's warps */
        device.max_warps_per_sm = threads / warp;
    vec_push(&kineto->devices, device);
}

/* `cutline export` passes on its trace's notices. Those that follow from the events are found again. */
static void read_notice(struct kineto *kineto, struct token object)
{
    const char *kind = copy_text(kineto, member_of(object, "kind"));
    builder_exported_notice(kineto->builder, kind, count_in(object, "count"),
                            token_text(member_of(object, "text"), &kineto->text));
}

static void read_items(struct kineto *kineto, struct token array, void (*read)(struct kineto *, struct token))
{
    struct scan scan = scan_into(array, '[');
    struct token item;
    for (int count = 0; count < MOST_DEVICES && scan_item(&scan) && scan_value(&scan, &item); count++)
        read(kineto, item);
}

static bool mentions(struct token log, const char *words)
{
    return memmem(log.text, log.size, words, strlen(words)) != NULL;
}

static void read_log(struct kineto *kineto, struct token log)
{
    if (mentions(log, "Exceeded max GPU buffer"))
        builder_lost_records(kineto->builder, UNKNOWN,
                             "The profiler ran out of buffers and stopped tracing the GPU early.");
    else if (mentions(log, "Dropped ") && mentions(log, "activity records"))
        builder_lost_records(kineto->builder, UNKNOWN,
                             "The profiler reported that it dropped records, so some work is missing.");
    else if (mentions(log, "CUPTI_ERROR_") || mentions(log, "CUPTI initialization failed")) {
        char *text = xstrndup(log.text, log.size);
        builder_profiler_failed(kineto->builder, "PyTorch's profiler", text);
        free(text);
    }
}

static void read_rank(struct kineto *kineto, struct token object)
{
    kineto->rank = count_in(object, "rank");
    kineto->job_size = count_in(object, "world_size");
}

void kineto_keep_member(void *context, struct token key, struct token value)
{
    struct kineto *kineto = context;
    kineto->is_our_export |= token_is(key, "cutlineNotices");
    kineto->is_rocm |= token_is(key, "roctracer_version");
    if (token_is(key, "baseTimeNanoseconds"))
        kineto->base_ns = token_number(value, 1);
    else if (token_is(key, "distributedInfo"))
        read_rank(kineto, value);
    else if (token_is(key, "host_name") && !kineto->host)
        kineto->host = copy_text(kineto, value);
    else if (token_is(key, "deviceProperties") && !kineto->devices.count)
        read_items(kineto, value, read_device);
    else if (token_is(key, "cutlineNotices"))
        read_items(kineto, value, read_notice);
    else if (token_is(key, "cutlineOneClock"))
        writer_number(kineto->writer, 0, PROPERTY_ONE_CLOCK, 1);
    else if (token_is(key, "INFO") || token_is(key, "WARNING") || token_is(key, "ERROR"))
        read_log(kineto, value);
}
