/* Names that stand for formulas of CUPTI's metrics: nvprof's, and those of the sampled series. */
#pragma once

#include "collect/record/counters/catalog.h"

struct alias {
    const char *name;
    const char *formulas;           /* separated by '|'; a chip takes the first whose metrics it has */
    const char *unit, *description; /* NULL to take those of the formula's first metric */
};

/* CUPTI gives a ratio of nothing as 0, which reads as the worst efficiency. */
struct ratio_basis {
    const char *name;
    const char
        *basis; /* a metric that is 0 only if there was nothing to divide by; NULL for the ratio itself */
};

struct metric_set {
    const char *name, *members; /* a list, as --metrics takes it */
};

/* Each ends with a zeroed entry. */
extern const struct alias NVPROF_ALIASES[], SAMPLED_ALIASES[];
extern const struct ratio_basis NVPROF_BASES[];
extern const struct metric_set METRIC_SETS[];
/* Names of nvprof's that no modern counter can answer. */
extern const char *const NVPROF_ORPHANS[];

/* Describes the alias with its first formula, after `skip` others, that the chip has. The metric owns its
 * text. False if there is none. */
bool aliases_resolve(const struct catalog *catalog, const struct alias *alias, int skip,
                     struct metric *metric);
/* The formula that the plan evaluates for a metric; the caller frees it. */
char *aliases_computation(const struct metric *metric);
void aliases_free_metric(struct metric *metric);
