"""Verdicts on real H100 recordings, against what the same programs did with no profiler."""

import json
import lzma
import os
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LESSON = ROOT / "lessons/early-return/trace.db"

# Host microseconds that tests/gpu's decoys program printed with no profiler, behind a kernel of 5 ms.
# Its module-load case is left out: in the recording that load took 81 ms, far longer than the kernel.
DECOYS_US = {
    "stream-sync": 4987,
    "idle-stream-sync": 2,
    "event-sync": 4996,
    "sync-through-event": 5002,
    "copy-beside-non-blocking": 34,
    "copy-behind-blocking": 5011,
    "copy-2d": 5014,
    "to-symbol": 5008,
    "from-symbol": 5010,
    "host-to-host": 5018,
    "host-to-host-async": 5011,
    "managed-to-device": 5247,
    "managed-to-device-async": 6,
    "memset-managed": 5008,
    "memset-pinned-async": 4,
    "malloc-managed": 18,
    "host-register": 773,
    "host-unregister": 5143,
    "free-null": 2,
    "free-pooled": 74,
    "stream-destroy": 11,
    "module-unload": 5012,
    "first-launch": 39,
    "free-behind-other-thread": 4959,
}


def explain(trace, *flags):
    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(trace, Path):
            packed = ROOT / f"tests/fixtures/recordings/{trace}.db.xz"
            trace = Path(scratch, "trace.db")
            trace.write_bytes(lzma.decompress(packed.read_bytes()))
        command = [os.environ["CUTLINE"], "explain", trace, *flags, "--json"]
        done = subprocess.run(command, capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def waited_for(call):
    return (call["waited_for"] or {}).get("name")


class Recordings(unittest.TestCase):
    def test_copies(self):
        copies = [call for call in explain("copies", "--calls") if call["name"].startswith("cudaMemcpy")]
        self.assertEqual(len(copies), 800)
        for call in copies:
            route, mode, size, load = call["range"].split("/")
            blocks = load == "busy" and (
                (mode == "sync" and route != "D2D")
                or route == "D2H-pageable"
                or (route == "H2D-pageable" and int(size) > 2 << 20)
            )
            self.assertEqual(waited_for(call), "spin" if blocks else None, call)
            self.assertEqual(sum(call["time_ns"].values()), call["end_ns"] - call["start_ns"])
            if blocks:
                self.assertTrue(1_500_000 < call["time_ns"]["earlier_work"] < 2_100_000, call)
                self.assertEqual(
                    call["waited_for"]["certainty"], "guaranteed" if mode == "sync" else "inferred"
                )
            if route == "H2D-pageable":
                self.assertEqual(call["engine"], "compute" if int(size) <= 65536 else "copy engine", call)

    def test_stalls(self):
        calls = explain("stalls", "--calls")
        memory = [call for call in calls if call["name"].startswith(("cudaMalloc", "cudaFree", "cudaMemset"))]
        self.assertEqual(
            [(call["name"], waited_for(call)) for call in memory],
            [
                ("cudaMalloc", None),
                ("cudaMalloc", None),
                ("cudaMemset", None),
                ("cudaFree", "spin"),
                ("cudaMallocHost", None),
                ("cudaMemset", "spin"),
                ("cudaFreeHost", "spin"),
            ],
        )
        queued = [call for call in calls if call["name"] == "cudaLaunchKernel"][-5000:]
        blocked = [n for n, call in enumerate(queued, 1) if call["time_ns"]["queue_full"] > 100_000_000]
        self.assertEqual(blocked, [1022])
        self.assertFalse(queued[1021]["queue_full_inferred"])
        # The queue was full while the GPU was busy, so it does not lead.
        first, *others = explain("stalls")
        (full,) = (finding for finding in others if finding["cause"] == "queue_full")
        self.assertEqual(first["cause"], "gpu_bound")
        self.assertEqual(full["example"], queued[1021]["id"])

    def test_capture(self):
        self.assertEqual(
            [(call["name"], call["no_work"]) for call in explain("capture", "--calls") if call["no_work"]],
            [
                ("cudaFree", "null_pointer"),
                ("cudaMemset", "zero_size"),
                ("cudaLaunchKernel", "failed"),
                ("cudaMemsetAsync", "captured"),
                *[("cudaLaunchKernel", "captured")] * 3,
            ],
        )
        captured = {
            group["kernel"] for group in explain("capture", "--no-work") if group["no_work"] == "captured"
        }
        self.assertEqual(captured, {None, "producer", "bystander", "consumer"})

    def test_decoys(self):
        last_calls = {call["range"]: call for call in explain("decoys", "--calls")}
        self.assertEqual(
            {name: waited_for(last_calls[name]) for name in DECOYS_US},
            {name: "cause" if took_us > 4000 else None for name, took_us in DECOYS_US.items()},
        )

    def test_launch_blocking(self):
        first, found = explain("decoys-blocking")[:2]
        self.assertEqual((first["cause"], found["cause"]), ("gpu_bound", "launch_blocking"))
        self.assertFalse(found["inferred"])

    def test_a_fault(self):
        worst = explain("fault")[0]
        self.assertIn("cudaErrorIllegalAddress, which cudaDeviceSynchronize reported", worst["title"])
        self.assertRegex(worst["text"], r"In flight: fault \(launch id \d+\)\.")

    def test_a_hang(self):
        worst = explain("hang")[0]
        self.assertEqual(worst["title"], "cudaDeviceSynchronize never returned")
        self.assertIn("blocked on spin, which never ended", worst["text"])

    def test_the_lessons_captions_match_sql(self):
        with closing(sqlite3.connect(f"{LESSON.as_uri()}?immutable=1", uri=True)) as db:
            uploads = db.execute(
                "SELECT calls.id, copies.bytes, copies.start_ns - calls.end_ns FROM calls"
                " JOIN copies ON copies.call_id = calls.id WHERE direction = 'HtoD'"
            ).fetchall()
        calls = {call["id"]: call for call in explain(LESSON, "--calls")}
        early = [(calls[n], margin_ns) for n, size, margin_ns in uploads if size < 4096 and margin_ns >= 1000]
        large = [calls[n] for n, size, _ in uploads if size == 2 << 20]
        self.assertTrue(early and large)
        for call, margin_ns in early:
            self.assertEqual(call["margin_ns"], margin_ns)
            shown = call["verdict"].removeprefix("returned ").removesuffix(" µs BEFORE its copy began")
            self.assertAlmostEqual(float(shown), margin_ns / 1000, delta=0.051)
            self.assertIn("on the compute channel, not a copy engine", call["text"])
        for call in large:
            self.assertIn("OVERLAPPED its copy", call["verdict"])
            self.assertIn("on a copy engine", call["text"])


if __name__ == "__main__":
    unittest.main()
