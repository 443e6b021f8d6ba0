"""Waiting, blame and refusals, on PyTorch profiles of a few ranks. Times are microseconds."""

import json
import unittest

from case import CutlineTest
from job import Job
from scene import Scene

US = 1000


class Profiles(CutlineTest):
    def begin(self, count, hosts=None):
        self.scenes = [
            Scene(
                distributedInfo={"rank": rank, "world_size": count},
                baseTimeNanoseconds=17 * 10**17,
                host_name=hosts[rank] if hosts else "node",
            )
            for rank in range(count)
        ]

    def work(self, rank, start, end, stream=7):
        self.scenes[rank].kernel("gemm", start - 12, start, end, stream)

    def reduce(self, starts, end, elements=256, **more):
        """`starts` is by rank."""
        group = str(sorted(starts))
        args = {"Collective name": "allreduce", "In msg nelems": elements, "dtype": "Half"}
        args |= {"Process Group Name": group, "Process Group Ranks": group, **more}
        for rank, start in starts.items():
            self.scenes[rank].kernel("ncclDevKernel_AllReduce_Sum_f16", start - 12, start, end, **args)

    def files(self):
        return [scene.write(self.folder / f"{rank}.json") for rank, scene in enumerate(self.scenes)]

    def columns(self, files, *keys):
        rows = self.json_rows("stats", *files, "--report", "ranks")
        return [[row[key] for row in rows] for key in keys]

    def figures(self, files, key, *more):
        return [row[key] for row in self.json_rows("stats", *files, "--report", "ranks", *more)]

    def chain(self):
        """Rank 0 keeps rank 1 waiting for 4 ms, which then keeps rank 2 waiting as long."""
        self.begin(3)
        self.reduce({0: 900, 1: 900, 2: 900}, 1000)
        for rank, end in enumerate([6000, 2000, 3100]):
            self.work(rank, 1000, end)
        self.reduce({0: 6000, 1: 2000}, 6100)
        self.work(1, 6100, 7100)
        self.reduce({1: 7100, 2: 3100}, 7300, 1024)
        return self.files()

    def test_a_rank_that_waited_elsewhere_passes_the_blame_on(self):
        files = self.chain()
        waited, caused, late = self.columns(files, "waited_ns", "caused_ns", "late_ns")
        self.assertEqual(waited, [0, 4000 * US, 4000 * US])
        self.assertEqual(caused, [8000 * US, 0, 0])
        self.assertEqual(late, [4000 * US, 0, 0])
        self.assertEqual(self.figures(files, "waited_ns", "--from", "6.5ms"), [None, 0, 4000 * US])

    def test_each_collective_splits_into_waiting_and_transfer(self):
        keys = "group", "bytes", "ranks", "last_rank", "wait_ns", "transfer_ns", "match"
        rows = self.json_rows("stats", *self.chain(), "--report", "collectives")
        self.assertEqual(
            [tuple(row[key] for key in keys) for row in rows[1:]],
            [
                ("[0, 1]", 512, 2, 0, 4000 * US, 100 * US, "exact"),
                ("[1, 2]", 2048, 2, 1, 4000 * US, 200 * US, "exact"),
            ],
        )

    def test_the_path_crosses_to_the_late_rank(self):
        (path,) = self.json_rows("path", *self.chain())
        long = [(part["rank"], part["on_path_ns"]) for part in path["steps"] if part["name"] == "gemm"]
        self.assertEqual(long, [(0, 5000 * US), (1, 1000 * US)])

    def test_only_a_change_to_the_late_rank_saves_time(self):
        files = Job(late={1: 5000}).write(self.folder)

        def saved_us(*change):
            (prediction,) = self.json_rows("whatif", *files, *change)
            return (prediction["step_before_ns"] - prediction["step_after_ns"]) / US

        self.assertEqual(saved_us(), 0)
        self.assertAlmostEqual(saved_us("--on-time", 0), 0, delta=50)
        self.assertAlmostEqual(saved_us("--on-time", 1), 5000, delta=100)
        self.assertAlmostEqual(saved_us("--on-time", 1, "--faster", "backward=2"), 6000, delta=150)
        refusal = self.run_cutline("whatif", *files, "--on-time", 3, status=1).stderr
        self.assertIn("no rank is named 3", refusal)

    def test_computing_beside_a_collective_hides_it(self):
        self.begin(2)
        self.reduce({0: 1000, 1: 1000}, 2000)
        self.work(0, 1300, 2500, stream=8)
        self.assertEqual(self.figures(self.files(), "exposed_ns"), [300 * US, 1000 * US])

    def test_a_message_in_a_group_of_two_needs_no_peer(self):
        self.begin(3)
        for name, rank, start, pair in (
            ("send", 0, 5000, "[0, 1]"),
            ("recv", 1, 1000, "[0, 1]"),
            ("send", 1, 6000, "[1, 2]"),
            ("recv", 2, 1000, "[1, 2]"),
        ):
            args = {"Collective name": name, "Process Group Ranks": pair}
            end = 5100 if pair == "[0, 1]" else 6100
            self.scenes[rank].kernel("ncclDevKernel_SendRecv", start - 12, start, end, **args)
        self.assertEqual(self.figures(self.files(), "caused_ns"), [8000 * US, 1000 * US, 0])

    def assert_unknown(self, files, reason):
        report = self.run_cutline("stats", *files, "--report", "ranks", "--json")
        rows = [json.loads(line) for line in report.stdout.splitlines()]
        self.assertEqual({row[key] for row in rows for key in ("waited_ns", "caused_ns")}, {None})
        self.assertIn(reason, report.stderr)
        self.assertIn(reason, self.run_cutline("whatif", *files, "--on-time", 0, status=1).stderr)
        self.assertNotIn("late_rank", [finding["cause"] for finding in self.json_rows("explain", *files)])

    def other_run(self, **differences):
        folder = self.folder / "other"
        folder.mkdir()
        return Job(seed=1, **differences).write(folder)

    def test_a_missing_rank_is_named(self):
        for labels in "numbered", "bare":
            files = Job(late={2: 5000}, labels=labels).write(self.folder)
            self.assert_unknown(files[::2], "Rank 1 of the job's 3 is missing")
        self.assert_unknown(files[:1], "Ranks 1 and 2 of the job's 3 ranks are missing")

    def test_a_duplicate_rank_is_named(self):
        files = Job().write(self.folder) + self.other_run()[1:2]
        self.assert_unknown(files, "Rank 1 is there more than once")

    def test_recordings_that_do_not_overlap_are_not_matched(self):
        files = Job().write(self.folder)[:2] + self.other_run(offsets={2: 60 * 10**6})[2:]
        self.assert_unknown(files, "The recordings do not overlap")

    def test_ranks_of_jobs_of_different_sizes_are_not_matched(self):
        files = Job().write(self.folder)[:2] + self.other_run(replicas=4)[2:]
        self.assert_unknown(files, "different runs: rank 0 is one of 3 ranks, and rank 2 one of 4")

    def test_calls_that_differ_in_size_are_not_matched(self):
        self.begin(2)
        self.reduce({0: 1000, 1: 1500}, 2000, Seq=1)
        self.scenes[1].events[-1]["args"]["In msg nelems"] = 7
        self.assert_unknown(self.files(), "their kind, size or time differs")

    def test_a_clock_is_corrected_only_between_machines(self):
        for hosts, wanted in ({0: "a", 1: "a", 2: "b"}, 7000), ({}, 7000), (dict.fromkeys(range(3), "a"), 0):
            files = Job(late={0: 9000}, offsets={2: -7000}, hosts=hosts).write(self.folder)
            self.assertAlmostEqual(self.figures(files, "clock_offset_ns")[2], wanted * US, delta=5 * US)
            warnings = self.run_cutline("stats", *files).stderr
            self.assertEqual("They now agree to about" in warnings, wanted > 0)

    def test_ranks_that_may_take_turns_on_one_gpu_keep_their_clocks(self):
        for pid, wanted in (101, [0, 0]), (9000, [0, 2700 * US]):
            self.scenes = [
                Scene(distributedInfo={"rank": rank, "world_size": 2}, baseTimeNanoseconds=17 * 10**17)
                for rank in range(2)
            ]
            self.scenes[1].pid = pid
            for start in 10_000, 53_000, 90_000, 141_000:
                self.reduce({0: start, 1: start + 5000}, start + 20_000)
                self.scenes[1].events[-1]["dur"] -= 2700
                for rank in range(2):  # each has a turn, at the end of which a kernel is interrupted
                    turn = start + 21_000 + 2100 * rank
                    for at in range(turn, turn + 2000, 400):
                        self.work(rank, at, at + 390)
                    self.work(rank, turn + 2000, turn + 4300 - 1900 * rank)
            offsets, errors = self.columns(self.files(), "clock_offset_ns", "clock_error_ns")
            self.assertEqual(offsets, wanted)
            self.assertEqual(errors, [0, 50 * US if wanted[1] else 2700 * US])

    def test_a_clock_that_may_be_whole_steps_off_has_no_stated_error(self):
        offsets = {1: 9000, 2: 15_000}
        files = Job(jitter=0, labels="named", offsets=offsets, unrecorded={2: 1}).write(self.folder)
        self.assertEqual(self.columns(files, "clock_error_ns"), [[0, 50 * US, None]])
        self.assertIn("may be whole steps off", self.run_cutline("info", *files).stdout)

    def test_unnamed_groups_of_identical_steps_are_not_guessed_across_clocks(self):
        job = Job(2, 1, 2, jitter=0, labels="bare", blocking=True, layer_us=10_000, late={3: 50_000})
        job.offsets = {2: 27_000, 3: 27_000}
        refusal = self.run_cutline("whatif", *job.write(self.folder), "--on-time", 3, status=1).stderr
        self.assertIn("too alike to match them by time", refusal)
        job.offsets = {}
        self.assertEqual(self.json_rows("explain", *job.write(self.folder))[0]["rank"], 3)

    def test_unnamed_groups_of_identical_steps_are_matched_on_one_clock(self):
        job = Job(2, 3, jitter=0, labels="bare", blocking=True, layer_us=10_000, late={0: 150_000})
        offsets, late = self.columns(job.write(self.folder), "clock_offset_ns", "late_ns")
        self.assertEqual(offsets, [0] * 6)
        self.assertEqual(late.index(max(late)), 0)

    def test_messages_that_lay_in_buffers_do_not_blur_the_clocks(self):
        job = Job(1, 3, microbatches=6, alternates=True, late={2: 47_000}, offsets={1: 29_000, 2: 61_000})
        (offsets,) = self.columns(job.write(self.folder), "clock_offset_ns")
        for rank, offset_ns in enumerate(offsets):
            self.assertAlmostEqual(offset_ns, -job.offsets.get(rank, 0) * US, delta=50 * US)


if __name__ == "__main__":
    unittest.main()
