/* libcupti opens libnvperf_host with RTLD_DEEPBIND, which AddressSanitizer refuses. Preloaded into a
 * sanitized cutline, this takes that flag away, and says where the library is now that libcupti is not the
 * caller. */
#include <dlfcn.h>
#include <string.h>

void *dlopen(const char *file, int mode)
{
    void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    if (file && strcmp(file, "libnvperf_host.so") == 0)
        file = CUTLINE_CUPTI_FOLDER "/libnvperf_host.so";
    return next(file, mode & ~RTLD_DEEPBIND);
}
