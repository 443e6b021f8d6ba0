"""`cutline whatif`, and the savings of `explain`. The scheduler itself is tested in explain/graph."""

import unittest

from case import CutlineTest
from scene import Scene

US = 1000


def job(host_us=600, kernel_us=1000, upload_us=0, launches=1):
    """Each step prepares on the host, uploads, launches and waits. With the defaults it takes 1,630 us."""
    scene, now = Scene(), 0
    for _ in range(12):
        began = now
        scene.range("prepare", now, now := now + host_us)
        if upload_us:
            route = "Memcpy HtoD (Pageable -> Device)"
            scene.call("cudaMemcpyAsync", now, now + upload_us)
            scene.op(route, now + 10, now := now + upload_us, category="gpu_memcpy", bytes=upload_us * 5000)
        end = 0
        for _ in range(launches):
            start = max(now + 20, end)
            scene.kernel("gemm", now, start, end := start + kernel_us)
            now += 10 if launches == 1 else 50
        scene.call("cudaDeviceSynchronize", now, now := max(now, end) + 5)
        scene.range("step", began, now := now + 5)
    return scene


class Case(CutlineTest):
    def predict(self, *change):
        (row,) = self.json_rows("whatif", self.trace, *change)
        self.assertLessEqual(row["step_after_low_ns"], row["step_after_ns"])
        self.assertLessEqual(row["step_after_ns"], row["step_after_high_ns"])
        return row

    def assert_step(self, wanted_us, *change, within_us=15):
        self.assertAlmostEqual(self.predict(*change)["step_after_ns"], wanted_us * US, delta=within_us * US)


class Changes(Case):
    def test_no_change_gives_the_recorded_times(self):
        self.import_scene(job())
        row = self.predict()
        self.assert_has(row, step_before_ns=1630 * US, step_after_ns=1630 * US, after_ns=row["before_ns"])

    def test_faster_kernels_and_ranges(self):
        self.import_scene(job())
        self.assert_step(1130, "--faster", "gemm=2", within_us=0)
        self.assert_step(2630, "--faster", "g*=0.5", within_us=0)
        self.assert_step(1230, "--faster", "prepare=3", within_us=0)
        self.assert_step(730, "--faster", "gemm=2", "--faster", "prepare=3", within_us=0)

    def test_without_the_wait_the_slower_side_sets_the_pace(self):
        self.import_scene(job())
        self.assert_step(1000, "--no-wait", "cudaDeviceSynchronize")
        self.assert_step(615, "--no-wait", "cudaDeviceSynchronize", "--faster", "gemm=10")
        row = self.predict("--no-wait", "cudaDeviceSynchronize")
        self.assertIn("GPU-bound", row["limit"])
        self.assertIn("stays correct", " ".join(row["assumptions"]))

    def test_pinning_speeds_up_only_the_copy(self):
        self.import_scene(job(upload_us=4000))
        row = self.predict("--pinned")
        self.assertEqual(row["step_before_ns"], 5630 * US)
        self.assertTrue(1630 * US < row["step_after_ns"] < 3000 * US, row)
        self.assertIn("GB/s", " ".join(row["assumptions"]))

    def test_a_graph_closes_the_gaps_between_short_kernels(self):
        self.import_scene(job(host_us=100, kernel_us=10, launches=100))
        row = self.predict("--graph", "step")
        self.assertGreater(row["step_before_ns"], 5000 * US)
        self.assertTrue(1000 * US <= row["step_after_ns"] < 1500 * US, row)

    def test_the_predicted_trace_has_the_predicted_step(self):
        self.import_scene(job())
        self.run_cutline("whatif", self.trace, "--faster", "gemm=2", "-o", "after.db")
        steps = self.json_rows("steps", "after.db")
        self.assertEqual({row["duration_ns"] for row in steps[1:]}, {1130 * US})
        (info,) = self.json_rows("info", "after.db")
        self.assertIn("This is a prediction", info["warnings"][0])
        self.assertIn(
            "This is a prediction", self.run_cutline("explain", "after.db").stdout.replace("\n", " ")
        )
        self.assertIn("This is a prediction", self.run_cutline("explain", "after.db", "--calls").stderr)
        kept = (self.folder / "after.db").read_bytes()
        self.run_cutline("whatif", self.trace, "-o", "after.db", status=1)
        self.assertEqual((self.folder / "after.db").read_bytes(), kept)


class BadInput(Case):
    def test_a_name_that_matches_nothing_gets_the_nearest(self):
        self.import_scene(job())
        for change, nearest in (
            (["--faster", "gemn=2"], "gemm"),
            (["--no-wait", "cudaDeviceSynchronise"], "cudaDeviceSynchronize"),
            (["--graph", "prepair"], "prepare"),
        ):
            self.assertIn(nearest, self.run_cutline("whatif", self.trace, *change, status=1).stderr)
        self.assertIn("pageable", self.run_cutline("whatif", self.trace, "--pinned", status=1).stderr)

    def test_a_factor_is_a_positive_number(self):
        self.import_scene(job())
        for value in ("gemm", "gemm=", "=2", "gemm=0", "gemm=-1", "gemm=nan", "gemm=inf", "gemm=2x"):
            done = self.run_cutline("whatif", self.trace, "--faster", value, status=2)
            self.assertIn("positive number", done.stderr)

    def test_times_beyond_the_trace_are_refused(self):
        self.import_scene(job())
        for options, cause in (
            (["--faster", "gemm=1e-30"], "outlast"),
            (["--from", "9s"], "outside the trace"),
        ):
            self.assertIn(cause, self.run_cutline("whatif", self.trace, *options, status=1).stderr)

    def test_a_collective_may_only_be_waiting(self):
        scene = job(kernel_us=5000)
        for event in scene.events:
            event["name"] = event["name"].replace("gemm", "ncclDevKernel_AllReduce_Sum_f32_RING_LL")
        self.import_scene(scene)
        done = self.run_cutline("whatif", self.trace, "--faster", "nccl*=2", status=1)
        self.assertIn("waits for other ranks", done.stderr)
        row = self.predict("--faster", "prepare=3")
        self.assertGreaterEqual(row["step_after_high_ns"], row["step_before_ns"])
        self.assertIn("collectives take", row["limit"])

    def test_skewed_clocks_give_no_prediction(self):
        scene = job()
        for event in scene.events:
            event["ts"] -= 500 * (event["cat"] == "kernel")
        self.import_scene(scene)
        self.assertIn("clocks", self.run_cutline("whatif", self.trace, "--faster", "gemm=2", status=1).stderr)
        self.assertEqual({row["saved_ns"] for row in self.json_rows("explain", self.trace)} - {None}, set())

    def test_a_gpu_clock_that_lags_a_little_changes_no_prediction(self):
        def predicted_ns(lag_us):
            scene = Scene()
            for step in range(30):
                for launch in range(100):
                    at = 1000 + step * 2100 + launch * 20
                    scene.kernel(f"cell{launch}", at, at + 6 - lag_us, at + 9 - lag_us)
                scene.call("cudaDeviceSynchronize", at + 10, at + 14)
            self.import_scene(scene)
            same = self.predict()
            self.assertEqual(same["after_ns"], same["before_ns"])
            return self.predict("--graph", "step")["step_after_ns"]

        self.assertLess(predicted_ns(0), 700_000)
        self.assertAlmostEqual(predicted_ns(14), predicted_ns(0), delta=20_000)


class Savings(Case):
    def test_each_saving_is_what_its_command_predicts(self):
        for scene in (job(), job(upload_us=4000), job(host_us=100, kernel_us=10, launches=100)):
            self.import_scene(scene)
            findings = [row for row in self.json_rows("explain", self.trace) if row["saved_ns"]]
            self.assertTrue(findings)
            for finding in findings:
                row = self.predict(*finding["whatif"])
                self.assertEqual(finding["saved_ns"], row["step_before_ns"] - row["step_after_ns"])

    def test_a_job_of_one_graph_is_not_told_to_make_one(self):
        scene = Scene()
        for step in range(60):
            scene.call("cudaGraphLaunch", step * 300, step * 300 + 10)
            scene.op("gemm", step * 300 + 12, step * 300 + 112, **{"graph node id": 1})
        rows = self.json_rows("explain", self.import_scene(scene))
        (late,) = [row for row in rows if row["cause"] == "launch_bound"]
        self.assertEqual(
            late["remedy"], "Launch the next graph while this one still runs, or put more work into each."
        )

    def test_layers_and_lost_work_are_not_passed_off_as_steps_and_idle_time(self):
        scene = Scene()
        for layer in range(24):
            scene.call("cudaGraphLaunch", layer * 20, layer * 20 + 10)
            for node in range(5):
                scene.op(f"node{node}", start := 50 + layer * 500 + node * 100, start + 100)
        said = " ".join(self.run_cutline("explain", self.import_scene(scene)).stdout.split())
        self.assertIn("may be only the layers", said)
        scene = job()
        scene.members["cutlineNotices"] = [{"kind": "dropped", "count": 3, "text": "Records were lost."}]
        self.import_scene(scene)
        self.assertIn("idle or lost", self.run_cutline("steps").stdout)
        self.assertIn("has no recorded work for", " ".join(self.run_cutline("explain").stdout.split()))
        self.assertIsNone(self.json_rows("stats", "--report=gpus")[0]["idle_ns"])

    def test_a_wait_that_leaves_the_gpu_busy_does_not_lead(self):
        self.import_scene(job(host_us=10, kernel_us=20000))
        first = self.json_rows("explain", self.trace)[0]
        self.assert_has(first, cause="gpu_bound", saved_ns=None, whatif=None)
        self.assertIn("gemm takes", first["text"])


class RealJobs(Case):
    """Recordings from bench/predictions.py on an H100, with the step that the fixed form then took."""

    def test_predictions_meet_the_fixed_programs(self):
        for name, change, fixed_ms, allowed in (
            ("finetune", "--no-wait torch_fixes.py:31", 25.597, 0.03),
            ("classify", "--pinned", 18.000, 0.1),
            ("embed", "--faster count_words=3", 15.659, 0.03),
            ("galaxy", "--faster forces=4", 1.184, 0.03),
        ):
            with self.subTest(name):
                self.trace = self.unpack(f"jobs/{name}.db")
                row = self.predict(*change.split())
                self.assertAlmostEqual(
                    row["step_after_ns"], fixed_ms * 1e6, delta=allowed * row["step_before_ns"]
                )

    def test_the_first_finding_is_the_fault_that_was_planted(self):
        for name, whatif in (
            ("classify", "--pinned"),
            ("embed", "--no-gap count_words"),
        ):
            first = self.json_rows("explain", self.unpack(f"jobs/{name}.db"))[0]
            self.assertEqual(first["whatif"], whatif.split())
        self.assertEqual(self.json_rows("explain", self.unpack("jobs/galaxy.db"))[0]["cause"], "gpu_bound")

    def test_a_gap_that_the_gpu_partly_hides_gets_its_whole_saving(self):
        rows = self.json_rows("explain", self.unpack("jobs/finetune.db"))[:2]
        wanted = [["--no-gap", "torch_fixes.py:34"], ["--no-wait", "torch_fixes.py:31"]]
        self.assertEqual([row["whatif"] for row in rows], wanted)


if __name__ == "__main__":
    unittest.main()
