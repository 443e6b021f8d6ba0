"""What an import notices about launches, durations and clocks, and what it corrects."""

import unittest

from foreign import KIND, Case, Nsys, Nvprof
from scene import Scene


class Launches(Case):
    def replays(self, recorded, sync="hipStreamSynchronize"):
        scene = Scene()
        for n in range(10):
            scene.call("hipGraphLaunch", n * 1000, n * 1000 + 30)
            if n in recorded:
                scene.op("node", n * 1000 + 40, n * 1000 + 900)
            scene.call(sync, n * 1000 + 35, n * 1000 + 950)
        return scene

    def losses(self, source):
        return self.load(source).rows("SELECT kind, count FROM warnings")

    def test_replays_without_work_are_lost_records(self):
        self.assertEqual(self.losses(self.replays(range(10))), [])
        self.assertEqual(self.losses(self.replays({0, 9})), [("dropped", 8)])
        self.assertEqual(self.losses(self.replays({0})), [("dropped", 9)])
        self.assertEqual(self.losses(self.replays({9})), [("dropped", 9)])

    def test_the_count_survives_an_export(self):
        trace = self.load(self.replays({0, 9}))
        for kind in ("chrome", "nsys"):
            self.cutline("export", trace.path, "--format", kind, "-o", kind)
            self.assertEqual(self.losses(self.folder / kind), [("dropped", 8)])

    def test_in_a_database_too(self):
        db = Nsys().launch("a", 0, 1).call("cudaLaunchKernel", 100, 110, 2).launch("b", 200, 3)
        self.assertEqual(self.losses(db), [("dropped", 1)])
        db = Nvprof().call(211, 0, 9, 1).call(211, 10, 19, 2).kernel("k", 30, 40, 2)
        self.assertEqual(self.losses(db), [("dropped", 1)])

    def test_launches_that_owe_no_work(self):
        db = Nsys().call("cudaLaunchKernel", 0, 5, 1).call("cudaStreamEndCapture", 10, 15, 2)
        db.call("cudaStreamBeginCapture", 20, 25, 3).call("cudaLaunchKernel", 30, 35, 4)
        db.call("cudaStreamEndCapture", 40, 45, 5).call("cudaLaunchKernel", 50, 55, 6, returnValue=9)
        self.assertEqual(self.losses(db.launch("k", 100, 7).call("cudaLaunchKernel", 200, 205, 8)), [])

    def uncorrelated(self, launches, kernels):
        scene = Scene()
        scene.kernel("gemm", 1, 2, 3)
        for start in launches:
            scene.call("hipExtLaunchKernel", start, start + 5)
        for start, stream in kernels:
            scene.op("nccl", start, start + 5, stream, correlation=0)
        scene.kernel("gemm", 900, 920, 930)
        trace = self.load(scene)
        query = "SELECT c.start_ns / 1000 FROM kernels k LEFT JOIN calls c ON c.id = call_id"
        return trace.column(query + " WHERE k.name = 'nccl' ORDER BY k.start_ns"), list(trace.warnings())

    def test_kernels_with_no_correlation_are_tied_where_it_is_certain(self):
        self.assertEqual(self.uncorrelated([20, 30], [(50, 4), (60, 4)]), ([20, 30], ["other"]))
        self.assertEqual(self.uncorrelated([20, 55], [(50, 4), (70, 5)]), ([20, 55], ["other"]))
        self.assertEqual(self.uncorrelated([20, 30], [(50, 4), (60, 5)]), ([None, None], ["partial"]))
        self.assertEqual(self.uncorrelated([20], [(50, 4), (60, 4)]), ([None, None], ["partial"]))
        self.assertEqual(self.uncorrelated([70], [(50, 4)]), ([None], ["partial"]))


class Durations(Case):
    def untimed(self, scene):
        trace = self.load(scene)
        self.assertNotIn("clock_skew", trace.warnings())
        return trace.column("SELECT name FROM kernels WHERE start_ns IS NULL"), list(trace.warnings())

    def stream(self, outlasts_us, later):
        scene = Scene()
        scene.kernel("long", 0, 100, 300 + outlasts_us)
        for n in range(later):
            scene.kernel("next", 20 + n * 20, 200 + n * 50, 250 + n * 50)
        return scene

    def test_work_cannot_outlast_its_successors(self):
        self.assertEqual(self.untimed(self.stream(5000, 2)), (["long"], ["untimed"]))
        self.assertEqual(self.untimed(self.stream(900_000, 1)), (["long"], ["untimed"]))
        self.assertEqual(self.untimed(self.stream(4, 2)), ([], []))

    def test_a_graphs_nodes_may(self):
        scene = Scene()
        scene.call("cudaGraphLaunch", 0, 10)
        for start, end in [(20, 900_000), (30, 40), (50, 60)]:
            scene.op("node", start, end)
        self.assertEqual(self.untimed(scene), ([], []))

    def synchronised(self, **record):
        scene = Scene()
        for n in range(3):
            scene.kernel(f"k{n}", n * 2000, 10 + n * 50_000, 50_000 + n * 50_000, context=1)
            scene.call("cudaDeviceSynchronize", n * 2000 + 20, n * 2000 + 28)
            if record:
                scene.op("Context Sync", 0, 1, -1, "cuda_sync", **record)
        return scene

    def test_a_synchronisation_counts_only_for_its_own_gpu(self):
        self.assertEqual(self.untimed(self.synchronised(context=2, device=1)), ([], []))
        self.assertEqual(self.untimed(self.synchronised()), ([], ["other"]))
        self.assertEqual(self.untimed(self.synchronised(context=1)), (["k0", "k1", "k2"], ["untimed"]))


class Unread(Case):
    def unread(self, source):
        return self.load(source).rows("SELECT kind, count, text FROM warnings ORDER BY kind DESC")

    def test_events_of_unknown_categories_are_counted(self):
        scene = Scene()
        scene.kernel("k", 0, 20, 30)
        scene.add("cpu_instant_event", "[memory]", 5, 5)["ph"] = "i"
        scene.add("ac2g", "ac2g", 5, 5)["ph"] = "s"
        ((kind, count, text),) = self.unread(scene)
        self.assertEqual((kind, count, "'cpu_instant_event'" in text), ("other", 1, True))
        scene.op("unpack", 40, 50, category="gpu_decompress")
        self.assertEqual([row[:2] for row in self.unread(scene)], [("other", 2), ("dropped", 1)])

    def test_so_are_rows_of_unknown_tables_and_types(self):
        db = Nsys().launch("k", 0, 1).nvtx(99, 1, 2, "new").nvtx(65, 3, None, "mark").nvtx(76, 4, None)
        db.call("cudaNew", 1, 2, 2, eventClass=5).add("MPI_P2P_EVENTS", start=1).op(
            "MEM_DECOMPRESS", 60, 70, 3
        )
        self.assertEqual([row[:2] for row in self.unread(db)], [("other", 4), ("dropped", 1)])
        self.assertEqual(self.info(self.save(db))["marks"], 1)
        db = Nvprof().call(20, 0, 9, 1).add(KIND + "OPENACC_DATA", start=1, streamId=7, threadId=5)
        self.assertEqual([row[:2] for row in self.unread(db)], [("other", 1)])


class Failures(Case):
    def test_the_profilers_own_report_is_passed_on(self):
        line = "flush in /home/SECRET returned 15: CUPTI_ERROR_NOT_INITIALIZED"
        scene = Scene(WARNING=[line])
        scene.operator("aten::add", 1, 2)
        for source in (scene, Nsys().add("DIAGNOSTIC_EVENT", severity=3, text=line)):
            text = self.load(source).warnings()["gpu_not_traced"]
            self.assertIn("CUPTI_ERROR_NOT_INITIALIZED", text)
            self.assertNotRegex(text, "SECRET|--trace|ProfilerActivity")

    def test_flags_that_were_given_are_not_blamed(self):
        db = Nsys().add("META_DATA_CAPTURE", name="PROCESS_0:COLLECT_CUDA_TRACE", value="true")
        self.assertNotIn("--trace", self.load(db).warnings()["gpu_not_traced"])


if __name__ == "__main__":
    unittest.main()
