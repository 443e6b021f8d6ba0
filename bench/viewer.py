#!/usr/bin/env python3
"""Times the viewer from outside, on a pseudo-terminal of 200 by 50, as a user would feel it.

Give it converted traces, such as those that bench/shapes.py leaves in its folder. The targets are for a
million kernels in any shape, and some are looser for ten million.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import signal
import statistics
import struct
import subprocess
import sys
import termios
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Report

QUIET_S = 0.04
PAN_AND_ZOOM = "wwddaa" * 4 + "w" * 10 + "ddaass" * 4 + "s" * 10
PANS = "dddddaaaaaaa"
ZOOMS = ["", "wwww", "ssssssss", "ssss", "ssss"]  # from a step in, and then out to most of the trace


@dataclass(frozen=True)
class Press:
    wall_ms: float
    cpu_ms: float
    sent_bytes: int


class Viewer:
    def __init__(self, cutline: Path, trace: Path) -> None:
        started = time.perf_counter()
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
            environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
            os.execve(cutline, [str(cutline), "view", str(trace)], environment)
        screen, last = b"", started
        while b"? help" not in screen:
            data, last = self.read(60)
            screen += data
            if not data:
                sys.exit(f"the viewer drew no timeline: {screen[-200:]!r}")
        self.first_frame_ms = (last - started) * 1000

    def read(self, patience_s: float) -> tuple[bytes, float]:
        """All that it sends until it falls silent, and when the last of that came."""
        data, last = b"", time.perf_counter()
        while select.select([self.fd], [], [], QUIET_S if data else patience_s)[0]:
            data += os.read(self.fd, 1 << 16)
            last = time.perf_counter()
        return data, last

    def cpu_ms(self) -> float:
        """Unlike the wall clock, this does not count the time that other programs held the processor."""
        clock = (~self.pid << 3) | 2  # what clock_getcpuclockid gives on Linux
        return time.clock_gettime_ns(clock) / 1e6

    def press(self, keys: str) -> list[Press]:
        """Keys that change nothing on the screen are left out."""
        presses = []
        for key in keys:
            cpu_ms, pressed = self.cpu_ms(), time.perf_counter()
            os.write(self.fd, key.encode())
            data, last = self.read(2)
            if data:
                presses.append(Press((last - pressed) * 1000, self.cpu_ms() - cpu_ms, len(data)))
        return presses

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def end(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.fd)


def judge(report: Report, name: str, presses: list[Press], median_ms: float | None, worst_ms: float) -> None:
    walls, cpus = [press.wall_ms for press in presses], [press.cpu_ms for press in presses]
    if median_ms:
        report.at_most(f"{name}, median", statistics.median(walls), median_ms, "ms")
    else:
        report.figure(f"{name}, median", statistics.median(walls), "ms")
    report.at_most(f"{name}, worst", max(walls), worst_ms, "ms")
    report.figure(f"{name}, median CPU time", statistics.median(cpus), "ms")


def pan_beside_background(viewer: Viewer) -> list[Press]:
    """At first a thread orders the ranks and looks for findings. It is then let finish."""
    presses = viewer.press("da" * 7)
    while True:
        cpu_ms = viewer.cpu_ms()
        viewer.read(0.3)
        if viewer.cpu_ms() == cpu_ms:
            return presses


def time_trace(report: Report, cutline: Path, trace: Path, only_moves: bool) -> None:
    totals = json.loads(subprocess.check_output([cutline, "info", trace, "--json"]))
    is_huge, is_full = totals["kernels"] > 3_000_000, totals["streams"] >= 32
    print(f"{trace.name}: {totals['kernels']:,} kernels on {totals['streams']} streams")
    viewer = Viewer(cutline, trace)
    try:
        report.at_most("first frame", viewer.first_frame_ms, 100 if is_huge else 50, "ms")
        judge(report, "a pan beside the background thread", pan_beside_background(viewer), None, 16)
        moves = viewer.press(PAN_AND_ZOOM)
        judge(report, "pan or zoom, near a step", moves, 6 if is_full else 3, 16)
        sent_kib = statistics.median(move.sent_bytes for move in moves) / 1024
        report.at_most("sent for one, median", sent_kib, 16 if is_full else 4, "KiB")
        zooms, pans = [], []
        for keys in ZOOMS:
            zooms += viewer.press(keys)
            pans += viewer.press(PANS)
        judge(report, "pan", pans, 2, 16)
        report.at_most("sent for a pan, most", max(pan.sent_bytes for pan in pans) / 1024, 6, "KiB")
        report.figure("zoom, worst", max(zoom.wall_ms for zoom in zooms), "ms")
        if only_moves:
            return
        viewer.press("w" * 12)
        judge(report, "next event, with its caption", viewer.press("l" * 30), None, 16)
        kernels = subprocess.check_output([cutline, "stats", trace, "--json"]).splitlines()
        rarest = min(map(json.loads, kernels), key=lambda row: int(row["count"]))["name"]
        viewer.press(f"0/{rarest[:24]}\r")
        judge(report, "next match", viewer.press("n" * 20), None, 200 if is_huge else 50)
        judge(report, "follow an edge", viewer.press("\x1bf" + "[" * 10 + "]" * 10)[2:], None, 16)
        report.at_most("peak memory", viewer.peak_mib(), 96 if is_huge else 64, "MiB")
        idle_from_ms = viewer.cpu_ms()
        report.at_most("sent in an idle second", len(viewer.read(1)[0]), 0, "bytes")
        report.at_most("CPU time in that second", viewer.cpu_ms() - idle_from_ms, 0, "ms")
    finally:
        viewer.end()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutline", type=Path)
    parser.add_argument("traces", type=Path, nargs="+")
    parser.add_argument("--moves", action="store_true", help="only the first frame, pans and zooms")
    arguments = parser.parse_args()
    report = Report()
    for trace in arguments.traces:
        time_trace(report, arguments.cutline, trace, arguments.moves)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
