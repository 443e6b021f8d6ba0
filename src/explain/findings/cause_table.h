/* Every kind of finding, a row each. causes.h says what the columns mean and includes this
 * file once for each use. To add one, add a row, and a file with the function that the row names. */

/* clang-format off */
#define READ_LESS_OFTEN                                                                                      \
    {"Keep the values on the GPU, and read them once, or a step later."},                                    \
    {".item(), .cpu(), .tolist(), print and an `if` on a tensor each wait, as do nonzero and indexing by a " \
     "mask. torch.stack gathers many values for one read.", .only = FOR_PYTORCH},                            \
    {"float(), print, numpy.asarray and jax.device_get each wait.", .only = FOR_JAX},                        \
    {"float(), .get(), .item(), cupy.asnumpy and an `if` on an array each wait.", .only = FOR_CUPY}
#define PIN_UPLOADS                                                                                          \
    {"Allocate this memory with cudaMallocHost, or pin it once with cudaHostRegister. The GPU then reaches " \
     "it directly, and not through a buffer of the driver's.", .only = FOR_CUDA},                            \
    {"Pin these tensors beforehand: pin_memory=True in the DataLoader, or one .pin_memory() buffer that "    \
     "is reused.", .only = FOR_PYTORCH},                                                                     \
    {"Keep the arrays on the GPU between calls, or jax.device_put the next batch ahead of time.",            \
     .only = FOR_JAX},                                                                                       \
    {"Keep the host's array in cupyx.empty_pinned memory, and reuse it.", .only = FOR_CUPY}
#define KEEP_MEMORY_CACHED                                                                                   \
    {"PyTorch calls the driver only when its cache has no block to fit: leave out torch.cuda.empty_cache(), " \
     "keep shapes alike, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.", .only = FOR_PYTORCH,     \
     .unless_seen = "cuMemMap"},                                                                             \
    {"Leave CuPy's memory pool on, and do not call free_all_blocks in the loop.", .only = FOR_CUPY}
#define FULL_PRECISION "*sgemm* *gemm_f32f32_f32f32*"
#define REDUCED_PRECISION "*bf16* *f16* *tf32* *fp8* *884* *1688*"
#define MORE_STEPS                                                                                           \
    {"If the host was getting input, get it while the GPU works. Record three steps or more, to see whether " \
     "every step is so and what a change would save."}
#define MORE_WORKERS                                                                                         \
    {"Raise its num_workers, so that batches are made while the GPU runs. If the cores are all taken, do "   \
     "less for each sample, or do it on the GPU. If only an epoch's first batch is late, set "              \
     "persistent_workers=True."}

CAUSE(GPU_FAULT, find_errors, "gpu_fault", "A kernel faulted with %s", .rank = RANK_ERROR,
      .remedy = {{"Run the program under compute-sanitizer for the faulting line."},
                 {"With CUDA_LAUNCH_BLOCKING=1 the launch itself reports it.",
                  .unless_set = "CUDA_LAUNCH_BLOCKING=1"}})
CAUSE(FAILED_LAUNCH, find_errors, "failed_call", "%s", .rank = RANK_ERROR,
      .remedy = {{"Mend the launch."},
                 {"A failed launch is silent, so check cudaGetLastError after each one.", "*LastError"}})
CAUSE(FAILED_CALL, find_errors, "failed_call", "%s", .rank = RANK_ERROR,
      .remedy = {{"Check that the program tests this call's result, and expects the failure."}})
CAUSE(HUNG_COLLECTIVE, find_hang, "hung_collective", "The job is stuck: %s", .rank = RANK_ERROR,
      .remedy = {{"Every rank of a group must make the same calls in the same order. Look at why that rank did "
                  "not: a branch that only it takes, input that ran out, an exception, or a wait of its own."}})
CAUSE(STANDSTILL, find_standstill, "standstill", "The job gave the GPU no work for %s", .rank = RANK_CAUSE,
      .remedy = {{"Attach again: a job that is at the same place then is most likely stuck. A wait in CUDA is "
                  "for earlier work, such as a collective that a rank has not reached. To keep what leads up "
                  "to a hang, start the job with `cutline record --last 10s`."}})
CAUSE(PAUSE, find_standstill, "standstill", "The job gave the GPU no work for at least %s", .rank = RANK_CAUSE,
      .remedy = {{"If the job is stuck, that is the place. If it went on, record for long enough to see work on "
                  "both sides of such a pause, which gives its whole cost and a remedy."}})
CAUSE(IDLE_PROCESS, find_standstill, "standstill", "A process gave the GPU no work for %s",
      .remedy = {{"If it should have work as the others do, it is stuck or starved there."}})
CAUSE(UNFINISHED_CALL, find_errors, "unfinished_call", "%s", .rank = RANK_ERROR,
      .remedy = {{"If the program hung, start with the oldest work that never ended: look for an endless "
                  "loop, or a barrier or peer that never arrives."}})
CAUSE(RACE, find_races, "unordered_buffer", "A copy and a kernel used one buffer in no order",
      .rank = RANK_ERROR,
      .remedy = {{"Put the two in one stream, or record an event after the first and call "
                  "cudaStreamWaitEvent before the second."}})

CAUSE(SHARED_GPU, find_shared_gpu, "shared_gpu", "Another process took turns on the GPU",
      "turn", "held up kernels for", .rank = RANK_CAUSE,
      .remedy = {{"Give each process a GPU of its own (CUDA_VISIBLE_DEVICES); nvidia-smi lists who uses this one. "
                  "If they must share it and their kernels are small, MPS lets them run side by side."}})
CAUSE(BLOCKING_ASYNC, find_lost_time, "blocking_async", "%s blocked, to read values into pageable memory",
      "call", "held the host for", .example = EXAMPLE_QUOTED, .replay = "--no-wait %s", .target = TARGET_LINE,
      .remedy = {READ_LESS_OFTEN,
                 {"With pinned memory (cudaMallocHost) the call returns at once.", .only = FOR_CUDA}})
CAUSE(BLOCKING_DOWNLOAD, find_lost_time, "blocking_async", "%s blocked, because its host memory is pageable",
      "call", "held the host for", .example = EXAMPLE_QUOTED, .rank = RANK_CAUSE, .replay = "--pinned",
      .remedy = {{"Copy into pinned memory that is reused, and wait only when the data is needed."},
                 {"cudaMallocHost allocates it.", .only = FOR_CUDA},
                 {"Make it with torch.empty(..., pin_memory=True), and fill it with copy_(x, "
                  "non_blocking=True).", .only = FOR_PYTORCH},
                 {"Pass a cupyx.empty_pinned array to .get(out=...).", .only = FOR_CUPY}})
CAUSE(BLOCKING_UPLOAD, find_lost_time, "blocking_async", "%s blocked, because its host memory is pageable",
      "call", "held the host for", .example = EXAMPLE_QUOTED, .rank = RANK_CAUSE, .replay = "--pinned",
      .remedy = {PIN_UPLOADS})
CAUSE(BLOCKING_COPY, find_lost_time, "blocking_copy", "%s blocked the host until the GPU caught up",
      "call", "waited for the GPU for", .example = EXAMPLE_QUOTED,
      .replay = "--no-wait %s", .target = TARGET_LINE,
      .remedy = {{"If the host has other work to do, or other streams to feed, let it go on and synchronise "
                  "later. A copy leaves the host free only if it is Async and its host memory is pinned."}})
CAUSE(PAGEABLE_TRANSFER, find_lost_time, "pageable_transfer", "%s staged pageable memory on the host",
      "call", "held the host for", .example = EXAMPLE_QUOTED, .rank = RANK_CAUSE, .replay = "--pinned",
      .remedy = {PIN_UPLOADS})
CAUSE(SMALL_COPIES, find_lost_time, "small_copies", "%s made many copies of 64 KiB or less",
      "call", "kept the host busy for", .example = EXAMPLE_QUOTED, .least_count = LEAST_SMALL_COPIES,
      .rank = RANK_SYMPTOM, .replay = "--faster %s=10",
      .remedy = {{"Each copy costs microseconds however small it is: make one copy of ten or more."},
                 {"Pack them into one buffer, or pass small values as kernel arguments.", .only = FOR_CUDA},
                 {"cudaMemcpyBatchAsync makes many copies in one call.", "*MemcpyBatchAsync", .only = FOR_CUDA},
                 {"Stack the tensors first, and make constants on the GPU once.", .only = FOR_PYTORCH}})
CAUSE(HIDDEN_SYNC, find_lost_time, "hidden_sync", "%s waited for the whole GPU",
      "call", "waited for earlier work for", .example = EXAMPLE_QUOTED, .replay = "--no-wait %s",
      .target = TARGET_LINE,
      .remedy = {{"Move it out of the busy part of the program: keep buffers and reuse them, and load or "
                  "warm up kernels before long work starts."},
                 {"cudaFreeAsync frees without waiting.", "*FreeAsync", .if_seen = "cudaFree cuMemFree*",
                  .only = FOR_CUDA},
                 KEEP_MEMORY_CACHED})
CAUSE(LAUNCH_BLOCKING, find_lost_time, "launch_blocking",
      "CUDA_LAUNCH_BLOCKING made launches wait for their kernels", "call", "blocked the host for",
      .rank = RANK_CAUSE, .replay = "--no-wait %s",
      .remedy = {{"Unset CUDA_LAUNCH_BLOCKING. It is for finding faults, and it removes all overlap."}})
CAUSE(QUEUE_FULL, find_lost_time, "queue_full", "Calls met a full launch queue",
      "call", "blocked the host for",
      .remedy = {{"At these moments the host was about a thousand launches ahead, so the GPU set the pace: "
                  "shorten the kernels, not the host's code. If this thread has other duties, make fewer, "
                  "larger launches."}})
CAUSE(POLLING, find_polling, "polling", "%s was polled in a tight loop", "loop", "kept a CPU core spinning for",
      .remedy = {{"Wait with cudaEventSynchronize on an event made with cudaEventBlockingSync, or do other "
                  "work between queries."}})
CAUSE(ALLOCATION, find_lost_time, "allocation", "%s was slow", "call", "kept the host busy for",
      .replay = "--faster %s=1000",
      .remedy = {{"Allocate and pin once, then reuse the memory."},
                 {"Device memory can also come from a pool that keeps it (cudaMallocAsync, with a high "
                  "release threshold).", "*lloc*Async", .only = FOR_CUDA},
                 KEEP_MEMORY_CACHED})
CAUSE(POOL_TRIM, find_lost_time, "allocation", "%s gave a pool's memory back", "call", "kept the host busy for",
      .replay = "--faster %s=1000",
      .remedy = {{"A pool keeps freed memory only up to its cudaMemPoolAttrReleaseThreshold, which is 0 by "
                  "default. Make that cover what the program reuses."}})
CAUSE(LOADING, find_lost_time, "loading", "%s had to load code", "call", "loaded or compiled code for",
      .warm_up = true,
      .remedy = {{"This happens once for each kernel, so keep its first run out of the part that matters. "
                  "Code that was not built for this GPU (-arch) also has to be compiled."},
                 {"CUDA_MODULE_LOADING=EAGER loads all code at the start.", "hip*",
                  .unless_set = "CUDA_MODULE_LOADING=EAGER"}})
CAUSE(FIRST_LAUNCH, find_lost_time, "first_launch", "First launches of kernels were slow",
      "call", "kept the host busy for", .warm_up = true,
      .remedy = {{"The driver probably loaded, compiled or made room for them on first use, so keep each "
                  "kernel's first run out of the part that matters."},
                 {"From CUDA 11.7 on, CUDA_MODULE_LOADING=EAGER loads all code at the start.", "hip*",
                  .unless_set = "CUDA_MODULE_LOADING=EAGER"}})
CAUSE(START_UP, find_lost_time, "start_up", "%s paid for starting CUDA", "call", "kept the host busy for",
      .rank = RANK_UNAVOIDABLE,
      .warm_up = true,
      .remedy = {{"This happens once a process, and a profiler makes it longer. Leave it out of timings."}})
CAUSE(FIRST_ALLOCATION, find_lost_time, "start_up", "The first %s set up its allocator",
      "call", "kept the host busy for", .rank = RANK_UNAVOIDABLE,
      .warm_up = true,
      .remedy = {{"This happens once a process. Leave it out of timings."}})
CAUSE(UNLOADING, find_lost_time, "loading", "%s had to unload code", "call", "kept the host busy for",
      .warm_up = true, .remedy = {{"Unless the program is ending, keep the code loaded."}})
CAUSE(GRAPH_SETUP, find_lost_time, "graph_setup", "%s prepared a graph", "call", "kept the host busy for",
      .replay = "--faster %s=1000",
      .remedy = {{"This takes longer the more nodes a graph has. It pays off only over many launches, so "
                  "keep it out of the part that matters."}})
CAUSE(LARGE_GRAPH, find_lost_time, "graph_setup", "%s handed many nodes to the GPU",
      "call", "kept the host busy for",
      .remedy = {{"A launch takes longer the more nodes its graph has. Use fewer, larger kernels, or queue "
                  "the launch while earlier work still runs."}})
CAUSE(DRIVER_LOCK, find_lost_time, "driver_lock", "%s was held up by another thread's call",
      "call", "waited for a lock in the driver for", .example = EXAMPLE_QUOTED,
      .remedy = {{"The other call is the one to change: move it to where no other thread uses CUDA, or make "
                  "it less often."}})
CAUSE(HOST_FUNC_WAIT, find_lost_time, "host_func", "%s waited for a host function",
      "call", "held the host for",
      .remedy = {{"Keep the function short: let it hand its work to another thread and return."}})
CAUSE(PROFILER, find_lost_time, "profiler", "The profiler slowed calls down",
      "call", "ran the profiler's code for", .rank = RANK_UNAVOIDABLE,
      .remedy = {{"Nothing to mend: an ordinary run does not pay this."}})
CAUSE(SLOW_CALL, find_lost_time, "slow_call", "%s was slow for no reason that the trace shows",
      "call", "took an unexplained",
      .remedy = {{"Look at what other threads and processes did at that time: the thread may have lost its "
                  "core, or waited inside the driver."}})
CAUSE(PAGE_FAULTS, find_lost_time, "page_faults", "Managed memory moved on page faults", "migration", "took",
      .remedy = {{"Move these pages ahead of their use. The faults themselves stall the code for longer than "
                  "these copies take."},
                 {"cudaMemPrefetchAsync does that.", "*MemPrefetch*"}})

CAUSE(EXPLICIT_SYNC, find_lost_time, "explicit_sync", "%s left the GPU with nothing queued",
      "call", "left the GPU idle for", .example = EXAMPLE_QUOTED, .replay = "--no-wait %s",
      .target = TARGET_LINE,
      .remedy = {{"Queue the next work before waiting, or wait less often."},
                 {"An event lets the host wait for just the result that it needs.", "*EventSynchronize",
                  .only = FOR_CUDA | FOR_CUPY},
                 {"Work on one stream stays in order without a synchronize(), and torch.cuda.Event times it.",
                  .only = FOR_PYTORCH},
                 {"Call block_until_ready only where the host needs the result.", .only = FOR_JAX}})
CAUSE(READ_BACK, find_lost_time, "explicit_sync", "Reading values back stalled the GPU",
      "wait", "left the GPU idle for", .replay = "--no-wait %s", .target = TARGET_LINE,
      .remedy = {READ_LESS_OFTEN,
                 {"Queue the next work before waiting for the copy.", .only = FOR_CUDA}})
CAUSE(UPLOAD_SYNC, find_lost_time, "explicit_sync", "Waiting after an upload stalled the GPU",
      "wait", "left the GPU idle for", .replay = "--no-wait %s", .target = TARGET_LINE,
      .remedy = {{"Later work in the stream waits for the copy by itself, so the host need not."},
                 {"Pass non_blocking=True to .to() or .cuda(), and make constants on the GPU once: "
                  "torch.tensor(..., device=...) waits each time.", .only = FOR_PYTORCH}})
CAUSE(QUEUED_IDLE, find_lost_time, "queued_idle", "The GPU ran nothing although work was queued",
      "gap", "lasted",
      .remedy = {{"The launches came in time. The example's caption says what is known to have held it. "
                  "Otherwise look for a wait on another GPU, another process on this GPU, or work that the "
                  "trace left out."}})
CAUSE(HOST_FUNC, find_lost_time, "host_func", "The GPU was idle while a host function held its stream",
      "gap", "left the GPU idle for",
      .remedy = {{"A stream's later work waits until the function returns. Let it hand its work to another "
                  "thread and return, or put it in a stream of its own, behind an event."}})
CAUSE(IDLE_FOR_LOADING, find_lost_time, "loading", "Queued work waited for code to load",
      "gap", "left the GPU idle for", .warm_up = true,
      .remedy = {{"This happens once for each kernel, so keep its first run out of the part that matters."},
                 {"CUDA_MODULE_LOADING=EAGER loads all code at the start.", "hip*",
                  .unless_set = "CUDA_MODULE_LOADING=EAGER"}})
CAUSE(LATE_FIRST_WORK, find_lost_time, "late_start", "The first GPU work began long after its launch",
      "operation", "waited an unexplained",
      .remedy = {{"The GPU may have been running work from before the recording, or another process's. "
                  "Record from an earlier point to tell."}})
CAUSE(MISSING_WORK, find_lost_time, "missing_work", "The trace lacks the GPU work of some launches",
      "gap", "after such a launch showed no GPU work for", .rank = RANK_UNAVOIDABLE,
      .remedy = {{"Do not read these gaps as idle time. explain --no-work lists the launches."}})
CAUSE(GRAPH_GAPS, find_lost_time, "graph_gaps", "The trace may lack kernels of CUDA graphs",
      "gap", "in or beside a graph showed no GPU work for", .rank = RANK_UNAVOIDABLE,
      .remedy = {{"Do not read these gaps as idle time: some profilers record only part of a graph. Record "
                  "the program with cutline record to see every node."}})
CAUSE(LAUNCH_BOUND, find_lost_time, "launch_bound", "The GPU kept waiting for the next launch",
      "short gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP, .least_count = LEAST_SHORT_GAPS,
      .rank = RANK_REWRITE, .replay = "--graph %s", .target = TARGET_STEP,
      .remedy = {{"The host launches work more slowly than the GPU runs it."},
                 {"Bring the remaining launches into the graphs that the job already uses.",
                  .if_seen = "*GraphLaunch*"},
                 {"Capture the launches as a CUDA graph (cudaStreamBeginCapture), and replay that.",
                  "*GraphLaunch*", .only = FOR_CUDA},
                 {"Replay them as a CUDA graph: torch.compile(mode=\"reduce-overhead\"), or torch.cuda.graph.",
                  "*GraphLaunch*", .only = FOR_PYTORCH},
                 {"Capture them as a CUDA graph with stream.begin_capture().", "*GraphLaunch*",
                  .only = FOR_CUPY},
                 {"Put the whole step under one jax.jit, with lax.scan for its loops.", .only = FOR_JAX},
                 {"Or give each launch more work."}})
CAUSE(LATE_GRAPH_LAUNCH, find_lost_time, "launch_bound", "The GPU kept waiting for the next graph launch",
      "short gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP, .least_count = LEAST_SHORT_GAPS,
      .rank = RANK_REWRITE,
      .remedy = {{"Launch the next graph while this one still runs, or put more work into each."}})
CAUSE(IDLE_IN_CALLS, find_lost_time, "idle_gap", "The GPU was idle while the host was in %s",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .remedy = {{"Make these calls earlier or on another thread, or queue GPU work ahead of them."}})
CAUSE(IDLE_FOR_OTHER_GPU, find_lost_time, "idle_gap", "One GPU was idle while %s waited for another",
      "gap", "left a GPU idle for", .example = EXAMPLE_ENDS_GAP, .replay = "--no-wait %s",
      .remedy = {{"Queue work on every GPU before waiting for any. Where one needs the other's results, cut the "
                  "batch into parts, so that each has a part to work on."}})
CAUSE(IDLE_AT_STEP_START, find_lost_time, "idle_gap", "The step began with no work on the GPU",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP, .remedy = {MORE_STEPS})
CAUSE(IDLE_AT_STEP_END, find_lost_time, "idle_gap", "The step ended with no work on the GPU",
      .remedy = {MORE_STEPS})
CAUSE(IDLE_IN_MIXED_CALLS, find_lost_time, "idle_gap",
      "The GPU was idle while the host made CUDA calls that queue no work",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .remedy = {{"Make these calls earlier or on another thread, or queue GPU work ahead of them."}})
CAUSE(IDLE_IN_OPERATOR, find_lost_time, "idle_gap", "The GPU was idle while the host ran operator %s",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .rank = RANK_SYMPTOM, .replay = "--no-gap %s", .target = TARGET_GAP,
      .remedy = {{"Move that operator's host work to another thread or process, or queue GPU work ahead "
                  "of it."}})
CAUSE(IDLE_IN_LOADER, find_lost_time, "idle_gap", "The GPU was idle while the host waited for the DataLoader",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .replay = "--no-gap %s", .target = TARGET_GAP, .remedy = {MORE_WORKERS})
CAUSE(IDLE_BEFORE_UPLOAD, find_lost_time, "idle_gap",
      "The GPU was idle while the host ran code outside CUDA, before an upload",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .rank = RANK_SYMPTOM, .replay = "--no-gap %s", .target = TARGET_GAP,
      .remedy = {{"If that code makes the input, make the next one while the GPU runs this one. Otherwise "
                  "shorten it, or move it to another thread."},
                 {"If it waits for a DataLoader, raise num_workers.", .only = FOR_PYTORCH},
                 {"A NumPy argument is copied at every call: jax.device_put it once, or a step ahead.",
                  .only = FOR_JAX}})
CAUSE(IDLE, find_lost_time, "idle_gap", "The GPU was idle while the host ran code outside CUDA",
      "gap", "left the GPU idle for", .example = EXAMPLE_ENDS_GAP,
      .rank = RANK_SYMPTOM, .replay = "--no-gap %s", .target = TARGET_GAP,
      .remedy = {{"Shorten that code, move it to another thread, or queue GPU work ahead of it. `cutline stats "
                  "--report idle` shows what is known of it, and ranges around its parts would show more."}})

CAUSE(LOADER_WAIT, find_lost_time, "idle_gap", "The GPU was idle while the host waited for the DataLoader",
      .replay = "--no-gap DataLoader", .remedy = {MORE_WORKERS})
CAUSE(LOADER_FETCH, find_lost_time, "idle_gap", "The GPU was idle while the DataLoader made its own batches",
      .replay = "--no-gap DataLoader",
      .remedy = {{"It has no workers, so each batch is made between steps. Set num_workers, and they are made "
                  "while the GPU runs."}})
CAUSE(HOST_CODE, find_lost_time, "idle_gap", "The GPU was idle while the host ran %s",
      .rank = RANK_SYMPTOM, .replay = "--no-gap %s",
      .remedy = {{"Do that work ahead of time on another core, queue GPU work before it, or shorten it."}})
CAUSE(HOST_IMPORT, find_lost_time, "idle_gap", "The GPU was idle while Python imported modules",
      .remedy = {{"This happens once for each module, so keep it out of the part that matters."}})
CAUSE(HOST_SLEEP, find_lost_time, "idle_gap", "The GPU was idle while the host slept",
      .replay = "--no-gap %s",
      .remedy = {{"The thread waited for time to pass, for another process, or in an event loop. Drop the "
                  "sleep, or ask early for what it waits for."}})
CAUSE(HOST_LOCK, find_lost_time, "idle_gap", "The GPU was idle while the host waited for another thread",
      .replay = "--no-gap %s",
      .remedy = {{"If that thread makes the input, let it run further ahead or add more like it. If it holds a "
                  "lock, let it do its slow work outside the lock."}})
CAUSE(HOST_IO, find_lost_time, "idle_gap", "The GPU was idle while the host waited for I/O", .replay = "--no-gap %s",
      .remedy = {{"Read or write less, or do it on another thread. If the disk or the network is the limit, "
                  "keep the files in memory or on a local disk."}})
CAUSE(HOST_GIL, find_lost_time, "idle_gap", "The GPU was idle while another thread held the GIL",
      .replay = "--no-gap state:gil",
      .remedy = {{"Move that thread's Python code to another process. Until then, a shorter "
                  "sys.setswitchinterval hands the GIL back sooner."}})
CAUSE(HOST_GC, find_lost_time, "idle_gap", "The GPU was idle while Python collected garbage",
      .replay = "--no-gap state:gc",
      .remedy = {{"Call gc.freeze() once the model and the data are loaded, so that collections pass over them. "
                  "Or call gc.disable(), and gc.collect() every few hundred steps."}})
CAUSE(HOST_NO_CORE, find_lost_time, "idle_gap", "The GPU was idle while the host's thread waited for a core",
      .replay = "--no-gap state:runnable",
      .remedy = {{"Give the job more cores, or run fewer busy threads beside this one."},
                 {"Count the DataLoader's workers and OMP_NUM_THREADS, for every rank on the machine.",
                  .only = FOR_PYTORCH}})
CAUSE(HOST_SCATTERED, find_lost_time, "idle_gap", "The GPU was idle while the host ran code in many places",
      .remedy = {{"`cutline stats --report idle` lists them."}})

CAUSE(LATE_RANK, find_in_ranks, "late_rank", "The other ranks wait for %s", .rank = RANK_CAUSE,
      .replay = "--on-time %s",
      .remedy = {{"Only changes to this rank will end this wait. Compare its steps with another rank's in the viewer."}})
CAUSE(LATE_RANKS, find_in_ranks, "late_rank", "The other ranks wait for %s", .rank = RANK_CAUSE,
      .replay = "--on-time %s",
      .remedy = {{"Look at what these ranks share, such as a machine, a disk or a part of the data. Each has to be "
                  "mended."}})
CAUSE(UNEVEN_RANKS, find_in_ranks, "uneven_ranks", "The ranks take turns at keeping each other waiting",
      .rank = RANK_CAUSE, .replay = "--on-time all",
      .remedy = {{"Every step waits for its slowest rank. Give the ranks inputs of equal size, prepare input "
                  "further ahead, and let all ranks do occasional work in the same step."}})
CAUSE(EXPOSED_TRANSFER, find_in_ranks, "exposed_communication", "Ranks communicated with no computing beside it",
      .rank = RANK_REWRITE, .replay = "--faster nccl*Kernel*=2",
      .remedy = {{"Start each collective as soon as its data is ready and wait for it later, or send less: in "
                  "lower precision, or less often."},
                 {"async_op=True leaves the waiting until later; DistributedDataParallel has bucket_cap_mb, "
                  "no_sync() and bf16_compress_hook.", .only = FOR_PYTORCH}})
CAUSE(EXPOSED_COLLECTIVE, find_in_ranks, "exposed_communication", "Collectives ran with no computing beside them",
      .remedy = {{"This may be transfer, or waiting for a late rank. To tell which, give cutline the files of all "
                  "ranks at once, each with the same steps. Other savings hold only if the other ranks keep up."}})

CAUSE(GPU_BOUND, find_after_ranking, "gpu_bound", "The job is GPU-bound", .replay = "--faster %s=2",
      .remedy = {{"Make those kernels faster or run fewer: they set the pace, and the host's code does not."},
                 {"`cutline record --metrics basic` shows what limits each.", "hip*"},
                 {"Its matrix products run in full float32: try torch.autocast.", REDUCED_PRECISION,
                  .if_seen = FULL_PRECISION, .only = FOR_PYTORCH},
                 {"Or try torch.set_float32_matmul_precision(\"high\").",
                  REDUCED_PRECISION " maxwell_* volta_* turing_* hip*", .if_seen = FULL_PRECISION,
                  .only = FOR_PYTORCH},
                 {"torch.compile fuses elementwise kernels.", "triton_*", .if_seen = "*elementwise_kernel*",
                  .only = FOR_PYTORCH}})
CAUSE(COPY_BOUND, find_after_ranking, "gpu_bound", "The job is GPU-bound, and most of all by its copies",
      .replay = "--faster %s=2",
      .remedy = {{"Move fewer bytes. Or let the copies overlap other work: kernels and a copy for each copy "
                  "engine can all run at once, if each is in another stream and none waits for the rest."}})
CAUSE(COPY_ENGINE_BOUND, find_after_ranking, "gpu_bound", "The job is GPU-bound, and most of all by its copies",
      .replay = "--faster %s=2",
      .remedy = {{"Move fewer bytes: the copies are in separate streams already, and take turns on a copy engine."}})
CAUSE(OVERLAPPED_COPY_BOUND, find_after_ranking, "gpu_bound", "The job is GPU-bound, and most of all by its copies",
      .replay = "--faster %s=2",
      .remedy = {{"Move fewer bytes: the copies outlast the kernels that already run beside them."}})
CAUSE(EVENLY_BOUND, find_after_ranking, "gpu_bound", "The GPU is kept busy, by a host that only just keeps up",
      .remedy = {{"A shorter step needs both faster kernels and less time on the host. `cutline whatif` takes "
                  "--faster for each."}})
CAUSE(HOST_BOUND, find_after_ranking, "host_bound", "The host limits the job, with no one cause",
      .replay = "--faster %s=2",
      .remedy = {{"`cutline stats --report idle` shows what the host did while the GPU was idle."}})

CAUSE(HELD_BY_LOADING, find_lost_concurrency, "loading", "Work waited for other streams, to load its code",
      "operation", "could not overlap other streams' work for", .warm_up = true,
      .remedy = {{"Loading a kernel on first use waits for all running work. Launch it once before the long "
                  "work starts."},
                 {"CUDA_MODULE_LOADING=EAGER loads all code at the start.", "hip*",
                  .unless_set = "CUDA_MODULE_LOADING=EAGER"}})
CAUSE(DEFAULT_STREAM, find_lost_concurrency, "default_stream",
      "The default stream made other streams take turns", "operation", "could not overlap other streams' work for",
      .remedy = {{"If the work is independent, keep it off stream 0, make the streams with "
                  "cudaStreamNonBlocking, or compile with --default-stream per-thread."}})
CAUSE(SHARED_CHANNEL, find_lost_concurrency, "shared_channel",
      "Independent streams queued on one hardware channel", "operation", "sat behind another stream's work for",
      .remedy = {{"Use fewer streams, or queue the first work of every stream before the second."},
                 {"Or raise CUDA_DEVICE_MAX_CONNECTIONS (8 by default, at most 32) to the number of busy "
                  "streams.", .unless_set = "CUDA_DEVICE_MAX_CONNECTIONS=32"}})
CAUSE(COPY_ENGINE_BUSY, find_lost_concurrency, "copy_engine_busy",
      "Copies in separate streams took turns on a copy engine",
      "operation", "could not overlap another stream's copy for",
      .remedy = {{"More streams will not make these copies faster. Move fewer bytes, or order the copies so "
                  "that kernels can run beside them."}})
CAUSE(GPU_FULL, find_lost_concurrency, "gpu_full", "Kernels in separate streams found the GPU already full",
      "kernel", "waited for room for",
      .remedy = {{"The GPU was at work, so streams can win little of this back. Give the large kernels fewer "
                  "blocks, or the urgent ones a higher stream priority than those."}})
#undef READ_LESS_OFTEN
#undef PIN_UPLOADS
#undef MORE_WORKERS
#undef MORE_STEPS
#undef FULL_PRECISION
#undef REDUCED_PRECISION
#undef KEEP_MEMORY_CACHED
/* clang-format on */
