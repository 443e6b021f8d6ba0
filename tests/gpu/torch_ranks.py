"""Three ranks with real NCCL on one GPU, of which one may be late.

usage: torchrun --nproc-per-node 3 --master-addr 127.0.0.1 torch_ranks.py JOB LATE_RANK...

JOB is `train` (data-parallel), `hang` (the late rank stops in the fifth step), `layouts` (a pipeline,
sub-groups and grouped calls), `graph` (collectives replayed in a CUDA graph) or `ring` (each rank posts a
receive well before its send). It runs once for each late rank, which -1 makes none, and rank 0 marks the
start and end of each run.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

RANK = int(os.environ["RANK"])
STEPS = 13
# NCCL refuses two ranks on one GPU of one host, so each rank claims a host of its own.
os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")


def train():
    layers = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4))).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(64, 256, device="cuda")
    while True:
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


def layouts():
    groups = [(members, dist.new_group(members)) for members in ([0, 1], [1, 2])]
    values, inbox, other = (torch.ones(size, device="cuda") for size in (1 << 18, 1 << 18, 1 << 10))
    while True:
        if RANK > 0:
            dist.recv(inbox, RANK - 1)
        values.mul_(0.5)
        if RANK < 2:
            dist.send(values, RANK + 1)
        for members, group in groups:
            if RANK in members:
                dist.all_reduce(values, group=group)
        ring = [dist.P2POp(dist.isend, values, (RANK + 1) % 3), dist.P2POp(dist.irecv, inbox, (RANK - 1) % 3)]
        for work in dist.batch_isend_irecv(ring):
            work.wait()
        with dist._coalescing_manager():
            dist.all_reduce(values)
            dist.all_reduce(other)
        dist.broadcast(other, 1)
        yield other.sum().item()


def graph():
    values, gathered = torch.ones(1 << 16, device="cuda"), torch.ones(3 << 16, device="cuda")

    def body():
        values.mul_(0.25)
        dist.all_reduce(values)
        dist.all_gather_into_tensor(gathered, values)

    body()
    torch.cuda.synchronize()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        body()
    while True:
        captured.replay()
        yield torch.cuda.synchronize()


def ring():
    groups = [dist.new_group([rank, (rank + 1) % 3]) for rank in range(3)]
    values, inbox = torch.ones(1 << 10, device="cuda"), torch.ones(1 << 10, device="cuda")
    moves = [
        lambda: dist.irecv(inbox, (RANK - 1) % 3, groups[RANK - 1]),
        lambda: dist.isend(values, (RANK + 1) % 3, groups[RANK]),
    ]
    for move in moves if RANK else reversed(moves):  # the first of each blocks until it has a connection
        move().wait()
    inbox.sum().item()
    print("ready", flush=True)
    while True:
        receipt = moves[0]()
        time.sleep(0.1)
        moves[1]().wait()
        receipt.wait()
        yield inbox.sum().item()


def load(is_late):
    time.sleep(0.08 if is_late else 0.002)


def stop():
    print("stuck", flush=True)
    time.sleep(600)


def mark(text):
    if RANK == 0:
        torch.cuda.nvtx.mark(text)


def main(job, *late_ranks):
    dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
    steps = {"train": train, "hang": train, "layouts": layouts, "graph": graph, "ring": ring}[job]()
    next(steps)
    next(steps)
    for late_rank in map(int, late_ranks):
        mark(f"from {late_rank}")
        for step in range(STEPS):
            if (job, step, late_rank) == ("hang", 4, RANK):
                stop()
            load(late_rank == RANK)
            next(steps)
        mark(f"to {late_rank}")
    del steps  # NCCL keeps a communicator until its graphs are freed
    dist.destroy_process_group()


main(*(word for word in sys.argv[1:] if not word.startswith("--")))
