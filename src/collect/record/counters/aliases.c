#include "collect/record/counters/aliases.h"

#include "collect/record/counters/formula.h"

#include <string.h>

/* clang-format off */
const struct metric_set METRIC_SETS[] = {
    {"basic", "inst_executed,inst_per_warp,branch_efficiency,warp_execution_efficiency,"
              "warp_nonpred_execution_efficiency,inst_replay_overhead,achieved_occupancy,ipc,sm_efficiency,"
              "dram_read_throughput,dram_write_throughput"},
    {"memory", "dram_*_bytes,dram_*_throughput,dram_utilization,g??_efficiency,g??_transactions_per_request,"
               "global_hit_rate,l2_tex_hit_rate,l2_utilization,shared_*_bank_conflict,local_*_transactions"},
    {"stalls", "stall_*,smsp__warp_issue_stalled_gmma_per_warp_active.pct," /* nvprof had no name for these */
               "smsp__warp_issue_stalled_branch_resolving_per_warp_active.pct,"
               "smsp__warp_issue_stalled_selected_per_warp_active.pct,eligible_warps_per_cycle,issue_slot_utilization"},
    {"flops", "flop_*,*_precision_fu_utilization"},
    {"nvprof", NULL},
    {"all", NULL},
    {0}};

#define ELAPSED ".avg.pct_of_peak_sustained_elapsed"

/* The names with a unit and a group before them suit sampling best, but only some chips have them. */
const struct alias SAMPLED_ALIASES[] = {
    {"sm_active", "sm__cycles_active" ELAPSED "|TPC.TriageCompute.sm__cycles_active" ELAPSED,
     NULL, "share of the SMs' time with at least one warp resident"},
    {"tensor_active", "sm__pipe_tensor_cycles_active_realtime" ELAPSED "|sm__pipe_tensor_cycles_active" ELAPSED
                      "|TPC.TriageCompute.sm__pipe_tensor_cycles_active_realtime" ELAPSED,
     NULL, "share of the SMs' time with the tensor cores busy"},
    {"dram_read", "dram__bytes_read.sum.per_second|dram__bytes_op_read.sum.per_second",
     NULL, "bytes read from the GPU's memory"},
    {"dram_write", "dram__bytes_write.sum.per_second|dram__bytes_op_write.sum.per_second",
     NULL, "bytes written to the GPU's memory"},
    {"pcie_in", "pcie__read_bytes.sum.per_second|PCI.TriageCompute.pcie__read_bytes.sum.per_second",
     NULL, "bytes that the GPU received over PCIe, protocol included"},
    {"pcie_out", "pcie__write_bytes.sum.per_second|PCI.TriageCompute.pcie__write_bytes.sum.per_second",
     NULL, "bytes that the GPU sent over PCIe, with protocol and the samples themselves"},
    {0}};
/* clang-format on */

static bool has_inputs(const struct catalog *catalog, const struct program *program)
{
    vec_each (input, &program->inputs)
        if (!catalog_has(catalog, *input))
            return false;
    return program->inputs.count > 0;
}

static struct metric describe(const struct catalog *catalog, const struct alias *alias, const char *formula,
                              const struct program *program)
{
    struct metric first = {0};
    catalog_describe(catalog, program->inputs.items[0], &first);
    const char *description = alias->description ? alias->description : first.description;
    const char *unit = alias->unit ? alias->unit : first.unit;
    struct metric metric = {.name = xstrdup(alias->name),
                            .unit = xstrdup(unit ? unit : ""),
                            .description = description ? xstrdup(description) : NULL,
                            .formula = xstrdup(formula),
                            .derived = program->steps.count > 2};
    aliases_free_metric(&first);
    return metric;
}

bool aliases_resolve(const struct catalog *catalog, const struct alias *alias, int skip,
                     struct metric *metric)
{
    bool found = false;
    for (const char *at = alias->formulas; *at && !found; at += *at == '|') {
        char *formula = xstrndup(at, strcspn(at, "|"));
        struct program program = {0};
        formula_add(&program, formula);
        if ((found = has_inputs(catalog, &program) && !skip--))
            *metric = describe(catalog, alias, formula, &program);
        at += strlen(formula);
        formula_free(&program);
        free(formula);
    }
    return found;
}

/* A division by zero is undefined, and any other number over itself leaves the ratio exact. */
char *aliases_computation(const struct metric *metric)
{
    for (const struct ratio_basis *ratio = NVPROF_BASES; metric->formula && ratio->name; ratio++) {
        const char *basis = ratio->basis ? ratio->basis : metric->formula;
        if (strcmp(ratio->name, metric->name) == 0)
            return xasprintf("%s / %s * %s", basis, basis, metric->formula);
    }
    return xstrdup(metric->formula ? metric->formula : metric->name);
}

void aliases_free_metric(struct metric *metric)
{
    free((char *)metric->name);
    free((char *)metric->unit);
    free((char *)metric->description);
    free((char *)metric->formula);
}
