"""Simulates a job of many ranks, and writes a PyTorch profile for each. Times are microseconds.

Ranks form a grid of replicas, pipeline stages and shards. The shards of a stage reduce after each layer, the
stages hand microbatches on and back, and the replicas reduce their gradients. A collective's kernels start
when their own rank is ready, and all end one transfer after the last has started.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from scene import Scene

# By call: its kernel, and the blocks of that kernel's grid.
KERNELS = {
    "allreduce": ("AllReduce_Sum_f32", 16),
    "barrier": ("AllReduce_Sum_f32", 1),
    "allgather": ("AllGather", 8),
    "send": ("SendRecv", 2),
    "recv": ("SendRecv", 2),
    "exchange": ("SendRecv", 2),
}


@dataclass
class Job:
    replicas: int = 3
    stages: int = 1
    shards: int = 1
    microbatches: int = 1
    steps: int = 8
    layer_us: int = 1000  # of the forward pass; the backward pass takes twice as long
    transfer_us: int = 150
    alternates: bool = False  # once its pipeline is full, a stage runs one pass forwards and one backwards
    jitter: float = 0.02  # of each kernel's time; without it every step is the same
    meets: bool = False  # all ranks reduce once a step
    labels: str = "numbered"  # or "named", without `Seq`; or "bare", with no arguments at all
    blocking: bool = False  # each group has a stream, and the host waits for every kernel
    late: dict = field(default_factory=dict)  # by rank: how long its host stalls in each step
    late_in_turn: int = 0  # how long one rank's host stalls, another's in each step
    stall: tuple = (None, None, 0)  # a rank, one step, and how long its host stalls in that
    slow: dict = field(default_factory=dict)  # by rank: how many times as long its kernels take
    offsets: dict = field(default_factory=dict)  # by rank: how far its clock is ahead
    unrecorded: dict = field(default_factory=dict)  # by rank: how many steps its profile misses at first
    hosts: dict = field(default_factory=dict)
    seed: int = 0
    rank_type = None  # what simulates a rank, if not Rank

    @property
    def size(self):
        return self.replicas * self.stages * self.shards

    def step_of(self, rank):
        width = self.stages * self.shards
        stage = rank // self.shards % self.stages
        shards = tuple(range(rank - rank % self.shards, rank - rank % self.shards + self.shards))
        before = [rank - self.shards] * (stage > 0)
        after = [rank + self.shards] * (stage < self.stages - 1)
        yield "host", 100 + self.late.get(rank, 0)
        forward, backward = ("forward", 1, before, after), ("backward", 2, after, before)
        ahead = min(self.stages - stage, self.microbatches) if self.alternates else self.microbatches
        passes = [forward] * ahead + [backward, forward] * (self.microbatches - ahead) + [backward] * ahead
        for name, cost, sources, sinks in passes:
            yield from (("recv", (peer, rank)) for peer in sources)
            yield name, cost * self.layer_us * self.slow.get(rank, 1)
            yield "allgather", shards
            yield from (("send", (rank, peer)) for peer in sinks)
        yield "allreduce", tuple(range(rank % width, self.size, width))
        if self.meets:
            yield "barrier", tuple(range(self.size))
        yield "update", 300

    def run(self):
        """Returns the ranks, each with its `scene` and the ends of its steps."""
        arrivals = defaultdict(list)
        ranks = [(self.rank_type or Rank)(self, number, arrivals) for number in range(self.size)]
        running = [rank.run() for rank in ranks]
        while running:
            running = [each for each in running if next(each, False)]
        return ranks

    def write(self, folder):
        return [rank.scene.write(folder / f"rank{rank.number}.json") for rank in self.run()]


class Rank:
    def __init__(self, job, number, arrivals):
        self.job, self.number, self.arrivals = job, number, arrivals
        self.scene = Scene(
            distributedInfo={"rank": number, "world_size": job.size},
            baseTimeNanoseconds=17 * 10**17,
            **({"host_name": job.hosts[number]} if job.hosts else {}),
        )
        self.scene.pid += number
        self.random = random.Random(job.seed * 1000 + number)
        self.host = self.gpu = 10**6
        self.calls, self.streams = Counter(), {}
        self.step_ends, self.waited = [], 0

    def run(self):
        for step in range(self.job.steps):
            if step == self.job.unrecorded.get(self.number):
                self.scene.events.clear()
            began = self.host
            self.host += self.job.late_in_turn * (step % self.job.size == self.number)
            self.host += self.job.stall[2] * (self.job.stall[:2] == (self.number, step))
            for name, what in self.job.step_of(self.number):
                if name == "host":
                    self.host += what
                elif name not in KERNELS:
                    factor = 1 + self.job.jitter * self.random.uniform(-1, 1)
                    self.launch(name, self.ready() + round(what * factor))
                elif len(what) > 1:
                    yield from self.communicate(name, what)
            self.synchronise()
            self.scene.range("step", began, self.host)
            self.step_ends.append(self.gpu)
        for event in self.scene.events:
            event["ts"] += self.job.offsets.get(self.number, 0)

    def ready(self):
        return max(self.host + 15, self.gpu + 2)

    def launch(self, name, end, stream=7, **args):
        self.scene.kernel(name, self.host, self.ready(), end, stream, **args)
        self.host, self.gpu = self.host + 12, end
        if self.job.blocking:
            self.synchronise()

    def synchronise(self):
        end = max(self.host, self.gpu) + 3
        self.scene.call("cudaDeviceSynchronize", self.host, end)
        self.host = end + 2

    def communicate(self, name, members):
        self.calls[members, name in ("send", "recv")] += 1
        number = self.calls[members, name in ("send", "recv")]
        starts = self.arrivals[members, KERNELS[name], number]
        starts.append(self.ready())
        if name == "send" and self.job.alternates:  # it goes into a buffer, or two stages would deadlock
            starts = starts[-1:]
        else:
            while len(starts) < len(members):
                yield True
        self.waited += max(starts) - self.ready()
        stream = self.streams.setdefault(frozenset(members), 20 + len(self.streams))
        self.launch(
            f"ncclDevKernel_{KERNELS[name][0]}",
            max(starts) + self.job.transfer_us + (self.random.randrange(5) if self.job.jitter else 0),
            stream if self.job.blocking else 7,
            grid=[KERNELS[name][1], 1, 1],
            **self.arguments(name, members, number),
        )

    def arguments(self, name, members, number):
        if self.job.labels == "bare":
            return {}
        args = {"Collective name": name, "In msg nelems": 1024, "Out msg nelems": 1024, "dtype": "Float"}
        if name in ("send", "recv"):
            args |= {"Dst Rank": members[1]} if name == "send" else {"Src Rank": members[0]}
            members = range(self.job.size)
        elif self.job.labels == "numbered":
            args["Seq"] = number
        ranks = str(list(members))
        return args | {"Process Group Name": ranks, "Process Group Ranks": ranks, "Group size": len(members)}
