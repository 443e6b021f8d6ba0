"""What the tests of `cutline record` share, with or without a GPU."""

import sqlite3
import time

from case import BUILD, CUTLINE, SKIPPED, SOURCE, CutlineTest

__all__ = ["BUILD", "CUTLINE", "SKIPPED", "SOURCE", "RecordingTest"]


class RecordingTest(CutlineTest):
    environment = {}

    def warnings(self, kind=None):
        return " ".join(self.column("SELECT text FROM warnings WHERE kind = coalesce(?, kind)", kind))

    def work(self):
        """Timed kernels, copies and memsets."""
        return tuple(
            self.value(f"SELECT count(start_ns) FROM {view}") for view in ("kernels", "copies", "memsets")
        )

    def assert_linked(self):
        """Each operation has its call, which began first and names the same stream and kernel."""
        wrong = self.rows("""
            SELECT o.id, o.name, o.stream, c.name, c.stream, c.kernel, o.start_ns - c.start_ns
            FROM ops o LEFT JOIN calls c ON c.id = o.call_id
            WHERE c.id IS NULL OR c.correlation != o.correlation OR c.process_id != o.process_id
               OR o.start_ns < c.start_ns
               OR o.graph IS NULL AND (c.stream IS NOT o.stream
                                       OR o.kind = 'kernel' AND c.kernel IS NOT o.name)
            LIMIT 5""")
        self.assertEqual(wrong, [])

    def await_true(self, condition):
        deadline = time.monotonic() + 60
        while True:
            try:
                if condition():
                    return
            except sqlite3.OperationalError:  # the trace does not exist yet
                pass
            self.assertLess(time.monotonic(), deadline, "the condition never came true")
            time.sleep(0.02)
