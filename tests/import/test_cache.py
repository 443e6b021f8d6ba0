"""The cache, `cutline import`, native reports, and stopping half way."""

import os
import pty
import resource
import signal
import sys
import time
import unittest

from foreign import Case, Nsys, kineto, launch

REPORT = b"NVIDIA Tegra Profiler Report 2026@1@1@204\n"


def kernels(count):
    return kineto(*(event for n in range(count) for event in launch("k", 10 * n + 1, n + 1)))


def await_file(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.01)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))


class Cache(Case):
    def entries(self):
        return {path.name: path.stat().st_ino for path in self.cache.iterdir()}

    def test_a_source_is_converted_once_and_left_alone(self):
        (self.folder / "in").mkdir()
        path = Nsys().launch("k", 0, 1).save(self.folder / "in/a?b#c%41 é.sqlite")
        before = path.read_bytes(), path.stat().st_mtime_ns
        self.assertEqual(self.info(path)["kernels"], 1)
        entries = self.entries()
        self.assertEqual(self.info(path.relative_to(self.folder))["kernels"], 1)
        self.assertEqual((self.entries(), len(entries)), (entries, 1))
        self.assertEqual((path.read_bytes(), path.stat().st_mtime_ns), before)
        self.assertEqual(list(path.parent.iterdir()), [path])
        self.assertEqual(self.cache.stat().st_mode & 0o077, 0)

    def test_a_change_is_noticed_even_with_the_same_size_and_date(self):
        path = self.save(kernels(1))
        stamp = path.stat().st_mtime_ns
        self.assertEqual(self.info(path)["kernel_ns"], 4000)
        path.write_text(path.read_text().replace('"dur": 4', '"dur": 5'))
        os.utime(path, ns=(stamp, stamp))
        self.assertEqual(self.info(path)["kernel_ns"], 5000)
        self.assertEqual(len(self.entries()), 1)

    def test_the_least_recently_used_entries_make_room(self):
        first, second, third = (self.save(kernels(1)) for _ in range(3))
        self.info(first)
        (kept,) = self.cache.iterdir()
        self.info(second)
        (dropped,) = set(self.cache.iterdir()) - {kept}
        os.utime(kept, (1, 1))
        os.utime(dropped, (2, 2))
        (self.cache / "notes.db").write_text("not an entry")
        self.info(first)
        self.info(third, CUTLINE_CACHE_SIZE=str(kept.stat().st_size * 5 // 2))
        self.assertEqual((kept.exists(), dropped.exists(), len(self.entries())), (True, False, 3))
        self.info(second, CUTLINE_CACHE_SIZE="0")
        self.assertEqual(set(self.cache.iterdir()), {dropped, self.cache / "notes.db"})
        self.assertIn("CUTLINE_CACHE_SIZE", self.cutline("info", first, CUTLINE_CACHE_SIZE="lots")[2])

    def test_a_damaged_entry_is_made_again(self):
        path = self.save(kernels(2))
        self.info(path)
        (entry,) = self.cache.iterdir()
        entry.write_bytes(entry.read_bytes()[:5000])
        self.assertEqual(self.info(path)["kernels"], 2)

    def test_the_fallback_when_the_cache_cannot_be_made(self):
        path = self.save(kernels(1))
        self.assertEqual(self.info(path, XDG_CACHE_HOME=str(path / "cache"))["kernels"], 1)
        self.assertEqual(len(list(self.folder.glob("tmp/cutline-cache-*/*.db"))), 1)
        status, _, err = self.cutline("info", path, XDG_CACHE_HOME=str(path), TMPDIR=str(path))
        self.assertEqual((status, "XDG_CACHE_HOME" in err), (1, True))

    def test_a_full_disk_leaves_nothing(self):
        path = self.save(kernels(500))
        for verb in (["info"], ["import", "-o", "out.db"]):
            status, _, err = self.cutline(*verb, path, preexec_fn=limit_file_size)
            self.assertEqual((status, "cannot convert" in err), (1, True), err)
        self.assertEqual([file for file in self.folder.rglob("*") if file.is_file()], [path])

    def test_the_default_file(self):
        status, _, err = self.cutline("info")
        self.assertEqual((status, "cutline record" in err), (1, True))
        self.load(kernels(3)).path.rename(self.folder / "cutline.db")
        self.assertEqual(self.info()["kernels"], 3)
        self.assertFalse(self.cache.exists())


class Import(Case):
    def test_nothing_is_overwritten_unasked(self):
        source, output = self.save(kernels(1)), self.save("precious")
        self.assertEqual(self.cutline("import", source, "-o", output)[0], 1)
        self.assertEqual(self.cutline("import", source, "-o", source, "--force")[0], 1)
        self.assertEqual(self.cutline("import", self.save("{}"), "-o", output, "--force")[0], 1)
        self.assertEqual((output.read_text(), source.read_text()), ("precious", kernels(1)))
        self.assertEqual(self.cutline("import", source, "-o", output, "--force")[:2], (0, ""))
        self.assertEqual(self.info(output)["kernels"], 1)

    def test_usage(self):
        self.assertEqual(self.cutline("import", self.save(kernels(1)))[0], 2)
        self.assertEqual(self.cutline("import", "-o", "out.db")[0], 2)

    def test_a_trace_of_our_own_is_copied_as_it_is(self):
        first = self.load(kernels(3))
        copy = self.load(first.path)
        for table in ("calls", "kernels", "tracks", "processes", "properties"):
            self.assertEqual(copy.rows(f"SELECT * FROM {table}"), first.rows(f"SELECT * FROM {table}"))


class Reports(Case):
    """A stand-in for nsys notes each run, and exports once the file `go` exists."""

    def setUp(self):
        super().setUp()
        self.report = self.save(REPORT, "-my $(report); it's.bin")
        self.runs, self.go = self.folder / "runs", self.folder / "go"
        self.save(Nsys().launch("k", 0, 1), "export")

    def install(self, ending="shutil.copy('export', output)"):
        nsys = self.folder / "bin/nsys"
        nsys.parent.mkdir()
        nsys.write_text(
            f"#!{sys.executable}\n"
            "import os, shutil, sys, time\n"
            "verb, kind, output, report = sys.argv[1:]\n"
            "assert (verb, kind) == ('export', '--type=sqlite') and report.endswith('.nsys-rep')\n"
            "assert open(report).read().startswith('NVIDIA')\n"
            "output = output.removeprefix('--output=')\n"
            "print('chatter')\n"
            "open('runs', 'a').write('x')\n"
            "deadline = time.time() + 60\n"
            "while not os.path.exists('go') and time.time() < deadline: time.sleep(0.01)\n"
            f"{ending}\n"
        )
        nsys.chmod(0o755)

    def test_without_nsys_the_command_is_given(self):
        self.assert_refused(self.save(REPORT, "my run.qdrep"), "not on PATH", "nsys export --type sqlite '")

    def test_the_complaint_of_nsys_is_passed_on(self):
        self.install("sys.exit('Report was made by a newer version')")
        self.go.touch()
        self.assert_refused(self.report, "newer version", "nsys export")

    def test_two_readers_convert_once(self):
        self.install()
        with self.start("info", self.report) as first:
            await_file(self.runs)
            with self.start("info", self.report) as second:
                self.info(self.save(kernels(1)))  # whose sweep must spare the conversion under way
                self.go.touch()
                outputs = [reader.communicate()[0] for reader in (first, second)]
        self.assertEqual((first.returncode, second.returncode, self.runs.read_text()), (0, 0, "x"))
        self.assertEqual(outputs[0], outputs[1])
        self.assertNotIn("chatter", outputs[0])

    def test_an_interrupt_leaves_nothing(self):
        self.install()
        for verb, number in [(["info"], signal.SIGINT), (["import", "-o", "out.db"], signal.SIGTERM)]:
            self.runs.unlink(missing_ok=True)
            with self.start(
                *verb, self.report, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
            ) as child:
                await_file(self.runs)
                child.send_signal(number)
            self.assertEqual(child.returncode, -number)
            self.assertEqual([*self.cache.iterdir(), *self.folder.glob("out.db*")], [])

    def test_what_a_killed_conversion_left_is_swept(self):
        self.install("")
        with self.start("info", self.report) as child:
            await_file(self.runs)
            child.kill()
        self.go.touch()
        self.assertEqual(len(list(self.cache.iterdir())), 2)
        self.info(self.save(kernels(1)))
        self.assertEqual([path.suffix for path in self.cache.iterdir()], [".db"])

    def test_progress_is_shown_on_a_terminal_and_erased(self):
        self.install()
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        with self.start("info", self.report, stderr=terminal, TERM="xterm") as child:
            os.close(terminal)
            shown = b""
            while b"nsys is exporting -my" not in shown:
                shown += os.read(screen, 4096)
            self.go.touch()
            child.communicate()
        self.assertTrue((shown + os.read(screen, 4096)).endswith(b"\r\033[K"))


if __name__ == "__main__":
    unittest.main()
