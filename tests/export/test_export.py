"""`cutline export`. scripts/compare_with_nsys.py checks the nsys format against the real program."""

import gzip
import json
import resource
import sqlite3
import unittest
from collections import defaultdict
from contextlib import closing
from decimal import Decimal

from case import CutlineTest
from scene import Scene

FLOAT = "void blas::gemm<float>(float *)"

TOTALS = (
    "api_calls",
    "kernels",
    "memcpys",
    "unified_memcpys",
    "memsets",
    "graphs",
    "ranges",
    "marks",
    "kernel_ns",
    "memcpy_bytes",
    "devices",
    "streams",
    "gpu_without_api",
    "gpu_busy_ns",
    "gpu_span_ns",
)


def awkward():
    """What viewers and the foreign formats have trouble with."""
    scene = Scene()
    scene.range("step", 0, 1000)
    scene.range("forward", 10, 300)
    scene.kernel(FLOAT, 20, 40, 140)
    scene.copy(500, 520, 620, stream=9, bytes=1_000_000)
    scene.call("cudaDeviceSynchronize", 700, 805)
    scene.call("cudaGraphLaunch", 5000, 5050)
    scene.op("Graph", 5100, 5200, category="gpu_graph")
    scene.op("node", 5190, 5210)  # overlaps in its stream
    scene.op("Memset (Device)", 5300, 5301, category="gpu_memset", bytes=8)
    migration = {"correlation": 0, "bytes": 4096, "migration": 2}
    scene.op("Memcpy HtoD (Pinned -> Device)", 5400, 5410, 0, "gpu_memcpy", **migration)
    scene.range("ends inside a call", 4900, 5020, domain="MPI")
    scene.operator("shares a start", 6000, 6100)
    scene.kernel('odd "name"\x1b\\', 6000, 6020, 6020.001)
    scene.add("mark", "here", 8000, 8000)
    scene.add("cuda_driver", "cuInit", -50, -40, correlation=23)
    scene.tid = -660269312
    scene.kernel("relu", 7000, 7020, 7030)
    scene.pid, scene.tid, scene.device, scene.correlation = 200, 1, 1, 0
    scene.kernel("relu", 100, 200, 230)
    return scene


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


class Export(CutlineTest):
    def setUp(self):
        super().setUp()
        self.trace = awkward().write(self.folder / "awkward.json")

    def export(self, format_name, name, *flags, **options):
        return self.run_cutline("export", self.trace, "--format", format_name, "-o", name, *flags, **options)

    def summary(self, path):
        (info,) = self.json_rows("info", path)
        reports = [
            self.json_rows("stats", path, "--report", name)
            for name in ("kernels", "calls", "copies", "ranges", "launches")
        ]
        return {key: info[key] for key in TOTALS}, [
            row | {"longest_id": 0} for rows in reports for row in rows
        ]

    def chrome_events(self):
        return json.loads(self.export("chrome", "-").stdout, parse_float=Decimal)["traceEvents"]

    def test_both_formats_read_back_the_same(self):
        wanted = self.summary(self.trace)
        self.assert_has(wanted[0], graphs=1, unified_memcpys=1, marks=1, devices=2)
        for format_name, name in (("chrome", "out.json"), ("chrome", "out.json.gz"), ("nsys", "out.sqlite")):
            with self.subTest(name):
                self.export(format_name, name)
                self.assertEqual(self.summary(name), wanted)
        self.assertEqual(
            gzip.decompress((self.folder / "out.json.gz").read_bytes()),
            (self.folder / "out.json").read_bytes(),
        )

    def test_named_arguments_read_back_and_merge(self):
        named = {"Input Dims": [[8, 3], []], "Seq": 4, "ratio": 0.1 + 0.2, "whole": 2.0, "note": 'a "b"\n'}
        scene = Scene()
        scene.range("step", 0, 100, bytes=8, device=1, **named)
        scene.call("cudaLaunchKernel", 1, 5, **named)
        scene.op("k", 10, 20, **named)
        scene.copy(30, 50, 60, **named)
        scene.write(self.trace)

        def arguments(*paths):
            query = "SELECT key, value, typeof(value), count(*) AS n FROM args GROUP BY 1, 2 ORDER BY 1"
            self.run_cutline("import", *paths, "-f", "-o", "back.db")
            return self.rows(query, trace=self.folder / "back.db")

        wanted = arguments(self.trace)
        self.assertEqual([row[3] for row in wanted], [4, 4, 1, 1, 4, 4, 4])
        for format_name in ("chrome", "nsys"):
            self.export(format_name, format_name)
            self.assertEqual(arguments(format_name), wanted)
        self.assertEqual(arguments("chrome", "nsys"), [(*row[:3], 2 * row[3]) for row in wanted])

    def test_slices_in_a_row_nest_and_start_after_zero(self):
        open_ends = defaultdict(list)
        for event in (event for event in self.chrome_events() if event["ph"] == "X"):
            ends, end = open_ends[event["pid"], event["tid"]], event["ts"] + event["dur"]
            while ends and ends[-1] <= event["ts"]:
                ends.pop()
            self.assertTrue(
                event["ts"] >= 0 and event["tid"] > 0 and all(end <= outer for outer in ends), event
            )
            ends.append(end)

    def test_each_operation_has_an_arrow_from_its_own_call(self):
        latest, arrows = {}, defaultdict(dict)
        for event in self.chrome_events():
            place = (event["pid"], event["tid"], event.get("ts"))
            if event["ph"] == "X":
                latest[place] = event
            elif event["ph"] in "sf":
                arrows[event["id"]][event["ph"]] = latest[place]
        self.assertEqual(len(arrows), 8)
        for arrow in arrows.values():
            call, operation = arrow["s"], arrow["f"]["args"]
            self.assertEqual(
                (call["pid"], call["args"]["correlation"]), (operation["pid"], operation["correlation"])
            )

    def test_rows_with_no_end_or_no_times(self):
        scene = Scene()
        scene.kernel("hung", 0, 0, 0, untimed=True)
        scene.call("cudaDeviceSynchronize", 20, 90, unfinished=True)
        scene.range("open", 0, 90, unfinished=True)
        scene.write(self.trace)
        self.export("chrome", "out.json")
        self.assertEqual(self.summary("out.json"), self.summary(self.trace))
        self.assertIn("left out 2 rows", self.export("nsys", "out.sqlite").stderr)

    def test_an_incomplete_trace_stays_incomplete(self):
        path = self.folder / self.trace
        path.write_text(path.read_text()[:-30])
        self.export("chrome", "out.json")
        self.assertFalse(self.json_rows("info", "out.json")[0]["complete"])

    def test_nsys_rows_join_as_in_a_real_export(self):
        self.export("nsys", "out.sqlite")
        with closing(sqlite3.connect(self.folder / "out.sqlite")) as db:
            rows = db.execute(
                "SELECT (globalPid >> 24) & 0xFFFFFF, value, k.start - r.start"
                " FROM CUPTI_ACTIVITY_KIND_KERNEL k"
                " JOIN CUPTI_ACTIVITY_KIND_RUNTIME r ON r.correlationId = k.correlationId"
                " AND globalTid >> 24 = globalPid >> 24 JOIN StringIds ON id = demangledName"
                " WHERE k.correlationId = 1 ORDER BY 1"
            ).fetchall()
            copies = db.execute(
                "SELECT copyKind, srcKind, dstKind FROM CUPTI_ACTIVITY_KIND_MEMCPY"
            ).fetchall()
        self.assertEqual(rows, [(100, FLOAT, 20_000), (200, "relu", 100_000)])
        self.assertEqual(copies, [(1, 1, 2), (11, 1, 2)])

    def test_nothing_is_overwritten_unasked(self):
        kept = self.folder / "kept"
        kept.write_text("mine")
        self.assertIn("--force", self.export("chrome", "kept", status=1).stderr)
        self.assertEqual(kept.read_text(), "mine")
        self.export("nsys", self.trace, "--force", status=1)
        self.export("chrome", ".", "--force", status=1)
        self.assertIn("absent/out", self.export("chrome", "absent/out", status=1).stderr)
        self.export("chrome", "kept", "--force")
        self.assertIn("traceEvents", kept.read_text())

    def test_a_failed_write_leaves_the_old_file_and_no_other(self):
        scene = Scene()
        for n in range(1, 3000):
            scene.kernel(f"k{n}", n * 50, n * 50 + 20, n * 50 + 30)
        scene.write(self.trace)
        self.run_cutline("info", self.trace)
        (self.folder / "kept").write_text("mine")
        files = set(self.folder.iterdir())
        for format_name in ("chrome", "nsys"):
            done = self.export(format_name, "kept", "--force", status=1, preexec_fn=limit_file_size)
            self.assertIn("cannot write kept: File too large", done.stderr)
            self.assertEqual(
                ((self.folder / "kept").read_text(), set(self.folder.iterdir())), ("mine", files)
            )

    def test_usage_errors(self):
        for flags in (
            ["-o", "out"],
            ["--format", "chrome"],
            ["--format", "x", "-o", "out"],
            ["--format", "nsys", "-o", "-"],
        ):
            self.run_cutline("export", self.trace, *flags, status=2)


if __name__ == "__main__":
    unittest.main()
