"""Real recordings with counters and samples, held to what the sources of their programs imply."""

import json
import lzma
import re
import unittest

from recording import SOURCE, RecordingTest

MATRIX_BYTES = 8192 * 8192 * 4


class FixtureTest(RecordingTest):
    def unpack(self, name):
        path = self.folder / name.split("/")[-1]
        path.write_bytes(lzma.decompress((SOURCE / f"tests/fixtures/{name}.xz").read_bytes()))
        return path

    def screen(self, *options):
        return self.run_cutline("view", self.trace, "--print", "--size=144x60", *options).stdout

    def assert_accounted_for(self, launches, series, line, view):
        totals = json.loads(self.run_cutline("info", self.trace, "--json").stdout)
        self.assertEqual((totals["measured_launches"], totals["load_series"]), (launches, series))
        self.assertIn(f"  counters  {line}\n", self.run_cutline("info", self.trace).stdout)
        for name in ("chrome", "nsys"):
            said = self.run_cutline("export", self.trace, "--format", name, "-o", name).stderr
            self.assertEqual(re.findall(r"not exported.*`(\w+)`", said), [view])


class Dot(FixtureTest):
    """`scenarios dot 262144`: one block of 1,024 threads reads two arrays of floats, in order."""

    def setUp(self):
        super().setUp()
        self.trace = self.unpack("recordings/counters.db")

    def counters(self, kernel, trace=None):
        return dict(self.rows("SELECT metric, value FROM counters WHERE name = ?", kernel, trace=trace))

    def test_the_counters_are_those_of_the_kernel_alone(self):
        dot = self.counters("dot")
        self.assertEqual(dot["inst_executed"], 32 * dot["inst_per_warp"])
        self.assertTrue(3 <= dot["inst_per_warp"] / 256 <= 16, "a turn has two loads and a multiply-add")
        for metric in ("branch_efficiency", "warp_execution_efficiency", "gld_efficiency"):
            self.assertAlmostEqual(dot[metric], 100, msg=metric)
        self.assertEqual(dot["gld_transactions_per_request"], 4, "32 floats fill four sectors")
        self.assertAlmostEqual(dot["achieved_occupancy"], 50, delta=3)
        self.assertAlmostEqual(dot["sm_efficiency"], 100 / 132, delta=0.2)
        self.assertLess(dot["dram_read_bytes"], 1.1 * 2 * 4 * 262144)
        for metric in ("shared_ld_bank_conflict", "local_load_transactions", "local_store_transactions"):
            self.assertEqual(dot[metric], 0, metric)
        nop = self.counters("nop")
        self.assertLess(nop["inst_executed"], 5, "tracing a kernel would add instructions")
        self.assertAlmostEqual(nop["warp_execution_efficiency"], 100 / 32)

    def test_a_ratio_of_nothing_is_undefined(self):
        self.assertIsNone(self.counters("dot")["gst_efficiency"])
        self.assertIsNone(self.counters("nop")["branch_efficiency"])

    def test_info_and_export_account_for_the_counters(self):
        self.assert_accounted_for(6, 0, "6 measured launches", "counters")

    def test_the_report_and_the_pane_qualify_what_could_mislead(self):
        report = self.run_cutline("stats", self.trace, "--report=counters")
        self.assertRegex(report.stdout, r"dot: 1 launch\n +theoretical_occupancy +100%\n.*\n +too few blocks")
        self.assertRegex(report.stdout, r"ipc +[\d.]+ instructions/cycle\n")
        self.assertRegex(report.stdout, r"gld_transactions_per_request +4 sectors/request")
        self.assertLessEqual(max(map(len, report.stdout.splitlines())), 80)
        percents = re.findall(r" ([\d.]+)%(.*)", report.stdout)
        self.assertGreater(len(percents), 20)
        for percent, note in percents:
            self.assertEqual("inexact" in note, float(percent) > 100)
        self.assertIn("does not empty the caches", report.stderr)
        self.assertIn("stalls and rates are rough", report.stderr)
        printed = self.run_cutline("stats", self.trace, "--report=counters", "--json", "--name=dot").stdout
        occupancy, *rows = map(json.loads, printed.splitlines())
        self.assertEqual((occupancy["limit"], occupancy["small_grids"]), ("none", 1))
        for row in rows:
            self.assertEqual(row["inexact"], row["unit"] == "percent" and (row["max"] or 0) > 100.055)
        screen = self.screen("--select", self.value("SELECT id FROM kernels WHERE name = 'dot'"))
        self.assertIn("takes 264 blocks, and the grid has only 1", screen)
        self.assertIn("warms the caches", screen)

    def test_no_timing_is_shown_without_a_warning(self):
        for verb, *options in (
            ["info"],
            ["stats"],
            ["path"],
            ["explain"],
            ["explain", "--calls"],
            ["explain", "--ops"],
            ["explain", "--id", self.value("SELECT id FROM kernels WHERE name = 'dot'")],
            ["diff", self.trace],
            ["sql", "SELECT * FROM kernels"],
            ["export", "--format=chrome", "-o", "out.json"],
        ):
            result = self.run_cutline(verb, self.trace, *options, status=int(verb == "path"))
            self.assertIn("replayed", result.stdout + result.stderr, (verb, options))
        for view in ("timeline", "events", "stats", "findings"):
            self.assertIn("times distorted", self.screen("--view", view))
        self.assertEqual(self.run_cutline("explain", self.trace, "--json").stdout, "")

    def test_counters_are_laid_over_nsight_systems_trace_of_the_same_warm_up(self):
        counted, self.trace = self.trace, self.folder / "both.db"
        self.run_cutline("import", self.unpack("nsys/events.sqlite"), "--counters", counted, "-o", self.trace)
        self.assertEqual(self.counters("nop"), self.counters("nop", counted))
        self.assertRegex(self.warnings(), r"The counters of 1 launch in \S+ were left out")
        self.assertNotIn("may not describe", self.warnings())
        self.assertEqual(self.warnings("distorted"), "")


class Load(FixtureTest):
    """`counted load`: an upload, four streams of GEMV, the tensor cores and a download."""

    def setUp(self):
        super().setUp()
        self.trace = self.unpack("recordings/load.db")
        self.upload = self.span("copies", "direction = 'HtoD'")
        self.gemv = self.span("kernels", f"name = 'gemv' AND start_ns > {self.upload[1]}")
        self.tiles = self.span("kernels", "name = 'multiply_tiles' AND grid_x > 1")
        self.download = self.span("copies", "direction = 'DtoH'")

    def span(self, view, condition):
        return self.rows(f"SELECT min(start_ns), max(end_ns) FROM {view} WHERE {condition}")[0]

    def inside(self, metric, span):
        query = "SELECT value FROM samples WHERE metric = ? AND start_ns >= ? AND end_ns <= ?"
        return self.column(query, metric, *span)

    def moved(self, metric, span):
        query = """SELECT sum(value * duration_ns) / 1e9 FROM samples
                   WHERE metric = ? AND end_ns > ? AND start_ns < ?"""
        return self.value(query, metric, *span)

    def test_the_rates_add_up_to_the_programs_bytes(self):
        self.assertAlmostEqual(self.moved("dram_read", self.gemv) / MATRIX_BYTES, 24, delta=1)
        for memory, link, copy in (
            ("dram_write", "pcie_in", self.upload),
            ("dram_read", "pcie_out", self.download),
        ):
            self.assertAlmostEqual(self.moved(memory, copy) / MATRIX_BYTES, 1, delta=0.2)
            self.assertTrue(1 <= self.moved(link, copy) / MATRIX_BYTES < 1.3, link)

    def test_activity_follows_the_kernels(self):
        self.assertAlmostEqual(max(self.inside("sm_active", self.gemv)), 100 * 4 * 24 / 132, delta=1)
        self.assertLess(max(self.inside("tensor_active", self.gemv)), 1)
        self.assertAlmostEqual(max(self.inside("sm_active", self.tiles)), 100, delta=1)
        self.assertGreater(max(self.inside("tensor_active", self.tiles)), 50)
        for idle in (self.upload, (self.gemv[1], self.tiles[0]), self.download):
            self.assertLess(max(self.inside("sm_active", idle)), 1)

    def test_samples_and_kernels_share_a_clock(self):
        """A kernel that fills the GPU makes its first sample as active as the part that it covers."""
        query = """SELECT end_ns - duration_ns * value / 100 FROM samples
                   WHERE metric = 'sm_active' AND value > 0.5 AND start_ns > ? ORDER BY start_ns LIMIT 1"""
        self.assertAlmostEqual(self.value(query, self.gemv[1] + 500_000), self.tiles[0], delta=20_000)

    def test_sampling_has_no_gap_and_serialises_nothing(self):
        self.assertEqual(self.warnings(), "")
        query = "SELECT min(start_ns), max(end_ns), sum(duration_ns) FROM samples GROUP BY metric"
        series = self.rows(query)
        self.assertEqual(len(series), 6)
        for start_ns, end_ns, sampled_ns in series:
            self.assertTrue(start_ns < self.upload[0] and end_ns > self.download[1])
            self.assertAlmostEqual(sampled_ns / (end_ns - start_ns), 1, places=3)
        query = "SELECT sum(duration_ns) FROM kernels WHERE name = 'gemv' AND start_ns >= ?"
        self.assertGreater(self.value(query, self.gemv[0]) / (self.gemv[1] - self.gemv[0]), 3.5)

    def test_info_and_export_account_for_the_samples(self):
        self.assert_accounted_for(0, 6, "6 rows of GPU load", "samples")

    def test_the_viewer_shows_it(self):
        kernel = self.value("SELECT id FROM kernels WHERE start_ns = ?", self.tiles[0])
        window = f"--window={self.tiles[0] - 1_000_000}ns..{self.tiles[1] + 1_000_000}ns"
        screen = self.screen("--select", kernel, window, "--ascii")
        self.assertRegex(screen, r"SM active +\S+ 100%\n")
        self.assertRegex(screen, r"whole GPU +SM active (9\d|100)%, tensor \d\d%")
        report = self.run_cutline("stats", self.trace, "--report=counters", "--json")
        self.assertIn("only the GPU's load", report.stderr)
        metrics = {json.loads(line)["metric"] for line in report.stdout.splitlines()}
        self.assertEqual(metrics, {"theoretical_occupancy"})


if __name__ == "__main__":
    unittest.main()
