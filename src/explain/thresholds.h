/* Every number at which an explanation changes its mind, each with its reason. Times were chosen from
 * recordings on an H100. Sizes of buffers and caches, which change no answer, stay with their code. */
#pragma once

/* What an operation or a call waited for. */
enum {
    /* A GPU starts an operation this soon after its last cause, unless something else is in the way. */
    PROMPT_START_NS = 10000,
    /* A start later than this cannot be put down to that cause. */
    LATE_START_NS = 50000,
    /* How far rounding and the interpolation of GPU clocks can move one time past another. */
    CLOCK_SLOP_NS = 2000,
    /* A GPU's clock may lag the host's by some microseconds, which a replay allows for. If over one operation
     * in a hundred starts further before its call than this, the times cannot be compared. */
    MOST_CLOCK_LAG_NS = 50000,
    MOST_TOO_EARLY_PERCENT = 1,
    /* One engine or hardware queue passes from an operation to the next within this. */
    ENGINE_HANDOVER_NS = 4000,
    /* A launch or an allocation that returns sooner has not waited. */
    SHORTEST_BLOCK_NS = 20000,
    /* No shorter call is put down to a full queue, or taken for a blocking launch. */
    SHORTEST_STALL_NS = 50000,
    /* A call that does not wait is back within this, apart from staging. */
    PROMPT_CALL_NS = 30000,
    /* A blocked thread that spins is running again this soon after the work ends. */
    WAKE_UP_NS = 30000,
    /* A thread that resumes sooner has not slept. */
    SHORTEST_SLEEP_NS = 100000,
    /* Even a thread that slept is back sooner than this after the work that it waited for. */
    LONGEST_WAKE_UP_NS = 500000,
    /* Loading code takes this long by itself, so other work can end within it by chance. */
    SHORTEST_LOADING_WAIT_NS = 100000,
    /* Pageable uploads fill this much staging memory before they can wait, at no less than this speed. */
    STAGING_BYTES = 2 << 20,
    STAGING_BYTES_PER_NS = 2,
    /* So many launches queue behind a running kernel before the next one blocks. */
    LAUNCH_QUEUE_DEPTH = 1022,
    /* Event records and waits take some of those places, so this many operations may already fill it. */
    FULL_QUEUE_DEPTH = 950,
};

/* What a schedule assumes where the trace has no case to measure. */
enum {
    /* A call that only queues its work. */
    USUAL_CALL_NS = 5000,
    /* From a launch's return to the start of its kernel on an idle GPU. */
    USUAL_LAUNCH_LATENCY_NS = 2000,
    /* From the end of a kernel to the start of one that was queued behind it. */
    USUAL_STREAM_LATENCY_NS = 1000,
    /* The same within a graph, where the GPU has fetched the next node beforehand. */
    USUAL_NODE_LATENCY_NS = 300,
};

/* What a replay assumes of a change. */
enum {
    /* While every node is traced, a graph's launch takes this long, and this much more for each node. */
    GRAPH_LAUNCH_NS = 20000,
    GRAPH_LAUNCH_NODE_NS = 900,
    /* Longer host code between two launches is work of its own, which capturing them would not remove. */
    LONGEST_CAPTURED_GAP_NS = 1000000,
    /* Pinned copies reach these rates over PCIe 5, 4 and 3, the links of compute capability 9, 8 and earlier.
     */
    PCIE_5_BYTES_PER_NS = 45,
    PCIE_4_BYTES_PER_NS = 24,
    PCIE_3_BYTES_PER_NS = 12,
    /* A smaller copy's time is mostly its fixed cost, so it shows no rate. */
    SMALLEST_RATED_COPY_BYTES = 1 << 20,
    /* What recording adds to the host's time for each launch of a PyTorch job: ours, and other profilers'. */
    OWN_LAUNCH_COST_NS = 3000,
    FOREIGN_LAUNCH_COST_NS = 6500,
    /* The recorder's cost is mentioned from this percentage of a saving. */
    NOTABLE_RECORDER_PERCENT = 20,
    /* The same host code runs 4 to 14% slower in one process than in the next. */
    HOST_NOISE_PERCENT = 10,
    /* Busy workers beside it can slow the main thread by this percentage, through caches and shared memory.
     */
    WORKER_DRAG_PERCENT = 35,
    /* The median predicted step stands for the rest unless their mean is longer by this share of a recorded
     * step, or by a fifth of the saving. */
    UNEVEN_STEPS_PERCENT = 10,
    /* Shorter turns that are together over before one of the program's kernels is are a burst of launches. */
    BURST_TURN_NS = 100000,
    /* Taking a pageable batch from a loader's worker, and freeing the last, took 2.4 ms for 6 MiB and 5.1 ms
     * for 18 MiB. */
    HAND_OVER_NS = 1000000,
    HAND_OVER_NS_PER_MIB = 220000,
    /* So many vertices after the wait for a batch hold the uploads of its few tensors. */
    BATCH_UPLOAD_VERTICES = 32,
    /* A pipeline's stages wait even when healthy, so what one of them loses is known only roughly: within
     * this percentage of the saving in simulated jobs, and the second where sends cannot be told from
     * receives. */
    PIPELINE_ERROR_PERCENT = 10,
    UNLABELLED_PIPELINE_ERROR_PERCENT = 25,
    /* The median of fewer steps says little, so a sample has this many however large they are. */
    FEWEST_SAMPLED_STEPS = 4,
};

/* A call's verdict. */
enum {
    /* The driver stages a pageable upload in pieces of this size, so a larger one keeps pace with its copy.
     */
    STAGING_PIECE_BYTES = 1 << 20,
    /* Up to this size a pageable upload travels with the stream's commands, and needs no copy engine. */
    INLINE_UPLOAD_BYTES = 64 << 10,
    /* A call that need not wait for its own work can outlast this much of it by chance. */
    CHANCE_OVERLAP_NS = 30000,
    /* A launch of a kernel that is already loaded is back well within this. */
    SLOW_FIRST_LAUNCH_NS = 100000,
    /* Making a context takes at least this long, and few other calls do. */
    SLOW_CONTEXT_NS = 10000000,
    /* A free of an unstated pointer, or a new stream, that is this slow is a library starting. */
    SLOW_LIBRARY_NS = 100000000,
    /* The driver pins memory in blocks of this size, so a first allocation up to it is all overhead. */
    SMALL_PINNING_BYTES = 2 << 20,
    /* The host pins or stages memory at this speed or better. */
    SLOWEST_HOST_BYTES_PER_NS = 1,
    /* A graph launch takes the host up to this long for each node; the first, which uploads them, longest. */
    GRAPH_NODE_LAUNCH_NS = 20000,
    /* Shorter calls of busy threads end together by chance, and waiting for a lock costs them little. */
    SHORTEST_LOCK_WAIT_NS = 200000,
    /* A call that waited for a lock returns within this of the lock's holder, and within a quarter of its own
     * length: its thread has to wake, and then do the call's own job. */
    LOCK_HANDOVER_NS = 1000000,
};

/* What a caption leads with, or mentions. */
enum {
    /* When a call returned is the bigger news than a wait this short. */
    BRIEF_WAIT_NS = 10000,
    /* An operation that began this long into a wait had others ahead of it. */
    QUEUED_BEHIND_NS = 50000,
    /* A first use that took this long is the bigger news than when the call returned. */
    LONG_FIRST_USE_NS = 1000000,
    /* Ordinary calls vary by less, so only a longer unexplained share is worth a remark. */
    NOTABLE_UNEXPLAINED_NS = 200000,
    /* A shorter kernel runs so differently from pass to pass that ratios of counters across passes are rough.
     */
    BRIEF_KERNEL_NS = 20000,
};

/* What counts as a finding. */
enum {
    /* A launch that is back sooner has lost nothing worth finding, and leaving these out skips most calls. */
    SHORTEST_EXAMINED_CALL_NS = 40000,
    /* No call needs this long for its own job, unless it manages memory or loads code. */
    SLOW_CALL_NS = 1000000,
    /* An allocation from memory that the driver already holds is quicker. */
    SLOW_ALLOCATION_NS = 50000,
    /* Up to this size a copy's fixed cost outweighs its bytes. */
    SMALL_COPY_BYTES = 64 << 10,
    /* Fewer small copies than this are setting up, and no pattern. */
    LEAST_SMALL_COPIES = 32,
    /* Fewer short gaps than this are no rhythm. */
    LEAST_SHORT_GAPS = 20,
    /* Queries this close together have no useful work between them. */
    POLL_GAP_NS = 20000,
    /* So many queries in a row are a loop. */
    LEAST_POLLS = 10,
    /* Without their results, it takes more to tell a loop from an allocator that is checking many events. */
    LEAST_POLLS_WITHOUT_RESULTS = 200,
    /* A longer gap in the GPU's work is an event of its own; shorter ones are the rhythm of launching. */
    LONG_GAP_NS = 500000,
    /* In a shorter gap only the launch itself is looked at: there can be millions of those. */
    EXAMINED_GAP_NS = 150000,
    /* The GPU starts queued work within this. A longer delay needs a cause, or counts as unexplained. */
    ORDINARY_DELAY_NS = 50000,
    /* A remedy that saves this share of a step is worth making, and one that saves this worth a mention. */
    WORTHWHILE_PERCENT = 5,
    NOTABLE_PERCENT = 2,
    /* A stall that happens once or twice may be chance, so it leads only if it is this much of all steps. */
    RARE_STALL_PERCENT = 25,
    /* A pause that the edge of a recording cuts is a finding if it is that much of its window, this long, and
     * longer than LOOP_MIN_TURNS steps. */
    SHORTEST_PAUSE_NS = 100000000,
    /* A cause, or a smaller change, goes ahead of a remedy for the same time if it saves this much of that.
     */
    NEARLY_AS_MUCH_PERCENT = 70,
    /* A job is bound by what takes this share of its critical path. */
    BOUND_PERCENT = 80,
    /* A rank that spends this much of its step in collectives is mostly waiting, for the wire or a peer. */
    COMMUNICATION_BOUND_PERCENT = 50,
    /* Less GPU work than this is no job, and says nothing of what would limit one. */
    SHORTEST_JUDGED_SPAN_NS = 1000000,
    /* Searching this many events takes about a second, so of more a sample is taken, sized by its operations.
     */
    MOST_EVENTS_SEARCHED = 4000000,
    EVENTS_FOR_A_SAMPLED_OP = 8,
    /* Remedies are tried on this many events, which keeps each to some milliseconds. Without steps there is
     * no sample to take, so it is worth waiting longer. */
    MOST_EVENTS_TRIED = 200000,
    MOST_EVENTS_TRIED_WITHOUT_STEPS = 1000000,
    /* Nobody reads past so many findings, compares more, or removes more waits as one change. */
    MOST_REMEDIES_REPLAYED = 24,
    MOST_REMEDIES_COMPARED = 4,
    MOST_WAITS_JOINED = 8,
    /* A call's place in the pattern is told by so many launches before it. One is too few: two lines that
     * each read a sum back follow the same kernel. */
    PLACING_LAUNCHES = 2,
    /* One call with a stack may be from another line that ran once. */
    LEAST_WITNESSES = 2,
    /* A finding is listed if it cost a hundredth of the GPU's span, kept within these bounds: a long run
     * must not hide a millisecond, and a short one must not list noise. */
    ALWAYS_LISTED_NS = 1000000,
    NEVER_LISTED_NS = 50000,
    /* A cause's smaller ranges are folded into one finding, so that it neither floods the list nor hides. */
    RANGES_PER_CAUSE = 3,
    /* A count of samples is off by about its root, so a finding needs a few, and is only likely until it has
     * more. */
    LEAST_SAMPLES = 3,
    SURE_SAMPLES = 10,
    /* Smaller stalls of the host are folded into one finding. Of one stall so many lines are named, if each
     * has this share of it. */
    MOST_STALLS = 12,
    MOST_STALL_LINES = 4,
    STALL_LINE_PERCENT = 10,
    /* A kernel that is late by less than this met no turn of another process (collectives/slices.h). */
    SHORTEST_TURN_NS = 1000000,
    /* So many pauses, each a slice after the last, do not come about by chance. */
    LEAST_REGULAR_TURNS = 8,
    /* A rank stands out if it is this many times as late as the median rank, whose lateness is jitter, and
     * has this share in all the waiting. */
    LATE_RANK_FACTOR = 2,
    LATE_RANK_PERCENT = 25,
    /* Where the work varies, one rank is the last in most of a few steps by chance. */
    FEWEST_STEPS_TO_BLAME = 10,
    NEARLY_EVERY_STEP_PERCENT = 90,
    /* More ranks that are late together are not named one by one. */
    MOST_LATE_RANKS_NAMED = 8,
    /* A stage that works no longer than the median rank by this share of its time differs by chance. */
    BUSIER_STAGE_PER_MILLE = 5,
    /* A smaller lead of one rank over another is jitter. */
    LEAST_LEAD_NS = 100000,
    /* A job that was stopped sooner after a launch may only have been in the middle of a step. */
    SHORTEST_HANG_NS = 1000000000,
};

/* Steps: which repetition is a loop, which loop's turn is a step, and which steps are odd. */
enum {
    /* Anything done twice would otherwise be a loop. */
    LOOP_MIN_TURNS = 3,
    /* Of a loop's turns, this share is of about one length. A kernel of two layers gets just under half. */
    LOOP_REGULAR_PERCENT = 60,
    /* Turns of any length from half to twice the usual one come about by chance, unless there are this many
     * and this share of them is such. */
    LOOP_MIN_LOOSE_TURNS = 8,
    LOOP_LOOSE_PERCENT = 80,
    /* A loop with less of the work is a detail of start-up or of something that runs once. */
    LOOP_MIN_PERCENT = 30,
    /* A few turns that update no weights must be this much of it, since start-up repeats things too. */
    LOOP_MOST_PERCENT = 60,
    /* Turns that share less of their launches are different parts of one. */
    LOOP_ALIKE_PERCENT = 75,
    /* Loops that nest run through the same work. The layers of a backward pass have about two thirds of it.
     */
    LOOP_NESTED_PERCENT = 70,
    /* Training's regular turns may have less: evaluation, and the step after it, take the rest. */
    LOOP_TRAINING_PERCENT = 40,
    /* With this few inner turns, the outer loop's own work would make too many of them outliers. */
    LOOP_FEW_TURNS = 8,
    /* No model has more layers, so more turns than this in a loop that seldom repeats are steps. */
    LOOP_MOST_LAYERS = 256,
    /* An outlier differs from the median step by more than each of these: a share that is worth a look, a
     * time beyond the jitter of one launch, and a multiple of the median deviation (four standard ones). */
    OUTLIER_PERCENT = 10,
    OUTLIER_MIN_NS = 10000,
    OUTLIER_SPREADS = 6,
    STEPS_FOR_SPREAD = 6,
    /* A compiler that records a graph on the third call is slow again after a usual step or two. */
    STEPS_TO_SETTLE = 3,
    /* A smaller part of a step's difference from the median is not worth naming. */
    WHY_MIN_PERCENT = 20,
    /* Reading this many operations takes about a second. Past it the steps are of a sample. */
    STEPS_MAX_OPS = 2000000,
    /* A process's sample holds several steps of even a large model, however many ranks there are. */
    STEPS_MIN_SAMPLE_OPS = 100000,
};

/* How far a search goes, so that one answer costs the same in any size of trace. */
enum {
    /* For the thread that handed over: past the calls of a few others that went on regardless, or that it
     * woke first. */
    MOST_HANDOFF_THREADS_READ = 8,
    MOST_HANDOFF_CALLS_READ = 256,
    /* For a graph's node in its loop's last turn. Only a node with no edge into it is looked for. */
    MOST_LOOP_NODES_READ = 256,
    /* For the work in flight at a fault: more than a full launch queue. */
    MOST_IN_FLIGHT_CALLS_READ = 1200,
    /* For a synchronisation that saw a call's work finish: the next few either do or are of other streams. */
    MOST_SYNCS_READ = 64,
    /* For a cudaFreeAsync before a synchronisation: where a pool is in use, most memory calls are its own. */
    MOST_MEMORY_CALLS_READ = 64,
    /* For the launches that place a call, and for the calls of its name that have a stack. */
    MOST_PLACING_CALLS_READ = 12,
    MOST_UNPLACED_CALLS_READ = 200000,
    MOST_WITNESSES = 4096,
    /* For the usual time of a kernel: enough launches of its shape that a quarter of them ran undisturbed. */
    MOST_TWINS_READ = 32,
    /* For the program's framework, which nearly every stack passes through. */
    MOST_STACKS_READ = 64,
    /* For what communication costs, and for why a rank is late: ranks are alike, and so are steps. */
    MOST_RANKS_READ = 8,
    MOST_LATE_ARRIVALS_READ = 8,
    /* For the first report of a fault: all calls after it fail alike, so it is among the first failures. */
    MOST_FAILURES_READ = 1000,
    /* For the migrations during one event: enough to show that page faults were its trouble. */
    MOST_MIGRATIONS_READ = 10000,
    /* For kernels that race with a copy: how far among its allocation's uses, and how many on each side.
     * Kernels further off are nearly always ordered through the nearer ones. */
    MOST_BUFFER_USES_READ = 256,
    MOST_RACING_KERNELS_CHECKED = 2,
};
