"""The viewer on simulated jobs of several ranks."""

import re
import unittest

from case import CutlineTest
from job import Job


class Jobs(CutlineTest):
    def files(self, name, **options):
        (self.folder / name).mkdir()
        return Job(**options).write(self.folder / name)

    def marked_ranks(self, **options):
        screen = self.run_cutline("view", *self.files("job", **options), "--size", "120x40").stdout
        return [int(rank) for rank in re.findall(r"(?m)^..rank (\d+) +\+", screen)]

    def test_a_rank_that_hides_behind_a_later_one_is_marked(self):
        self.assertEqual(self.marked_ranks(replicas=8, late={5: 3000, 2: 2800}, steps=20), [5, 2])

    def test_stages_that_wait_for_each_other_by_design_are_not_marked(self):
        self.assertEqual(self.marked_ranks(replicas=2, stages=2, microbatches=2, late={3: 6000}), [3])

    def test_a_rank_that_stalls_once_comes_first(self):
        screen = self.run_cutline(
            "view", *self.files("job", replicas=4, stall=(3, 5, 50_000), steps=12)
        ).stdout
        self.assertEqual(re.findall(r"(?m)^..rank (\d)", screen)[0], "3")

    def test_two_runs_are_compared_at_the_rank_that_changed(self):
        runs = []
        for name, slow in ("before", {}), ("after", {2: 1.5}):
            runs.append(self.folder / f"{name}.db")
            self.run_cutline("import", *self.files(name, replicas=4, slow=slow), "-o", runs[-1])
        screen = self.run_cutline("diff", *runs, "--view", "--size", "160x50").stdout
        self.assertIn("rank 2 before, and rank 2 after", screen)
        self.assertRegex(screen, r"grew +\S+ [mµ]s +backward")
        self.assertEqual(set(re.findall(r"(?m)^..rank (\d).*↑ backward", screen)), {"2"})


if __name__ == "__main__":
    unittest.main()
