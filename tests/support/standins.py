"""Runs the real recorder and collector over the stand-in CUPTI, with sanitizers if the build has them."""

import atexit
import functools
import lzma
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from recording import BUILD, CUTLINE, SKIPPED, SOURCE, RecordingTest

BUILT = BUILD / "tests/collect"
FLAVOUR = "address" if (BUILT / "address").exists() else "plain"
PROGRAM = BUILT / FLAVOUR / "program"


@functools.cache
def cutline_with(library):
    """A cutline that injects this library: it takes the one that lies beside it."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    if library:
        (folder / "libcutline-inject.so").symlink_to(library)
    return shutil.copy(CUTLINE, folder)


class StandinTest(RecordingTest):
    def setUp(self):
        super().setUp()
        self.spools = self.folder / "spools"
        self.spools.mkdir()
        if FLAVOUR != "plain":
            self.cutline = cutline_with(BUILT / FLAVOUR / "libcutline-inject.so")

    def start_recording(self, steps, *options, program=PROGRAM, **more):
        return self.start(
            "record", "--spool-dir", self.spools, *options, "--", program, *steps.split(), **more
        )

    def record(self, steps, *options, status=0, **more):
        return self.finish(self.start_recording(steps, *options, **more), status)

    def replay(self, name, *options, flavour=FLAVOUR, **more):
        with tempfile.TemporaryFile() as tape:
            tape.write(lzma.decompress((SOURCE / f"tests/fixtures/tapes/{name}.tape.xz").read_bytes()))
            tape.seek(0)
            return self.record(
                "", "--force", *options, program=BUILT / flavour / "replay", stdin=tape, **more
            )

    def count(self, view, where="1"):
        return self.value(f"SELECT count(*) FROM {view} WHERE {where}")

    def dropped(self):
        return self.value("SELECT coalesce(sum(count), 0) FROM warnings WHERE kind = 'dropped'")

    def await_file(self, name):
        self.await_true((self.folder / name).exists)

    def assert_tidy(self):
        self.assertEqual(list(self.spools.iterdir()), [])
        self.assertEqual(
            [path.name for path in self.trace.parent.glob(f"{self.trace.name}*")], [self.trace.name]
        )


def main():
    if not PROGRAM.exists():
        print("skipped: the collector was not built, for lack of the CUDA Toolkit's headers")
        sys.exit(SKIPPED)
    unittest.main()
