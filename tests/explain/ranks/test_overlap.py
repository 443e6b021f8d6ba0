"""Lateness and blame where ranks compute while their collectives wait, as those of real jobs do."""

import unittest
from collections import Counter

from case import CutlineTest
from job import Job, Rank

LAYERS = 4


class OverlappingRank(Rank):
    """Gives each kind of call a stream. It waits at once for all but sends and calls marked `async`."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.ends = Counter()

    def communicate(self, name, members):
        computed, self.gpu = self.gpu, max(self.gpu, self.ends[members])
        self.stream = self.streams.setdefault(members, 40 + len(self.streams))
        self.order_streams()
        yield from super().communicate(name, members)
        self.ends[members] = self.gpu
        if name == "send" or self.job.is_async(name, self.calls[members, False]):
            self.gpu = computed
        else:
            self.order_streams()

    def order_streams(self):
        for name in "cudaEventRecord", "cudaStreamWaitEvent":
            self.scene.call(name, self.host, self.host + 1)
            self.host += 2

    def launch(self, name, end, stream=7, **args):
        super().launch(name, end, self.stream if name.startswith("nccl") else stream, **args)

    def synchronise(self):
        self.gpu = max(self.gpu, *self.ends.values())
        super().synchronise()


class Pipeline(Job):
    """The ranks in `heads` run one more kernel in each forward pass."""

    rank_type, heads = OverlappingRank, ()

    def is_async(self, name, number):
        return False

    def step_of(self, rank):
        for name, what in super().step_of(rank):
            yield name, what
            if name == "forward" and rank in self.heads:
                yield "head", 1000


class Bucketed(Job):
    """Shards meet after each layer, and replicas reduce its gradients while the backward pass goes on."""

    rank_type = OverlappingRank

    def is_async(self, name, number):
        return name == "allreduce" and number % LAYERS

    def step_of(self, rank):
        first = rank - rank % self.shards
        yield "host", 100 + self.late.get(rank, 0)
        for _ in range(LAYERS):
            yield "backward", 2000 * self.slow.get(rank, 1)
            yield "allgather", tuple(range(first, first + self.shards))
            yield "allreduce", tuple(range(rank % self.shards, self.size, self.shards))
        yield "update", 300


class RunningAheadRank(OverlappingRank):
    """Computes up to two layers beyond its shards' collectives. Its replicas' follow those."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gathered = [0, 0]

    def communicate(self, name, members):
        computed = self.gpu
        if name == "allreduce":
            self.gpu = self.gathered[-1]
        yield from super().communicate(name, members)
        if name == "allgather":
            self.gathered.append(self.ends[members])
        is_last = name == "allreduce" and not self.job.is_async(name, self.calls[members, False])
        self.gpu = self.gpu if is_last else max(computed, self.gathered[-3])


class RunningAhead(Bucketed):
    rank_type = RunningAheadRank


class Overlap(CutlineTest):
    def look_at(self, job):
        """Returns the findings of late ranks, and each rank's lateness in a step in microseconds."""
        self.run_cutline("import", "-f", *job.write(self.folder), "-o", self.trace)
        self.ranks = self.json_rows("stats", self.trace, "--report", "ranks")
        found = [row for row in self.json_rows("explain", self.trace, "--all") if row["cause"] == "late_rank"]
        return found, [row["late_ns"] / job.steps / 1000 for row in self.ranks]

    def assert_only_late(self, job, culprit, late_us):
        (found,), lateness = self.look_at(job)
        self.assertEqual(found["title"], f"The other ranks wait for rank {culprit}")
        self.assertAlmostEqual(lateness.pop(culprit), late_us, delta=late_us / 8)
        self.assertLess(max(lateness), late_us / 20)
        return found

    def test_a_lead_that_is_kept_from_bucket_to_bucket_is_counted_once(self):
        self.assert_only_late(Bucketed(late={1: 5000}), 1, 5000)
        self.assertRegex(self.run_cutline("view", self.trace, "--print").stdout, r"rank 1 +\+(4\.9|5\.0) ms")
        found = self.assert_only_late(Bucketed(slow={1: 1.5}), 1, 4000)
        self.assertIn("its work ran 4.0 ms slower: backward", found["text"])

    def test_work_beside_a_slow_transfer_takes_no_lateness_back(self):
        for transfer_us in 4000, 5000, 6000, 8000:
            self.assert_only_late(Bucketed(late={1: 3500}, transfer_us=transfer_us), 1, 3500)

    def test_the_shards_beside_a_late_one_pass_the_blame_on(self):
        for trouble, late_us in ({"late": {1: 5000}}, 5000), ({"slow": {1: 1.5}}, 4000):
            self.assert_only_late(Bucketed(replicas=2, shards=3, **trouble), 1, late_us)
            caused = [row["caused_ns"] for row in self.ranks]
            self.assertGreater(caused[1], 0.9 * sum(caused))

    def test_shards_that_run_ahead_of_a_slow_one_are_not_late(self):
        for factor in 1.3, 1.6:
            job = RunningAhead(replicas=2, shards=4, slow={5: factor})
            self.assert_only_late(job, 5, 2000 * LAYERS * (factor - 1))

    def test_a_slow_rank_is_sped_up_throughout_and_not_before_its_last_bucket(self):
        found = self.assert_only_late(Bucketed(replicas=4, slow={1: 1.3}, transfer_us=1900), 1, 2400)
        self.assertAlmostEqual(found["saved_ns"], 2.4e6, delta=1.5e5)

    def test_one_more_long_launch_does_not_make_the_others_of_its_name_slower(self):
        class Saving(Job):
            def step_of(self, rank):
                yield from [("copy", 10), ("copy", 30_000)][: 1 + (rank == 0)]
                yield from super().step_of(rank)

        found = self.assert_only_late(Saving(), 0, 30_000)
        self.assertRegex(found["text"], r"it ran 1 more operation \((29\.|30\.)\d ms\): copy\. ")
        self.assertIn("Share its extra work", found["remedy"])

    def test_a_send_that_waits_makes_no_stage_late(self):
        found, lateness = self.look_at(Pipeline(1, 4, microbatches=8, meets=True))
        self.assertEqual(found, [])
        self.assertLess(max(lateness), 200)
        self.assertNotRegex(self.run_cutline("view", self.trace, "--print").stdout, r"rank \d +\+")

    def test_only_the_slow_stage_is_named(self):
        for stage in range(4):
            job = Pipeline(1, 4, microbatches=8, meets=True, slow={stage: 1.3})
            found = self.assert_only_late(job, stage, 7200)
            self.assertRegex(found["text"], r"its work ran 7\.\d ms slower")

    def test_a_stage_with_more_work_is_not_said_to_be_slower(self):
        job = Pipeline(1, 4, microbatches=8, meets=True)
        job.heads = (3,)
        found = self.assert_only_late(job, 3, 8000)
        self.assertRegex(
            found["text"], r"it ran 8 more operations \(8\.0 ms\): head\. Work that is only moved"
        )
        self.assertIn("Share its extra work", found["remedy"])


if __name__ == "__main__":
    unittest.main()
