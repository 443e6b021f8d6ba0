"""A late descendant is recorded whole, and no argument reaches the file, on a real GPU."""

import gpu

SECRET = "hf_not_for_the_trace"


class Recorder(gpu.GpuTest):
    def test_late_descendant(self):
        program = gpu.program("features")
        self.run_cutline("record", "sh", "-c", f"{program} paced 3; (sleep 1; {program} paced 100) &")
        self.assertEqual((self.work(), self.warnings()), ((103, 0, 0), ""))
        self.assert_linked()

    def test_no_secret_is_in_the_file_or_its_exports(self):
        command = ["env", f"HF_TOKEN={SECRET}", gpu.program("features"), "paced", 3, f"--api-key={SECRET}"]
        self.run_cutline("record", "--", *command)
        self.assertEqual(self.work()[0], 3)
        self.run_cutline("record", "--keep-arguments", "-o", "whole.db", "--", *command)
        self.assertTrue(SECRET.encode() in (self.folder / "whole.db").read_bytes())
        self.run_cutline("import", "whole.db", "-o", "imported")
        for name in ("chrome", "nsys"):
            self.run_cutline("export", "whole.db", "--format", name, "-o", name)
        for name in ("cutline.db", "imported", "chrome", "nsys"):
            self.assertFalse(SECRET.encode() in (self.folder / name).read_bytes(), name)


if __name__ == "__main__":
    gpu.main()
