"""One collector reads every CUPTI's records, whichever Toolkit it was built with.

CUTLINE_OTHER_HEADERS lists, separated by colons, folders with other Toolkits' headers to build it from."""

import os
import subprocess

import standins
from recording import SOURCE

# Version: whether overheads have a correlation, and whether copies have a count.
LATER_FIELDS = {18: (0, 0), 22: (1, 0), 24: (1, 0), 26: (1, 1), 130001: (1, 1), 130200: (1, 1)}

SHARED = "collect/common/activity.c", "collect/common/cupti_search.c", "base/api.c", "base/command_line.c"


class Versions(standins.StandinTest):
    def check_every_version(self, program):
        """An older library's records are shorter, and what lies after them belongs to the next."""
        for version, later_fields in LATER_FIELDS.items():
            with self.subTest(version):
                self.record(
                    "init upload=64 queue-full launch=3",
                    "--force",
                    program=program,
                    env={"STANDIN_VERSION": str(version)},
                )
                self.assertEqual((self.work(), self.warnings()), ((3, 1, 0), ""))
                self.assert_linked()
                self.assertEqual(self.column("SELECT name FROM overheads"), ["Command buffer full"])
                self.assertEqual(
                    (self.count("overheads", "correlation"), self.count("copies", "copy_count")), later_fields
                )
                self.assertEqual(
                    self.rows("SELECT DISTINCT grid_x, block_x FROM calls WHERE kernel = 'work'"), [(2, 64)]
                )

    def test_as_built(self):
        self.check_every_version(standins.PROGRAM)

    def test_built_from_other_headers(self):
        folders = os.environ.get("CUTLINE_OTHER_HEADERS") or self.skipTest("CUTLINE_OTHER_HEADERS is not set")
        sources = [*SOURCE.glob("src/collect/guest/*.c"), *(SOURCE / "src" / name for name in SHARED)]
        sources += standins.BUILD.glob("src/**/libcutline_stacks_guest.a")
        for number, folder in enumerate(folders.split(":")):
            library = self.folder / f"{number}.so"
            flags = [
                "-shared",
                "-fPIC",
                "-Wall",
                "-Werror",
                "-D_GNU_SOURCE",
                f"-I{SOURCE}/src",
                "-isystem",
                folder,
            ]
            subprocess.run(["cc", *flags, *sources, "-o", library], check=True)
            self.cutline = standins.cutline_with(library)
            self.check_every_version(standins.BUILT / "plain/program")


if __name__ == "__main__":
    standins.main()
