"""A job that stands by, attaching to it, and the other ways to record in windows."""

import json
import os
import signal
import subprocess

from standins import StandinTest, main


class Attach(StandinTest):
    def stand_by(self, steps, *options, **more):
        job = self.start_recording(steps, "--standby", *options, **more)
        self.await_file("looping")
        return job

    def end(self, job):
        (self.folder / "end").touch()
        self.finish(job)
        self.assertEqual(list(self.spools.iterdir()), [])

    def assert_window(self, name):
        """It has whole steps, and nothing from before it."""
        self.trace = self.folder / name
        ((start_ns, end_ns),) = self.rows("SELECT start_ns, end_ns FROM windows")
        self.assertGreater(self.count("ranges", "name = 'step' AND end_ns"), 0)
        self.assertEqual(self.count("calls", f"start_ns NOT BETWEEN {start_ns} AND {end_ns}"), 0)
        self.assertEqual(self.count("calls", "end_ns IS NULL"), 0)
        self.assertLessEqual(abs(self.work()[0] - self.count("calls", "kernel NOT NULL")), 13)
        self.assertEqual(self.column("SELECT DISTINCT kind FROM warnings"), ["partial"])
        self.assertEqual(self.column("SELECT DISTINCT name FROM devices"), ["Stand-in GPU"])
        self.assertEqual(self.count("calls", "name = 'cudaDeviceSynchronize' AND stack_id IS NULL"), 0)
        return start_ns, end_ns

    def test_windows_follow_each_other_and_cupti_is_free_before_them(self):
        job = self.stand_by("init untraced loop=end await-untraced")
        for _ in range(2):
            self.assertIn("wrote cutline", self.run_cutline("attach", job.pid, "-d", "150ms").stderr)
        self.end(job)
        first, second = self.assert_window("cutline.db"), self.assert_window("cutline.2.db")
        self.assertLess(first[1], second[0])
        self.assertGreaterEqual(first[1] - first[0], 150e6)

    def test_work_that_never_ends_does_not_hold_up_the_first_window(self):
        job = self.stand_by("init stuck loop=end")
        self.run_cutline("attach", job.pid, "-d", "150ms")
        self.end(job)
        self.assert_window("cutline.db")

    def test_cold_job_starts_cupti_for_its_first_window(self):
        job = self.stand_by("init unstarted loop=end", "--cold")
        self.run_cutline("attach", job.pid, "-d", "150ms")
        self.end(job)
        self.assert_window("cutline.db")

    def test_two_attaches_at_once_each_get_their_window(self):
        job = self.stand_by("init loop=end await-untraced")
        long = self.start("attach", job.pid, "-d", "1h", "-o", "long.db")
        self.await_file("long.db")
        self.run_cutline("attach", job.pid, "-d", "100ms", "-o", "short.db", umask=0o077)
        self.assertEqual((self.folder / "short.db").stat().st_mode & 0o777, 0o600)
        self.assertIn("still being", self.run_cutline("attach", job.pid, "-fo", "long.db", status=1).stderr)
        long.send_signal(signal.SIGINT)
        self.finish(long)
        self.end(job)
        outer, inner = self.assert_window("long.db"), self.assert_window("short.db")
        self.assertTrue(outer[0] <= inner[0] < inner[1] < outer[1], (outer, inner))

    def test_killed_attach_frees_the_job_and_leaves_its_file(self):
        job = self.stand_by("init touch=looping await-traced steps=2 touch=traced await-untraced loop=end")
        attach = self.start("attach", job.pid, "-d", "1h")
        self.await_file("traced")
        attach.kill()
        self.finish(attach, -signal.SIGKILL)
        self.end(job)
        self.assert_window("cutline.db")
        self.assert_tidy()

    def test_killed_recorder_leaves_no_file_and_harms_no_earlier_one(self):
        (self.folder / "earlier.db").write_text("earlier")
        job = self.stand_by("init loop=end")
        attaches = [self.start("attach", job.pid, "-d", "1h", *more) for more in ([], ["-fo", "earlier.db"])]
        self.await_true(lambda: len(list(self.folder.glob("*.part"))) == 2)
        self.run_cutline("snapshot", job.pid, status=1)  # so the requests before it have been dealt with
        job.kill()
        for attach in attaches:
            self.assertIn("has ended", self.finish(attach, 1).stderr)
        (self.folder / "end").touch()
        self.finish(job, -signal.SIGKILL)
        self.assertEqual(
            {path.name: path.read_text() for path in self.folder.glob("*.db*")}, {"earlier.db": "earlier"}
        )

    def test_job_that_hangs_is_explained_by_where_it_is(self):
        job = self.stand_by("init launch=3 touch=looping await=end")
        self.assertIn("cutline explain", self.run_cutline("attach", job.pid, "-d", "1s").stderr)
        self.end(job)
        (finding,) = map(json.loads, self.run_cutline("explain", "--json").stdout.splitlines())
        self.assertEqual((finding["cause"], finding["example"]), ("standstill", None))
        self.assertGreaterEqual(finding["lost_ns"], 1e9)
        self.assertIn("the main thread was", finding["text"])

    def test_job_that_ends_ends_the_window(self):
        job = self.stand_by("init touch=looping await-traced launch=5 exit=3")
        self.run_cutline("attach", job.pid, "-d", "1h")
        self.finish(job, 3)
        self.assertEqual(self.work()[0], 5)
        self.assert_linked()

    def test_every_process_is_recorded_whichever_is_named(self):
        job = self.stand_by("fork=1 init touch=child loop=end join init loop=end")
        self.await_file("child")
        program = job.stderr.readline().split()[-1]
        self.await_true(lambda: len(list(self.spools.glob("*/*.spool"))) == 2)
        self.run_cutline("attach", program, "-d", "150ms")
        self.end(job)
        self.assertEqual(self.value("SELECT count(DISTINCT pid) FROM kernels"), 2)

    def test_jobs_are_listed_when_several_could_be_meant(self):
        jobs = [self.start_recording("init loop=end", "--standby") for _ in range(2)]
        programs = [job.stderr.readline().split()[-1] for job in jobs]
        self.await_true(lambda: len(list(self.spools.glob("*/*.spool"))) == 2)
        listing = self.run_cutline("attach", status=1).stderr
        for program in programs:
            self.assertRegex(listing, rf"{program}  --standby .*program")
        self.assertIn("cutline attach", self.run_cutline("snapshot", programs[0], status=1).stderr)
        (self.folder / "end").touch()
        for job in jobs:
            self.finish(job)

    def test_why_cupti_cannot_be_had_is_told(self):
        self.environment = {"STANDIN_SUBSCRIBE": "39"}
        job = self.stand_by("init loop=end")
        said = self.run_cutline("attach", job.pid, "-d", "20ms", status=1).stderr
        self.assertIn("another profiler", said)
        self.assertNotIn("made no CUDA call", said)
        self.end(job)

    def test_cupti_that_cannot_work_is_told_at_once(self):
        self.environment = {"STANDIN_SUBSCRIBE": "15"}
        job = self.stand_by("init loop=end")
        self.assertRegex(job.stderr.readline() + job.stderr.readline(), "does not work .* restart the job")
        self.end(job)

    def assert_not_called_stuck(self, name):
        self.assertEqual(self.json_rows("explain", self.folder / name), [])

    def test_refusal_holds_for_a_window_that_joins_another(self):
        self.environment = {"STANDIN_SUBSCRIBE": "39"}
        job = self.stand_by("init loop=end")
        self.start("attach", job.pid, "-d", "1h", "-o", "long.db")
        self.await_file("long.db")
        for _ in range(2):
            said = self.run_cutline("attach", job.pid, "-f", "-d", "600ms", status=1).stderr
        self.assertIn("another profiler", said)
        self.assert_not_called_stuck("cutline.db")
        self.end(job)

    def attach_before_and_after(self, step, status):
        job = self.stand_by(f"init loop=before {step} touch=after loop=end")
        self.run_cutline("attach", job.pid, "-d", "20ms", "-o", "before.db")
        (self.folder / "before").touch()
        self.await_file("after")
        said = self.run_cutline("attach", job.pid, "-d", "600ms", status=status).stderr
        self.end(job)
        return said

    def test_fatal_error_of_cupti_holds_for_later_windows(self):
        self.assertIn("fatal error", self.attach_before_and_after("fatal", status=1))
        self.assert_not_called_stuck("cutline.db")

    def test_records_that_another_profiler_took_are_missed(self):
        self.assertIn("no GPU record", self.attach_before_and_after("take-buffers", status=0))

    def test_refusals_name_the_next_step(self):
        self.assertIn("record --standby", self.run_cutline("attach", os.getpid(), status=1).stderr)
        with subprocess.Popen(["true"]) as ended:
            pass
        self.assertIn("no process", self.run_cutline("attach", ended.pid, status=1).stderr)
        self.assertIn("'x'", self.run_cutline("attach", "x", status=2).stderr)
        self.assertIn("1ms", self.run_cutline("attach", "-d", "0", status=2).stderr)
        for options, word in {
            "--standby --last 1": "--last",
            "--cold": "needs --standby",
            "--last 0": "1ms",
            "--every 1": "--duration",
            "--every 1 -d 2": "shorter",
            "--slow-step 2": "need --last",
        }.items():
            self.assertIn(word, self.run_cutline("record", *options.split(), "true", status=2).stderr)
        self.assertFalse(self.trace.exists())


class Windows(StandinTest):
    def test_every(self):
        turn = "await-untraced kernel=between await-traced kernel=inside "
        self.record("init " + turn * 2, "--every=500ms", "-d", "300ms", "--delay=100ms")
        self.assertEqual(self.column("SELECT name FROM kernels"), ["inside"] * 2)
        self.assertEqual(
            self.value("""SELECT count(DISTINCT w.start_ns) FROM windows w JOIN calls c
                ON c.kernel NOT NULL AND c.start_ns BETWEEN w.start_ns AND coalesce(w.end_ns, c.start_ns)"""),
            2,
        )
        self.assert_linked()

    def test_windows_open_and_close_between_the_launches_of_busy_threads(self):
        turns = "await-traced await-untraced " * 2
        self.record("init launch-beside=end launch-beside=end " + turns, "--every=300ms", "-d", "150ms")
        self.assertEqual(self.value("SELECT count(*) - count(DISTINCT correlation) FROM calls"), 0)
        self.assertGreaterEqual(self.count("windows", "end_ns"), 2)

    def test_work_that_does_not_end_keeps_cupti_and_frees_the_program(self):
        self.record(
            "init await-traced stuck steps=10 kernel=after", "--every=1h", "--delay=100ms", "-d", "200ms"
        )
        self.assertEqual(self.column("SELECT name FROM kernels WHERE start_ns IS NULL"), ["stuck"])
        self.assertEqual(self.count("kernels", "name = 'after'"), 0)

    def test_each_capture_range_is_a_window(self):
        self.record("init " + "push=step kernel=inside pop kernel=between " * 2, "-p", "step")
        self.assertEqual(self.column("SELECT name FROM kernels"), ["inside"] * 2)
        self.assertEqual(self.count("windows", "end_ns"), 2)

    def test_delay_has_cupti_from_the_start(self):
        self.record("init untraced", "--delay=1h", status=97)


if __name__ == "__main__":
    main()
