"""What is recorded of the less usual ways to order GPU work: events of contexts and launches, and values."""

import standins
from tapes import Tape

STREAM, EVENT, OTHER_EVENT, CONTEXT, ADDRESS = 0x5000, 0xE000, 0xE100, 0xC100, 0x7F0000001000
PROGRAMMATIC_EVENT, LAUNCH_COMPLETION_EVENT = 7, 12


class Ordering(standins.StandinTest):
    def setUp(self):
        super().setUp()
        self.tape = Tape()
        self.tape.name(STREAM, 13)
        self.tape.name(CONTEXT, 2)

    def details(self, columns, where):
        self.tape.play(self)
        return self.rows(f"""SELECT {columns} FROM calls c JOIN events e ON e.id = c.id
                             JOIN call_details d ON d.id = e.detail_id WHERE {where} ORDER BY c.id""")

    def wait(self, event=EVENT):
        self.tape.call("cuStreamWaitEvent", given={"0": STREAM, "8": event})

    def test_a_context_records_and_waits(self):
        if "cuCtxRecordEvent" not in self.tape.callbacks:
            self.skipTest("the headers are older than these calls")
        self.tape.call("cuEventRecord", given={"0": EVENT, "8": STREAM})
        whole = self.tape.call("cuCtxRecordEvent", given={"0": CONTEXT, "8": EVENT})
        self.wait()
        green = self.tape.call("cuGreenCtxRecordEvent", given={"0": 0x6000, "8": EVENT})
        self.tape.call("cuCtxWaitEvent", given={"0": CONTEXT, "8": EVENT})
        self.assertEqual(
            self.details("c.category, d.context, d.recorded_by", "c.correlation > 1"),
            [("order", 2, None), ("order", 1, whole), ("order", None, None), ("order", 2, green)],
        )

    def test_a_launch_records_the_events_of_its_attributes(self):
        self.tape.call("cuEventRecord", given={"0": EVENT, "8": STREAM})
        config = {"0.20": STREAM, "0.30": 2, "0.28.0": PROGRAMMATIC_EVENT, "0.28.8": EVENT}
        launch = self.tape.call(
            "cuLaunchKernelEx", given=config | {"0.28.48": LAUNCH_COMPLETION_EVENT, "0.28.50": OTHER_EVENT}
        )
        self.wait()
        self.wait(OTHER_EVENT)
        self.assertEqual(self.details("d.recorded_by", "c.name = 'cuStreamWaitEvent'"), [(launch,)] * 2)

    def test_values_that_are_waited_for_and_written(self):
        self.tape.call("cuStreamWriteValue64_v2", given={"0": STREAM, "8": ADDRESS, "10": 1 << 40})
        self.tape.call("cuStreamWaitValue32_v2", given={"0": STREAM, "8": ADDRESS, "10": 2 << 32 | 5})
        wait_32, write_64 = (
            {"10.0": 1, "10.8": ADDRESS, "10.10": 9 << 32 | 6, "10.18": 1},
            {"10.30": 5, "10.38": 8, "10.40": 1 << 33},
        )
        self.tape.call("cuStreamBatchMemOp_v2", given={"0": STREAM, "8": 2} | wait_32 | write_64)
        self.assertEqual(
            self.details("c.category, c.stream, d.destination, d.flags", "1"),
            [("order", 13, ADDRESS, 0), ("order", 13, ADDRESS, 2), ("order", 13, None, None)],
        )
        self.assertEqual(
            self.column("SELECT value FROM args WHERE key = 'value' ORDER BY event_id"), [1 << 40, 5]
        )
        self.assertEqual(
            dict(self.rows("SELECT key, value FROM args WHERE key != 'value'")),
            {"count": 2, "0.operation": "wait", "0.address": ADDRESS, "0.value": 6, "0.flags": 1}
            | {"1.operation": "write", "1.address": 8, "1.value": 1 << 33, "1.flags": 0},
        )


if __name__ == "__main__":
    standins.main()
