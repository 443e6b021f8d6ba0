"""`cutline info` and `cutline stats`."""

import csv
import io
import unittest

from scene import Scene
from training import DOUBLE, FLOAT, UPLOAD, Case, training, work


class Info(Case):
    def test_totals(self):
        (info,) = self.json_rows("info", self.trace)
        self.assert_has(
            info, format="kineto", api_calls=9, kernels=7, memcpys=1, memsets=0, graphs=0, ranges=3
        )
        self.assert_has(
            info, kernel_ns=1_350_000, memcpy_bytes=1_000_000, devices=2, streams=4, gpu_without_api=0
        )
        self.assert_has(
            info, gpu_busy_ns=1_395_000, gpu_span_ns=3_660_000, complete=True, dropped=0, warnings=[]
        )
        self.assertIn("7 kernels (1.4 ms), 1 copy (977 KiB)", self.run_cutline("info", self.trace).stdout)

    def test_another_process_does_not_own_an_operation(self):
        orphan = work(5, 0, "relu", 900, 910, pid=200, device=1)[1]
        self.assert_has(
            self.json_rows("info", self.write("a.json", [*training(), orphan]))[0], gpu_without_api=1
        )

    def test_a_cut_file_is_incomplete_in_every_verb(self):
        path = self.folder / self.trace
        path.write_text(path.read_text()[:-300])
        (info,) = self.json_rows("info", self.trace)
        self.assertFalse(info["complete"])
        self.assertIn(info["warnings"][0], self.run_cutline("info", self.trace).stdout)
        self.assertIn(info["warnings"][0], self.run_cutline("stats", self.trace).stderr)


class Reports(Case):
    def report(self, name, *flags):
        return {
            row["full_name"]: row for row in self.json_rows("stats", self.trace, "--report", name, *flags)
        }

    def totals_us(self, name, *flags):
        return {key: row["total_ns"] // 1000 for key, row in self.report(name, *flags).items()}

    def test_a_name_that_matches_nothing_gets_a_hint_and_no_zeros(self):
        for flags in ([], ["--report", "gpus"], ["--report", "kernels"]):
            done = self.run_cutline("stats", self.trace, "--name", "emm", *flags)
            self.assertEqual((done.stdout, "'*TEXT*'" in done.stderr), ("", True))

    def test_kernels(self):
        kernels = self.report("kernels")
        self.assertEqual(list(kernels), [FLOAT, DOUBLE, "relu"])
        self.assert_has(
            kernels[FLOAT], name="gemm", count=3, total_ns=900_000, mean_ns=300_000, median_ns=200_000
        )
        self.assert_has(kernels[FLOAT], min_ns=100_000, max_ns=600_000, stddev_ns=264_575, percent=66.6667)
        self.assert_has(self.report("kernels", "--short-names")["gemm"], count=4, median_ns=250_000)

    def test_calls_and_copies(self):
        wanted = {"cudaDeviceSynchronize": 105, "cudaLaunchKernel": 70, "cudaMemcpyAsync": 10}
        self.assertEqual(self.totals_us("calls"), wanted)
        self.assert_has(self.report("copies")["Memcpy HtoD"], bytes=1_000_000, bytes_per_second=10**10)

    def test_a_copy_of_unknown_size_does_not_lower_the_rate(self):
        self.trace = self.write("a.json", training() + work(9, 4000, UPLOAD, 4100, 4900))
        self.assert_has(self.report("copies")["Memcpy HtoD"], count=2, bytes_per_second=10**10)

    def test_ranges_own_the_work_launched_inside_them(self):
        ranges = self.report("ranges")
        self.assert_has(ranges["step"], count=2, total_ns=2_000_000, gpu_count=6, gpu_ns=1_350_000)
        self.assert_has(ranges["forward"], gpu_count=2, gpu_ns=400_000)
        self.assert_has(
            self.report("ranges", "--from", "2ms", "--to", "2.1ms")["step"], count=1, gpu_ns=600_000
        )
        self.assert_has(self.report("ranges", "--stream", 8)["step"], count=2, gpu_ns=50_000)
        self.assertEqual(list(self.report("ranges", "--range", "forward")), ["forward"])
        self.assertEqual(list(self.report("ranges", "--name", "step")), ["step"])
        self.assert_has(self.report("ranges", "--range", "step")["forward"], gpu_ns=400_000)

    def test_gpu_time_is_unknown_where_the_gpu_was_not_traced(self):
        self.trace = self.write("a.json", [event for event in training() if "stream" not in event["args"]])
        self.assert_has(self.report("ranges")["step"], count=2, gpu_ns=None)

    def test_launches(self):
        launches = self.report("launches")
        self.assert_has(launches[FLOAT], count=3, min_ns=120_000, max_ns=720_000, call_total_ns=30_000)
        self.assert_has(launches[FLOAT], queue_count=3, queue_median_ns=30_000, run_total_ns=900_000)
        self.assert_has(launches["relu"], count=3, queue_count=2, queue_min_ns=10_000)

    def test_gpus(self):
        first, second = self.json_rows("stats", self.trace, "--report", "gpus")
        self.assert_has(first, device=0, span_ns=3_660_000, busy_ns=1_365_000, idle_ns=2_295_000)
        self.assert_has(first, compute_ns=1_285_000, copy_ns=100_000, overlap_ns=20_000)
        self.assert_has(second, device=1, span_ns=3_660_000, busy_ns=30_000)

    def test_busy_time_is_clipped_to_the_chosen_time_and_to_the_trace(self):
        (gpu,) = self.json_rows(
            "stats", self.trace, "--report", "gpus", "--device", 0, "--from", "400us", "--to", "610us"
        )
        self.assert_has(gpu, span_ns=210_000, busy_ns=145_000, overlap_ns=10_000)
        gpu = self.json_rows("stats", self.trace, "--report", "gpus", "--from", "3ms", "--to", "1h")[0]
        self.assert_has(gpu, span_ns=700_000, idle_ns=100_000)

    def test_filters(self):
        for flags, wanted in (
            (["--from", "430us", "--to", "600us"], {DOUBLE: 300, "relu": 50}),
            (["--range", "forward"], {FLOAT: 100, DOUBLE: 300}),
            (["--range", "st*"], {FLOAT: 900, DOUBLE: 300, "relu": 50}),
            (["--name", "gemm"], {FLOAT: 900, DOUBLE: 300}),
            (["--name", "*<double>*"], {DOUBLE: 300}),
            (["--pid", 200], {"relu": 30}),
            (["--device", 0, "--name", "relu"], {"relu": 120}),
            (["--stream", 7, "--pid", 100], {FLOAT: 900, DOUBLE: 300}),
        ):
            with self.subTest(flags):
                self.assertEqual(self.totals_us("kernels", *flags), wanted)
        self.assertEqual(self.totals_us("calls", "--stream", 8), {"cudaLaunchKernel": 20})
        self.assertEqual(self.totals_us("calls", "--range", "forward"), {"cudaLaunchKernel": 20})

    def test_a_filter_that_cannot_match_says_what_the_trace_has(self):
        for flags, hint in (
            (["--pid", 1], "100, 200"),
            (["--device", 5], "0, 1"),
            (["--stream", 1], "7, 8, 9"),
            (["--range", "Step"], "step"),
            (["--from", "1s"], "3.700 ms"),
        ):
            with self.subTest(flags):
                self.assertIn(hint, self.run_cutline("stats", self.trace, *flags, status=1).stderr)

    def test_usage_errors(self):
        for flags in (
            ["--report", "x"],
            ["--sort", "x"],
            ["--limit", 0],
            ["--csv", "--json"],
            ["--from", "2ms", "--to", "1ms"],
            ["--from", "soon"],
        ):
            with self.subTest(flags):
                self.assertIn("usage:", self.run_cutline("stats", self.trace, *flags, status=2).stderr)

    def test_sort_and_limit(self):
        self.assertEqual(list(self.report("kernels", "--sort", "median", "--limit", 2)), [DOUBLE, FLOAT])

    def test_the_overview_tells_instantiations_apart(self):
        text = self.run_cutline("stats", self.trace).stdout
        for part in ("Overlap", "gemm<float>(float *)", "Memcpy HtoD", "10.0 GB/s", "cudaDeviceSynchronize"):
            self.assertIn(part, text)

    def test_csv_has_the_values_of_json_and_names_stay_text(self):
        name = '=cmd|"a,b"\x1b]0;x\x07'
        self.trace = self.write("a.json", [Scene().range(name, 0, 5), *work(1, 1, name, 20, 30)])
        for report in ("kernels", "ranges", "launches"):
            (as_json,) = self.json_rows("stats", self.trace, "--report", report)
            text = self.run_cutline("stats", self.trace, "--report", report, "--csv").stdout
            (as_csv,) = csv.DictReader(io.StringIO(text))
            self.assertEqual((list(as_csv), int(as_csv["total_ns"])), (list(as_json), as_json["total_ns"]))
            self.assertEqual(as_json["full_name"], name)
            self.assertTrue(as_csv["full_name"].startswith('\'=cmd|"a,b"'))
            self.assertNotRegex(
                text + self.run_cutline("stats", self.trace, "--report", report).stdout, "[\x07\x1b]"
            )


if __name__ == "__main__":
    unittest.main()
