"""No trace is lost to --force, or to the removal of its file."""

import shutil

import standins
from standins import StandinTest


class Replacing(StandinTest):
    def start_blocked(self, *options):
        recorder = self.start_recording("init launch=3 flush block=go launch=2", *options)
        self.await_true(lambda: self.work()[0] == 3)
        return recorder

    def let_finish(self, recorder):
        (self.folder / "go").touch()
        return self.finish(recorder)

    def test_force_keeps_the_file_until_there_is_a_trace(self):
        self.trace.write_text("precious")
        done = self.run_cutline("record", "-f", "--spool-dir", self.spools, "cat", self.trace)
        self.assertEqual((done.stdout, self.trace.read_text()), ("precious", "precious"))
        self.assert_tidy()

    def test_force_keeps_the_file_if_nothing_was_recorded(self):
        self.record("init launch=100")
        kept = self.trace.read_bytes()
        for steps, options, reason in (
            ("init", [], "stays as it was"),
            ("init launch=3", ["-c", "cudaProfilerApi"], "--capture-range"),
            ("init launch=3", ["--delay=100"], "--delay"),
        ):
            self.assertIn(reason, self.record(steps, "-f", *options).stderr)
            self.assertEqual(self.trace.read_bytes(), kept)
            self.assert_tidy()

    def test_force_keeps_the_mode(self):
        self.record("init launch=1")
        source = shutil.copy(self.trace, self.folder / "source.db")
        for mode in (0o600, 0o444):
            self.trace.chmod(mode)
            self.record("init launch=2", "-f")
            self.assertEqual((self.work()[0], self.trace.stat().st_mode & 0o777), (2, mode))
            self.run_cutline("import", "-f", source, "-o", self.trace)
            self.assertEqual((self.work()[0], self.trace.stat().st_mode & 0o777), (1, mode))

    def test_recorder_killed_before_it_replaced_the_file(self):
        for steps, kernels in (("", 1), ("init launch=2", 2)):
            self.record("init launch=1", "-f")
            recorder = self.start_recording(f"touch=up{kernels} await=go{kernels} {steps}", "-f")
            self.await_file(f"up{kernels}")
            self.assertIn("earlier", self.run_cutline("info").stderr)
            recorder.kill()
            recorder.wait()
            (self.folder / f"go{kernels}").touch()
            recorder.communicate(timeout=60)
            self.await_true(lambda: self.run_cutline("info") and not list(self.spools.iterdir()))
            self.assertEqual(self.work()[0], kernels)
            self.assert_tidy()

    def test_no_verb_replaces_a_recording_in_progress(self):
        self.record("init launch=1", "-o", "source.db")
        recorder = self.start_blocked()
        (self.folder / "alias.db").symlink_to(self.trace)
        for name in ("cutline.db", "alias.db"):
            for verb in (["import"], ["export", "--format=chrome"], ["export", "--format=nsys"]):
                done = self.run_cutline(*verb, "source.db", "-f", "-o", name, status=1)
                self.assertIn("still being recorded", done.stderr)
        self.let_finish(recorder)
        self.assertEqual(self.work()[0], 5)

    def test_removed_file_comes_back(self):
        recorder = self.start_blocked()
        self.trace.unlink()
        self.assertIn(f"goes to {self.trace.resolve()}\n", self.let_finish(recorder).stderr)
        self.assertEqual((self.work()[0], self.json_rows("info")[0]["complete"]), (5, True))
        self.assert_tidy()

    def test_two_recordings_that_came_to_share_a_name_both_survive(self):
        first = self.start_blocked()
        for file in list(self.folder.glob("cutline.db*")):
            file.unlink()
        second = self.start_recording("init launch=7 flush block=end launch=1")
        self.await_true(lambda: self.work()[0] == 7)
        rescued = self.folder.resolve() / f"cutline.db.{first.pid}.db"
        self.assertIn(f"wrote {rescued}", self.let_finish(first).stderr)
        self.assertEqual((self.value("SELECT count(*) FROM kernels", trace=rescued), self.work()[0]), (5, 7))
        (self.folder / "end").touch()
        self.finish(second)
        self.assertEqual(self.work()[0], 8)

    def test_removed_folder(self):
        self.trace = self.folder / "out/run.db"
        self.trace.parent.mkdir()
        self.environment = self.environment | {"TMPDIR": str(self.folder)}
        recorder = self.start_blocked("-o", self.trace)
        shutil.rmtree(self.trace.parent)
        self.trace = self.folder.resolve() / f"cutline.{recorder.pid}.db"
        self.assertIn(f"wrote {self.trace}", self.let_finish(recorder).stderr)
        self.assertEqual(self.work()[0], 5)


if __name__ == "__main__":
    standins.main()
