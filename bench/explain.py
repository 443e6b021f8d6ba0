#!/usr/bin/env python3
"""Times the findings of a large trace, and single captions in it.

usage: bench/explain.py BUILD TRACE.db

The target for findings and their savings is for a million kernels. A larger trace is answered from a sample.
"""

import json
import subprocess
import sys
from pathlib import Path

from harness import Report, run_median

FINDINGS_S, SAMPLED_FINDINGS_S, FINDINGS_MIB = 2, 5, 512
CAPTION_MS = 5


def main(build: Path, trace: Path) -> int:
    report = Report()
    cutline = build / "cutline"
    kernels = json.loads(subprocess.check_output([cutline, "info", trace, "--json"]))["kernels"]
    findings = run_median([cutline, "explain", trace])
    report.at_most("findings, CPU", findings.cpu_s, FINDINGS_S if kernels < 2e6 else SAMPLED_FINDINGS_S, "s")
    report.at_most("findings, peak memory", findings.peak_mib, FINDINGS_MIB, "MiB")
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
