#!/usr/bin/env python3
"""Times finding the steps of a trace of about a million kernels, with its ranges and without.

A second trace, of any greater size, is answered from a sample.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Report, run_median

MAX_SECONDS, MAX_SAMPLED_SECONDS, MAX_MIB = 0.5, 3, 512


def time_steps(report: Report, cutline: Path, source: Path, label: str, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.db"
        subprocess.run([cutline, "import", source, "-o", trace], check=True)
        for flags in ([], ["--infer"]):
            cost, name = run_median([cutline, "steps", trace, *flags]), " ".join([label, *flags])
            report.at_most(name, cost.cpu_s, seconds, "s CPU")
            report.at_most(f"{name}, memory", cost.peak_mib, MAX_MIB, "MiB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutline", type=Path)
    parser.add_argument("trace", type=Path)
    parser.add_argument("large", type=Path, nargs="?")
    arguments = parser.parse_args()
    cutline, report = arguments.cutline.resolve(), Report()
    time_steps(report, cutline, arguments.trace, "steps", MAX_SECONDS)
    if arguments.large:
        time_steps(report, cutline, arguments.large, "steps, large trace", MAX_SAMPLED_SECONDS)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
