#!/usr/bin/env python3
"""What recording and standing by cost on a GPU, beside no tracer, bare CUPTI and Nsight Systems.

Every contender runs in several processes. All are set up together, and then take short turns in a shuffled
order, so that drift falls on all alike. Build the targets cutline and cupti_floor first; CUTLINE_BUILD names
the build folder.
"""

import argparse
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Report

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.setdefault("CUTLINE_BUILD", str(ROOT / "build"))).resolve()
CUTLINE = str(BUILD / "cutline")
BARE = {"storm": "µs a launch", "threads": "µs a launch", "graph": "µs a replay"}
JOBS = ["small", "generate", "logged", "resnet", "compiled", "jax", "cupy"]
LAUNCH_BOUND = ["small", "generate"]
IDLE_TARGETS = {"standing by": 0.5, "standing by cold": 0.5, "between windows": 1, "delayed": 1}
TURN_S = 0.06


@dataclass(frozen=True)
class Turn:
    median_s: float
    mean_s: float
    count: int


class Player:
    """A process of a workload, which steps when it is told to."""

    def __init__(self, workload: str, before: list[str], folder: Path) -> None:
        self.folder = folder
        os.mkfifo(folder / "turns")
        self.turns = os.open(folder / "turns", os.O_RDWR)
        jobs = [sys.executable, str(ROOT / "tests/gpu/jobs.py")]
        self.process = subprocess.Popen(
            [*before, *([str(BUILD / "gpu/launches")] if workload in BARE else jobs), workload, "turns"],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def play(self, seconds: float) -> Turn:
        os.write(self.turns, f"{seconds}\n".encode())
        said = ""
        for line in self.process.stdout or ():
            if line.startswith("turn "):
                _, median, mean, count = line.split()
                return Turn(float(median), float(mean), int(count))
            said += line
        raise RuntimeError(f"{self.process.args!r} failed:\n{said}")


@contextmanager
def playing(workload: str, commands: list[list[str]]) -> Iterator[list[Player]]:
    with tempfile.TemporaryDirectory() as scratch:
        players = [Player(workload, before, Path(tempfile.mkdtemp(dir=scratch))) for before in commands]
        try:
            yield players
        finally:
            for player in players:
                os.close(player.turns)
            for player in players:
                player.process.communicate()


def record(options: str = "") -> list[str]:
    return [CUTLINE, "record", *options.split(), "--"]


def contenders_for(workload: str, options: argparse.Namespace) -> dict[str, list[str]]:
    floor = ["env", f"CUDA_INJECTION64_PATH={BUILD}/tests/collect/libcupti_floor.so"]
    contenders = {"none": [], "floor": floor, "cutline": record()}
    if workload in BARE:
        contenders["floor with empty callbacks"] = [*floor, "FLOOR_CALLBACKS=1"]
    if workload in BARE or workload in LAUNCH_BOUND:
        contenders |= dict.fromkeys(["standing by", "between windows"], record("--standby"))
        contenders["standing by cold"] = record("--standby --cold")
        contenders["delayed"] = record("--delay=1h")
    if options.nsys:
        chosen = "profile -t cuda,nvtx -s none --cpuctxsw=none --cuda-graph-trace=node -o report"
        contenders["nsys"] = [options.nsys, *chosen.split()]
    contenders |= {f"cutline {more}": record(more) for more in options.also}
    return {name: before for name, before in contenders.items() if name not in options.without}


def attach_once(player: Player) -> None:
    with subprocess.Popen([CUTLINE, "attach", str(player.process.pid), "-d", "400ms"], cwd=player.folder,
                          stderr=subprocess.DEVNULL) as attach:  # fmt: skip
        player.play(0.8)
    if attach.returncode:
        raise RuntimeError("cutline attach failed")


def take_turns(players: list[Player], seconds: float) -> dict[Player, float]:
    """Each one's median step."""
    times: dict[Player, list[float]] = {player: [] for player in players}
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        for player in random.sample(players, len(players)):
            times[player].append(player.play(TURN_S).median_s)
    print(f"{len(times[players[0]])} turns each")
    return {player: statistics.median(values) for player, values in times.items()}


def window_cost_s(player: Player) -> float:
    """The time lost to one window of a job under --every 2s -d 1s, against its steps outside windows."""
    free_s = statistics.quantiles([player.play(0.2).median_s for _ in range(10)], n=4)[0]
    whole = player.play(2)
    return (whole.mean_s - free_s) * whole.count


def judge(report: Report, workload: str, step: dict[str, float]) -> None:
    added = {name: value - step["none"] for name, value in step.items()}
    for name in IDLE_TARGETS.keys() & added.keys():
        report.at_most(f"{workload}: {name} adds", 100 * added[name] / step["none"], IDLE_TARGETS[name], "%")
    if workload in LAUNCH_BOUND and "nsys" in step:
        report.at_most(
            f"{workload}: added time, as a share of nsys's", added["cutline"] / added["nsys"], 0.45, ""
        )
        report.figure(f"{workload}: the floor's share", added["floor"] / added["nsys"], "")
    if workload == "storm":
        report.at_most("storm: over the floor", 1e6 * (step["cutline"] - step["floor"]), 0.3, "µs")
    if workload == "graph" and "nsys" in step:
        report.at_most("graph: over nsys", 1e6 * (step["cutline"] - step["nsys"]), 0, "µs")


def compare(report: Report, workload: str, options: argparse.Namespace) -> None:
    unit, scale = (BARE[workload], 1e6) if workload in BARE else ("ms a step", 1e3)
    contenders = contenders_for(workload, options)
    commands = list(contenders.values()) * options.processes
    samples = workload in LAUNCH_BOUND and "between windows" in contenders
    with playing(workload, commands + [record("--every=2s -d 1s")] * samples) as players:
        sampled = players[-1] if samples else None
        teams = {name: players[i : len(commands) : len(contenders)] for i, name in enumerate(contenders)}
        for player in players:
            player.play(TURN_S)
        for player in teams.get("between windows", []):
            attach_once(player)
        medians = take_turns(players[: len(commands)], options.seconds)
        step = {name: statistics.mean(medians[player] for player in team) for name, team in teams.items()}
        for name, team in teams.items():
            each = ", ".join(f"{scale * medians[player]:.3f}" for player in team)
            report.figure(f"{workload}: {name}", scale * step[name], f"{unit} ({each})")
        judge(report, workload, step)
        if sampled:
            lost_s = window_cost_s(sampled)
            report.figure(f"{workload}: a window of 1 s costs", 1e3 * lost_s, "ms")
            share = lost_s / 60 + max(step["between windows"] / step["none"] - 1, 0)
            report.at_most(f"{workload}: so --every 60s -d 1s adds", 100 * share, 1, "%")


def held_mib(player: Player) -> float:
    """The private memory of the recorder and the program, and the spool."""
    recorder = player.process.pid
    pids = [recorder, *Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()]
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    private_kib = sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))
    return (
        private_kib / 1024
        + sum(path.stat().st_size for path in player.folder.glob("cutline.db.spool/*.spool")) / 2**20
    )


def keep_last(report: Report, launches: int) -> None:
    with playing("threads", [record("--last=1s --snapshots=0")]) as (player,):
        made, early_mib = 0, 0.0
        while made < launches:
            made += player.play(0.5).count
            early_mib = early_mib if made > launches / 5 else held_mib(player)
        report.figure("--last 1s: memory after a fifth of the launches", early_mib, "MiB")
        report.at_most(f"  after {made:,}, as a share of that", held_mib(player) / early_mib, 1.1, "")


def endure(report: Report, launches: int) -> None:
    command = [CUTLINE, "record", "--", str(BUILD / "gpu/features"), "endure", str(launches)]
    with tempfile.TemporaryDirectory() as scratch:
        printed = subprocess.run(command, cwd=scratch, text=True, stdout=subprocess.PIPE, check=True).stdout
        ready = time.time()
        early_kib, late_kib, ended = map(float, printed.split())
        trace = Path(scratch) / "cutline.db"
        with closing(sqlite3.connect(trace)) as db:
            (kept,) = db.execute("SELECT count(*) FROM events WHERE call_id AND duration_ns >= 0").fetchone()
        report.at_most(f"{launches:,} launches: not recorded", launches - kept, 0, "")
        report.at_most("  memory growth after the first tenth", (late_kib - early_kib) / 1024, 64, "MiB")
        report.at_most("  from the end of main to a finished trace", ready - ended, 1, "s")
        report.figure("  trace size for each launch", trace.stat().st_size / launches, "B")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = [*JOBS, *BARE, "last", "endure"]
    parser.add_argument("workloads", nargs="*", default=everything, help="default: %(default)s")
    parser.add_argument("--nsys", default=shutil.which("nsys"), help="Nsight Systems' nsys")
    parser.add_argument("--processes", type=int, default=3, help="for each contender")
    parser.add_argument("--seconds", type=float, default=40, help="of turns, for each workload")
    parser.add_argument("--launches", type=int, help="for last (50 million) and endure (10 million)")
    parser.add_argument("--also", action="append", default=[], metavar="OPTIONS", help="e.g. --also=--data")
    parser.add_argument("--without", action="append", default=[], metavar="CONTENDER", help="e.g. delayed")
    options = parser.parse_args()
    support = {"PYTHONPATH": str(ROOT / "tests/support")}
    build = [sys.executable, str(ROOT / "tests/gpu/gpu.py"), "launches", "features"]
    subprocess.run(build, env=os.environ | support, check=True)
    report = Report()
    for workload in options.workloads:
        if workload == "endure":
            endure(report, options.launches or 10_000_000)
        elif workload == "last":
            keep_last(report, options.launches or 50_000_000)
        else:
            compare(report, workload, options)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
