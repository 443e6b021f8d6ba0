/* The metrics that CUPTI offers for one chip. A name there is a base, such as sm__inst_executed, and a
 * suffix, such as .sum or .avg.per_second. */
#pragma once

#include "collect/common/perf.h"
#include "collect/record/counters/counters.h"

struct base_metric {
    char *name;
    CUpti_MetricType type;
};

struct catalog {
    const char *chip;
    CUpti_ProfilerType type;
    struct perf_schedule library;
    VEC(struct base_metric) bases; /* by name */
};

bool catalog_open(struct catalog *catalog, const char *chip, CUpti_ProfilerType type, struct error *error);
void catalog_close(struct catalog *catalog);

const struct base_metric *catalog_base(const struct catalog *catalog, const char *name, size_t length);
/* The base with the suffix that most people want. The caller frees it. */
char *catalog_usual_name(const struct catalog *catalog, const struct base_metric *base);
/* Its suffixes, each with its dot. They last until the next call. */
const char *const *catalog_suffixes(const struct catalog *catalog, const struct base_metric *base,
                                    size_t *count);
/* Sets the unit and description to copies that the caller frees. False if the chip has no such metric. */
bool catalog_describe(const struct catalog *catalog, const char *name, struct metric *metric);
bool catalog_has(const struct catalog *catalog, const char *name);
/* Whether it counts traffic on PCIe, NVLink or the link to a Grace CPU. CUPTI cannot schedule those, which
 * belong to the whole device, along with the counters of a kernel. */
bool catalog_is_link(const char *name);

/* How many passes these take together, or 0 if CUPTI refuses them. */
int64_t catalog_passes(const struct catalog *catalog, const char **names, size_t count);
