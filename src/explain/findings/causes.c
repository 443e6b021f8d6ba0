/* The words of each kind of finding. */
#include "explain/findings/losses.h"

const struct cause_words CAUSES[CAUSE_COUNT] = {
    [CAUSE_BLOCKING_ASYNC] =
        {"blocking_async", "", " blocked, because its host memory is pageable", "call", "held the host for",
         "Give it pinned memory (cudaMallocHost; in PyTorch, pin_memory and non_blocking=True) and "
         "wait only when the data is needed. If it fetches a single value, as .item() does, "
         "keep the value on the GPU or fetch it less often.",
         1},
    [CAUSE_BLOCKING_COPY] =
        {"blocking_copy", "", " blocked the host until the GPU caught up", "call", "waited for the GPU for",
         "If the host has other work to do, or other streams to feed, use the Async form with "
         "pinned memory and synchronise later.",
         1},
    [CAUSE_PAGEABLE_TRANSFER] =
        {"pageable_transfer", "", " staged pageable memory on the host", "call", "held the host for",
         "Ordinary (pageable) memory has to pass through a buffer of the driver's, which is called staging. "
         "Allocate yours with cudaMallocHost, or pin it once with cudaHostRegister (in "
         "PyTorch, pin_memory), and copy with the Async form. The GPU then reaches it directly.",
         1},
    [CAUSE_SMALL_COPIES] =
        {"small_copies", "", " made many copies of 64 KiB or less", "call", "kept the host busy for",
         "Each copy costs microseconds however small it is. Pack them into one buffer, batch them "
         "(cudaMemcpyBatchAsync), or pass small values as kernel arguments. Keep single results on the GPU, "
         "and fetch them (in PyTorch, .item()) less often.",
         32},
    [CAUSE_HIDDEN_SYNC] =
        {"hidden_sync", "", " waited for the whole GPU", "call", "waited for earlier work for",
         "Move it out of the busy part of the program: keep buffers and reuse them, free with "
         "cudaFreeAsync, and load or warm up kernels before long work starts.",
         1},
    [CAUSE_EXPLICIT_SYNC] =
        {"explicit_sync", "", " left the GPU with nothing queued", "call", "left the GPU idle for",
         "Queue the next work before waiting, wait on an event for just the result that is "
         "needed, or synchronise less often.",
         1},
    [CAUSE_LAUNCH_BLOCKING] =
        {"launch_blocking", "CUDA_LAUNCH_BLOCKING made launches wait for their kernels", "", "call",
         "blocked the host for",
         "Unset CUDA_LAUNCH_BLOCKING. It is for finding faults, and it removes all overlap.", 1},
    [CAUSE_QUEUE_FULL] =
        {"queue_full", "Calls met a full launch queue", "", "call", "blocked the host for",
         "At these moments the host was about a thousand launches ahead, so the GPU set the pace: shorten "
         "the "
         "kernels, not the host's code. If this thread has other duties, launch fewer, larger "
         "kernels or a graph.",
         1},
    [CAUSE_POLLING] =
        {"polling", "", " was polled in a tight loop", "loop", "kept a CPU core spinning for",
         "Wait with cudaEventSynchronize on an event made with cudaEventBlockingSync, or do other "
         "work between queries.",
         1},
    [CAUSE_ALLOCATION] = {"allocation", "", " was slow", "call", "kept the host busy for",
                          "Allocate and pin once, then reuse the memory, or draw on a pool that keeps its "
                          "memory (cudaMallocAsync, with a high release threshold).",
                          1},
    [CAUSE_LOADING] =
        {"loading", "", " had to load code", "call", "loaded or compiled code for",
         "Run each kernel once before the part that matters, or set CUDA_MODULE_LOADING=EAGER. Build "
         "for this GPU (-arch) so that no PTX needs compiling.",
         1},
    [CAUSE_FIRST_LAUNCH] =
        {"first_launch", "First launches of kernels were slow", "", "call", "kept the host busy for",
         "The driver probably loaded or compiled them on first use. Run each kernel once before the part "
         "that matters or, from CUDA 11.7 on, set CUDA_MODULE_LOADING=EAGER.",
         1},
    [CAUSE_START_UP] =
        {"start_up", "", " paid for starting CUDA", "call", "kept the host busy for",
         "This happens once a process, and a profiler makes it longer. Leave it out of timings, or "
         "start CUDA early on another thread with cudaFree(0).",
         1},
    [CAUSE_PROFILER] = {"profiler", "The profiler slowed calls down", "", "call",
                        "ran the profiler's code for", "Nothing to mend: an ordinary run does not pay this.",
                        1},
    [CAUSE_SLOW_CALL] =
        {"slow_call", "", " was slow for no reason that the trace shows", "call", "took an unexplained",
         "Look at what other threads and processes did at that time: the thread may have lost its "
         "core, or waited inside the driver.",
         1},
    [CAUSE_PAGE_FAULTS] =
        {"page_faults", "Managed memory moved on page faults", "", "migration", "took",
         "Move the data ahead of its use with cudaMemPrefetchAsync. The faults themselves stall "
         "the code for longer than these copies take.",
         1},
    [CAUSE_QUEUED_IDLE] = {"queued_idle", "The GPU ran nothing although work was queued", "", "gap", "lasted",
                           "The launches came in time. The example's caption says what is known to have held "
                           "it. Otherwise look for a wait on another GPU or a host function, another process "
                           "on this GPU, or work that the trace left out.",
                           1},
    [CAUSE_GRAPH_GAPS] = {"graph_gaps", "The trace may lack kernels of CUDA graphs", "", "gap",
                          "in or beside a graph showed no GPU work for",
                          "Do not read these gaps as idle time: some profilers record only part of a graph. "
                          "Record the program with cutline record to see every node.",
                          1},
    [CAUSE_DEFAULT_STREAM] = {"default_stream", "The default stream made other streams take turns", "",
                              "operation", "could not overlap other streams' work for",
                              "If the work is independent, keep it off stream 0, make the streams with "
                              "cudaStreamNonBlocking, or compile with --default-stream per-thread.",
                              1},
    [CAUSE_SHARED_CHANNEL] =
        {"shared_channel", "Independent streams queued on one hardware channel", "", "operation",
         "sat behind another stream's work for",
         "Raise CUDA_DEVICE_MAX_CONNECTIONS (8 by default, at most 32) to the number of busy streams, use "
         "fewer streams, or queue the first work of every stream before the second.",
         1},
    [CAUSE_COPY_ENGINE_BUSY] = {"copy_engine_busy", "Copies in separate streams took turns on a copy engine",
                                "", "operation", "could not overlap another stream's copy for",
                                "More streams will not make these copies faster. Move fewer bytes, or order "
                                "the copies so that kernels can run beside them.",
                                1},
    [CAUSE_GPU_FULL] = {"gpu_full", "Kernels in separate streams found the GPU already full", "", "kernel",
                        "waited for room for",
                        "The GPU was at work, so streams can win little of this back. Give urgent kernels a "
                        "higher stream priority, or the large ones fewer blocks.",
                        1},
    [CAUSE_LAUNCH_BOUND] = {"launch_bound", "The GPU kept waiting for the next launch", "", "short gap",
                            "left the GPU idle for",
                            "At these moments the GPU had finished all its work before the next launch "
                            "arrived. Replay the sequence as a CUDA "
                            "graph, fuse kernels (in PyTorch, torch.compile), or give each launch more work.",
                            20},
    [CAUSE_IDLE_IN_CALLS] =
        {"idle_gap", "The GPU was idle while the host was in ", "", "gap", "left the GPU idle for",
         "Make these calls earlier or on another thread, or queue GPU work ahead of them.", 1},
    [CAUSE_IDLE_IN_MIXED_CALLS] =
        {"idle_gap", "The GPU was idle while the host made CUDA calls that queue no work", "", "gap",
         "left the GPU idle for",
         "Make these calls earlier or on another thread, or queue GPU work ahead of them.", 1},
    [CAUSE_IDLE_IN_OPERATOR] =
        {"idle_gap", "The GPU was idle while the host ran operator ", "", "gap", "left the GPU idle for",
         "Move that operator's host work to another thread or process, or queue GPU work "
         "ahead of it.",
         1},
    [CAUSE_IDLE] =
        {"idle_gap", "The GPU was idle while the host ran code outside CUDA", "", "gap",
         "left the GPU idle for",
         "Overlap that code with the GPU's work, by preparing the next input while this one runs. NVTX "
         "ranges or a CPU profiler will show what it is.",
         1},
};
