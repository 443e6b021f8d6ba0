"""NVTX's payload extension: its ranges end, and its values become their named arguments."""

import unittest

import standins

PROGRAM = standins.BUILT / "guest/nvtx_payloads"


@unittest.skipUnless(PROGRAM.exists(), "this Toolkit's NVTX has no payloads")
class Payloads(standins.StandinTest):
    def setUp(self):
        super().setUp()
        self.record("", program=PROGRAM, env={"ASAN_OPTIONS": "detect_leaks=0"})

    def args(self, name):
        return dict(
            self.rows("SELECT key, value FROM args JOIN ranges r ON r.id = event_id WHERE r.name = ?", name)
        )

    def test_pushes_and_pops_of_either_kind_pair_up(self):
        self.assertEqual(
            self.rows("SELECT name, depth FROM ranges WHERE end_ns > start_ns ORDER BY start_ns"),
            [("ncclCommInitRank", 0), ("ncclAllReduce", 0), ("outer", 0), ("batch", 1), ("handed over", 0)],
        )

    def test_nccl_has_plain_keys(self):
        self.assertEqual(
            self.args("ncclCommInitRank"), {"communicator": "0xfedcba9876543210", "rank_count": 3, "rank": 1}
        )
        self.assertEqual(
            self.args("ncclAllReduce"),
            {"communicator": "0x000000000000001f", "bytes": 4096, "reduction": "Max"},
        )

    def test_other_schemas_keep_their_names(self):
        self.assertEqual(self.args("outer"), {"payload": 1.5})
        self.assertEqual(self.args("batch"), {"offset": -3, "rate": 0.5, "path": "a/b"})
        self.assertEqual(self.args("handed over"), {"Rank": 7})


if __name__ == "__main__":
    standins.main()
