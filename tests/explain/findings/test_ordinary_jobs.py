"""Training loops of everyday shapes, in which the truth is known: what steps, findings and diff say."""

import unittest

from case import SOURCE, CutlineTest
from scene import Scene

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WORK_US = 8000


class Job:
    """Times follow from CUDA's rules. Each stream runs its work in order."""

    def __init__(self, scene=None, stream=7, now=1000):
        self.scene, self.stream, self.now, self.free = scene or Scene(), stream, now, {}

    def queue(self, add, length, stream):
        start = max(self.now + 12, self.free.get(stream, 0) + 1)
        add(self.now, start, start + length, stream)
        self.now, self.free[stream] = self.now + 15, start + length

    def copy(self, length, route="HtoD (Pinned -> Device)", size=1 << 20, stream=None):
        self.queue(lambda *times: self.scene.copy(*times, route, bytes=size), length, stream or self.stream)

    def compute(self, total=WORK_US):
        for name in "forward", "loss", "backward", "adam":
            self.queue(lambda *times, name=name: self.scene.kernel(name, *times), total // 4, self.stream)

    def wait(self, name="cudaStreamSynchronize"):
        end = max(self.now, *self.free.values()) + 5
        self.scene.call(name, self.now, end)
        self.now = end + 2

    def train(self, total=WORK_US, reads=True):
        self.copy(100)
        self.compute(total)
        if reads:
            self.copy(2, "DtoH (Device -> Pinned)", 4)
            self.wait()

    def host(self, length, name=None):
        if name:
            self.scene.range(name, self.now, self.now + length)
        self.now += length + 2


def loading(stall_us_of):
    job = Job()
    for step in range(40):
        job.host(stall_us_of(step), LOADER)
        job.train()
    return job


def checkpointing(steps, length):
    job = Job()
    for step in range(60):
        job.train(reads=False)
        if step in steps:
            job.copy(1000, "DtoH (Device -> Pinned)", 10 << 20)
            job.wait()
            job.host(length, "save")
    job.wait()
    return job


class OrdinaryJobs(CutlineTest):
    def write(self, job, name="job.json"):
        return job.scene.write(self.folder / name)

    def findings(self, job):
        return self.json_rows("explain", self.write(job))

    def test_a_slow_loader_is_named_though_a_read_comes_before_it(self):
        job = loading(lambda _: 7000)
        found = {finding["cause"]: finding for finding in self.findings(job)[:2]}
        self.assertEqual(set(found), {"idle_gap", "explicit_sync"})
        self.assertIn("DataLoader", found["idle_gap"]["title"])
        self.assertAlmostEqual(found["idle_gap"]["saved_ns"], 7e6, delta=2e5)
        (named,) = self.json_rows("whatif", self.write(job), "--no-gap", "DataLoader")
        self.assertEqual(named["step_before_ns"] - named["step_after_ns"], found["idle_gap"]["saved_ns"])

    def test_a_pageable_batch_takes_time_to_come_from_a_worker(self):
        def left_ns(route):
            job = Job()
            for _ in range(40):
                job.host(20_000, LOADER)
                job.copy(1, route, 10 << 20)
                job.train()
            return self.json_rows("whatif", self.write(job), "--no-gap", "DataLoader")[0]["step_after_ns"]

        more_ns = left_ns("HtoD (Pageable -> Device)") - left_ns("HtoD (Pinned -> Device)")
        self.assertAlmostEqual(more_ns, 3.1e6, delta=1e5)

    def test_checkpoints_lead_where_they_take_much_of_the_run(self):
        for steps, length in (range(9, 50, 10), 40_000), ([30], 2_000_000):
            found = self.findings(checkpointing(steps, length))[:2]  # not waiting may hide them as well
            (first,) = (finding for finding in found if finding["cause"] == "idle_gap")
            self.assert_has(first, range="save", count=len(steps))
            self.assertAlmostEqual(first["mean_saved_ns"] / (1000 * length * len(steps) / 59), 1, delta=0.05)

    def test_one_lesser_stall_does_not_lead_and_is_not_said_to_save_nothing(self):
        text = self.run_cutline("explain", self.write(checkpointing([30], 60_000))).stdout
        self.assertRegex(text, r"(?s)1\. The job is GPU-bound.*2\. saves 1\.0 ms of the mean step")

    def test_a_small_rare_stall_is_not_said_to_save_nothing(self):
        found = self.json_rows("explain", "--all", self.write(checkpointing([30], 12_000)))
        (gap,) = (finding for finding in found if finding["cause"] == "idle_gap")
        self.assertAlmostEqual(gap["mean_saved_ns"], 12e6 / 59, delta=2e4)

    def test_a_gap_is_not_credited_with_rare_stalls_before_the_same_call(self):
        job = Job()
        for step in range(60):
            if step % 20 == 9:
                job.host(400_000, "save")
            job.host(3000)
            job.train()
        found = {gap["range"]: gap for gap in self.findings(job) if gap["cause"] == "idle_gap"}
        self.assertAlmostEqual(found[None]["saved_ns"], 3e6, delta=1e5)
        self.assertIsNone(found[None]["mean_saved_ns"])
        self.assertAlmostEqual(found["save"]["mean_saved_ns"], 20e6, delta=1e6)

    def test_diff_sees_a_stall_that_the_median_hides(self):
        before = self.write(loading(lambda _: 50), "before.json")
        after = self.write(loading(lambda step: 30_000 if step % 4 == 1 else 50), "after.json")
        rows = self.json_rows("diff", before, after, "--report", "steps")
        self.assertEqual([row["name"] for row in rows[:2]], ["step", "step with outliers"])
        self.assertEqual(rows[0]["change_ns"], 0)
        self.assertAlmostEqual(rows[1]["change_ns"], 30e6 / 4, delta=7e5)
        self.run_cutline("diff", before, after, "--threshold", 5, status=1)
        once = self.write(loading(lambda step: 90_000 if step == 20 else 50), "once.json")
        self.run_cutline("diff", before, once, "--report", "steps", "--threshold", 5)

    def test_one_stall_more_than_before_fails_no_threshold(self):
        before, after = (
            self.write(loading(lambda step, at=at: 60_000 if step in at else 50), f"{len(at)}.json")
            for at in ((5, 15, 25), (5, 15, 25, 35))
        )
        self.run_cutline("diff", before, after, "--report", "steps", "--threshold", 5)

    def test_diff_does_not_take_waiting_less_often_for_a_longer_step(self):
        files = []
        for every, turns in (1, 200), (10, 300):
            job = Job()
            for step in range(turns):
                job.queue(lambda *times, job=job: job.scene.kernel("relax", *times), 400, 7)
                if step % every == every - 1:
                    job.queue(lambda *times, job=job: job.scene.kernel("residual", *times), 10, 7)
                    job.copy(2, "DtoH (Device -> Pinned)", 4)
                    job.wait()
                    job.host(100)
            files.append(self.write(job, f"every{every}.json"))
        done = self.run_cutline("diff", *files)
        self.assertRegex(done.stderr, "a step of the later run does the work of about 10 steps")
        self.assertNotIn("step", done.stdout)
        self.assertRegex(done.stdout, r"first GPU work to the last: .* for 600 → 360 operations")
        self.run_cutline("diff", *files[::-1], "--report", "steps", "--threshold", 5, status=1)
        screen = self.run_cutline("diff", *files, "--view", "--size", "200x40").stdout
        self.assertIn("The steps are not compared", screen)

    def test_a_profile_of_one_step_that_begins_idle_is_not_gpu_bound(self):
        job = Job()
        job.host(50_000, LOADER)
        job.train()
        job.scene.range("ProfilerStep#5", 999, job.now)
        found = self.findings(job)
        self.assert_has(found[0], cause="idle_gap", range=LOADER, saved_ns=None)
        self.assertAlmostEqual(found[0]["lost_ns"], 50e6, delta=1e5)
        self.assertNotIn("gpu_bound", [finding["cause"] for finding in found])

    def test_a_profile_of_one_step_that_ends_idle_is_not_gpu_bound(self):
        job = Job()
        job.train()
        job.host(20_000, LOADER)
        job.scene.range("ProfilerStep#5", 999, job.now)
        self.assert_has(self.findings(job)[0], cause="idle_gap", range=LOADER)

    def test_a_profile_of_one_step_shows_gpus_that_work_in_turn(self):
        job = Job()
        for device in range(4):
            job.scene.device, job.stream = device, 7 + device
            job.train()
        job.scene.range("ProfilerStep#5", 999, job.now)
        self.assertAlmostEqual(self.findings(job)[0]["saved_ns"], 3 * 1000 * WORK_US, delta=6e5)

    def test_workers_that_sleep_until_the_next_step_are_no_host_code(self):
        job = Job()
        for _ in range(20):
            woken = job.now + 20
            for device in range(4):
                job.scene.tid, job.scene.device, job.now = 10 + device, device, woken + 50 * device
                for _ in range(20):
                    job.queue(lambda *times: job.scene.kernel("gemm", *times), 200, 7 + device)
            job.scene.tid, job.scene.device, job.now = 1, 0, job.now + 20
            job.wait("cudaDeviceSynchronize")
            job.queue(lambda *times: job.scene.kernel("adam", *times), 3000, 7)
            job.wait("cudaDeviceSynchronize")
        (faster,) = self.json_rows("whatif", self.write(job), "--faster", "adam=2")
        self.assertAlmostEqual(faster["step_before_ns"] - faster["step_after_ns"], 1.5e6, delta=1e5)
        self.assertNotIn("outside CUDA", self.findings(job)[0]["title"])

    def test_two_gpus_that_work_in_turn_make_one_step(self):
        job = Job()
        for _ in range(30):
            for device in 0, 1:
                job.scene.device, job.stream = device, 7 + device
                job.train()
        (step, *_) = self.json_rows("stats", self.write(job), "--report", "steps")
        self.assertAlmostEqual(step["median_ns"], 2 * 1000 * WORK_US, delta=4e5)
        first = self.findings(job)[0]
        self.assertEqual(first["whatif"], ["--no-wait", "cudaStreamSynchronize"])
        self.assertAlmostEqual(first["saved_ns"], 1000 * WORK_US, delta=4e5)
        self.assertIn("summed over the GPUs", first["text"])

    def test_a_cost_that_only_most_steps_pay_is_saved_by_its_mean(self):
        job = loading(lambda step: (0, 0, 4000, 5000, 3000, 4000, 0)[step % 7])
        (saving,) = self.json_rows("whatif", self.write(job), "--faster", LOADER + "=1000")
        self.assertAlmostEqual(saving["step_before_ns"] - saving["step_after_ns"], 16e6 / 7, delta=2e5)

    def test_a_few_parts_with_names_of_their_own_are_no_steps(self):
        for names, steps in (("a", "b", "c"), 0), (("warm-up", "run", "run"), 3):
            job = Job()
            for name in names:
                began = job.now
                job.train(WORK_US * (3 if name == names[0] else 1))
                job.scene.range(name, began, job.now - 1)
            self.assertEqual(len(self.json_rows("steps", self.write(job), "--infer")), steps)

    def test_the_kernel_that_caps_a_faster_one_is_named(self):
        for beside_us, is_named in (7000, True), (1000, False):
            job = Job()
            for _ in range(20):
                job.queue(lambda *times, job=job: job.scene.kernel("forces", *times), 8000, 7)
                job.queue(lambda *times, job=job: job.scene.kernel("neighbours", *times), beside_us, 8)
                job.wait("cudaDeviceSynchronize")
            self.assertEqual(
                "Then neighbours, which runs beside it" in self.findings(job)[0]["text"], is_named
            )

    def test_pytorch_is_known_by_its_stacks_where_it_runs_only_a_library(self):
        remedies = " ".join(
            row["remedy"] for row in self.json_rows("explain", SOURCE / "lessons/loader/trace.db")
        )
        self.assertIn(".item()", remedies)
        self.assertNotIn("cudaMallocHost", remedies)

    def test_outliers_that_take_most_of_the_time_are_described(self):
        job = Job()
        for step in range(100):
            if step % 20 == 10:
                job.queue(lambda *times: job.scene.kernel("prefill", *times), 500_000, 7)
            job.train()
        text = " ".join(self.run_cutline("explain", self.write(job)).stdout.split())
        self.assertIn(
            "Outliers take most of the time (the longest: 1 more operation (500 ms): prefill)", text
        )

    def test_a_prediction_says_that_it_keeps_an_inferred_wait_for_another_thread(self):
        job, made, trained = Job(), 1000, 1000
        for _ in range(40):
            job.scene.tid, job.now, job.free = 2, made + 12_000, {}
            job.copy(1500, stream=9)
            job.wait()
            made = job.now
            job.scene.tid, job.now = 1, max(trained, made + 30)
            job.compute()
            job.wait()
            trained = job.now
        done = self.run_cutline("whatif", self.write(job), "--no-gap", "cudaMemcpyAsync")
        self.assertIn("still wait for another thread", done.stdout)

    def test_steps_that_vary_or_slow_down_are_no_warm_up(self):
        for scale_of in (lambda step: [1, 4, 2, 1, 1][step % 5]), (lambda step: 1 if step < 18 else 2):
            job = Job()
            for step in range(40):
                job.train(WORK_US * scale_of(step))
            steps = self.json_rows("steps", self.write(job))
            self.assertNotIn("warm_up", [step["phase"] for step in steps[1:]])
            mean_ms = sum(step["duration_ns"] for step in steps[1:]) / 39e6
            text = " ".join(self.run_cutline("explain", self.write(job)).stdout.split())
            self.assertIn(f"the mean step is {mean_ms:.1f} ms", text)

    def test_loops_side_by_side_are_timed_thread_by_thread(self):
        for marks in True, False:
            scene, jobs = Scene(), []
            for tid in 1, 2:
                scene.tid = tid
                jobs.append(Job(scene, stream=6 + tid, now=1000 * tid))
            for _ in range(30):
                for scene.tid, job in enumerate(jobs, 1):
                    began = job.now
                    job.host(6000)
                    job.train(800)
                    if marks:
                        scene.range("step", began, job.now - 1)
            steps = self.json_rows("steps", self.write(jobs[0]))
            self.assertEqual(len(steps), 30)
            self.assertEqual({step["duration_ns"] for step in steps[1:]}, {1000 * (jobs[1].now - began)})
            self.assertIn(
                "side by side", " ".join(self.run_cutline("explain", self.write(job)).stdout.split())
            )

    def test_threads_that_take_turns_run_one_loop(self):
        job = Job()
        for step in range(30):
            job.scene.tid, began = 1 + step % 3, job.now
            job.train()
            job.scene.range("step", began, job.now - 1)
        self.assertEqual(len(self.json_rows("steps", self.write(job))), 30)

    def test_copies_that_overlap_already_are_not_told_to(self):
        for stream, remedy in (9, "already run beside"), (7, "let the copies overlap"):
            job = Job()
            for _ in range(20):
                job.copy(30_000, size=1 << 30, stream=stream)
                job.compute()
                job.wait("cudaDeviceSynchronize")
            self.assertIn(remedy, self.findings(job)[0]["remedy"])

    def test_a_single_step_gives_savings_of_the_whole(self):
        job = Job()
        for _ in range(10):
            job.host(7000, "load")
            job.train()
        job.scene.range("ProfilerStep#1", 900, job.now)
        self.assertRegex(self.run_cutline("explain", self.write(job)).stdout, r"1\. saves [\d.]+ ms \(")

    def test_a_graph_does_not_swallow_a_long_call(self):
        job = Job()
        for _ in range(20):
            start = job.now
            job.compute(40)
            job.scene.call("cudaLaunchKernel", job.now, job.now + 20_000)
            job.scene.op("slow", job.now + 20_005, job.now + 20_010)
            job.now += 20_020
            job.compute(40)
            job.scene.range("step", start, job.now)
        (row,) = self.json_rows("whatif", self.write(job), "--graph", "step")
        self.assertGreater(row["step_after_ns"], 20e6)

    def test_a_burst_of_launches_beside_a_long_kernel_is_not_the_loop(self):
        job = Job()
        job.queue(lambda *times: job.scene.kernel("solve", *times), 200_000, 7)
        for _ in range(300):
            job.queue(lambda *times: job.scene.kernel("tiny", *times), 2, 7)
        job.wait()
        self.assertEqual(self.json_rows("steps", self.write(job)), [])

    def test_the_example_of_a_gap_says_how_long_the_gpu_was_idle(self):
        job = loading(lambda _: 7000)
        (gap,) = (finding for finding in self.findings(job)[:2] if finding["cause"] == "idle_gap")
        text = self.run_cutline("explain", self.write(job), "--id", str(gap["example"])).stdout
        self.assertIn("The GPU had been idle for 7.0 ms", " ".join(text.split()))

    def test_gaps_in_a_graph_whose_nodes_are_not_numbered_may_be_lost_work(self):
        for node, word in ({}, "idle or lost"), ({"graph node id": 1}, "idle  "):
            job = Job()
            for _ in range(10):
                job.scene.call("cudaGraphLaunch", job.now, job.now + 10)
                job.scene.op("first", job.now + 20, job.now + 1000, **node)
                job.scene.op("last", job.now + 5000, job.now + 6000, **node)
                job.free[7], job.now = job.now + 6000, job.now + 15
                job.wait()
            self.assertIn(word, self.run_cutline("steps", self.write(job)).stdout)
            screen = self.run_cutline("view", self.write(job), "--size", "200x40").stdout
            self.assertEqual("idle or lost 4.0 ms" in screen, not node)
            report = self.run_cutline("stats", self.write(job), "--report", "idle").stdout
            self.assertEqual("idle or lost" in report, not node)

    def test_no_query_of_a_prediction_waits(self):
        job = Job()
        for _ in range(6):
            job.compute()
            while job.now < job.free[7] + 500:
                result = 0 if job.now > job.free[7] else 600
                job.scene.call("cudaStreamQuery", job.now, job.now + 4, result=result)
                job.now += 500
        self.run_cutline("whatif", self.write(job), "--faster", "forward=2", "-o", self.trace)
        self.assertEqual(
            self.value("SELECT max(end_ns - start_ns) FROM calls WHERE name LIKE '%Query'"), 4000
        )


if __name__ == "__main__":
    unittest.main()
