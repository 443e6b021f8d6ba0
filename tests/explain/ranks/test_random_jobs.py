"""Plants a late rank in simulated jobs of many layouts, and finds it."""

import os
import random
import statistics
import unittest
from dataclasses import replace
from itertools import pairwise

from case import CutlineTest
from job import Job, Rank

SEEDS = range(int(os.environ.get("CUTLINE_SEEDS", 8)))
LAYOUTS = [(2, 1, 1), (5, 1, 1), (2, 1, 2), (3, 1, 2), (1, 3, 1), (1, 4, 1), (2, 3, 1), (2, 2, 2)]


def healthy_job(seed):
    draw = random.Random(seed)
    job = Job(*LAYOUTS[seed % len(LAYOUTS)], draw.randint(1, 3), meets=draw.random() < 0.5, seed=seed)
    job.labels = draw.choice(["numbered", "named", "bare"])
    job.blocking = job.labels == "bare" or draw.random() < 0.3
    if job.labels == "bare":  # unnamed groups are told apart by kernels that end over 100 us apart
        job.layer_us = 10_000
    machines = [draw.randrange(-40_000, 40_000) for _ in range(job.size)]
    per_machine = draw.choice([1, 2, job.size])
    job.offsets = {rank: machines[rank // per_machine] for rank in range(job.size)}
    if draw.random() < 0.5:
        job.hosts = {rank: f"node{rank // per_machine}" for rank in range(job.size)}
    if draw.random() < 0.3:
        job.unrecorded = {draw.randrange(job.size): 1}
    if job.stages > 1 and job.labels != "bare" and draw.random() < 0.5:
        job.alternates, job.microbatches = True, 2 * job.microbatches
    return job


def step_ns(job):
    return 1000 * statistics.median(end - start for start, end in pairwise(job.run()[0].step_ends))


class RandomJobs(CutlineTest):
    def ranks_of(self, job):
        self.run_cutline("import", "-f", *job.write(self.folder), "-o", self.trace)
        return self.json_rows("stats", self.trace, "--report", "ranks")

    def blamed(self):
        findings = self.json_rows("explain", self.trace, "--all")
        return [finding["rank"] for finding in findings if finding["cause"] == "late_rank"]

    def step_on_time_ns(self, rank):
        return self.json_rows("whatif", self.trace, "--on-time", rank)[0]["step_after_ns"]

    def assert_clocks_are_corrected(self, job, rows):
        first = rows[0]["clock_offset_ns"] + 1000 * job.offsets[0]
        for row in rows:
            if row["clock_error_ns"] is None and job.alternates and job.unrecorded:
                continue  # buffered messages do not show which steps a shorter recording lacks
            left_ns = abs(row["clock_offset_ns"] + 1000 * job.offsets[row["rank"]] - first)
            self.assertLessEqual(left_ns, row["clock_error_ns"] + rows[0]["clock_error_ns"] + 5000)
            self.assertLess(row["clock_error_ns"], 1_000_000)

    def test_the_late_rank_is_found_and_its_cost_predicted(self):
        for seed in SEEDS:
            healthy, draw = healthy_job(seed), random.Random(-seed)
            culprit, healthy_ns = draw.randrange(healthy.size), step_ns(healthy)
            stall = {"late": {culprit: round(healthy_ns * draw.uniform(1, 2) / 1000)}}
            job = replace(healthy, **draw.choice([stall, {"slow": {culprit: draw.uniform(2.5, 4)}}]))
            with self.subTest(job=job):
                rows = self.ranks_of(job)
                self.assert_clocks_are_corrected(job, rows)
                for key in "late_ns", "caused_ns":
                    self.assertEqual(max(rows, key=lambda row, key=key: row[key])["rank"], culprit, key)
                self.assertEqual(self.blamed(), [culprit])
                # Without arguments a send looks like a receive, which blurs where a stage lost its time.
                is_blurred = job.labels == "bare" and job.stages > 1
                allowed_ns = (step_ns(job) if is_blurred else healthy_ns) / 10
                self.assertAlmostEqual(self.step_on_time_ns(culprit), healthy_ns, delta=allowed_ns)

    def test_the_range_of_a_pipeline_holds_the_truth(self):
        for labels, trouble in (
            ("bare", {"slow": {1: 3}}),
            ("bare", {"late": {2: 200_000}}),
            ("named", {"slow": {1: 3}}),
        ):
            healthy = Job(1, 3, 1, microbatches=2, layer_us=10_000, labels=labels, blocking=True)
            self.ranks_of(replace(healthy, **trouble))
            (culprit,) = next(iter(trouble.values()))
            (found,) = self.json_rows("whatif", self.trace, "--on-time", culprit)
            low_ns, high_ns = found["step_after_low_ns"], found["step_after_high_ns"]
            self.assertTrue(
                low_ns < step_ns(healthy) < high_ns < found["step_before_ns"], (labels, trouble, found)
            )

    def test_offsets_that_outlast_turns_on_one_gpu_are_corrected(self):
        """No host is stated, and the waits are so long that the times could be right as they stand."""
        healthy = Job(5, microbatches=3, layer_us=10_000, labels="bare", blocking=True)
        job = replace(healthy, slow={4: 3.9}, offsets={0: 0, 1: -29_000, 2: -29_000, 3: 17_000, 4: -38_000})
        self.assert_clocks_are_corrected(job, self.ranks_of(job))
        self.assertEqual(self.blamed(), [4])
        self.assertAlmostEqual(self.step_on_time_ns(4), step_ns(healthy), delta=step_ns(healthy) / 20)

    def test_offsets_of_about_a_turn_are_corrected_where_the_ranks_cannot_share_a_gpu(self):
        """No host is stated, and in each job just one thing rules out turns."""
        for reason, healthy, offsets in (
            ("quick all-reduces", Job(layer_us=10, labels="named"), {0: 0, 1: -2500, 2: 0}),
            ("no gap of a turn", Job(layer_us=10, transfer_us=4000), {0: 0, 1: 900, 2: -700}),
            (
                "computing at once",
                Job(microbatches=4, layer_us=700, transfer_us=4000),
                {0: 0, 1: 2000, 2: -1000},
            ),
        ):
            with self.subTest(reason):
                job = replace(healthy, late={1: 6000}, offsets=offsets)
                self.assert_clocks_are_corrected(job, rows := self.ranks_of(job))
                self.assertLess(max(row["clock_error_ns"] for row in rows), 100_000)
                self.assertEqual(self.blamed(), [1])
                self.assertAlmostEqual(self.step_on_time_ns(1), step_ns(healthy), delta=step_ns(job) / 20)

    def test_ranks_on_several_devices_do_not_take_turns_on_one(self):
        class OnTwoDevices(Rank):
            def run(self):
                self.scene.device = self.number % 2
                return super().run()

        job = Job(4, layer_us=10, transfer_us=4000, late={1: 6000}, offsets={0: 0, 1: 0, 2: 3000, 3: 3000})
        job.rank_type = OnTwoDevices
        self.assert_clocks_are_corrected(job, rows := self.ranks_of(job))
        self.assertLess(max(row["clock_error_ns"] for row in rows), 100_000)

    def test_jitter_at_many_collectives_casts_no_doubt_on_a_long_stall(self):
        hosts = {rank: f"node{rank // 4}" for rank in range(8)}
        offsets = {rank: 3000 * (rank // 4) for rank in range(8)}
        self.ranks_of(Job(2, 1, 4, 8, labels="named", late={1: 20_000}, hosts=hosts, offsets=offsets))
        self.assert_has(self.json_rows("explain")[0], cause="late_rank", rank=1, inferred=False)

    def test_the_first_rank_is_not_blamed_for_the_others_clocks(self):
        offsets = {0: 88, 1: -2455, 2: -947, 3: 1488}
        rows = self.ranks_of(Job(2, 1, 2, 2, transfer_us=4000, labels="named", offsets=offsets))
        self.assertGreater(rows[1]["clock_error_ns"], 2_000_000)  # they may have taken turns on one GPU
        self.assertEqual(self.blamed(), [])

    def test_no_rank_of_a_healthy_job_is_late(self):
        for seed in SEEDS[::2]:
            job = healthy_job(seed + seed // len(LAYOUTS))
            with self.subTest(job=job):
                rows = self.ranks_of(job)
                self.assertLess(max(row["late_ns"] for row in rows), step_ns(job) / 2)
                self.assertEqual(self.blamed(), [])


if __name__ == "__main__":
    unittest.main()
