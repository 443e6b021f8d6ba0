"""The viewer shows a line of source only from the file that the recorded program was built from."""

import sqlite3
from contextlib import closing

import standins
from case import BUILD, CUTLINE
from standins import StandinTest

APPLICATION = next(BUILD.glob("tests/**/stack_application"), None)


class Source(StandinTest):
    def details(self, trace):
        call = self.value("SELECT min(id) FROM calls")
        return self.run_cutline("view", trace, "--select", call, "--size", "160x40").stdout

    def point_stacks_at(self, file, line):
        with closing(sqlite3.connect(self.trace)) as db, db:
            db.execute("UPDATE stack_frames SET file = ?, line = ?, language = 'python'", (str(file), line))

    def test_recorded_file_is_shown_also_after_merging(self):
        sanitized, self.cutline = self.cutline, CUTLINE  # that program has no sanitizer
        self.run_cutline("record", "--stacks=all", APPLICATION)
        self.cutline = sanitized
        self.record("init launch=1", "-o", "other.db")
        self.run_cutline("import", self.trace, "other.db", "-o", "merged.db")
        for trace in (self.trace, "merged.db"):
            self.assertIn("/* slow */", self.details(trace))

    def test_trace_that_names_a_local_file_and_this_host(self):
        self.record("init launch=1", "--stacks=all")
        local = self.folder / "settings.py"
        local.write_text("TOKEN = 'hf_secret'\n")
        self.point_stacks_at(local, 1)
        details = self.details(self.trace)
        self.assertIn("settings.py:1", details)
        self.assertNotIn("hf_secret", details)


if __name__ == "__main__":
    standins.main()
