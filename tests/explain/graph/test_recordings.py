"""Edges in cutline's own recordings of the programs in tests/gpu, made on an H100."""

import unittest

from case import CutlineTest
from ops import holder, long_ops


class Scenarios(CutlineTest):
    def ops(self, name):
        return self.json_rows("explain", self.unpack(f"recordings/{name}.db"), "--ops")

    def test_only_the_first_kernels_of_streams_9_to_12_queue_on_a_channel(self):
        ops = self.ops("channels")
        producers = sorted(long_ops(ops, "producer"), key=lambda op: op["correlation"])
        self.assertEqual([op for op in ops if holder(op)[0] == "channel"], producers[8:])
        by_id = {op["id"]: op for op in ops}
        heads = [by_id[op["held_by"]["id"]] for op in producers[8:]]
        self.assertEqual(
            [(op["name"], op["stream"]) for op in heads], [("consumer", op["stream"]) for op in producers[:4]]
        )

    def test_32_connections_leave_no_stream_waiting(self):
        ops = self.ops("channels-32")
        self.assertEqual([holder(op)[0] for op in long_ops(ops, "producer")], ["launch"] * 12)
        self.assertEqual({holder(op)[0] for op in ops}, {"launch", "stream"})

    def test_a_captured_join_holds_the_consumer(self):
        consumers = long_ops(self.ops("capture"), "consumer")
        self.assertEqual([holder(op) for op in consumers], [("graph", "producer", "guaranteed")] * 2)
        for op in consumers:
            self.assertEqual(
                {edge["name"] for edge in op["needs"] if edge["edge"] == "graph"}, {"producer", "bystander"}
            )

    def test_a_graph_with_all_its_edges_allows_an_exact_concurrency(self):
        (gpu,) = self.json_rows("path", self.unpack("recordings/capture.db"))[0]["concurrency"]
        self.assertFalse(gpu["allowed_is_upper_bound"])
        self.assertAlmostEqual(gpu["achieved"], gpu["allowed"], places=2)

    def test_a_child_graph_its_clone_and_a_removed_edge(self):
        nodes = [(op["name"], *holder(op)[:2]) for op in self.ops("structures")[:12]]
        wanted = [
            ("root", "launch", "cudaGraphLaunch"),
            *((name, "graph", "root") for name in ("left", "right", "inner_first")),
            ("inner_second", "graph", "inner_first"),
            ("join", "graph", "inner_second"),
        ]
        self.assertCountEqual(nodes, wanted * 2)

    def test_a_wait_for_a_hung_or_faulting_kernel_is_not_put_down_to_the_host(self):
        for name in ("hang", "fault"):
            (path,) = self.json_rows("path", self.unpack(f"recordings/{name}.db"))
            self.assertEqual(path["steps"][-1]["name"], "cudaDeviceSynchronize")
            self.assertEqual(path["time_ns"]["unexplained"], path["steps"][-1]["on_path_ns"])

    def test_events(self):
        consumers = long_ops(self.ops("events"), "consumer")
        self.assertEqual([holder(op) for op in consumers], [("event", "producer", "guaranteed")] * 2)

    def test_the_turns_of_a_loop_node_follow_each_other(self):
        turns = [holder(op)[:2] for op in self.ops("graph-loop") if op["name"] == "count_down"]
        self.assertEqual(turns, [("launch", "cudaGraphLaunch"), *[("graph", "count_down")] * 9])

    def test_a_launch_waits_for_the_lock_that_a_free_holds(self):
        query = "SELECT from_name, to_name FROM edges WHERE edge = 'lock' AND held"
        self.assertEqual(
            self.json_rows("sql", self.unpack("recordings/free-lock.db"), query),
            [{"from_name": "cudaFree", "to_name": "cudaLaunchKernel"}],
        )

    def test_the_legacy_stream(self):
        self.assertEqual(
            {op["name"]: holder(op)[:2] for op in self.ops("legacy")[-3:]},
            {
                "nop": ("default_stream", "producer"),
                "consumer": ("default_stream", "nop"),
                "bystander": ("launch", "cudaLaunchKernel"),
            },
        )


class Holds(CutlineTest):
    """Each case of holds.cu is a range."""

    def setUp(self):
        super().setUp()
        self.trace = self.unpack("recordings/holds.db")
        ranges = {
            call["correlation"]: call["range"] for call in self.json_rows("explain", self.trace, "--calls")
        }
        self.cases = {}
        for op in self.json_rows("explain", self.trace, "--ops"):
            self.cases.setdefault(ranges[op["correlation"]], []).append(op)

    def test_each_case_names_its_cause(self):
        wanted = {
            "full_gpu": ("resources", "cause", "inferred"),
            "copy_engine": ("resources", "Memcpy HtoD", "inferred"),
            "empty_stream": ("event", "cause", "guaranteed"),
            "reused_event": ("event", "cause", "guaranteed"),
            "host_function": ("host_func", "cudaLaunchHostFunc", "guaranteed"),
            "legacy_recording": ("default_stream", "cause", "guaranteed"),
            "programmatic": ("stream", "cause_triggering", "guaranteed"),
            "child_graph": ("graph", "cause", "guaranteed"),
            "ordered_buffer": ("event", "Memcpy HtoD", "guaranteed"),
        }
        self.assertEqual({case: holder(self.cases[case][-1]) for case in wanted}, wanted)

    def test_a_second_launch_follows_the_first_from_another_stream(self):
        second_launch = self.cases["child_graph"][3:]
        self.assertEqual([holder(op)[0] for op in second_launch], ["graph"] * 3)

    def test_only_the_unordered_buffer_is_flagged(self):
        (reader,) = [op for op in self.cases["ordered_buffer"] if op["name"] == "reader"]
        self.assertEqual(reader["may_share_data"][0]["id"], self.cases["ordered_buffer"][0]["id"])
        races = [
            row for row in self.json_rows("explain", self.trace) if row.get("cause") == "unordered_buffer"
        ]
        self.assertEqual([(row["range"], row["count"]) for row in races], [("unordered_buffer", 1)])


if __name__ == "__main__":
    unittest.main()
