"""The verb explain, as its users meet it."""

import csv
import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HOSTILE = "=spin\x1b]0;x\x07"


def span(category, name, start, end, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 1,
        "tid": 1,
        "ts": start,
        "dur": end - start,
        "args": args,
    }


EVENTS = [
    span("user_annotation", HOSTILE, 0, 9000),
    span("cuda_runtime", "cudaLaunchKernel", 10, 15, correlation=1),
    span("kernel", HOSTILE, 20, 5020, correlation=1, device=0, stream=7),
    span("cuda_runtime", "cudaMemcpyAsync", 30, 5040, correlation=2),
    span(
        "gpu_memcpy",
        "Memcpy DtoH (Device -> Pageable)",
        5030,
        5032,
        correlation=2,
        device=0,
        stream=7,
        bytes=4,
    ),
    span("cuda_runtime", "cudaLaunchKernel", 5050, 5055, correlation=3),
]


class Explain(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "trace.json").write_text(json.dumps({"traceEvents": EVENTS}))

    def explain(self, *flags, status=0, locale="C.UTF-8"):
        done = subprocess.run(
            [os.environ["CUTLINE"], "explain", self.folder / "trace.json", *map(str, flags)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder), "LC_ALL": locale},
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def rows(self, *flags):
        return [json.loads(line) for line in self.explain(*flags, "--json").splitlines()]

    def test_a_call_has_its_fields(self):
        launch, copy, last = self.rows("--calls")
        self.assertEqual(
            (launch["returned"], launch["margin_ns"], launch["waited_for"]), ("before_start", 5000, None)
        )
        self.assertEqual((copy["waited_for"]["name"], copy["waited_for"]["certainty"]), (HOSTILE, "inferred"))
        self.assertEqual(
            copy["time_ns"],
            {
                "earlier_work": 4_990_000,
                "own_work": 2000,
                "queue_full": 0,
                "loading": 0,
                "profiler": 0,
                "other": 18_000,
            },
        )
        self.assertEqual(
            (copy["range"], copy["result"], copy["stack"], copy["no_work"]), (HOSTILE, None, None, None)
        )
        self.assertEqual((last["no_work"], last["returned"]), ("unfinished", None))

    def test_every_output_tells_the_same_story(self):
        copy = self.rows("--calls")[1]
        self.assertEqual(self.rows("--id", copy["id"]), [copy])
        flat = list(csv.DictReader(io.StringIO(self.explain("--calls", "--csv"))))[1]
        self.assertEqual(int(flat["earlier_work_ns"]), copy["time_ns"]["earlier_work"])
        self.assertEqual(int(flat["waited_for_id"]), copy["waited_for"]["id"])
        (finding,) = [row for row in self.rows() if row["cause"] != "gpu_bound"]
        self.assertEqual((finding["cause"], finding["example"]), ("blocking_async", copy["id"]))
        self.assertEqual(finding["lost_ns"], copy["end_ns"] - copy["start_ns"])
        self.assertIn(finding["title"], self.explain())
        self.assertIn("BLOCKED 5.0 ms", self.explain("--id", copy["id"]))

    def test_every_id_has_a_caption(self):
        kinds = [self.rows("--id", n)[0]["kind"] for n in range(1, len(EVENTS) + 1)]
        self.assertEqual(sorted(kinds), ["call", "call", "call", "kernel", "memcpy", "range"])

    def test_the_digest(self):
        (group,) = self.rows("--no-work")
        self.assertEqual(
            (group["count"], group["name"], group["no_work"]), (1, "cudaLaunchKernel", "unfinished")
        )
        self.assertIn("Calls with timed GPU work: 2. Calls without: 1.", self.explain("--no-work"))

    def test_names_stay_text(self):
        for flags in (
            [],
            ["--calls"],
            ["--calls", "--csv"],
            ["--csv"],
            *(["--id", n + 1] for n in range(len(EVENTS))),
        ):
            self.assertNotRegex(self.explain(*flags), "[\x07\x1b]")
            if "--csv" in flags:
                cells = [cell for row in csv.reader(io.StringIO(self.explain(*flags))) for cell in row]
                self.assertEqual([cell for cell in cells if cell.startswith("=")], [])
            else:
                self.assertTrue(self.explain(*flags, locale="C").isascii())

    def test_mistakes(self):
        self.assertIn("no event has the id 99", self.explain("--id", 99, status=1))
        self.assertIn("no event has the id -1", self.explain("--id=-1", status=1))
        self.assertIn("choose one of", self.explain("--calls", "--ops", status=2))
        self.assertIn("--id prints no table", self.explain("--id", 1, "--csv", status=2))


if __name__ == "__main__":
    unittest.main()
