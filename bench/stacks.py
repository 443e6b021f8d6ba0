#!/usr/bin/env python3
"""What one stack costs the traced thread, in processor time. Needs no GPU, but a build with the tests."""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import Report

CAPTURES = 5000
ROUNDS = 5
NATIVE_TARGET_US = 5
PYTHON_TARGET_US = 100

NATIVE_MAIN = f"""
int main(void)
{{
    long first = probe_time_ns(1), best = -1;
    for (int round = 0; round < {ROUNDS}; round++) {{
        long time = level0();
        best = best < 0 || time < best ? time : best;
    }}
    printf("%ld %ld", first, best);
}}
"""


def native_us(probe: Path, depth: int) -> tuple[float, float]:
    """A thread's first capture, and a later one below `depth` different functions."""
    source = "#include <stdio.h>\nlong probe_time_ns(long);\nvolatile long kept;\n"
    for level in reversed(range(depth)):
        call = f"level{level + 1}()" if level + 1 < depth else f"probe_time_ns({CAPTURES})"
        source += f"__attribute__((noinline)) long level{level}(void) {{ return kept = {call}; }}\n"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "native")
        build = [
            "cc",
            "-O2",
            "-xc",
            "-",
            "-xnone",
            str(probe),
            f"-Wl,-rpath,{probe.parent}",
            "-o",
            str(program),
        ]
        subprocess.run(build, input=source + NATIVE_MAIN, text=True, check=True)
        first_ns, later_ns = map(int, subprocess.check_output([program]).split())
    return first_ns / 1e3, later_ns / CAPTURES / 1e3


def python_us(probe: Path, depth: int) -> float:
    """A capture below `depth` functions, each in a file of its own."""
    time_ns = ctypes.CDLL(str(probe)).probe_time_ns
    time_ns.restype, time_ns.argtypes = ctypes.c_int64, [ctypes.c_long]
    call: Callable[[int], int] = time_ns
    for level in range(depth):
        names: dict[str, Any] = {"inner": call}
        source = "def forward(times):\n" + "    times = times + 0\n" * 10 + "    return inner(times)"
        exec(compile(source, f"/opt/env/lib/site-packages/framework/layers/layer{level}.py", "exec"), names)
        call = names["forward"]
    return min([call(CAPTURES) for _ in range(ROUNDS)]) / CAPTURES / 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"), help="the build folder")
    probe = parser.parse_args().build.resolve() / "tests/collect/guest/stacks/libstack_probe.so"
    if not probe.exists():
        parser.error(f"{probe} is missing; build with the tests first")
    report = Report()
    first_us, later_us = native_us(probe, 30)
    report.figure("a thread's first stack", first_us, "µs")
    report.at_most("30 native frames", later_us, NATIVE_TARGET_US, "µs")
    version = "{}.{}".format(*sys.version_info)
    report.figure(f"5 Python {version} frames", python_us(probe, 2), "µs")
    report.at_most(f"30 Python {version} frames", python_us(probe, 27), PYTHON_TARGET_US, "µs")
    with ThreadPoolExecutor(1) as pool:  # whose thread has five frames of its own
        for frames, depth in (5, 0), (30, 24):
            time_us = pool.submit(python_us, probe, depth).result()
            report.at_most(f"{frames} Python frames on another thread", time_us, PYTHON_TARGET_US, "µs")
    return report.status


if __name__ == "__main__":
    sys.exit(main())
