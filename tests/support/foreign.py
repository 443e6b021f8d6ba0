"""Builds small foreign traces, and runs cutline on them."""

import gzip
import json
import os
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from scene import Scene

CUTLINE = os.environ["CUTLINE"]
KIND = "CUPTI_ACTIVITY_KIND_"
NONE = 4294967295
EPOCH_NS = 1_700_000_000_000_000_000


def global_id(pid=100, tid=0):
    return 1 << 48 | pid << 24 | tid


class Database:
    """A table is made with its first row, and has just the columns that its rows name, in reverse order."""

    def __init__(self, strings, id_column):
        self.tables = {}
        self.strings = {}
        self.string_table = f"{strings} ({id_column} INTEGER PRIMARY KEY, value)"

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)
        return self

    def save(self, path, *statements):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(f"CREATE TABLE {self.string_table}")
            strings = [(number, text) for text, number in self.strings.items()]
            db.executemany(f"INSERT INTO {self.string_table.split()[0]} VALUES (?, ?)", strings)
            for table, rows in self.tables.items():
                columns = list({column: None for row in rows for column in row})[::-1]
                db.execute(f"CREATE TABLE {table} ({', '.join(f'[{column}]' for column in columns)})")
                values = [[row.get(column) for column in columns] for row in rows]
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
            for statement in statements:
                db.execute(statement)
        return path


class Nsys(Database):
    def __init__(self):
        super().__init__("StringIds", "id")

    def call(self, name, /, start, end, correlation, pid=100, tid=101, **more):
        row = {
            "start": start,
            "end": end,
            "eventClass": 0,
            "globalTid": global_id(pid, tid),
            "returnValue": 0,
        }
        return self.add(KIND + "RUNTIME", correlationId=correlation, nameId=self.string(name), **row | more)

    def op(self, table, start, end, correlation, pid=100, **more):
        row = {"start": start, "end": end, "deviceId": 0, "contextId": 1, "streamId": 7}
        return self.add(KIND + table, correlationId=correlation, globalPid=global_id(pid), **row | more)

    def kernel(self, name, start, end, correlation, **more):
        return self.op("KERNEL", start, end, correlation, demangledName=self.string(name), **more)

    def launch(self, name, start, correlation, pid=100, **more):
        self.call("cudaLaunchKernel_v7000", start, start + 10, correlation, pid)
        return self.kernel(name, start + 20, start + 50, correlation, pid=pid, **more)

    def nvtx(self, event_type, start, end, text=None, tid=101, **more):
        row = {"eventType": event_type, "start": start, "end": end, "text": text}
        return self.add("NVTX_EVENTS", globalTid=global_id(tid=tid), **row | more)


class Nvprof(Database):
    def __init__(self):
        super().__init__("StringTable", "_id_")
        self.string("-- null --")
        self.add("Version", version=12)

    def call(self, cbid, start, end, correlation, table="RUNTIME", tid=5):
        times = {"start": EPOCH_NS + start, "end": EPOCH_NS + end}
        return self.add(
            KIND + table, cbid=cbid, processId=9, threadId=tid, correlationId=correlation, **times
        )

    def op(self, table, start, end, correlation, **more):
        row = {"start": EPOCH_NS + start, "end": EPOCH_NS + end, "deviceId": 0, "contextId": 1, "streamId": 7}
        return self.add(KIND + table, correlationId=correlation, **row | more)

    def kernel(self, name, start, end, correlation, table="CONCURRENT_KERNEL"):
        return self.op(table, start, end, correlation, name=self.string(name))


def event(category, name, ts, dur, pid=100, tid=101, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


def call(name, ts, dur, correlation, **args):
    return event("cuda_runtime", name, ts, dur, correlation=correlation, **args)


def work(category, name, ts, dur, correlation, device=0, stream=7, **args):
    args |= {"correlation": correlation, "device": device, "stream": stream}
    return event(category, name, ts, dur, device, stream, **args)


def launch(name, ts, correlation):
    return [call("cudaLaunchKernel", ts, 2, correlation), work("kernel", name, ts + 3, 4, correlation)]


def kineto(*events, **members):
    return json.dumps({"schemaVersion": 1, "traceEvents": events} | members, indent=1)


class Imported:
    def __init__(self, path):
        self.path = path

    def rows(self, query):
        with closing(sqlite3.connect(self.path)) as db:
            return db.execute(query).fetchall()

    def column(self, query):
        return [row[0] for row in self.rows(query)]

    def warnings(self):
        return dict(self.rows("SELECT kind, group_concat(text, ' ') FROM warnings GROUP BY kind"))

    def property(self, key):
        return dict(self.rows("SELECT key, value FROM properties WHERE process_id = 0")).get(key)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "cache/cutline"
        (self.folder / "tmp").mkdir()
        self.environment = os.environ | {
            "XDG_CACHE_HOME": str(self.cache.parent),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": str(self.folder / "bin"),
            "LC_ALL": "C.UTF-8",
        }
        self.files = 0

    def save(self, source, name=None, packed=False):
        if isinstance(source, Path):
            return source
        self.files += 1
        path = self.folder / (name or f"source{self.files}")
        if isinstance(source, Database):
            source.save(path)
        elif isinstance(source, Scene):
            source.write(path)
        else:
            path.write_bytes(source.encode() if isinstance(source, str) else source)
        if packed:
            path.write_bytes(gzip.compress(path.read_bytes()))
        return path

    def start(self, *arguments, stderr=subprocess.PIPE, preexec_fn=None, **variables):
        return subprocess.Popen(
            [CUTLINE, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=self.folder,
            env=self.environment | variables,
            preexec_fn=preexec_fn,
            errors="replace",
        )

    def cutline(self, *arguments, **options):
        """Returns the exit status, stdout and stderr."""
        with self.start(*arguments, **options) as child:
            try:
                out, err = child.communicate(timeout=100)
            finally:
                child.kill()
        return child.returncode, out, err

    def load(self, *sources):
        paths = [self.save(source) for source in sources]
        self.files += 1
        output = self.folder / f"imported{self.files}.db"
        status, _, err = self.cutline("import", *paths, "-o", output)
        self.assertEqual(status, 0, err)
        return Imported(output)

    def info(self, *paths, **variables):
        status, out, err = self.cutline("info", "--json", *paths, **variables)
        self.assertEqual(status, 0, err)
        return json.loads(out)

    def assert_refused(self, source, *words):
        path = self.save(source)
        status, out, err = self.cutline("info", path)
        self.assertEqual((status, out), (1, ""), err)
        for word in (path.name, *words):
            self.assertIn(word, err)
        self.assertEqual(list(self.cache.glob("*")), [])
