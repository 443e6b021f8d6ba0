"""Hardware counters and sampling on a real GPU, against Nsight Compute and programs of known behaviour."""

import csv
import json
import shutil
import statistics
import subprocess
import unittest

from gpu import GpuTest, main, program

EXACT = {
    "inst_executed": "smsp__inst_executed.sum",
    "inst_per_warp": "smsp__average_inst_executed_per_warp.ratio",
    "branch_efficiency": "smsp__sass_average_branch_targets_threads_uniform.pct",
    "warp_execution_efficiency": "smsp__average_thread_inst_executed_per_inst_executed.pct",
    "warp_nonpred_execution_efficiency": "smsp__average_thread_inst_executed_pred_on_per_inst_executed.pct",
    "smsp__sass_branch_targets.sum": "smsp__sass_branch_targets.sum",
    "smsp__sass_branch_targets_threads_divergent.sum": "smsp__sass_branch_targets_threads_divergent.sum",
}
TIMED = {
    "achieved_occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "ipc": "sm__inst_executed.avg.per_cycle_active",
    "sm__cycles_active.max": "sm__cycles_active.max",
    "gpu__time_duration.sum": "gpu__time_duration.sum",
}
DOT = ("dot", "scenarios", "dot", "824")
PRINTED_PRECISION = 0.00501  # ncu prints two decimals


class CounterTest(GpuTest):
    def measure(self, name, *arguments, metrics="inst_executed", options=(), **more):
        result = self.record(name, *arguments, options=("--metrics", metrics, *options), **more)
        self.skip_if_forbidden()
        return result

    def skip_if_forbidden(self):
        if "INSUFFICIENT_PRIVILEGES" in self.warnings():
            self.skipTest("this user may not read counters")

    def counters(self, metric):
        return self.column("SELECT value FROM counters WHERE metric = ? ORDER BY correlation", metric)

    def states(self):
        return self.rows("SELECT coalesce(kernel, name), state FROM counter_launches ORDER BY correlation")


@unittest.skipUnless(shutil.which("ncu"), "Nsight Compute is not on the PATH")
class AgainstNsightCompute(CounterTest):
    def ask_ncu(self, metrics, kernel, name, *arguments):
        """It is told to leave the clocks and caches alone, as cutline does."""
        command = ["ncu", "--clock-control=none", "--cache-control=none", "--csv", "--page=raw"]
        command += [f"--kernel-name=regex:{kernel}", "--print-units=base"]
        command += ["--metrics=" + ",".join(metrics.values())]
        printed = subprocess.check_output([*command, program(name), *arguments], text=True, timeout=60)
        return list(csv.DictReader(line for line in printed.splitlines() if line.startswith('"')))[1:]

    def ask_both(self, metrics, runs, kernel, *command):
        """For each metric, cutline's values and Nsight Compute's, from runs that take turns."""
        values = {metric: ([], []) for metric in metrics}
        for _ in range(runs):
            self.measure(*command, metrics=",".join(metrics), options=["--kernel", kernel])
            launches = self.ask_ncu(metrics, kernel, *command)
            for metric, (ours, theirs) in values.items():
                ours += self.counters(metric)
                theirs += [float(launch[metrics[metric]].replace(",", "")) for launch in launches]
        for metric, (ours, theirs) in values.items():
            print(f"{metric}: cutline {sorted(round(value, 3) for value in ours)}, ncu {sorted(theirs)}")
            self.assertEqual(len(ours), len(theirs), metric)
            self.assertGreaterEqual(len(ours), runs, metric)
        return values

    def assert_equal_counts(self, values):
        for metric in EXACT:
            with self.subTest(metric):
                for ours, theirs in zip(*values[metric], strict=True):
                    self.assertAlmostEqual(ours, theirs, delta=PRINTED_PRECISION)

    def assert_within_spread(self, values):
        for metric in TIMED:
            with self.subTest(metric):
                ours, theirs = values[metric]
                spread = sum(max(runs) - min(runs) for runs in (ours, theirs))
                self.assertAlmostEqual(
                    statistics.median(ours), statistics.median(theirs), delta=PRINTED_PRECISION + spread
                )

    def test_dot_in_one_pass(self):
        """Nothing is replayed, so both tools find the caches as the program left them."""
        values = self.ask_both(TIMED, 10, *DOT)
        self.assertEqual(self.column("SELECT passes FROM counter_launches"), [1])
        self.assert_within_spread(values)

    def test_dot_replayed(self):
        """A stray wait for memory adds a third to this kernel's cycles, and replay decides how often.

        Such a wait never shortens a run, so the quickest runs are the ones to compare.
        """
        values = self.ask_both(EXACT | TIMED, 20, *DOT)
        self.assert_equal_counts(values)
        ours, theirs = values["sm__cycles_active.max"]
        self.assertAlmostEqual(min(ours) / min(theirs), 1, delta=0.07)

    def test_nvrtc(self):
        values = self.ask_both(EXACT | TIMED, 2, ".", "counted", "nvrtc")
        self.assert_equal_counts(values)
        self.assert_within_spread(values)
        self.assertLess(self.counters("warp_execution_efficiency")[0], 90)


class Replay(CounterTest):
    def test_all_completes_on_one_kernel(self):
        result = self.measure("scenarios", "dot", "824", metrics="all", options=["--kernel", "dot"])
        self.assertEqual(result.stdout, "824\n")
        self.assertEqual(self.states(), [("dot", "measured")])
        self.assertEqual(
            self.value("SELECT count(*) FROM counters"), self.value("SELECT count(*) FROM metrics")
        )
        self.assertGreater(self.value("SELECT count(value) FROM counters"), 1000)
        self.assertEqual(self.counters("smsp__warps_launched.sum"), [32])

    def test_threads_and_streams_get_their_own_counters(self):
        result = self.measure("counted", "streams", metrics="basic,smsp__warps_launched")
        self.assertEqual(result.stdout, f"{32 * sum(range(1, 9))}\n")
        launched = self.rows("""SELECT k.grid_x, c.value FROM kernels k JOIN counters c USING (id)
                                WHERE metric = 'smsp__warps_launched.sum'""")
        self.assertEqual(len(launched), 16)
        self.assertEqual([blocks for blocks, _ in launched], [warps for _, warps in launched])
        self.assertEqual(self.value("SELECT count(*) FROM kernels"), 16)
        self.assertEqual(self.value("SELECT count(DISTINCT stream) FROM kernels"), 4)
        self.assert_linked()

    def test_hazards_are_skipped_with_a_reason(self):
        options = ["--exclude-kernel", "^await_flag$"]
        result = self.measure("counted", "hazards", metrics="smsp__warps_launched", options=options)
        self.assertEqual(result.stdout, "320\n160\n")
        self.assertEqual(self.counters("smsp__warps_launched.sum"), [1, 4, 5])
        for reason in (
            "into a graph",
            "was being captured",
            "graph's kernels",
            "--exclude-kernel",
            "still running",
        ):
            self.assertIn(reason, result.stderr)
        self.assertEqual(self.value("SELECT count(start_ns) FROM kernels"), 7)

    def test_choosing_launches(self):
        self.measure("counted", "hazards", metrics="smsp__warps_launched", options=["-c", "cudaProfilerApi"])
        self.assertEqual(self.counters("smsp__warps_launched.sum"), [4])
        options = ["--kernel=hold_registers<36>", "--launch-skip=2", "--launch-count=2"]
        result = self.measure("counted", "shapes", metrics="smsp__warps_launched", options=options)
        self.assertEqual(self.counters("smsp__warps_launched.sum"), [1, 3])
        self.assertEqual(self.value("SELECT count(start_ns) FROM kernels"), 36)
        self.assert_occupancy_is_cudas([float(line) for line in result.stdout.split()])

    def assert_occupancy_is_cudas(self, wanted):
        kernels = self.rows("SELECT id, start_ns FROM kernels ORDER BY start_ns")
        for (kernel, start_ns), percent in zip(kernels, wanted, strict=True):
            scope = ["--from", f"{start_ns}ns", "--to", f"{start_ns + 1}ns"]
            printed = self.run_cutline("stats", "--report=counters", "--json", *scope).stdout
            self.assertAlmostEqual(json.loads(printed.splitlines()[0])["value"], percent, 3, kernel)

    def test_occupancy_follows_the_carve_out_whether_replayed_or_not(self):
        for run in self.record, self.measure:
            result = run("counted", "carve-outs")
            self.assert_occupancy_is_cudas([float(line) for line in result.stdout.split()])

    def test_the_stalls_account_for_all_warps(self):
        self.measure("counted", "nvrtc", metrics="stalls", options=["--launch-count=1"])
        total = self.value("SELECT sum(value) FROM counters WHERE metric LIKE '%stall%'")
        self.assertAlmostEqual(total, 100, delta=3)

    def test_pairs_of_halves_count_as_two(self):
        self.measure("counted", "halves", metrics="flop_count_hp")
        self.assertAlmostEqual(self.counters("flop_count_hp")[0], 32 * 1000 * 4, delta=32 * 4 * 2)

    def test_failures_are_named_and_earlier_counters_kept(self):
        result = self.measure("counted", "failures", metrics="basic,smsp__warps_launched")
        self.assertEqual(self.counters("smsp__warps_launched.sum"), [1, 2])
        self.assertIn(("decrement", "failed"), self.states())
        self.assertRegex(result.stderr, r"no counters for decrement \(id \d+\): .*ILLEGAL_ADDRESS")


class Sampling(CounterTest):
    def sample(self, *arguments, options=()):
        self.record("counted", "load", *arguments, options=("--gpu-metrics", *options))
        self.skip_if_forbidden()

    def span(self, view, condition):
        return self.rows(f"SELECT min(start_ns), max(end_ns) FROM {view} WHERE {condition}")[0]

    def gemv_span(self):
        return self.span(
            "kernels", "name = 'gemv' AND id != (SELECT min(id) FROM kernels WHERE name = 'gemv')"
        )

    def gemv_overlap(self):
        start_ns, end_ns = self.gemv_span()
        busy_ns = self.value(
            "SELECT sum(duration_ns) FROM kernels WHERE name = 'gemv' AND start_ns >= ?", start_ns
        )
        return busy_ns / (end_ns - start_ns), end_ns - start_ns

    def mean(self, metric, span):
        query = "SELECT avg(value) FROM samples WHERE metric = ? AND start_ns >= ? AND end_ns <= ?"
        return self.value(query, metric, *span)

    def assert_moved(self, metric, span, wanted_bytes, most):
        query = """SELECT sum(value * duration_ns) / 1e9 FROM samples
                   WHERE metric = ? AND end_ns > ? AND start_ns < ?"""
        share = self.value(query, metric, *span) / wanted_bytes
        print(f"{metric}: {share:.3f} of the program's bytes")
        self.assertTrue(0.9 < share < most, f"{metric}: {share}")

    def test_four_streams_overlap_as_they_do_unsampled(self):
        self.record("counted", "load")
        plain_overlap, plain_ns = self.gemv_overlap()
        self.sample()
        overlap, span_ns = self.gemv_overlap()
        print(f"at once: {plain_overlap:.2f} in {plain_ns} ns, and sampled {overlap:.2f} in {span_ns} ns")
        self.assertGreater(plain_overlap, 3.5)
        self.assertAlmostEqual(overlap, plain_overlap, delta=0.2)
        self.assertAlmostEqual(span_ns / plain_ns, 1, delta=0.05)
        self.assertEqual(self.warnings(), "")

        gemv, tiles = self.gemv_span(), self.span("kernels", "name = 'multiply_tiles' AND grid_x > 1")
        self.assert_moved("dram_read", gemv, 24 << 28, 1.1)
        self.assert_moved("pcie_in", self.span("copies", "direction = 'HtoD'"), 1 << 28, 1.4)
        self.assert_moved("pcie_out", self.span("copies", "direction = 'DtoH'"), 1 << 28, 1.4)
        self.assertGreater(self.mean("sm_active", tiles), 90)
        self.assertGreater(self.mean("tensor_active", tiles), 20)
        self.assertLess(self.mean("tensor_active", gemv), 1)
        self.assertLess(self.mean("sm_active", (gemv[1], tiles[0])), 1)

    def test_an_overflow_is_reported(self):
        self.sample("2000", options=["--gpu-metrics-interval=10us", "--flush-interval=1h"])
        self.assertIn("overflowed", self.warnings())
        self.assertEqual(self.value("SELECT count(start_ns) FROM kernels"), 27)


if __name__ == "__main__":
    main()
