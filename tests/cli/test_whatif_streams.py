"""A removed wait lets streams drift apart, and the step is then the slowest one's."""

import unittest

from case import CutlineTest
from job import Job
from scene import Scene


class Streams(CutlineTest):
    def predict(self, *files):
        self.run_cutline("import", "-f", *files, "-o", self.trace)
        return self.json_rows("whatif", self.trace, "--no-wait", "cudaDeviceSynchronize")[0]

    def scene(self, long_tid):
        scene = Scene()
        for start in range(0, 120_000, 12_000):
            scene.tid = long_tid
            scene.kernel("long", start, start + 15, start + 10_000, stream=8)
            scene.tid = 1
            scene.range("step", start, start + 12_000)
            scene.call("cudaDeviceSynchronize", start + 20, start + 10_005)
            scene.kernel("short", start + 10_010, start + 10_025, start + 11_990)
            scene.call("cudaDeviceSynchronize", start + 10_030, start + 11_995)
        return scene.write(self.folder / "trace.json")

    def test_the_stream_that_ends_a_step_need_not_pace_it(self):
        found = self.predict(self.scene(long_tid=1))
        self.assertAlmostEqual(found["step_after_ns"], 10e6, delta=1e5)
        self.assertRegex(found["limit"], "GPU-bound: long ")

    def test_a_thread_that_keeps_its_own_time_does_not_pace_it(self):
        self.assertAlmostEqual(self.predict(self.scene(long_tid=2))["step_after_ns"], 2e6, delta=1e5)

    def test_no_step_is_shorter_than_the_slowest_ranks_own_work(self):
        for unrecorded in {}, {2: 1}:
            job = Job(3, blocking=True, slow={2: 3}, unrecorded=unrecorded)
            found = self.predict(*job.write(self.folder))
            self.assertAlmostEqual(found["step_after_ns"], 9.3e6, delta=2e5)


if __name__ == "__main__":
    unittest.main()
