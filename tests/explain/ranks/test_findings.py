"""What `explain` says of a job of several ranks."""

import json
import unittest

from case import CutlineTest
from job import Job


class Findings(CutlineTest):
    def findings(self, job, order=lambda files: files):
        return self.json_rows("explain", *order(job.write(self.folder)))

    def test_a_stalled_host_is_named_with_its_saving(self):
        first = self.findings(Job(late={1: 5000}))[0]
        self.assertEqual(
            (first["cause"], first["rank"], first["whatif"]), ("late_rank", 1, ["--on-time", "1"])
        )
        self.assertAlmostEqual(first["saved_ns"], 5e6, delta=1e5)
        self.assertRegex(first["text"], r"its GPU was idle (5\.0|4\.9) ms longer")

    def test_a_slower_kernel_is_named(self):
        first = self.findings(Job(slow={2: 2}))[0]
        self.assertEqual((first["cause"], first["rank"]), ("late_rank", 2))
        self.assertRegex(first["text"], r"its work ran (3\.[01]|2\.9) ms slower: mostly backward")

    def test_ranks_that_are_late_together_are_mended_together(self):
        first = self.findings(Job(replicas=8, slow={1: 2, 6: 2}))[0]
        self.assertEqual(first["title"], "The other ranks wait for rank 1 and rank 6")
        self.assertEqual(first["whatif"], ["--on-time", "1", "--on-time", "6"])
        self.assertAlmostEqual(first["saved_ns"], 3e6, delta=1e5)

    def test_late_ranks_of_different_groups_are_mended_together(self):
        first = self.findings(Job(replicas=4, shards=2, slow={1: 2, 6: 2}))[0]
        self.assertEqual(first["whatif"], ["--on-time", "1", "--on-time", "6"])
        self.assertAlmostEqual(first["saved_ns"], 3e6, delta=1e5)

    def test_no_rank_is_blamed_for_bad_luck(self):
        for seed in range(8):
            rows = self.findings(Job(replicas=4, steps=10, jitter=0.4, seed=seed))
            self.assertEqual(rows[0]["cause"], "uneven_ranks")
            self.assertNotIn("late_rank", [row["cause"] for row in rows])

    def test_a_few_steps_blame_a_rank_for_certain_only_if_it_is_late_alike_in_all(self):
        self.assertNotIn("chance", self.findings(Job(steps=5, late={1: 5000}))[0]["text"])
        jobs = [Job(replicas=2, steps=5, jitter=0.4, seed=seed) for seed in range(12)]
        blamed = [row for job in jobs for row in self.findings(job) if row["cause"] == "late_rank"]
        self.assertEqual({"too few to rule out chance" in row["text"] for row in blamed}, {True})

    def test_a_slow_stage_is_not_said_to_run_more(self):
        first = self.findings(Job(replicas=2, stages=4, microbatches=4, slow={2: 1.6}))[0]
        self.assertEqual(first["rank"], 2)
        self.assertNotIn("more operation", first["text"])

    def test_many_late_ranks_are_counted(self):
        first = self.findings(Job(replicas=20, late=dict.fromkeys(range(9), 5000)))[0]
        self.assertRegex(first["title"], r"wait for rank [0-8] and 8 others$")
        self.assertEqual(first["whatif"], ["--on-time", "all"])
        self.assertAlmostEqual(first["saved_ns"], 5e6, delta=1e5)

    def test_ranks_that_are_late_in_turn_are_found_and_none_is_blamed(self):
        rows = self.findings(Job(replicas=4, steps=12, late_in_turn=5000))
        self.assertEqual((rows[0]["cause"], rows[0]["rank"]), ("uneven_ranks", None))
        self.assertAlmostEqual(rows[0]["saved_ns"], 5e6, delta=1e5)
        self.assertNotIn("late_rank", [row["cause"] for row in rows])

    def test_a_step_that_waits_for_another_rank_blames_no_slow_kernel(self):
        steps = self.json_rows("steps", *Job(steps=24, stall=(1, 12, 50_000)).write(self.folder))
        self.assertIn("waiting for another rank", " ".join(step["why"] or "" for step in steps))

    def test_a_missing_rank_is_named(self):
        first = self.findings(Job(late={1: 5000}), lambda files: files[:2])
        self.assertIn("Rank 2 of the job's 3 is missing", " ".join(row["text"] for row in first))

    def test_a_healthy_job_has_only_its_transfers_to_mend(self):
        causes = {row["cause"]: row for row in self.findings(Job())}
        self.assertFalse({"late_rank", "uneven_ranks"} & set(causes))
        self.assertAlmostEqual(causes["exposed_communication"]["saved_ns"], 76e3, delta=3e3)

    def test_the_remedy_is_for_what_made_the_rank_late(self):
        self.assertIn("its host", self.findings(Job(late={1: 3000}))[0]["remedy"])
        self.assertIn("clock and temperature", self.findings(Job(slow={1: 1.5}))[0]["remedy"])

    def test_steps_that_a_rank_did_not_record_do_not_thin_the_lateness(self):
        first = self.findings(Job(replicas=4, late={1: 2000}, unrecorded={3: 5}, steps=12))[0]
        self.assertRegex(
            first["text"], r"all ranks recorded, it reached its collectives (1\.9|2\.0) ms later"
        )

    def test_two_runs_at_the_same_time_are_not_taken_for_one(self):
        files = []
        for name, layer_us, ranks in ("one", 1000, slice(2)), ("other", 1050, slice(2, 4)):
            (self.folder / name).mkdir()
            job = Job(replicas=4, hosts=dict(enumerate("abcd")), steps=40, layer_us=layer_us)
            files += job.write(self.folder / name)[ranks]
        warnings = self.run_cutline("explain", *files).stderr
        self.assertIn("different runs", warnings)
        self.assertNotIn("clocks were moved", warnings)

    def blamed(self, job, damage=lambda events: None):
        """`damage` changes the events of rank 2."""
        files = job.write(self.folder)
        profile = json.loads(files[2].read_text())
        damage(profile["traceEvents"])
        files[2].write_text(json.dumps(profile))
        self.warnings = self.run_cutline("explain", *files).stderr
        return [row for row in self.json_rows("explain", *files) if row["cause"] == "late_rank"]

    def test_one_long_stall_does_not_hide_a_rank_that_is_always_late(self):
        found = self.blamed(Job(replicas=4, late={1: 1000}, stall=(3, 5, 50_000), steps=12))
        self.assertEqual({row["rank"] for row in found}, {1, 3})

    def test_a_clock_that_is_set_does_not_make_its_rank_late(self):
        def set_clock(events):
            middle = sorted(event["ts"] for event in events if event["name"] == "step")[10]
            for event in events:
                event["ts"] += 1000 * (event["ts"] >= middle)

        (found,) = self.blamed(Job(replicas=4, late={1: 2000}, steps=20), set_clock)
        self.assert_has(found, title="The other ranks wait for rank 1", inferred=1)

    def test_a_lost_record_does_not_move_a_clock_by_whole_steps(self):
        def lose(events):
            events.remove([event for event in events if event["name"].startswith("ncclDev")][10])

        self.blamed(Job(replicas=4, late={1: 2000}, steps=20, labels="named"), lose)
        self.assertIn("lacks a record", self.warnings)
        self.assertNotIn("were moved", self.warnings)

    def test_one_rank_alone_promises_no_saving(self):
        first = self.findings(Job(late={1: 5000}), lambda files: files[:1])[0]
        self.assertEqual((first["cause"], first["saved_ns"]), ("exposed_communication", None))
        self.assertIn("the files of all ranks at once", first["remedy"])

    def test_the_order_of_the_files_changes_no_prediction(self):
        ranks = Job(replicas=4, microbatches=12).run()
        for event in (event for rank in ranks for event in rank.scene.events if event["name"] == "step"):
            event["name"] = "iteration"  # so that `step` names the steps, and not these ranges
        files = [rank.scene.write(self.folder / f"rank{rank.number}.json") for rank in ranks]
        forwards, backwards = (
            self.json_rows("whatif", *each, "--graph", "step")[0] for each in (files, files[::-1])
        )
        self.assertEqual(forwards["step_after_ns"], backwards["step_after_ns"])


if __name__ == "__main__":
    unittest.main()
