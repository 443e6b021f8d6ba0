"""Nsight Systems' exports, with the oddities of each version."""

import lzma
import random
import unittest

from case import FIXTURES
from foreign import EPOCH_NS, KIND, NONE, Case, Nsys, global_id


class Calls(Case):
    def test_backtrace_rows_are_no_calls_but_give_stacks(self):
        for first_chain in (0, 1):  # 2022.2 counts from 0 here and from 1 in the table of chains
            db = Nsys()
            for n, caller in enumerate(["setup", "teardown"]):
                db.call(
                    "cudaFree", n * 100 + 9, n * 100 + 21, n + 1, eventClass=67, callchainId=first_chain + n
                )
                db.call("cudaFree_v3020", n * 100 + 10, n * 100 + 20, n + 1)
                db.add(
                    "CUDA_CALLCHAINS",
                    id=n + 1,
                    stackDepth=1,
                    symbol=db.string(caller),
                    module=db.string("app"),
                )
                db.add("CUDA_CALLCHAINS", id=n + 1, stackDepth=0, originalIP=0xABC)
            trace = self.load(db)
            frames = """SELECT correlation, function, module FROM calls JOIN stack_frames USING (stack_id)
                        ORDER BY 1, depth"""
            self.assertEqual(
                trace.rows(frames),
                [(1, "0xabc", None), (1, "setup", "app"), (2, "0xabc", None), (2, "teardown", "app")],
            )
            self.assertEqual(trace.column("SELECT duration_ns FROM calls"), [10, 10])
            self.assertEqual(trace.property("api_rows_skipped"), "2")

    def test_names_classes_and_results(self):
        db = Nsys().call("cuStreamSynchronize", 1, 2, 1, eventClass=1, name=None)
        db.call("cuGetProcAddress_v2", 3, 4, 2, eventClass=1).call(
            "cudaStreamGetCaptureInfo_v2_ptsz_v11030", 5, 6, 3
        )
        db.call("cudaFree_v3020", 7, 8, 4, returnValue=709)
        self.assertEqual(
            self.load(db).rows("SELECT name, category, result, pid, tid FROM calls ORDER BY start_ns"),
            [
                ("cuStreamSynchronize", "sync", 0, 100, 101),
                ("cuGetProcAddress", "bookkeeping", 0, 100, 101),
                ("cudaStreamGetCaptureInfo", "bookkeeping", 0, 100, 101),
                ("cudaFree", "failed", 709, 100, 101),
            ],
        )

    def test_correlations_and_streams_belong_to_a_process(self):
        trace = self.load(Nsys().launch("a", 0, 5, pid=1).launch("b", 1, 5, pid=2, deviceId=1))
        joined = "SELECT k.name, c.pid, k.device FROM kernels k JOIN calls c ON c.id = call_id ORDER BY 1"
        self.assertEqual(trace.rows(joined), [("a", 1, 0), ("b", 2, 1)])
        self.assertEqual(trace.rows("SELECT pid, stream FROM streams ORDER BY 1"), [(1, 7), (2, 7)])

    def test_work_finds_its_call_however_many_came_between(self):
        db = Nsys()
        for n in range(16384 + 2):  # past the writer's memory of recent calls
            db.call("cudaLaunchKernel", n * 10, n * 10 + 5, n + 1)
        db.kernel("first", 10**6, 10**6 + 1, 1).kernel("last", 10**6 + 2, 10**6 + 3, 16385)
        joined = "SELECT k.name, c.correlation FROM kernels k JOIN calls c ON c.id = call_id ORDER BY 1"
        self.assertEqual(self.load(db).rows(joined), [("first", 1), ("last", 16385)])

    def test_waits_take_their_stream_and_event_but_not_their_type_or_device(self):
        db = Nsys().launch("k", 0, 1, deviceId=1)
        for correlation, name, stream, event, sync_id in [
            (2, "cudaEventRecord", 13, 4, 1),
            (3, "cudaEventRecord", 13, 4, 2),
            (4, "cudaStreamWaitEvent", 14, 4, 1),
            (5, "cudaStreamWaitEvent", 14, 4, 0),
            (6, "cudaEventQuery", NONE, 4, 2),
            (7, "cudaStreamSynchronize", 14, NONE, NONE),
            (8, "cudaDeviceSynchronize", NONE, NONE, NONE),
        ]:
            db.call(name, correlation * 100, correlation * 100 + 10, correlation)
            table = "CUDA_EVENT" if "Record" in name else "SYNCHRONIZATION"
            db.op(table, 0, 0, correlation, streamId=stream, eventId=event, eventSyncId=sync_id, syncType=3)
        trace = self.load(db)
        links = """SELECT c.category, d.stream, d.event, recorded_by FROM calls c JOIN events e USING (id)
                   JOIN call_details d ON d.id = detail_id WHERE c.correlation > 1 ORDER BY c.correlation"""
        self.assertEqual(
            trace.rows(links),
            [
                ("order", 13, 4, None),
                ("order", 13, 4, None),
                ("order", 14, 4, 2),
                ("order", 14, 4, None),
                ("query", None, 4, 3),
                ("sync", 14, None, None),
                ("sync", None, None, None),
            ],
        )
        self.assertEqual(
            trace.rows("SELECT stream, device FROM streams ORDER BY 1"), [(7, 1), (13, 1), (14, 1)]
        )
        self.assertEqual(trace.column("SELECT count(*) FROM ops"), [1])
        self.assertEqual(trace.property("syncs"), "5")

    def test_a_stream_that_a_call_names_before_it_has_work_is_one_stream(self):
        db = Nsys().call("cudaEventRecord", 1, 2, 1).op("CUDA_EVENT", 0, 0, 1, eventId=1).launch("k", 10, 2)
        self.assertEqual(self.load(db).rows("SELECT device, stream FROM streams"), [(0, 7)])

    def test_overheads(self):
        db = Nsys().call("cudaLaunchKernel", 100, 200, 1).kernel("k", 210, 220, 1)
        thread = global_id(tid=101)
        for start, kind in [(110, 6), (120, 8), (130, 3)]:
            row = {"start": start, "end": start + 5, "nameId": db.string("cost"), "overheadType": kind}
            db.add(KIND + "OVERHEAD", globalTid=thread, correlationId=1, **row)
        for start, owner in [(10, thread), (140, thread), (150, global_id(pid=55, tid=55))]:
            db.add(
                "PROFILER_OVERHEAD", start=start, end=start + 5, globalTid=owner, nameId=db.string("flush")
            )
        trace = self.load(db)
        self.assertEqual(
            trace.rows("SELECT category, correlation FROM overheads ORDER BY start_ns"),
            [("profiler", None), ("loading", 1), ("queue_full", 1), ("profiler", 1), ("profiler", 1)],
        )
        self.assertEqual(trace.column("SELECT pid FROM processes"), [100])


class Work(Case):
    def test_kernel_fields_and_long_names(self):
        name = f"void fill<{'float, ' * 800}int>(int)"
        db = Nsys().launch(
            name, 0, 1, gridX=4, blockY=32, registersPerThread=16, dynamicSharedMemory=64, greenContextId=9
        )
        query = """SELECT name, full_name, stream, grid_x, block_y, registers, dynamic_shared_bytes, graph
                   FROM kernels"""
        self.assertEqual(self.load(db).rows(query), [("fill", name, 7, 4, 32, 16, 64, None)])

    def test_copies_and_memsets(self):
        db = Nsys().op("MEMCPY", 1, 2, 1, bytes=8, copyKind=1, srcKind=0, dstKind=2, name=None)
        db.op("MEMCPY", 3, 4, 2, bytes=9, copyKind=4, srcKind=3, dstKind=1)
        db.op("MEMCPY", 5, 6, 3, bytes=10, copyKind=10, srcKind=2, dstKind=2, srcDeviceId=0, dstDeviceId=1)
        db.op("MEMSET", 7, 8, 4, bytes=11, value=255, memKind=4, deviceId=1, streamId=9)
        trace = self.load(db)
        query = """SELECT bytes, direction, source_kind, destination_kind, destination_device FROM copies
                   ORDER BY 1"""
        self.assertEqual(
            trace.rows(query),
            [
                (8, "HtoD", "pageable", "device", None),
                (9, "DtoH", "array", "pinned", None),
                (10, "PtoP", "device", "device", 1),
            ],
        )
        self.assertEqual(
            trace.rows("SELECT bytes, value, destination_kind, device FROM memsets"),
            [(11, 255, "managed", 1)],
        )

    def test_migrations_overlap_and_have_no_call(self):
        db = Nsys().call("cudaMemPrefetchAsync", 1, 5, 0).launch("k", 6, 1)
        unified = {"streamId": 0, "contextId": 0, "srcKind": 7, "dstKind": 7, "bytes": 4096}
        db.op("MEMCPY", 10, 30, 0, copyKind=11, migrationCause=1, **unified).op(
            "MEMCPY", 20, 40, 0, copyKind=12, **unified
        )
        trace = self.load(db)
        self.assertEqual(
            trace.rows(
                "SELECT direction, migration, call_id, source_kind, duration_ns FROM copies ORDER BY start_ns"
            ),
            [("HtoD", "prefetch", None, None, 20), ("DtoH", "unstated", None, None, 20)],
        )
        self.assertEqual(trace.column("SELECT name FROM streams WHERE stream = 0"), ["unified memory"])
        self.assertEqual(trace.warnings(), {})

    def test_a_whole_graph_is_work(self):
        db = (
            Nsys()
            .call("cudaGraphLaunch_v10000", 1, 5, 1)
            .op("GRAPH_TRACE", 6, 90, 1, graphId=3, graphExecId=4)
        )
        trace = self.load(db)
        self.assertEqual(trace.rows("SELECT kind, graph, call_id IS NOT NULL FROM ops"), [("graph", 3, 1)])
        self.assertEqual(trace.warnings(), {})

    def test_graph_nodes_lead_back_to_the_captured_call(self):
        node, clone = 1 << 32, 2 << 32
        db = Nsys().call("cudaLaunchKernel", 10, 20, 1).call("cudaGraphInstantiate", 30, 40, 2)
        db.call("cudaGraphLaunch", 50, 60, 3).kernel("a", 70, 80, 3, graphNodeId=clone).kernel(
            "b", 81, 90, 3, graphNodeId=clone + 1
        )
        for start, made, original in [(15, node, None), (33, clone, None), (34, clone, node)]:
            row = {"start": start, "graphNodeId": made, "originalGraphNodeId": original}
            db.add("CUDA_GRAPH_NODE_EVENTS", globalTid=global_id(tid=101), **row)
        trace = self.load(db)
        self.assertEqual(trace.column("SELECT captured FROM calls ORDER BY start_ns"), [1, None, None])
        nodes = "SELECT node, graph, original, correlation FROM graph_nodes ORDER BY 1"
        self.assertEqual(trace.rows(nodes), [(node, 1, None, 1), (clone, 2, node, None)])
        self.assertEqual(
            trace.rows("SELECT count(*), count(DISTINCT call_id), max(graph) FROM kernels"), [(2, 1, 2)]
        )

    def test_negative_times_and_a_kernel_that_starts_inside_its_call(self):
        trace = self.load(Nsys().call("cuLaunchKernel", -100, -10, 1).kernel("k", -50, 30, 1))
        self.assertEqual(trace.rows("SELECT start_ns, end_ns, call_id FROM kernels"), [(-50, 30, 1)])
        self.assertEqual(trace.warnings(), {})

    def test_order_makes_no_difference(self):
        def dump(arrange):
            db = Nsys()
            for n in range(17000):  # enough to be sampled, and not simply sorted
                db.launch("k", n * 100, n + 1)
            for rows in db.tables.values():
                arrange(rows)
            query = """SELECT k.start_ns, c.start_ns, lane FROM kernels k JOIN calls c ON c.id = k.call_id
                       JOIN events e ON e.id = k.id ORDER BY 1"""
            return self.load(db).rows(query)

        def swap_between_samples(rows):
            rows[260], rows[16990] = rows[16990], rows[260]

        wanted = [(n * 100 + 20, n * 100, 0) for n in range(17000)]
        for arrange in (list, random.Random(1).shuffle, swap_between_samples):
            self.assertTrue(dump(arrange) == wanted, arrange)


class Ranges(Case):
    def test_kinds_names_domains_and_nesting(self):
        db = Nsys().nvtx(59, 10, 20, "inner").nvtx(59, 10, 90, "outer").nvtx(34, 15, None, "mark")
        db.nvtx(59, 30, 40, textId=db.string("registered"), domainId=1).nvtx(75, 1, None, "MPI", domainId=1)
        db.nvtx(76, 99, None, domainId=1).nvtx(33, 2, None, "a category").nvtx(39, 3, None, "MPI Rank 6")
        db.nvtx(60, 50, 60, "handed over", tid=102, endGlobalTid=global_id(tid=101)).nvtx(
            59, 95, None, "left open"
        )
        db.nvtx(70, 61, 62, "from text", tid=102, domainId=5).add(
            "ThreadNames", globalTid=global_id(tid=101), nameId=db.string("app")
        )
        trace = self.load(db)
        self.assertEqual(
            trace.rows("SELECT name, depth, domain, tid, end_ns FROM ranges ORDER BY start_ns, depth"),
            [
                ("outer", 0, None, 101, 90),
                ("inner", 1, None, 101, 20),
                ("registered", 0, "MPI", 101, 40),
                ("handed over", 0, None, 102, 60),
                ("from text", 0, "domain 5", 102, 62),
                ("left open", 0, None, 101, None),
            ],
        )
        self.assertEqual(trace.rows("SELECT name, start_ns FROM marks"), [("mark", 15)])
        self.assertEqual(trace.column("SELECT DISTINCT name FROM tracks WHERE tid = 101"), ["MPI Rank 6"])
        self.assertEqual(trace.column("SELECT rank FROM processes"), [6])


class Machine(Case):
    def test_the_default_stream_wherever_it_is_stated(self):
        target = {"processId": 100, "hwId": 0, "vmId": 1, "contextId": 1}
        for table, row, kind in [
            ("TARGET_INFO_CUDA_NULL_STREAM", {"streamId": 15}, "legacy default"),
            ("TARGET_INFO_CUDA_CONTEXT_INFO", {"nullStreamId": 15}, "legacy default"),
            ("TARGET_INFO_CUDA_STREAM", {"streamId": 15, "flag": 3}, "legacy default"),
            ("TARGET_INFO_CUDA_STREAM", {"streamId": 99, "flag": 2}, "blocking"),
        ]:
            db = Nsys().launch("k", 0, 1, streamId=15).launch("k", 100, 2).launch("k", 200, 3, streamId=20)
            db.add("TARGET_INFO_CUDA_STREAM", streamId=15, flag=1, **target)
            db.add("TARGET_INFO_CUDA_STREAM", streamId=20, flag=2, priority=4294967291, **target).add(
                table, **target | row
            )
            self.assertEqual(
                self.load(db).rows("SELECT stream, kind, priority FROM streams ORDER BY 1"),
                [(7, None, None), (15, kind, None), (20, "non-blocking", -5)],
            )

    def test_a_blocking_copy_shows_the_default_stream(self):
        db = Nsys()
        for n, name in enumerate(["cudaMemcpy_v3020", "cudaMemcpy_ptds_v7000", "cudaMemcpyAsync_v3020"]):
            db.call(name, n * 10, n * 10 + 9, n + 1).op(
                "MEMCPY", n * 10 + 1, n * 10 + 2, n + 1, streamId=20 + n, copyKind=1
            )
        kinds = self.load(db).column("SELECT kind FROM streams ORDER BY stream")
        self.assertEqual(kinds, ["legacy default", "per-thread default", None])

    def test_gpu_names(self):
        def gpu(number, ordinal, name):
            return "TARGET_INFO_GPU", {"id": number, "cuDevice": ordinal, "name": name, "smCount": 80}

        swap = ("TARGET_INFO_CUDA_DEVICE", {"gpuId": 1, "cudaId": 0, "pid": 100})
        for rows, wanted in [
            ([], (None, None)),
            ([("TARGET_INFO_GPU", {"deviceId": 0, "name": "old"})], ("old", None)),
            ([("TARGET_INFO_CUDA_GPU", {"deviceId": 0, "name": "older", "pid": 100})], ("older", None)),
            ([gpu(0, 3, "same"), gpu(3, 0, "same")], ("same", 80)),
            ([gpu(1, 0, "Microsoft Basic Render Driver"), gpu(0, 0, "real")], ("real", 80)),
            ([gpu(0, 0, "one"), gpu(1, 1, "other"), swap], ("one or other", None)),
        ]:
            db = Nsys().launch("k", 0, 1)
            for table, row in rows:
                db.add(table, **row)
            self.assertEqual(self.load(db).rows("SELECT name, sm_count FROM devices"), [wanted])

    def test_nothing_else_of_the_machine_is_copied(self):
        db = Nsys().launch("k", 0, 1).add("PROCESSES", globalPid=global_id(), pid=100, name="app")
        db.add("PROCESSES", globalPid=global_id(pid=7), pid=7, name="SECRET daemon")
        db.add("ThreadNames", globalTid=global_id(pid=7, tid=7), nameId=db.string("SECRET thread"))
        db.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="SECRET-host")
        db.add("META_DATA_CAPTURE", name="ENV", value="TOKEN=SECRET").add(
            "DIAGNOSTIC_EVENT", severity=2, text="CUDA SECRET"
        )
        db.add("TARGET_INFO_GPU", id=0, name="GPU", uuid="SECRET").add(
            "TARGET_INFO_GPU", id=1, name="SECRET GPU"
        )
        trace = self.load(db)
        self.assertNotIn(b"SECRET", trace.path.read_bytes())
        self.assertEqual(trace.column("SELECT name FROM processes"), ["app"])

    def test_empty_tables_and_tables_without_keys(self):
        path = (
            Nsys()
            .launch("k", 0, 1)
            .save(
                self.folder / "trimmed",
                f"CREATE TABLE {KIND}MEMSET (start, end)",
                f"CREATE TABLE {KIND}MEMCPY (start PRIMARY KEY, end) WITHOUT ROWID",
                "ALTER TABLE StringIds RENAME TO old",
                "CREATE TABLE StringIds AS SELECT * FROM old",
            )
        )
        self.assertEqual(self.load(path).column("SELECT name FROM ops"), ["k"])


class Recordings(Case):
    def test_a_real_export(self):
        packed = FIXTURES / "nsys/events.sqlite.xz"
        path = self.save(lzma.decompress(packed.read_bytes()))
        info, trace = self.info(path), self.load(path)
        totals = [info[key] for key in ("api_calls", "kernels", "ranges", "streams", "kernel_ns", "warnings")]
        self.assertEqual(totals, [41, 11, 1, 4, 9009777, []])
        waits = """SELECT correlation, stream, recorded_by FROM events JOIN call_details d ON d.id = detail_id
                   WHERE recorded_by ORDER BY 1"""
        self.assertEqual(trace.rows(waits), [(145, 14, 142), (154, 14, 151)])
        self.assertEqual(trace.column("SELECT stream FROM streams WHERE kind = 'legacy default'"), [7])
        limits = "SELECT sm_count, max_warps_per_sm, max_blocks_per_sm, shared_bytes_per_sm FROM devices"
        self.assertEqual(trace.rows(limits), [(132, 64, 32, 233472)])


class Warnings(Case):
    def test_each_kind_of_empty_trace_has_its_own(self):
        self.assertIn("--trace=cuda", self.load(Nsys().nvtx(59, 1, 2, "r")).warnings()["gpu_not_traced"])
        self.assertIn(
            "not idle", self.load(Nsys().call("cudaLaunchKernel", 1, 2, 1)).warnings()["gpu_not_traced"]
        )
        self.assertEqual(list(self.load(Nsys().kernel("k", 1, 2, 1)).warnings()), ["api_not_traced"])
        self.assertEqual(self.load(Nsys().call("cudaMalloc", 1, 2, 1)).warnings(), {})

    def test_copies_do_not_hide_that_the_kernels_are_missing(self):
        def copied():
            return Nsys().call("cudaMemcpyAsync", 1, 2, 1).op("MEMCPY", 3, 4, 1, bytes=4, copyKind=1)

        lost = copied().call("cudaLaunchKernel", 10, 11, 3)
        self.assertIn("1 call launched a kernel", self.load(lost).warnings()["gpu_not_traced"])
        captured = copied().call("cudaStreamBeginCapture", 5, 6, 2).call("cudaLaunchKernel", 10, 11, 3)
        self.assertEqual(self.load(captured.call("cudaStreamEndCapture", 12, 13, 4)).warnings(), {})
        self.assertEqual(self.load(copied().call("cudaLaunchKernel", 9, 10, 3, returnValue=9)).warnings(), {})

    def test_gpu_records_that_stop_long_before_the_launches(self):
        def warnings(lost):
            db = Nsys().launch("k", 1, 1)
            for number in range(2, 2 + lost):
                db.call("cudaLaunchKernel", number * 100, number * 100 + 10, number)
            return self.load(db).warnings()

        self.assertEqual(warnings(5), {})
        self.assertIn("the last 300 launches have no work", warnings(300)["partial"])

    def test_a_cut_of_a_longer_run_keeps_its_times_and_its_orphans(self):
        begin = 155_000_000_000
        trace = self.load(Nsys().kernel("early", begin, begin + 5, 10).launch("late", begin + 1, 50))
        self.assertEqual(
            trace.rows("SELECT start_ns, call_id FROM kernels WHERE name = 'early'"), [(begin, None)]
        )
        self.assertEqual(list(trace.warnings()), ["partial"])

    def test_dropped_records(self):
        db = (
            Nsys()
            .launch("k", 0, 1)
            .add("DIAGNOSTIC_EVENT", severity=2, text="12 CUPTI records were dropped.")
        )
        self.assertEqual(list(self.load(db).warnings()), ["dropped"])

    def test_rows_without_usable_times(self):
        db = Nsys().launch("good", 0, 1)
        for start, end in [
            (0, 0),
            (9, 3),
            (None, 5),
            (5, None),
            (5, 2**63 - 1),
            (-(2**63) + 1, 5),
            ("soon", 5),
            (-EPOCH_NS, -EPOCH_NS),
        ]:
            db.kernel("bad", start, end, 1)
        trace = self.load(db)
        self.assertEqual(trace.rows("SELECT count(*), count(start_ns) FROM kernels"), [(9, 1)])
        self.assertEqual(trace.rows("SELECT kind, count FROM warnings"), [("untimed", 8)])

    def test_skewed_clocks(self):
        def warnings(shift_ns, sync="cudaDeviceSynchronize", **kernel):
            db = Nsys().launch("first", 0, 1)
            db.call("cudaLaunchKernel", 10**6, 10**6 + 10, 2).call(sync, 10**6 + 20, 2 * 10**6, 3)
            return self.load(
                db.kernel("k", 10**6 + 30 + shift_ns, 2 * 10**6 - 30 + shift_ns, 2, **kernel)
            ).warnings()

        self.assertIn("before the call", warnings(-500_000)["clock_skew"])
        self.assertIn("after the synchronisation", warnings(500_000)["clock_skew"])
        self.assertEqual([warnings(shift) for shift in (-3000, 0, 3000)], [{}] * 3)
        self.assertEqual(warnings(500_000, sync="cudaStreamSynchronize"), {})  # of which stream, nothing says
        self.assertEqual(warnings(500_000, deviceId=1, contextId=2, streamId=9), {})  # it waits for one GPU


class HostSamples(Case):
    def test_os_calls_come_before_switches_and_switches_before_samples(self):
        db, thread = Nsys().launch("k", 0, 1), global_id(tid=101)
        for chain, name in enumerate(["parse", "resize"], 1):
            db.add("SAMPLING_CALLCHAINS", id=chain, stackDepth=1, symbol=db.string("main"))
            db.add("SAMPLING_CALLCHAINS", id=chain, stackDepth=0, symbol=db.string(name))
        for chain, start, cycles in [(2, 2000, 1), (1, 1000, 1), (1, 2100, 0), (2, 3000, 1)]:
            db.add("COMPOSITE_EVENTS", id=chain, start=start, globalTid=thread, cpuCycles=cycles)
        for start, is_in, state in [(3500, 0, 1), (4500, 1, 0), (5010, 0, 2), (5990, 1, 0), (9000, 0, 0)]:
            db.add("SCHED_EVENTS", start=start, isSchedIn=is_in, globalTid=thread, threadState=state)
        db.add("OSRT_CALLCHAINS", id=1, stackDepth=0, symbol=db.string("fread"))
        for start, name, chain in [
            (5000, "fread", 1),
            (6000, "pthread_cond_wait", None),
            (7000, "pthread_create", None),
        ]:
            row = {"start": start, "end": start + 1000, "nameId": db.string(name), "callchainId": chain}
            db.add("OSRT_API", globalTid=thread, **row).add("OSRT_API", globalTid=global_id(9, 9), **row)
        trace = self.load(db)
        self.assertEqual(
            trace.rows("SELECT start_ns, end_ns, samples, state, function FROM host_samples ORDER BY 1"),
            [
                (1000, 2000, 1, "running", "parse"),
                (2000, 3500, 2, "running", "resize"),
                (3500, 4500, 0, "runnable", None),
                (5000, 6000, 0, "io", "fread"),
                (6000, 7000, 0, "lock", "pthread_cond_wait"),
                (7000, 8000, 0, None, "pthread_create"),
            ],
        )
        self.assertEqual(trace.rows("SELECT pid FROM processes"), [(100,)])


if __name__ == "__main__":
    unittest.main()
