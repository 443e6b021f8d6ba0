"""Options, arguments and graphs, against the real CUPTI. CUTLINE_OTHER_CUPTI lists more libraries to try,
separated by colons."""

import json
import os

import gpu
from facts import ArgumentFacts, StructureFacts


class Features(gpu.GpuTest, ArgumentFacts, StructureFacts):
    def test_structures(self):
        self.record("features", "structures", options=["--data"])
        self.assert_structures()

    def test_arguments(self):
        self.record("features", "arguments")
        self.assert_arguments()
        self.assertEqual(
            self.rows("SELECT name, priority FROM streams WHERE name IS NOT NULL"), [("urgent", -1)]
        )

    def test_peer_copies_within_one_gpu(self):
        self.record("features", "peers")
        query = "SELECT c.name, o.bytes FROM copies o JOIN calls c ON c.id = o.call_id ORDER BY o.bytes"
        wanted = [("cudaMemcpyPeer", 1000), ("cuMemcpyPeer", 2000), ("cuMemcpy", 3000)]
        self.assertEqual(self.rows(query), wanted)

    def test_all_calls(self):
        self.record("scenarios", "capture", options=["--all-calls"])
        self.assertEqual(self.work(), (11, 0, 2))
        self.assert_linked()
        self.assertEqual(
            self.column("SELECT name FROM calls WHERE category = 'failed'"),
            ["cudaLaunchKernel", "cudaGetLastError"],
        )

    def test_capture_ranges(self):
        for options, kernels in (
            (["-c", "cudaProfilerApi"], 30),
            (["-p", "chosen", "--capture-range-end=stop"], 10),
        ):
            with self.subTest(options):
                self.record("features", "ranges", options=options)
                self.assertEqual(self.work(), (kernels, 0, 0))
                self.assert_linked()

    def test_delay_and_duration(self):
        self.record("features", "paced", 500, options=["--delay=4", "--duration=500ms"])
        ((first_ns, last_ns, count),) = self.rows(
            "SELECT min(start_ns), max(start_ns), count(*) FROM kernels"
        )
        self.assertTrue(count > 10 and 4e9 <= first_ns and last_ns < 4.7e9, (first_ns, last_ns, count))

    def test_unified_memory(self):
        self.assertEqual(self.record("features", "managed", options=["--unified-memory"]).stdout, "2\n")
        self.assertEqual(self.warnings(), "")
        moved = dict(
            self.rows("SELECT direction, sum(bytes) FROM copies WHERE migration IS NOT NULL GROUP BY 1")
        )
        self.assertEqual(moved["HtoD"], 1 << 20)
        self.assertGreater(moved["DtoH"], 0)
        self.assertIn("GPU page faults", self.column("SELECT name FROM marks"))

    def test_many_threads(self):
        self.record("features", "threads", 3200)
        self.assertEqual(self.work(), (16 * 1000 + 3200, 0, 0))
        self.assert_linked()
        self.assertEqual(self.warnings(), "")

    def test_device_reset(self):
        self.record("features", "reset")
        self.assertEqual(self.value("SELECT count(*) FROM kernels"), 30)
        self.assertEqual(
            self.value(
                "SELECT count(start_ns) FROM (SELECT * FROM kernels ORDER BY correlation DESC LIMIT 20)"
            ),
            20,
        )
        self.assert_linked()

    def test_other_cupti_versions(self):
        libraries = os.environ.get("CUTLINE_OTHER_CUPTI") or self.skipTest("CUTLINE_OTHER_CUPTI is not set")
        for library in libraries.split(":"):
            with self.subTest(library):
                self.record("driver-api", options=["--cupti", library])
                print(
                    "\nCUPTI",
                    self.column("SELECT value FROM properties WHERE key = 'cupti_version'"),
                    self.work(),
                )
                self.assertEqual(self.warnings(), "")
                self.assertEqual(self.work(), (3, 2, 1))
                self.assert_linked()

    def test_doctor(self):
        checks = [json.loads(line) for line in self.run_cutline("doctor", "--json").stdout.splitlines()]
        print("", *checks, sep="\n")
        passed = {check["check"] for check in checks if check["status"] == "ok"}
        self.assertLessEqual({"collector", "driver", "cupti", "permissions"}, passed)


if __name__ == "__main__":
    gpu.main()
