#!/usr/bin/env python3
"""Times the findings of a large trace, and single captions in it.

usage: bench/explain.py BUILD TRACE.db

The target for findings is for a million kernels, and grows in proportion to the trace's own number.
"""

import json
import subprocess
import sys
from pathlib import Path

from harness import Report, run_median

FINDINGS_S_PER_MILLION_KERNELS = 2
CAPTION_MS = 5


def main(build: Path, trace: Path) -> int:
    report = Report()
    cutline = build / "cutline"
    kernels = json.loads(subprocess.check_output([cutline, "info", trace, "--json"]))["kernels"]
    findings = run_median([cutline, "explain", trace])
    report.at_most(
        "findings, CPU", findings.cpu_s, FINDINGS_S_PER_MILLION_KERNELS * max(kernels / 1e6, 1), "s"
    )
    report.figure("findings, peak memory", findings.peak_mib, "MiB")
    report.figure("--no-work, CPU", run_median([cutline, "explain", trace, "--no-work"], 1).cpu_s, "s")
    timer = build / "tests/explain/captions/caption_times"
    for line in subprocess.check_output([timer, trace], text=True).splitlines():
        kind, mean_ns, worst_ns = line.split()
        report.figure(f"caption of a random {kind}, mean CPU", int(mean_ns) / 1e6, "ms")
        report.at_most(f"caption of a random {kind}, worst CPU", int(worst_ns) / 1e6, CAPTION_MS, "ms")
    return report.status


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
