"""Sends and receives in one kernel that names no peer, as batch_isend_irecv leaves them."""

import random
import unittest
from dataclasses import replace

from case import CutlineTest
from job import Job, Rank


class ExchangingRank(Rank):
    def communicate(self, name, members):
        if name != "exchange":
            yield from super().communicate(name, members)
            return
        sinks, sources = members
        routes = [(self.number, peer) for peer in sinks] + [(peer, self.number) for peer in sources]
        self.calls.update(routes)
        meetings = [self.arrivals[route, self.calls[route]] for route in routes]
        for starts in meetings:
            starts.append(self.ready())
        while any(len(starts) < 2 for starts in meetings):
            yield True
        if meetings:
            release = max(map(max, meetings))
            self.waited += release - self.ready()
            self.launch("ncclDevKernel_SendRecv", release + self.job.transfer_us + self.random.randrange(5))


class Exchanging(Job):
    rank_type, head_us = ExchangingRank, 0

    def step_of(self, rank):
        yield "host", 100 + self.late.get(rank, 0)
        yield from self.passes(rank)
        yield "barrier", tuple(range(self.size))
        yield "update", 300

    def layer(self, rank, name, cost):
        first = rank - rank % self.shards
        yield name, cost * self.layer_us * self.slow.get(rank, 1)
        if self.head_us and rank // self.shards % self.stages == self.stages - 1:
            yield "head", self.head_us
        yield "allgather", tuple(range(first, first + self.shards))


class Pipeline(Exchanging):
    """One pass forwards, one backwards. A stage sends and receives in one call where both go one way."""

    def passes(self, rank):
        stage = rank // self.shards % self.stages
        before, after = [rank - self.shards] * (stage > 0), [rank + self.shards] * (stage < self.stages - 1)
        ahead = self.stages - stage - 1
        yield "exchange", ([], before)
        for _ in range(ahead):
            yield from self.layer(rank, "forward", 1)
            yield "exchange", (after, [])
            yield "exchange", ([], before)
        for left in reversed(range(self.microbatches - ahead)):
            yield from self.layer(rank, "forward", 1)
            yield "exchange", (after, after)
            yield from self.layer(rank, "backward", 2)
            yield "exchange", (before, before if left else [])
        for _ in range(ahead):
            yield "exchange", ([], after)
            yield from self.layer(rank, "backward", 2)
            yield "exchange", (before, [])


class Interleaved(Exchanging):
    """Each batch goes round the stages twice. While all are busy, each sends on as it receives."""

    def passes(self, rank):
        for name, cost, way in ("forward", 1, 1), ("backward", 2, -1):
            place = range(self.stages)[::way].index(rank // self.shards)
            after, before = ((rank + side * way * self.shards) % self.size for side in (1, -1))
            yield "exchange", ([], [before] * (place > 0))
            for turn in range(2 * self.stages):
                yield from self.layer(rank, name, cost)
                sends = place < self.stages - 1 or turn < self.stages
                receives = turn < 2 * self.stages - 1 and (place > 0 or turn >= self.stages - 1)
                yield "exchange", ([after] * sends, [before] * receives)


class Ring(Exchanging):
    """Its stages hand blocks round, each sending to the next while it receives from the one before."""

    def passes(self, rank):
        width = self.stages * self.shards
        after, before = (rank - rank % width + (rank + way * self.shards) % width for way in (1, -1))
        for _ in range(2 * self.stages):
            yield from self.layer(rank, "attention", 1)
            yield "exchange", ([after], [before])


JOBS = [
    Pipeline(1, 4, 2, microbatches=6),
    Pipeline(2, 3, 2, microbatches=4, labels="named"),
    Pipeline(1, 5, 1, microbatches=8),
    Pipeline(1, 8, 1, microbatches=8, steps=6, transfer_us=1500),  # its middle stages transfer the most
    Interleaved(1, 4, 2),
    Ring(2, 4, 1),
    Ring(1, 5, 2),
]


def step_ns(job):
    ends = job.run()[0].step_ends
    return 1000 * (ends[-1] - ends[0]) / (len(ends) - 1)


class Exchanges(CutlineTest):
    def blamed(self, job, ranks=None):
        self.run_cutline("import", "-f", *job.write(self.folder)[:ranks], "-o", self.trace)
        self.findings = self.json_rows("explain", self.trace, "--all")
        return [finding for finding in self.findings if finding["cause"] in ("late_rank", "uneven_ranks")]

    def test_a_healthy_job_blames_nobody_and_its_bubbles_are_waiting(self):
        for job in JOBS[:5]:
            with self.subTest(job=job):
                self.assertEqual(self.blamed(job), [])
                for row, rank in zip(
                    self.json_rows("stats", self.trace, "--report", "ranks"), job.run(), strict=True
                ):
                    self.assertEqual(row["matched"], row["collectives"])
                    self.assertAlmostEqual(row["waited_ns"] / 1000, rank.waited, delta=rank.waited / 50)
                rows = self.json_rows("stats", self.trace, "--report", "collectives")
                self.assertLess(max(row["transfer_ns"] for row in rows), 2000 * job.transfer_us)

    def test_the_late_rank_alone_is_named_with_its_saving(self):
        for seed, healthy in enumerate(JOBS):
            culprit = random.Random(seed).randrange(healthy.size)
            for trouble in {"late": {culprit: 15_000}}, {"slow": {culprit: 1.5}}:
                job = replace(healthy, **trouble)
                with self.subTest(job=job):
                    (found,) = self.blamed(job)
                    self.assertEqual(found["title"], f"The other ranks wait for rank {culprit}")
                    self.assertAlmostEqual(
                        found["saved_ns"], step_ns(job) - step_ns(healthy), delta=step_ns(job) / 50
                    )

    def test_a_stall_is_cut_where_it_lies(self):
        """This one is no longer than the passes that the stage before makes meanwhile."""
        healthy = Pipeline(1, 4, 1, microbatches=6)
        job = replace(healthy, late={1: 3000})
        (found,) = self.blamed(job)
        self.assertAlmostEqual(found["saved_ns"], step_ns(job) - step_ns(healthy), delta=2e5)

    def test_a_slow_neighbour_does_not_hide_a_heavy_stage(self):
        healthy = Pipeline(2, 4, 1, microbatches=6)
        job = replace(healthy, slow={2: 1.3})
        job.head_us = 600
        (found,) = self.blamed(job)
        self.assertEqual(found["title"], "The other ranks wait for rank 2, rank 3 and rank 7")
        self.assertAlmostEqual(found["saved_ns"], step_ns(job) - step_ns(healthy), delta=step_ns(job) / 50)
        self.assertRegex(found["text"], r"head\. .* differs for rank 2\. .* its work ran 5\.\d ms slower")
        self.assertIn("Their causes differ", found["remedy"])

    def test_a_heavy_stage_is_told_to_give_up_layers(self):
        job = Pipeline(2, 4, 1, microbatches=6)
        job.head_us = 600
        (found,) = self.blamed(job)
        self.assertIn("give it fewer layers", found["remedy"])

    def test_a_shorter_recording_does_not_part_its_neighbours(self):
        healthy = Job(2, 2, 2, 2, layer_us=10_000, meets=True, labels="bare", blocking=True)
        for short in 6, 7:
            job = replace(healthy, slow={6: 3.3}, unrecorded={short: 1})
            (found,) = self.blamed(job)
            self.assertEqual(found["rank"], 6)
            self.assertAlmostEqual(
                found["saved_ns"], step_ns(job) - step_ns(healthy), delta=step_ns(job) / 10
            )

    def test_time_that_a_neighbour_did_not_record_counts_against_no_pair(self):
        for healthy, late, short in (
            (Pipeline(1, 4, 2, microbatches=8, layer_us=2000), 1, 2),
            (Interleaved(1, 4, 1, layer_us=2000), 3, 3),
        ):
            job = replace(healthy, late={late: 30_000}, unrecorded={short: 2})
            (found,) = self.blamed(job)
            self.assertEqual(found["rank"], late)
            self.assertAlmostEqual(found["saved_ns"], step_ns(job) - step_ns(healthy), delta=3e6)

    def test_one_step_blames_no_healthy_stage(self):
        for shards in 1, 2:
            healthy = Pipeline(2, 4, shards, microbatches=6, steps=1)
            self.assertEqual(self.blamed(healthy), [])
            (found,) = self.blamed(replace(healthy, slow={1: 1.5}))
            self.assertEqual(found["title"], "The other ranks wait for rank 1")

    def test_without_the_later_stages_waiting_and_savings_are_unknown(self):
        (found,) = self.blamed(Pipeline(1, 4, 2, microbatches=6, slow={1: 1.5}), ranks=4)
        self.assertIsNone(found["saved_ns"])
        self.assertRegex(found["text"], r"collectives (8\.9|9\.\d) ms later")
        (exposed,) = (finding for finding in self.findings if finding["cause"] == "exposed_communication")
        self.assertIn("waiting for other ranks is unknown", exposed["text"])


if __name__ == "__main__":
    unittest.main()
