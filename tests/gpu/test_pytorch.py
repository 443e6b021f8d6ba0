"""PyTorch: a training loop, forked workers, torchrun, and its own profiler."""

import importlib.metadata
import importlib.util
import json
import sys
import unittest

import gpu

WORKERS = gpu.HERE / "torch_workers.py"
KERNELS_OF_WORK = 51


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class PyTorch(gpu.GpuTest):
    def python(self, *arguments):
        return self.run_cutline("record", "--", sys.executable, *arguments)

    def kernels_by_process(self):
        return sorted(self.column("SELECT count(start_ns) FROM kernels GROUP BY process_id"))

    def test_training(self):
        self.python(gpu.HERE / "torch_step.py")
        print(f"kernels, copies, memsets = {self.work()}", end=" ", flush=True)
        self.assert_linked()
        self.assertEqual(self.warnings(), "")
        self.assertEqual(self.value("SELECT count(end_ns) FROM ranges WHERE name = 'step'"), 110)
        launches = self.value("SELECT count(*) FROM calls WHERE category = 'launch'")
        copies, memsets = (
            self.value("SELECT count(*) FROM calls WHERE name LIKE ?", name)
            for name in ("%Memcpy%", "%Memset%")
        )
        self.assertEqual(self.work(), (launches, copies, memsets))
        hopper = self.value("SELECT compute_major FROM devices") == 9
        if hopper and importlib.metadata.version("torch").startswith("2.11."):
            self.assertEqual(self.work(), (44034, 2382, 2750), "as Nsight Systems counts them")

    def test_forked_workers(self):
        self.python(WORKERS, "fork")
        self.assertEqual(self.kernels_by_process(), [KERNELS_OF_WORK, KERNELS_OF_WORK, 2 * KERNELS_OF_WORK])
        self.assertEqual(self.warnings(), "")
        self.assertEqual(self.value("SELECT count(DISTINCT pid) FROM ranges WHERE name = 'load'"), 2)
        self.assert_linked()

    def test_torchrun(self):
        self.python(
            "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2", WORKERS, "rank"
        )
        self.assertEqual(self.kernels_by_process(), [KERNELS_OF_WORK] * 2)
        self.assertEqual(sorted(self.column("SELECT rank FROM processes WHERE rank IS NOT NULL")), [0, 1])
        self.assert_linked()

    def test_every_item_has_its_line(self):
        self.python(WORKERS, "items")
        calls = map(json.loads, self.run_cutline("explain", "--calls", "--json").stdout.splitlines())
        sites = [
            call["site"] for call in calls if call["name"] in ("cudaMemcpyAsync", "cudaStreamSynchronize")
        ]
        self.assertEqual((len(sites), len(set(sites))), (2000, 1))
        self.assertIn(WORKERS.name, sites[0])

    def test_own_profiler(self):
        self.python(WORKERS, "profile")
        print(f"{self.work()} {self.warnings()}", end=" ", flush=True)
        self.assertEqual(
            self.value("SELECT count(*) FROM calls WHERE category = 'launch'"), 3 * KERNELS_OF_WORK
        )
        self.assertEqual(self.work()[0] < 3 * KERNELS_OF_WORK, "torch.profiler" in self.warnings())


if __name__ == "__main__":
    gpu.main()
