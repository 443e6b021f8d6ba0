"""The user's line behind a call, through the real driver, CUPTI and PyTorch."""

import importlib.util
import json
import sys
import unittest

import gpu


def place(file, text):
    """FILE:LINE of the first line that holds the text."""
    lines = (gpu.HERE / file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if text in line)} "


class Stacks(gpu.GpuTest):
    def sites(self, name):
        calls = map(json.loads, self.run_cutline("explain", "--calls", "--json").stdout.splitlines())
        return [call["site"] or "" for call in calls if call["name"] == name]

    def assert_among(self, wanted, sites):
        self.assertTrue(any(site.startswith(wanted) for site in sites), f"{wanted}is not in {set(sites)}")

    def test_the_line_of_a_blocking_free(self):
        free = place("scenarios.cu", "TIMED(cudaFree(p))")
        for program in ("scenarios-shared", "scenarios"):
            with self.subTest(program):
                self.record(program, "stalls")
                self.assert_among(free, self.sites("cudaFree"))
                self.assertIn(free, self.run_cutline("stats", "--report", "sites").stdout)

    def test_a_launch_is_named_by_its_own_line_and_not_its_kernels(self):
        self.record("scenarios", "stalls", options=("--stacks", "all"))
        source = (gpu.HERE / "scenarios.cu").read_text().splitlines()
        sites = set(self.sites("cudaLaunchKernel"))
        self.assertGreater(len(sites), 5)
        for site in sites:
            self.assertRegex(site, r"^scenarios\.cu:\d+ ")
            self.assertRegex(source[int(site.split()[0].split(":")[1]) - 1], r"<<<|TIMED")

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_the_lines_of_a_training_step(self):
        self.run_cutline("record", "--", sys.executable, gpu.HERE / "torch_step.py")
        findings, copies = self.run_cutline("explain", "--all").stdout, self.sites("cudaMemcpyAsync")
        for text in ("batch.cuda()", "loss.item()"):
            with self.subTest(text):
                self.assert_among(place("torch_step.py", text), copies)
                self.assertIn(place("torch_step.py", text), " ".join(findings.split()))


if __name__ == "__main__":
    gpu.main()
