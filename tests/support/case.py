"""Runs the built cutline in a scratch folder, and reads what it prints and writes."""

import json
import lzma
import os
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

CUTLINE = os.path.abspath(os.environ.get("CUTLINE", "build/cutline"))
BUILD = Path(os.environ.get("CUTLINE_BUILD", Path(CUTLINE).parent)).resolve()
SOURCE = Path(__file__).resolve().parents[2]
FIXTURES = SOURCE / "tests/fixtures"
SKIPPED = 77


class CutlineTest(unittest.TestCase):
    """Each test has a scratch folder, in which programs run and `trace` is written."""

    environment = {"LC_ALL": "C.UTF-8"}

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.trace = self.folder / "cutline.db"
        self.cutline = CUTLINE

    def start(self, *arguments, env=None, wrapper=(), **options):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")} | self.environment
        environment |= env or {}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*map(str, wrapper), self.cutline, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **(pipes | options))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, err)
        self.assertNotIn("Sanitizer", err or "")
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run_cutline(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def json_rows(self, *arguments, **options):
        """What the command prints with --json."""
        printed = self.run_cutline(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def assert_has(self, row, **wanted):
        self.assertEqual({key: row[key] for key in wanted}, wanted)

    def unpack(self, name):
        """A copy of the compressed fixture, such as "recordings/channels.db"."""
        path = self.folder / Path(name).name
        path.write_bytes(lzma.decompress((FIXTURES / f"{name}.xz").read_bytes()))
        return path

    def import_scene(self, scene):
        """Makes `trace` of it."""
        self.run_cutline("import", "-f", scene.write(self.folder / "scene.json"), "-o", self.trace)
        return self.trace

    def rows(self, query, *values, trace=None):
        with closing(
            sqlite3.connect(f"{(trace or self.trace).as_uri()}?mode=ro", uri=True, timeout=10)
        ) as db:
            return db.execute(query, values).fetchall()

    def column(self, query, *values, trace=None):
        return [row[0] for row in self.rows(query, *values, trace=trace)]

    def value(self, query, *values, trace=None):
        (row,) = self.rows(query, *values, trace=trace)
        return row[0]
