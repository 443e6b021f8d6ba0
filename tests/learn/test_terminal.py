"""A student at the menu and in a walk, in a private tmux."""

import shlex
import subprocess
import tempfile
import time
import unittest

from recording import CUTLINE


class Student(unittest.TestCase):
    def start(self, *arguments):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.tmux = ["tmux", "-u", "-S", f"{folder.name}/tmux", "-f", "/dev/null"]
        command = shlex.join(["env", "LC_ALL=C.UTF-8", "CUTLINE_LESSONS=", CUTLINE, "learn", *arguments])
        subprocess.run(
            [*self.tmux, "new", "-d", "-x80", "-y24", f'{command}; echo "status $?"; cat'], check=True
        )
        self.addCleanup(subprocess.run, [*self.tmux, "kill-server"])

    def press(self, keys, *expected):
        if keys:
            subprocess.run([*self.tmux, "send-keys", *keys.split()], check=True)
        deadline = time.monotonic() + 30
        while True:
            screen = subprocess.check_output([*self.tmux, "capture-pane", "-p"], encoding="utf-8")
            if all(text in screen for text in expected):
                return screen
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.01)

    def test_from_the_menu_through_a_lesson_and_back(self):
        self.start()
        self.press("", "late-error", "Enter begin")
        self.press("Down", ">  2  pinned")
        self.press("Up Enter", "early_return.cu", "SMALL")
        self.press("Enter", "1. Two clocks", "CUDA HW", "dot<<<", "slide 1 of 6")
        self.assertNotIn("CUDA HW", self.press("Enter", "Predict", "slide 2 of 6"))
        step = self.press("2", "Right: The copy may not", "seen", "e explore")
        self.press("e", "BEFORE its copy began", "e back to the lesson")
        self.press("0 / e e", "/ee")
        self.press("Enter e", step)
        self.press("Enter Left", step)
        self.press("Enter Enter Enter Enter", "Not so. The answer: It begins while", "slide 5 of 6")
        self.press("Enter Enter", "every claim holds", "You predicted 1 of 2")
        self.press("Enter", ">  2  pinned", "done")
        self.press("q", "status 0")

    def test_a_viewers_key_explores_and_ctrl_c_quits(self):
        self.start("early-return", "--step", "3")
        self.press("", "3. Why that is safe")
        self.press("i", "back to the lesson", "Esc close")
        self.press("C-c", "status 0")


if __name__ == "__main__":
    unittest.main()
