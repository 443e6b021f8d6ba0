"""Real NCCL between three ranks on one GPU."""

import importlib.util
import socket
import sys
import time
import unittest

import gpu

SECRET = "hf_not_a_real_token"


def job(*words):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    return [*launcher, f"--master-port={port}", "--nproc-per-node=3", gpu.HERE / "torch_ranks.py", *words]


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Nccl(gpu.GpuTest):
    def values(self, name, key):
        query = "SELECT value FROM ranges r LEFT JOIN args ON event_id = r.id AND key = ? WHERE name GLOB ?"
        return self.column(query, key, name)

    def run_with(self, late_rank):
        """The options that select the run in which this rank was late."""
        query = "SELECT start_ns || 'ns' FROM marks WHERE name = ?"
        return [f"--{end}={self.value(query, f'{end} {late_rank}')}" for end in ("from", "to")]

    def blamed(self, late_rank):
        findings = self.json_rows("explain", "--all", *self.run_with(late_rank))
        return [finding["rank"] for finding in findings if finding["cause"] == "late_rank"]

    def assert_all_match(self):
        rows = self.json_rows("stats", "--report", "collectives")
        self.assertEqual({row["match"] for row in rows}, {"exact"})
        return {(row["name"], row["ranks"], row["bytes"]) for row in rows}

    def test_payloads(self):
        command = job("train", 1, f"--api-key={SECRET}")
        self.run_cutline("record", "--", "env", f"HF_TOKEN={SECRET}", *command)
        self.assertEqual(self.column("SELECT name FROM ranges WHERE end_ns IS NULL"), [])
        self.assertEqual(sorted(self.values("ncclCommInitRank*", "rank")), [0, 1, 2])
        self.assertEqual(self.values("ncclCommInitRank*", "rank_count"), [3] * 3)
        (communicator,) = set(self.values("ncclCommInitRank*", "communicator"))
        self.assertEqual(set(self.values("ncclAllReduce", "communicator")), {communicator})
        self.assertEqual(self.values("ncclAllReduce", "bytes"), [4 * 4 * 257 * 256] * 3 * 15)
        self.assertEqual(set(self.values("ncclAllReduce", "reduction")), {"Sum"})
        self.assertEqual(set(self.values("ncclBroadcast", "root")), {0})
        self.assertNotIn(SECRET.encode(), self.trace.read_bytes())
        self.assertEqual([finding for finding in self.json_rows("explain") if finding.get("error")], [])

    def test_each_rank_late_in_turn(self):
        """One job runs them all: on a shared GPU, a transfer's time depends on the order of the contexts."""
        self.run_cutline("record", "--", *job("train", 0, 1, 2, -1))
        self.assertEqual(self.blamed(-1), [])
        on_time_ns = self.json_rows("whatif", *self.run_with(-1))[0]["step_before_ns"]
        for rank in range(3):
            self.assertEqual(self.blamed(rank), [rank])
            (prediction,) = self.json_rows("whatif", "--on-time", rank, *self.run_with(rank))
            self.assertAlmostEqual(prediction["step_after_ns"], on_time_ns, delta=on_time_ns / 10)

    def test_layouts(self):
        self.run_cutline("record", "--", *job("layouts", 0))
        wanted = {("SendRecv", 2, 1 << 20), ("AllReduce", 2, 1 << 20), ("Broadcast", 3, 4096)}
        self.assertEqual(self.assert_all_match(), wanted | {("AllReduce", 3, (1 << 20) + 4096)})
        self.assertEqual(self.blamed(0), [0])

    def test_graph(self):
        self.run_cutline("record", "--", *job("graph", 1))
        self.assertEqual(self.assert_all_match(), {("AllReduce", 3, 1 << 18), ("AllGather", 3, 1 << 18)})
        self.assertEqual(self.blamed(1), [1])

    def test_attaching_while_each_rank_waits_for_a_send(self):
        recorder = self.start("record", "--standby", "--", *job("ring", -1, -1))
        self.assertTrue(any("ready" in line for line in recorder.stdout))
        time.sleep(0.5)
        self.run_cutline("attach", recorder.pid, "-o", self.trace, "-d", "1s")
        self.finish(recorder)
        self.assertEqual(self.value("SELECT count(DISTINCT pid) FROM kernels WHERE name GLOB 'nccl*'"), 3)

    def assert_rank_2_is_missed(self):
        first = self.json_rows("explain")[0]
        self.assert_has(first, cause="hung_collective", rank=2)
        self.assertRegex(first["text"], r"AllReduce .* sleeping in stop at torch_ranks.py")

    def test_hang(self):
        recorder = self.start("record", "--", *job("hang", 2))
        try:
            self.assertIn("stuck\n", iter(recorder.stdout.readline, ""))
            time.sleep(3)
            self.assert_rank_2_is_missed()
        finally:
            recorder.terminate()
            recorder.communicate(timeout=120)
        self.assert_rank_2_is_missed()


if __name__ == "__main__":
    gpu.main()
