"""Recordings of tests/gpu/torch_ranks.py: three ranks with NCCL 2.28 on one H100."""

import unittest
from collections import Counter

from case import CutlineTest

MIB = 1 << 20


class Recordings(CutlineTest):
    def collectives(self, trace):
        rows = self.json_rows("stats", trace, "--report", "collectives")
        return Counter((row["name"], row["ranks"], row["bytes"], row["match"]) for row in rows)

    def blamed(self, *arguments):
        findings = self.json_rows("explain", "--all", *arguments)
        return [finding["rank"] for finding in findings if finding["cause"] == "late_rank"]

    def test_each_rank_late_in_turn(self):
        self.check_each_rank_late_in_turn("ranks/turns.db")

    def test_turns_that_run_against_the_ring(self):
        self.check_each_rank_late_in_turn("ranks/turns-against.db")

    def test_all_the_turns_together_blame_no_one_rank(self):
        trace = self.unpack("ranks/turns.db")
        self.assertEqual(self.json_rows("explain", trace)[0]["cause"], "uneven_ranks")
        # With no waits a late rank still sleeps as long in all, though few of its steps show it.
        (prediction,) = self.json_rows("whatif", trace, "--no-wait", "*")
        self.assertGreater(prediction["step_after_ns"], 30e6)

    def check_each_rank_late_in_turn(self, name):
        self.trace = self.unpack(name)

        def run_with(late_rank):
            query = "SELECT start_ns || 'ns' FROM marks WHERE name = ?"
            ends = [f"--{end}={self.value(query, f'{end} {late_rank}')}" for end in ("from", "to")]
            return [self.trace, *ends]

        self.assertEqual(self.blamed(*run_with(-1)), [])
        on_time_ns = self.json_rows("whatif", *run_with(-1))[0]["step_before_ns"]
        for rank in range(3):
            self.assertEqual(self.blamed(*run_with(rank)), [rank])
            (prediction,) = self.json_rows("whatif", *run_with(rank), "--on-time", rank)
            self.assertAlmostEqual(prediction["step_after_ns"], on_time_ns, delta=on_time_ns / 10)

    def test_messages_sub_groups_and_grouped_calls(self):
        """A step has a pipeline of two messages, a ring of three, and two calls in one kernel."""
        trace = self.unpack("ranks/layouts.db")
        wanted = {
            ("SendRecv", 2, MIB, "exact"): 8 * 5,
            ("AllReduce", 2, MIB, "exact"): 8 * 2,
            ("AllReduce", 3, MIB + 4096, "exact"): 8,
            ("Broadcast", 3, 4096, "exact"): 8,
        }
        self.assertEqual(self.collectives(trace), wanted)
        self.assertEqual(self.blamed(trace), [0])

    def test_collectives_replayed_in_a_graph(self):
        trace = self.unpack("ranks/graph.db")
        wanted = {(name, 3, MIB // 4, "exact"): 11 for name in ("AllReduce", "AllGather")}
        self.assertEqual(self.collectives(trace), wanted)
        self.assertEqual(self.blamed(trace), [1])

    def test_a_rank_that_never_arrives(self):
        trace = self.unpack("ranks/hang.db")
        first = self.json_rows("explain", trace)[0]
        self.assert_has(first, cause="hung_collective", rank=2, site="torch_ranks.py:36 in train")
        self.assertIn("AllReduce of 1.0 MiB", first["text"])
        for call in self.column("SELECT id FROM calls WHERE end_ns IS NULL", trace=trace):
            words = " ".join(self.run_cutline("explain", trace, "--id", call).stdout.split())
            self.assertIn("It needs rank 2, which never launched it.", words)
            self.assertNotIn("blocked on", words)


if __name__ == "__main__":
    unittest.main()
