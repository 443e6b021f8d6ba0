/* The names that people see, where the stored one hides what matters or drowns it in serial numbers. */
#include "base/names.h"

#include "base/alloc.h"
#include "base/name_span.h"
#include "base/pattern.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* clang-format off */
/* Libraries' kernels that run whatever their template arguments give them. */
static const char *const GENERIC_KERNELS[] = {
    "Kernel", "Kernel2", "kernel", "device_kernel", "*elementwise_kernel*", "*elementwise_grid_stride_kernel",
    "reduce_kernel", "multi_tensor_apply_kernel", "_kernel_agent", "static_kernel", "transform_kernel",
    "cuda_parallel_launch*", "kentry", "globalKernel", "EigenMetaKernel*", NULL};

/* Words among those arguments that only pass the work on, or describe its data. */
static const char *const PLUMBING[] = {
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "const", "true",
    "false", "lambda", "operator", "unnamed", "Half", "BFloat16", "Float8_*", "complex", "half", "__half",
    "__nv_*", "*_t", "T?", "array", "Array", "tuple", "OpaqueType", "*OffsetCalculator", "LoadWith*",
    "StoreWith*", "gpu_kernel*", "gpu_index_kernel", "opmath_*", "distribution_nullary_kernel", "?UnaryFunctor",
    "BinaryFunctor", "ReduceOp", "*Metadata", "UnaryOpFunctor", "BinaryOp*Functor", "TernaryOp*",
    "Tensor*", "MakePointer", "GpuDevice", "scalar_left", "scalar_right", "ParallelFor",
    "ParallelForAgent", "for_each_f", "op_wrapper*", "wrapped_function", "policy_*", "Policy*", "*_iterator",
    "device_ptr", "*_policy", "enable_*", NULL};
/* clang-format on */

enum {
    LONGEST_WORD = 255
};

static bool matches_any(const char *const *patterns, const char *text, size_t length)
{
    char word[LONGEST_WORD + 1];
    snprintf(word, sizeof word, "%.*s", (int)MIN(length, LONGEST_WORD), text);
    for (; *patterns; patterns++)
        if (pattern_matches(*patterns, word))
            return true;
    return false;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* What owns a lambda or a call operator does name the work. */
static bool is_namespace(const char *after_word)
{
    return text_starts_with(after_word, "::") && after_word[2] != '{' && after_word[2] != '[' &&
           !text_starts_with(after_word, "::operator");
}

static char *telling_argument(const char *arguments)
{
    int angle = 0, round = 0;
    for (const char *at = arguments; *at && (angle || at == arguments);) {
        size_t length = word_length(at);
        if (length && !round && !isdigit((unsigned char)*at) && !is_namespace(at + length) &&
            !matches_any(PLUMBING, at, length))
            return xstrndup(at, length);
        round += (*at == '(') - (*at == ')');
        angle += round ? 0 : (*at == '<') - (*at == '>');
        at += MAX(length, 1);
    }
    return NULL;
}

/* emit_nvtx writes "aten::mm, seq = 7, op_id = 90, sizes = [[2, 3], [3, 4]], input_op_ids = [...]". */
const char *names_operator_details(const char *range)
{
    static const char *const KEYS[] = {", seq = ", ", op_id = ", ", sizes = "};
    for (const char *at = strchr(range, ','); at && at > range; at = strchr(at + 1, ','))
        for (size_t i = 0; i < COUNT_OF(KEYS); i++)
            if (text_starts_with(at, KEYS[i]))
                return at;
    return NULL;
}

char *names_shown(const char *brief, const char *full)
{
    if (!full) {
        const char *details = names_operator_details(brief);
        return details ? xstrndup(brief, (size_t)(details - brief)) : NULL;
    }
    if (!matches_any(GENERIC_KERNELS, brief, strlen(brief)))
        return NULL;
    size_t length;
    const char *bare = name_span_bare(full, &length);
    /* Outside any namespace it is the user's own, whose arguments may be mere types. */
    return bare > full && bare[-1] == ':' && bare[length] == '<' ? telling_argument(bare + length) : NULL;
}
