"""The real viewer in a private tmux, started from a shell as a user would start it."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from case import CUTLINE
from job import Job
from sample import write_trace

MODES = "#{alternate_on} #{cursor_flag} #{mouse_button_flag} #{mouse_sgr_flag}"


def visible_cells(capture):
    """Each character and coloured blank with its place and colours, however tmux chose to state them."""
    cells, colours, x, y = [], {"3": "9", "4": "9"}, 0, 0
    pieces = re.findall(r"(?s)\x1b\[(?:([34])(8;5;\d+|\d)|([\d;]*))m|(.)", capture)
    for layer, colour, other, character in pieces:
        if layer:
            colours[layer] = colour
        elif other.startswith("0"):
            colours = {"3": "9", "4": "9"}
        elif character:
            if character not in " \n" or (character == " " and colours["4"] != "9"):
                cells.append((x, y, character, colours["3"], colours["4"]))
            x, y = (0, y + 1) if character == "\n" else (x + 1, y)
    return cells


def process_state(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


class Terminal(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder, cls.trace = folder.name, write_trace(folder.name)

    def setUp(self):
        self.socket = tempfile.mktemp(dir=self.folder)
        shell = (
            "env -i PS1=ready: PATH=/usr/bin:/bin HISTFILE= LC_ALL=C.UTF-8 TERM=screen-256color bash --norc"
        )
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", shell, ";", "set", "set-clipboard", "on")
        self.addCleanup(self.tmux, "kill-server")
        self.wait_for("ready:")

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait_until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            self.assertLess(time.monotonic(), deadline, self.screen())
            time.sleep(0.01)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.screen())

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def start(self, variables="", flags=""):
        """Returns the viewer's process id."""
        self.type(f"clear; before=$(stty -g); {variables} {shlex.join([CUTLINE, self.trace])} {flags}\r")
        self.wait_for("w s zoom")
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            return int(children.read())

    def expect_restored(self, status):
        self.wait_for("ready:")
        self.assertEqual(self.tmux("display", "-p", MODES).split(), ["0", "1", "0", "0"])
        self.type('echo "status $?, $([ "$before" = "$(stty -g)" ] && echo same) modes"\r')
        self.wait_for(f"status {status}, same modes")

    def test_keys_colour_and_quitting(self):
        self.start()
        self.assertEqual(self.tmux("display", "-p", MODES).split(), ["1", "0", "1", "1"])
        self.assertRegex(self.screen("-e"), r"\x1b\[48;5;(39|75)m[^\n]*producer")
        self.assertIn("世界 step", self.screen())
        self.tmux("send-keys", "Right", "Enter")
        self.wait_for("Enter call")
        self.type("?")
        self.wait_for("zoom in about")
        self.tmux("send-keys", "Escape")
        self.wait_for("CUDA HW")
        self.assertNotEqual(self.tmux("display", "-p", "#{pane_title}").strip(), "x")
        self.type("q")
        self.expect_restored(0)

    def test_a_pan_leaves_the_screen_as_a_full_repaint_would(self):
        def reached(keys):
            self.type(keys + "F")  # whose message is on the last line, which is painted last
            self.wait_for("no longer being recorded")
            return visible_cells(self.screen("-eN"))

        self.start(flags="--keys ww")
        for key in "ddadaaa":
            title = self.screen().splitlines()[0]
            self.type(key)
            self.wait_until(lambda title=title: self.screen().splitlines()[0] != title)
        shifted = reached("")
        self.type("?")
        self.wait_for("zoom in about")
        self.assertEqual(reached("?\x0c"), shifted)

    def test_ranks_are_ordered_and_findings_found_unasked(self):
        """There are too many collectives to match before the first frame. A pipe cannot be opened again."""
        trace = f"{self.folder}/job.db"
        profiles = Job(steps=1400, late={2: 3000}).write(Path(self.folder))
        subprocess.run([CUTLINE, "import", *profiles, "-o", trace], check=True, capture_output=True)
        for command in f"{shlex.quote(CUTLINE)} {trace}", f"cat {trace} | {shlex.quote(CUTLINE)} -":
            self.type(f"clear; before=$(stty -g); {command}\r")
            self.wait_for("The other ranks wait for rank 2")
            self.assertEqual(re.findall(r"▸rank (\d)", self.screen()), ["2", "0", "1"])
            self.type("q")
            self.expect_restored(0)

    def test_eight_colours(self):
        self.start("TERM=screen")
        self.assertRegex(self.screen("-e"), r"\x1b\[44m[^\n]*producer")
        self.assertNotIn(";5;", self.screen("-e"))

    def test_no_color(self):
        self.start("NO_COLOR=1")
        self.assertIn("█producer", self.screen())
        self.assertNotRegex(self.screen("-e"), r"\x1b\[[34][0-8]")

    def test_a_light_background_is_learnt_from_the_terminal(self):
        self.start()
        self.assertIn("38;5;75mcutline", self.screen("-e"))
        self.type("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
        self.wait_until(lambda: "38;5;25mcutline" in self.screen("-e"))

    def test_a_locale_that_is_not_installed(self):
        self.start("LC_ALL=xx_XX.UTF-8")
        self.assertIn("─────", self.screen())

    def test_the_c_locale(self):
        self.start("LC_ALL=C")
        self.assertTrue(self.screen().isascii())

    def test_an_unknown_terminal(self):
        self.start("TERM=xterm-of-the-future")
        self.assertIn("producer", self.screen())

    def test_a_terminal_that_cannot_draw(self):
        self.type(f"before=$(stty -g); TERM=dumb {shlex.join([CUTLINE, self.trace])}\r")
        self.wait_for("--print")
        self.expect_restored(1)

    def test_resizing(self):
        self.start()
        for width, height in ((150, 45), (3, 2), (60, 20)):
            self.tmux("resize-window", "-x", str(width), "-y", str(height))
            self.wait_until(lambda width=width: width < 9 or f"\n{'─' * width}\n" in self.screen())
        self.assertIn("CUDA HW", self.screen())

    def test_the_mouse(self):
        self.start()
        line = next(i for i, text in enumerate(self.screen().splitlines(), 1) if "stream 7" in text)
        self.type(f"\x1b[<0;26;{line}M\x1b[<0;26;{line}m")
        self.wait_for("stream 7, process 100")
        wide = re.search(r"\S+ \S+ wide", self.screen())[0]
        self.type(f"\x1b[<64;26;{line}M")
        self.wait_until(lambda: wide not in self.screen())

    def test_copying(self):
        self.start()
        self.type("/producer\ry")
        self.wait_until(lambda: "correlation 1" in self.tmux("show-buffer"))
        self.type("Y")
        self.wait_until(lambda: self.tmux("show-buffer").startswith("cutline view '"))
        self.type("q")
        self.wait_until(lambda: self.tmux("show-buffer") in self.screen("-J"))

    def test_ctrl_z_and_back(self):
        pid = self.start()
        self.type("\x1a")
        self.wait_until(lambda: process_state(pid) == "T")
        self.expect_restored(128 + signal.SIGTSTP)
        self.type("fg\r")
        self.wait_for("CUDA HW")
        self.wait_until(lambda: self.tmux("display", "-p", MODES).split() == ["1", "0", "1", "1"])
        self.type("\x03")
        self.expect_restored(0)

    def test_signals_restore_the_terminal(self):
        self.type("ulimit -c 0\r")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT, signal.SIGUSR1):
            with self.subTest(number):
                os.kill(self.start(), number)
                self.expect_restored(128 + number)

    def test_a_dropped_connection_ends_it(self):
        pid = self.start("trap '' HUP;")
        self.tmux("kill-server")
        self.wait_until(lambda: process_state(pid) in ("gone", "Z"))

    def test_keys_come_from_the_terminal_when_stdin_is_not_one(self):
        self.start(flags="</dev/null")
        self.type("q")
        self.expect_restored(0)


if __name__ == "__main__":
    if not shutil.which("tmux"):
        sys.exit(77)
    unittest.main()
