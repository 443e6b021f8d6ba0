"""Events of contexts and launches, waits on values, graph nodes and a clock that is set, on a real GPU."""

import gpu

CONDITIONAL = 13


class Ordering(gpu.GpuTest):
    def waits(self):
        """Each wait for an event, and the call that recorded it."""
        return self.rows("""SELECT c.name, r.name FROM calls c JOIN events e ON e.id = c.id
                            JOIN call_details d ON d.id = e.detail_id
                            JOIN calls r ON r.correlation = d.recorded_by ORDER BY c.start_ns""")

    def test_context_events(self):
        self.record("ordering", "context-events")
        self.assertEqual(
            self.waits(),
            [("cudaEventSynchronize", "cuCtxRecordEvent"), ("cuCtxWaitEvent", "cudaEventRecord")],
        )
        contexts = self.column("""SELECT d.context FROM calls c JOIN events e ON e.id = c.id
                                  JOIN call_details d ON d.id = e.detail_id
                                  WHERE c.category IN ('order', 'launch')""")
        self.assertEqual(len(set(contexts)), 1)

    def test_launch_events(self):
        self.record("ordering", "launch-events")
        self.assertEqual(self.waits(), [("cudaStreamWaitEvent", "cudaLaunchKernelExC")] * 2)

    def test_values(self):
        address = int(self.record("ordering", "values").stdout)
        self.assertEqual(
            self.rows("""SELECT name, destination, value FROM calls c JOIN args ON event_id = c.id
                         WHERE key = 'value' ORDER BY start_ns"""),
            [("cuStreamWriteValue32", address, 7), ("cuStreamWaitValue32", address, 7)],
        )
        batch = dict(self.rows("SELECT key, value FROM args"))
        self.assertEqual(
            [batch[key] for key in ("0.operation", "1.address", "1.value")], ["wait", address + 4, 8]
        )

    def test_conditional_node(self):
        self.record("ordering", "conditional")
        self.assertEqual(self.value("SELECT count(*) FROM graph_nodes WHERE type = ?", CONDITIONAL), 1)
        launchers = self.column(
            "SELECT c.name FROM kernels k LEFT JOIN calls c ON c.id = k.call_id WHERE k.name = 'count_down'"
        )
        self.assertEqual(launchers, ["cudaGraphLaunch"] * 10)

    def test_node_types_are_the_drivers(self):
        types = sorted(map(int, self.record("ordering", "node-types").stdout.split()))
        self.assertEqual(self.column("SELECT type FROM graph_nodes ORDER BY type"), types)

    def test_system_clock_is_set(self):
        self.record("ordering", "set-clock")
        self.assertEqual((self.work()[0], self.warnings()), (302, ""))
        self.assert_linked()
        ends = self.column("SELECT end_ns FROM kernels ORDER BY correlation")[2:]
        returns = self.column(
            "SELECT end_ns FROM calls WHERE name = 'cudaStreamSynchronize' ORDER BY correlation"
        )
        self.assertEqual([pair for pair in zip(ends, returns, strict=True) if pair[0] > pair[1] + 20_000], [])
        self.assertEqual(self.value("SELECT count(*) FROM kernels WHERE duration_ns >= 990000"), 300)


if __name__ == "__main__":
    gpu.main()
