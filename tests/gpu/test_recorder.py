"""A late descendant is recorded whole, and no argument reaches the file, on a real GPU."""

import sys

import gpu

SECRET = "hf_not_for_the_trace"
POOL = """
import multiprocessing, torch
def work(_):
    for _ in range(50):
        torch.ones(9, device="cuda")
    torch.cuda.synchronize()
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, range(4))
"""


class Recorder(gpu.GpuTest):
    def test_late_descendant(self):
        program = gpu.program("features")
        self.run_cutline("record", "sh", "-c", f"{program} paced 3; (sleep 1; {program} paced 100) &")
        self.assertEqual((self.work(), self.warnings()), ((103, 0, 0), ""))
        self.assert_linked()

    def test_pool_workers_keep_their_last_times(self):
        (self.folder / "pool.py").write_text(POOL)
        self.run_cutline("record", sys.executable, "pool.py")
        timed = self.value("SELECT count(end_ns) FROM kernels WHERE full_name LIKE '%Fill%'")
        self.assertEqual(timed, 200)

    def test_a_failure_under_a_wrapper_fails_the_gate(self):
        code = "import torch; torch.ones(9, device='cuda'); exit(3)"
        self.run_cutline("record", "sh", "-c", f'{sys.executable} -c "{code}" | cat')
        done = self.run_cutline("diff", "--threshold=500", self.trace, self.trace, status=1)
        self.assertIn("exit status 3", done.stderr)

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
