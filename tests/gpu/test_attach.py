"""Starting and stopping the real CUPTI in a running job, and the flight recorder. CYCLES sets how often."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import gpu

CYCLES = int(os.environ.get("CYCLES", 200))
JOB = [sys.executable, gpu.HERE / "torch_threads.py"]


class Attach(gpu.GpuTest):
    def start_job(self, *options):
        job = self.start("record", *options, "--", *JOB)
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def end_job(self, job):
        (self.folder / "end").touch()
        self.assertEqual(self.finish(job).stdout, "unchanged\n")

    def check_window(self, name):
        trace = self.folder / name
        self.assertEqual(self.rows("SELECT text FROM warnings WHERE kind != 'partial'", trace=trace), [])
        self.assertGreater(self.value("SELECT count(call_id) FROM kernels WHERE graph", trace=trace), 0)
        self.assertEqual(self.value("SELECT count(*) FROM streams WHERE kind IS NULL", trace=trace), 0)
        self.assertEqual(self.value("SELECT count(DISTINCT tid) FROM calls", trace=trace), 4)
        self.assertLess(self.value("SELECT avg(call_id IS NULL) FROM ops", trace=trace), 0.05)
        self.assertEqual(self.value("SELECT count(*) FROM devices", trace=trace), 1)
        self.assertGreater(len(self.json_rows("steps", trace)), 0)

    def test_cycles(self):
        job = self.start_job("--standby")
        began = time.monotonic()
        with ThreadPoolExecutor(2) as pool:
            checks = []
            for cycle in range(CYCLES):
                self.run_cutline(
                    "attach", job.pid, "-d", os.environ.get("WINDOW", "50ms"), "-o", f"{cycle}.db"
                )
                checks.append(pool.submit(self.check_window, f"{cycle}.db"))
        print(f"{CYCLES} cycles in {time.monotonic() - began:.1f} s;", end=" ", flush=True)
        self.end_job(job)
        failures = {cycle: check.exception() for cycle, check in enumerate(checks) if check.exception()}
        self.trace = self.folder / f"{min(failures, default=0)}.db"
        self.assertEqual(failures, {})

    def shake_hands(self, *options):
        """Returns the statuses of the job and of the attach."""
        for earlier in self.folder / "end", self.trace:
            earlier.unlink(missing_ok=True)
        job = self.start("record", "--standby", *options, "--", gpu.program("handshake"))
        self.assertEqual(job.stdout.readline(), "ready\n")
        attach = self.start("attach", job.pid, "-o", self.trace, "-d", "100ms")
        attach.communicate()
        (self.folder / "end").touch()
        self.assertNotIn("Sanitizer", job.communicate(timeout=120)[1])
        return job.returncode, attach.returncode

    def test_first_windows_while_a_kernel_waits_for_a_later_launch(self):
        for _ in range(CYCLES // 10):
            self.assertEqual(self.shake_hands(), (0, 0))
            self.assertGreater(self.value("SELECT count(end_ns) FROM kernels WHERE name = 'receive'"), 0)

    def test_a_cold_job_is_held_up_there(self):
        """Unless the attach falls between two such kernels, as it may where other tests share the GPU."""
        self.assertIn(1, (self.shake_hands("--cold")[0] for _ in range(10)))

    def test_pytorch_can_profile_a_job_that_stands_by(self):
        script = """if True:
            import torch
            values = torch.ones(9, device="cuda")
            with torch.profiler.profile() as profile:
                values.sum().item()
            print(any("reduce_kernel" in event.name for event in profile.events()))"""
        said = self.run_cutline("record", "--standby", "--", sys.executable, "-c", script).stdout
        self.assertEqual(said, "True\n")

    def test_killed_attaches(self):
        job = self.start_job("--standby")
        for cycle in range(12):
            attach = self.start("attach", job.pid, "-d", "1h", "-o", f"{cycle}.db")
            time.sleep(0.01 * cycle)
            attach.kill()
        self.run_cutline("attach", job.pid, "-d", "500ms")
        self.end_job(job)
        self.check_window(self.trace)

    def test_every(self):
        job = self.start_job("--every=1s", "-d", "300ms")
        time.sleep(4)
        self.end_job(job)
        self.assertGreaterEqual(self.value("SELECT count(end_ns) FROM windows"), 4)
        self.check_window(self.trace)

    def test_quick_windows(self):
        job = self.start_job("--every=70ms", "-d", "40ms")
        time.sleep(CYCLES / 10)
        self.end_job(job)
        print(self.value("SELECT count(*) FROM windows"), "windows;", end=" ", flush=True)
        launchers = "SELECT DISTINCT c.name FROM ops o JOIN calls c ON c.id = o.call_id WHERE o.graph"
        self.assertEqual(self.column(launchers), ["cudaGraphLaunch"])

    def test_capture_range_in_every_step(self):
        job = self.start_job("-p", "step")
        time.sleep(CYCLES / 10)
        self.end_job(job)
        print(self.value("SELECT count(*) FROM windows"), "windows;", end=" ", flush=True)
        self.assertEqual(self.value("SELECT count(DISTINCT tid) FROM calls"), 4)

    def test_later_windows_of_a_plain_program(self):
        self.record("features", "paced", 600, options=["--every=1s", "-d", "600ms"])
        windows = self.value("SELECT count(*) FROM windows")
        self.assertGreaterEqual(windows, 4)
        self.assertEqual(self.value("SELECT count(*) - count(DISTINCT correlation) FROM ops"), 0)
        self.assertLessEqual(self.value("SELECT count(*) - count(call_id) FROM ops"), 2 * windows)

    def test_snapshot(self):
        job = self.start_job("--last=1s", "--snapshots=0")
        time.sleep(3)
        self.run_cutline("snapshot", job.pid, "-o", "now.db")
        self.end_job(job)
        self.check_window("now.db")
        self.check_window(self.trace)

    def test_the_seconds_before_a_hang(self):
        options = ["--last=500ms", "--hang-after=2s"]
        job = self.start("record", *options, "--", gpu.program("features"), "stuck", 20000)
        said = next(line for line in job.stderr if "GPU work has not finished" in line)
        job.terminate()
        self.finish(job, 128 + signal.SIGTERM)
        for name in ("cutline.db", said.split()[-1]):
            self.trace = self.folder / name
            self.assertEqual(self.work()[0], 1000)
            self.assertEqual(self.column("SELECT name FROM kernels WHERE start_ns IS NULL"), ["barrier"])
            self.assertEqual(
                self.column("SELECT name FROM calls WHERE end_ns IS NULL"), ["cudaDeviceSynchronize"]
            )

    def test_the_seconds_before_a_fault(self):
        self.record("scenarios", "fault", 300, options=["--last=1s"], status=9)
        self.assertGreaterEqual(self.work()[0], 1000)
        self.assertEqual(self.column("SELECT result FROM calls WHERE result"), [700])

    def test_attaching_to_a_job_that_hangs(self):
        job = self.start("record", "--standby", "--", gpu.program("features"), "stuck", 20000)
        self.assertEqual(job.stdout.readline(), "stuck\n")
        self.run_cutline("attach", job.pid, "-d", "300ms")
        job.terminate()
        self.finish(job, 128 + signal.SIGTERM)
        self.assertGreater(self.value("SELECT count(*) FROM host_samples"), 0)


if __name__ == "__main__":
    gpu.main()
