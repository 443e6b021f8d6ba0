"""scripts/check-layers, on small trees of source."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from case import SOURCE


def check(file, header):
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, file)
        path.parent.mkdir(parents=True)
        path.write_text(f'#include <stdio.h>\n#include "{header}"\n')
        done = subprocess.run([SOURCE / "scripts/check-layers", root], capture_output=True, text=True)
    return done.returncode, done.stderr


class Layers(unittest.TestCase):
    def test_includes_may_point_down_or_stay_in_their_folder(self):
        for file, header in (
            ("db/a.c", "base/b.h"),
            ("db/a.c", "db/b.h"),
            ("tui/views/a.h", "tui/terminal/b.h"),
            ("collect/guest/a.c", "collect/common/b.h"),
        ):
            with self.subTest(file=file, header=header):
                self.assertEqual(check(file, header), (0, ""))

    def test_any_other_include_fails_by_name(self):
        for file, header in (
            ("base/a.h", "db/b.h"),
            ("db/a.c", "../cli/b.h"),
            ("tui/terminal/a.c", "tui/views/b.h"),
            ("import/nsys/a.c", "import/kineto/b.h"),
            ("cli/a.c", "collect/guest/b.h"),
            ("collect/guest/a.c", "collect/record/stacks/b.h"),
            ("cli/a.c", "elsewhere/b.h"),
        ):
            with self.subTest(file=file, header=header):
                status, said = check(file, header)
                self.assertEqual(status, 1)
                self.assertIn(f"{file}: includes {header}", said)

    def test_a_new_folder_must_be_given_a_place(self):
        status, said = check("explain/new/a.c", "base/b.h")
        self.assertEqual(status, 1)
        self.assertIn("explain/new is no layer", said)


if __name__ == "__main__":
    unittest.main()
