"""Times come out right whatever CUPTI's own clock is, and whatever happens to the system's."""

import time

import standins


class Clock(standins.StandinTest):
    def check(self, steps, **more):
        before_ns = time.monotonic_ns()
        self.record(f"init push=all launch=2 {steps} launch=2 sync pop", "--force", **more)
        elapsed_ns = time.monotonic_ns() - before_ns
        self.assertEqual((self.work(), self.warnings()), ((4, 0, 0), ""))
        self.assert_linked()
        starts = self.column("SELECT start_ns FROM calls ORDER BY correlation")
        self.assertEqual(starts, sorted(starts))
        for view in "calls", "kernels", "ranges":
            ((first_ns, last_ns),) = self.rows(f"SELECT min(start_ns), max(end_ns) FROM {view}")
            self.assertTrue(0 < first_ns < last_ns < elapsed_ns, (view, first_ns, last_ns))

    def test_wsl(self):
        self.check("", env={"STANDIN_WSL": "1"})

    def test_system_clock_is_set(self):
        self.check("step-clock=3600")
        self.check("step-clock=-3600")


if __name__ == "__main__":
    standins.main()
