"""Reads the rows of `explain --ops --json`."""


def holder(op):
    return op["held_by"]["edge"], op["held_by"]["name"], op["held_by"]["certainty"]


def long_ops(ops, name):
    """Leaves out the scenarios' warm-up launches."""
    return [op for op in ops if op["name"] == name and op["end_ns"] - op["start_ns"] > 50_000]
