#include "explain/rules/results.h"

#include "base/api.h"
#include "db/events.h"

#include <inttypes.h>
#include <stdio.h>

static const struct result RESULTS[] = {
    {0, RESULT_HARMLESS, "cudaSuccess", "no error"},
    {1, RESULT_ORDINARY, "cudaErrorInvalidValue", "an argument was out of range"},
    {2, RESULT_ORDINARY, "cudaErrorMemoryAllocation", "there was not enough memory"},
    {3, RESULT_ORDINARY, "cudaErrorInitializationError", "CUDA was not, or could not be, started"},
    {4, RESULT_HARMLESS, "cudaErrorCudartUnloading", "CUDA was already shutting down"},
    {9, RESULT_ORDINARY, "cudaErrorInvalidConfiguration", "this GPU cannot run a launch of that shape"},
    {12, RESULT_ORDINARY, "cudaErrorInvalidPitchValue", "a pitch was out of range"},
    {13, RESULT_ORDINARY, "cudaErrorInvalidSymbol", "the symbol is not a device variable"},
    {17, RESULT_ORDINARY, "cudaErrorInvalidDevicePointer", "a pointer was not to device memory"},
    {21, RESULT_ORDINARY, "cudaErrorInvalidMemcpyDirection", "the copy's direction was not valid"},
    {35, RESULT_ORDINARY, "cudaErrorInsufficientDriver", "the driver is older than the runtime"},
    {46, RESULT_ORDINARY, "cudaErrorDevicesUnavailable", "the GPUs are busy or reserved"},
    {98, RESULT_ORDINARY, "cudaErrorInvalidDeviceFunction", "the kernel is missing or built for another GPU"},
    {100, RESULT_ORDINARY, "cudaErrorNoDevice", "no GPU was found"},
    {101, RESULT_ORDINARY, "cudaErrorInvalidDevice", "there is no GPU with that number"},
    {200, RESULT_ORDINARY, "cudaErrorInvalidKernelImage", "the module's code is not valid"},
    {201, RESULT_ORDINARY, "cudaErrorDeviceUninitialized", "the thread had no valid context"},
    {209, RESULT_ORDINARY, "cudaErrorNoKernelImageForDevice", "the program holds no code for this GPU"},
    {214, RESULT_ORDINARY, "cudaErrorECCUncorrectable", "the GPU's memory had an error beyond repair"},
    {217, RESULT_REFUSAL, "cudaErrorPeerAccessUnsupported", "these GPUs cannot reach each other's memory"},
    {218, RESULT_ORDINARY, "cudaErrorInvalidPtx", "the PTX did not compile"},
    {222, RESULT_ORDINARY, "cudaErrorUnsupportedPtxVersion", "the PTX is newer than the driver"},
    {226, RESULT_STICKY, "cudaErrorContained", "the GPU isolated a hardware or peer-memory fault"},
    {301, RESULT_ORDINARY, "cudaErrorFileNotFound", "a file was not found"},
    {304, RESULT_ORDINARY, "cudaErrorOperatingSystem", "a system call failed"},
    {400, RESULT_ORDINARY, "cudaErrorInvalidResourceHandle", "a stream, event or other handle was not valid"},
    {401, RESULT_ORDINARY, "cudaErrorIllegalState", "an object was in the wrong state for this call"},
    {500, RESULT_HARMLESS, "cudaErrorSymbolNotFound", "nothing has that name"},
    {RESULT_NOT_READY, RESULT_HARMLESS, "cudaErrorNotReady", "the work has not finished"},
    {700, RESULT_STICKY, "cudaErrorIllegalAddress", "a kernel touched memory that is not its own"},
    {701, RESULT_ORDINARY, "cudaErrorLaunchOutOfResources",
     "a block needs more registers or memory than there are"},
    {702, RESULT_STICKY, "cudaErrorLaunchTimeout", "a kernel ran past the watchdog's limit"},
    {704, RESULT_HARMLESS, "cudaErrorPeerAccessAlreadyEnabled", "peer access was already on"},
    {705, RESULT_HARMLESS, "cudaErrorPeerAccessNotEnabled", "peer access was not on"},
    {709, RESULT_ORDINARY, "cudaErrorContextIsDestroyed", "the context no longer exists"},
    {710, RESULT_STICKY, "cudaErrorAssert", "an assertion failed in a kernel"},
    {712, RESULT_ORDINARY, "cudaErrorHostMemoryAlreadyRegistered", "the memory was already pinned"},
    {713, RESULT_ORDINARY, "cudaErrorHostMemoryNotRegistered", "the memory was not pinned"},
    {714, RESULT_STICKY, "cudaErrorHardwareStackError", "a kernel overran or damaged its stack"},
    {715, RESULT_STICKY, "cudaErrorIllegalInstruction", "a kernel ran an invalid instruction"},
    {716, RESULT_STICKY, "cudaErrorMisalignedAddress", "a kernel used a misaligned address"},
    {717, RESULT_STICKY, "cudaErrorInvalidAddressSpace",
     "a kernel used an address of the wrong kind of memory"},
    {718, RESULT_STICKY, "cudaErrorInvalidPc", "a kernel jumped to an invalid address"},
    {719, RESULT_STICKY, "cudaErrorLaunchFailure", "a kernel raised an exception"},
    {720, RESULT_ORDINARY, "cudaErrorCooperativeLaunchTooLarge", "the grid does not fit on the GPU at once"},
    {721, RESULT_STICKY, "cudaErrorTensorMemoryLeak", "a kernel ended without freeing its tensor memory"},
    {800, RESULT_REFUSAL, "cudaErrorNotPermitted", "the call is not allowed here"},
    {801, RESULT_REFUSAL, "cudaErrorNotSupported", "this system does not support the call"},
    {900, RESULT_ORDINARY, "cudaErrorStreamCaptureUnsupported", "the call is not allowed during a capture"},
    {901, RESULT_ORDINARY, "cudaErrorStreamCaptureInvalidated", "an earlier error spoiled the capture"},
    {902, RESULT_ORDINARY, "cudaErrorStreamCaptureMerge", "it would have joined two captures"},
    {903, RESULT_ORDINARY, "cudaErrorStreamCaptureUnmatched", "the capture began in another stream"},
    {904, RESULT_ORDINARY, "cudaErrorStreamCaptureUnjoined",
     "a stream left the capture without rejoining it"},
    {905, RESULT_ORDINARY, "cudaErrorStreamCaptureIsolation",
     "it would have tied a capture to work outside it"},
    {906, RESULT_ORDINARY, "cudaErrorStreamCaptureImplicit",
     "it would have tied a capture to the default stream"},
    {907, RESULT_ORDINARY, "cudaErrorCapturedEvent", "the event was last recorded in a capture"},
    {908, RESULT_ORDINARY, "cudaErrorStreamCaptureWrongThread", "another thread began the capture"},
    {910, RESULT_ORDINARY, "cudaErrorGraphExecUpdateFailure", "the graph changed too much to be updated"},
    {912, RESULT_ORDINARY, "cudaErrorInvalidClusterSize", "the cluster size is not valid"},
    {999, RESULT_ORDINARY, "cudaErrorUnknown", "the driver gave no reason"},
};

const struct result *result_find(int64_t code)
{
    for (size_t i = 0; i < COUNT_OF(RESULTS); i++)
        if (RESULTS[i].code == code)
            return &RESULTS[i];
    return NULL;
}

bool result_is_sticky(int64_t code)
{
    const struct result *result = result_find(code);
    return result && result->kind == RESULT_STICKY;
}

/* Calls that only ask, so that an error is their way to say no. */
static const char QUESTIONS[] =
    "*GetKernel *GetFunction *GetAttribute* GetProcAddress *EntryPoint* GetExportTable CtxGet* "
    "*AddressRange MemRetainAllocationHandle *HostGet* DeviceCanAccessPeer GraphExecUpdate Occupancy*";
/* With these, libraries try the ways to share memory between GPUs, best first. */
static const char WAYS_TO_SHARE[] = "MemCreate Multicast* *ShareableHandle *EnablePeerAccess";

bool result_is_harmless(struct trace *trace, const struct event *call)
{
    const struct result *result = result_find(trace_call_detail(trace, call)->result);
    enum result_kind kind = result ? result->kind : RESULT_ORDINARY;
    const char *name = trace_name(trace, call->name);
    if (kind == RESULT_HARMLESS || kind == RESULT_STICKY)
        return kind == RESULT_HARMLESS;
    /* The same answer is an error to a program that then runs nothing more. */
    struct filter work = {.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH),
                          .process = (int32_t)trace_track(trace, call->track)->process};
    struct event later;
    return (api_matches(name, QUESTIONS) || (kind == RESULT_REFUSAL && api_matches(name, WAYS_TO_SHARE))) &&
           events_next(trace, &work, call->start_ns, call->id, &later);
}

struct result_text result_name(int64_t code)
{
    struct result_text name;
    const struct result *result = result_find(code);
    if (result)
        snprintf(name.text, sizeof name.text, "%s", result->name);
    else
        snprintf(name.text, sizeof name.text, "error %" PRId64, code);
    return name;
}
