"""`cutline record` on programs that end well, its options, and what it says about bad input."""

import json
import os
import subprocess

import standins
from standins import BUILT, PROGRAM, StandinTest


class Recording(StandinTest):
    def test_calls_and_work(self):
        done = self.record(
            "init launch=3 upload=4096 get-device sync exit=5",
            status=5,
            env={"CUDA_LAUNCH_BLOCKING": "0", "CUDA_SECRET": "hidden"},
        )
        self.assertEqual(done.stdout, "")
        self.assertEqual(
            done.stderr, "cutline: wrote cutline.db: 5 calls, 4 GPU operations; open it with: cutline\n"
        )
        self.assertEqual(
            self.column("SELECT name FROM calls ORDER BY start_ns"),
            ["cudaLaunchKernel"] * 3 + ["cudaMemcpy", "cudaDeviceSynchronize"],
        )
        self.assertEqual(self.work(), (3, 1, 0))
        self.assert_linked()
        self.assertEqual(self.rows("SELECT stream, kind FROM streams"), [(7, "legacy default")])
        self.assertEqual(
            self.rows("SELECT key, value FROM properties WHERE key LIKE 'env.%'"),
            [("env.CUDA_LAUNCH_BLOCKING", "0")],
        )
        self.assertNotIn(b"hidden", self.trace.read_bytes())
        self.assertTrue(json.loads(self.run_cutline("info", "--json").stdout)["complete"])
        self.assert_tidy()

    def test_arguments_reach_neither_the_trace_nor_the_spool(self):
        steps = ("init", "launch=1", "flush=0hf_secret", "block=go")
        recorder = self.start("record", "--spool-dir", self.spools, "env", "TOKEN=hf_secret", PROGRAM, *steps)
        self.await_file("blocked")
        spooled = b"".join(file.read_bytes() for file in self.spools.glob("*/*") if file.is_file())
        (self.folder / "go").touch()
        self.finish(recorder)
        self.assertIn(bytes(PROGRAM), spooled)
        self.assertFalse(b"hf_secret" in spooled + self.trace.read_bytes())
        self.assertEqual(self.value("SELECT value FROM properties WHERE key = 'command'"), f"env {PROGRAM}")
        self.assertEqual(self.rows("SELECT name, command FROM processes"), [("program", str(PROGRAM))])
        self.record("init launch=1", "--force", "--keep-arguments")
        self.assertEqual(self.value("SELECT command FROM processes"), f"{PROGRAM} init launch=1")

    def test_all_calls(self):
        self.record("init get-device launch=1", "--all-calls")
        self.assertEqual(
            self.column("SELECT name FROM calls ORDER BY start_ns"), ["cudaGetDevice", "cudaLaunchKernel"]
        )

    def test_nvtx_before_cuda(self):
        self.assertEqual(self.record("nvtx init launch=1").stdout, "0 0 1 1 0 0 -1\n")
        self.assertEqual(
            self.rows("SELECT name, domain, depth, end_ns IS NOT NULL FROM ranges ORDER BY start_ns"),
            [
                ("outer", None, 0, 1),
                ("registered", "library", 0, 1),
                ("wide µ→😀", None, 1, 1),
                ("handed over", None, 0, 1),
            ],
        )
        self.assertEqual(self.column("SELECT name FROM marks"), ["mark"])
        self.assertEqual(self.column("SELECT DISTINCT name FROM tracks WHERE tid"), ["trainer"])

    def test_names(self):
        self.record(f"init reuse-name kernel={'x' * 40000}")
        self.assertEqual(
            self.column("SELECT substr(name, 1, 6) FROM kernels ORDER BY start_ns"),
            ["first", "second", "xxxxxx"],
        )
        self.assert_linked()

    def test_wrapping_correlation_ids(self):
        self.record(
            "init correlation=0x70000000 launch=1 flush correlation=0xe0000000 launch=1 flush "
            "correlation=0xfffffff0 launch=40"
        )
        self.assertEqual(
            self.rows("SELECT count(DISTINCT call_id), max(correlation) FROM kernels"), [(42, 2**32 + 24)]
        )
        self.assert_linked()

    def test_threads(self):
        self.record("init threads=16,2000 threads=2000,1", "--spool-size=16M", "--flush-interval=10ms")
        self.assertEqual((self.work()[0], self.count("ranges", "end_ns"), self.warnings()), (34000, 2016, ""))
        self.assert_linked()
        self.assertEqual(self.column("SELECT DISTINCT name FROM tracks WHERE tid"), ["worker"])

    def test_program_that_closes_every_descriptor(self):
        self.record("init close-all sleep=150 launch=30000")
        self.assertEqual((self.work()[0], self.warnings()), (30000, ""))

    def test_unified_memory_is_opt_in(self):
        self.record("init migrate=4096")
        self.assertEqual(self.count("copies"), 0)
        self.record("init migrate=4096", "--force", "--unified-memory")
        self.assertEqual(
            self.rows("SELECT bytes, direction, migration FROM copies"), [(4096, "HtoD", "page fault")]
        )
        self.assertEqual(self.rows("SELECT name, domain FROM marks"), [("GPU page faults", "Unified memory")])

    def test_device_reset_comes_first_or_saves_the_work_before_it(self):
        self.record("reset init launch=5 reset vanish", "--flush-interval=1h")
        self.assertEqual((self.work(), self.count("calls", "name = 'cudaDeviceReset'")), ((5, 0, 0), 2))

    def test_library_is_a_quiet_guest(self):
        library = standins.BUILD / "libcutline-inject.so"
        exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).split()[2::3]
        self.assertEqual(exported, [f"InitializeInjection{end}" for end in ("", "Nvtx2", "NvtxExtension")])
        dynamic = subprocess.check_output(["readelf", "-d", library], text=True).splitlines()
        needed = [line.split("[")[1] for line in dynamic if "NEEDED" in line]
        self.assertEqual(
            [name for name in needed if not name.startswith(("libc.", "ld-", "libdl.", "libpthread."))], []
        )
        alone = subprocess.run(
            [BUILT / "plain/program", "nvtx", "init", "launch=1"],
            capture_output=True,
            env={
                "CUDA_INJECTION64_PATH": library,
                "NVTX_INJECTION64_PATH": library,
                "CUTLINE_SPOOL": self.folder / "gone",
            },
        )
        self.assertEqual((alone.returncode, alone.stderr), (0, b""))


class Choosing(StandinTest):
    RANGES = (
        "init kernel=before profiler=1 push=step kernel=first pop profiler=0 kernel=between "
        "push=other profiler=1 push=step kernel=second pop profiler=0 pop kernel=after"
    )

    def kernels(self):
        self.assert_linked()
        self.assertIn("part of the run", self.warnings("partial"))
        return self.column("SELECT name FROM kernels ORDER BY start_ns")

    def test_capture_ranges(self):
        for options, wanted in {
            "-c cudaProfilerApi": ["first", "second"],
            "-c cudaProfilerApi --capture-range-end stop": ["first"],
            "-c nvtx -p step": ["first", "second"],
            "-p step --capture-range-end stop": ["first"],
            "-p other@": ["second"],
            "-p step@elsewhere": [],
        }.items():
            with self.subTest(options):
                self.trace.unlink(missing_ok=True)
                done = self.record(self.RANGES, *options.split())
                self.assertEqual(self.kernels(), wanted)
                self.assertEqual(self.count("ranges", "end_ns IS NULL"), 0)
                self.assertEqual("no CUDA call fell" in done.stderr, not wanted)

    def test_delay(self):
        self.record("init kernel=early await-traced kernel=late", "--delay=1")
        self.assertEqual(self.kernels(), ["late"])
        self.assertGreater(self.value("SELECT start_ns FROM calls"), 1e9)

    def test_duration_leaves_the_program_running_untraced(self):
        self.record(
            "init profiler=1 kernel=early await-untraced kernel=late exit=3",
            "-c",
            "cudaProfilerApi",
            "--duration=300ms",
            status=3,
        )
        self.assertEqual(self.kernels(), ["early"])

    def test_max_size(self):
        self.record("init launch=100000 await-untraced", "--max-size=2M")
        self.assertTrue(1 << 20 < self.trace.stat().st_size <= 2 << 20, self.trace.stat().st_size)
        self.assertIn("--max-size", self.warnings("partial"))
        self.assertGreater(self.work()[0], self.count("calls") * 0.9)
        self.assert_linked()


class BadInput(StandinTest):
    def assert_refused(self, arguments, status, *words, **more):
        message = self.run_cutline("record", *arguments, status=status, **more).stderr
        for word in words:
            self.assertIn(word, message)
        self.assertEqual(message.count("cutline: "), 1, message)

    def test_program_that_cannot_run_costs_no_file(self):
        self.trace.write_text("precious")
        (self.folder / "data").write_text("")
        (self.folder / "local").write_text("#!/absent/shell\n")
        (self.folder / "local").chmod(0o755)
        self.assert_refused(["--force", "./absent"], 127, "./absent", "no such program")
        self.assert_refused(["--force", "local"], 127, "./local")
        self.assert_refused(["--force", "./data"], 126, "Permission denied")
        self.assert_refused(["--force", "./local"], 127, "interpreter")
        self.assert_refused(["--force", "--spool-dir", "absent", "true"], 1, "--spool-dir")
        self.assert_refused(["--force", "-o", "data", "./data"], 126, "./data")
        self.assertEqual(self.trace.read_text(), "precious")
        self.assertEqual(sorted(os.listdir(self.folder)), ["cutline.db", "data", "local", "spools"])
        self.assert_refused(["-o", "new.db", "./local"], 127, "interpreter")
        self.assertEqual(list(self.folder.glob("new.db*")), [])

    def test_output_that_cannot_be_written(self):
        self.trace.write_text("precious")
        self.assert_refused(["touch", "ran"], 1, "cutline.db", "--force")
        self.assert_refused(["-o", "absent/x.db", "touch", "ran"], 1, "absent/x.db", "-o")
        self.assert_refused(["-o", "spools", "--force", "touch", "ran"], 1, "not an ordinary file")
        self.assert_refused(["-o", "x.db", "--spool-dir", "absent", "touch", "ran"], 1, "--spool-dir")
        self.assertEqual(sorted(os.listdir(self.folder)), ["cutline.db", "spools"])
        self.assertEqual(self.trace.read_text(), "precious")

    def test_force_spares_a_recording_in_progress(self):
        recorder = self.start_recording("init launch=1 block=go")
        self.await_file("blocked")
        self.assertEqual(next(self.spools.iterdir()).stat().st_mode & 0o777, 0o700)
        self.assert_refused(["--force", "true"], 1, "still being recorded")
        (self.folder / "go").touch()
        self.finish(recorder)
        self.assertEqual(self.work(), (1, 0, 0))

    def test_usage(self):
        for options in (
            "",
            "-c sometimes true",
            "-c nvtx true",
            "--capture-range-end stop true",
            "--max-size 10 true",
            "--spool-size 9T true",
            "--delay soon true",
            "-o %z true",
            "-o %q{UNSET_VARIABLE} true",
            "--live true",
        ):
            with self.subTest(options):
                self.run_cutline("record", *options.split(), status=2)
        self.assertFalse(self.trace.exists())

    def test_program_without_cuda(self):
        done = self.run_cutline("record", "sh", "-c", "echo out; exit 7", status=7)
        self.assertEqual(done.stdout, "out\n")
        self.assertIn("never initialised CUDA", done.stderr)
        self.assertEqual(os.listdir(self.folder), ["spools"])

    def test_missing_library(self):
        self.cutline = standins.cutline_with(None)
        self.assert_refused(["true"], 1, "libcutline-inject.so")

    def test_unusable_cupti_leaves_the_program_running(self):
        self.assert_refused(["--cupti", "absent.so", "true"], 1, "absent.so")
        for options, env, words in (
            (["--cupti", PROGRAM.parent / "libcuda.so.1"], {}, "not a usable libcupti"),
            (["--cupti", __file__], {}, f"could not be loaded ({os.path.realpath(__file__)}: "),
            (["--cupti", PROGRAM.parent / "libcupti.so.13"], {"STANDIN_VERSION": "17"}, "version 17"),
            (["--cupti", PROGRAM.parent / "libcupti.so.13"], {"STANDIN_VERSION": "140000"}, "version 140000"),
            (["--cupti", PROGRAM.parent / "libcupti.so.13"], {"STANDIN_SUBSCRIBE": "15"}, "this driver"),
            ([], {"STANDIN_SUBSCRIBE": "39"}, "another profiler"),
        ):
            with self.subTest(words):
                done = self.record(
                    "init push=step launch=1 pop exit=4", "--force", *options, env=env, status=4
                )
                self.assertIn(words, done.stderr)
                self.assertIn(words, self.warnings("gpu_not_traced"))
                self.assertEqual(
                    (self.count("ranges"), self.count("calls"), self.warnings("incomplete")), (1, 0, "")
                )

    def test_profiler_that_takes_over(self):
        self.record("init launch=5 take-buffers launch=7")
        self.assertEqual((self.count("calls"), self.count("kernels")), (12, 5))
        self.assertEqual(self.column("SELECT count FROM warnings WHERE kind = 'gpu_not_traced'"), [7])

    def test_cupti_losses(self):
        self.record("init launch=1 drop=12 fatal")
        self.assertEqual(self.dropped(), 12)
        self.assertIn("fatal error", self.warnings("incomplete"))


class Doctor(StandinTest):
    def doctor(self, status, **env):
        env = {"LD_LIBRARY_PATH": str(BUILT / "plain"), "TERM": "xterm", "LC_ALL": "C.UTF-8", **env}
        lines = self.run_cutline(
            "doctor", "--json", "--cupti", BUILT / "plain/libcupti.so.13", status=status, env=env
        ).stdout
        return {check["check"]: check for check in map(json.loads, lines.splitlines())}

    def test_healthy(self):
        checks = self.doctor(0)
        self.assertEqual(
            {checks[name]["status"] for name in ("collector", "driver", "cupti", "terminal", "locale")},
            {"ok"},
        )
        self.assertIn("13.0, with 1 GPU", checks["driver"]["found"])

    def test_each_fault_has_a_remedy(self):
        checks = self.doctor(
            1, STANDIN_SUBSCRIBE="15", TERM="unheard-of", LC_ALL="C", CUDA_LAUNCH_BLOCKING="1"
        )
        for name, status in (
            ("cupti", "failed"),
            ("terminal", "warning"),
            ("locale", "warning"),
            ("environment", "warning"),
        ):
            self.assertEqual(checks[name]["status"], status)
            self.assertTrue(checks[name]["remedy"])


if __name__ == "__main__":
    standins.main()
