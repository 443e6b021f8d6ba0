#!/usr/bin/env python3
"""Times the critical path of a large trace, its replay, every edge, and single moves along an edge.

usage: bench/path.py BUILD TRACE.db

The targets for the path and the replay are for a million kernels, and grow in proportion to the trace.
"""

import json
import subprocess
import sys
from pathlib import Path

from harness import Report, run_median

PATH_S_PER_MILLION_KERNELS = 3
PATH_MIB_PER_MILLION_KERNELS = 512
REPLAY_S_PER_MILLION_KERNELS = 2
REPLAY_MIB_PER_MILLION_KERNELS = 256
MOVE_MS = 16


def main(build: Path, trace: Path) -> int:
    report = Report()
    cutline = build / "cutline"
    millions = max(
        json.loads(subprocess.check_output([cutline, "info", trace, "--json"]))["kernels"] / 1e6, 1
    )
    for flags in ([], ["--json"]):
        name = " ".join(["path", *flags])
        cost = run_median([cutline, "path", trace, *flags])
        report.at_most(f"{name}, CPU", cost.cpu_s, PATH_S_PER_MILLION_KERNELS * millions, "s")
        report.at_most(f"{name}, peak memory", cost.peak_mib, PATH_MIB_PER_MILLION_KERNELS * millions, "MiB")
    replay = run_median([cutline, "whatif", trace, "--faster", "*=2"])
    report.at_most("whatif, CPU", replay.cpu_s, REPLAY_S_PER_MILLION_KERNELS * millions, "s")
    report.at_most("whatif, peak memory", replay.peak_mib, REPLAY_MIB_PER_MILLION_KERNELS * millions, "MiB")
    ops = run_median([cutline, "explain", trace, "--ops", "--csv"], 1)
    report.figure("explain --ops --csv, CPU", ops.cpu_s, "s")
    report.figure("explain --ops --csv, peak memory", ops.peak_mib, "MiB")
    program = build / "tests/explain/graph/edge_times"
    for line in subprocess.check_output([program, trace], text=True).splitlines():
        direction, mean_ns, worst_ns = line.split()
        report.figure(f"a move {direction}, mean CPU", int(mean_ns) / 1e6, "ms")
        report.at_most(f"a move {direction}, worst CPU", int(worst_ns) / 1e6, MOVE_MS, "ms")
    return report.status


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
