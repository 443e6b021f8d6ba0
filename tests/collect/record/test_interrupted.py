"""A recording whose recorder was killed gives the whole trace, or says what is missing and where it is."""

import os
import shutil
import subprocess

import standins
from standins import PROGRAM, StandinTest


class Interrupted(StandinTest):
    def setUp(self):
        super().setUp()
        self.trace = self.folder / "first/run.db"
        self.trace.parent.mkdir()
        self.other = self.folder / "second/run.db"

    def kill_then_let_end(self, recorder):
        recorder.kill()
        recorder.wait()
        (self.folder / "go").touch()
        recorder.communicate(timeout=60)  # the program holds the pipes until it ends

    def interrupt(self):
        """Leaves 30 kernels in the trace and its log, and 20 more in the spool."""
        recorder = self.start_recording("init launch=30 flush block=go launch=20", "-o", self.trace)
        self.await_true(lambda: self.work()[0] == 30)
        self.kill_then_let_end(recorder)

    def info(self, trace):
        done = self.run_cutline("info", trace)
        (info,) = self.json_rows("info", trace)
        return info["kernels"], info["complete"], done.stderr

    def assert_recovers(self, trace):
        self.await_true(lambda: self.info(trace)[1])
        self.assertEqual(self.info(trace), (50, True, ""))

    def test_settings_as_release_0_1_0_left_them(self):
        self.interrupt()
        (settings,) = self.spools.glob("*/settings")
        os.truncate(settings, 8816)
        self.assert_recovers(self.trace)

    def test_copy_leaves_the_spool_to_the_original(self):
        self.interrupt()
        shutil.copytree(self.trace.parent, self.other.parent, symlinks=True)
        kernels, complete, said = self.info(self.other)
        self.assertEqual((kernels, complete), (30, False))
        self.assertIn(str(self.trace.resolve()), said)
        self.assert_recovers(self.trace)

    def test_moved_trace_takes_its_spool_along(self):
        self.interrupt()
        self.trace.parent.rename(self.other.parent)
        self.assertIn("if you moved that", self.record("init launch=1").stderr)
        self.assert_recovers(self.other)
        self.assertEqual(list(self.spools.iterdir()), [])

    def test_copy_without_its_log(self):
        recorder = self.start_recording("init launch=30 flush block=go", "-o", self.trace)
        self.other.parent.mkdir()

        def copy_has_kernels():
            shutil.copy(self.trace, self.other)
            printed = self.start("sql", self.other, "SELECT count(*) FROM kernels", "--csv").communicate()[0]
            return printed.endswith("30\n")

        self.await_file("blocked")
        self.await_true(copy_has_kernels)
        self.kill_then_let_end(recorder)
        _, complete, said = self.info(self.other)
        self.assertFalse(complete)
        self.assertRegex(said, f"lacks its log.*{self.trace.resolve()}")

    def test_original_that_lost_its_log_is_not_complete(self):
        recorder = self.start_recording(
            "touch=up await=start init launch=30 flush block=go", "-o", self.trace
        )
        self.await_file("up")
        early = self.trace.read_bytes()
        (self.folder / "start").touch()
        self.await_true(lambda: self.work()[0] == 30)
        self.await_true(
            lambda: self.value("SELECT CAST(value AS INTEGER) > 4 FROM properties WHERE key = 'spool_commit'")
        )
        self.kill_then_let_end(recorder)
        self.trace.write_bytes(early)
        for log in list(self.trace.parent.glob("run.db-*")):
            log.unlink()
        self.await_true(lambda: self.info(self.trace) and not list(self.spools.iterdir()))
        self.assertIn("log", self.warnings("incomplete"))

    def test_with_its_log_in_a_read_only_folder(self):
        self.interrupt()
        self.other.parent.mkdir()
        for name in ("run.db", "run.db-wal"):
            shutil.copy(self.trace.parent / name, self.other.parent)
        # Without its capabilities, root too is bound by a folder's mode.
        user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        if user and subprocess.run([*user, "true"], capture_output=True).returncode:
            self.skipTest("root cannot be kept from writing here")
        self.other.parent.chmod(0o555)
        self.addCleanup(self.other.parent.chmod, 0o755)
        self.assertEqual(self.json_rows("info", self.other, wrapper=user)[0]["kernels"], 30)

    def test_spool_whose_trace_is_gone_is_removed(self):
        self.interrupt()
        self.trace.unlink()
        self.record("init launch=1")
        self.assertEqual(list(self.spools.iterdir()), [])

    def test_spool_whose_folder_is_gone_is_removed_after_a_day(self):
        self.interrupt()
        shutil.rmtree(self.trace.parent)
        os.utime(next(self.spools.iterdir()), (0, 0))
        self.record("init launch=1")
        self.assertEqual(list(self.spools.iterdir()), [])

    def test_kill_before_the_program_uses_cuda(self):
        recorder = self.start_recording("touch=up await=go", "-o", self.trace)
        self.await_file("up")
        self.kill_then_let_end(recorder)
        self.await_true(lambda: self.info(self.trace) and not list(self.spools.iterdir()))
        self.assertEqual(self.info(self.trace)[:2], (0, False))

    def test_descendant_that_uses_cuda_after_the_recorder_and_the_program_have_gone(self):
        script = f"{PROGRAM} touch=up await=go init launch=50 & while [ ! -e end ]; do sleep 0.02; done"
        recorder = self.start("record", "--spool-dir", self.spools, "-o", self.trace, "sh", "-c", script)
        self.await_file("up")
        recorder.kill()
        recorder.wait()
        (self.folder / "end").touch()
        self.assertEqual(self.info(self.trace)[:2], (0, False))
        self.kill_then_let_end(recorder)
        self.assert_recovers(self.trace)


if __name__ == "__main__":
    standins.main()
