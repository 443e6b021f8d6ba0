"""The flight recorder: its ring, snapshots and triggers."""

import signal

from standins import StandinTest, main


class Last(StandinTest):
    def kernels(self):
        return self.column("SELECT name FROM kernels GROUP BY name ORDER BY min(id)")

    def await_saved(self, job, name):
        line = job.stderr.readline()
        self.assertIn(f"wrote {name}", line)
        self.trace = self.folder / name
        return line

    def test_short_run_is_kept_whole(self):
        self.record("init launch=10 sync", "--last=1h")
        self.assertEqual((self.work()[0], self.count("windows"), self.warnings()), (10, 0, ""))
        self.assert_tidy()

    def test_ring_wraps_and_keeps_what_later_records_rest_on(self):
        bursts = "launch=3000 sleep=120 " * 8
        self.record(
            f"init nvtx kernel=early sync {bursts} kernel=late sync raise=9",
            "--last=100ms", "--spool-size=8M", "--snapshots=0", status=137,
        )  # fmt: skip
        self.assertEqual(self.dropped(), 0)
        self.assertNotIn("early", self.kernels())
        self.assertIn("late", self.kernels())
        self.assertLess(self.count("calls"), 9000)
        self.assertEqual(self.column("SELECT DISTINCT name FROM tracks WHERE tid"), ["trainer"])
        self.assertEqual(self.count("calls", "name = 'cudaDeviceSynchronize' AND stack_id"), 1)
        self.assertEqual(self.count("calls", "start_ns < (SELECT min(start_ns) FROM windows)"), 0)
        self.assert_tidy()

    def test_small_spool_shortens_the_window_and_leaves_no_holes(self):
        self.record("init " + "launch=2000 sleep=110 " * 12, "--last=1h", "--spool-size=8M", "--snapshots=0")
        self.assertIn("--spool-size", self.warnings("partial"))
        first, last, count = self.rows("SELECT min(correlation), max(correlation), count(*) FROM kernels")[0]
        self.assertEqual((first > 1, last, count, self.dropped()), (True, 24000, last - first + 1, 0))

    def test_snapshots_leave_the_ring_as_it_was(self):
        job = self.start_recording("init kernel=first loop=end kernel=final", "--last=1h", "--snapshots=0")
        self.await_file("looping")
        for name in ("cutline.2.db", "cutline.3.db"):
            self.assertIn(name, self.run_cutline("snapshot", job.pid).stderr)
        self.assertIn("cutline snapshot", self.run_cutline("info").stderr)
        (self.folder / "end").touch()
        self.finish(job)
        self.assertEqual(self.kernels(), ["first", "layer", "update", "final"])
        self.trace = self.folder / "cutline.3.db"
        self.assertEqual((self.kernels()[0], self.warnings()), ("first", ""))
        self.assertEqual(self.work()[0], self.count("calls", "kernel NOT NULL"))

    def test_ring_outlives_its_recorder(self):
        job = self.start_recording(
            "init kernel=early sleep=400 kernel=late touch=late await=end", "--last=200ms"
        )
        self.await_file("late")
        for _ in range(3):  # by the third, the ring has turned since "late" was flushed
            self.run_cutline("snapshot", job.pid)
        job.kill()
        (self.folder / "end").touch()
        self.finish(job, -signal.SIGKILL)
        self.await_true(lambda: self.run_cutline("info") and not list(self.spools.iterdir()))
        self.assertEqual((self.kernels(), self.count("windows") > 0), (["late"], True))

    def test_kernel_that_hangs(self):
        job = self.start_recording(
            "init kernel=before stuck await=end", "--last=100ms", "--hang-after=1200ms"
        )
        self.assertIn("GPU work has not finished", self.await_saved(job, "cutline.hang-1.db"))
        self.assertEqual((self.kernels(), self.work()[0]), (["before", "stuck"], 1))
        job.send_signal(signal.SIGTERM)
        self.finish(job, 143)
        self.trace = self.folder / "cutline.db"
        self.assertEqual((self.kernels(), self.count("windows")), (["before", "stuck"], 2))

    def test_call_that_hangs(self):
        job = self.start_recording("init kernel=before block=end", "--last=100ms", "--hang-after=500ms")
        self.assertIn("cudaDeviceSynchronize has not returned", self.await_saved(job, "cutline.hang-1.db"))
        self.assertEqual((self.kernels(), self.count("calls", "end_ns IS NULL")), (["before"], 1))
        (self.folder / "end").touch()
        self.assertNotIn("hang-2", self.finish(job).stderr)

    def test_work_whose_records_another_profiler_took_is_no_hang(self):
        job = self.start_recording(
            "init steps=2 take-buffers steps=600", "--last=100ms", "--hang-after=500ms"
        )
        self.assertNotIn("has not finished", self.finish(job).stderr)

    def test_fault(self):
        job = self.start_recording("init kernel=before sync=700 sync=700 await=end", "--last=10s")
        self.assertIn("fault (error 700)", self.await_saved(job, "cutline.fault-1.db"))
        self.assertEqual(self.kernels(), ["before"])
        (self.folder / "end").touch()
        self.assertNotIn("fault-2", self.finish(job).stderr)

    def test_pause_of_an_inner_loop_is_no_slow_step(self):
        self.record("init deep-steps=2", "--last=1s", "--flush-interval=10ms")
        self.assert_tidy()
        self.assertEqual(list(self.folder.glob("*slow*")), [])

    def test_slow_steps_are_saved_up_to_the_limit(self):
        self.record(
            "init steps=20 sleep=300 steps=20 sleep=700 steps=2 sleep=200", "--last=200ms", "--snapshots=1"
        )
        self.assertEqual([path.name for path in self.folder.glob("*slow*")], ["cutline.slow-1.db"])
        self.trace = self.folder / "cutline.slow-1.db"
        self.assertIn("came after", self.warnings("other"))
        self.assertGreater(self.count("ranges"), 2)


if __name__ == "__main__":
    main()
