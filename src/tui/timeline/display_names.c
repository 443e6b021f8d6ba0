#include "tui/timeline/display_names.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Kernels whose own name says nothing of what they compute. */
static const char *const GENERIC[] = {"*elementwise_kernel*",
                                      "reduce_kernel",
                                      "multi_tensor_apply_kernel",
                                      "[Kk]ernel",
                                      "Kernel[0-9]",
                                      "device_kernel",
                                      "static_kernel",
                                      "_kernel_agent",
                                      "EigenMetaKernel*",
                                      "cuda_parallel_launch_*",
                                      NULL};

static const char *const FUNCTORS[] = {"*[Ff]unctor*", "*[a-z]Op", "*_op", NULL};

/* Template arguments that only carry the functor. */
static const char *const PLUMBING[] = {"gpu_*kernel*",   "[AB]UnaryFunctor", "BinaryFunctor",
                                       "*aryOp*Functor", "ReduceOp",         "func_wrapper_t",
                                       "*Metadata",      "[Aa]rray",         "*OffsetCalculator",
                                       "LoadWith*",      "StoreWith*",       "Tensor*",
                                       "Parallel*",      "MakePointer",      "GpuDevice",
                                       "scalar_left",    "scalar_right",     "operator",
                                       "tuple",          "__nv_*",           NULL};

static const char *const DATA_TYPES[] = {"const",           "unsigned", "signed", "bool",   "char",
                                         "short",           "int",      "long",   "float*", "double*",
                                         "complex",         "void",     "true",   "false",  "*[Hh]alf*",
                                         "*[Ff]loat[0-9]*", NULL};

/* Code, even if it is named after a type, as bfloat16_copy_kernel_cuda is. */
static const char *const CODE[] = {"*[Kk]ernel*", "*[Ff]unctor*", "*[a-z]Op", "*_op", NULL};

static bool is_among(const char *word, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, word, 0) == 0)
            return true;
    return false;
}

static bool is_telling(const char *word)
{
    return !is_among(word, PLUMBING) && (!is_among(word, DATA_TYPES) || is_among(word, CODE));
}

/* The first name in the template arguments at `text` that is no namespace, parameter, lambda or plumbing.
 * Nsight Systems writes <unnamed> and [lambda()] where GCC has (anonymous namespace) and {lambda()}. */
static char *first_functor(const char *text)
{
    static const char unnamed[] = "<unnamed>";
    int angles = 0, brackets = 0;
    do {
        if (angles && text_starts_with(text, unnamed)) {
            text += strlen(unnamed);
            continue;
        }
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
        if (length && !brackets && !isdigit((unsigned char)*text) && text[length] != ':') {
            char *word = xstrndup(text, length);
            if (is_telling(word))
                return word;
            free(word);
        }
        angles += (*text == '<') - (*text == '>');
        brackets += (strchr("({[", *text) != NULL) - (strchr(")}]", *text) != NULL);
        text += MAX(length, 1);
    } while (*text && angles > 0);
    return NULL;
}

char *display_names_make(const char *name, const char *full_name)
{
    char *opening = xasprintf("%s<", name);
    const char *found = *name ? strstr(full_name, opening) : NULL;
    char *functor = found ? first_functor(found + strlen(name)) : NULL;
    char *label;
    if (functor && is_among(name, GENERIC)) {
        const char *operation = text_starts_with(functor, "CUDAFunctor") ? strchr(functor, '_') : NULL;
        label = xasprintf("%s · %s", operation ? operation + 1 : functor, name);
    } else if (functor && is_among(functor, FUNCTORS)) {
        label = xasprintf("%s<%s>", name, functor);
    } else {
        label = xstrdup(name);
    }
    free(opening);
    free(functor);
    return label;
}

const char *display_names_get(string_list *cache, struct trace *trace, int64_t name)
{
    if (name < 1 || name > trace_name_count(trace))
        return "";
    while (cache->count <= (size_t)name)
        vec_push(cache, NULL);
    char **label = &cache->items[name];
    if (!*label)
        *label = display_names_make(trace_name(trace, name), trace_full_name(trace, name));
    return *label;
}
