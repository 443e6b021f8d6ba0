"""Files that a script joined from several ranks."""

import unittest

from foreign import Case, call, kineto, work


def rank(number, label="", device=None):
    """Rank 1 begins in mid-run, with work whose correlation is that of a call of rank 0."""
    device = number if device is None else device
    pid, gpu = (f"{label}{500 + number}", f"{label}{device}") if label else (500 + number, device)
    events = []
    for n in range(1, 5):
        if n > number:
            events.append(call("cudaLaunchKernel", n * 100 + number, 5, n, pid=pid))
        events.append(work("kernel", f"k{number}", n * 100 + 10, 50, n, device) | {"pid": gpu})
    return events


class Joined(Case):
    def owners(self, events):
        trace = self.load(kineto(*events))
        rows = trace.rows("SELECT name, pid, device, count(*), count(call_id) FROM kernels GROUP BY 1, 2, 3")
        return rows, "other" in trace.warnings()

    def test_by_label_in_any_order(self):
        events = sorted(rank(0, "[TP00] ") + rank(1, "[TP01] "), key=lambda event: event["ts"])
        self.assertEqual(self.owners(events), ([("k0", 500, 0, 4, 4), ("k1", 501, 1, 4, 3)], False))
        ranks = self.load(kineto(*events)).rows("SELECT pid, rank FROM processes ORDER BY 1")
        self.assertEqual(ranks, [(500, 0), (501, 1)])

    def test_by_place_in_the_file(self):
        self.assertEqual(
            self.owners(rank(0) + rank(1)), ([("k0", 500, 0, 4, 4), ("k1", 501, 1, 4, 3)], False)
        )
        self.assertEqual(
            self.owners(rank(1, device=0) + rank(0)), ([("k0", 500, 0, 4, 4), ("k1", 501, 0, 4, 3)], False)
        )

    def test_with_neither_it_is_said(self):
        self.assertTrue(self.owners(sorted(rank(0) + rank(1), key=lambda event: event["ts"]))[1])


if __name__ == "__main__":
    unittest.main()
