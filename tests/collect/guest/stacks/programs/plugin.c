/* Frames of many shapes. test_native.py builds this in several ways, and finds lines by their comments. */
#include <alloca.h>
#include <stddef.h>
#include <ucontext.h>

typedef size_t probe_function(char *bytes);

/* Storing each result keeps its call from becoming a jump. */
static volatile size_t size;

static inline __attribute__((always_inline)) void inner(probe_function *probe, char *bytes)
{
    size = probe(bytes); /* inner */
}

static __attribute__((noinline)) void middle(probe_function *probe, char *bytes)
{
    inner(probe, bytes); /* middle */
    size += 0;
}

size_t plain(probe_function *probe, char *bytes)
{
    middle(probe, bytes); /* plain */
    return size;
}

size_t realigned(probe_function *probe, char *bytes)
{
    _Alignas(128) char aligned[128];
    char *varying = alloca(size + 16);
    __asm__ volatile("" ::"r"(aligned), "r"(varying) : "memory");
    middle(probe, bytes); /* realigned */
    return size;
}

static __attribute__((noinline)) void descend(probe_function *probe, char *bytes, int depth)
{
    if (depth > 0)
        descend(probe, bytes, depth - 1);
    else
        middle(probe, bytes);
    size += 0;
}

size_t deep(probe_function *probe, char *bytes)
{
    descend(probe, bytes, 1000);
    return size;
}

static probe_function *fibre_probe;
static char *fibre_bytes;

static void fibre(void)
{
    middle(fibre_probe, fibre_bytes); /* fibre */
    size += 0;
}

size_t in_fibre(probe_function *probe, char *bytes)
{
    static char stack[32768];
    static ucontext_t caller, callee;
    fibre_probe = probe;
    fibre_bytes = bytes;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, fibre, 0);
    swapcontext(&caller, &callee);
    return size;
}

/* A function whose unwind data tell the given lie. */
#define LIAR(name, directive)                       \
    size_t name(probe_function *probe, char *bytes) \
    {                                               \
        __asm__ volatile(directive ::: "memory");   \
        middle(probe, bytes);                       \
        return size;                                \
    }

LIAR(frame_far_away, ".cfi_def_cfa_offset 0x7ffffff0")
LIAR(frame_that_loops, ".cfi_def_cfa_offset 0")
LIAR(frame_at_zero, ".cfi_escape 0x0f, 1, 0x30")
LIAR(state_never_saved, ".cfi_escape 0x0b")
