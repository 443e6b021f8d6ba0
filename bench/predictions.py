#!/usr/bin/env python3
"""Holds whatif to the truth: records a program, prints the prediction, and only then records its fix.

usage: bench/predictions.py CUTLINE FOLDER [NAME...], with a GPU, nvcc, torchvision and transformers
The host's speed differs from one process to the next, so the two forms take turns and each figure is the
median of the rounds. An error is a share of the step before the fix. The recordings stay in FOLDER.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from harness import Report

SOURCES = Path(__file__).resolve().parents[1] / "tests/gpu"
JOBS = SOURCES / "torch_fixes.py"
READ_BACK = next(n for n, line in enumerate(JOBS.read_text().splitlines(), 1) if ".item()" in line)
ROUNDS = 3
# Each program's change, and the error allowed, in per cent.
CHANGES = {
    "finetune": (f"--no-wait {JOBS.name}:{READ_BACK}", 3),
    "classify": ("--pinned", 10),
    "recurrent": ("--graph step", 10),
    "embed": ("--faster count_words=3", 3),
    "heat": ("--no-wait cudaMemcpy", 3),
    "galaxy": ("--faster forces=4", 3),
}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Run:
    """All runs start together, which shares the wait for their imports, and then run one at a time."""

    def __init__(self, cutline: str, folder: Path, turn: int, *arguments: str) -> None:
        self.cutline, self.trace = cutline, folder / f"{'-'.join(arguments)}-{turn}.db"
        is_cuda = arguments[0] in ("heat", "galaxy")
        program: list[str | Path] = [folder / "fixes"] if is_cuda else ["python3", JOBS]
        command = [cutline, "record", "-f", "-o", self.trace, "--", *program, *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def await_ready(self) -> None:
        assert self.process.stdout and self.process.stdout.readline() == "ready\n", self.trace

    def finish(self, *change: str) -> dict[str, float]:
        """Lets it run, and gives whatif's figures beside the program's own mean step."""
        clock_ns = float(self.process.communicate()[0])
        figures = json.loads(output(self.cutline, "whatif", self.trace, *change, "--json"))
        return {"clock_ns": clock_ns, **figures}


def main(cutline: str, folder: Path, names: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    output("nvcc", "-O2", "-g", "-arch=native", SOURCES / "fixes.cu", "-o", folder / "fixes")
    rounds = {
        name: [(Run(cutline, folder, n, name), Run(cutline, folder, n, name, "fixed")) for n in range(ROUNDS)]
        for name in names or CHANGES
    }
    for run in (run for pairs in rounds.values() for pair in pairs for run in pair):
        run.await_ready()
    report = Report()
    for name, pairs in rounds.items():
        change, allowed = CHANGES[name]
        rows = []
        for plain, fixed in pairs:
            predicted = plain.finish(*change.split())
            row = [
                predicted[f"step_{part}_ns"] / 1e6 for part in ("before", "after", "after_low", "after_high")
            ]
            print(name, change, "{:.3f} ms, predicted {:.3f} ({:.3f} to {:.3f});".format(*row), flush=True)
            truth = fixed.finish()
            rows.append([*row, truth["step_before_ns"] / 1e6])
            print(f"  fixed {rows[-1][-1]:.3f} ms; a mean of {truth['clock_ns'] / 1e6:.3f} by its own clock")
        before, after, _, _, true = map(statistics.median, zip(*rows, strict=True))
        report.at_most(f"{name}: error", 100 * abs(after - true) / before, allowed, "%")
    return report.status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]) if sys.argv[2:] else __doc__)
