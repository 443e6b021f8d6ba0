"""nvprof's databases."""

import struct
import unittest

from foreign import EPOCH_NS, KIND, Case, Nvprof

THREAD = -660269312


def object_id(*words):
    return struct.pack("<3i", *words)


class Reading(Case):
    def test_calls_are_named_by_number_in_two_lists(self):
        db = (
            Nvprof()
            .call(13, 0, 1, 1)
            .call(126, 2, 3, 2)
            .call(126, 4, 5, 3, "DRIVER")
            .call(277, 6, 7, 4, "DRIVER")
        )
        db.call(211, 8, 9, 5).call(9999, 10, 11, 6).call(-1, 12, 13, 7, "DRIVER")
        names = self.load(db).column("SELECT name FROM calls ORDER BY start_ns")
        self.assertEqual(names[0], "cudaLaunch")
        self.assertTrue(names[1].startswith("cuda"), names[1])
        self.assertEqual(
            names[2:],
            [
                "cuStreamSynchronize",
                "cuMemcpyHtoDAsync",
                "cudaLaunchKernel",
                "runtime call 9999",
                "driver call -1",
            ],
        )

    def test_work_is_demangled_linked_and_exact(self):
        db = Nvprof().call(307, 1, 12, 1, "DRIVER").kernel("_Z14vec_add_kernelPfS_S_j", 14, 27, 1)
        trace = self.load(self.save(db, "misnamed.nsys-rep"))
        self.assertEqual(
            trace.rows("SELECT name, full_name, start_ns, duration_ns, call_id, pid FROM kernels"),
            [("vec_add_kernel", "vec_add_kernel(float*, float*, float*, unsigned int)", 13, 13, 1, 9)],
        )
        self.assertEqual(trace.property("epoch_ns"), str(EPOCH_NS + 1))

    def test_copies_memsets_and_migrations(self):
        db = Nvprof().call(31, 0, 9, 1).op("MEMCPY", 1, 2, 1, bytes=1, copyKind=1, srcKind=1, dstKind=3)
        db.op("MEMCPY2", 3, 4, 2, bytes=2, copyKind=10, srcKind=3, dstKind=3, srcDeviceId=0, dstDeviceId=1)
        db.op("MEMSET", 5, 6, 3, bytes=3, value=0)
        for kind in (1, 2, 3, 8):  # 3 counts page faults
            db.op(
                "UNIFIED_MEMORY_COUNTER",
                10 * kind,
                10 * kind + 5,
                0,
                counterKind=kind,
                value=4096,
                srcId=2,
                dstId=1,
                flags=2,
            )
        trace = self.load(db)
        self.assertEqual(
            trace.rows(
                "SELECT bytes, direction, source_kind, device, migration FROM copies ORDER BY start_ns"
            ),
            [
                (1, "HtoD", "pageable", 0, None),
                (2, "PtoP", "device", 0, None),
                (4096, "HtoD", None, 1, "page fault"),
                (4096, "DtoH", None, 2, "page fault"),
                (4096, "DtoD", None, 1, "page fault"),
            ],
        )
        self.assertEqual(trace.rows("SELECT bytes, destination_kind FROM memsets"), [(3, None)])

    def test_ranges_are_pairs_of_markers_on_signed_threads(self):
        db = Nvprof().call(20, 5, 6, 1, tid=THREAD)
        for flags, time, number, name, domain in [
            (4, 90, 1, "-- null --", "-- null --"),
            (2, 0, 2, "inner", "-- null --"),
            (2, 0, 1, "{'outer': 1}", "-- null --"),
            (4, 50, 2, "-- null --", "-- null --"),
            (1, 60, 3, "instant", "library"),
            (2, 95, 4, "left open", "-- null --"),
            (4, 96, 5, "-- null --", "-- null --"),
        ]:
            row = {"flags": flags, "timestamp": EPOCH_NS + time, "id": number, "name": db.string(name)}
            db.add(
                KIND + "MARKER",
                objectKind=2,
                objectId=object_id(9, THREAD, time),
                domain=db.string(domain),
                **row,
            )
        db.add(KIND + "NAME", objectKind=2, objectId=object_id(9, THREAD, 77), name=db.string("worker"))
        db.add(KIND + "NAME", objectKind=2, objectId=object_id(9, 4321, 0), name=db.string("a system id"))
        db.add(
            KIND + "NAME",
            objectKind=1,
            objectId=object_id(9, 0, 5),
            name=db.string("/opt/app --token SECRET"),
        )
        trace = self.load(db)
        self.assertEqual(
            trace.rows("SELECT name, depth, end_ns, domain FROM ranges ORDER BY start_ns, depth"),
            [("{'outer': 1}", 0, 90, None), ("inner", 1, 50, None), ("left open", 0, None, None)],
        )
        self.assertEqual(trace.rows("SELECT name, domain FROM marks"), [("instant", "library")])
        self.assertEqual(trace.rows("SELECT DISTINCT tid, name FROM tracks"), [(THREAD + 2**32, "worker")])
        self.assertEqual(trace.column("SELECT name FROM processes"), ["app"])
        self.assertNotIn(b"SECRET", trace.path.read_bytes())

    def test_waits_streams_and_devices(self):
        db = Nvprof().call(131, 0, 1, 1).call(165, 2, 3, 2).call(211, 4, 5, 3).kernel("k", 6, 7, 3)
        for correlation, stream in [(1, 14), (2, -1), (77, 15)]:
            db.add(
                KIND + "SYNCHRONIZATION",
                correlationId=correlation,
                contextId=2,
                streamId=stream,
                cudaEventId=-1,
            )
        db.add(KIND + "CONTEXT", contextId=1, deviceId=0, nullStreamId=7).add(
            KIND + "CONTEXT", contextId=2, deviceId=1
        )
        db.add(KIND + "STREAM", streamId=14, flag=2, priority=-1)
        db.add(KIND + "NAME", objectKind=5, objectId=object_id(1, 2, 14), name=db.string("uploads"))
        for number in range(4):
            db.add(KIND + "DEVICE", id=number, name=db.string(f"GPU {number}"), numMultiprocessors=80)
        trace = self.load(db)
        self.assertEqual(
            trace.rows("SELECT stream, event FROM calls WHERE category = 'sync' ORDER BY id"),
            [(14, None), (None, None)],
        )
        self.assertEqual(
            trace.rows("SELECT stream, device, kind, priority, name FROM streams ORDER BY 1"),
            [(7, 0, "legacy default", None, None), (14, 1, "non-blocking", -1, "uploads")],
        )
        self.assertEqual(
            trace.rows("SELECT name, sm_count FROM devices ORDER BY 1"), [("GPU 0", 80), ("GPU 1", 80)]
        )

    def test_overheads_go_to_the_call_around_them(self):
        db = Nvprof().call(211, 0, 100, 1)
        for start, kind in [
            (10, 1),
            (20, 1 << 16),
            (30, 2 << 16),
            (40, 5 << 16),
            (50, 6 << 16),
            (60, 99 << 16),
        ]:
            times = {"start": EPOCH_NS + start, "end": EPOCH_NS + start + 5}
            db.add(KIND + "OVERHEAD", overheadKind=kind, objectKind=1, objectId=object_id(9, 0, 0), **times)
        self.assertEqual(
            self.load(db).rows("SELECT category, correlation FROM overheads ORDER BY start_ns"),
            [
                ("loading", 1),
                ("profiler", None),
                ("profiler", 1),
                ("loading", 1),
                ("queue_full", 1),
                ("profiler", 1),
            ],
        )


class Warnings(Case):
    def test_a_file_of_empty_tables(self):
        path = Nvprof().save(self.folder / "empty", f"CREATE TABLE {KIND}RUNTIME (cbid, start, end)")
        self.assertIn("nvprof recorded nothing", self.load(path).warnings()["gpu_not_traced"])

    def test_a_metrics_run_whose_times_are_no_date(self):
        start = 57 * 10**12 - EPOCH_NS
        trace = self.load(Nvprof().kernel("k", start, start + 5, 1, "KERNEL"))
        self.assertEqual(set(trace.warnings()), {"distorted", "api_not_traced"})
        self.assertEqual(trace.rows("SELECT start_ns, end_ns FROM kernels"), [(0, 5)])
        self.assertIsNone(trace.property("epoch_ns"))

    def test_a_gpu_clock_minutes_ahead(self):
        skew = 277_800_000_000
        db = Nvprof().call(211, 0, 10, 1).kernel("k", skew + 20, skew + 30, 1)
        self.assertIn("after the last call", self.load(db).warnings()["clock_skew"])
        self.assertIn(
            "4 min 38 s after the synchronisation",
            self.load(db.call(165, 11, 40, 2)).warnings()["clock_skew"],
        )


if __name__ == "__main__":
    unittest.main()
