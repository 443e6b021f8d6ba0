"""The collector, fed the callbacks and records that a real CUPTI gave on an H100."""

import standins
from facts import ArgumentFacts, StructureFacts


class Replay(standins.StandinTest, ArgumentFacts, StructureFacts):
    def assert_whole(self, work):
        self.assertEqual(self.work(), work)
        self.assert_linked()
        self.assertEqual(self.warnings(), "")
        self.assert_tidy()

    def test_first_lesson(self):
        self.replay("early-return")
        self.assert_whole((7, 23, 7))
        self.assertEqual(self.rows("SELECT name, sm_count FROM devices"), [("NVIDIA H100 80GB HBM3", 132)])

    def test_captured_launches_make_no_work_until_their_graph_runs(self):
        self.replay("capture")
        self.assert_whole((11, 0, 2))
        self.assertGreater(self.count("calls", "captured"), 0)
        self.assertEqual(self.count("ops", "call_id IN (SELECT id FROM calls WHERE captured)"), 0)

    def test_per_thread_default_stream(self):
        self.replay("per-thread")
        self.assert_whole((6, 3, 1))
        kinds = self.column("SELECT DISTINCT kind FROM streams WHERE stream IN (SELECT stream FROM ops)")
        self.assertEqual(kinds, ["per-thread default"])

    def test_driver_api_and_nvrtc(self):
        self.replay("driver-api", "--data")
        self.assert_whole((3, 2, 1))
        self.assertEqual(self.count("buffer_uses"), 5, "a tape lacks the sixth, in packed parameters")

    def test_arguments(self):
        self.replay("arguments")
        self.assert_arguments()

    def test_graphs_streams_and_buffers(self):
        self.replay("structures", "--data")
        self.assert_structures()


if __name__ == "__main__":
    standins.main()
