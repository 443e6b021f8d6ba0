"""Real NCCL between three ranks on one GPU."""

import importlib.util
import json
import sys
import unittest

import gpu

SECRET = "hf_not_a_real_token"


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Nccl(gpu.GpuTest):
    def values(self, name, key):
        query = "SELECT value FROM ranges r LEFT JOIN args ON event_id = r.id AND key = ? WHERE name GLOB ?"
        return self.column(query, key, name)

    def test_ranks(self):
        launcher = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--master-addr=127.0.0.1",
            "--master-port=29611",
        ]
        job = ["--nproc-per-node=3", gpu.HERE / "torch_ranks.py", 1, f"--api-key={SECRET}"]
        self.run_cutline("record", "--", "env", f"HF_TOKEN={SECRET}", *launcher, *job)
        self.assertEqual(self.column("SELECT name FROM ranges WHERE end_ns IS NULL"), [])
        self.assertEqual(sorted(self.values("ncclCommInitRank*", "rank")), [0, 1, 2])
        self.assertEqual(self.values("ncclCommInitRank*", "rank_count"), [3] * 3)
        (communicator,) = set(self.values("ncclCommInitRank*", "communicator"))
        self.assertEqual(set(self.values("ncclAllReduce", "communicator")), {communicator})
        self.assertEqual(self.values("ncclAllReduce", "bytes"), [4 * 4 * 257 * 256] * 3 * 13)
        self.assertEqual(set(self.values("ncclAllReduce", "reduction")), {"Sum"})
        self.assertEqual(set(self.values("ncclBroadcast", "root")), {0})
        self.assertNotIn(SECRET.encode(), self.trace.read_bytes())
        findings = map(json.loads, self.run_cutline("explain", "--json").stdout.splitlines())
        self.assertEqual([finding for finding in findings if finding.get("error")], [])


if __name__ == "__main__":
    gpu.main()
