"""Processes that the program leaves behind, and that have not used CUDA yet."""

import standins
from standins import PROGRAM, StandinTest

LATE = f"{PROGRAM} await=go init launch=100 touch=done"


class Descendants(StandinTest):
    def start_script(self, script, *options, **more):
        return self.start("record", "--spool-dir", self.spools, *options, "sh", "-c", script, **more)

    def test_late_descendant_is_waited_for(self):
        for before, kernels in (("", 100), (f"{PROGRAM} init launch=3; setsid", 103)):
            (self.folder / "go").unlink(missing_ok=True)
            recorder = self.start_script(f"{before} {LATE} & exit 4", "--force", "--wait=1min")
            self.assertIn("waiting to see whether", recorder.stderr.readline())
            (self.folder / "go").touch()
            self.finish(recorder, 4)
            self.assertEqual((self.work()[0], self.warnings()), (kernels, ""))
            self.assert_tidy()

    def test_waiting_is_the_default(self):
        self.finish(self.start_script(f"({PROGRAM} sleep=300 init launch=100 &)"))
        self.assertEqual(self.work()[0], 100)

    def test_daemon_neither_holds_up_the_recorder_nor_is_lost(self):
        recorder = self.start_script(f"{PROGRAM} init launch=3; {LATE} >/dev/null 2>&1 &", "--wait=0")
        self.assertIn("still running", self.finish(recorder).stderr)
        self.assert_has(self.json_rows("info")[0], kernels=3, complete=True)
        (self.folder / "go").touch()
        self.await_true(lambda: self.run_cutline("info") and not list(self.spools.iterdir()))
        self.assert_has(self.json_rows("info")[0], kernels=103, complete=True)
        self.assert_linked()
        self.assert_tidy()

    def test_daemon_is_not_lost_when_nothing_else_used_cuda(self):
        self.finish(self.start_script(f"setsid {LATE} >/dev/null 2>&1 &", "--wait=0"))
        (self.folder / "go").touch()
        self.await_true(lambda: self.run_cutline("info") and not list(self.spools.iterdir()))
        self.assert_has(self.json_rows("info")[0], kernels=100, complete=True)

    def test_signal_ends_the_wait(self):
        recorder = self.start_script(f"{PROGRAM} init launch=3; {LATE} &", "--wait=1min")
        self.assertIn("Ctrl-C", recorder.stderr.readline())
        recorder.terminate()
        recorder.wait()
        (self.folder / "go").touch()
        self.finish(recorder)
        self.assertIn("afterwards is missing", self.warnings())
        self.assert_tidy()

    def test_children_that_the_recorder_came_with_are_not_waited_for(self):
        shell = ["bash", "-c", 'exec 2> >(cat >&2); exec "$@"', "bash"]
        self.assertNotIn("running", self.record("init launch=1", wrapper=shell).stderr)


if __name__ == "__main__":
    standins.main()
