#!/usr/bin/env python3
"""Holds whatif to the truth: records a program, prints the prediction, and only then records its fix.

usage: bench/predictions.py CUTLINE FOLDER [NAME...], with a GPU, nvcc, torchvision and transformers
The host's speed differs from one process to the next, so one process runs both forms, in turns. Each
figure is the median of the rounds, and an error a share of the step before the fix. FOLDER keeps the traces.
"""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Report

SOURCES = Path(__file__).resolve().parents[1] / "tests/gpu"
JOBS = SOURCES / "torch_fixes.py"
READ_BACK = next(n for n, line in enumerate(JOBS.read_text().splitlines(), 1) if ".item()" in line)
ROUNDS = 9
WINDOW = "700ms"
SETTLE_S = 0.2
# Each program's change, and the error allowed, in per cent.
CHANGES = {
    "finetune": (f"--no-wait {JOBS.name}:{READ_BACK}", 3),
    "classify": ("--pinned", 10),
    "recurrent": ("--graph step", 10),
    "embed": ("--faster count_words=3", 3),
    "augment": ("--no-gap DataLoader", 3),
    "heat": ("--no-wait cudaMemcpy", 3),
    "galaxy": ("--faster forces=4", 3),
}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Job:
    """All jobs start together, which shares the wait for their imports, and then run one at a time."""

    def __init__(self, cutline: str, folder: Path, name: str) -> None:
        self.cutline, self.folder, self.name, self.pid = cutline, folder, name, 0
        program: list[str | Path] = [folder / "fixes"] if name in ("heat", "galaxy") else ["python3", JOBS]
        command = [cutline, "record", "--standby", "--", *program, name]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)

    def hold_when_ready(self) -> None:
        assert self.process.stdout
        self.pid = int(self.process.stdout.readline())
        os.kill(self.pid, signal.SIGSTOP)

    def record(self, label: str, *change: str) -> dict[str, float]:
        """Gives whatif's figures for a window of the form that runs now."""
        trace = self.folder / f"{self.name}-{label}.db"
        time.sleep(SETTLE_S)
        output(self.cutline, "attach", str(self.pid), "-d", WINDOW, "-f", "-o", trace)
        figures: dict[str, float] = json.loads(output(self.cutline, "whatif", trace, *change, "--json"))
        if figures["step_before_ns"] is None:
            sys.exit(
                f"{trace} has no steps, as when the host stalls for most of the window; run {self.name} again"
            )
        return figures

    def measure(self, turn: int, change: str) -> list[float]:
        predicted = self.record(str(turn), *change.split())
        row = [predicted[f"step_{part}_ns"] / 1e6 for part in ("before", "after", "after_low", "after_high")]
        print(self.name, change, "{:.3f} ms, predicted {:.3f} ({:.3f} to {:.3f});".format(*row), flush=True)
        os.kill(self.pid, signal.SIGUSR1)
        row.append(self.record(f"fixed-{turn}")["step_before_ns"] / 1e6)
        os.kill(self.pid, signal.SIGUSR1)
        print(f"  fixed {row[-1]:.3f} ms", flush=True)
        return row

    def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


def main(cutline: str, folder: Path, names: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    output("nvcc", "-O2", "-g", "-arch=native", SOURCES / "fixes.cu", "-o", folder / "fixes")
    report = Report()
    with contextlib.ExitStack() as ending:
        jobs = [Job(cutline, folder, name) for name in names or CHANGES]
        for job in jobs:
            ending.callback(job.end)
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(Job.hold_when_ready, jobs))
        for job in jobs:
            change, allowed = CHANGES[job.name]
            os.kill(job.pid, signal.SIGCONT)
            rows = [job.measure(turn, change) for turn in range(ROUNDS)]
            job.end()
            before, after, _, _, true = map(statistics.median, zip(*rows, strict=True))
            report.at_most(f"{job.name}: error", 100 * abs(after - true) / before, allowed, "%")
    return report.status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]) if sys.argv[2:] else __doc__)
