"""Host samples through `cutline record` and the stand-in CUPTI. STRESS_SECONDS lengthens the stress test."""

import functools
import json
import os
import re
import shutil
import signal
import sys
import unittest
from collections import Counter
from contextlib import suppress
from pathlib import Path

from recording import BUILD, SKIPPED, SOURCE, RecordingTest
from standins import cutline_with

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "stacks"))
import interpreters

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILT = BUILD / "tests/collect/guest/host"
NATIVE, LIBRARY = BUILT / "host_native", BUILT / "libhost_cases.so"
KILLED = 128 + signal.SIGKILL
HAS_SNAPSHOTS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 17)
needs_snapshots = unittest.skipUnless(HAS_SNAPSHOTS, "this kernel gives no native stacks of running threads")


def place(file, comment):
    lines = (PROGRAMS / file).read_text().splitlines()
    ends = (f"/* {comment} */", f"# {comment}")
    return file, next(n for n, text in enumerate(lines, 1) if text.endswith(ends))


def frame_of(file, line, function):
    return os.path.basename(file or ""), line, function


def by_chance(test):
    """On a crowded core a short stall may get no sample, so it has several tries. A fault fails them all."""

    @functools.wraps(test)
    def tries(*arguments):
        for _ in range(5):
            with suppress(AssertionError):
                return test(*arguments)
        return test(*arguments)

    return tries


class SamplesTest(RecordingTest):
    def record(self, *command, options=(), eager=True, **more):
        if eager:
            self.cutline = cutline_with(BUILT / "libcutline-inject.so")
        return self.run_cutline("record", "--force", *options, "--", *command, **more)

    def record_python(self, *cases, python=sys.executable, **more):
        return self.record(python, "-S", PROGRAMS / "cases.py", LIBRARY, *cases, **more)

    def samples(self, where="1"):
        """Each row's state, time and frames. A frame is (file, line, function), innermost first."""
        tree = {
            row[0]: row[1:]
            for row in self.rows("SELECT stack_id, caller_id, file, line, function FROM host_frames")
        }
        for state, time_ns, stack in self.rows(
            f"SELECT state, duration_ns, stack_id FROM host_samples WHERE {where}"
        ):
            frames = []
            while stack:
                frames.append(frame_of(*tree[stack][1:]))
                stack = tree[stack][0]
            yield state, time_ns, frames

    def states_at(self, wanted, where="1"):
        """Those of the samples that have this file and line, longest first."""
        times = Counter()
        for state, time_ns, frames in self.samples(where):
            if any(frame[:2] == wanted for frame in frames):
                times[state] += time_ns
        return [state for state, _ in times.most_common()]

    def assert_mostly(self, state, wanted):
        """Other tests share the cores, so time without one is left aside."""
        states = self.states_at(wanted)
        self.assertEqual([found for found in states if found != "runnable"][:1], [state], (wanted, states))

    def call_stacks(self, where):
        query = "SELECT file, line, function FROM stack_frames WHERE stack_id = ? ORDER BY depth"
        return [
            [frame_of(*row) for row in self.rows(query, stack)]
            for stack in self.column(f"SELECT stack_id FROM calls WHERE {where}")
        ]


class Native(SamplesTest):
    @needs_snapshots
    @by_chance
    def test_each_state_and_its_line(self):
        self.record(NATIVE, "computes", "sleeps", "joins", "shares_a_core")
        for comment, state in ("computes", "running"), ("sleeps", "sleeping"), ("joins", "lock"):
            self.assert_mostly(state, place("cases.c", comment))
        self.assertEqual(self.states_at(place("cases.c", "shares"))[:1], ["runnable"])

    @by_chance
    def test_reading_from_the_page_cache_is_io(self):
        self.record(NATIVE, "reads")
        query = "SELECT state FROM host_samples WHERE state != 'runnable' GROUP BY 1"
        self.assertEqual(self.column(f"{query} ORDER BY sum(duration_ns)")[-1:], ["io"])

    @needs_snapshots
    def test_the_program_notices_nothing(self):
        """Each case fails the program if it is harmed, and is repeated until it has had a snapshot."""
        unseen = {
            "sets_its_user": "sets_its_user",
            "count_on_a_fibre": "runs_a_fibre",
            "waits_and_works": "is_never_interrupted",
            "handles_every_signal": "handles_every_signal",
        }
        for _ in range(10):
            self.record(NATIVE, "has_a_small_signal_stack", *unseen.values(), "replaces_itself")
            seen = {frame[2] for _, _, frames in self.samples("state LIKE 'run%'") for frame in frames}
            unseen = {function: case for function, case in unseen.items() if function not in seen}
            if not unseen:
                break
        self.assertEqual(unseen, {})

    @by_chance
    def test_it_takes_no_descriptor_from_the_program(self):
        """The rest of the collector does open a file now and then."""
        self.record(NATIVE, "sleeps", "gets_the_lowest_descriptor")

    def test_a_wait_goes_on_after_a_stop(self):
        self.record(NATIVE, "is_stopped_and_continued")

    @by_chance
    def test_a_call_that_never_returned_has_its_stack(self):
        self.record(NATIVE, "hangs", status=KILLED)
        (stack,) = self.call_stacks("end_ns IS NULL")
        self.assertIn((*place("cases.c", "hangs"), "hangs"), stack)
        self.assert_mostly("cuda", place("cases.c", "hangs"))

    @by_chance
    def test_a_wait_in_the_driver_is_in_cuda_though_no_call_is_recorded(self):
        shutil.copy(LIBRARY, self.folder / "libcuda.so.0")
        self.record(NATIVE, "waits_in_the_driver")
        self.assert_mostly("cuda", place("cases.c", "driver"))

    def test_the_flag_turns_it_off(self):
        for options, is_sampled in ((), True), (("--no-host-samples",), False):
            self.record(NATIVE, "sleeps", options=options, eager=False)
            self.assertEqual(self.value("SELECT count(*) > 0 FROM host_samples"), is_sampled)
            self.assertEqual(self.value("SELECT count(*) FROM calls"), 4)


class Both(SamplesTest):
    @by_chance
    def test_a_stack_that_was_cut_short_is_marked(self):
        for record in lambda: self.record(NATIVE, "nests", "sleeps"), lambda: self.record_python("nests"):
            record()
            for cut in 0, 1:
                depths = [len(frames) for _, _, frames in self.samples(f"state = 'sleeping' AND cut = {cut}")]
                self.assertEqual({depth >= 128 for depth in depths or [0]}, {bool(cut)}, depths)
            stacks = self.call_stacks("category = 'sync'")
            self.assertEqual([stack[-1][2] == "[cut short]" for stack in stacks[:3]], [False, True, False])


class Python(SamplesTest):
    def each_interpreter(self, test):
        """One of each version, or all for a longer run."""
        chosen = interpreters.supported()
        if "STRESS_SECONDS" not in os.environ:
            chosen = {python.minor: python for python in chosen}.values()
        for python in chosen:
            with self.subTest(python.path):
                test(python.path)

    def test_each_state_and_its_line(self):
        program = SOURCE / "tests/gpu/stalls.py"

        @by_chance
        def test(python):
            stalls = json.loads(self.record(python, "-S", program, 1, 0.05, LIBRARY).stdout)
            for stall in stalls.values():
                self.assert_mostly(stall["state"], (program.name, stall["line"]))
            query = "SELECT gil_tid FROM host_samples WHERE state = 'gil' AND thread = 'main'"
            holder = self.column(f"{query} GROUP BY 1 ORDER BY sum(duration_ns) DESC")[0]
            holding = self.samples(f"tid = {holder} AND gil_tid = tid")
            self.assertIn("hoard_gil", {frame[2] for _, _, frames in holding for frame in frames})

        self.each_interpreter(test)

    @by_chance
    def test_one_long_read_that_never_blocks_is_io(self):
        self.record_python("reads_at_once")
        self.assert_mostly("io", place("cases.py", "reads"))

    @by_chance
    def test_reading_a_pipe_is_not(self):
        self.record_python("drains_a_pipe")
        states = self.states_at(place("cases.py", "drains"))
        self.assertTrue("running" in states and "io" not in states, states)

    @by_chance
    def test_short_sleeps_do_not_draw_the_samples_of_the_work_between_them(self):
        slept_s = float(self.record_python("alternates").stdout)
        sampled_ns = self.value("SELECT sum(duration_ns) FROM host_samples WHERE state = 'sleeping'")
        self.assertLess(sampled_ns / 1e9, 1.25 * slept_s)

    def assert_whole(self, frames):
        """Returns whether it is a stack from the maze."""
        inside = [frame for frame in reversed(frames) if frame[0].startswith("maze_")]
        if not inside or inside[0][2] == "<module>":
            return False
        family = inside[0][2][0]
        names = [f"{family}{depth}" for depth in range(len(inside))]
        self.assertEqual([frame[2] for frame in inside], names, frames)
        for depth, (file, line, _) in enumerate(inside):
            lines = [2 * depth + 2] + [2 * depth + 1, None] * (depth == len(inside) - 1)
            self.assertTrue(file == f"maze_{family}.py" and line in lines, frames)
        caller = frames[frames.index(inside[0]) + 1]
        self.assertTrue(caller[2] != "wander" or caller[:2] == place("cases.py", family), frames)
        return True

    def test_64_threads_with_forks_are_unharmed_and_no_stack_is_torn(self):
        def test(python):
            self.record_python("maze", "stress", python=python, env={"PYTHONMALLOC": "debug"})
            self.assertGreater(sum(self.assert_whole(frames) for _, _, frames in self.samples()), 0)
            self.assertGreater(self.value("SELECT count(DISTINCT tid) FROM host_samples"), 8)
            self.assertEqual(self.warnings(), "")

        self.each_interpreter(test)

    def test_code_that_is_freed_while_it_is_read_lends_its_name_to_no_frame(self):
        def test(python):
            self.record_python("recompiles", python=python, env={"PREEMPTED": "1"})
            self.assertGreater(sum(self.assert_whole(frames) for _, _, frames in self.samples()), 0)

        self.each_interpreter(test)

    @by_chance
    def test_a_torn_stack_is_dropped_and_counted(self):
        self.record_python("scribbles")
        torn = self.value("SELECT total(value) FROM properties WHERE key = 'torn_host_samples'")
        bare = "SELECT total(samples) FROM host_samples WHERE state = 'sleeping' AND stack_id IS NULL"
        self.assertGreaterEqual(torn, max(self.value(bare), 1))
        self.assertNotIn("sleeping", self.states_at(place("cases.py", "scribbles")))

    @by_chance
    def test_a_call_that_never_returned_has_its_line(self):
        self.record_python("hangs", status=KILLED)
        (stack,) = self.call_stacks("end_ns IS NULL")
        self.assertIn((*place("cases.py", "hangs"), "hangs"), stack)

    @by_chance
    def test_the_backward_thread_has_the_line_that_called_backward(self):
        self.record_python("backward")
        wanted = place("cases.py", "backward")
        (tid,) = self.column("SELECT tid FROM host_threads WHERE name = 'pt_autograd_0'")
        (stack,) = self.call_stacks(f"tid = {tid} AND category = 'sync'")
        self.assertIn((*wanted, "backward"), stack)
        self.assertIn("sleeping", self.states_at(wanted, f"tid = {tid}"))

    @by_chance
    def test_an_unreadable_interpreter_gets_native_stacks_and_one_warning(self):
        python = next(reversed(interpreters.unsupported()), None) or self.skipTest("none is installed")
        result = self.record_python("nests", python=python.path, options=["--stacks=none"])
        self.assertEqual(result.stderr.count(f"runs Python 3.{python.minor}"), 1)
        self.assertEqual(self.value("SELECT count(*) FROM warnings"), 1)
        self.assertEqual(self.column("SELECT DISTINCT language FROM host_frames"), ["native"])
        self.assert_mostly("sleeping", place("cases.c", "sleeps"))


if __name__ == "__main__":
    if not NATIVE.exists():
        print("skipped: the collector needs the CUDA Toolkit's headers")
        sys.exit(SKIPPED)
    unittest.main()
