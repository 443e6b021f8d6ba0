#include "collect/guest/host/signal_stack.h"

#include "base/alloc.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
    STACK_BYTES = 1 << 20, /* the program's handlers that ask for such a stack will use it too */
    GUARD_BYTES = 64 << 10,
    REGISTER_BYTES = 4096, /* at most, on a kernel too old to say */
    HANDLER_BYTES = 4096
};

static void *map_stack(void)
{
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    return guard == MAP_FAILED ? NULL : guard + GUARD_BYTES;
}

static bool install(void **ours)
{
    *ours = *ours ? *ours : map_stack();
    return *ours && mprotect(*ours, STACK_BYTES, PROT_READ | PROT_WRITE) == 0 &&
           sigaltstack(&(stack_t){.ss_sp = *ours, .ss_size = STACK_BYTES}, NULL) == 0;
}

bool signal_stack_has_room(const stack_t *stack)
{
    int saved_errno = errno;
    size_t signal_bytes = MAX(getauxval(AT_MINSIGSTKSZ), REGISTER_BYTES) + HANDLER_BYTES;
    errno = saved_errno;
    /* Ours may interrupt one of its own. */
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size >= 2 * signal_bytes;
}

bool signal_stack_provide(void **ours)
{
    int saved_errno = errno;
    stack_t present = {0};
    sigaltstack(NULL, &present);
    bool has_room = present.ss_flags & SS_DISABLE ? install(ours) : signal_stack_has_room(&present);
    errno = saved_errno;
    return has_room;
}

void signal_stack_free(void **ours)
{
    stack_t present;
    /* One that is in use cannot be given up. */
    if (*ours && sigaltstack(NULL, &present) == 0 &&
        (present.ss_sp != *ours || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        munmap((char *)*ours - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
    *ours = NULL;
}
