#include "collect/record/counters/catalog.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static int compare_bases(const void *left, const void *right)
{
    return strcmp(((const struct base_metric *)left)->name, ((const struct base_metric *)right)->name);
}

/* Names with a dot in their base, such as TPC.TriageCompute.sm__cycles_active, repeat others. */
static CUptiResult add_bases(struct catalog *catalog, CUpti_MetricType type)
{
    CUpti_Profiler_Host_GetBaseMetrics_Params bases =
        PARAMS(Profiler_Host_GetBaseMetrics, .pHostObject = catalog->library.host, .metricType = type);
    CUptiResult result = perf.ProfilerHostGetBaseMetrics(&bases);
    for (size_t i = 0; !result && i < bases.numMetrics; i++)
        if (!strchr(bases.ppMetricNames[i], '.'))
            vec_push(&catalog->bases, (struct base_metric){xstrdup(bases.ppMetricNames[i]), type});
    return result;
}

bool catalog_open(struct catalog *catalog, const char *chip, CUpti_ProfilerType type, struct error *error)
{
    *catalog = (struct catalog){.chip = chip, .type = type};
    CUptiResult result = perf_schedule(&catalog->library, type, chip, NULL, NULL, 0);
    for (CUpti_MetricType each = 0; !result && each < CUPTI_METRIC_TYPE__COUNT; each++)
        result = add_bases(catalog, each);
    vec_sort(&catalog->bases, compare_bases);
    if (!result)
        return true;
    catalog_close(catalog);
    return error_set(
        error,
        "this libcupti has no metrics for the %s (%s); name one of the GPU's own time with --cupti "
        "PATH, and check that libnvperf_host.so lies beside it",
        chip, perf_result_name(result));
}

void catalog_close(struct catalog *catalog)
{
    perf_schedule_free(&catalog->library);
    vec_each (base, &catalog->bases)
        free(base->name);
    vec_free(&catalog->bases);
}

const struct base_metric *catalog_base(const struct catalog *catalog, const char *name, size_t length)
{
    if (!catalog->bases.count)
        return NULL;
    struct base_metric key = {.name = xstrndup(name, length)};
    const struct base_metric *base =
        bsearch(&key, catalog->bases.items, catalog->bases.count, sizeof key, compare_bases);
    free(key.name);
    return base;
}

static bool properties_of(const struct catalog *catalog, const char *name,
                          CUpti_Profiler_Host_GetMetricProperties_Params *properties)
{
    *properties =
        PARAMS(Profiler_Host_GetMetricProperties, .pHostObject = catalog->library.host, .pMetricName = name);
    return perf.ProfilerHostGetMetricProperties(properties) == CUPTI_SUCCESS;
}

char *catalog_usual_name(const struct catalog *catalog, const struct base_metric *base)
{
    if (base->type == CUPTI_METRIC_TYPE_COUNTER)
        return xasprintf("%s.sum", base->name);
    if (base->type == CUPTI_METRIC_TYPE_THROUGHPUT)
        return xasprintf("%s.avg.pct_of_peak_sustained_elapsed", base->name);
    CUpti_Profiler_Host_GetMetricProperties_Params properties;
    bool is_share =
        properties_of(catalog, base->name, &properties) && !(properties.pDimUnit && *properties.pDimUnit);
    return xasprintf("%s.%s", base->name, is_share ? "pct" : "ratio");
}

const char *const *catalog_suffixes(const struct catalog *catalog, const struct base_metric *base,
                                    size_t *count)
{
    CUpti_Profiler_Host_GetSubMetrics_Params suffixes =
        PARAMS(Profiler_Host_GetSubMetrics, .pHostObject = catalog->library.host, .metricType = base->type,
               .pMetricName = base->name);
    *count = perf.ProfilerHostGetSubMetrics(&suffixes) == CUPTI_SUCCESS ? suffixes.numOfSubmetrics : 0;
    return suffixes.ppSubMetrics;
}

/* CUPTI runs the factors of a unit together, as in "gpc_cyclewarp". */
static char *separate_factors(const char *unit)
{
    static const char *const FIRST_FACTORS[] = {"cycle", "request", "byte", "cga", "cta"};
    struct buffer text = {0};
    for (; *unit; unit++) {
        for (size_t i = 0; i < COUNT_OF(FIRST_FACTORS); i++)
            if (isalpha((unsigned char)*unit) && text_ends_with(buffer_text(&text), FIRST_FACTORS[i]))
                buffer_puts(&text, "*");
        buffer_append(&text, unit, 1);
    }
    return buffer_take(&text);
}

/* CUPTI describes only the base of a name, so it calls a rate or a percentage "# of bytes". */
static const char *meaning_of_suffix(const char *name)
{
    static const char *const MEANINGS[][2] = {
        {".per_second", ", per second"},
        {".per_cycle_active", ", per active cycle"},
        {".per_cycle_elapsed", ", per cycle"},
        {".pct_of_peak_sustained_active", ", as a share of the peak while active"},
        {".pct_of_peak_sustained_elapsed", ", as a share of the peak"}};
    if (strstr(name, ".peak_sustained"))
        return ", at the hardware's peak rate";
    for (size_t i = 0; i < COUNT_OF(MEANINGS); i++)
        if (text_ends_with(name, MEANINGS[i][0]))
            return MEANINGS[i][1];
    return "";
}

bool catalog_describe(const struct catalog *catalog, const char *name, struct metric *metric)
{
    CUpti_Profiler_Host_GetMetricProperties_Params properties;
    if (!properties_of(catalog, name, &properties))
        return false;
    metric->unit = separate_factors(properties.pDimUnit ? properties.pDimUnit : "");
    metric->description =
        properties.pDescription ? xasprintf("%s%s", properties.pDescription, meaning_of_suffix(name)) : NULL;
    return true;
}

bool catalog_has(const struct catalog *catalog, const char *name)
{
    CUpti_Profiler_Host_GetMetricProperties_Params properties;
    return properties_of(catalog, name, &properties);
}

bool catalog_is_link(const char *name)
{
    return text_starts_with(name, "pcie__") || text_starts_with(name, "nvlrx__") ||
           text_starts_with(name, "nvltx__") || text_starts_with(name, "ctc__");
}

int64_t catalog_passes(const struct catalog *catalog, const char **names, size_t count)
{
    struct perf_schedule schedule = {0};
    CUptiResult result = perf_schedule(&schedule, catalog->type, catalog->chip, NULL, names, count);
    int64_t passes = result ? 0 : (int64_t)schedule.passes;
    perf_schedule_free(&schedule);
    return passes;
}
