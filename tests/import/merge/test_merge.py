"""Several files on one clock."""

import json
import unittest

from foreign import EPOCH_NS, Case, Nsys, Nvprof, event, kineto, launch

STARTS = "SELECT name, start_ns FROM kernels ORDER BY name"


def rank(number, base_ns, **members):
    events = [*launch(f"rank{number}", 10, 1), event("user_annotation", "step", 0.001, 99)]
    return kineto(*events, baseTimeNanoseconds=base_ns, distributedInfo={"rank": number}, **members)


class Merging(Case):
    def test_ranks_with_equal_pids_and_correlations_stay_apart(self):
        trace = self.load(rank(1, EPOCH_NS + 500, host_name="b"), rank(0, EPOCH_NS, host_name="a"))
        self.assertEqual(trace.rows(STARTS), [("rank0", 13000), ("rank1", 13500)])
        owners = """SELECT k.name, rank, host FROM kernels k JOIN calls c ON c.id = k.call_id
                    JOIN processes p ON p.id = c.process_id"""
        self.assertEqual(sorted(trace.rows(owners)), [("rank0", 0, "a"), ("rank1", 1, "b")])
        self.assertEqual(
            [trace.property(key) for key in ("epoch_ns", "clock_alignment")], [str(EPOCH_NS), "wall clock"]
        )
        self.assertIn("wall clocks", trace.warnings()["other"])
        self.assertNotIn("not all recorded at once", trace.warnings()["other"])

    def test_every_format_together(self):
        nsys = Nsys().launch("nsys", 100, 1).add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=EPOCH_NS + 1000)
        nsys.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node1").add(
            "PROCESSES", globalPid=1 << 48 | 100 << 24, name="app"
        )
        nvprof = Nvprof().call(211, 300, 310, 1).kernel("nvprof", 320, 330, 1)
        own = self.load(rank(0, EPOCH_NS)).path
        trace = self.load(self.save(nsys, "a.sqlite", packed=True), self.save(nvprof, "b.nvvp"), own)
        self.assertEqual(trace.rows(STARTS), [("nsys", 1120), ("nvprof", 320), ("rank0", 13000)])
        self.assertEqual(
            trace.rows("SELECT name, host FROM processes"),
            [("app (a.sqlite)", "node1"), ("b.nvvp", None), (None, None)],
        )
        sources = trace.column("SELECT value FROM properties WHERE key = 'source' ORDER BY process_id")
        self.assertEqual(sources, ["merged", "nsys", "nvprof", "kineto"])

    def test_a_file_without_a_date_begins_with_the_others_and_says_so(self):
        trace = self.load(rank(0, EPOCH_NS), self.save(Nsys().launch("old", 5 * 10**9, 1), "old.sqlite"))
        self.assertEqual(trace.rows(STARTS), [("old", 21), ("rank0", 13000)])
        self.assertIn("old.sqlite states no wall clock", trace.warnings()["other"])
        self.assertEqual(trace.property("clock_alignment"), "mixed")

    def test_runs_of_different_days(self):
        trace = self.load(rank(0, EPOCH_NS), rank(1, EPOCH_NS + 86400 * 10**9))
        self.assertIn("not all recorded at once", trace.warnings()["other"])

    def test_one_files_warning_covers_only_its_process(self):
        trace = self.load(rank(0, EPOCH_NS), self.save(rank(1, EPOCH_NS)[:-9], "cut.json"), Nsys())
        self.assertEqual(
            trace.rows("SELECT kind, process_id FROM warnings WHERE kind != 'other'"), [("incomplete", 2)]
        )
        self.assertIn("cut.json: ", trace.warnings()["incomplete"])

    def test_reading_verbs_merge_too(self):
        paths = [self.save(rank(number, EPOCH_NS)) for number in range(3)]
        info = self.info(*paths)
        self.assertEqual((info["kernels"], info["streams"], info["gpu_without_api"]), (3, 3, 0))

    def test_ranks_that_each_know_their_gpu_as_0_have_one_each(self):
        for members in ({}, {"host_name": "a"}):
            paths = [self.save(rank(number, EPOCH_NS, **members)) for number in range(2)]
            info = self.info(*paths)
            self.assertEqual((info["devices"], info["gpu_busy_ns"]), (2, 8000))
            rows = self.cutline("stats", *paths, "--report", "gpus", "--json")[1].splitlines()
            self.assertEqual([json.loads(row)["rank"] for row in rows], [0, 1])
            self.assertIn("rank 1: ", self.cutline("stats", *paths)[1])
            for name in ("chrome", "nsys"):
                self.cutline("export", *paths, "--format", name, "-o", name, "--force")
                back = self.info(name)
                self.assertEqual((back["devices"], back["gpu_busy_ns"]), (2, 8000))

    def test_processes_share_a_gpu_within_a_file_or_on_a_stated_host(self):
        def devices(*sources):
            return self.info(self.load(*sources).path)["devices"]

        def unranked(**members):
            return [kineto(*launch("k", start, 1), **members) for start in (10, 11)]

        self.assertEqual(devices(*unranked(host_name="a")), 1)
        self.assertEqual(devices(*unranked()), 2)
        sharing = self.save(Nsys().launch("a", 1, 1).launch("b", 1, 1, pid=200))
        self.assertEqual(devices(*unranked(), sharing), 3)
        self.assertEqual(devices(sharing, self.load(*unranked(), sharing).path), 4)

    def test_one_recording_named_twice(self):
        plain, packed = self.save(rank(0, EPOCH_NS), "a.json"), self.save(rank(0, EPOCH_NS), "a.gz", True)
        self.assertIn("a.json and a.gz hold the same", self.load(plain, packed).warnings()["other"])
        self.assertEqual(self.info(plain, packed)["kernels"], self.info(plain)["kernels"])
        self.assertNotIn("the same", self.load(plain, rank(1, EPOCH_NS)).warnings()["other"])

    def test_a_bad_file_is_named(self):
        status, _, err = self.cutline("info", self.save(rank(0, EPOCH_NS)), self.save('{"a": 1}', "bad.json"))
        self.assertEqual((status, "bad.json" in err), (1, True))


if __name__ == "__main__":
    unittest.main()
