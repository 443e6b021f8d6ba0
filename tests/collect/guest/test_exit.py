"""A normal end loses nothing, even one that runs no exit handlers."""

import standins

NEVER = "--flush-interval=1h"


class Exit(standins.StandinTest):
    def test_forked_worker(self):
        self.record("push=parent fork init launch=100 upload=8 _exit join pop", NEVER)
        self.assertEqual((self.work(), self.warnings()), ((100, 1, 0), ""))

    def test_the_status_is_kept(self):
        for step in "_exit", "quick_exit":
            self.record(f"init launch=100 {step}=7", "--force", NEVER, status=7)
            self.assertEqual(
                (self.work(), self.count("warnings", "text LIKE '%no times%'")), ((100, 0, 0), 0)
            )

    def test_finished_work_outlives_sigterm_and_exec(self):
        for steps, kernels in (
            ("fork init launch=100 sync=0 raise=15 join", 100),
            ("init launch=100 sync=0 exec init launch=3", 103),
        ):
            self.record(steps, "--force")
            self.assertEqual(self.count("kernels", "end_ns IS NOT NULL"), kernels)

    def test_sigterm_still_ends_the_program(self):
        self.record("init launch=1 raise=15 launch=1", status=128 + 15)
        self.assertEqual(self.work()[0], 1)

    def test_a_gate_sees_a_failure_that_a_wrapper_or_an_export_hides(self):
        self.record("init launch=100 sync=0", "-o", "good.db")
        gate = ["diff", "--report=kernels", "--threshold=500", "good.db"]
        self.run_cutline(*gate, "good.db")
        for ending in "exit=1", "_exit=1":
            script = f"{standins.PROGRAM} init launch=10 sync=0 {ending} | cat"
            self.run_cutline("record", "-f", "--spool-dir", self.spools, "sh", "-c", script)
            for name in "chrome", "nsys":
                self.run_cutline("export", "-f", "--format", name, "-o", name)
            for trace in self.trace, "chrome", "nsys":
                self.assertIn("failed", self.run_cutline(*gate, trace, status=1).stderr)

    def test_a_gate_sees_a_run_that_was_asked_to_end(self):
        script = f"trap 'exit 0' TERM; {standins.PROGRAM} init launch=10; kill $PPID; "
        script += "while sleep 0.05; do :; done"
        self.run_cutline("record", "--spool-dir", self.spools, "sh", "-c", script)
        done = self.run_cutline("diff", "--threshold=500", self.trace, self.trace, status=1)
        self.assertIn("asked to end", done.stderr)

    def test_child_of_a_process_that_uses_cuda_leaves_it_recording(self):
        self.record("init launch=1 fork _exit join launch=1", NEVER)
        self.assertEqual((self.work(), self.warnings()), ((2, 0, 0), ""))


if __name__ == "__main__":
    standins.main()
