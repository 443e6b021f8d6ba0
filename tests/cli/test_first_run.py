"""scripts/run and the command line's frame, as a newcomer meets them."""

import os
import re
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LESSON = ROOT / "lessons/early-return/trace.db"
CUTLINE = os.environ["CUTLINE"]


def run(*command, **environment):
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "LC_ALL": "C.UTF-8", **environment},
    )


def query(sql, *parameters):
    with closing(sqlite3.connect(f"{LESSON.as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(sql, parameters).fetchall()


class FirstRun(unittest.TestCase):
    def test_with_no_gpu_it_shows_a_copy_that_returned_before_it_began(self):
        with tempfile.TemporaryDirectory() as folder:
            no_gpu = Path(folder, "nvidia-smi")
            no_gpu.symlink_to("/bin/false")
            done = run(ROOT / "scripts/run", PATH=f"{folder}:{os.environ['PATH']}")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("bundled recording", done.stderr)
        shown = re.search(r"returned ([\d.]+) µs BEFORE its copy began", done.stdout)
        self.assertTrue(shown, done.stdout)
        [(margin_ns, engine)] = query(
            "SELECT o.start_ns - c.end_ns, channel_type FROM copies o JOIN calls c ON c.id = call_id"
            " WHERE c.id = ?",
            re.search(r"\bid (\d+)", done.stdout)[1],
        )
        self.assertEqual(shown[1], f"{margin_ns / 1000:.1f}")
        self.assertEqual(engine, "compute")
        self.assertIn("compute channel", done.stdout)

    def test_a_large_copy_overlapped_its_call(self):
        large = query(
            "SELECT c.id FROM copies o JOIN calls c ON c.id = call_id"
            " WHERE o.bytes = 2097152 AND c.end_ns BETWEEN o.start_ns AND o.end_ns"
        )
        self.assertTrue(large)
        frame = run(ROOT / "scripts/run", "view", LESSON, "--select", str(large[0][0])).stdout
        self.assertIn("overlapped its copy", frame.lower())
        self.assertIn("copy engine", frame)


class CommandLine(unittest.TestCase):
    def test_every_verb_has_help_and_refuses_unknown_options(self):
        verbs = re.findall(r"^  (?!cutline)(\w+)  ", run(CUTLINE, "--help").stdout, re.MULTILINE)
        self.assertIn("record", verbs)
        for verb in verbs:
            with self.subTest(verb):
                self.assertIn(f"usage: cutline {verb}", run(CUTLINE, verb, "--help").stdout)
                done = run(CUTLINE, verb, "--no-such\x1bflag")
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn("unknown option --no-such\ufffdflag", done.stderr)

    def test_a_mistyped_verb_is_not_taken_for_a_missing_file(self):
        done = run(CUTLINE, "lern", "pinned")
        self.assertEqual(done.returncode, 2)
        self.assertIn("neither a verb nor a file", done.stderr)
        self.assertIn("cannot open lern.db", run(CUTLINE, "lern.db").stderr)

    def test_every_verb_that_writes_a_file_spells_its_options_alike(self):
        for verb in ("record", "import", "export", "learn"):
            self.assertRegex(run(CUTLINE, verb, "--help").stdout, "(?s)-o, --output FILE.*-f, --force")

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([CUTLINE, "info", LESSON], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write the output", done.stderr)


if __name__ == "__main__":
    unittest.main()
