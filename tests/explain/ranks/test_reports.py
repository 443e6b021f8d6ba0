"""What the general reports and their options make of NCCL's kernels. Times are microseconds."""

import json
import unittest

from case import CutlineTest
from job import Job
from scene import Scene

US = 1000


class Reports(CutlineTest):
    def setUp(self):
        super().setUp()
        self.files = Job(shards=2, late={3: 5000}, stall=(3, 4, 9000)).write(self.folder)

    def report(self, name, *options):
        return self.json_rows("stats", *self.files, "--report", name, *options)

    def test_nccl_is_not_computing(self):
        in_nccl_ns = [row["communication_ns"] for row in self.report("ranks")]
        gpus = sorted(self.report("gpus"), key=lambda row: row["rank"])
        self.assertEqual([gpu["communication_ns"] for gpu in gpus], in_nccl_ns)
        for gpu in gpus:
            self.assertAlmostEqual(gpu["compute_ns"], 8 * 3300 * US, delta=500 * US)
            self.assertEqual(gpu["overlap_ns"], 0)
        self.assertIn("In NCCL", self.run_cutline("stats", *self.files).stdout)
        self.assertNotIn("In NCCL", self.run_cutline("stats", self.unpack("recordings/channels.db")).stdout)
        self.assertIn("of the kernels' time is in NCCL", self.run_cutline("info", *self.files).stdout)

    def test_waiting_is_part_of_the_time_in_nccl_in_any_window(self):
        worst = self.report("collectives", "--sort", "total")[0]
        middle_ns = worst["start_ns"] + worst["wait_ns"] // 2
        rows = self.report("ranks", "--from", f"{middle_ns}ns", "--to", f"{middle_ns + 1000}ns")
        self.assertEqual(max(row["waited_ns"] or 0 for row in rows), worst["wait_ns"])
        for row in rows:
            self.assertLessEqual(row["waited_ns"] or 0, row["communication_ns"])

    def test_the_worst_come_first_on_request(self):
        lengths = sorted(row["wait_ns"] + row["transfer_ns"] for row in self.report("collectives"))
        worst = self.report("collectives", "--sort", "max", "--limit", 2)
        self.assertEqual([row["wait_ns"] + row["transfer_ns"] for row in worst], lengths[:-3:-1])
        self.assertEqual([row["rank"] for row in self.report("ranks", "--sort", "total", "--limit", 1)], [3])
        self.assertEqual([row["rank"] for row in self.report("ranks", "--limit", 2)], [0, 1])
        self.files = [self.unpack("ranks/layouts.db")]
        self.assertEqual(
            [row["collectives"] for row in self.report("ranks", "--sort", "count")], [56, 40, 40]
        )

    def test_filters_choose_the_kernels(self):
        for name in "AllGather", "nccl*AllGather*":
            self.assertEqual(
                {row["name"] for row in self.report("collectives", "--name", name)}, {"AllGather"}
            )
            self.assertEqual({row["collectives"] for row in self.report("ranks", "--name", name)}, {16})
        parts = [self.report("ranks", "--name", name)[0] for name in ("AllGather", "AllReduce", "*")]
        for key in "communication_ns", "waited_ns":
            self.assertEqual(parts[0][key] + parts[1][key], parts[2][key])

    def test_another_ranks_waiting_does_not_fill_a_shared_gpus_idle_time(self):
        trace = self.unpack("ranks/hang.db")
        pid = self.json_rows("stats", trace, "--report", "ranks")[2]["pid"]
        for options in (), ("--pid", pid):
            rows = self.json_rows("stats", trace, "--report", "idle", *options)
            slept_ns = sum(row["idle_ns"] for row in rows if row["state"] == "sleeping")
            self.assertAlmostEqual(slept_ns, 4 * 80e6, delta=90e6)

    def test_processes_that_use_a_gpu_in_turn_leave_it_busy(self):
        scenes = [Scene() for _ in range(3)]
        for turn, scene in enumerate(scenes):
            scene.pid = 100 + turn
            for start in range(10_000 * turn + 100, 10_000 * (turn + 1), 1000):
                scene.kernel("gemm", start - 50, start, start + 990)
        scenes[0].events += scenes[1].events + scenes[2].events
        self.files = [self.import_scene(scenes[0])]
        self.assertEqual(sum(row["idle_ns"] for row in self.report("idle")), 29 * 10 * US)
        own_ns = sum(row["idle_ns"] for row in self.report("idle", "--pid", 101))
        self.assertEqual(own_ns, (50 + 9 * 10) * US)

    def test_a_rank_without_steps_is_named(self):
        said = self.run_cutline("steps", self.unpack("ranks/hang.db")).stderr
        self.assertIn("no steps were found in the GPU work of rank 1\n", said)
        self.assertNotIn("no steps", self.run_cutline("steps", self.folder / "hang.db", "--to", "99s").stderr)

    def test_a_late_rank_does_not_read_as_a_slow_network(self):
        for name, job in ("good", Job()), ("late", Job(late={1: 5000})), ("slow", Job(transfer_us=5000)):
            (self.folder / name).mkdir()
            job.write(self.folder / name)
        for name in "late", "slow":
            said = self.run_cutline("diff", "good", name).stderr
            self.assertEqual(
                f"in {name}, most of the step's communication is waiting" in said, name == "late"
            )

    def test_a_matched_collective_is_never_called_unmatched(self):
        said = self.run_cutline("whatif", self.unpack("ranks/layouts.db"), "--faster", "nccl*=2").stdout
        self.assertIn("Both the ranges and the GPU work named nccl* change.", said)
        self.assertNotIn("not matched", said)

    def test_a_file_that_is_cut_short_is_named(self):
        text = self.files[2].read_text()
        header = {key: value for key, value in json.loads(text).items() if key != "traceEvents"}
        first = json.dumps(json.loads(text)["traceEvents"][0])
        self.files[2].write_text(f'{json.dumps(header)[:-1]}, "traceEvents": [{first}, {first[:20]}')
        self.assertIn(
            "The file of rank 2 holds no NCCL kernel", self.run_cutline("explain", *self.files).stderr
        )
        said = self.run_cutline("import", *self.files, "-o", "parts/").stderr
        self.assertEqual(said.count("is incomplete"), 1)
        self.assertIn(f"{self.files[2]} is incomplete", said)


if __name__ == "__main__":
    unittest.main()
