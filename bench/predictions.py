#!/usr/bin/env python3
"""Holds whatif to the truth: records a program, prints the prediction, and only then records its fix.

usage: bench/predictions.py CUTLINE FOLDER [NAME...], with a GPU, nvcc, torchvision and transformers
The recordings stay in FOLDER. An error is a share of the step before the fix.
"""

import json
import subprocess
import sys
from pathlib import Path

from harness import Report

SOURCES = Path(__file__).resolve().parents[1] / "tests/gpu"
JOBS = SOURCES / "torch_fixes.py"
READ_BACK = next(n for n, line in enumerate(JOBS.read_text().splitlines(), 1) if ".item()" in line)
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


def main(cutline: str, folder: Path, names: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    output("nvcc", "-O2", "-g", "-arch=native", SOURCES / "fixes.cu", "-o", folder / "fixes")
    report = Report()
    for name in names or CHANGES:
        change, allowed = CHANGES[name]
        program: list[str | Path] = [folder / "fixes"] if name in ("heat", "galaxy") else ["python3", JOBS]
        plain, fixed = folder / f"{name}.db", folder / f"{name}-fixed.db"
        output(cutline, "record", "-f", "-o", plain, "--", *program, name)
        prediction = json.loads(output(cutline, "whatif", plain, *change.split(), "--json"))
        for field in ("step_before_ns", "step_after_ns", "step_after_low_ns", "step_after_high_ns"):
            report.figure(f"{name} {change}: {field[:-3]}", prediction[field] / 1e6, "ms")
        sys.stdout.flush()
        clock_ns = float(output(cutline, "record", "-f", "-o", fixed, "--", *program, name, "fixed"))
        true_ns = json.loads(output(cutline, "whatif", fixed, "--json"))["step_before_ns"]
        report.figure(f"{name} fixed: median step", true_ns / 1e6, "ms")
        report.figure(f"{name} fixed: mean by its own clock", clock_ns / 1e6, "ms")
        error = 100 * abs(prediction["step_after_ns"] - true_ns) / prediction["step_before_ns"]
        report.at_most(f"{name}: error", error, allowed, "%")
    return report.status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]) if sys.argv[2:] else __doc__)
