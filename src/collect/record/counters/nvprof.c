/* nvprof's metrics in modern counters. Most follow NVIDIA's guide to moving from nvprof. Where that gives
 * sectors for a throughput they are scaled to bytes, and where it gives a metric that counts something else,
 * the name goes to one that counts what nvprof did, or is left without. */
#include "collect/record/counters/aliases.h"

/* clang-format off */
#define SAME(name, formula) {name, formula, NULL, NULL}
#define ACTIVE ".avg.pct_of_peak_sustained_active"
#define ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define RATE ".sum.per_second"
#define THREADS(operation) "smsp__sass_thread_inst_executed_op_" operation "_pred_on.sum"
#define WARPS(operation) "smsp__inst_executed_op_" operation ".sum"
#define STALL(reason) "smsp__warp_issue_stalled_" reason "_per_warp_active.pct"
#define L1(what, access) "l1tex__t_" what "_pipe_lsu_mem_" access
#define L1_HITS(access) L1("sectors", access) "_lookup_hit.sum"
#define L1_SECTORS(access) L1("sectors", access) ".sum"
#define L1_PER_REQUEST(access) "l1tex__average_t_sectors_per_request_pipe_lsu_mem_" access ".ratio"
#define L2(what) "lts__t_sectors_" what
#define L2_WITH_ATOMICS(operation, suffix) L2("op_" operation) suffix " + " L2("op_atom") suffix " + " L2("op_red") suffix
#define L2_MISSED(access) "lts__t_bytes_equiv_l1sectormiss_pipe_" access ".sum"
#define SHARED(what, operation) "l1tex__data_" what "_mem_shared_op_" operation ".sum"
#define DRAM(what, operation, suffix) "dram__" what "_" operation suffix "|dram__" what "_op_" operation suffix
#define FLOPS(name, letter, words)                                                                            \
    {"flop_count_" name, THREADS(letter "add") " + " THREADS(letter "mul") " + 2 * " THREADS(letter "fma"),   \
     "operation", words "-precision adds, multiplies and fused multiply-adds, which count twice; no tensor cores"}, \
    SAME("flop_count_" name "_add", THREADS(letter "add")),                                                   \
    SAME("flop_count_" name "_mul", THREADS(letter "mul")),                                                   \
    SAME("flop_count_" name "_fma", THREADS(letter "fma")),                                                   \
    SAME("flop_" name "_efficiency",                                                                          \
         "smsp__sass_thread_inst_executed_ops_" letter "add_" letter "mul_" letter "fma_pred_on" ELAPSED)
#define PAIRS ". An upper bound: each instruction counts as a pair, even if it works on one value or only loads a constant"
#define BYTE_RATE "byte/second"

const struct alias NVPROF_ALIASES[] = {
    SAME("inst_executed", "smsp__inst_executed.sum"),
    SAME("inst_issued", "smsp__inst_issued.sum"),
    SAME("inst_per_warp", "smsp__average_inst_executed_per_warp.ratio"),
    {"inst_replay_overhead", "smsp__inst_issued.sum / smsp__inst_executed.sum - 1", "",
     "instructions issued again, for each one executed; NVIDIA names no equivalent"},
    {"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct", NULL,
     "share of branches at which all of a warp's active threads went the same way"},
    {"warp_execution_efficiency", "smsp__average_thread_inst_executed_per_inst_executed.pct", NULL,
     "share of a warp's 32 threads that were active for an instruction"},
    {"warp_nonpred_execution_efficiency", "smsp__average_thread_inst_executed_pred_on_per_inst_executed.pct", NULL,
     "share of a warp's 32 threads that were active, and not predicated off, for an instruction"},
    {"achieved_occupancy", "sm__warps_active" ACTIVE, NULL,
     "warps resident on an active SM, as a share of the most it can hold; nvprof gave a fraction"},
    {"ipc", "sm__inst_executed.avg.per_cycle_active", NULL, "warp instructions executed by an SM per active cycle"},
    {"issued_ipc", "sm__inst_issued.avg.per_cycle_active", NULL, "warp instructions issued by an SM per active cycle"},
    SAME("issue_slots", "smsp__inst_issued.sum"),
    SAME("issue_slot_utilization", "smsp__issue_active" ACTIVE),
    {"eligible_warps_per_cycle", "smsp__warps_eligible.sum / sm__cycles_active.sum", "warp",
     "warps ready to issue on an SM, in an active cycle"},
    {"sm_efficiency", "sm__cycles_active" ELAPSED, NULL, "share of the SMs' time with at least one warp resident"},
    {"cf_executed", "smsp__inst_executed_pipe_cbu.sum + smsp__inst_executed_pipe_adu.sum", NULL,
     "warp instructions executed by the control-flow units"},

    SAME("inst_bit_convert", THREADS("conversion")),
    SAME("inst_compute_ld_st", THREADS("memory")),
    SAME("inst_control", THREADS("control")),
    SAME("inst_fp_16", THREADS("fp16")),
    SAME("inst_fp_32", THREADS("fp32")),
    SAME("inst_fp_64", THREADS("fp64")),
    SAME("inst_integer", THREADS("integer")),
    SAME("inst_inter_thread_communication", THREADS("inter_thread_communication")),
    SAME("inst_misc", THREADS("misc")),
    SAME("inst_executed_global_atomics", "smsp__sass_inst_executed_op_global_atom.sum"),
    SAME("inst_executed_global_loads", WARPS("global_ld") "|smsp__sass_inst_executed_op_global_ld.sum"),
    SAME("inst_executed_global_reductions", WARPS("global_red") "|smsp__sass_inst_executed_op_global_red.sum"),
    SAME("inst_executed_global_stores", WARPS("global_st") "|smsp__sass_inst_executed_op_global_st.sum"),
    SAME("inst_executed_local_loads", WARPS("local_ld") "|smsp__sass_inst_executed_op_local_ld.sum"),
    SAME("inst_executed_local_stores", WARPS("local_st") "|smsp__sass_inst_executed_op_local_st.sum"),
    SAME("inst_executed_shared_atomics", "smsp__sass_inst_executed_op_shared_atom.sum|" WARPS("shared_atom")),
    SAME("inst_executed_shared_loads", WARPS("shared_ld") "|smsp__sass_inst_executed_op_shared_ld.sum"),
    SAME("inst_executed_shared_stores", WARPS("shared_st") "|smsp__sass_inst_executed_op_shared_st.sum"),
    SAME("inst_executed_surface_atomics", WARPS("surface_atom")),
    SAME("inst_executed_surface_loads", WARPS("surface_ld")),
    SAME("inst_executed_surface_reductions", WARPS("surface_red")),
    SAME("inst_executed_surface_stores", WARPS("surface_st")),
    SAME("inst_executed_tex_ops", WARPS("texture")),

    FLOPS("sp", "f", "single"),
    FLOPS("dp", "d", "double"),
    {"flop_count_hp", "2 * (" THREADS("hadd") " + " THREADS("hmul") ") + 4 * " THREADS("hfma"), "operation",
     "half-precision adds, multiplies and fused multiply-adds, which count twice; no tensor cores" PAIRS},
    {"flop_count_hp_add", "2 * " THREADS("hadd"), "operation", "half-precision adds" PAIRS},
    {"flop_count_hp_mul", "2 * " THREADS("hmul"), "operation", "half-precision multiplies" PAIRS},
    {"flop_count_hp_fma", "2 * " THREADS("hfma"), "operation", "half-precision fused multiply-adds" PAIRS},
    SAME("flop_hp_efficiency", "smsp__sass_thread_inst_executed_ops_hadd_hmul_hfma_pred_on" ELAPSED),
    SAME("single_precision_fu_utilization", "smsp__pipe_fma_cycles_active" ACTIVE),
    SAME("double_precision_fu_utilization", "smsp__inst_executed_pipe_fp64" ACTIVE),
    SAME("half_precision_fu_utilization", "smsp__inst_executed_pipe_fp16" ACTIVE
                                          "|smsp__inst_executed_pipe_fma_type_fp16" ACTIVE),
    SAME("tensor_precision_fu_utilization", "sm__pipe_tensor_op_hmma_cycles_active" ACTIVE
                                            "|sm__pipe_tensor_subpipe_hmma_cycles_active" ACTIVE),
    SAME("tensor_int_fu_utilization", "sm__pipe_tensor_op_imma_cycles_active" ACTIVE
                                      "|sm__pipe_tensor_subpipe_imma_cycles_active" ACTIVE),
    SAME("special_fu_utilization", "smsp__inst_executed_pipe_xu" ACTIVE),
    SAME("ldst_fu_utilization", "smsp__inst_executed_pipe_lsu" ACTIVE),
    SAME("tex_fu_utilization", "smsp__inst_executed_pipe_tex" ACTIVE),

    SAME("stall_constant_memory_dependency", STALL("imc_miss")),
    {"stall_exec_dependency", STALL("short_scoreboard") " + " STALL("wait"), NULL,
     "share of warps waiting for the result of an earlier instruction"},
    SAME("stall_inst_fetch", STALL("no_instruction")),
    SAME("stall_memory_dependency", STALL("long_scoreboard")),
    {"stall_memory_throttle", STALL("drain") " + " STALL("lg_throttle"), NULL,
     "share of warps waiting for room in the memory queue, or for it to drain"},
    SAME("stall_not_selected", STALL("not_selected")),
    {"stall_other", STALL("dispatch_stall") " + " STALL("misc"), NULL,
     "share of warps waiting for the dispatcher, or for what the hardware calls miscellaneous"},
    {"stall_pipe_busy", STALL("math_pipe_throttle") " + " STALL("mio_throttle"), NULL,
     "share of warps waiting for a busy pipeline"},
    SAME("stall_sleeping", STALL("sleeping")),
    {"stall_sync", STALL("barrier") " + " STALL("membar"), NULL, "share of warps waiting at a barrier or a fence"},
    SAME("stall_texture", STALL("tex_throttle")),

    SAME("dram_read_bytes", DRAM("bytes", "read", ".sum")),
    SAME("dram_write_bytes", DRAM("bytes", "write", ".sum")),
    SAME("dram_read_throughput", DRAM("bytes", "read", RATE)),
    SAME("dram_write_throughput", DRAM("bytes", "write", RATE)),
    SAME("dram_read_transactions", DRAM("sectors", "read", ".sum")),
    SAME("dram_write_transactions", DRAM("sectors", "write", ".sum")),
    SAME("dram_utilization", "dram__throughput" ELAPSED),

    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", NULL,
     "share of the bytes that global loads moved which their threads asked for"},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", NULL,
     "share of the bytes that global stores moved which their threads wrote"},
    SAME("gld_throughput", L1("bytes", "global_op_ld") RATE),
    SAME("gst_throughput", L1("bytes", "global_op_st") RATE),
    SAME("gld_transactions", L1_SECTORS("global_op_ld")),
    SAME("gst_transactions", L1_SECTORS("global_op_st")),
    {"gld_transactions_per_request", L1_PER_REQUEST("global_op_ld"), NULL,
     "32-byte sectors for each global load by a warp"},
    {"gst_transactions_per_request", L1_PER_REQUEST("global_op_st"), NULL,
     "32-byte sectors for each global store by a warp"},
    SAME("global_load_requests", L1("requests", "global_op_ld") ".sum"),
    SAME("global_store_requests", L1("requests", "global_op_st") ".sum"),
    SAME("global_atomic_requests", L1("requests", "global_op_atom") ".sum"),
    SAME("global_reduction_requests", L1("requests", "global_op_red") ".sum"),
    {"global_hit_rate",
     "100 * (" L1_HITS("global_op_ld") " + " L1_HITS("global_op_st") " + " L1_HITS("global_op_red") " + "
     L1_HITS("global_op_atom") ") / (" L1_SECTORS("global_op_ld") " + " L1_SECTORS("global_op_st") " + "
     L1_SECTORS("global_op_red") " + " L1_SECTORS("global_op_atom") ")",
     "percent", "share of the sectors of global accesses that hit in L1"},
    {"atomic_transactions", L1("set_accesses", "global_op_atom") ".sum + " L1("set_accesses", "global_op_red") ".sum",
     NULL, "L1 accesses for global atomics and reductions"},
    {"atomic_transactions_per_request",
     "(" L1_SECTORS("global_op_atom") " + " L1_SECTORS("global_op_red") ") / ("
     L1("requests", "global_op_atom") ".sum + " L1("requests", "global_op_red") ".sum)",
     "l2_sector/l1tex_request", "sectors for each global atomic or reduction"},

    SAME("local_load_requests", L1("requests", "local_op_ld") ".sum"),
    SAME("local_store_requests", L1("requests", "local_op_st") ".sum"),
    SAME("local_load_throughput", L1("bytes", "local_op_ld") RATE),
    SAME("local_store_throughput", L1("bytes", "local_op_st") RATE),
    SAME("local_load_transactions", L1_SECTORS("local_op_ld")),
    SAME("local_store_transactions", L1_SECTORS("local_op_st")),
    {"local_load_transactions_per_request", L1_PER_REQUEST("local_op_ld"), NULL,
     "32-byte sectors for each local load by a warp"},
    {"local_store_transactions_per_request", L1_PER_REQUEST("local_op_st"), NULL,
     "32-byte sectors for each local store by a warp"},

    {"shared_efficiency", "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct", NULL,
     "share of the bytes that shared memory's accesses could have moved which their threads asked for"},
    SAME("shared_load_transactions", SHARED("pipe_lsu_wavefronts", "ld")),
    SAME("shared_store_transactions", SHARED("pipe_lsu_wavefronts", "st")),
    SAME("shared_ld_bank_conflict", SHARED("bank_conflicts_pipe_lsu", "ld")),
    SAME("shared_st_bank_conflict", SHARED("bank_conflicts_pipe_lsu", "st")),
    SAME("shared_utilization", "l1tex__data_pipe_lsu_wavefronts_mem_shared" ELAPSED),
    {"tex_cache_hit_rate", "l1tex__t_sector_hit_rate.pct", NULL,
     "share of the sectors looked up in L1 that hit"},
    SAME("texture_load_requests", "l1tex__t_requests_pipe_tex_mem_texture.sum"),
    SAME("surface_load_requests", "l1tex__t_requests_pipe_tex_mem_surface_op_ld.sum"),
    SAME("surface_store_requests", "l1tex__t_requests_pipe_tex_mem_surface_op_st.sum"),
    SAME("surface_atomic_requests", "l1tex__t_requests_pipe_tex_mem_surface_op_atom.sum"),
    SAME("surface_reduction_requests", "l1tex__t_requests_pipe_tex_mem_surface_op_red.sum"),

    {"l2_read_transactions", L2_WITH_ATOMICS("read", ".sum"), NULL, "L2 sectors read, by atomics too"},
    {"l2_write_transactions", L2_WITH_ATOMICS("write", ".sum"), NULL, "L2 sectors written, by atomics too"},
    {"l2_read_throughput", "32 * (" L2_WITH_ATOMICS("read", RATE) ")", BYTE_RATE, "bytes read from L2, by atomics too"},
    {"l2_write_throughput", "32 * (" L2_WITH_ATOMICS("write", RATE) ")", BYTE_RATE, "bytes written to L2, by atomics too"},
    {"l2_atomic_transactions", "2 * (" L2("op_atom") ".sum + " L2("op_red") ".sum)", NULL,
     "L2 sectors read and written by atomics and reductions"},
    {"l2_atomic_throughput", "64 * (" L2("op_atom") RATE " + " L2("op_red") RATE ")", BYTE_RATE,
     "bytes of L2 read and written by atomics and reductions"},
    SAME("l2_tex_read_transactions", L2("srcunit_tex_op_read") ".sum"),
    SAME("l2_tex_write_transactions", L2("srcunit_tex_op_write") ".sum"),
    {"l2_tex_read_throughput", "32 * " L2("srcunit_tex_op_read") RATE, BYTE_RATE, "bytes that L1 read from L2"},
    {"l2_tex_write_throughput", "32 * " L2("srcunit_tex_op_write") RATE, BYTE_RATE, "bytes that L1 wrote to L2"},
    {"l2_tex_hit_rate", "lts__t_sector_hit_rate.pct", NULL,
     "share of the sectors looked up in L2 that hit; nvprof counted only L1's requests"},
    {"l2_tex_read_hit_rate", "lts__t_sector_op_read_hit_rate.pct", NULL,
     "share of the sectors read from L2 that hit; nvprof counted only L1's requests"},
    {"l2_tex_write_hit_rate", "lts__t_sector_op_write_hit_rate.pct", NULL,
     "share of the sectors written to L2 that hit; nvprof counted only L1's requests"},
    SAME("l2_utilization", "lts__t_sectors" ELAPSED),
    SAME("l2_global_load_bytes", L2_MISSED("lsu_mem_global_op_ld")),
    SAME("l2_local_load_bytes", L2_MISSED("lsu_mem_local_op_ld")),
    SAME("l2_global_atomic_store_bytes", L2_MISSED("lsu_mem_global_op_atom")),
    SAME("l2_surface_load_bytes", L2_MISSED("tex_mem_surface_op_ld")),
    SAME("l2_surface_store_bytes", L2_MISSED("tex_mem_surface_op_st")),
    {"l2_local_global_store_bytes", L2_MISSED("lsu_mem_local_op_st") " + " L2_MISSED("lsu_mem_global_op_st"), NULL,
     "bytes of local and global stores that L1 sent to L2"},

    SAME("sysmem_read_transactions", L2("aperture_sysmem_op_read") ".sum"),
    SAME("sysmem_write_transactions", L2("aperture_sysmem_op_write") ".sum"),
    {"sysmem_read_bytes", "32 * " L2("aperture_sysmem_op_read") ".sum", "byte", "bytes read from the host's memory"},
    {"sysmem_write_bytes", "32 * " L2("aperture_sysmem_op_write") ".sum", "byte", "bytes written to the host's memory"},
    {"sysmem_read_throughput", "32 * " L2("aperture_sysmem_op_read") RATE, BYTE_RATE, "bytes read from the host's memory"},
    {"sysmem_write_throughput", "32 * " L2("aperture_sysmem_op_write") RATE, BYTE_RATE, "bytes written to the host's memory"},

    SAME("pcie_total_data_received", "pcie__read_bytes.sum"),
    SAME("pcie_total_data_transmitted", "pcie__write_bytes.sum"),
    SAME("nvlink_total_data_received", "nvlrx__bytes.sum"),
    SAME("nvlink_total_data_transmitted", "nvltx__bytes.sum"),
    SAME("nvlink_user_data_received", "nvlrx__bytes_data_user.sum"),
    SAME("nvlink_user_data_transmitted", "nvltx__bytes_data_user.sum"),
    SAME("nvlink_receive_throughput", "nvlrx__bytes" RATE),
    SAME("nvlink_transmit_throughput", "nvltx__bytes" RATE),
    {0}};

/* An access has at least one byte and one sector, so a ratio of those is its own basis. */
const struct ratio_basis NVPROF_BASES[] = {
    {"branch_efficiency", "smsp__sass_branch_targets.sum"},
    {"tex_cache_hit_rate", "l1tex__t_sectors.sum"},
    {"l2_tex_hit_rate", "lts__t_sectors.sum"},
    {"l2_tex_read_hit_rate", L2("op_read") ".sum"},
    {"l2_tex_write_hit_rate", L2("op_write") ".sum"},
    {"gld_efficiency", NULL}, {"gst_efficiency", NULL}, {"shared_efficiency", NULL},
    {"gld_transactions_per_request", NULL}, {"gst_transactions_per_request", NULL},
    {"local_load_transactions_per_request", NULL}, {"local_store_transactions_per_request", NULL},
    {0}};

const char *const NVPROF_ORPHANS[] = {
    "cf_fu_utilization", "cf_issued", "ecc_throughput", "ecc_transactions", "flop_count_sp_special",
    "gld_requested_throughput", "gst_requested_throughput", "ldst_executed", "ldst_issued", "local_hit_rate",
    "local_memory_overhead", "shared_load_throughput", "shared_store_throughput",
    "shared_load_transactions_per_request", "shared_store_transactions_per_request", "sysmem_utilization",
    "sysmem_read_utilization", "sysmem_write_utilization", "tex_cache_throughput", "tex_cache_transactions",
    "tex_utilization", "unique_warps_launched", "l2_global_reduction_bytes", "l2_surface_atomic_bytes",
    "l2_surface_reduction_bytes", "nvlink_overhead_data_received", "nvlink_overhead_data_transmitted",
    "nvlink_total_nratom_data_transmitted", "nvlink_total_ratom_data_transmitted",
    "nvlink_total_response_data_received", "nvlink_total_write_data_transmitted",
    "nvlink_user_nratom_data_transmitted", "nvlink_user_ratom_data_transmitted",
    "nvlink_user_response_data_received", "nvlink_user_write_data_transmitted", NULL};
/* clang-format on */
