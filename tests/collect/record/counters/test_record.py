"""`record --metrics` and `--gpu-metrics`: the real collector and CUPTI's scheduler, on a made-up GPU."""

import json
import lzma
import shutil

from real_cupti import COUNTING, main
from recording import BUILD, SOURCE, RecordingTest

PROGRAM = BUILD / "tests/collect/plain/program"
FORBIDDEN = "35"
KERNELS = ["kernel=_ZN2at4fillILi4EEEvPf", "kernel=_Z3dotv", "kernel=dotted"]


class CountingTest(RecordingTest):
    def record(self, options, *steps, libraries=COUNTING, status=0, **variables):
        env = {"LD_LIBRARY_PATH": str(libraries), **variables}
        command = ["record", "--force", *options.split(), "--", PROGRAM, "init", *steps]
        return self.run_cutline(*command, env=env, status=status).stderr

    def launches(self):
        return self.rows("SELECT kernel, state FROM counter_launches ORDER BY correlation")

    def measured(self):
        return [kernel for kernel, state in self.launches() if state == "measured"]


class Replay(CountingTest):
    def test_each_launch_gets_its_values_and_one_kernel(self):
        said = self.record(
            "--metrics inst_issued,inst_executed,inst_replay_overhead", "launch=3", "upload=64"
        )
        self.assertIn("3 metrics on the GH100 takes 1 pass", said.splitlines()[0])
        self.assertIn("read the counters of 3 launches", said)
        query = "SELECT value, unit, derived FROM counters WHERE metric = ? ORDER BY correlation"
        self.assertEqual(self.rows(query, "inst_executed"), [(n, "instruction", 0) for n in (3, 6, 9)])
        self.assertEqual(self.rows(query, "inst_replay_overhead"), [(2 / 3 - 1, "", 1)] * 3)
        self.assertEqual(self.work(), (3, 1, 0))
        self.assert_linked()
        self.assertEqual(self.column("SELECT kind FROM warnings"), ["distorted"])

    def test_every_view_of_a_replayed_trace_says_so(self):
        self.record("--metrics ipc", "launch=2", "sleep=20", "launch=1")
        kernel = self.value("SELECT min(id) FROM kernels")
        for command in (
            *("stats", "info", "path", "view --print", "diff cutline.db cutline.db"),
            *("explain", "explain --calls", "explain --ops", f"explain --id {kernel}"),
        ):
            result = self.run_cutline(*command.split(), status=int(command == "path"))
            self.assertIn("replayed", result.stdout + result.stderr, command)
        self.assertIn("times distorted", self.run_cutline("view", "--print", "--select", kernel).stdout)
        self.assertEqual(self.run_cutline("explain", "--json").stdout, "")
        (row,) = map(json.loads, self.run_cutline("stats", "--report=counters", "--json").stdout.splitlines())
        wanted = {"name": "work", "metric": "ipc", "value": 4, "min": 2, "max": 6, "count": 3}
        self.assertEqual({key: row[key] for key in wanted}, wanted)

    def test_an_export_stays_distorted(self):
        self.record("--metrics ipc", "launch=2", "sleep=20", "launch=1")
        for format_name in "chrome", "nsys":
            self.run_cutline("export", "--format", format_name, "-o", format_name)
            kinds = self.run_cutline("sql", "--csv", format_name, "SELECT kind FROM warnings").stdout
            self.assertEqual(kinds.split(), ["kind", "distorted"])

    def test_repeated_lists_and_patterns_add_up(self):
        self.record("--metrics ipc --metrics inst_issued --kernel fill --kernel ^dot$", *KERNELS)
        self.assertEqual(self.column("SELECT name FROM metrics"), ["ipc", "inst_issued"])
        self.assertEqual(self.measured(), ["fill", "dot"])
        self.record("--metrics ipc --exclude-kernel fill --exclude-kernel ^dot$", *KERNELS)
        self.assertEqual(self.measured(), ["dotted"])
        for command in "stats --name a --name b", "import a --counters b --counters c -o d":
            self.assertIn("given twice", self.run_cutline(*command.split(), status=2).stderr)

    def test_a_crowded_gpu_is_remarked_on_once_if_it_must_be_copied(self):
        crowded = {"STANDIN_CROWDED": "1"}
        for options, variables, remarks in ("basic", crowded, 1), ("ipc", crowded, 0), ("basic", {}, 0):
            said = self.record(f"--metrics {options}", "launch=2", **variables)
            self.assertEqual(said.count("over half"), remarks)
        self.record("--metrics basic", "launch=1", status=137, STANDIN_DIE="2", **crowded)
        self.assertIn("over half is in use", self.value("SELECT reason FROM counter_launches"))

    def test_a_schedulers_rate_is_not_passed_off_as_an_sms(self):
        self.record("--metrics ipc,smsp__inst_executed.avg.per_cycle_active", "launch=1")
        lines = self.run_cutline("stats", "--report=counters").stdout.splitlines()[1:]
        self.assertEqual(["per scheduler" in line for line in lines], [False, True])

    def test_the_report_says_how_many_launches_its_means_are_of(self):
        self.record("--metrics inst_executed --launch-count 2", "launch=3")
        wanted = ["work: 3 launches, 2 with counters", "  inst_executed  3 instructions (2 to 4)"]
        self.assertEqual(self.run_cutline("stats", "--report=counters").stdout.splitlines(), wanted)

    def test_formulas_follow_precedence_and_brackets(self):
        self.record("--metrics flop_count_sp,global_hit_rate", "launch=1")
        wanted = [2 + 3 + 2 * 4, 100 * (5 + 6 + 7 + 8) / (9 + 10 + 11 + 12)]
        self.assertEqual(self.column("SELECT value FROM counters ORDER BY metric"), wanted)

    def test_a_ratio_of_nothing_is_undefined_and_any_other_is_cuptis(self):
        ratios = "branch_efficiency,g??_efficiency,shared_efficiency,*_per_request,*_hit_rate"
        self.record(f"--metrics {ratios}", "launch=1", STANDIN_IDLE="1")
        query = "SELECT DISTINCT value FROM counters WHERE metric NOT GLOB '*.*'"
        self.assertEqual(self.column(query), [None])
        printed = self.run_cutline("stats", "--report=counters").stdout
        self.assertRegex(printed, r"gst_efficiency +undefined\n")
        self.record("--metrics gst_efficiency,branch_efficiency", "launch=1")
        self.assertEqual(self.column("SELECT value FROM counters ORDER BY metric"), [4, 2])

    def test_more_values_than_one_record_holds(self):
        self.record("--metrics sm__inst_executed_pipe_*.*,smsp__inst_executed_pipe_*.*", "launch=1")
        count = self.value("SELECT count(*) FROM metrics")
        self.assertGreater(count, 2048)
        self.assertEqual(self.column("SELECT value FROM counter_values"), list(range(2, count + 2)))

    def test_kernel_matches_the_bare_or_the_full_name(self):
        for pattern, wanted in {
            "dot": ["dot", "dotted"],
            "^(dot|fill)$": ["fill", "dot"],
            "at::fill<4>": ["fill"],
        }.items():
            self.record(f"--metrics ipc --kernel {pattern}", *KERNELS)
            self.assertEqual(self.measured(), wanted)
            self.assertEqual(self.work(), (3, 0, 0))

    def test_skip_and_count_go_by_the_chosen_launches(self):
        self.record("--metrics ipc --kernel work --launch-skip 2 --launch-count 3", *KERNELS, "launch=9")
        self.assertEqual(self.column("SELECT correlation FROM counters ORDER BY 1"), [6, 7, 8])
        self.assertEqual(self.work(), (12, 0, 0))

    def test_capture_ranges_are_honoured(self):
        self.record(
            "--metrics ipc -c cudaProfilerApi", "launch=2", "profiler=1", KERNELS[1], "profiler=0", "launch=2"
        )
        self.assertEqual(self.launches(), [("dot", "measured")])
        self.record("--metrics ipc -p step", "launch=2", "push=step", KERNELS[2], "pop", "launch=2")
        self.assertEqual(self.launches(), [("dotted", "measured")])

    def test_threads_take_turns(self):
        self.record("--metrics ipc", "threads=4,50")
        self.assertEqual(self.column("SELECT value FROM counters ORDER BY 1"), list(range(2, 402, 2)))
        self.assertEqual(self.work(), (200, 0, 0))

    def test_choosing_nothing_leaves_an_ordinary_trace(self):
        self.assertIn("no launch was measured", self.record("--metrics ipc --kernel absent", "launch=2"))
        self.assertEqual((self.work(), self.warnings()), ((2, 0, 0), ""))

    def test_kernels_that_wait_are_skipped_with_a_reason(self):
        steps = ["kernel=ncclDevKernel_AllReduce", "kernel=waiter", "launch=1"]
        said = self.record("--metrics ipc --exclude-kernel wait", *steps)
        self.assertEqual(self.measured(), ["work"])
        self.assertRegex(said, "ncclDevKernel_AllReduce .*waits for other GPUs")
        self.assertRegex(said, "waiter .*--exclude-kernel")
        said = self.record("--metrics ipc --exclude-kernel wait", *steps, STANDIN_STUCK="1")
        self.assertRegex(said, "work .*still running")
        self.assertEqual((self.measured(), self.work()), ([], (3, 0, 0)))

    def test_captured_launches_are_skipped_as_such(self):
        tape = self.folder / "tape"
        tape.write_bytes(lzma.decompress((SOURCE / "tests/fixtures/tapes/capture.tape.xz").read_bytes()))
        with tape.open() as played:
            command = ["record", "--metrics=ipc", "--exclude-kernel=.", PROGRAM.with_name("replay")]
            self.run_cutline(*command, env={"LD_LIBRARY_PATH": str(COUNTING)}, stdin=played)
        captured = self.column("SELECT correlation FROM calls WHERE captured AND category = 'launch'")
        query = "SELECT correlation FROM counter_launches WHERE reason LIKE '%captured into a graph%'"
        self.assertTrue(captured)
        self.assertCountEqual(self.column(query), captured)

    def test_a_failing_launch_is_named_and_earlier_counters_kept(self):
        said = self.record("--metrics ipc", *KERNELS, STANDIN_FAULT="4")
        self.assertEqual(self.launches(), [("fill", "measured"), ("dot", "failed"), ("dotted", "skipped")])
        self.assertRegex(
            said, r"no counters for dot \(id \d+\): it failed on the GPU \(CUDA_ERROR_ILLEGAL_ADDRESS"
        )
        self.assertEqual(self.column("SELECT name FROM counters"), ["fill"])

    def test_a_replay_that_never_ends_is_named(self):
        said = self.record("--metrics ipc", *KERNELS, STANDIN_DIE="4", status=128 + 9)
        self.assertEqual(self.launches(), [("fill", "measured"), ("dot", "unfinished")])
        self.assertRegex(said, "no counters for dot .*--exclude-kernel")
        self.assertEqual(self.column("SELECT name FROM counters"), ["fill"])


class Sampling(CountingTest):
    def test_samples_follow_on_from_each_other(self):
        self.record("--gpu-metrics --flush-interval 5ms", "launch=2", "sleep=40", "upload=8")
        series = self.rows("""SELECT metric, unit, avg(value), max(end_ns) - min(start_ns) - sum(duration_ns)
                              FROM samples GROUP BY metric ORDER BY 3""")
        names = ["sm_active", "tensor_active", "dram_read", "dram_write", "pcie_in", "pcie_out"]
        units = ["percent"] * 2 + ["byte/second"] * 4
        self.assertEqual(series, list(zip(names, units, range(10, 70, 10), [0] * 6, strict=True)))
        self.assertGreaterEqual(self.value("SELECT sum(duration_ns) FROM samples"), 6 * 39_000_000)
        self.assertEqual((self.work(), self.warnings()), ((2, 1, 0), ""))

    def test_the_last_samples_are_kept_by_a_process_that_runs_no_exit_handlers(self):
        self.record("--gpu-metrics --flush-interval 1h", "launch=1", "sleep=40", "_exit")
        self.assertGreaterEqual(self.value("SELECT sum(duration_ns) FROM samples"), 6 * 39_000_000)

    def test_sampling_is_set_up_before_a_capture_range_opens(self):
        self.record("--gpu-metrics --delay 300ms", "launch=1", "sleep=600", "launch=1", "sleep=5")
        self.assertEqual(self.value("SELECT count(*) FROM overheads WHERE name = 'Sampling set-up'"), 0)
        launched_ns = self.value("SELECT max(start_ns) FROM kernels")
        self.assertLess(self.value("SELECT min(start_ns) FROM samples"), launched_ns)

    def test_every_generation_samples_sm_and_dram_in_one_pass(self):
        for chip in "TU104", "GA100", "AD102", "GB100", "GB202":
            self.record("--gpu-metrics", "launch=1", "sleep=3", STANDIN_CHIP=chip)
            sampled = set(self.column("SELECT DISTINCT metric FROM samples"))
            self.assertLessEqual({"sm_active", "dram_read", "dram_write"}, sampled, chip)

    def test_an_overflow_is_reported_and_sampling_goes_on(self):
        said = self.record(
            "--gpu-metrics --flush-interval 5ms", "launch=1", "sleep=300", STANDIN_OVERFLOW="1"
        )
        self.assertEqual(said.count("overflowed"), 1)
        self.assertEqual(self.column("SELECT kind FROM warnings"), ["samples_lost"])
        self.assertGreater(self.value("SELECT max(end_ns) - min(start_ns) FROM samples"), 100_000_000)

    def test_samples_lost_in_silence_before_the_first_reading_are_reported(self):
        options = "--gpu-metrics --gpu-metrics-interval 10us --flush-interval 1h"
        said = self.record(options, "launch=1", "sleep=400", "sync", STANDIN_KEEP_NS="250000000")
        self.assertEqual(said.count("overflowed"), 1)
        self.assertGreater(
            self.value("SELECT max(end_ns) FROM samples"),
            self.value("SELECT max(end_ns) FROM calls") - 20_000,
            "what is left takes more than one round to read",
        )


class Refusals(CountingTest):
    def assert_ordinary(self, said, *words):
        self.assertEqual(self.work(), (3, 1, 0))
        self.assertEqual(self.column("SELECT kind FROM warnings"), ["no_counters"])
        (message,) = [line for line in said.splitlines() if "takes" not in line and "wrote" not in line]
        for word in words:
            self.assertIn(word, message)

    def test_no_permission_gives_one_message_and_a_whole_trace(self):
        for options in "--metrics basic", "--gpu-metrics":
            for variable in "STANDIN_FORBID", "STANDIN_REFUSE":
                said = self.record(options, "launch=3", "upload=8", **{variable: FORBIDDEN})
                self.assert_ordinary(said, "CAP_SYS_ADMIN", "NVreg_RestrictProfilingToAdminUsers=0")

    def test_an_old_cupti_gives_one_message_and_a_whole_trace(self):
        (self.folder / "old.so").symlink_to(PROGRAM.parent / "libcupti.so.13")
        for options in "--metrics basic", "--gpu-metrics":
            said = self.record(f"{options} --cupti old.so", "launch=3", "upload=8", libraries=PROGRAM.parent)
            self.assert_ordinary(said, "too old", "--cupti")

    def test_only_counters_need_their_library(self):
        for name in "cutline", "libcutline-inject.so":
            shutil.copy(BUILD / name, self.folder)
        self.cutline = str(self.folder / "cutline")
        self.assert_ordinary(self.record("--metrics ipc", "launch=3", "upload=8"), "libcutline-counters.so")
        self.record("", "launch=3")
        self.assertEqual(self.warnings(), "")

    def test_bad_options_stop_before_the_program_starts(self):
        for options, wanted in {
            "--metrics ipc,brnch_efficiency": "did you mean branch_efficiency",
            "--metrics ,": "names no metric",
            "--metrics ipc --kernel (": "extended regular expression",
            "--metrics ipc --launch-count 0": "1 or more",
            "--metrics ipc --launch-skip -1": "0 or more",
            "--metrics ipc --gpu-metrics": "once with each",
            "--metrics ipc --kernel dot --kernel=": "one --kernel is empty",
            "--kernel dot": "need --metrics",
            "--gpu-metrics-interval 1ms": "needs --gpu-metrics",
            "--gpu-metrics --gpu-metrics-interval 5": "from 10us to 1s",
        }.items():
            self.assertIn(wanted, self.record(options, "touch=ran", status=2))
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    main()
