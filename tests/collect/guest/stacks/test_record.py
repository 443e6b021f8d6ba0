"""Both kinds of stack through `cutline record` and the stand-in CUPTI, and the verbs that show them."""

import json
import sys
import unittest
from pathlib import Path

import interpreters
from recording import BUILD, SKIPPED, RecordingTest

PROGRAMS = Path(__file__).resolve().parent / "programs"
APPLICATION = BUILD / "tests/collect/guest/stacks/stack_application"
RUNTIME = BUILD / "tests/collect/guest/stacks/libcudart-standin.so"


def line_of(file, comment):
    lines = (PROGRAMS / file).read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith((f"/* {comment} */", f"# {comment}")))


class Stacks(RecordingTest):
    def record(self, *options, command=(APPLICATION,), status=0):
        return self.run_cutline("record", "--force", *options, "--", *command, status=status)

    def objects(self, *arguments):
        return [json.loads(line) for line in self.run_cutline(*arguments, "--json").stdout.splitlines()]

    def sites(self):
        """Of each call in turn, its innermost line in application.c."""
        stacks = [call["stack"] or [] for call in self.objects("explain", "--calls")]
        file = str(PROGRAMS / "application.c")
        return [next((frame["line"] for frame in stack if frame["file"] == file), None) for stack in stacks]

    def test_which_calls_get_a_stack(self):
        slow, fast, failing = (line_of("application.c", name) for name in ("slow", "fast", "failing"))
        for choice, distinct, expected in (
            ("190ms", 2, [None, slow, *[None] * 100, failing]),
            ("all", 4, [slow, slow, *[fast] * 100, failing]),
            ("none", 0, [None] * 103),
        ):
            with self.subTest(choice):
                self.record("--stacks", choice)
                self.assertEqual(self.sites(), expected)
                stored = self.value("SELECT count(DISTINCT stack_id) FROM stack_frames")
                self.assertEqual(stored, distinct)
        self.assertIn("--stacks takes", self.record("--stacks", "50", status=2).stderr)

    def test_names_outlive_a_killed_program(self):
        self.record(command=(APPLICATION, "kill"), status=128 + 9)
        self.assertEqual(self.sites()[-1], line_of("application.c", "failing"))

    def test_the_default_names_the_slow_line_everywhere(self):
        self.record()
        call = self.objects("explain", "--calls")[1]
        self.assertEqual(
            [
                (frame["function"], frame["line"])
                for frame in call["stack"]
                if frame["function"] in ("wait_for_gpu", "main")
            ],
            [
                ("wait_for_gpu", line_of("application.c", "slow")),
                ("main", line_of("application.c", "inlined")),
            ],
        )
        site = f"application.c:{line_of('application.c', 'slow')} in wait_for_gpu"
        self.assertIn(site, call["text"])
        finding = " ".join(self.run_cutline("explain").stdout.split())
        self.assertIn(f"application.c:{line_of('application.c', 'failing')} in main", finding)
        self.assertIn(site, [row["name"] for row in self.objects("stats", "--report", "sites")])
        self.assertEqual(
            self.column(
                "SELECT module FROM stack_frames WHERE module LIKE '%libcupti%' OR module LIKE '%-inject%'"
            ),
            [],
        )

    def test_explain_names_the_lines_of_findings_past_the_tenth(self):
        script = self.folder / "failures.py"
        lines = [f"import ctypes; runtime = ctypes.CDLL({str(RUNTIME)!r}); runtime.pretend_init()"]
        script.write_text("\n".join(lines + [f"runtime.pretend_call({error})" for error in range(5, 17)]))
        python = next(iter(interpreters.supported()), None) or self.skipTest("none is installed")
        self.record(command=(python.path, "-S", script))
        text = " ".join(self.run_cutline("explain").stdout.split())
        self.assertEqual(sum(f"failures.py:{line} " in text for line in range(2, 14)), 12)

    def test_python(self):
        site = f"application.py:{line_of('application.py', 'slow')} in step"
        for python in interpreters.supported():
            with self.subTest(python.path):
                self.record(command=(python.path, "-S", PROGRAMS / "application.py", RUNTIME))
                calls = self.objects("explain", "--calls")
                self.assertEqual([call["site"] for call in calls if "Sync" in call["name"]], [site] * 40)
                functions = self.column(
                    "SELECT DISTINCT function FROM stack_frames WHERE language = 'python' ORDER BY depth"
                )
                self.assertEqual(functions[:3], ["item", "step", "run"])
                self.assertEqual(self.warnings(), "")

    def test_every_wait_of_a_tight_loop_has_its_own_line(self):
        script = self.folder / "loop.py"
        start = f"import ctypes; runtime = ctypes.CDLL({str(RUNTIME)!r}); runtime.pretend_init()"
        script.write_text(f"{start}\nfor _ in range(1000):" + "\n    runtime.pretend_wait(0)" * 2)
        for python in interpreters.supported():
            with self.subTest(python.path):
                self.record(command=(python.path, "-S", script))
                lines = self.column("""SELECT f.line FROM calls c
                    LEFT JOIN stack_frames f ON f.stack_id = c.stack_id AND f.language = 'python'
                    WHERE c.category = 'sync' ORDER BY c.correlation""")
                self.assertEqual(lines, [3, 4] * 1000)

    def test_an_unknown_interpreter_gets_native_frames_and_one_notice(self):
        python = next(iter(interpreters.unsupported()), None) or self.skipTest("none is installed")
        result = self.record(command=(python.path, "-S", PROGRAMS / "application.py", RUNTIME))
        self.assertEqual(result.stderr.count(f"runs Python 3.{python.minor}"), 1)
        self.assertEqual(self.value("SELECT count(*) FROM warnings"), 1)
        self.assertEqual(self.column("SELECT DISTINCT language FROM stack_frames"), ["native"])


if __name__ == "__main__":
    if not APPLICATION.exists():
        print("skipped: the collector needs the CUDA Toolkit's headers")
        sys.exit(SKIPPED)
    unittest.main()
