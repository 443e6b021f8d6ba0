"""`cutline sql`."""

import sqlite3
import unittest
from contextlib import closing

from training import Case


class Sql(Case):
    def setUp(self):
        super().setUp()
        self.run_cutline("import", self.trace, "-o", "cutline.db")
        self.path = self.folder / "cutline.db"

    def test_a_join_over_the_views(self):
        query = "SELECT k.name, c.name, c.tid FROM kernels k JOIN calls c ON c.id = k.call_id WHERE c.tid = 2"
        wanted = [{"name": "relu", "name_2": "cudaLaunchKernel", "tid": 2}]
        self.assertEqual(self.json_rows("sql", self.trace, query), wanted)
        self.assertEqual(self.json_rows("sql", query), wanted)
        (self.folder / "query.sql").write_text(query + "; -- done\n")
        with (self.folder / "query.sql").open() as stdin:
            piped = self.run_cutline("sql", "cutline.db", "-", "--csv", stdin=stdin)
        self.assertEqual(piped.stdout, "name,name_2,tid\nrelu,cudaLaunchKernel,2\n")

    def test_a_query_may_begin_with_a_comment(self):
        self.assertEqual(self.json_rows("sql", "-- one\nSELECT 1 a"), [{"a": 1}])

    def test_values_keep_their_types(self):
        rows = self.json_rows("sql", "SELECT 9007199254740993 a, 0.5 b, NULL c, x'00ff' d, char(27) e")
        self.assertEqual(rows, [{"a": 9007199254740993, "b": 0.5, "c": None, "d": "00ff", "e": "\x1b"}])

    def test_without_a_query_it_lists_what_there_is(self):
        listed = {row["name"]: row["columns"] for row in self.json_rows("sql", "cutline.db")}
        self.assertIn("duration_ns", listed["kernels"])
        self.assertIn("pid", listed["processes"])

    def test_edges_agree_with_explain(self):
        held = {
            row["to_id"]: (row["edge"], row["from_id"])
            for row in self.json_rows("sql", "SELECT * FROM edges WHERE held")
        }
        operations = self.json_rows("explain", "cutline.db", "--ops")
        self.assertEqual(len(operations), 8)
        for operation in operations:
            self.assertEqual(
                held[operation["id"]], (operation["held_by"]["edge"], operation["held_by"]["id"])
            )
        query = (
            "SELECT edge, certainty, held, release_ns FROM edges JOIN kernels k ON k.id = to_id"
            " WHERE k.full_name LIKE '%double%' ORDER BY edge"
        )
        self.assertEqual(
            self.run_cutline("sql", query, "--csv").stdout.split()[2], "stream,guaranteed,1,140000"
        )
        self.assertGreater(self.json_rows("sql", "SELECT count(*) n FROM Edges")[0]["n"], len(held))

    def test_nothing_can_be_written(self):
        before, files = self.path.read_bytes(), set(self.folder.iterdir())
        for query in (
            "DELETE FROM events",
            "DROP VIEW kernels",
            "ATTACH 'new.db' AS new",
            "VACUUM INTO 'new.db'",
            "PRAGMA user_version = 9",
            "CREATE TEMP TABLE t (a)",
            "BEGIN",
            "ANALYZE",
            "SELECT load_extension('absent')",
            "WITH a AS (SELECT 1) DELETE FROM names RETURNING id",
        ):
            with self.subTest(query):
                self.assertIn("can only read", self.run_cutline("sql", "cutline.db", query, status=1).stderr)
        self.assertEqual((self.path.read_bytes(), set(self.folder.iterdir())), (before, files))

    def test_mistakes_are_explained(self):
        for query, cause in (
            ("SELECT 1; SELECT 2", "one at a time"),
            ("SELECT * FROM kernel", "lists the views"),
            (" ", "empty"),
            ("SELEC 1", "syntax"),
            ("SELECT abs(-1 << 63)", "overflow"),
        ):
            with self.subTest(query):
                self.assertIn(cause, self.run_cutline("sql", "cutline.db", query, status=1).stderr)

    def test_the_views_in_a_file_are_never_run(self):
        endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(
                f"DROP VIEW kernels; CREATE VIEW kernels AS {endless}; CREATE VIEW extra AS {endless}"
            )
        self.assertEqual(self.json_rows("sql", "SELECT count(*) n FROM kernels"), [{"n": 7}])
        self.run_cutline("sql", "SELECT count(*) FROM extra", status=1)
        self.assertNotIn("extra", self.run_cutline("sql").stdout)


if __name__ == "__main__":
    unittest.main()
