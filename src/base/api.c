#include "base/api.h"

#include <ctype.h>
#include <string.h>

/* Patterns for api_matches. The first match wins. */
static const struct {
    enum api_class class;
    const char *patterns;
} RULES[] = {
    {API_HOST_FUNC, "LaunchHostFunc StreamAddCallback"},
    {API_LAUNCH, "Launch* ModuleLaunch* ExtLaunch* ExtModuleLaunch* HccModuleLaunch* DrvLaunch*"},
    {API_GRAPH_LAUNCH, "GraphLaunch"},
    {API_COPY, "Memcpy* DrvMemcpy*"},
    {API_MEMSET, "Memset*"},
    {API_PREFETCH, "MemPrefetch* MemDiscardAndPrefetch*"},
    {API_DEVICE_SYNC, "DeviceSynchronize *CtxSynchronize ThreadSynchronize"},
    {API_STREAM_SYNC, "StreamSynchronize"},
    {API_EVENT_SYNC, "EventSynchronize"},
    {API_STREAM_QUERY, "StreamQuery"},
    {API_EVENT_QUERY, "EventQuery"},
    {API_EVENT_RECORD, "EventRecord EventRecordWithFlags"},
    {API_STREAM_WAIT, "StreamWaitEvent"},
    {API_VALUE_WAIT, "StreamWaitValue* StreamBatchMemOp WaitExternalSemaphoresAsync"},
    {API_VALUE_WRITE, "StreamWriteValue* SignalExternalSemaphoresAsync"},
    {API_CONTEXT_RECORD, "*CtxRecordEvent"},
    {API_CONTEXT_WAIT, "*CtxWaitEvent"},
    {API_UNTRACED_WORK, "MemBatchDecompressAsync MemDiscardBatchAsync MemMapArrayAsync"},
    {API_BEGIN_CAPTURE, "StreamBeginCapture* StreamBeginRecapture*"},
    {API_END_CAPTURE, "StreamEndCapture*"},
    {API_ALLOC_ASYNC, "Malloc*Async MemAlloc*Async"},
    {API_ALLOC_HOST, "MallocHost HostAlloc HostMalloc MemAllocHost MemHostAlloc"},
    {API_ALLOC, "Malloc* MemAlloc* ExtMalloc* ArrayCreate Array3DCreate MipmappedArrayCreate"},
    {API_FREE_ASYNC, "FreeAsync MemFreeAsync"},
    {API_FREE_HOST, "FreeHost HostFree MemFreeHost"},
    {API_FREE, "Free* MemFree ArrayDestroy MipmappedArrayDestroy"},
    {API_MODULE_LOAD, "ModuleLoad* LibraryLoad* FuncLoad"},
    {API_RESET, "DeviceReset ThreadExit CtxDestroy DevicePrimaryCtxReset"},
    {API_BOOKKEEPING,
     "GetDevice* GetLastError PeekAtLastError GetError* GetProcAddress GetDriverEntryPoint* GetExportTable "
     "GetKernel GetFuncBySymbol GetChannelDesc CreateChannelDesc DriverGet* RuntimeGetVersion "
     "DeviceGet* DeviceTotalMem DeviceComputeCapability DeviceCanAccessPeer DevicePrimaryCtxGetState "
     "*CtxGet* CtxSetCurrent CtxPushCurrent CtxPopCurrent StreamGet* StreamIsCapturing "
     "ThreadExchangeStreamCaptureMode PointerGetAttribute* FuncGet* FuncIsLoaded FuncSet* KernelGetAttribute "
     "KernelGetName KernelGetParam* KernelGetLibrary KernelSet* ModuleGetLoadingMode Occupancy* "
     "HostGet* MemHostGet* MemGetAddressRange MemGetAllocation* MemPoolGet* TensorMap* EventElapsedTime "
     "Graph*Get* ConfigureCall SetupArgument P*CallConfiguration ParamSet* Register* UnregisterFatBinary "
     "InitModule"},
};

static size_t suffix_length(const char *name, size_t length)
{
    if (length > 5 && (!memcmp(name + length - 5, "_ptsz", 5) || !memcmp(name + length - 5, "_ptds", 5)))
        return 5;
    if (length > 4 && !memcmp(name + length - 4, "_spt", 4)) /* HIP's per-thread twins */
        return 4;
    size_t digits = 0;
    while (digits < length && isdigit((unsigned char)name[length - 1 - digits]))
        digits++;
    return digits && length > digits + 2 && !memcmp(name + length - digits - 2, "_v", 2) ? digits + 2 : 0;
}

size_t api_short_length(const char *name)
{
    size_t length = strlen(name);
    for (size_t suffix; (suffix = suffix_length(name, length));)
        length -= suffix;
    return length;
}

bool api_is_per_thread(const char *name)
{
    return strstr(name + api_short_length(name), "pt") != NULL;
}

/* Both texts end at the given pointers. */
static bool matches(const char *pattern, const char *pattern_end, const char *name, const char *name_end)
{
    for (; pattern < pattern_end && *pattern != '*'; pattern++, name++)
        if (name == name_end || *name != *pattern)
            return false;
    if (pattern == pattern_end)
        return name == name_end;
    for (; name <= name_end; name++)
        if (matches(pattern + 1, pattern_end, name, name_end))
            return true;
    return false;
}

static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {"cuda", "cu", "hip"};
    name += strspn(name, "_");
    for (size_t i = 0; i < sizeof prefixes / sizeof prefixes[0]; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return NULL;
}

bool api_matches(const char *name, const char *patterns)
{
    enum {
        LONGEST_NAME = 128
    };
    const char *bare = without_prefix(name), *end = name + api_short_length(name);
    if (!bare || bare > end || end - bare > LONGEST_NAME)
        return false;
    for (const char *pattern = patterns; *pattern;) {
        const char *pattern_end = pattern + strcspn(pattern, " ");
        if (matches(pattern, pattern_end, bare, end))
            return true;
        pattern = pattern_end + (*pattern_end == ' ');
    }
    return false;
}

enum api_class api_classify(const char *name)
{
    for (size_t i = 0; i < sizeof RULES / sizeof RULES[0]; i++)
        if (api_matches(name, RULES[i].patterns))
            return RULES[i].class;
    return API_OTHER;
}
