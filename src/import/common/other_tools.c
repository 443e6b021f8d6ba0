#include "import/common/other_tools.h"

#include "base/alloc.h"

#define USE_SQLITE "open the report itself, or the result of nsys export --type sqlite"

struct signature {
    const char *start; /* of the file; NULL for a database */
    const char *holds; /* somewhere in the head, or as a table */
    const char *reason;
};

static const struct signature SIGNATURES[] = {
    {NULL, "rocpd_op", "ROCm's rpd database; " ROCM_NEXT_STEP},
    {NULL, "rocpd_", "rocprofv3's database; " ROCM_NEXT_STEP},
    {"{", "\"rocprofiler-sdk-tool\"", "rocprofv3's JSON; " ROCM_NEXT_STEP},
    {"\"Kind\"", "\"Agent_Id\"", "rocprofv3's CSV; " ROCM_NEXT_STEP},
    {"\"Domain\"", "\"Correlation_Id\"", "rocprofv3's CSV; " ROCM_NEXT_STEP},
    {"", "Index\",\"KernelName\"", "rocprof's CSV; " ROCM_NEXT_STEP},
    {"Index,KernelName", "", "rocprof's CSV; " ROCM_NEXT_STEP},
    {"\n", "/host:", "an xplane file of JAX or TensorFlow; " XLA_NEXT_STEP},
    {"\n", "/device:", "an xplane file of JAX or TensorFlow; " XLA_NEXT_STEP},
    {"\n", "perfetto", "a Perfetto trace; open it in Perfetto, or " RECORD_IT},
    {"\n", "\x82\x47\x7a\x76\xb2\x8d\x42\xba", "a Perfetto trace; open it in Perfetto, or " RECORD_IT},
    {"{", "\"ctrl_deps\"",
     "a PyTorch execution trace, which has no times; open the file of export_chrome_trace"},
    {"{", "speedscope.app", "a speedscope profile, which has no GPU work; " RECORD_IT},
    {"{", "\"type\":\"String\"", "Nsight Systems' JSON export; " USE_SQLITE},
    {"", "Total Time (ns)", "a summary from nsys stats; " USE_SQLITE},
    {"", "Start (ns),Duration (ns)", "a table from nsys stats; " USE_SQLITE},
    {"", "\"Metric Name\"", "Nsight Compute's CSV, which has no timeline; " RECORD_IT},
    {"==", "NVPROF is profiling", "nvprof's printed output; open the file that nvprof -o FILE writes"},
    {"PERFILE2", "", "a recording of Linux perf, which has no GPU work; " RECORD_IT},
    {"tlZ\4", "", "a Tracy capture; open it in Tracy, or " RECORD_IT},
    {"tZst", "", "a Tracy capture; open it in Tracy, or " RECORD_IT},
    {"tr\xfdP", "", "a Tracy capture; open it in Tracy, or " RECORD_IT},
    {"\x80", "segments", "a PyTorch memory snapshot; open it in PyTorch's memory_viz, or " RECORD_IT},
    {"\x80", "pg_config", "a dump of PyTorch's flight recorder; open it with torchfrtrace, or " RECORD_IT},
};

static bool matches(const struct signature *signature, const struct head *head)
{
    const char *start = signature->start, *holds = signature->holds;
    if (!start)
        return head->database &&
               foreign_scalar(head->database,
                              foreign_prepare(head->database,
                                              "SELECT 1 FROM sqlite_master WHERE name GLOB '%s*'", holds)) ==
                   1;
    return strncmp(head->bytes, start, strlen(start)) == 0 &&
           memmem(head->bytes, head->size, holds, strlen(holds));
}

const char *other_tools_find(const struct head *head)
{
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (matches(&SIGNATURES[i], head))
            return SIGNATURES[i].reason;
    return NULL;
}
