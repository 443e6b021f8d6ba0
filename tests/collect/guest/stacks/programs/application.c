/* Calls from known lines, which test_record.py finds by their comments. With an argument it is killed. */
#include <signal.h>

void pretend_init(void);
int pretend_call(int result);
int pretend_wait(int duration_us);

static inline __attribute__((always_inline)) int wait_for_gpu(void)
{
    return pretend_wait(200000); /* slow */
}

int main(int argc, char **argv)
{
    pretend_init();
    int errors = wait_for_gpu(); /* inlined */
    for (volatile int i = 0; i < 100; i++)
        errors += pretend_call(0); /* fast */
    errors += pretend_call(1);     /* failing */
    if (argc > 1)
        raise(SIGKILL);
    return errors != 1;
}
