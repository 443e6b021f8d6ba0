"""What an H100 recorded of tests/gpu/ordering.cu is enough to say what held each kernel."""

import unittest

from case import CutlineTest


class Recordings(CutlineTest):
    def holders(self, name):
        """Of each `waiter` after the first, which only loads the kernel."""
        self.trace = self.unpack(f"recordings/{name}.db")
        query = "SELECT from_name, edge FROM edges WHERE to_name = 'waiter' AND held ORDER BY to_id"
        return [(row["from_name"], row["edge"]) for row in self.json_rows("sql", self.trace, query)][1:]

    def test_context_events(self):
        self.assertEqual(self.holders("context-events"), [("source", "event")])
        self.assertIn(
            "BLOCKED 20.0 ms waiting for source", self.run_cutline("explain", "--calls", self.trace).stdout
        )

    def test_launch_events(self):
        self.assertEqual(self.holders("launch-events"), [("source", "event")] * 2)

    def test_values(self):
        self.assertEqual(self.holders("values"), [("source", "value")])


if __name__ == "__main__":
    unittest.main()
