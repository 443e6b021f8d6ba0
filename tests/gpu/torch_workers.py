"""PyTorch in several processes. Each runs SIZE additions of its own, so that a test can count them.

usage: torch_workers.py fork | rank | profile | items
"""

import multiprocessing
import sys
import time

import torch

SIZE = 50


def work() -> None:
    values = torch.ones(1024, device="cuda")
    with torch.cuda.nvtx.range("work"):
        for _ in range(SIZE):
            values += 1
    torch.cuda.synchronize()


def run_workers(target: object, count: int) -> None:
    workers = [multiprocessing.get_context("fork").Process(target=target) for _ in range(count)]  # type: ignore[arg-type]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


def load_data() -> None:
    with torch.cuda.nvtx.range("load"):
        time.sleep(0.01)


def main(mode: str) -> None:
    if mode == "fork":
        run_workers(work, 2)  # before this process has touched CUDA
        work()
        run_workers(load_data, 2)  # and after, as a DataLoader's workers are
    elif mode == "items":
        values = torch.ones(1024, device="cuda")
        for _ in range(20 * SIZE):
            values.norm().item()
    elif mode == "profile":
        work()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
            work()
    work()


main(sys.argv[1])
