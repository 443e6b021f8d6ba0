"""Several ranks in one file: joined by a script, exported, or merged before. Times are microseconds."""

import json
import sqlite3
import unittest
from contextlib import closing

from case import CutlineTest
from job import Job

US = 1000
LATE_US = 5000
OFFSETS = {1: -3000, 2: 7000}


class OneFile(CutlineTest):
    def assert_late(self, *files, **who):
        first = self.json_rows("explain", *files)[0]
        self.assert_has(first, cause="late_rank", **who)
        self.assertAlmostEqual(first["saved_ns"], LATE_US * US, delta=LATE_US * US / 20)

    def offsets(self, *files):
        rows = self.json_rows("stats", *files, "--report", "ranks")
        offsets_ns = [row["clock_offset_ns"] for row in sorted(rows, key=lambda row: row["pid"])]
        return [round((offset_ns - offsets_ns[0]) / US, -2) for offset_ns in offsets_ns]

    def test_a_joined_profile_has_each_ranks_clock(self):
        events = []
        for rank, path in enumerate(Job(late={2: LATE_US}, offsets=OFFSETS).write(self.folder)):
            for event in json.loads(path.read_text())["traceEvents"]:
                if event["args"].pop("pid", None):  # the profiler files GPU work under the GPU alone
                    event["pid"] = event["args"]["device"] = rank
                events.append(event)
        joined = self.folder / "joined.json"
        joined.write_text(json.dumps({"traceEvents": events}))
        self.assert_late(joined)
        self.assertEqual(self.offsets(joined), [0, 3000, -7000])
        self.assertIn("The ranks' clocks were moved", self.run_cutline("info", joined).stdout)

    def test_a_trace_that_was_merged_without_correction_says_how_to_mend_it(self):
        self.run_cutline("import", *Job(late={2: LATE_US}).write(self.folder), "-o", self.trace)
        with closing(sqlite3.connect(self.trace)) as db, db:
            tracks = "SELECT id FROM tracks WHERE process_id = 2"
            db.execute(f"UPDATE events SET start_ns = start_ns + 7000000 WHERE track_id IN ({tracks})")
        refusal = self.run_cutline("whatif", self.trace, "--on-time", 2, status=1).stderr
        self.assertIn("clocks differ by 7.0 ms; `cutline import", refusal)
        self.assert_has(self.json_rows("explain", self.trace)[0], rank=2, saved_ns=None)
        self.run_cutline("import", self.trace, "-o", "aligned.db")
        self.assert_late("aligned.db", rank=2)

    def test_a_rank_that_is_added_later_is_no_longer_missing(self):
        files = Job(late={2: LATE_US}, offsets=OFFSETS).write(self.folder)
        self.assertIn("is missing", self.run_cutline("import", *files[::2], "-o", self.trace).stderr)
        self.assertNotIn("is missing", self.run_cutline("stats", self.trace, files[1]).stderr)
        self.assert_late(self.trace, files[1], rank=2)
        self.assertEqual(self.offsets(self.trace, files[1]), [0, 3000, -7000])

    def test_exports_keep_the_ranks(self):
        files = Job(late={2: LATE_US}, offsets=OFFSETS).write(self.folder)
        for kind in "chrome", "nsys":
            self.run_cutline("export", *files, "--format", kind, "-o", kind)
            self.assert_late(kind, rank=2)

    def test_an_export_of_ranks_on_one_gpu_reads_like_its_recording(self):
        trace = self.unpack("ranks/turns.db")
        self.run_cutline("export", trace, "--format", "chrome", "-o", "out.json")
        reports = [self.json_rows("stats", file, "--report", "ranks") for file in (trace, "out.json")]
        self.assertEqual(*reports)
        models = self.json_rows("sql", "out.json", "SELECT DISTINCT name FROM devices")
        self.assertEqual(models, [{"name": "NVIDIA H200"}])
        uuid = self.value("SELECT DISTINCT uuid FROM devices", trace=trace)
        self.assertNotIn(uuid, (self.folder / "out.json").read_text())

    def test_one_machines_clock_survives_two_exports(self):
        self.run_cutline("export", self.unpack("ranks/turns.db"), "--format", "nsys", "-o", "out.sqlite")
        self.run_cutline("export", "out.sqlite", "--format", "chrome", "-o", "out.json")
        rows = self.json_rows("stats", "out.json", "--report", "ranks")
        self.assertEqual({(row["clock_offset_ns"], row["clock_error_ns"]) for row in rows}, {(0, 0)})

    def test_the_launchers_status_is_no_ranks(self):
        files = self.unpack("ranks/hang.db"), self.unpack("recordings/channels.db")
        first = self.json_rows("explain", *files)[0]
        self.assertIn("launched by rank 0 (and 1 other)", first["text"])
        self.assertNotIn("exited", first["text"])
        self.run_cutline("import", *files, "-o", self.trace)
        query = "SELECT value FROM properties WHERE key = 'exit_status' AND process_id = 0"
        self.assertEqual(self.value(query), "1")


if __name__ == "__main__":
    unittest.main()
