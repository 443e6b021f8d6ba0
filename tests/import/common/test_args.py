"""What a file says of an event beyond the columns becomes its named arguments."""

import json
import struct
import unittest

from foreign import Case, Nsys
from scene import Scene


class Arguments(Case):
    def arguments(self, source):
        query = "SELECT n.name, key, value FROM args JOIN events e ON e.id = event_id"
        found = {}
        for name, key, value in self.load(source).rows(query + " JOIN names n ON n.id = name_id"):
            found.setdefault(name, {})[key] = value
        return found

    def test_pytorch(self):
        shapes = {"Input Dims": [[8, 3], []], "Input type": ["float", 'a, "b" '], "grid": "grid(4,)"}
        collective = {"Collective name": "allreduce", "Seq": 7, "Comms Id": 2**64 - 1, "share": 0.5}
        scene = Scene()
        scene.operator("aten::mm", 0, 50, **shapes, **{"External id": 3, "Ev Idx": 9, "none": None})
        scene.range("step", 0, 60, HF_TOKEN="SECRET", cmdline="a SECRET", num_tokens=5, kernel_file="/SECRET")
        scene.kernel("nccl", 1, 20, 30, grid=[1, 1, 1], queued=12, **collective)
        wanted = {
            "aten::mm": shapes | {key: json.dumps(shapes[key]) for key in ("Input Dims", "Input type")},
            "step": {"num_tokens": 5},
            "nccl": collective | {"Comms Id": str(2**64 - 1)},
        }
        self.assertEqual(self.arguments(scene), wanted)
        self.assertEqual(self.arguments(json.dumps(scene.events, separators=(",", ":"))), wanted)

    def test_equal_events_share_theirs(self):
        scene = Scene()
        for n in range(50):
            scene.operator("aten::mm", n, n + 1, **{"Input Dims": [[n % 2]], "Sequence number": n})
        self.assertEqual(self.load(scene).column("SELECT count(*) FROM arg_values"), [2])

    def test_nvtx_payloads(self):
        db = Nsys().nvtx(59, 1, 2, "count", int64Value=-4).nvtx(59, 3, 4, "size", uint32Value=5)
        db.nvtx(34, 5, None, "loss", doubleValue=0.25).nvtx(59, 6, 7, "json", jsonText='{"batch": 3}')
        fields = [(18, None, "NCCL communicator ID"), (22, 8, "Message size [bytes]"), (5, 16, "Root")]
        fields += [(2**24 + 9, 20, "Reduction operation"), (5, 24, "beyond the end")]
        for kind, offset, name in fields:
            db.add(
                "NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, schemaId=2**24, type=kind, offset=offset, name=name
            )
        db.add("NVTX_PAYLOAD_ENUM_ENTRIES", domainId=1, schemaId=2**24 + 9, value=0, name="Sum")
        blob = struct.pack("<4Q2Q2i", 1, 2**24, 24, 32, 2**64 - 2, 4096, -1, 0)
        db.nvtx(59, 8, 9, "ncclReduce", binaryData=blob).nvtx(59, 10, 11, "cut", binaryData=blob[:35])
        nccl = {"communicator": "0xfffffffffffffffe", "bytes": 4096, "root": -1, "reduction": "Sum"}
        plain = {"count": {"payload": -4}, "size": {"payload": 5}, "loss": {"payload": 0.25}}
        self.assertEqual(self.arguments(db), plain | {"json": {"batch": 3}, "ncclReduce": nccl})


if __name__ == "__main__":
    unittest.main()
