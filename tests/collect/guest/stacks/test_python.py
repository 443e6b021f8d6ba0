"""Python frames, as read inside every CPython that this machine has."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import interpreters
from recording import SOURCE

HERE = Path(__file__).resolve().parent
PROBE = Path(os.environ["CUTLINE_BUILD"]) / "tests/collect/guest/stacks/libstack_probe.so"


class PythonFrames(unittest.TestCase):
    def succeed(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, timeout=200)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def run_case(self, case, chosen, at_least):
        if not chosen:
            self.skipTest("no such interpreter is installed")
        for python in chosen:
            version = f"3.{python.minor}" + " (free-threaded)" * python.free_threaded
            with self.subTest(python.path):
                output = self.succeed(
                    python.path, "-S", HERE / "programs/python_cases.py", PROBE, case, version
                )
                self.assertGreaterEqual(int(output.split()[0]), at_least)

    def test_layouts_agree_with_the_headers(self):
        chosen = [python for python in interpreters.supported() if Path(python.include, "Python.h").exists()]
        if not chosen:
            self.skipTest("no Python headers are installed")
        for python in chosen:
            with self.subTest(python.path), tempfile.TemporaryDirectory() as folder:
                source, program = HERE / "programs/layout_check.c", f"{folder}/check"
                self.succeed("cc", f"-I{python.include}", f"-I{SOURCE}/src", source, "-o", program)
                self.succeed(program)

    def test_every_kind_of_frame_matches_pythons_own_account(self):
        self.run_case("shapes", interpreters.supported(), 800)

    def test_64_threads_without_the_gil(self):
        self.run_case("stress", interpreters.supported(), 4096)

    def test_daemon_threads_during_shutdown(self):
        with mock.patch.dict(os.environ, PYTHONMALLOC="debug"):  # fills what is freed with wild pointers
            self.run_case("shutdown", interpreters.supported(), 1)

    def test_an_unknown_interpreter_is_named_and_gets_native_frames(self):
        self.run_case("unknown", interpreters.unsupported(), 1)


if __name__ == "__main__":
    unittest.main()
