"""`path` and `explain --ops`, on Nsight Systems' recordings of the scenarios."""

import csv
import sqlite3
import unittest
from contextlib import closing

from case import CutlineTest
from ops import holder, long_ops


class Operations(CutlineTest):
    def test_an_event_holds_the_consumer_and_the_bystander_has_slack(self):
        ops = self.json_rows("explain", self.unpack("nsys/events.sqlite"), "--ops")
        consumers, bystanders = long_ops(ops, "consumer"), long_ops(ops, "bystander")
        self.assertEqual([holder(op) for op in consumers], [("event", "producer", "guaranteed")] * 2)
        self.assertEqual([edge["edge"] for edge in consumers[1]["needs"]].count("stream"), 1)
        self.assertEqual([op["slack_ns"] for op in consumers], [0, 0])
        self.assertEqual([holder(op)[0] for op in bystanders], ["launch"] * 2)
        self.assertAlmostEqual(
            bystanders[1]["slack_ns"], consumers[1]["end_ns"] - bystanders[1]["end_ns"], delta=10_000
        )

    def test_channels_are_inferred_without_their_ids(self):
        producers = long_ops(
            self.json_rows("explain", self.unpack("nsys/channels.sqlite"), "--ops"), "producer"
        )
        self.assertEqual([holder(op)[0] for op in producers[:8]], ["launch"] * 8)
        self.assertEqual([holder(op) for op in producers[8:]], [("channel", "consumer", "inferred")] * 4)

    def test_csv_agrees_with_json(self):
        trace = self.unpack("nsys/events.sqlite")
        table = csv.DictReader(self.run_cutline("explain", trace, "--ops", "--csv").stdout.splitlines())
        self.assertEqual(
            [(int(row["id"]), row["held_by_edge"], int(row["slack_ns"])) for row in table],
            [
                (op["id"], op["held_by"]["edge"], op["slack_ns"])
                for op in self.json_rows("explain", trace, "--ops")
            ],
        )


class Path(CutlineTest):
    def test_the_whole_path_adds_up(self):
        trace = self.unpack("nsys/events.sqlite")
        (path,) = self.json_rows("path", trace)
        kernels = [
            step["name"]
            for step in path["steps"]
            if step["kind"] == "kernel" and step["on_path_ns"] > 100_000
        ]
        self.assertEqual(kernels, ["producer", "consumer"] * 2)
        self.assertEqual(sum(step["on_path_ns"] for step in path["steps"]), path["length_ns"])
        self.assertEqual(sum(path["time_ns"].values()), path["length_ns"])
        table = csv.DictReader(self.run_cutline("path", trace, "--csv").stdout.splitlines())
        self.assertEqual([row["name"] for row in table], [step["name"] for step in path["steps"]])

    def test_streams_that_calls_name_first_stay_on_their_gpu(self):
        (path,) = self.json_rows("path", self.unpack("nsys/events.sqlite"))
        self.assertEqual([(gpu["device"], gpu["streams"]) for gpu in path["concurrency"]], [(0, 4)])

    def test_shared_channels_halve_the_concurrency(self):
        (gpu,) = self.json_rows("path", self.unpack("nsys/channels.sqlite"))[0]["concurrency"]
        self.assertEqual((round(gpu["achieved"]), round(gpu["allowed"])), (6, 12))

    def test_a_range_by_name_or_id(self):
        trace = self.unpack("nsys/events.sqlite")
        (path,) = self.json_rows("path", trace, "--range", "before-cuda")
        self.assertEqual((path["steps"][-1]["name"], path["time_ns"]["unexplained"]), ("bystander", 0))
        self.assertEqual(self.json_rows("path", trace, "--id", path["range_id"]), [path])

    def test_a_stretch_of_time(self):
        (path,) = self.json_rows(
            "path", self.unpack("nsys/events.sqlite"), "--from", "595ms", "--to", "596ms"
        )
        self.assertEqual(
            [(step["name"], step["on_path_ns"]) for step in path["steps"]], [("producer", 1_000_000)]
        )

    def test_mistakes_name_the_next_step(self):
        trace = self.unpack("nsys/events.sqlite")
        for flags, status, advice in (
            (["--range", "absent"], 1, "--report ranges"),
            (["--id", "999999"], 1, "--range NAME"),
            (["--from", "1h"], 1, "between 431.246 ms and"),
            (["--from", "2s", "--to", "1s"], 2, "before --to"),
            (["--range", "a", "--to", "1s"], 2, "choose one"),
        ):
            self.assertIn(advice, self.run_cutline("path", trace, *flags, status=status).stderr)

    def test_a_path_never_spans_the_time_between_windows(self):
        trace = self.unpack("recordings/windows.db")
        self.assertEqual(*(self.run_cutline("path", trace, *flags).stdout for flags in ([], ["--from=1ms"])))

    def test_names_stay_text(self):
        trace = self.unpack("nsys/events.sqlite")
        with closing(sqlite3.connect(trace)) as db, db:
            db.execute(
                "UPDATE StringIds SET value = 'pro' || char(27) || ']0;x' WHERE value LIKE 'producer%'"
            )
        for command in (["path"], ["path", "--steps"], ["path", "--json"], ["explain", "--ops"]):
            output = self.run_cutline(*command, trace).stdout
            self.assertIn("]0;x", output)
            self.assertNotIn("\x1b", output)


if __name__ == "__main__":
    unittest.main()
