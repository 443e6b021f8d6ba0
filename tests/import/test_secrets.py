"""A command line's arguments leave a trace only on request."""

import sqlite3
import unittest
from contextlib import closing

from foreign import KIND, Case, Nsys, Nvprof, global_id, kineto, launch

COMMAND = "python train.py --api-key=SECRET"


class Secrets(Case):
    def stored(self):
        path = self.load(kineto(*launch("k", 1, 1))).path
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE processes SET command = ?1, name = ?1", (COMMAND,))
            db.execute("INSERT INTO properties VALUES (0, 'command', ?)", (COMMAND,))
        return path

    def leaks(self, *arguments):
        """Without the flag, and with it."""
        found = []
        for flags in ([], ["--keep-arguments"]):
            status, _, err = self.cutline(*arguments, *flags, "-f", "-o", "out")
            self.assertEqual(status, 0, err)
            found.append(b"SECRET" in (self.folder / "out").read_bytes())
        return found

    def test_copies_and_exports(self):
        path = self.stored()
        self.assertEqual(self.leaks("import", path), [False, True])
        self.assertEqual(self.load(path).column("SELECT command FROM processes"), ["python train.py"])
        self.assertEqual(self.leaks("import", path, self.stored()), [False, True])
        for kind in ("chrome", "nsys"):
            self.assertEqual(self.leaks("export", path, "--format", kind), [False, True])

    def test_a_predicted_trace(self):
        status, _, err = self.cutline("whatif", self.stored(), "-o", "out")
        self.assertEqual(status, 0, err)
        self.assertNotIn(b"SECRET", (self.folder / "out").read_bytes())

    def test_the_cache(self):
        self.info(self.stored(), self.stored())
        self.assertEqual([b"SECRET" in entry.read_bytes() for entry in self.cache.iterdir()], [False])

    def test_foreign_files(self):
        label = {"ph": "M", "name": "process_name", "pid": 100, "args": {"name": COMMAND}}
        nvprof = Nvprof().call(20, 0, 9, 1)
        nvprof.add(KIND + "NAME", objectKind=1, objectId=9, name=nvprof.string("HF_TOKEN=SECRET ./app"))
        nsys = Nsys().launch("k", 0, 1).add("PROCESSES", globalPid=global_id(), name=COMMAND)
        for source in (kineto(label, *launch("k", 1, 1)), nvprof, nsys):
            self.assertEqual(self.leaks("import", self.save(source)), [False, True])


if __name__ == "__main__":
    unittest.main()
